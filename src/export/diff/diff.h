/* What a writer of comparisons is given, and the list of those writers. */
#pragma once

#include "analysis/compare/gate.h"
#include "base/output.h"
#include "import/load.h"

/** Zero means the default. Everything is borrowed. */
struct sm_diff_opts {
	struct sm_comparison_opts comparison;
	bool has_by;		 /* otherwise self-profiles go by function */
	sm_names inputs[2];	 /* by sm_side: a file or directory for each run */
	const char *titles[2];	 /* what to call the sides; their inputs by default */
	bool inputs_are_unnamed; /* the user did not choose their paths, so messages say "run 2 of 'TITLE'" */
	sm_names gates;
	const char *sort; /* the event or metric that leads */
	bool has_top;
	size_t top; /* 0: all */
	bool color;
	unsigned width;
};

/** One crate of directories of self-profiles. */
struct sm_diff_part {
	const char *name;
	struct sm_runs *runs;
	struct sm_comparison *comparison;
};

struct sm_diff {
	const struct sm_diff_opts *opts;
	const char *titles[2];
	struct sm_runs *runs; /* runs->profile has the warnings */
	struct sm_comparison *comparison;
	uint32_t main_column; /* --sort, else the event that changed most clearly, else the first */
	SM_VEC(struct sm_gate) gates;
	SM_VEC(struct sm_diff_part) parts;
	struct sm_arena arena;
};

struct sm_diff_writer {
	const char *name;
	const char *extensions[3]; /* with their dots */
	bool shows_warnings;	   /* so they need not go to standard error as well */
	/** Appends to @output, draining it as it goes; the caller commits. */
	struct sm_error *(*write)(struct sm_diff *diff, struct sm_output *output);
};

/** Loads the inputs, compares them and checks the gates. @opts outlives the result. */
struct sm_error *sm_diff_new(const struct sm_diff_opts *opts, const struct sm_load_opts *load, struct sm_diff **out);

/** The column of --sort in the whole or in a part, or SM_NONE. */
uint32_t sm_diff_sort_column(const struct sm_diff *diff, const struct sm_comparison *comparison);

void sm_diff_free(struct sm_diff *diff);
SM_DEFINE_AUTO(sm_diff)

/** The writer called @format; if that is NULL, the one for the extension of @path; else the table. */
struct sm_error *sm_diff_writer_find(const char *format, const char *path, const struct sm_diff_writer **out);
