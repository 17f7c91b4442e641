#include "model/tally.h"

#include "base/cursor.h"
#include "base/hash.h"
#include "base/memory.h"

/* Until it is settled, a cell's slice is the low half of its time divided by the slice width. */

enum { RECENT = SM_PIECE(1 << 14), BATCH = 128, FIRST_MERGE = 1 << 18, SHORTEST_BLOCK_SHIFT = 2 };

/* Cells and transitions both start with their key, and end with 64-bit sums. */
struct layout {
	size_t size, key_size;
};

static const struct layout cell_layout = { sizeof(struct sm_cell), offsetof(struct sm_cell, samples) };
static const struct layout transition_layout = { sizeof(struct sm_transition), offsetof(struct sm_transition, count) };

static inline uint64_t hash_of(const char *item, struct layout layout)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < layout.key_size; at += 8)
		hash = sm_hash_u64(hash + sm_load64(item + at));
	return hash;
}

/* False if the keys differ, or a sum would overflow; the profile's totals then refuse it. */
static inline bool absorb(char *into, const char *item, struct layout layout)
{
	if (memcmp(into, item, layout.key_size) != 0)
		return false;
	for (size_t at = layout.key_size; at < layout.size; at += 8)
		if (sm_load64(into + at) > UINT64_MAX - sm_load64(item + at))
			return false;
	for (size_t at = layout.key_size; at < layout.size; at += 8)
		memcpy(into + at, &(uint64_t){ sm_load64(into + at) + sm_load64(item + at) }, 8);
	return true;
}

static struct sm_error *merge_repeats(char *items, size_t *count, struct layout layout)
{
	size_t mask = 1, kept = 0;

	while (mask < *count * 2)
		mask = mask * 2 + 1;

	SM_AUTO_FREE uint32_t *slots = *count < UINT32_MAX ? sm_calloc_table(mask + 1, sizeof(*slots)) : NULL;
	SM_TRY_ALLOC(slots);
	for (const char *item = items; item < items + *count * layout.size; item += layout.size) {
		size_t at = hash_of(item, layout) & mask;

		while (slots[at] && memcmp(items + (slots[at] - 1) * layout.size, item, layout.key_size) != 0)
			at = (at + 1) & mask;
		if (!slots[at] || !absorb(items + (slots[at] - 1) * layout.size, item, layout)) {
			memmove(items + kept * layout.size, item, layout.size);
			slots[at] = (uint32_t)++kept;
		}
	}
	*count = kept;
	return NULL;
}

struct sm_error *sm_cells_merge_repeats(struct sm_cell *cells, size_t *count)
{
	return *count ? merge_repeats((char *)cells, count, cell_layout) : NULL;
}

struct sm_error *sm_transitions_merge_repeats(struct sm_transition *transitions, size_t *count)
{
	return *count ? merge_repeats((char *)transitions, count, transition_layout) : NULL;
}

/*
 * Folds the latest items, which are at most a BATCH, into earlier ones with their keys. A table of all keys would cost
 * a cache miss for each sample, so only recent ones are looked up, and the other repeats are merged whenever the list
 * has doubled.
 */
__attribute__((always_inline)) static inline struct sm_error *sift(struct sm_tally_index *index, void *list,
								   size_t *count, struct layout layout)
{
	size_t kept = index->sifted, size = *count - kept;
	char *items = list, *batch = items + kept * layout.size;
	uint64_t hashes[BATCH];

	if (!index->recent)
		SM_TRY_ALLOC(index->recent = sm_calloc_table(RECENT, sizeof(*index->recent)));
	for (size_t i = 0; i < size; i++) {
		hashes[i] = hash_of(batch + i * layout.size, layout);
		__builtin_prefetch(&index->recent[hashes[i] % RECENT]);
	}
	for (size_t i = 0; i < size; i++) {
		struct sm_tally_recent *recent = &index->recent[hashes[i] % RECENT];

		if (recent->check == (uint32_t)(hashes[i] >> 32) && recent->place < kept &&
		    absorb(items + recent->place * layout.size, batch + i * layout.size, layout))
			continue;
		*recent = (struct sm_tally_recent){ (uint32_t)(hashes[i] >> 32), (uint32_t)kept };
		memmove(items + kept++ * layout.size, batch + i * layout.size, layout.size);
	}
	if (kept >= SM_MAX(FIRST_MERGE, index->merged * 2)) {
		SM_TRY(merge_repeats(items, &kept, layout));
		index->merged = kept;
	}
	*count = index->sifted = kept;
	return NULL;
}

struct sm_error *sm_tally_add(struct sm_tally *tally, struct sm_cell cell)
{
	SM_TRY(sm_vec_push(&tally->cells, cell));
	return tally->cells.count < tally->cell_index.sifted + BATCH
		       ? NULL
		       : sift(&tally->cell_index, tally->cells.items, &tally->cells.count, cell_layout);
}

struct sm_error *sm_tally_add_transition(struct sm_tally *tally, struct sm_transition transition)
{
	SM_TRY(sm_vec_push(&tally->transitions, transition));
	return tally->transitions.count < tally->transition_index.sifted + BATCH
		       ? NULL
		       : sift(&tally->transition_index, tally->transitions.items, &tally->transitions.count,
			      transition_layout);
}

struct sm_error *sm_tally_flush(struct sm_tally *tally)
{
	if (tally->cells.count > tally->cell_index.sifted)
		SM_TRY(sift(&tally->cell_index, tally->cells.items, &tally->cells.count, cell_layout));
	if (tally->transitions.count > tally->transition_index.sifted)
		SM_TRY(sift(&tally->transition_index, tally->transitions.items, &tally->transitions.count,
			    transition_layout));
	return NULL;
}

static unsigned slices_in_block(const struct sm_tally *tally)
{
	unsigned slices = tally->fine ? SM_FINEST_SLICES : 1;

	for (uint64_t most = SM_FINEST_SAMPLES; slices > SM_FINE_SLICES && tally->timed_samples > most; most *= 2)
		slices /= 4;
	return slices;
}

struct sm_error *sm_tally_cover(struct sm_tally *tally, uint64_t first_time, uint64_t last_time)
{
	unsigned old_shift = tally->slice_shift, shift = SM_MAX(tally->block_shift, SHORTEST_BLOCK_SHIFT);
	uint64_t old_first = tally->first_time >> old_shift;
	bool was_timed = tally->timed;

	tally->first_time = was_timed ? SM_MIN(tally->first_time, first_time) : first_time;
	tally->last_time = was_timed ? SM_MAX(tally->last_time, last_time) : last_time;
	tally->timed = true;
	while ((tally->last_time >> shift) - (tally->first_time >> shift) >= SM_MAX_BLOCKS)
		shift++;
	tally->block_shift = shift;
	tally->slice_shift = shift - SM_MIN(shift, (unsigned)__builtin_ctz(slices_in_block(tally)));
	if (!tally->cells.count || (was_timed && tally->slice_shift == old_shift))
		return NULL;

	sm_vec_each (cell, &tally->cells) {
		uint64_t time = was_timed ? (old_first + (uint32_t)(cell->slice - old_first)) << old_shift : first_time;

		cell->slice = (uint32_t)(time >> tally->slice_shift);
	}
	return NULL;
}

struct sm_error *sm_tally_add_at(struct sm_tally *tally, struct sm_cell cell, uint64_t time)
{
	if (++tally->timed_samples % SM_FINEST_SAMPLES == 1 || time < tally->first_time || time > tally->last_time)
		SM_TRY(sm_tally_cover(tally, time, time));
	cell.slice = (uint32_t)(time >> tally->slice_shift);
	return sm_tally_add(tally, cell);
}

uint64_t sm_tally_settle(struct sm_tally *tally)
{
	if (!tally->timed)
		return 0;

	uint64_t origin = tally->first_time >> tally->block_shift << tally->block_shift;
	uint32_t slices = SM_MAX_BLOCKS << (tally->block_shift - tally->slice_shift);
	sm_vec_each (cell, &tally->cells) {
		cell->slice -= (uint32_t)(origin >> tally->slice_shift);
		if (cell->slice >= slices) /* added with no time, among samples that had one */
			cell->slice = 0;
	}
	return origin;
}

void sm_tally_clear(struct sm_tally *tally)
{
	sm_vec_clear(&tally->cells);
	sm_vec_clear(&tally->transitions);
	free(tally->cell_index.recent);
	free(tally->transition_index.recent);
	*tally = (struct sm_tally){ .fine = tally->fine };
}
