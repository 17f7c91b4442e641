/*
 * Counting events and metrics live, in this program or another.
 *
 * A window runs from the latest sm_meter_enable() to sm_meter_disable() or sm_meter_update(), and all its counts and
 * metrics come from one snapshot. Options are as in analysis.h. One thread at a time may use a meter.
 *
 * Counters belong to the process that opened them. A forked child may read, disable, close and free its copy of the
 * meter, which ends only its own window. sm_meter_enable() is an error there.
 */
#ifndef STACKMETER_METER_H
#define STACKMETER_METER_H

#include <stackmeter/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct sm_meter;

/** In place of a CPU or thread: the sum over all of them. */
#define SM_METER_ALL (-2)

enum sm_meter_flag {
	SM_METER_INHERIT = 1, /**< A thread's counts include the threads and processes that it starts. */
};

/** With no events, metrics or formulas: the usual counters and the metrics that they allow. */
struct sm_meter_opts {
	size_t size;
	const char *const *events;	 /**< In perf's syntax. */
	const char *const *metrics;	 /**< One known metric or group each. */
	const char *const *formulas;	 /**< NAME=FORMULA */
	const char *const *metric_paths; /**< Vendor files or directories. */
	const char *pmu;		 /**< On a hybrid CPU: only this core type's metrics. */
	/** Thread ids; 0 is the caller. With none, all that runs is counted as thread -1, which needs privilege. */
	const int *threads;
	size_t thread_count;
	/** Such as "0-3,8". If NULL, threads are followed everywhere as CPU -1; with no threads, all CPUs count. */
	const char *cpus;
	uint64_t flags; /**< enum sm_meter_flag */
};

struct sm_meter_event {
	const char *name, *unit;
	const int *cpus; /**< Where it is counted. */
	size_t cpu_count;
};

struct sm_meter_reading {
	uint64_t value;
	uint64_t enabled, running; /**< Nanoseconds. */
};

/** Plans the counters, and opens none. An event that this machine lacks is an error that says what it has. */
SM_API struct sm_error *sm_meter_new(const struct sm_meter_opts *opts, struct sm_meter **out);

/** Each of these is NULL past the last. */
SM_API const struct sm_meter_event *sm_meter_event(const struct sm_meter *meter, size_t index);
SM_API const char *sm_meter_metric_name(const struct sm_meter *meter, size_t index);
SM_API const char *sm_meter_warning(const struct sm_meter *meter, size_t index);

/** The counters start disabled. */
SM_API struct sm_error *sm_meter_open(struct sm_meter *meter);
SM_API struct sm_error *sm_meter_enable(struct sm_meter *meter);
/** Moves the end of a running window to now. */
SM_API struct sm_error *sm_meter_update(struct sm_meter *meter);
SM_API struct sm_error *sm_meter_disable(struct sm_meter *meter);

/**
 * An event or metric in the window. @cpu and @thread are ids, or SM_METER_ALL. Counts are corrected for multiplexing,
 * metrics come before any display scale, and what never ran is NaN.
 */
SM_API struct sm_error *sm_meter_count(const struct sm_meter *meter, size_t event, int cpu, int thread, double *value);
SM_API struct sm_error *sm_meter_metric(const struct sm_meter *meter, const char *name, int cpu, int thread,
					double *value);

/** Reads one counter now: uncorrected, and since it was opened. Leaves the window alone. */
SM_API struct sm_error *sm_meter_read(const struct sm_meter *meter, size_t event, int cpu, int thread,
				      struct sm_meter_reading *reading);

/** Gives the counters back. The meter can be opened again. */
SM_API void sm_meter_close(struct sm_meter *meter);

/** Accepts NULL. */
SM_API void sm_meter_free(struct sm_meter *meter);

/** The threads that process @pid has now, for the options; 0 is the caller. Pass *@threads to free(). */
SM_API struct sm_error *sm_meter_threads(int pid, int **threads, size_t *count);

/** The metrics and PMUs that are known for this machine, as the JSON in docs/library.md. Pass *@json to free(). */
SM_API struct sm_error *sm_meter_catalog(const char *const *metric_paths, char **json);

#ifdef __cplusplus
}
#endif
#endif
