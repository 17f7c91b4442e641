#include "unwind/known.h"

#include <stdatomic.h>

#include "base/hash.h"
#include "base/memory.h"

enum { FEWEST_BUCKETS = 1 << 12, MOST_BUCKETS = 1 << 19 };

struct entry {
	const struct sm_module *module;
	uint64_t offset;
	const struct sm_rule *rule;
	const struct entry *next;
};

struct sm_known_rules {
	struct sm_arena arena;
	size_t mask;
	const struct entry *_Atomic buckets[];
};

struct sm_error *sm_known_rules_new(size_t expected, struct sm_known_rules **out)
{
	size_t buckets = FEWEST_BUCKETS;

	while (buckets < SM_MIN(expected, MOST_BUCKETS))
		buckets *= 2;
	SM_TRY_ALLOC(*out = sm_calloc_table(1, sizeof(**out) + buckets * sizeof(*(*out)->buckets)));
	(*out)->mask = buckets - 1;
	return NULL;
}

static size_t bucket_of(const struct sm_known_rules *known, const struct sm_module *module, uint64_t offset)
{
	return sm_hash_pair((uintptr_t)module, offset) & known->mask;
}

const struct sm_rule *sm_known_rules_find(const struct sm_known_rules *known, const struct sm_module *module,
					  uint64_t offset)
{
	const struct entry *entry =
		atomic_load_explicit(&known->buckets[bucket_of(known, module, offset)], memory_order_acquire);

	while (entry && (entry->offset != offset || entry->module != module))
		entry = entry->next;
	return entry ? entry->rule : NULL;
}

/* Two threads may add the same place, with equal rules. */
struct sm_error *sm_known_rules_add(struct sm_known_rules *known, struct sm_arena *arena,
				    const struct sm_module *module, uint64_t offset, const struct sm_rule *rule)
{
	const struct entry *_Atomic *bucket = &known->buckets[bucket_of(known, module, offset)];
	struct entry *entry = sm_arena_alloc(arena, sizeof(*entry));

	SM_TRY_ALLOC(entry);
	*entry = (struct entry){ module, offset, rule, atomic_load(bucket) };
	while (!atomic_compare_exchange_weak(bucket, &entry->next, entry))
		continue;
	return NULL;
}

void sm_known_rules_keep(struct sm_known_rules *known, struct sm_arena *arena)
{
	sm_arena_take(&known->arena, arena);
}

void sm_known_rules_free(struct sm_known_rules *known)
{
	if (known)
		sm_arena_clear(&known->arena);
	free(known);
}
