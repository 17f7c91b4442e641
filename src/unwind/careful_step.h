/* A step that tries each way to a caller, and takes only one that the code confirms. */
#pragma once

#include "unwind/walk.h"

/** Whether @rule is one to step by. Those of arm64's signal trampoline lack most registers. */
static inline bool sm_step_can_use(const struct sm_walk *walk, const struct sm_rule *rule)
{
	return rule->kind == SM_RULE_DESCRIBED &&
	       !(rule->is_signal_frame && sm_architecture_has_link_register(walk->architecture));
}

/** @rule is what the tables have for the frame. *@end is SM_STEPPED if the walk goes on. */
struct sm_error *sm_step_carefully(struct sm_inspector *inspector, struct sm_walk *walk, const struct sm_rule *rule,
				   enum sm_unwind_end *end);
