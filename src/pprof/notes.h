/* What our pprof files say beyond pprof's own fields: one comment of JSON, and labels. docs/pprof.md describes them. */
#pragma once

#include "base/buf.h"
#include "model/profile.h"

/** Starts the comment. pprof does not display one that begins with '#'. */
#define SM_PPROF_NOTES "#stackmeter "
/** Raised only for a change that an older reader would get wrong. New keys and labels need none. */
#define SM_PPROF_VERSION 1
#define SM_PPROF_MAX_DECIMALS 18

enum sm_pprof_label {
	SM_PPROF_THREAD, /* the frame at the root */
	SM_PPROF_TASK,	 /* the thread's name, where it is not that frame */
	SM_PPROF_PID,
	SM_PPROF_TID,
	SM_PPROF_CPU,
	SM_PPROF_STARTING,
	SM_PPROF_BLOCK,
	SM_PPROF_STACK, /* numbers a stack and task, for transitions */
	SM_PPROF_TRANSITION_GROUP,
	SM_PPROF_TRANSITION_FROM,
	SM_PPROF_TRANSITION_COUNT,
	SM_PPROF_LABELS,
};

extern const char *const sm_pprof_label_keys[SM_PPROF_LABELS];

/** Followed by an event's name, the key of its number of samples. */
#define SM_PPROF_SAMPLES_OF "samples:"

/** Appends all that a finished profile holds besides its tree, as JSON. */
void sm_pprof_write_notes(const struct sm_profile *profile, struct sm_buf *out);

/** Fills an empty profile from that JSON. Its events get the samples and totals that were stated. */
struct sm_error *sm_pprof_read_notes(const char *text, struct sm_profile *profile);
