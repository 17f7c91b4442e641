/* One column of a profile. */
#pragma once

#include "model/wait.h"

#define SM_MAX_EVENTS 4096

/** Values cannot be negative, so a column of differences becomes two events, whose names end in these. */
#define SM_INCREASE "_increase"
#define SM_DECREASE "_decrease"

/** How an event's values came about, which decides what can be said about their error. */
enum sm_weight {
	SM_WEIGHT_PERIOD, /* sampled on its own: a sample weighs its period */
	SM_WEIGHT_DELTA,  /* read whenever its group's leader sampled: a sample weighs the change since the last one */
	SM_WEIGHT_SUMMED, /* added up by another tool; the single samples are gone */
	SM_WEIGHT_EXACT,  /* read at the edges of every region, with no sampling */
};

/** A whole-run reading of a counter. */
struct sm_count {
	uint64_t value, enabled, running;
};

struct sm_event {
	const char *name; /* as stored in the input */
	const char *unit; /* "ns", "count", or the input's own */
	enum sm_weight weight;
	uint16_t group;	     /* SM_WEIGHT_DELTA: the same for events that were read together */
	uint8_t decimals;    /* stored values are 10^decimals times the real ones */
	bool period_missing; /* some samples had no period and count 1 */
	bool is_default;     /* the input stands for this event, unless the user asks for another */

	bool has_encoding; /* the input says what perf_event_open was asked for: */
	uint32_t type;
	uint64_t config, config1, config2;
	bool exclude_user, exclude_kernel;
	uint8_t precise;
	uint64_t rate; /* samples a second if by_frequency, else the period; 0 if unknown */
	bool by_frequency;
	bool follows_phases;   /* the kernel fitted each period to the time just before it, which biases ratios */
	uint64_t first_period; /* the one that threads started with, where that was fixed and is known; else 0 */

	enum sm_waiting waiting; /* set by sm_profile_add_event(), from the name and the unit */
	uint64_t wait_grain;	 /* the time that one sampled stack stands for; 0 if each wait has its own */

	bool has_accesses;   /* some of its samples say what memory they touched */
	bool is_of_accesses; /* it is the latency or the hitm of those */

	double scale; /* enabled over running time; 1 unless the counter was multiplexed */
	bool has_counted;
	struct sm_count counted;

	uint32_t inputs;	 /* in a sum of profiles, how many of them have it */
	uint64_t samples, total; /* set by sm_profile_finish() */
};

/** Whether it was sampled, or at least counted. */
static inline bool sm_event_occurred(const struct sm_event *event)
{
	return event->samples || event->total;
}

/** A stored value in the event's unit. */
static inline double sm_event_real(const struct sm_event *event, uint64_t stored)
{
	double value = (double)stored, one = 1;

	for (unsigned i = 0; i < event->decimals; i++)
		one *= 10;
	return value / one;
}
