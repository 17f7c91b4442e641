#include "perfdata/encode.h"

#include <sys/mman.h>

void sm_perf_put_name(struct sm_buf *out, const char *text)
{
	sm_buf_puts(out, text);
	sm_buf_repeat(out, 0, 8 - strlen(text) % 8);
}

void sm_perf_put_string(struct sm_buf *out, const char *text)
{
	sm_put32(out, (uint32_t)(strlen(text) / 8 + 1) * 8);
	sm_perf_put_name(out, text);
}

void sm_perf_put_trailer(struct sm_buf *out, const struct perf_event_attr *attr, const struct sm_perf_stamp *stamp)
{
	uint64_t fields = attr->sample_id_all ? attr->sample_type : 0;

	if (fields & PERF_SAMPLE_TID) {
		sm_put32(out, (uint32_t)stamp->pid);
		sm_put32(out, (uint32_t)stamp->tid);
	}
	if (fields & PERF_SAMPLE_TIME)
		sm_put64(out, stamp->time);
	if (fields & PERF_SAMPLE_ID)
		sm_put64(out, stamp->id);
	if (fields & PERF_SAMPLE_STREAM_ID)
		sm_put64(out, stamp->stream_id);
	if (fields & PERF_SAMPLE_CPU) {
		sm_put32(out, (uint32_t)stamp->cpu);
		sm_put32(out, 0);
	}
	if (fields & PERF_SAMPLE_IDENTIFIER)
		sm_put64(out, stamp->id);
}

void sm_perf_put_sample_head(struct sm_buf *out, uint64_t fields, const struct sm_perf_sample *sample, uint64_t id)
{
	const int32_t task[] = { sample->stamp.pid, sample->stamp.tid }, cpu[] = { sample->stamp.cpu, 0 };
	const void *const words[] = { &id, &sample->ip, task, &sample->stamp.time, &sample->addr,
				      &id, &id,		cpu,  &sample->period };

	for (size_t i = 0; i < SM_COUNT(words); i++)
		if (fields & sm_perf_head_fields[i])
			sm_buf_add(out, words[i], sizeof(uint64_t));
}

size_t sm_perf_begin_record(struct sm_buf *out, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };
	size_t start = out->size;

	sm_buf_add(out, &header, sizeof(header));
	return start;
}

size_t sm_perf_begin_mmap(struct sm_buf *out, struct sm_perf_mmap whose, const struct sm_maps_entry *entry)
{
	size_t start = sm_perf_begin_record(out, PERF_RECORD_MMAP2,
					    PERF_RECORD_MISC_USER |
						    (entry->protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
						    (whose.build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));

	sm_put32(out, (uint32_t)whose.pid);
	sm_put32(out, (uint32_t)whose.tid);
	sm_put64(out, entry->start);
	sm_put64(out, entry->end - entry->start);
	sm_put64(out, entry->offset);
	if (whose.build_id.size) {
		sm_buf_add(out, (uint8_t[4]){ whose.build_id.size }, 4);
		sm_buf_add(out, whose.build_id.bytes, SM_BUILD_ID_MAX);
	} else {
		sm_put32(out, entry->major);
		sm_put32(out, entry->minor);
		sm_put64(out, entry->inode);
		sm_put64(out, whose.generation);
	}
	sm_put32(out, entry->protection);
	sm_put32(out, entry->is_shared ? MAP_SHARED : MAP_PRIVATE);
	sm_perf_put_name(out, entry->path);
	return start;
}

bool sm_perf_end_record(struct sm_buf *out, size_t start)
{
	sm_buf_repeat(out, 0, (start - out->size) % 8);
	if (out->failed || out->size - start > UINT16_MAX) {
		sm_buf_truncate(out, start);
		return false;
	}

	uint16_t size = (uint16_t)(out->size - start);
	memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
	return true;
}
