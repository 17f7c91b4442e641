/*
 * Records two commands five times each, and fails if the second has 5% more page faults. It then shows where.
 *   cc regression_gate.c $(pkg-config --cflags --libs stackmeter) -o regression_gate
 *   ./regression_gate ./old ./new
 */
#include <inttypes.h>
#include <stackmeter/stackmeter.h>
#include <stdio.h>
#include <stdlib.h>

enum { RUNS = 5 };

static void check(struct sm_error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", sm_error_message(error));
		sm_error_free(error);
		exit(2);
	}
}

static void record(const char *program, const char *path)
{
	const char *command[] = { program, NULL }, *events[] = { "page-faults", NULL };
	struct sm_recording_opts opts = {
		.size = sizeof(opts), .events = events, .period = 1, .flags = SM_RECORDING_DISCARD_OUTPUT
	};
	struct sm_recording *recording;

	check(sm_record(command, path, &opts, &recording));
	for (const char *const *warning = recording->warnings; *warning; warning++)
		fprintf(stderr, "warning: %s\n", *warning);
	if (recording->status) {
		fprintf(stderr, "%s ended with status %d\n", program, recording->status);
		exit(2);
	}
	sm_recording_free(recording);
}

static void report(const char *const *paths)
{
	struct sm_rows_opts opts = { .size = sizeof(opts), .by = "function", .top = 3, .flags = SM_ROWS_FOLD_KERNEL };
	struct sm_analysis *analysis;
	struct sm_rows *rows;

	check(sm_analysis_open(paths, NULL, &analysis));
	check(sm_rows_new(analysis, &opts, &rows));
	check(sm_rows_write(rows, "table", "-"));
	sm_rows_free(rows);
	sm_analysis_free(analysis);
}

static void annotate(const char *function, const char *const *paths)
{
	const struct sm_listing_instruction *at;
	struct sm_listing *listing;

	check(sm_listing_open(function, paths, NULL, &listing));
	for (size_t i = 0; (at = sm_listing_instruction(listing, i)); i++)
		if (at->values[0])
			printf("%" PRIu64 " faults at line %u: %s\n", at->values[0], at->line,
			       at->source ? at->source : "?");
	sm_listing_free(listing);
}

int main(int argc, char **argv)
{
	const char *paths[2][RUNS + 1] = { 0 }, *limits[] = { "page-faults>+5%", NULL };
	char names[2][RUNS][32];

	if (argc != 3) {
		fprintf(stderr, "usage: %s OLD NEW\n", argv[0]);
		return 2;
	}
	/* In turn, so that a drifting machine treats both alike. */
	for (int run = 0; run < RUNS; run++) {
		for (int side = 0; side < 2; side++) {
			snprintf(names[side][run], sizeof(names[side][run]), "%s-%d.data", side ? "new" : "base",
				 run + 1);
			paths[side][run] = names[side][run];
			record(argv[1 + side], paths[side][run]);
		}
	}
	report(paths[1]);

	struct sm_rows_opts rows = { .size = sizeof(rows), .by = "function", .flags = SM_ROWS_FOLD_KERNEL };
	struct sm_diff_opts opts = { .size = sizeof(opts), .rows = &rows, .fail_on = limits };
	struct sm_diff *diff;

	check(sm_diff_open(paths[0], paths[1], &opts, &diff));

	const struct sm_diff_gate *gate = sm_diff_gate(diff, 0);
	bool failed = sm_diff_failed(diff);
	printf("%s %s: %+.0f a run\n", gate->limit, gate->outcome, gate->change->change);
	if (failed) {
		const char *const *frames;

		check(sm_diff_frames(diff, 1, &frames));
		printf("most of all in %s\n", frames[0]);
		if (frames[0][0] != '[') /* such as [libz.so.1]: code with no symbols */
			annotate(frames[0], paths[1]);
	}
	sm_diff_free(diff);
	return failed;
}
