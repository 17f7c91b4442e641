/* The rules that any thread has worked out, by place in a module. Threads add and look up at once, with no lock. */
#pragma once

#include "base/arena.h"
#include "process/symbolizer.h"

struct sm_known_rules;
struct sm_rule;

/** Sized for @expected rules, up to half a million. More fit, but are slower to find. */
struct sm_error *sm_known_rules_new(size_t expected, struct sm_known_rules **out);

/** NULL if there is none yet. */
const struct sm_rule *sm_known_rules_find(const struct sm_known_rules *known, const struct sm_module *module,
					  uint64_t offset);

/** The entry is allocated in @arena. Give that, and the arena of @rule, to sm_known_rules_keep() in the end. */
struct sm_error *sm_known_rules_add(struct sm_known_rules *known, struct sm_arena *arena,
				    const struct sm_module *module, uint64_t offset, const struct sm_rule *rule);

/** Takes over what @arena holds. One thread at a time. */
void sm_known_rules_keep(struct sm_known_rules *known, struct sm_arena *arena);

void sm_known_rules_free(struct sm_known_rules *known);
