#include "perfdata/header.h"

#include "base/intern.h"
#include "base/text.h"

enum { MOST_EVENTS = 65536 };

struct sm_error *sm_perf_add_event(struct sm_perf_header *header, const struct perf_event_attr *attr, const char *name,
				   uint32_t *index)
{
	if (header->events.count == MOST_EVENTS)
		return sm_error_new(SM_ERROR_LIMIT, "%s: more than %d events, which is the limit", header->name,
				    MOST_EVENTS);
	if (name)
		SM_TRY_ALLOC(name = sm_arena_strdup(&header->arena, name));
	*index = (uint32_t)header->events.count;
	return sm_vec_push(&header->events, (struct sm_perf_event){ .attr = *attr, .name = name });
}

bool sm_perf_is_counter(const struct sm_perf_event *event)
{
	if (event->attr.type == PERF_TYPE_SOFTWARE)
		return event->attr.config != PERF_COUNT_SW_DUMMY;
	/* It only leads the loads, on CPUs that want that. */
	if (!event->attr.sample_period && event->name && strstr(event->name, "mem-loads-aux"))
		return false;
	return !sm_starts_with(event->name, "intel_pt/") && !sm_starts_with(event->name, "intel_bts/") &&
	       !sm_starts_with(event->name, "cs_etm/") && !sm_starts_with(event->name, "arm_spe");
}

/* All events of a file keep their id in the same place, so the first one's layout finds it. */
uint32_t sm_perf_event_of_sample(const struct sm_perf_header *header, const struct sm_perf_record *record)
{
	uint64_t fields =
		header->samples_lead_with_ids ? PERF_SAMPLE_IDENTIFIER : header->events.items[0].attr.sample_type;
	uint64_t before_id = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	struct sm_cursor cur = record->body;

	if (header->events.count == 1 || !(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
		return 0;
	if (!(fields & PERF_SAMPLE_IDENTIFIER))
		sm_cursor_take(&cur, 8 * (uint64_t)__builtin_popcountll(fields & before_id));

	uint64_t id = sm_cursor_u64(&cur);
	return (uint32_t)sm_map_get(&header->event_of_id, id, id ? SM_NONE : 0);
}

/* From perf 6.16 a BPF program writes them, so the sample's own fields are those of whichever thread was running. */
static bool take_wait_from_payload(struct sm_perf_sample *sample)
{
	struct sm_cursor cur = sample->raw;

	sample->stamp.pid = (int32_t)sm_cursor_u32(&cur);
	sample->stamp.tid = (int32_t)sm_cursor_u32(&cur);
	sample->period = sm_cursor_u64(&cur);

	uint64_t count = sm_cursor_u64(&cur);
	const uint8_t *chain = sm_cursor_take_array(&cur, count, 8);
	sample->callchain = (struct sm_words){ chain, chain ? count : 0, cur.swap };
	sample->ip = sample->callchain.count > 1 ? sm_word(&sample->callchain, 1) : 0;
	sample->misc = PERF_RECORD_MISC_USER;
	sample->fields |= PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	sample->regs.count = 0;
	return !cur.failed;
}

bool sm_perf_sample(const struct sm_perf_header *header, const struct sm_perf_record *record,
		    struct sm_perf_sample *sample)
{
	sample->event = sm_perf_event_of_sample(header, record);
	if (sample->event == SM_NONE)
		return false;

	const struct sm_perf_event *event = &header->events.items[sample->event];
	if (!sm_perf_decode_sample(&event->attr, record, sample))
		return false;
	return !(sample->fields & PERF_SAMPLE_RAW) || !sm_perf_is_perfs_off_cpu(event) ||
	       take_wait_from_payload(sample);
}

/* Trailers may differ in length, but all keep the id equally far from their end. */
static uint32_t event_of_trailer(const struct sm_perf_header *header, const struct sm_perf_record *record)
{
	uint64_t fields = header->events.items[0].attr.sample_type;
	uint64_t from_id = fields & PERF_SAMPLE_IDENTIFIER ? PERF_SAMPLE_IDENTIFIER
							   : PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	size_t distance = 8 * (size_t)__builtin_popcountll(fields & from_id);
	struct sm_cursor cur = record->body;

	if (!header->events.items[0].attr.sample_id_all || !(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
	    distance > sm_cursor_left(&cur))
		return 0;
	cur.at = cur.end - distance;

	uint32_t event = sm_perf_event_of_id(header, sm_cursor_u64(&cur));
	return event == SM_NONE ? 0 : event;
}

void sm_perf_stamp(const struct sm_perf_header *header, const struct sm_perf_record *record,
		   struct sm_perf_stamp *stamp)
{
	struct sm_perf_sample sample;

	*stamp = (struct sm_perf_stamp){ .pid = -1, .tid = -1, .cpu = -1 };
	if (record->type == PERF_RECORD_SAMPLE) {
		if (sm_perf_sample(header, record, &sample))
			*stamp = sample.stamp;
	} else if (record->type < SM_RECORD_HEADER_ATTR) {
		sm_perf_decode_trailer(&header->events.items[event_of_trailer(header, record)].attr, record, stamp);
	}
}

uint64_t sm_perf_time(const struct sm_perf_header *header, const struct sm_perf_record *record)
{
	struct sm_cursor cur = record->body;
	struct sm_perf_stamp stamp;

	if (record->type != PERF_RECORD_SAMPLE) {
		sm_perf_stamp(header, record, &stamp);
		return stamp.time;
	}

	uint32_t event = sm_perf_event_of_sample(header, record);
	uint64_t fields = event == SM_NONE ? 0 : header->events.items[event].attr.sample_type;
	sm_cursor_take(&cur, sm_perf_sample_offset(fields, PERF_SAMPLE_TIME));
	return fields & PERF_SAMPLE_TIME ? sm_cursor_u64(&cur) : 0;
}

void sm_perf_header_clear(struct sm_perf_header *header)
{
	sm_vec_each (event, &header->events)
		sm_vec_clear(&event->ids);
	sm_vec_clear(&header->events);
	sm_vec_clear(&header->binaries);
	sm_map_clear(&header->event_of_id);
	sm_arena_clear(&header->arena);
}
