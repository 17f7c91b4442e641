/* One small rule for each code address, worked out once from a binary's call frame information. */
#pragma once

#include "process/space.h"
#include "unwind/known.h"
#include "unwind/rule.h"

/** One per thread. */
struct sm_rules;

struct sm_error *sm_rules_new(const struct sm_architecture *architecture, struct sm_known_rules *known,
			      struct sm_rules **out);

/** *@rule lives as long as the known rules; it is NULL if nothing is mapped at @address. */
struct sm_error *sm_rules_find(struct sm_rules *rules, const struct sm_space *space, uint64_t address,
			       const struct sm_rule **rule);

/** This thread's handle on the file of @module, or NULL. It lives as long as @rules. */
struct sm_error *sm_rules_binary(struct sm_rules *rules, struct sm_module *module, const struct sm_elf **binary);

void sm_rules_free(struct sm_rules *rules);
