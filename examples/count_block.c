/*
 * Counts a piece of this program: the metric or group given, or else the usual counters.
 *   cc count_block.c $(pkg-config --cflags --libs stackmeter) -o count_block
 *   ./count_block TopdownL1
 */
#include <stackmeter/stackmeter.h>
#include <stdio.h>
#include <stdlib.h>

enum { BYTES = 16 << 20 };

static void check(struct sm_error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", sm_error_message(error));
		sm_error_free(error);
		exit(2);
	}
}

static void work(void)
{
	volatile char *memory = malloc(BYTES);

	for (size_t at = 0; memory && at < BYTES; at += 64)
		memory[at] = 1;
	free((void *)memory);
}

int main(int argc, char **argv)
{
	const char *metrics[] = { argc > 1 ? argv[1] : NULL, NULL }, *name;
	int this_thread = 0;
	struct sm_meter_opts opts = {
		.size = sizeof(opts), .metrics = metrics, .threads = &this_thread, .thread_count = 1
	};
	struct sm_meter *meter;
	double value;

	check(sm_meter_new(&opts, &meter));
	check(sm_meter_open(meter));
	check(sm_meter_enable(meter));
	work();
	check(sm_meter_disable(meter));

	for (size_t i = 0; sm_meter_event(meter, i); i++) {
		check(sm_meter_count(meter, i, SM_METER_ALL, SM_METER_ALL, &value));
		printf("%-28s %.0f\n", sm_meter_event(meter, i)->name, value);
	}
	for (size_t i = 0; (name = sm_meter_metric_name(meter, i)); i++) {
		check(sm_meter_metric(meter, name, SM_METER_ALL, SM_METER_ALL, &value));
		printf("%-28s %g\n", name, value);
	}
	sm_meter_free(meter);
	return 0;
}
