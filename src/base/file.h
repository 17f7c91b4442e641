/* Opening, mapping and reading whole files. */
#pragma once

#include "base/buf.h"

/** Read-only bytes of a file. A zeroed value is empty. */
struct sm_mapped {
	const uint8_t *bytes;
	size_t size;
};

/** Opens a regular file for reading. Use it for every path taken from an input: it never opens a device or FIFO. */
struct sm_error *sm_file_open_regular(const char *path, int *fd);

/** Maps all of @fd, which the caller may then close. @name is for messages. */
struct sm_error *sm_file_map_fd(int fd, const char *name, struct sm_mapped *mapped);
struct sm_error *sm_file_map(const char *path, struct sm_mapped *mapped);

/** Drops the pages of a mapped range from resident memory. They stay readable. */
void sm_mapped_release(const uint8_t *from, const uint8_t *to);
void sm_mapped_clear(struct sm_mapped *mapped);

/** Appends a regular file of under 4 GiB to @content; or up to 256 MiB of one in /proc or /sys, which has no size. */
struct sm_error *sm_file_read(const char *path, struct sm_buf *content);

/** Like read(), but it waits out signals, and descriptors that another process made non-blocking. */
ssize_t sm_file_read_some(int fd, void *into, size_t size);

struct sm_error *sm_file_write_all(int fd, const char *name, const void *bytes, size_t size);

/** A private, nameless file in $TMPDIR or /tmp. */
struct sm_error *sm_file_temporary(int *fd);

/** Whether descriptors or memory ran out. That says nothing of the file, so it must not pass for a missing one. */
bool sm_file_lacked_resources(const struct sm_error *error);

/** For a file that one can do without: consumes @error, and returns it only if resources ran out. */
struct sm_error *sm_file_optional(struct sm_error *error);

/** A path that opens the file behind one of our descriptors. */
struct sm_fd_path {
	char text[32];
};
struct sm_fd_path sm_path_of_fd(int fd);

/** What follows the last slash. */
const char *sm_basename(const char *path);
