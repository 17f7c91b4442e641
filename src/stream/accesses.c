#include "stream/accesses.h"

enum { RECENT = 1 << 17, BATCH = 64, MOST_IN_A_TOUCH = (1 << 14) - 1 };

static struct sm_error *frame_named(struct sm_accesses *accesses, struct sm_stream *stream, const char *name,
				    uint64_t *frame_and_name)
{
	sm_frame_id frame;

	if ((*frame_and_name = sm_map_get(&accesses->frames, (uintptr_t)name, 0)))
		return NULL;

	SM_LOCK(&stream->lock);
	SM_TRY(sm_profile_add_named_frame(stream->opts.profile, name, SM_FRAME_DATA, &frame));
	*frame_and_name = sm_key(frame, sm_profile_frame(stream->opts.profile, frame)->name);
	return sm_map_put(&accesses->frames, (uintptr_t)name, *frame_and_name);
}

struct sm_error *sm_accesses_descend(struct sm_accesses *accesses, struct sm_stream *stream,
				     const struct sm_stream_sample *sample, sm_node_id *node)
{
	enum sm_data_rows rows = stream->opts.profile->data_rows;
	const char *name = rows == SM_DATA_LEVELS  ? sample->access.level ?: "[unknown]"
			   : rows == SM_DATA_NAMES ? sample->data
						   : NULL;
	uint64_t named;

	if (!name)
		return NULL;
	SM_TRY(frame_named(accesses, stream, name, &named));
	return sm_tree_child(stream->opts.profile->tree, *node, (sm_frame_id)(named >> 32), node);
}

static struct sm_error *add(struct sm_tally *tally, struct sm_cell cell, uint32_t column, uint64_t value, uint64_t time)
{
	if (!column || !value)
		return NULL;
	cell = (struct sm_cell){ cell.node, cell.task, column - 1, .samples = cell.samples, .value = value };
	return time ? sm_tally_add_at(tally, cell, time) : sm_tally_add(tally, cell);
}

struct sm_error *sm_accesses_add(const struct sm_access_columns *columns, struct sm_tally *tally, struct sm_cell cell,
				 uint32_t latency, bool is_hitm, uint64_t time)
{
	return add(tally, cell, columns->latency, latency, time)
		       ?: add(tally, cell, columns->hitm, is_hitm ? cell.samples : 0, time);
}

struct sm_error *sm_accesses_note(struct sm_accesses *accesses, const struct sm_access *access, uint32_t event)
{
	accesses->has_address |= !!access->address;
	accesses->has_level |= !!access->level;
	accesses->has_latency |= !!access->latency;
	accesses->knows_hitm |= access->knows_hitm;
	if (accesses->last_event == event + 1)
		return NULL;
	accesses->last_event = event + 1;
	return sm_map_put(&accesses->events, event, true);
}

static bool absorb(struct sm_line_touch *into, const struct sm_line_touch *touch)
{
	if (memcmp(into, touch, offsetof(struct sm_line_touch, event)) != 0 || into->event != touch->event ||
	    into->is_hitm != touch->is_hitm || into->is_shared != touch->is_shared ||
	    !into->latency != !touch->latency || into->samples == MOST_IN_A_TOUCH ||
	    into->latency > UINT32_MAX - touch->latency || into->value > UINT64_MAX - touch->value)
		return false;
	into->samples++;
	into->latency += touch->latency;
	into->value += touch->value;
	return true;
}

/* Folds the latest BATCH into earlier ones. Each step misses the cache, so it is taken for all of them at once. */
static struct sm_error *sift(struct sm_accesses *accesses)
{
	struct sm_line_touch *touches = accesses->touches.items, *batch = touches + accesses->sifted;
	uint64_t hashes[BATCH];

	if (!accesses->recent)
		SM_TRY_ALLOC(accesses->recent = calloc(RECENT, sizeof(*accesses->recent)));
	for (size_t i = 0; i < BATCH; i++) {
		hashes[i] = sm_hash_pair(batch[i].place + ((uint64_t)batch[i].bytes.packed << 32) + batch[i].time,
					 sm_key(batch[i].node, batch[i].task));
		__builtin_prefetch(&accesses->recent[hashes[i] % RECENT]);
	}
	for (size_t i = 0; i < BATCH; i++)
		if (accesses->recent[hashes[i] % RECENT].check == hashes[i] >> 32)
			for (size_t end = 0; end <= 1; end++)
				__builtin_prefetch((char *)&touches[accesses->recent[hashes[i] % RECENT].place + end] -
						   end);
	for (size_t i = 0; i < BATCH; i++) {
		struct sm_tally_recent *recent = &accesses->recent[hashes[i] % RECENT];

		if (recent->check == hashes[i] >> 32 && recent->place < accesses->sifted &&
		    absorb(&touches[recent->place], &batch[i]))
			continue;
		*recent = (struct sm_tally_recent){ (uint32_t)(hashes[i] >> 32), (uint32_t)accesses->sifted };
		touches[accesses->sifted++] = batch[i];
	}
	accesses->touches.count = accesses->sifted;
	return NULL;
}

struct sm_error *sm_accesses_hold(struct sm_accesses *accesses, struct sm_stream *stream,
				  const struct sm_stream_sample *sample, struct sm_cell cell, uint64_t time)
{
	const struct sm_access *access = &sample->access;
	const struct sm_datum *datum = &sample->datum;
	unsigned offset = datum->place % SM_CACHE_LINE;
	union sm_touched_bytes bytes = { 0 };
	uint64_t named;

	SM_TRY(frame_named(accesses, stream, sample->data, &named));
	bytes.offset = (uint8_t)offset;
	bytes.size = (uint8_t)SM_MIN(datum->size ?: 1, SM_CACHE_LINE - offset);
	bytes.kind = (uint8_t)access->kind;
	bytes.writes = access->kind == SM_ACCESS_STORE || access->is_locked;
	bytes.is_from_peer = access->is_from_peer;
	SM_TRY(sm_vec_push(&accesses->touches,
			   (struct sm_line_touch){ datum->shared_in ?: (uint32_t)sample->owner.task.pid, datum->place,
						   access->address, time, cell.node, cell.task, (sm_string_id)named,
						   bytes, (uint16_t)cell.event, 1, access->is_hitm, !!datum->shared_in,
						   access->latency, cell.value }));
	return accesses->touches.count < accesses->sifted + BATCH ? NULL : sift(accesses);
}

void sm_accesses_clear(struct sm_accesses *accesses)
{
	sm_map_clear(&accesses->frames);
	sm_map_clear(&accesses->events);
	sm_vec_clear(&accesses->touches);
	free(accesses->recent);
}
