/* Getting hold of the file that a running process has mapped, wherever it lies and whatever became of its name. */
#pragma once

#include "base/error.h"
#include "object/identity.h"

struct sm_code_mapping {
	int pid;
	const char *path;
	uint64_t start; /* 0 if unknown */
	struct sm_file_identity file;
	struct sm_build_id id; /* size 0 if the kernel gave none */
	bool is_old;	       /* it was there before the recording began */
	bool is_data;	       /* not executable */
};

struct sm_mapped_file {
	int fd;		  /* the caller's to close; or -1 */
	bool is_image;	  /* made from the process's memory, so it has only the dynamic symbols */
	bool is_replaced; /* another file was at the path */
};

struct sm_mapped_file sm_mapped_file_open(const struct sm_code_mapping *mapping);

struct sm_build_id sm_build_id_of_fd(int fd);

/** Whether @path, as we see it, names the file behind @fd. */
bool sm_is_at_path(int fd, const char *path);

/** Whether @held descriptors of one kind leave room for another. Most are left to the events. */
bool sm_may_hold_more(size_t held);
