/* The samples of a report's inputs by thread and in time order, with the report's filters and patterns applied. */
#pragma once

#include "export/report.h"

struct sm_track_frame {
	uint32_t name, module; /* in `strings` */
	uint32_t flags;	       /* enum sm_frame_flag */
};

struct sm_track_stack {
	uint32_t caller; /* another stack of the track, or SM_NONE */
	uint32_t frame;
};

struct sm_track_sample {
	uint64_t time; /* a wait's is its end */
	uint64_t weight;
	uint32_t stack, event;
};

/** One event of one thread. Where that is of time, the thread's waiting is in the same track. */
struct sm_track {
	int32_t pid, tid;
	uint32_t event;
	uint32_t name; /* the thread's latest */
	struct sm_intern stacks;
	SM_VEC(struct sm_track_sample) samples;
};

/** A zeroed value is empty. */
struct sm_tracks {
	struct sm_intern strings, frames;
	SM_VEC(struct sm_track) list;
	uint64_t start; /* of the earliest sample or wait */
};

/** Takes the events of --show, or else the one that leads. @format names the format in an error. */
struct sm_error *sm_tracks_read(const struct sm_report *report, const char *format, struct sm_tracks *tracks);

static inline bool sm_weights_are_times(const struct sm_event *event)
{
	return !strcmp(event->unit, "ns") && !event->period_missing;
}

static inline const char *sm_tracks_string(const struct sm_tracks *tracks, uint32_t id)
{
	return sm_intern_get(&tracks->strings, id);
}

/** Appends its thread's name, and its event unless that is the one that leads. */
void sm_track_name(const struct sm_tracks *tracks, const struct sm_report *report, const struct sm_track *track,
		   struct sm_buf *out);

/** An id that no other track has: its thread's, for the event that leads. */
uint64_t sm_track_id(const struct sm_report *report, const struct sm_track *track);

/** The name of the first thread of the track's process, if that has a track; else its own. */
const char *sm_track_process_name(const struct sm_tracks *tracks, const struct sm_track *track);

/** The usual time from one of its samples to the next. */
struct sm_error *sm_track_interval(const struct sm_track *track, uint64_t *interval);

void sm_tracks_clear(struct sm_tracks *tracks);
