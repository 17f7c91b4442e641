/* A file in the making, which takes the place of another only when it is published. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/** It has no name if the file system allows that, so that not even a kill leaves it behind. A zeroed one is empty. */
struct sm_draft {
	char *target;	 /* with links resolved; NULL once published */
	char *temporary; /* its name meanwhile, or NULL */
};

/** Opens *@fd for reading and writing, in the folder of @path. It is the caller's to close. */
struct sm_error *sm_draft_open(const char *path, mode_t mode, struct sm_draft *draft, int *fd);

/** Puts the file in its place. @name is for messages. */
struct sm_error *sm_draft_publish(struct sm_draft *draft, int fd, const char *name);

/** Removes what was not published. */
void sm_draft_clear(struct sm_draft *draft);
