/* A recording as a directory, with a copy of the kernel's code. vmlinux will not do, as the kernel patches itself. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/** A zeroed one is no directory, and has nothing to publish. */
struct sm_kcore_folder {
	const char *path;
	const char *temporary; /* NULL once it is published */
	const char *data_path; /* where the records belong until then */
	struct sm_arena arena;
};

/** Makes a private directory beside @path, with a kcore_dir as perf has it. Clear @folder even if this fails. */
struct sm_error *sm_kcore_folder_make(const char *path, struct sm_kcore_folder *folder);

/** Gives the directory its name; a recording that had it becomes PATH.old. */
struct sm_error *sm_kcore_folder_publish(struct sm_kcore_folder *folder);

/** Removes the directory if it was never published. */
void sm_kcore_folder_clear(struct sm_kcore_folder *folder);
