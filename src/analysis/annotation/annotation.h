/*
 * One function's instructions and source lines, as rows of a view.
 *
 * While a recording is read, sm_annotation_collect() takes the function's code from it. sm_annotation_regroup() then
 * turns the profile's stacks into paths of body, line and instruction, so that views and estimates apply unchanged.
 */
#pragma once

#include "analysis/view.h"
#include "process/symbolizer.h"

struct sm_source_line {
	const char *file; /* NULL for instructions that have no line */
	uint32_t number;
	const char *text;     /* NULL if the file is not here */
	const char *function; /* that it belongs to, which may be inlined */
	sm_row_id row;	      /* 0 if it has no samples */
};

struct sm_instruction {
	uint64_t offset;  /* as in sm_frame */
	uint64_t address; /* as objdump would show it */
	uint32_t size;
	uint32_t line;	      /* a place in the body's lines */
	const char *text;     /* NULL if the code is not here */
	const char *function; /* the innermost one */
	sm_row_id row;	      /* 0 if it has no samples */
	const char *data;     /* what most of its memory samples touched, or else what the code says it does; or NULL */
	uint64_t data_samples, all_data_samples;
	struct sm_branch_sum branch; /* its `count` is 0 if no branch record has it */
};

/** One copy of the function. Overloads, static functions and inlining make several. */
struct sm_body {
	const char *name;   /* of the function that was asked for */
	const char *host;   /* the one that it was inlined into, or NULL */
	const char *module; /* its path */
	bool is_exact;	    /* it has the very name that was asked for */
	struct sm_build_id build_id;
	SM_VEC(struct sm_instruction) instructions; /* by address */
	SM_VEC(struct sm_source_line) lines;
	SM_VEC(struct sm_branch_sum) blocks; /* that lie within it, by their ends and then their starts */
	sm_row_id row;			     /* 0 if it has no samples */
};

struct sm_annotation {
	const char *wanted; /* a whole name, or one without its scopes, template arguments or version */
	const char *symfs;
	SM_VEC(struct sm_body) bodies;
	struct sm_intern body_keys; /* in the order of `bodies` */
	bool saw_recording;
	struct sm_tree *call_tree; /* the profile's, once that is regrouped */
	struct sm_warnings warnings;
	struct sm_arena arena;
};

/** An annotation with no code in it yet. Both texts are borrowed, and @symfs may be NULL. */
static inline struct sm_annotation sm_annotation_of(const char *function, const char *symfs)
{
	return (struct sm_annotation){ .wanted = function, .symfs = symfs };
}

/** Whether @name is the function that was asked for: "push" means "Stack<int>::push" and "push.part.0" too. */
bool sm_annotation_wants(const struct sm_annotation *annotation, const char *name);

/** A callback for loading, while the symbolizer is still there. The profile must have SM_DETAIL_ADDRESS. */
struct sm_error *sm_annotation_collect(void *annotation, struct sm_symbolizer *symbolizer,
				       const struct sm_profile *profile);

/** The instruction of @body that starts at @offset, or NULL. */
struct sm_instruction *sm_body_instruction(const struct sm_body *body, uint64_t offset);

/** Replaces the profile's tree. An error, with advice, if no sample lies in the function. */
struct sm_error *sm_annotation_regroup(struct sm_annotation *annotation, struct sm_profile *profile);

/** Sets each `row` from a view by path of the regrouped profile, and puts the bodies with most of @event first. */
void sm_annotation_bind(struct sm_annotation *annotation, const struct sm_view *view, uint32_t event);

/** Appends a sentence on the events whose samples may lie past the instruction that caused them, if there are any. */
void sm_annotation_skid_note(const struct sm_profile *profile, const uint32_t *events, size_t count,
			     struct sm_buf *note);

void sm_annotation_clear(struct sm_annotation *annotation);
