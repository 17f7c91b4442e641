/* What a writer is given, and the list of writers. */
#pragma once

#include "analysis/excess.h"
#include "analysis/overview/overview.h"
#include "analysis/ranking.h"
#include "analysis/sharing.h"
#include "base/output.h"
#include "export/timeline.h"
#include "model/filter.h"
#include "model/sample.h"

/** The words of a command that gives the same report, for those that a first screen suggests. */
struct sm_again {
	const char *command;  /* such as "report"; NULL for no suggestions */
	const char *operands; /* for a shell */
	bool is_kept;	      /* they name a recording */
	bool needs_cleaning;  /* they run a build */
};

/** A function's source and instructions, as `annotate` writes them in JSON. */
struct sm_function_source {
	const char *name, *json;
};

/** How to present a profile. Zero means the default. Everything is borrowed. */
struct sm_report_opts {
	struct sm_view_opts view;
	struct sm_metric_opts metrics;
	sm_names show;	      /* events */
	bool without_waiting; /* unless `show` names it: no wait lies in an instruction of the program */
	const char *sort;     /* an event or metric; a leading "-" or "+" asks for descending or ascending order */
	bool prefers_latency; /* to lead, where the first event is one of memory samples; a view by data always does */
	bool sort_by_total;
	bool no_children; /* see sm_report_omits_totals() */
	bool has_top;
	size_t top;	    /* 0: all */
	double min_percent; /* in a tree table: hide rows below this share */
	bool tree;	    /* table: draw the call tree */
	bool color;
	unsigned width; /* of the terminal */
	const char *title;
	bool overview;	/* table: the first screen in place of rows, if the profile suits one */
	unsigned lines; /* that it may fill */
	struct sm_again again;
	const struct sm_filter *filter; /* that the profile was read through, or NULL */
	bool wants_source;		/* page: hold that of the hot functions */
	SM_VEC(struct sm_function_source) sources;
	/* A profile holds only sums, so a format in time order asks for the intervals or the samples again. */
	struct sm_error *(*walk_timeline)(const void *source, const struct sm_timeline_visitor *visitor);
	struct sm_error *(*walk_samples)(const void *source, struct sm_sample_visitor visitor);
	const void *timeline_source;
};

struct sm_report {
	const struct sm_report_opts *opts;
	struct sm_profile *profile;
	struct sm_view *view;
	struct sm_view
		*functions; /* their self values, if `view` holds only the heaviest paths of a large tree; else NULL */
	struct sm_overview *overview; /* or NULL. With one, `view` has its groups. */
	struct sm_view *callers;   /* by data, cache line or level: the same rows, with their call paths; else NULL */
	sm_row_id *callers_of;	   /* by row: the one there that has its name, or 0 */
	struct sm_sharing sharing; /* by cache line */
	struct sm_metrics *metrics;
	struct sm_estimator *estimator;
	SM_VEC(uint32_t) events; /* those to show: all, unless --show picked some */
	uint32_t main_event;	 /* what shares are taken of: the sort event, the input's default, or the first shown */
	uint32_t sort_metric;	 /* or SM_NONE */
	bool ascending;
};

struct sm_writer {
	const char *name;
	const char *extensions[3]; /* with their dots */
	bool is_page;		   /* it has a timeline, and the data that memory samples touched */
	bool lists_rows;	   /* one at a time, each with its own values */
	bool draws_stacks;	   /* as a flame graph that has no other view */
	bool stores_profile;	   /* to be read again, so it is written from the profile and not from rows */
	bool shows_warnings;	   /* so they need not go to standard error as well */
	bool is_binary;		   /* not for a terminal */
	/** Appends to @output, draining it as it goes; the caller commits. */
	struct sm_error *(*write)(struct sm_report *report, struct sm_output *output);
};

/** Whether rows are written with their own values alone. The same flag with other views is a habit from perf. */
static inline bool sm_report_omits_totals(const struct sm_report_opts *opts)
{
	return opts->no_children && !opts->sort_by_total && opts->view.by != SM_BY_PATH &&
	       opts->view.by <= SM_BY_MODULE;
}

/** Builds the view and binds the metrics. @profile and @opts outlive the report. */
struct sm_error *sm_report_new(struct sm_profile *profile, const struct sm_report_opts *opts, struct sm_report **out);

bool sm_report_shows(const struct sm_report *report, size_t event);

/** The view by function that a table adds when its heaviest paths hold little of the whole. */
struct sm_view_opts sm_report_function_opts(const struct sm_report *report);

/** The columns that a table may fill. */
static inline size_t sm_report_width(const struct sm_report *report)
{
	return report->opts->width ? SM_MAX(report->opts->width, 40) : 100;
}

/** Whether rows are ordered, and shown in a table, by their own values or with their callees'. */
enum sm_scope sm_report_scope(const struct sm_report *report);

/** A row's place in the order asked for. */
struct sm_ranked sm_report_rank(struct sm_report *report, sm_row_id row);

/** Sets @rows to the first @top rows (0: all) in the order asked for. */
struct sm_error *sm_report_rows(struct sm_report *report, size_t top, sm_row_list *rows);

/** The @top rows that would gain most in the metric that matters most, which *@metric is set to. */
struct sm_error *sm_report_excesses(const struct sm_report *report, size_t top, uint32_t *metric,
				    struct sm_excesses *excesses);

/** Appends what was measured: the title, and the target where that says more. */
void sm_report_subject(const struct sm_report *report, struct sm_buf *out);

/** Appends the elapsed time, or else the span of the samples, in words, after @before; if either is known. */
void sm_report_duration(const struct sm_profile *profile, const char *before, struct sm_buf *out);

/** The values of profile->extra for a row, or NULL: they hold for whole functions of an unfiltered profile. */
const int64_t *sm_report_extra(const struct sm_report *report, sm_row_id row);

/** Appends a name as one frame of a stack that is joined with semicolons. */
void sm_report_folded_name(const char *name, struct sm_buf *out);

void sm_report_free(struct sm_report *report);
SM_DEFINE_AUTO(sm_report)

/** The writer called @format; if that is NULL, the one for the extension of @path; else the table. */
struct sm_error *sm_writer_find(const char *format, const char *path, const struct sm_writer **out);
