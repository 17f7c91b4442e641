#include "stream/lines.h"

#include <inttypes.h>

#include "base/heap.h"

enum { MOST_NAMES = 6 };

struct line {
	uint64_t number, cost; /* its lowest address, over the size of a line */
	uint32_t hitm;
	bool is_named;
};

struct lines {
	struct sm_profile *profile;
	struct sm_tree_sink *sink; /* that gets the cells */
	struct sm_map places;	   /* in `list`, counted from 1 */
	SM_VEC(struct line) list;
	SM_VEC(struct sm_line_touch) named; /* the touches of those that are */
	bool has_several_processes;
	struct sm_buf name;
};

static void lines_clear(struct lines *lines)
{
	sm_map_clear(&lines->places);
	sm_vec_clear(&lines->list);
	sm_vec_clear(&lines->named);
	sm_buf_clear(&lines->name);
}

static uint64_t key_of(const struct sm_line_touch *touch)
{
	return sm_hash_pair(2 * touch->owner + touch->is_shared, touch->place / SM_CACHE_LINE);
}

static struct sm_error *sum_up(struct lines *lines, const struct sm_accesses *accesses, bool by_latency)
{
	uint64_t *place;

	sm_vec_each (touch, &accesses->touches) {
		SM_TRY(sm_map_slot(&lines->places, key_of(touch), &place));
		if (!*place) {
			SM_TRY(sm_vec_push(&lines->list, (struct line){ touch->address / SM_CACHE_LINE }));
			*place = lines->list.count;
		}

		struct line *line = &lines->list.items[*place - 1];
		line->number = SM_MIN(line->number, touch->address / SM_CACHE_LINE);
		line->cost += by_latency ? touch->latency : touch->value;
		line->hitm += touch->bytes.is_from_peer ? touch->samples : 0;
	}
	return NULL;
}

/* Of equals the lowest addresses win, so that the choice does not depend on the order of the samples. */
static struct sm_error *choose(struct lines *lines, size_t most, bool by_hitm)
{
	SM_AUTO_FREE sm_heap best = { 0 };

	sm_vec_each (line, &lines->list) {
		struct sm_heap_entry entry = { by_hitm ? line->hitm : line->cost, ~line->number, line };

		if ((by_hitm && !line->hitm) || (best.count == most && entry.time < best.items->time))
			continue;
		SM_TRY(sm_heap_push(&best, entry));
		if (best.count > most)
			sm_heap_pop(&best);
	}
	sm_vec_each (entry, &best)
		((struct line *)entry->item)->is_named = true;
	return NULL;
}

static struct sm_error *add_touch(const struct lines *lines, const struct sm_line_touch *touch, sm_frame_id line,
				  bool has_bytes)
{
	struct sm_cell cell = {
		.task = touch->task, .event = touch->event, .samples = touch->samples, .value = touch->value
	};
	struct sm_tally *tally = &lines->sink->tally;
	sm_frame_id bytes;

	SM_TRY(sm_tree_child(lines->profile->tree, touch->node, line, &cell.node));
	if (has_bytes) {
		SM_TRY(sm_profile_add_frame(
			lines->profile,
			(struct sm_frame){ touch->data, .line = touch->bytes.packed, .flags = SM_FRAME_BYTES },
			&bytes));
		SM_TRY(sm_tree_child(lines->profile->tree, cell.node, bytes, &cell.node));
	}
	SM_TRY(touch->time ? sm_tally_add_at(tally, cell, touch->time) : sm_tally_add(tally, cell));
	return sm_accesses_add(&lines->sink->accesses.columns, tally, cell, touch->latency, touch->is_hitm,
			       touch->time);
}

static struct sm_error *sort_out(struct lines *lines, struct sm_accesses *accesses, bool names_all)
{
	sm_frame_id others = SM_NONE;

	sm_vec_each (touch, &accesses->touches) {
		if (names_all || lines->list.items[sm_map_get(&lines->places, key_of(touch), 1) - 1].is_named) {
			SM_TRY(sm_vec_push(&lines->named, *touch));
			continue;
		}
		if (others == SM_NONE)
			SM_TRY(sm_profile_add_named_frame(lines->profile, SM_OTHER_LINES_NAME, SM_FRAME_DATA, &others));
		SM_TRY(add_touch(lines, touch, others, false));
	}
	sm_vec_clear(&accesses->touches);
	return NULL;
}

static int by_place(const void *a, const void *b, void *profile)
{
	const struct sm_line_touch *x = a, *y = b;

	return SM_COMPARE(x->is_shared, y->is_shared) ?: SM_COMPARE(x->owner, y->owner) ?: SM_COMPARE(x->place, y->place)
		       ?: x->data == y->data ? 0
					     : strcmp(sm_profile_string(profile, x->data), sm_profile_string(profile, y->data));
}

static void name_line(struct lines *lines, const struct sm_line_touch *first, const struct sm_line_touch *end)
{
	sm_string_id names[MOST_NAMES + 1];
	uint64_t address = UINT64_MAX;
	size_t count = 0;

	for (const struct sm_line_touch *touch = first; touch < end; touch++) {
		size_t known = 0;

		address = SM_MIN(address, touch->address / SM_CACHE_LINE * SM_CACHE_LINE);
		while (known < count && names[known] != touch->data)
			known++;
		if (known == count && count <= MOST_NAMES)
			names[count++] = touch->data;
	}
	sm_buf_truncate(&lines->name, 0);
	sm_buf_printf(&lines->name, "0x%" PRIx64, address);
	for (size_t i = 0; i < count; i++) {
		sm_buf_puts(&lines->name, i ? ", " : " ");
		sm_buf_puts(&lines->name, i < MOST_NAMES ? sm_profile_string(lines->profile, names[i]) : "…");
	}
	if (lines->has_several_processes && !first->is_shared)
		sm_buf_printf(&lines->name, " (pid %d)", (int32_t)first->owner);
}

static struct sm_error *add_named(struct lines *lines)
{
	const struct sm_line_touch *all = lines->named.items, *last = all + lines->named.count;

	sm_vec_sort_with(&lines->named, by_place, lines->profile);
	sm_vec_each (touch, &lines->named)
		lines->has_several_processes |= !touch->is_shared && touch->owner != all->owner;
	for (const struct sm_line_touch *first = all, *end; first < last; first = end) {
		bool is_contended = false;
		sm_frame_id frame;

		for (end = first; end < last && key_of(end) == key_of(first); end++)
			is_contended |= end->bytes.is_from_peer;
		name_line(lines, first, end);
		SM_TRY(sm_buf_check(&lines->name));
		SM_TRY(sm_profile_add_named_frame(lines->profile, lines->name.data, SM_FRAME_DATA, &frame));
		for (const struct sm_line_touch *touch = first; touch < end; touch++)
			SM_TRY(add_touch(lines, touch, frame, is_contended));
	}
	return NULL;
}

struct sm_error *sm_lines_add(struct sm_tree_sink *sinks, size_t count, size_t most)
{
	SM_SCOPED(lines) lines = { sinks->stream->opts.profile, sinks };
	bool by_latency = false;

	for (size_t i = 0; i < count; i++)
		by_latency |= sinks[i].accesses.has_latency;
	for (size_t i = 0; most && i < count; i++)
		SM_TRY(sum_up(&lines, &sinks[i].accesses, by_latency));
	if (most)
		SM_TRY(choose(&lines, most, false) ?: choose(&lines, most, true));
	for (size_t i = 0; i < count; i++)
		SM_TRY(sort_out(&lines, &sinks[i].accesses, !most));
	return add_named(&lines);
}
