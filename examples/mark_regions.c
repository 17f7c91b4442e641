/*
 * Counts the page faults and the time of each step of a program.
 *   cc mark_regions.c $(pkg-config --cflags --libs stackmeter-region) -o mark_regions
 *   STACKMETER_REGION_OUTPUT=out STACKMETER_REGION_COUNTERS=page-faults:u,wall-time ./mark_regions
 *   stackmeter report out
 */
#include <stdio.h>
#include <stdlib.h>

#include <stackmeter/region.h>

enum { COUNT = 1 << 18 };

static struct sm_regions *regions;
static unsigned numbers[COUNT];

static void fill(void)
{
	SM_REGION(regions, "fill");
	for (unsigned i = 0; i < COUNT; i++)
		numbers[i] = i * 2654435761U;
}

static int compare(const void *a, const void *b)
{
	unsigned left = *(const unsigned *)a, right = *(const unsigned *)b;

	return (left > right) - (left < right);
}

static void sort(void)
{
	SM_REGION(regions, "sort");
	qsort(numbers, COUNT, sizeof(numbers[0]), compare);
}

/* After an error regions are off, and the program carries on. */
static void warn(struct sm_error *error)
{
	if (error)
		fprintf(stderr, "%s\n", sm_error_message(error));
	sm_error_free(error);
}

int main(void)
{
	warn(sm_regions_open(NULL, &regions));
	fill();
	sort();
	warn(sm_regions_close(regions));
	return 0;
}
