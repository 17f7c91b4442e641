/*
 * A profile arranged as rows. Rows and their order depend only on the profile's content.
 *
 * By path, rows are the call tree in pre-order with siblings sorted by name, so a row's subtree is the rows up to its
 * `end`. In the other views they are a flat list sorted by name. A view never changes, and any thread may read it.
 */
#pragma once

#include "base/buf.h"
#include "model/profile.h"

enum sm_by {
	SM_BY_PATH,
	SM_BY_FUNCTION,
	SM_BY_LINE,
	SM_BY_MODULE,
	SM_BY_THREAD,
	SM_BY_CPU,
	SM_BY_BRANCH,
	SM_BY_PROCESS,
	SM_BY_COMM,
	SM_BY_DATA,
	SM_BY_CACHELINE,
	SM_BY_LEVEL,
};
enum sm_scope { SM_SELF, SM_TOTAL };

typedef uint32_t sm_row_id;
/** Row 0 of every view stands for everything that the view holds. It has no name and is not printed as a row. */
#define SM_ALL ((sm_row_id)0)

static inline bool sm_by_is_of_tasks(enum sm_by by)
{
	return by == SM_BY_THREAD || by == SM_BY_CPU || by == SM_BY_PROCESS || by == SM_BY_COMM;
}

/** The frames that a profile must have been loaded with. */
static inline enum sm_data_rows sm_by_data_rows(enum sm_by by)
{
	return by == SM_BY_DATA	       ? SM_DATA_NAMES
	       : by == SM_BY_CACHELINE ? SM_DATA_LINES
	       : by == SM_BY_LEVEL     ? SM_DATA_LEVELS
				       : SM_DATA_NONE;
}

/** Rows that the caller has made up. */
struct sm_node_groups {
	sm_names names;
	uint8_t *of_node; /* a place in `names` */
};

/** Patterns are POSIX extended regular expressions, or exact names. Everything is borrowed. */
struct sm_view_opts {
	enum sm_by by;
	bool by_is_chosen;   /* by the user, and not a default that a command may replace */
	sm_names focus;	     /* keep only stacks with a frame that matches one */
	sm_names ignore;     /* drop stacks with a frame that matches one */
	sm_names hide;	     /* charge frames that match one to their callers; the other patterns still see them */
	sm_names only;	     /* likewise for frames that match none */
	const char *callers; /* by path: trees that start at the matching functions and grow towards their callers */
	bool bottom_up;	     /* by path: the same, starting at each stack's last frame */
	bool merge_threads;  /* leave out thread names */
	bool fold_kernel;    /* charge kernel frames to their user caller */
	bool hides_data;     /* by path: leave out the data that memory samples touched */
	bool self_only;	     /* flat views: leave callers out, which is quicker and makes each total its self */
	/** By path, unless 0: a large tree gets rows for just this many of each event's heaviest stacks. */
	size_t heaviest;
	/** Optional, by function and with no patterns: these take the place of functions. */
	const struct sm_node_groups *groups;
	/** Optional: appends the name to use for a frame. Frames that get equal names merge. */
	void (*rename)(void *context, const char *name, uint64_t flags, struct sm_buf *out);
	void *rename_context;
};

static inline bool sm_view_hides(const struct sm_view_opts *opts)
{
	return opts->hide.count || opts->only.count;
}

static inline bool sm_view_removes_frames(const struct sm_view_opts *opts)
{
	return opts->merge_threads || opts->fold_kernel || sm_view_hides(opts);
}

/** What a row is called. The labels of one view have distinct names and are sorted by them. */
struct sm_label {
	const char *name;
	const char *module;		  /* "" if unknown, or if there are several */
	uint64_t flags;			  /* the sm_frame_flag bits that all its frames have */
	const struct sm_process *process; /* by process, if the input lists it */
};

struct sm_row {
	sm_row_id parent;
	sm_row_id end; /* one past its last descendant */
	uint32_t label;
};

struct sm_amount {
	uint64_t value, samples;
};

/** What was counted and not sampled has a value and no samples. */
static inline bool sm_amount_is_empty(struct sm_amount amount)
{
	return !amount.samples && !amount.value;
}

/** Places from `first` up to but not including `end`. */
struct sm_span {
	uint32_t first, end;
};

/** The spans of row R are those from starts[R] up to starts[R + 1]. */
struct sm_span_lists {
	uint32_t *starts;
	struct sm_span *spans;
};

/* A leaf is a node of the tree where stacks end. Leaves are numbered in pre-order, so a subtree's are a span. */
struct sm_view_index {
	struct sm_intern names;
	uint32_t leaf_count;
	SM_VEC(uint32_t) leaves_before;		     /* trees: how many leaves precede each row, and the end */
	struct sm_span_lists flat[2];		     /* flat views: each row's leaves, by sm_scope */
	uint32_t *cells_before, *transitions_before; /* where each leaf starts in `cells` and `transitions` */
	struct sm_amount *amounts_before;	     /* by leaf, then event: the sum over all earlier leaves */
};

struct sm_view {
	const struct sm_profile *profile;
	enum sm_by by;
	bool is_tree;	  /* by path or by branch */
	bool is_inverted; /* a row's children are its callers */
	bool hides_all;	  /* `hide` and `only` left no function */
	SM_VEC(struct sm_label) labels;
	SM_VEC(struct sm_row) rows;
	/** Those that passed the filters. Each `node` is a leaf number here, and they are sorted by it. */
	SM_VEC(struct sm_cell) cells;
	SM_VEC(struct sm_transition) transitions;
	struct sm_view_index index; /* read it through the functions below */
};

/** Whether `opts->heaviest` will take effect. The other stacks then count only towards SM_ALL. */
bool sm_view_wants_only_heavy(const struct sm_profile *profile, const struct sm_view_opts *opts);

/** Warns if `merge_threads` has nothing to merge, as the input does not say which frames are threads. */
struct sm_error *sm_view_check_threads(struct sm_profile *profile, const struct sm_view_opts *opts);

/** @profile must outlive the view. */
struct sm_error *sm_view_new(const struct sm_profile *profile, const struct sm_view_opts *opts, struct sm_view **out);

static inline const struct sm_label *sm_view_label(const struct sm_view *view, sm_row_id row)
{
	return &view->labels.items[view->rows.items[row].label];
}

/** Whether any stack ends in the row, so that it has a self. Most rows of a tree have none. */
static inline bool sm_view_ends_stacks(const struct sm_view *view, sm_row_id row)
{
	const uint32_t *before = view->is_tree ? view->index.leaves_before.items : view->index.flat[SM_SELF].starts;

	return before[row] < before[row + 1];
}

/** Constant time in a tree. A total includes callees and counts a recursive function once. */
struct sm_amount sm_view_amount(const struct sm_view *view, sm_row_id row, enum sm_scope scope, uint32_t event);

/** The leaves that make up a row, as sorted spans of leaf numbers. May point into @spare. */
const struct sm_span *sm_view_leaves(const struct sm_view *view, sm_row_id row, enum sm_scope scope,
				     struct sm_span *spare, size_t *count);

/** The places in `cells`, or in `transitions`, of a span of leaves. */
struct sm_span sm_view_cells(const struct sm_view *view, struct sm_span leaves);
struct sm_span sm_view_transitions(const struct sm_view *view, struct sm_span leaves);

typedef SM_VEC(sm_row_id) sm_row_list;

/** Sets @path to the rows from the outermost down to @row. */
struct sm_error *sm_view_path(const struct sm_view *view, sm_row_id row, sm_row_list *path);

/** The name of a view, as --by takes it, or NULL past the last. */
const char *sm_by_name(enum sm_by by);

void sm_view_free(struct sm_view *view);
SM_DEFINE_AUTO(sm_view)
