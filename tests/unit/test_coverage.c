/*
 * How often a report's 95% interval holds the true ratio. A simulated run is a random sequence of visits to four
 * functions; f0 is measured, and faults at a quarter of the others' rate. Time is in sampling periods.
 */
#include "analysis/estimate.h"
#include "simulation.h"

#define TRIALS 1000
#define TRUE_RATE 0.5
#define SHARE 0.2
#define UNIT 1000000 /* stored values in a period */
#define FAULT_PERIOD 0.85

struct scenario {
	double length; /* of the run */
	double visit;  /* the mean length of one */
	bool period_varies;
};

/* One event's sampler. */
struct sampler {
	uint32_t event;
	double mean_period, period, left;
};

struct simulation {
	struct scenario scenario;
	struct random random;
	struct sm_tally tally;
};

/* Counts @amount evenly over a visit. */
static void advance(struct simulation *simulation, struct sampler *sampler, sm_node_id node, double start,
		    double length, double amount)
{
	while (sampler->left < amount) {
		double time = start + length * sampler->left / amount;
		struct sm_cell cell = { node, 0, sampler->event, 0, 1, (uint64_t)(sampler->period * UNIT) };

		assert_ok(sm_tally_add_at(&simulation->tally, cell, (uint64_t)(time * UNIT)));
		if (simulation->scenario.period_varies)
			sampler->period = sampler->mean_period * (0.5 + random_uniform(&simulation->random));
		sampler->left += sampler->period;
	}
	sampler->left -= amount;
}

static struct sm_profile *simulate_run(struct simulation *simulation)
{
	struct sm_profile *profile = simulated_profile(SM_WEIGHT_PERIOD);
	struct random *random = &simulation->random;
	struct sampler time = { SIMULATED_TIME, 1, 1, random_uniform(random) };
	struct sampler faults = { SIMULATED_FAULTS, FAULT_PERIOD, FAULT_PERIOD, FAULT_PERIOD * random_uniform(random) };
	sm_node_id nodes[4];

	for (unsigned function = 0; function < SM_COUNT(nodes); function++)
		nodes[function] = simulated_function(profile, SM_ROOT, function);
	assert_ok(sm_tally_cover(&simulation->tally, 0, (uint64_t)(simulation->scenario.length * UNIT)));
	for (double now = 0; now < simulation->scenario.length;) {
		unsigned function = random_uniform(random) < SHARE ? 0 : 1 + (unsigned)(3 * random_uniform(random));
		double length = random_exponential(random, simulation->scenario.visit);
		double rate = (function ? function : TRUE_RATE) * random_factor(random, 0.3);

		advance(simulation, &time, nodes[function], now, length, length);
		advance(simulation, &faults, nodes[function], now, length, length * rate);
		now += length;
	}
	assert_ok(sm_profile_adopt(profile, &simulation->tally, 1));
	assert_ok(sm_profile_finish(profile));
	return profile;
}

static bool covers_truth(struct sm_profile *profile)
{
	const char *definition = "rate=page\\-faults / cpu\\-clock";
	SM_AUTO(sm_view) *view = NULL;
	SM_AUTO(sm_metrics) *metrics = NULL;
	SM_AUTO(sm_estimator) *estimator = NULL;

	assert_ok(sm_view_new(profile, &(struct sm_view_opts){ 0 }, &view));
	assert_ok(sm_metrics_bind(profile, &(struct sm_metric_opts){ .definitions = { &definition, 1 } }, &metrics));
	assert_ok(sm_estimator_new(view, metrics, &estimator));
	assert_string_equal(sm_view_label(view, 1)->name, "f0");

	struct sm_estimate estimate = sm_estimate(estimator, 1, SM_SELF, sm_metrics_find(metrics, "rate"));
	return estimate.low <= TRUE_RATE && TRUE_RATE <= estimate.high;
}

static void check_coverage(struct scenario scenario)
{
	struct simulation simulation = { .scenario = scenario, .random = { 1 } };
	unsigned covered = 0;

	for (unsigned trial = 0; trial < TRIALS; trial++) {
		SM_AUTO(sm_profile) *profile = simulate_run(&simulation);

		covered += covers_truth(profile);
	}
	print_message("%.0f samples in %.0f visits: %u of %d covered\n", scenario.length * SHARE,
		      scenario.length * SHARE / scenario.visit, covered, TRIALS);
	assert_in_range(covered, 920, 980);
}

UNIT_TEST(intervals_hold_at_the_fewest_samples_and_visits)
{
	check_coverage((struct scenario){ 500, 2 });
}

UNIT_TEST(intervals_hold_for_short_visits)
{
	check_coverage((struct scenario){ 500, 0.3 });
}

UNIT_TEST(intervals_hold_for_long_visits)
{
	check_coverage((struct scenario){ 2500, 10 });
}

UNIT_TEST(intervals_hold_for_varying_periods)
{
	check_coverage((struct scenario){ 1000, 1, true });
}

UNIT_SUITE("coverage", cmocka_unit_test(intervals_hold_at_the_fewest_samples_and_visits),
	   cmocka_unit_test(intervals_hold_for_short_visits), cmocka_unit_test(intervals_hold_for_long_visits),
	   cmocka_unit_test(intervals_hold_for_varying_periods))
