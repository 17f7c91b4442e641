/* A function's source and instructions, with counters. Options, lists, lending and threads are as in analysis.h. */
#ifndef STACKMETER_ANNOTATE_H
#define STACKMETER_ANNOTATE_H

#include <stackmeter/analysis.h>

#ifdef __cplusplus
extern "C" {
#endif

struct sm_listing;

enum sm_listing_flag {
	SM_LISTING_ALL = 1, /**< A table lists every instruction, and every sampled copy of the function. */
	SM_LISTING_COLOR = 2,
};

struct sm_listing_opts {
	size_t size;
	const struct sm_analysis_opts *reading;
	const char *const *formulas, *const *metrics, *const *metric_paths, *const *show; /**< As for rows. */
	uint64_t flags;									  /**< enum sm_listing_flag */
};

struct sm_listing_instruction {
	const char *module;
	uint64_t address;	   /**< As objdump shows it. */
	const char *text;	   /**< NULL if the code is not here. */
	const char *function;	   /**< The innermost one, which may be inlined. */
	const char *file, *source; /**< NULL if unknown. */
	uint32_t line;
	uint32_t copy; /**< Overloads and inlining make several copies of a function. The heaviest is 0. */
	const uint64_t *values, *samples; /**< By sm_listing_event(). */
};

/** @function is a name as in rows, and may lack its scopes and template arguments. @opts may be NULL. */
SM_API struct sm_error *sm_listing_open(const char *function, const char *const *paths,
					const struct sm_listing_opts *opts, struct sm_listing **out);

/** Each of these is NULL past the last. Instructions come by copy, then by address. */
SM_API const char *sm_listing_event(const struct sm_listing *listing, size_t index);
SM_API const struct sm_listing_instruction *sm_listing_instruction(const struct sm_listing *listing, size_t index);
SM_API const char *sm_listing_warning(const struct sm_listing *listing, size_t index);

/** Writes what `stackmeter annotate` does, metrics included: a "table", or "json", which a .json @path implies. */
SM_API struct sm_error *sm_listing_write(struct sm_listing *listing, const char *format, const char *path);

/** Accepts NULL. */
SM_API void sm_listing_free(struct sm_listing *listing);

#ifdef __cplusplus
}
#endif
#endif
