#include "stream/accesses.h"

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
	cell = (struct sm_cell){ cell.node, cell.task, column - 1, .samples = 1, .value = value };
	return time ? sm_tally_add_at(tally, cell, time) : sm_tally_add(tally, cell);
}

struct sm_error *sm_accesses_add(const struct sm_access_columns *columns, struct sm_tally *tally, struct sm_cell cell,
				 uint32_t latency, bool is_hitm, uint64_t time)
{
	return add(tally, cell, columns->latency, latency, time) ?: add(tally, cell, columns->hitm, is_hitm, time);
}

struct sm_error *sm_accesses_note(struct sm_accesses *accesses, const struct sm_access *access, uint32_t event)
{
	accesses->has_address |= !!access->address;
	accesses->has_level |= !!access->level;
	accesses->has_latency |= !!access->latency;
	accesses->knows_hitm |= access->knows_hitm;
	return sm_map_put(&accesses->events, event, true);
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
	return sm_vec_push(&accesses->touches,
			   (struct sm_line_touch){ datum->shared_in ?: (uint32_t)sample->owner.task.pid, datum->place,
						   access->address, time, cell.value, cell.node, cell.task,
						   access->latency, (sm_string_id)named, (uint16_t)cell.event,
						   access->is_hitm, datum->shared_in, bytes });
}

void sm_accesses_clear(struct sm_accesses *accesses)
{
	sm_map_clear(&accesses->frames);
	sm_map_clear(&accesses->events);
	sm_vec_clear(&accesses->touches);
}
