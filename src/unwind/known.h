/* The rules that any thread has worked out, by place in a module. Threads add and look up at once, with no lock. */
#pragma once

#include "base/arena.h"
#include "process/symbolizer.h"

struct sm_known_rules;
struct sm_rule;

/** It has a list for each of @expected places, up to half a million, and the lists lengthen past that. */
struct sm_error *sm_known_rules_new(size_t expected, struct sm_known_rules **out);

/** NULL if there is none yet. */
const struct sm_rule *sm_known_rules_find(const struct sm_known_rules *known, const struct sm_module *module,
					  uint64_t offset);

/** @arena, and whatever holds @rule, must go to sm_known_rules_keep() in the end. */
struct sm_error *sm_known_rules_add(struct sm_known_rules *known, struct sm_arena *arena,
				    const struct sm_module *module, uint64_t offset, const struct sm_rule *rule);

/** Takes over what @arena holds. One thread at a time. */
void sm_known_rules_keep(struct sm_known_rules *known, struct sm_arena *arena);

void sm_known_rules_free(struct sm_known_rules *known);
