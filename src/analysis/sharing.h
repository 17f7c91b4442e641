/* Finds the cache lines that cores take from each other, and whether their threads want the same bytes. */
#pragma once

#include "model/profile.h"

enum sm_sharing_kind {
	SM_SHARING_UNCLEAR,
	SM_SHARING_FALSE,
	SM_SHARING_TRUE,
	SM_SHARING_BOTH,
	SM_SHARING_PROBABLY_TRUE
};

/** The samples of one thread, on some bytes of a line, from one place in the code. */
struct sm_line_user {
	sm_string_id line, data;
	uint8_t offset, size;
	const struct sm_task *task;
	const struct sm_frame *place; /* the innermost frame that is the program's own; NULL if there is none */
	uint64_t loads, stores;
	uint64_t contended; /* those that found the line in another core's cache */
	bool writes;
};

struct sm_contended_line {
	const char *name;
	enum sm_sharing_kind kind;
	const struct sm_line_user *users; /* by offset, place and thread */
	size_t user_count;
	uint64_t contended;
};

/** A zeroed value is empty. */
struct sm_sharing {
	SM_VEC(struct sm_line_user) users;
	SM_VEC(struct sm_contended_line) lines; /* by name */
	uint64_t contended;			/* in all of them */
};

/** @profile was loaded with SM_DATA_LINES. */
struct sm_error *sm_sharing_find(const struct sm_profile *profile, struct sm_sharing *sharing);

/** Or NULL. */
const struct sm_contended_line *sm_sharing_line(const struct sm_sharing *sharing, const char *name);

/** "false", "true", "both", "probably true" or "unclear". */
const char *sm_sharing_name(enum sm_sharing_kind kind);

/** Appends a sentence or two on what to do. */
void sm_sharing_advise(const struct sm_profile *profile, const struct sm_contended_line *line, struct sm_buf *out);

void sm_sharing_clear(struct sm_sharing *sharing);
