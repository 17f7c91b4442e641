/* Prints what the structs of the public API hold, a line for each item: api_user diff|annotate ARGUMENT... */
#include <inttypes.h>
#include <stackmeter/stackmeter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(struct sm_error *error)
{
	if (error) {
		puts(sm_error_message(error));
		sm_error_free(error);
		exit(2);
	}
}

/* A limit, then three runs of each side. */
static void diff(char **words)
{
	const char *limits[] = { words[0], NULL };
	const char *base[] = { words[1], words[2], words[3], NULL }, *new[] = { words[4], words[5], words[6], NULL };
	struct sm_analysis_opts reading = { .size = sizeof(reading), .pid = "7" };
	struct sm_diff_opts opts = { .size = sizeof(opts), .reading = &reading, .fail_on = limits };
	const struct sm_diff_change *change;
	const char *const *frames;
	struct sm_diff *diff;

	check(sm_diff_open(base, new, &opts, &diff));
	printf("%s %d\n", sm_diff_gate(diff, 0)->outcome, sm_diff_failed(diff));
	for (size_t row = 0; check(sm_diff_frames(diff, row, &frames)), frames; row++) {
		for (int total = 0; total < 2; total++) {
			for (size_t i = 0; check(sm_diff_change(diff, row, i, total, &change)), change; i++) {
				for (const char *const *frame = frames; *frame; frame++)
					printf("%s;", *frame);
				printf("%s %s %s %a %a %a %a %a %a\n", total ? "total" : "self", change->name,
				       change->verdict, change->base_mean, change->new_mean, change->change,
				       change->low, change->high, change->relative);
			}
		}
	}
	sm_diff_free(diff);
}

/* A function and a file. */
static void annotate(char **words)
{
	const struct sm_listing_instruction *at;
	struct sm_listing *listing;

	check(sm_listing_open(words[0], (const char *const *)words + 1, NULL, &listing));
	for (size_t i = 0; (at = sm_listing_instruction(listing, i)); i++)
		printf("%u 0x%" PRIx64 " %s:%u %s %s=%" PRIu64 "/%" PRIu64 " %s\n", at->copy, at->address, at->file,
		       at->line, at->function, sm_listing_event(listing, 0), at->values[0], at->samples[0], at->text);
	sm_listing_free(listing);
}

int main(int argc, char **argv)
{
	if (argc > 3)
		(strcmp(argv[1], "diff") ? annotate : diff)(argv + 2);
	return 0;
}
