#include "model/silence.h"

#include "base/buf.h"

enum cause { NONE, NEVER_RAN, TOO_RARE, NOT_PRECISE, NO_OVERFLOW, CAUSE_COUNT };

/* Each thread leaves up to a period on each CPU, so a few periods prove nothing. */
enum { SURE_PERIODS = 8 };
enum { MOMENT_ONE_IN = 50 };

static enum cause cause_of(const struct sm_event *event, uint64_t longest_enabled)
{
	/* A hybrid CPU's other core type may have had the program for just a moment. */
	if (!event->has_counted || event->samples || event->counted.enabled < longest_enabled / MOMENT_ONE_IN)
		return NONE;
	if (event->counted.enabled && !event->counted.running)
		return NEVER_RAN;
	if (!event->counted.value)
		return NONE;
	if (!event->first_period || event->counted.value < SURE_PERIODS * event->first_period)
		return TOO_RARE;
	return event->precise ? NOT_PRECISE : NO_OVERFLOW;
}

struct sm_error *sm_silence_warn(const struct sm_event *events, size_t count, struct sm_warnings *warnings)
{
	static const char *const explanations[CAUSE_COUNT] = {
		[NEVER_RAN] = "never got a counter. The run was too short for every event to have a turn, or pinned "
			      "events, the NMI watchdog or another profiler hold the counters. Record fewer events.",
		[TOO_RARE] = "counted less than a sampling period on any thread, so no sample says where. Record for "
			     "longer, or with a shorter period (-c).",
		[NOT_PRECISE] = "counted but gave no sample. This CPU accepts some events as precise that it cannot "
				"sample that way. Leave out the p modifier.",
		[NO_OVERFLOW] =
			"counted but gave no sample. Either no thread ran for a whole period (raise -F), or the "
			"counters raise no interrupts, as in some virtual machines (put cpu-clock first in -e, "
			"and add --sampling leader).",
	};
	uint64_t longest_enabled = 0;

	for (size_t i = 0; i < count; i++)
		longest_enabled = SM_MAX(longest_enabled, events[i].counted.enabled);
	for (enum cause cause = NEVER_RAN; cause < CAUSE_COUNT; cause++) {
		SM_SCOPED(sm_buf) text = { 0 };
		size_t named = 0;

		for (const struct sm_event *event = events; event < events + count; event++)
			if (cause_of(event, longest_enabled) == cause)
				sm_buf_printf(&text, "%s%s", named++ ? ", " : "", event->name);
		if (named)
			SM_TRY(sm_warn(warnings, "%s %s", sm_buf_text(&text), explanations[cause]));
	}
	return NULL;
}
