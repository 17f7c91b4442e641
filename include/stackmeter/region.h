/*
 * Regions: parts of a program that are measured exactly, by reading counters as they begin and end.
 *
 *	struct sm_regions *regions;
 *	struct sm_error *error = sm_regions_open(NULL, &regions);
 *	...
 *	{
 *		SM_REGION(regions, "parse");
 *		parse();
 *	}
 *	error = sm_regions_close(regions);
 *
 * Each process writes one .mm_profdata file per counter into a directory, which `stackmeter report DIRECTORY` reads.
 * Any thread, and a child after fork(), may use the same handle; a signal handler may not.
 * A NULL handle means that regions are off: every call accepts it and does nothing.
 * Build with `pkg-config --cflags --libs stackmeter-region`, which needs only libc, or with the whole library.
 */
#ifndef STACKMETER_REGION_H
#define STACKMETER_REGION_H

#include <stddef.h>
#include <stdint.h>

#include <stackmeter/error.h>

#ifdef __cplusplus
#include <initializer_list>
extern "C" {
#endif

/* The dynamic linker would otherwise look a function up at its first call, inside a region. */
#if __has_attribute(noplt)
#define SM_BOUND_EARLY_ __attribute__((noplt))
#else
#define SM_BOUND_EARLY_
#endif

struct sm_regions;

enum sm_regions_flag {
	/** Leave the cost of beginning and ending regions out of the values. Counters are then read twice as often. */
	SM_REGIONS_SUBTRACT_OVERHEAD = 1,
};

/** Zero means the default. The environment variable named beside a field, if set, takes its place. */
struct sm_regions_opts {
	size_t size; /**< sizeof(struct sm_regions_opts) */
	/** Made if need be. NULL or "" leaves regions off. STACKMETER_REGION_OUTPUT */
	const char *directory;
	/**
	 * Up to 8, with commas between: "wall-time" (the default), "instructions-minus-irqs:u", or any event of
	 * `stackmeter stat`. STACKMETER_REGION_COUNTERS
	 */
	const char *counters;
	/** What the files' names start with. The default is the program's name. */
	const char *name;
	/** Bits of enum sm_regions_flag. STACKMETER_REGION_SUBTRACT=1 or 0 */
	uint64_t flags;
};

/** @opts may be NULL. *@out is NULL if regions are off, and after an error, so a program can carry on without them. */
SM_API struct sm_error *sm_regions_open(const struct sm_regions_opts *opts, struct sm_regions **out);

/** Begins a region inside the calling thread's current one, and returns @regions. @label is copied. */
SM_BOUND_EARLY_ SM_API struct sm_regions *sm_region_begin(struct sm_regions *regions, const char *label);

/** The same, with a NULL-terminated list of @arguments, by which `report --by-argument` splits a label. */
SM_BOUND_EARLY_ SM_API struct sm_regions *sm_region_begin_with(struct sm_regions *regions, const char *label,
							       const char *const *arguments);

/** Ends the calling thread's current region. */
SM_BOUND_EARLY_ SM_API void sm_region_end(struct sm_regions *regions);

/** sm_region_end(*@regions), for the macros below. */
SM_BOUND_EARLY_ SM_API void sm_region_end_scope(struct sm_regions *const *regions);

/**
 * Writes out the ended regions of all threads, so that they outlast a kill, _exit() or exec(). This happens by itself
 * as buffers fill, as threads end and at exit(). Returns the first thing that went wrong since the last flush.
 */
SM_API struct sm_error *sm_regions_flush(struct sm_regions *regions);

/** Ends the calling thread's regions, flushes, and frees the handle, which no thread may use afterwards. */
SM_API struct sm_error *sm_regions_close(struct sm_regions *regions);

/** A region from here to the end of the enclosing block, however that is left. */
#define SM_REGION(regions, label) SM_REGION_SCOPE_(__COUNTER__, regions, sm_region_begin(regions, label))

/** The same, with strings as arguments. They are not evaluated while regions are off. */
#define SM_REGION_WITH(regions, label, ...) \
	SM_REGION_SCOPE_(__COUNTER__, regions, sm_region_begin_with(regions, label, SM_REGION_LIST_(__VA_ARGS__)))

#define SM_REGION_SCOPE_(number, regions, begin) SM_REGION_NAMED_(number, regions, begin)
#define SM_REGION_NAMED_(number, regions, begin)                                                            \
	struct sm_regions *const sm_region_##number __attribute__((cleanup(sm_region_end_scope), unused)) = \
		(regions) ? (begin) : NULL

#ifdef __cplusplus
#define SM_REGION_LIST_(...) std::initializer_list<const char *>({ __VA_ARGS__, nullptr }).begin()
}
#else
#define SM_REGION_LIST_(...) ((const char *const[]){ __VA_ARGS__, NULL })
#endif
#endif
