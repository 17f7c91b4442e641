/* What this machine lets this user record, found by asking the kernel. */
#pragma once

#include "pmu/pmus.h"

struct sm_ability {
	const char *name; /* a fixed key, such as "system_wide" */
	const char *title;
	bool available;
	const char *detail; /* "" if none */
	const char *remedy; /* a command that would make it available, or NULL */
};

struct sm_abilities {
	SM_VEC(struct sm_ability) list;
	struct sm_arena arena;
};

/** Changes nothing, and leaves nothing open. */
struct sm_error *sm_abilities_find(const struct sm_pmus *pmus, struct sm_abilities *abilities);
void sm_abilities_clear(struct sm_abilities *abilities);
