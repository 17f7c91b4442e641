#include "perfdata/file.h"

#include <inttypes.h>

#include "base/intern.h"

/* All events of a file keep their id in the same place, so the first one's layout finds it. */
uint32_t sm_perf_event_of_sample(const struct sm_perf_file *file, const struct sm_perf_record *record)
{
	uint64_t fields = file->events.items[0].attr.sample_type;
	uint64_t before_id = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	struct sm_cursor cur = record->body;

	if (file->events.count == 1 || !(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
		return 0;
	if (!(fields & PERF_SAMPLE_IDENTIFIER))
		sm_cursor_take(&cur, 8 * (uint64_t)__builtin_popcountll(fields & before_id));

	uint64_t id = sm_cursor_u64(&cur);
	return (uint32_t)sm_map_get(&file->event_of_id, id, id ? SM_NONE : 0);
}

bool sm_perf_sample(const struct sm_perf_file *file, const struct sm_perf_record *record, struct sm_perf_sample *sample)
{
	sample->event = sm_perf_event_of_sample(file, record);
	return sample->event != SM_NONE &&
	       sm_perf_decode_sample(&file->events.items[sample->event].attr, record, sample);
}

/* Trailers may differ in length, but all keep the id equally far from their end. */
static uint32_t event_of_trailer(const struct sm_perf_file *file, const struct sm_perf_record *record)
{
	uint64_t fields = file->events.items[0].attr.sample_type;
	uint64_t from_id = fields & PERF_SAMPLE_IDENTIFIER ? PERF_SAMPLE_IDENTIFIER
							   : PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	size_t distance = 8 * (size_t)__builtin_popcountll(fields & from_id);
	struct sm_cursor cur = record->body;

	if (!file->events.items[0].attr.sample_id_all || !(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
	    distance > sm_cursor_left(&cur))
		return 0;
	cur.at = cur.end - distance;

	uint32_t event = sm_perf_event_of_id(file, sm_cursor_u64(&cur));
	return event == SM_NONE ? 0 : event;
}

void sm_perf_stamp(const struct sm_perf_file *file, const struct sm_perf_record *record, struct sm_perf_stamp *stamp)
{
	struct sm_perf_sample sample;

	*stamp = (struct sm_perf_stamp){ .pid = -1, .tid = -1, .cpu = -1 };
	if (record->type == PERF_RECORD_SAMPLE) {
		if (sm_perf_sample(file, record, &sample))
			*stamp = sample.stamp;
	} else if (record->type < SM_RECORD_HEADER_ATTR) {
		sm_perf_decode_trailer(&file->events.items[event_of_trailer(file, record)].attr, record, stamp);
	}
}

struct sm_error *sm_perf_warn_unread(const struct sm_perf_segment *segment, const uint8_t *at,
				     struct sm_warnings *warnings)
{
	struct sm_cursor header = { .at = at, .end = segment->records.end, .swap = segment->records.swap };

	sm_cursor_take(&header, offsetof(struct perf_event_header, size));

	bool impossible = sm_cursor_u16(&header) < sizeof(struct perf_event_header) && !header.failed;
	return sm_warn(warnings,
		       "%s: the record at byte %" PRIu64
		       " %s, so the last %zu bytes were not read. The samples before it are shown.",
		       segment->name, segment->offset + (uint64_t)(at - segment->records.at),
		       impossible ? "is damaged (its size is below 8)" : "is cut short or is no record",
		       (size_t)(segment->records.end - at));
}

const char *sm_perf_string(struct sm_cursor *cur)
{
	struct sm_cursor text = sm_cursor_split(cur, sm_cursor_u32(cur));

	return sm_cursor_string(&text);
}

const char *sm_perf_feature_string(const struct sm_perf_file *file, enum sm_perf_feature feature)
{
	struct sm_cursor cur = file->features[feature];
	const char *text = cur.at ? sm_perf_string(&cur) : "";

	return *text ? text : NULL;
}

void sm_perf_file_free(struct sm_perf_file *file)
{
	if (!file)
		return;
	sm_vec_each (event, &file->events)
		sm_vec_clear(&event->ids);
	sm_vec_each (mapping, &file->mappings)
		sm_mapped_clear(mapping);
	sm_vec_clear(&file->events);
	sm_vec_clear(&file->binaries);
	sm_vec_clear(&file->segments);
	sm_vec_clear(&file->mappings);
	sm_map_clear(&file->event_of_id);
	sm_arena_clear(&file->arena);
	free(file);
}
