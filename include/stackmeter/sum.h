/*
 * Adding up profiles that you stored as tables, or that lie on many machines. The result is a pprof file.
 *
 * The conventions of analysis.h hold. After an error, a sum may only be freed.
 */
#ifndef STACKMETER_SUM_H
#define STACKMETER_SUM_H

#include <stackmeter/error.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Call paths with their counts. Events are matched by name, as when `stackmeter report` reads several files. */
struct sm_sum;

/** Intervals show how the blocks of a sum differ. */
#define SM_SUM_BLOCKS 48

/** One profile as a table. A row is what one event counted in one call path, without callees. */
struct sm_sum_table {
	size_t size;
	const char *name;	 /**< Goes before its errors and warnings. */
	const char *description; /**< Its events and machine, from sm_analysis_description(). */
	const char *root;	 /**< Unless NULL, the name of a frame to put above every path. */
	uint64_t block;		 /**< From 1 to SM_SUM_BLOCKS. 0 in a sum that needs no intervals. */

	/** The lists that `frame_names` and `frame_modules` index. */
	const char *const *names, *const *modules;
	/** Optional new names for threads, parallel to `names`. One more item names the paths that have no thread. */
	const char *const *threads;

	/** The paths of all rows, one after another, each from the root down. Flags are as in sm_analysis_tree. */
	size_t frame_count;
	const uint32_t *frame_names, *frame_modules;
	const uint8_t *frame_flags;

	size_t row_count;
	const uint32_t *row_depths; /**< How many of the frames each row takes. */
	const uint32_t *row_events;
	const uint64_t *row_values, *row_samples;

	/** How often a leader's sample came in one row right after one in another. Past the rows means elsewhere. */
	size_t transition_count;
	const uint32_t *transition_rows, *transition_sources;
	const uint64_t *transition_counts;
};

SM_API struct sm_error *sm_sum_new(struct sm_sum **out);

SM_API struct sm_error *sm_sum_add_table(struct sm_sum *sum, const struct sm_sum_table *table);

/** Adds what another sum wrote, block to block. Of any other profile, each block of time counts as such a block. */
SM_API struct sm_error *sm_sum_add_file(struct sm_sum *sum, const char *path);

/** Makes the sum a mean of @count profiles. Above 1, values get three more decimals and counted totals are dropped. */
SM_API struct sm_error *sm_sum_divide(struct sm_sum *sum, uint64_t count);

/** Adds a warning for whoever reads the result. */
SM_API struct sm_error *sm_sum_warn(struct sm_sum *sum, const char *text);

/** Writes uncompressed pprof to @fd, which stays open. */
SM_API struct sm_error *sm_sum_write(struct sm_sum *sum, int fd);

/** Accepts NULL. */
SM_API void sm_sum_free(struct sm_sum *sum);

#ifdef __cplusplus
}
#endif
#endif
