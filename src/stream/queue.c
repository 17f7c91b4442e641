#include "stream/queue.h"

#include "stream/sideband.h"

struct sm_error *sm_stream_push(struct sm_stream *stream, struct sm_cursor records, uint64_t position)
{
	const uint8_t *first = records.at;

	for (struct sm_perf_record record; sm_perf_next_record(&records, &record);) {
		struct sm_heap_entry entry = { .position = position + (uint64_t)(record.start - first), record.start };

		if (record.type >= SM_RECORD_HEADER_ATTR)
			continue;
		entry.time = sm_stream_time(stream, sm_perf_time(stream->opts.header, &record), entry.position);
		stream->latest = SM_MAX(stream->latest, entry.time);
		SM_TRY(sm_heap_push(&stream->queue, entry));
	}
	return NULL;
}

struct sm_error *sm_stream_next(struct sm_stream *stream, uint64_t complete_until, struct sm_queued *next)
{
	const struct sm_perf_header *header = stream->opts.header;

	while (stream->queue.count && stream->queue.items[0].time <= complete_until) {
		struct sm_heap_entry entry = sm_heap_pop(&stream->queue);

		sm_perf_record_at(header, entry.item, &next->record);
		next->time = entry.time;
		next->position = entry.position;
		if (next->record.type != PERF_RECORD_SAMPLE) {
			sm_perf_stamp(header, &next->record, &next->sample.stamp);
			return stream->knows_sideband || !sm_is_sideband(next->record.type)
				       ? NULL
				       : sm_sideband_apply(stream, &next->record, entry.time, entry.position);
		}
		if (sm_perf_sample(header, &next->record, &next->sample)) {
			/* Unwinding would wait for one cache miss after another. */
			for (size_t at = 0; at < sm_cursor_left(&next->sample.stack); at += 64)
				__builtin_prefetch(next->sample.stack.at + at);
			return NULL;
		}
		sm_stream_note_unreadable(stream, entry.position);
	}
	next->record.start = NULL;
	return NULL;
}
