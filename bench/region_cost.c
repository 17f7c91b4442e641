/*
 * Prints the nanoseconds that a region and two bare readings of its counter take: the best of many rounds each, taken
 * in turn. The environment says which counter, and where regions go; a round includes writing them there.
 */
#include <stdio.h>

#include "region/state.h"

enum { ROUNDS = 41, BUFFERS_A_ROUND = 4, TURNS = BUFFERS_A_ROUND * SM_REGION_BUFFER };

static double time_regions(struct sm_regions *volatile regions)
{
	uint64_t start = sm_monotonic_ns();

	for (unsigned turn = 0; turn < TURNS; turn++) {
		SM_REGION(regions, "parse_arguments");
	}
	return (double)(sm_monotonic_ns() - start) / TURNS;
}

/* The clock, or the system call, and nothing else. */
static double time_readings(const struct sm_thread_counters *counters)
{
	uint64_t start = sm_monotonic_ns(), reading[4];
	struct timespec now;

	for (unsigned turn = 0; turn < 2 * TURNS; turn++) {
		if (counters->method == SM_READ_CLOCK)
			clock_gettime(CLOCK_MONOTONIC, &now);
		else if (counters->plan->machine.kernel->read(counters->fds[0], reading, sizeof(reading)) < 0)
			abort();
	}
	return (double)(sm_monotonic_ns() - start) / TURNS;
}

static void check(struct sm_error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", sm_error_message(error));
		exit(2);
	}
}

int main(void)
{
	struct sm_regions *regions;
	double region = 1e9, readings = 1e9;

	check(sm_regions_open(NULL, &regions));

	const struct sm_region_thread *thread = regions ? pthread_getspecific(regions->key) : NULL;
	for (unsigned round = 0; round < ROUNDS; round++) {
		double with = time_regions(regions), bare = thread ? time_readings(&thread->counters) : 0;

		region = SM_MIN(region, with);
		readings = SM_MIN(readings, bare);
	}
	check(sm_regions_close(regions));
	printf("%.1f %.1f\n", region, readings);
	return 0;
}
