/* The self-profiles in a directory. */
#pragma once

#include "base/arena.h"
#include "base/input.h"
#include "base/vec.h"

struct sm_selfprofile_entry {
	const char *path;
	const char *crate; /* or program: the file's name without process id, counter and extensions */
};

/** A zeroed list is empty. */
struct sm_selfprofile_list {
	SM_VEC(struct sm_selfprofile_entry) entries;
	struct sm_arena arena;
};

/** Adds the files called *.mm_profdata, compressed or not, sorted by name. Finding none is no error. */
struct sm_error *sm_selfprofile_list_directory(struct sm_selfprofile_list *list, const char *directory);

/** As sm_input_open(), but never waits on a FIFO or device that is named like a profile. */
struct sm_error *sm_selfprofile_open_entry(const char *path, struct sm_input **out);

void sm_selfprofile_list_clear(struct sm_selfprofile_list *list);
