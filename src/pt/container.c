#include "pt/container.h"

#include "base/intern.h"
#include "base/text.h"
#include "perfdata/sideband.h"

enum { RELEASE_EVERY = 1 << 20 };

static uint64_t key_of(int32_t cpu, int32_t tid)
{
	return cpu >= 0 ? sm_key(1, (uint32_t)cpu) : sm_key(2, (uint32_t)tid);
}

static uint64_t key_of_stamp(const struct sm_pt_container *container, const struct sm_perf_stamp *stamp)
{
	if (container->info[SM_PT_PER_CPU] && stamp->cpu >= 0)
		return key_of(stamp->cpu, -1);
	return sm_map_get(&container->key_of_id, stamp->id, key_of(-1, stamp->tid));
}

uint32_t sm_pt_container_buffer(const struct sm_pt_container *container, const struct sm_perf_stamp *stamp)
{
	return (uint32_t)sm_map_get(&container->buffer_of_key, key_of_stamp(container, stamp), SM_NONE);
}

static struct sm_error *buffer_of(struct sm_pt_container *container, uint64_t key, int32_t tid,
				  struct sm_pt_buffer **out)
{
	size_t index = sm_map_get(&container->buffer_of_key, key, container->buffers.count);

	if (index == container->buffers.count) {
		int32_t cpu = key == key_of((int32_t)key, -1) ? (int32_t)key : -1;

		SM_TRY(sm_vec_push(&container->buffers, (struct sm_pt_buffer){ .cpu = cpu, .tid = tid }));
		SM_TRY(sm_map_put(&container->buffer_of_key, key, index));
	}
	*out = &container->buffers.items[index];
	return NULL;
}

static void find_info(struct sm_pt_container *container)
{
	struct sm_cursor info = { 0 };

	if (container->file->segments.count)
		container->type = sm_perf_find_auxtrace_info(container->file->segments.items->records, &info);
	/* Old recordings stop early, which leaves zeros. */
	for (size_t i = 0; container->type && i < SM_PT_INFO_COUNT; i++)
		container->info[i] = sm_cursor_u64(&info);
}

static struct sm_error *read_events(struct sm_pt_container *container)
{
	const uint64_t *info = container->info;
	bool found = false, all_timed = true;

	sm_vec_each (event, &container->file->header.events) {
		if (!found && event->attr.type == info[SM_PT_PMU_TYPE]) {
			container->attr = event->attr;
			found = true;
		}
		all_timed &= !!(event->attr.sample_type & PERF_SAMPLE_TIME);
		container->in_samples |= !!(event->attr.sample_type & PERF_SAMPLE_AUX);
	}
	if (!found || info[SM_PT_TIME_SHIFT] > 63)
		return sm_error_new(SM_ERROR_FORMAT,
				    "%s: the description of its Intel PT trace is damaged; --no-itrace reads the rest",
				    container->file->header.name);
	container->timed = all_timed && info[SM_PT_HAS_TIME_ZERO] && info[SM_PT_TIME_MULT] &&
			   (container->attr.config & info[SM_PT_TSC_MASK]);
	return NULL;
}

static struct sm_error *add_id_index(struct sm_pt_container *container, struct sm_cursor body)
{
	for (uint64_t left = sm_cursor_u64(&body); left; left--) {
		uint64_t id = sm_cursor_u64(&body);

		sm_cursor_u64(&body);
		int32_t cpu = (int32_t)sm_cursor_u64(&body), tid = (int32_t)sm_cursor_u64(&body);
		if (body.failed)
			break;
		SM_TRY(sm_map_put(&container->key_of_id, id, key_of(cpu, tid)));
	}
	return NULL;
}

static struct sm_error *add_auxtrace(struct sm_pt_container *container, const struct sm_perf_record *record)
{
	struct sm_perf_auxtrace_place place;
	struct sm_pt_buffer *buffer;

	if (!sm_perf_decode_auxtrace(record, &place) || container->in_samples)
		return NULL;
	SM_TRY(buffer_of(container, key_of(place.cpu, place.tid), place.tid, &buffer));
	return sm_vec_push(&buffer->records, record->start);
}

static struct sm_error *add_sample(struct sm_pt_container *container, const struct sm_perf_record *record)
{
	struct sm_perf_sample sample;
	struct sm_pt_buffer *buffer;

	container->samples++;
	if (!container->in_samples || !sm_perf_sample(&container->file->header, record, &sample) ||
	    !(sample.fields & PERF_SAMPLE_AUX) || !sm_cursor_left(&sample.aux))
		return NULL;
	SM_TRY(buffer_of(container, key_of_stamp(container, &sample.stamp), sample.stamp.tid, &buffer));
	return sm_vec_push(&buffer->records, record->start);
}

static struct sm_error *add_loss(struct sm_pt_container *container, struct sm_cursor body,
				 const struct sm_perf_stamp *stamp)
{
	uint64_t offset = sm_cursor_u64(&body), size = sm_cursor_u64(&body), flags = sm_cursor_u64(&body);
	struct sm_pt_buffer *buffer;

	container->partial_count += !!(flags & PERF_AUX_FLAG_PARTIAL);
	if (!(flags & PERF_AUX_FLAG_TRUNCATED) || sm_pt_is_windowed(container))
		return NULL;
	SM_TRY(buffer_of(container, key_of_stamp(container, stamp), stamp->tid, &buffer));
	return sm_vec_push(&buffer->losses, offset + size);
}

bool sm_pt_decode_poke(const struct sm_perf_record *record, struct sm_pt_poke *poke)
{
	struct sm_cursor body = record->body;

	poke->address = sm_cursor_u64(&body);
	uint16_t old_size = sm_cursor_u16(&body), new_size = sm_cursor_u16(&body);
	poke->before = sm_cursor_split(&body, old_size);
	poke->after = sm_cursor_split(&body, new_size);
	return !body.failed;
}

static void note_kernel_anchor(struct sm_pt_container *container, const struct sm_perf_record *record)
{
	static const char prefix[] = "[kernel.kallsyms]";
	struct sm_perf_mmap mmap;

	if (sm_perf_decode_mmap(record, &mmap) && sm_starts_with(mmap.path, prefix) && mmap.path[strlen(prefix)]) {
		container->kernel_anchor = mmap.path + strlen(prefix);
		container->kernel_anchor_address = mmap.file_offset;
	}
}

static struct sm_error *add_record(struct sm_pt_container *container, const struct sm_perf_record *record)
{
	struct sm_perf_stamp stamp;

	if (record->type == SM_RECORD_AUXTRACE)
		return add_auxtrace(container, record);
	if (record->type == SM_RECORD_ID_INDEX)
		return add_id_index(container, record->body);
	if (record->type >= SM_RECORD_HEADER_ATTR)
		return NULL;

	sm_perf_stamp(&container->file->header, record, &stamp);
	if (stamp.time && (!container->first_time || stamp.time < container->first_time))
		container->first_time = stamp.time;
	container->last_time = SM_MAX(container->last_time, stamp.time);

	struct sm_pt_poke poke = { .time = stamp.time };
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return add_sample(container, record);
	case PERF_RECORD_AUX:
		return add_loss(container, record->body, &stamp);
	case PERF_RECORD_TEXT_POKE:
		return sm_pt_decode_poke(record, &poke) ? sm_vec_push(&container->pokes, poke) : NULL;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		note_kernel_anchor(container, record);
		return NULL;
	default:
		return NULL;
	}
}

static struct sm_error *scan_segment(struct sm_pt_container *container, struct sm_cursor records)
{
	const uint8_t *first = records.at, *released = first;
	struct sm_perf_record record;

	while (sm_perf_next_record(&records, &record)) {
		SM_TRY(add_record(container, &record));
		if (record.start - released > RELEASE_EVERY) {
			/* A page fault also maps the pages around it, some of which were released before. */
			sm_mapped_release(released - SM_MIN(2 * RELEASE_EVERY, released - first), record.start);
			released = record.start;
		}
	}
	sm_mapped_release(released, records.end);
	return NULL;
}

static int compare_pokes(const void *left, const void *right)
{
	const struct sm_pt_poke *a = left, *b = right;

	return a->time != b->time ? SM_COMPARE(a->time, b->time) : SM_COMPARE(a->before.at, b->before.at);
}

struct sm_error *sm_pt_container_scan(const struct sm_perf_file *file, struct sm_pt_container *container)
{
	*container = (struct sm_pt_container){ .file = file };
	find_info(container);
	if (container->type != SM_AUXTRACE_INTEL_PT)
		return NULL;

	SM_TRY(read_events(container));
	container->cpuid = sm_perf_feature_string(file, SM_FEATURE_CPUID);
	sm_vec_each (segment, &file->segments)
		SM_TRY(scan_segment(container, segment->records));
	sm_vec_each (buffer, &container->buffers)
		sm_vec_sort(&buffer->losses, sm_compare_u64);
	sm_vec_sort(&container->pokes, compare_pokes);
	return NULL;
}

struct sm_pt_chunk sm_pt_container_chunk(const struct sm_pt_container *container, const uint8_t *start)
{
	/* The scan has checked that the record and its payload are whole. */
	struct sm_cursor header = sm_cursor_of(start, sizeof(struct perf_event_header), container->file->header.swap);
	struct sm_perf_record record = { .start = start };
	struct sm_pt_chunk chunk = { 0 };
	struct sm_perf_sample sample;

	record.type = sm_cursor_u32(&header);
	record.misc = sm_cursor_u16(&header);
	record.body = sm_cursor_of(header.end, sm_cursor_u16(&header) - sizeof(struct perf_event_header), header.swap);
	if (record.type == SM_RECORD_AUXTRACE) {
		chunk.bytes = record.body.end;
		chunk.size = sm_cursor_u64(&record.body);
		chunk.offset = sm_cursor_u64(&record.body);
		chunk.reference = sm_cursor_u64(&record.body);
	} else if (sm_perf_sample(&container->file->header, &record, &sample)) {
		chunk.bytes = sample.aux.at;
		chunk.size = sm_cursor_left(&sample.aux);
		if (container->timed) {
			__uint128_t since_zero = sample.stamp.time - container->info[SM_PT_TIME_ZERO];

			chunk.time = sample.stamp.time;
			chunk.reference = (uint64_t)((since_zero << container->info[SM_PT_TIME_SHIFT]) /
						     container->info[SM_PT_TIME_MULT]);
		}
	}
	return chunk;
}

void sm_pt_container_clear(struct sm_pt_container *container)
{
	sm_vec_each (buffer, &container->buffers) {
		sm_vec_clear(&buffer->records);
		sm_vec_clear(&buffer->losses);
	}
	sm_vec_clear(&container->buffers);
	sm_vec_clear(&container->pokes);
	sm_map_clear(&container->buffer_of_key);
	sm_map_clear(&container->key_of_id);
}
