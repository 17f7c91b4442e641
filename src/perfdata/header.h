/* What it takes to decode a recording's records, whether they come from a file or from the kernel's buffers. */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/hash.h"
#include "base/vec.h"
#include "model/tracepoint.h"
#include "model/wait.h"
#include "perfdata/record.h"

struct sm_perf_event {
	struct perf_event_attr attr; /* in our byte order; what the file lacks is zero */
	const char *name;
	SM_VEC(uint64_t) ids;
	const struct sm_tracepoint *tracepoint; /* NULL unless the tracing data describes it */
};

struct sm_perf_binary {
	const char *path;
	struct sm_build_id build_id;
	bool is_kernel;
};

struct sm_perf_header {
	const char *name; /* of the recording, for messages */
	bool swap;
	bool samples_lead_with_ids; /* though the first event's would not, as it has none and others were added */
	SM_VEC(struct sm_perf_event) events;
	SM_VEC(struct sm_perf_binary) binaries;
	struct sm_map event_of_id;
	struct sm_arena arena;
};

/** Appends an event, such as one synthesized from a trace. @name is copied, and may be NULL. */
struct sm_error *sm_perf_add_event(struct sm_perf_header *header, const struct perf_event_attr *attr, const char *name,
				   uint32_t *index);

/** The event that owns @id, or SM_NONE. */
static inline uint32_t sm_perf_event_of_id(const struct sm_perf_header *header, uint64_t id)
{
	return (uint32_t)sm_map_get(&header->event_of_id, id, UINT32_MAX);
}

static inline bool sm_perf_is_perfs_off_cpu(const struct sm_perf_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       event->name && !strcmp(event->name, SM_PERFS_OFF_CPU_NAME);
}

/** Whether the samples of @event are waits, and of which kind. */
static inline enum sm_waiting sm_perf_waiting(const struct sm_perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->type != PERF_TYPE_SOFTWARE)
		return SM_NOT_WAITING;
	if (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES && attr->config1 <= SM_READY && sm_perf_is_own_event(attr))
		return (enum sm_waiting)attr->config1;
	return sm_perf_is_perfs_off_cpu(event) ? SM_BLOCKED : SM_NOT_WAITING;
}

/** The event that wrote a sample, or SM_NONE. */
uint32_t sm_perf_event_of_sample(const struct sm_perf_header *header, const struct sm_perf_record *record);

/** False if the sample is damaged or belongs to no known event. */
bool sm_perf_sample(const struct sm_perf_header *header, const struct sm_perf_record *record,
		    struct sm_perf_sample *sample);

/** Who and when, for a record of any type. */
void sm_perf_stamp(const struct sm_perf_header *header, const struct sm_perf_record *record,
		   struct sm_perf_stamp *stamp);

/** The time of a record of any type, or 0. It decodes nothing else of a sample. */
uint64_t sm_perf_time(const struct sm_perf_header *header, const struct sm_perf_record *record);

/** Decodes again a record that is known to be whole. */
static inline void sm_perf_record_at(const struct sm_perf_header *header, const uint8_t *start,
				     struct sm_perf_record *record)
{
	struct sm_cursor size = sm_cursor_of(start + offsetof(struct perf_event_header, size), 2, header->swap);
	struct sm_cursor whole = sm_cursor_of(start, sm_cursor_u16(&size), header->swap);

	sm_perf_next_record(&whole, record);
}

/** False for an event that only carries side-band records or a trace. */
bool sm_perf_is_counter(const struct sm_perf_event *event);

void sm_perf_header_clear(struct sm_perf_header *header);
