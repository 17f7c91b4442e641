/*
 * The samples of a file, one batch at a time. They are read on a thread of the library's, a few batches ahead, and take
 * no memory once they are handed on. One thread at a time may use them.
 */
#ifndef STACKMETER_SAMPLES_H
#define STACKMETER_SAMPLES_H

#include <stackmeter/analysis.h>

#ifdef __cplusplus
extern "C" {
#endif

struct sm_samples;

/** A name keeps its index in all later batches, and its text lasts as long as the samples. */
struct sm_sample_names {
	size_t count;
	const char *const *texts;
};

/** Samples by column. A number that the file does not give is -1. The struct may grow at the end. */
struct sm_sample_batch {
	size_t count;		/**< At least 1. */
	const int64_t *times;	/**< Nanoseconds on the recording's clock. */
	const int64_t *periods; /**< Or, for a counter that was read with a sample, its change since the one before. */
	const int32_t *pids, *tids, *cpus;
	const int32_t *events; /**< Indexes into `event_names`. */
	const int32_t *comms;  /**< Indexes into `comm_names`, which are the threads' names. */
	/** The stack of sample i is frames[stacks[i]] up to frames[stacks[i + 1]], root first. */
	const int32_t *stacks;
	const int32_t *frames; /**< Indexes into `frame_names`. */
	struct sm_sample_names event_names, comm_names, frame_names;
};

/**
 * Opens a perf.data, whose samples come in time order, or `perf script` text or a self-profile, in the order of
 * `stackmeter script`. @opts may be NULL. Its flags for lines, CPUs and branches concern rows, and are refused.
 */
SM_API struct sm_error *sm_samples_open(const char *path, const struct sm_analysis_opts *opts, struct sm_samples **out);

/** *@batch lasts until the next call, and is NULL at the end. A fault in the file comes after the samples before it. */
SM_API struct sm_error *sm_samples_next(struct sm_samples *samples, const struct sm_sample_batch **batch);

/** What the user should know, such as lost samples; NULL past the last. They are known once the end was reached. */
SM_API const char *sm_samples_warning(const struct sm_samples *samples, size_t index);

/** Accepts NULL, and samples that were not read to the end. */
SM_API void sm_samples_free(struct sm_samples *samples);

#ifdef __cplusplus
}
#endif
#endif
