#include "analysis/heavy.h"

#include "analysis/ranking.h"
#include "base/hash.h"
#include "base/memory.h"

enum { CELLS_AHEAD = 16 };

/* Nodes with equal labels all the way up share a bucket. Others may too, which only makes a path seem heavier. */
static void hash_paths(const struct sm_tree *tree, const uint32_t *of_frame, uint32_t *hashes)
{
	uint32_t count = tree->count, hash = hashes[SM_ROOT] = 0;

	for (sm_node_id id = 1; id < count; id++) {
		uint32_t label = of_frame[sm_tree_frame(tree, id)];
		sm_node_id parent = sm_tree_parent(tree, id);

		if (__builtin_expect(parent + 1 != id, 0))
			hash = hashes[parent];
		if (label != SM_NONE)
			hash = ((hash << 13 | hash >> 19) + label + 1) * 0x9e3779b1U;
		hashes[id] = hash;
	}
}

struct bucket {
	uint32_t hash, event; /* event is counted from 1 */
	uint64_t sum;
};

static struct bucket *bucket_of(struct bucket *buckets, size_t mask, uint32_t hash, uint32_t event)
{
	size_t at = sm_hash_u64(hash) & mask;

	while (buckets[at].event && (buckets[at].hash != hash || buckets[at].event != event + 1))
		at = (at + 1) & mask;
	return &buckets[at];
}

static struct sm_error *note_heaviest(const struct bucket *buckets, size_t mask, uint32_t event, size_t top,
				      struct sm_map *heavy)
{
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(top);

	for (const struct bucket *bucket = buckets; bucket <= buckets + mask; bucket++)
		if (sm_ranking_admits(&ranking, (double)bucket->sum) && bucket->event == event + 1)
			SM_TRY(sm_ranking_add(&ranking, (struct sm_ranked){ { (double)bucket->sum }, bucket->hash }));
	sm_ranking_settle(&ranking);
	sm_vec_each (ranked, &ranking.best)
		SM_TRY(sm_map_put(heavy, ranked->row, 1));
	return NULL;
}

struct sm_error *sm_heavy_cells(const struct sm_profile *profile, const struct sm_labelling *labelling, size_t top,
				uint32_t *scratch, bool **is_heavy)
{
	SM_SCOPED(sm_map) heavy = { 0 };
	const struct sm_cell *cells = profile->cells.items;
	size_t count = profile->cells.count, mask = 1;

	while (mask < count + count / 2)
		mask = mask * 2 + 1;

	SM_AUTO_FREE struct bucket *buckets = sm_calloc_table(mask + 1, sizeof(*buckets));
	SM_AUTO_FREE uint32_t *hashes = sm_calloc_table(count + CELLS_AHEAD, sizeof(*hashes));
	SM_TRY_ALLOC(buckets && hashes && (*is_heavy = calloc(count + 1, sizeof(bool))));
	hash_paths(profile->tree, labelling->of_frame, scratch);
	for (size_t i = 0; i < count; i++)
		hashes[i] = scratch[cells[i].node];
	for (size_t i = 0; i < count; i++) {
		struct bucket *bucket = bucket_of(buckets, mask, hashes[i], cells[i].event);

		__builtin_prefetch(&buckets[sm_hash_u64(hashes[i + CELLS_AHEAD]) & mask]);
		*bucket = (struct bucket){ hashes[i], cells[i].event + 1, bucket->sum + cells[i].value };
	}
	for (uint32_t event = 0; event < profile->events.count; event++)
		SM_TRY(note_heaviest(buckets, mask, event, top, &heavy));
	for (size_t i = 0; i < count; i++)
		(*is_heavy)[i] = sm_map_get(&heavy, hashes[i], 0);
	return NULL;
}
