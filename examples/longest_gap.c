/* Streams a recording's samples, and prints the longest time that passed with none, and the function that ended it. */
#include <inttypes.h>
#include <stackmeter/stackmeter.h>
#include <stdio.h>

static struct sm_error *print_longest_gap(struct sm_samples *samples)
{
	int64_t previous = -1, longest = 0;
	const char *function = "";

	for (;;) {
		const struct sm_sample_batch *batch;
		struct sm_error *error = sm_samples_next(samples, &batch);

		if (error)
			return error;
		if (!batch)
			break;
		for (size_t i = 0; i < batch->count; previous = batch->times[i++]) {
			int32_t first = batch->stacks[i], end = batch->stacks[i + 1];

			if (previous < 0 || batch->times[i] - previous <= longest)
				continue;
			longest = batch->times[i] - previous;
			/* Stacks start at the root, and names outlive their batch. */
			function = end > first ? batch->frame_names.texts[batch->frames[end - 1]] : "[unknown]";
		}
	}
	if (longest)
		printf("%" PRId64 " ns with no sample, until one in %s\n", longest, function);
	for (size_t i = 0; sm_samples_warning(samples, i); i++)
		fprintf(stderr, "warning: %s\n", sm_samples_warning(samples, i));
	return NULL;
}

int main(int argc, char **argv)
{
	struct sm_samples *samples = NULL;
	struct sm_error *error = sm_samples_open(argc > 1 ? argv[1] : "perf.data", NULL, &samples);
	int status = 0;

	if (!error)
		error = print_longest_gap(samples);
	if (error) {
		fprintf(stderr, "%s\n", sm_error_message(error));
		status = 1;
	}
	sm_error_free(error);
	sm_samples_free(samples);
	return status;
}
