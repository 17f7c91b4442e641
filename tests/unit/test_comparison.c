/* How often verdicts are wrong, on simulated programs whose truth is known. */
#include "analysis/compare/comparison.h"
#include "simulation.h"

#define RUNS 5
#define FUNCTIONS 60
#define REGRESSED 1 /* the function f1 */

/* Function N calls 2N+1 and 2N+2, and has a share of 1/(N+1)^2 or so: a few are large, and most are rarely sampled. */
struct program {
	double samples[2];  /* expected in a run, by event */
	double run_noise;   /* of the whole run's time */
	double place_noise; /* of each function's time */
};

struct outcome {
	unsigned any_flagged, found, blamed_elsewhere, covered;
};

static double share_of(unsigned function)
{
	return function ? 0.6 / (function * function) : 0.01;
}

static struct sm_profile *simulate_run(struct random *random, const struct program *program, double regression)
{
	static const uint64_t periods[] = { 250000, 199 };
	struct sm_profile *profile = simulated_profile(SM_WEIGHT_PERIOD);
	double speed = random_factor(random, program->run_noise);
	sm_node_id nodes[FUNCTIONS];

	for (unsigned function = 0; function < FUNCTIONS; function++) {
		nodes[function] = simulated_function(profile, function ? nodes[(function - 1) / 2] : SM_ROOT, function);
		for (uint32_t event = 0; event < 2; event++) {
			double mean = program->samples[event] * share_of(function);

			if (event == SIMULATED_TIME)
				mean *= speed * random_factor(random, program->place_noise);
			else if (function == REGRESSED)
				mean *= regression;

			uint64_t samples = random_poisson(random, mean);
			if (samples)
				assert_ok(sm_vec_push(&profile->cells,
						      (struct sm_cell){ nodes[function], 0, event, 0, samples,
									samples * periods[event] }));
		}
	}
	assert_ok(sm_profile_finish(profile));
	return profile;
}

static void judge(struct sm_comparison *comparison, double true_change, struct outcome *outcome)
{
	bool any = false, elsewhere = false;

	for (sm_row_id row = 0; row < comparison->view->rows.count; row++) {
		bool is_regressed = row && !strcmp(sm_view_label(comparison->view, row)->name, "f1");

		for (enum sm_scope scope = SM_SELF; scope <= SM_TOTAL; scope++) {
			const struct sm_change *changes = sm_comparison_row(comparison, row, scope);
			const struct sm_change *faults = &changes[SIMULATED_FAULTS];

			for (size_t column = 0; column < comparison->columns.count; column++)
				any |= changes[column].verdict != SM_UNCLEAR;
			if (scope == SM_SELF && is_regressed) {
				outcome->found += faults->verdict == SM_HIGHER;
				outcome->covered += faults->low <= true_change && true_change <= faults->high;
			}
			elsewhere |= scope == SM_SELF && !is_regressed && faults->verdict != SM_UNCLEAR;
		}
	}
	outcome->any_flagged += any;
	outcome->blamed_elsewhere += elsewhere;
}

static struct outcome simulate(struct program program, double regression, unsigned trials)
{
	struct outcome outcome = { 0 };
	struct random random = { 1 };

	for (unsigned trial = 0; trial < trials; trial++) {
		SM_AUTO(sm_runs) *runs = NULL;
		SM_AUTO(sm_comparison) *comparison = NULL;

		assert_ok(sm_runs_new(&runs));
		for (unsigned run = 0; run < 2 * RUNS; run++) {
			SM_AUTO(sm_profile) *profile = simulate_run(&random, &program, run % 2 ? regression : 1);

			assert_ok(sm_runs_add(runs, run % 2 ? SM_NEW : SM_BASE, "run", profile));
		}
		assert_ok(sm_runs_finish(runs));
		assert_ok(sm_comparison_new(runs, &(struct sm_comparison_opts){ 0 }, &comparison));
		assert_true(comparison->columns.count > comparison->event_columns);
		judge(comparison, (regression - 1) * program.samples[SIMULATED_FAULTS] * share_of(REGRESSED) * 199,
		      &outcome);
	}
	print_message("of %u: %u flag anything, %u find f1, %u blame another, %u cover the change\n", trials,
		      outcome.any_flagged, outcome.found, outcome.blamed_elsewhere, outcome.covered);
	return outcome;
}

static const struct program typical = { { 4000, 2500 }, 0.09, 0.05 };

UNIT_TEST(an_unchanged_program_is_rarely_flagged)
{
	struct outcome outcome = simulate(typical, 1, 1000);

	assert_in_range(outcome.any_flagged, 1, 70);
	assert_in_range(outcome.covered, 930, 980);
}

UNIT_TEST(few_samples_and_wild_noise_are_rarely_flagged)
{
	assert_in_range(simulate((struct program){ { 60, 20 }, 0.4, 0.3 }, 1, 300).any_flagged, 0, 21);
}

UNIT_TEST(a_fifth_more_faults_are_found_and_placed)
{
	struct outcome outcome = simulate(typical, 1.2, 300);

	assert_in_range(outcome.found, 270, 300);
	assert_in_range(outcome.blamed_elsewhere, 0, 9);
	assert_in_range(outcome.covered, 276, 297);
}

/* Student's t for these is 3.0 with 8 degrees of freedom, so p = 0.01707; 2.306 is the 97.5% quantile. */
UNIT_TEST(the_test_is_students)
{
	const struct sm_spread sides[] = { { 5, 10, 2.5 }, { 5, 13, 2.5 } };
	struct sm_change_tester tester = { 0 };
	struct sm_change change = sm_change_test(&tester, sides, 0, 0.0172);

	assert_int_equal(change.verdict, SM_HIGHER);
	assert_true(fabs(change.low - (3 - 2.306)) < 1e-3 && fabs(change.high - (3 + 2.306)) < 1e-3);
	assert_int_equal(sm_change_test(&tester, sides, 0, 0.0170).verdict, SM_UNCLEAR);
}

/* Power tables give 17 a side for a change of one deviation at 5%, and 64 for half of one. */
UNIT_TEST(runs_needed_match_power_tables)
{
	assert_int_equal(sm_change_runs_needed(&(struct sm_change){ .change = 1, .deviation = 1, .level = 0.05 }), 17);
	assert_int_equal(sm_change_runs_needed(&(struct sm_change){ .change = -1, .deviation = 2, .level = 0.05 }), 65);
	assert_int_equal(sm_change_runs_needed(&(struct sm_change){ .change = 1, .deviation = 99, .level = 0.05 }), 0);
}

UNIT_SUITE("comparison", cmocka_unit_test(an_unchanged_program_is_rarely_flagged),
	   cmocka_unit_test(few_samples_and_wild_noise_are_rarely_flagged),
	   cmocka_unit_test(a_fifth_more_faults_are_found_and_placed), cmocka_unit_test(the_test_is_students),
	   cmocka_unit_test(runs_needed_match_power_tables))
