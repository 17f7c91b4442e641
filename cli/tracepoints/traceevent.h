/* The calls into libtraceevent. Only a child process makes them, and it frees nothing. */
#pragma once

#include "tracepoints/hits.h"

#ifdef SM_HAVE_LIBTRACEEVENT
#define CLI_TRACEEVENT_FAILURE "libtraceevent failed on its print format"
#else
#define CLI_TRACEEVENT_FAILURE "this stackmeter was built without libtraceevent"
#endif

struct cli_traceevent;

/** NULL on failure, which cli_traceevent_word() accepts. */
struct cli_traceevent *cli_traceevent_new(const struct cli_hits *hits);

/** Lends the text until the next call; NULL on failure. */
const char *cli_traceevent_word(struct cli_traceevent *library, const struct cli_hit *hit);
