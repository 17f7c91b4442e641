/* What a writer of comparisons is given, and the list of those writers. */
#pragma once

#include "analysis/compare/gate.h"
#include "analysis/selection.h"
#include "base/output.h"
#include "model/filter.h"

/** How to present a comparison. Zero means the default. Everything is borrowed. */
struct sm_compared_opts {
	struct sm_comparison_opts comparison;
	const char *sort; /* the event or metric that leads */
	bool has_top;
	size_t top; /* 0: all */
	bool color;
	unsigned width;
};

/** The comparison of a single crate, when each input is a directory of rustc's self-profiles. */
struct sm_diff_part {
	const char *name;
	struct sm_runs *runs;
	struct sm_comparison *comparison;
};

struct sm_compared {
	const struct sm_compared_opts *opts;
	const char *titles[2];
	struct sm_runs *runs; /* runs->profile has the warnings */
	struct sm_comparison *comparison;
	uint32_t main_column;		/* --sort, else the event that changed most clearly, else the first */
	const struct sm_filter *filter; /* that the runs were read through, or NULL */
	SM_VEC(struct sm_gate) gates;
	SM_VEC(struct sm_diff_part) parts;
	struct sm_arena arena;
};

struct sm_diff_writer {
	const char *name;
	const char *extensions[3]; /* with their dots */
	bool shows_warnings;	   /* so they need not go to standard error as well */
	/** Appends to @output, draining it as it goes; the caller commits. */
	struct sm_error *(*write)(struct sm_compared *diff, struct sm_output *output);
};

/** The column of --sort in the whole or in a part, or SM_NONE. */
static inline uint32_t sm_diff_sort_column(const struct sm_compared *diff, const struct sm_comparison *comparison)
{
	const char *name = diff->comparison->columns.items[diff->main_column].name;

	for (uint32_t i = 0; diff->opts->sort && i < comparison->columns.count; i++)
		if (!strcmp(comparison->columns.items[i].name, name))
			return i;
	return SM_NONE;
}

/** Whether the totals are of only some samples. The elapsed time is still that of the whole run. */
static inline bool sm_diff_is_filtered(const struct sm_compared *diff)
{
	return sm_view_selects(&diff->opts->comparison.view) || (diff->filter && sm_filter_is_set(diff->filter));
}

static inline const char *sm_diff_whole_name(const struct sm_compared *diff)
{
	return sm_diff_is_filtered(diff) ? "What the filters keep" : "Whole program";
}

static inline const char *sm_diff_elapsed_name(const struct sm_compared *diff)
{
	return sm_diff_is_filtered(diff) ? "elapsed, unfiltered" : "elapsed";
}

/** The writer called @format; if that is NULL, the one for the extension of @path; else the table. */
struct sm_error *sm_diff_writer_find(const char *format, const char *path, const struct sm_diff_writer **out);
