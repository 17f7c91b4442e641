/* Where a result goes. A file is replaced only by a whole result. */
#pragma once

#include "base/buf.h"
#include "base/draft.h"

struct sm_output {
	struct sm_buf buf; /* append here, and call sm_output_drain() now and then */
	int fd;		   /* -1: everything stays in `buf` */
	const char *name;  /* for messages */
	struct sm_draft draft;
};

static inline bool sm_is_standard_output(const char *path)
{
	return !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

/** NULL or "-" is standard output. Devices and pipes are written directly. @path is borrowed. */
struct sm_error *sm_output_open(const char *path, struct sm_output **out);

/** An output that only fills its buffer. */
struct sm_error *sm_output_in_memory(struct sm_output **out);

/** Writes the buffer out once it is large. */
struct sm_error *sm_output_drain(struct sm_output *output);

/** Writes the buffer out now. */
struct sm_error *sm_output_flush(struct sm_output *output);

/** Flushes, and puts the file in its place. Freeing without this leaves an existing file as it was. */
struct sm_error *sm_output_commit(struct sm_output *output);

void sm_output_free(struct sm_output *output);
SM_DEFINE_AUTO(sm_output)
