/*
 * Prints the ten heaviest functions of a profile, with their metrics.
 *   cc top_functions.c $(pkg-config --cflags --libs stackmeter) -o top_functions
 *   ./top_functions perf.data
 */
#include <inttypes.h>
#include <stackmeter/stackmeter.h>
#include <stdio.h>
#include <stdlib.h>

static void check(struct sm_error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", sm_error_message(error));
		sm_error_free(error);
		exit(2);
	}
}

static void print_row(struct sm_analysis *analysis, struct sm_rows *rows, size_t row)
{
	const struct sm_rows_estimates *estimates;
	const struct sm_rows_counts *counts;
	const char *const *frames;

	check(sm_rows_frames(rows, row, &frames));
	printf("%s", frames[0]);
	for (size_t i = 0; sm_analysis_event(analysis, i); i++) {
		check(sm_rows_counts(rows, i, false, &counts));
		printf("\t%s=%" PRIu64, sm_analysis_event(analysis, i)->name, counts->values[row]);
	}
	for (size_t i = 0; sm_rows_metric(rows, i); i++) {
		check(sm_rows_estimates(rows, i, false, &estimates));
		printf("\t%s=%g [%g, %g]", sm_rows_metric(rows, i)->name, estimates->values[row], estimates->low[row],
		       estimates->high[row]);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	const char *paths[] = { argc > 1 ? argv[1] : "perf.data", NULL };
	struct sm_rows_opts opts = { .size = sizeof(opts), .by = "function", .top = 10 };
	struct sm_analysis *analysis;
	struct sm_rows *rows;

	check(sm_analysis_open(paths, NULL, &analysis));
	check(sm_rows_new(analysis, &opts, &rows));
	for (size_t i = 0; sm_analysis_warning(analysis, i); i++)
		fprintf(stderr, "warning: %s\n", sm_analysis_warning(analysis, i));
	for (size_t row = 1; row < sm_rows_count(rows); row++)
		print_row(analysis, rows, row);
	sm_rows_free(rows);
	sm_analysis_free(analysis);
	return 0;
}
