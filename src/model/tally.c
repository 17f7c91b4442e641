#include "model/tally.h"

#include "base/cursor.h"
#include "base/hash.h"

/* Until it is settled, a cell's slice is the low half of its time divided by the slice width. */

#define CELL_KEY offsetof(struct sm_cell, samples)
#define MOVE_KEY offsetof(struct sm_move, count)

static inline uint32_t *probe(const struct sm_tally_index *index, const void *items, size_t item_size, const void *key,
			      size_t key_size)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < key_size; at += 8)
		hash = sm_hash_u64(hash + sm_load64((const char *)key + at));
	for (;; hash++) {
		uint32_t *slot = &index->slots[hash & index->mask];

		if (!*slot || !memcmp((const char *)items + (*slot - 1) * item_size, key, key_size))
			return slot;
	}
}

static inline struct sm_error *make_room(struct sm_tally_index *index, const void *items, size_t count,
					 size_t item_size, size_t key_size)
{
	if (count * 2 < index->mask)
		return NULL;
	SM_TRY_ALLOC(count < INT32_MAX);

	size_t mask = index->slots ? index->mask * 4 + 3 : 1023;
	uint32_t *slots = calloc(mask + 1, sizeof(*slots));
	SM_TRY_ALLOC(slots);
	free(index->slots);
	*index = (struct sm_tally_index){ .slots = slots, .mask = mask };
	for (uint32_t i = 0; i < count; i++)
		*probe(index, items, item_size, (const char *)items + i * item_size, key_size) = i + 1;
	return NULL;
}

struct sm_error *sm_tally_add(struct sm_tally *tally, struct sm_cell cell)
{
	SM_TRY(make_room(&tally->cell_index, tally->cells.items, tally->cells.count, sizeof(cell), CELL_KEY));

	uint32_t *slot = probe(&tally->cell_index, tally->cells.items, sizeof(cell), &cell, CELL_KEY);
	if (*slot) {
		struct sm_cell *known = &tally->cells.items[*slot - 1];

		known->samples += cell.samples;
		if (__builtin_add_overflow(known->value, cell.value, &known->value))
			return sm_error_new(SM_ERROR_LIMIT, "the values add up to more than 64 bits");
		return NULL;
	}
	SM_TRY(sm_vec_push(&tally->cells, cell));
	*slot = (uint32_t)tally->cells.count;
	return NULL;
}

struct sm_error *sm_tally_move(struct sm_tally *tally, struct sm_move move)
{
	SM_TRY(make_room(&tally->move_index, tally->moves.items, tally->moves.count, sizeof(move), MOVE_KEY));

	uint32_t *slot = probe(&tally->move_index, tally->moves.items, sizeof(move), &move, MOVE_KEY);
	if (*slot) {
		tally->moves.items[*slot - 1].count += move.count;
		return NULL;
	}
	SM_TRY(sm_vec_push(&tally->moves, move));
	*slot = (uint32_t)tally->moves.count;
	return NULL;
}

static unsigned block_shift(const struct sm_tally *tally)
{
	return tally->shift + (unsigned)__builtin_ctz(SM_FINE_SLICES);
}

static unsigned slice_shift(const struct sm_tally *tally)
{
	return tally->fine ? tally->shift : block_shift(tally);
}

uint64_t sm_tally_slice_ns(const struct sm_tally *tally)
{
	return (uint64_t)1 << slice_shift(tally);
}

struct sm_error *sm_tally_cover(struct sm_tally *tally, uint64_t first_time, uint64_t last_time)
{
	unsigned old_shift = slice_shift(tally);
	uint64_t old_first = tally->first_time >> old_shift;
	bool was_timed = tally->timed;

	tally->first_time = was_timed ? SM_MIN(tally->first_time, first_time) : first_time;
	tally->last_time = was_timed ? SM_MAX(tally->last_time, last_time) : last_time;
	tally->timed = true;
	while ((tally->last_time >> block_shift(tally)) - (tally->first_time >> block_shift(tally)) >= SM_MAX_BLOCKS)
		tally->shift++;
	if (!tally->cells.count || (was_timed && slice_shift(tally) == old_shift))
		return NULL;

	/* Adding the cells again, in place, merges those whose slices became one. */
	size_t count = tally->cells.count;
	tally->cells.count = 0;
	memset(tally->cell_index.slots, 0, (tally->cell_index.mask + 1) * sizeof(uint32_t));
	for (size_t i = 0; i < count; i++) {
		struct sm_cell cell = tally->cells.items[i];
		uint64_t time = was_timed ? (old_first + (uint32_t)(cell.slice - old_first)) << old_shift : first_time;

		cell.slice = (uint32_t)(time >> slice_shift(tally));
		SM_TRY(sm_tally_add(tally, cell));
	}
	return NULL;
}

struct sm_error *sm_tally_add_at(struct sm_tally *tally, struct sm_cell cell, uint64_t time)
{
	if (!tally->timed || time < tally->first_time || time > tally->last_time)
		SM_TRY(sm_tally_cover(tally, time, time));
	cell.slice = (uint32_t)(time >> slice_shift(tally));
	return sm_tally_add(tally, cell);
}

uint64_t sm_tally_settle(struct sm_tally *tally)
{
	if (!tally->timed)
		return 0;

	uint64_t origin = tally->first_time >> block_shift(tally) << block_shift(tally);
	sm_vec_each (cell, &tally->cells) {
		cell->slice -= (uint32_t)(origin >> slice_shift(tally));
		if (cell->slice >= SM_MAX_BLOCKS * SM_FINE_SLICES) /* added with no time, among samples that had one */
			cell->slice = 0;
	}
	return origin;
}

void sm_tally_clear(struct sm_tally *tally)
{
	sm_vec_clear(&tally->cells);
	sm_vec_clear(&tally->moves);
	free(tally->cell_index.slots);
	free(tally->move_index.slots);
	*tally = (struct sm_tally){ .fine = tally->fine };
}
