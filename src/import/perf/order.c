#include "import/perf/order.h"

enum { RELEASE_STEP = 8 << 20 };

struct ordering {
	struct sm_session *session;
	struct sm_sink sink;
	sm_after_record *after;
	struct sm_queued next;
	uint64_t resident; /* bytes read since the file's pages were last released */
	uint64_t furthest; /* the highest position at which they were */
};

static struct sm_error *emit(void *context, const struct sm_perf_sample *sample)
{
	struct ordering *ordering = context;
	bool has_time = ordering->session->stream->timed && sample->stamp.time;

	return ordering->sink.take(ordering->sink.context, sample, has_time ? sample->stamp.time : ordering->next.time);
}

static void release_pages(struct ordering *ordering, uint64_t position, size_t bytes_read)
{
	const struct sm_session *session = ordering->session;

	/* Between traces records are few, and each brings the pages around it in. */
	ordering->resident += bytes_read;
	if (ordering->resident < RELEASE_STEP &&
	    position < ordering->furthest + RELEASE_STEP / (session->trace ? 4 : 1))
		return;
	ordering->resident = 0;
	ordering->furthest = SM_MAX(ordering->furthest, position);
	sm_vec_each (segment, &session->file->segments)
		sm_mapped_release(segment->records.at, segment->records.end);
	sm_reading_progress(session->reading, ordering->furthest, session->stream->opts.size);
}

static struct sm_error *take_until(struct ordering *ordering, uint64_t complete_until)
{
	const struct sm_session *session = ordering->session;
	struct sm_queued *next = &ordering->next;

	for (;;) {
		SM_TRY(sm_stream_next(session->stream, complete_until, next));
		if (!next->record.start)
			return NULL;

		const struct sm_perf_sample *sample = next->record.type == PERF_RECORD_SAMPLE ? &next->sample : NULL;
		if (session->trace)
			SM_TRY(sm_trace_add_record(session->trace, &next->record, &next->sample.stamp, sample,
						   (struct sm_trace_sink){ emit, ordering }));
		else if (sample)
			SM_TRY(emit(ordering, sample));
		if (ordering->after)
			SM_TRY(ordering->after(ordering->sink.context, next));
		release_pages(ordering, next->position, sm_cursor_left(&next->record.body));
	}
}

static int earliest_first(const void *a, const void *b)
{
	const struct sm_chunk *x = a, *y = b;

	return SM_COMPARE(x->earliest, y->earliest) ?: SM_COMPARE(x->position, y->position);
}

/* perf's rounds are no barriers, and old files have none. So a chunk is queued when its earliest record is due. */
struct sm_error *sm_session_in_order(struct sm_session *session, struct sm_sink sink, sm_after_record *after)
{
	struct ordering ordering = { session, sink, after };

	sm_vec_sort(&session->chunks, earliest_first);
	sm_vec_each (chunk, &session->chunks) {
		if (chunk->earliest)
			SM_TRY(take_until(&ordering, chunk->earliest - 1));
		SM_TRY(sm_stream_push(session->stream, chunk->records, chunk->position));
		release_pages(&ordering, 0, sm_cursor_left(&chunk->records));
	}
	SM_TRY(take_until(&ordering, UINT64_MAX));
	ordering.next.time = UINT64_MAX;
	return session->trace ? sm_trace_finish(session->trace, (struct sm_trace_sink){ emit, &ordering }) : NULL;
}
