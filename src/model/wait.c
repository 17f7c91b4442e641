#include "model/wait.h"

#define NAMES(name)                      \
	{                                \
		name, "[wait: " name "]" \
	}

static const struct {
	const char *plain, *frame;
} names[SM_WAIT_CAUSE_COUNT] = {
	[SM_WAIT_OTHER] = NAMES("other"),	[SM_WAIT_FUTEX] = NAMES("futex"),
	[SM_WAIT_LOCK] = NAMES("lock"),		[SM_WAIT_CONDITION] = NAMES("condition"),
	[SM_WAIT_DISK] = NAMES("disk"),		[SM_WAIT_NETWORK] = NAMES("network"),
	[SM_WAIT_PIPE] = NAMES("pipe"),		[SM_WAIT_POLL] = NAMES("poll"),
	[SM_WAIT_SLEEP] = NAMES("sleep"),	[SM_WAIT_CHILD] = NAMES("child"),
	[SM_WAIT_TERMINAL] = NAMES("terminal"), [SM_WAIT_SIGNAL] = NAMES("signal"),
	[SM_WAIT_CPU] = NAMES("CPU"),
};

const char *sm_wait_cause_name(enum sm_wait_cause cause)
{
	return names[cause].plain;
}

const char *sm_wait_frame_name(enum sm_wait_cause cause)
{
	return names[cause].frame;
}

enum sm_wait_cause sm_wait_cause_of_frame(const char *name)
{
	for (enum sm_wait_cause cause = 0; cause < SM_WAIT_CAUSE_COUNT; cause++)
		if (!strcmp(name, names[cause].frame))
			return cause;
	return SM_WAIT_OTHER;
}

bool sm_is_waiting_name(const char *name)
{
	return !strcasecmp(name, SM_OFF_CPU_NAME) || !strcasecmp(name, SM_RUNQUEUE_NAME);
}
