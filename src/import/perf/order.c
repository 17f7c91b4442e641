#include "import/perf/order.h"

#include "import/perf/scan.h"

enum { RELEASE_STEP = 8 << 20 };

struct entry {
	struct sm_placed placed;
	uint64_t position;
};

struct ordering {
	struct sm_session *session;
	struct sm_ordered_visitor visitor;
	SM_VEC(struct entry) entries;
	uint64_t moment;
};

static void ordering_clear(struct ordering *ordering)
{
	sm_vec_clear(&ordering->entries);
}

static int by_moment(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return x->placed.moment != y->placed.moment ? SM_COMPARE(x->placed.moment, y->placed.moment)
						    : SM_COMPARE(x->position, y->position);
}

/* Rounds are no barriers, and old files have none, so everything is sorted. */
static struct sm_error *list_records(struct ordering *ordering)
{
	struct sm_session *session = ordering->session;

	sm_vec_each (chunk, &session->chunks) {
		struct sm_cursor records = chunk->records;
		struct sm_perf_stamp stamp;

		for (struct sm_perf_record record; sm_perf_next_record(&records, &record);) {
			if (record.type != PERF_RECORD_SAMPLE &&
			    (!session->trace || record.type >= SM_RECORD_HEADER_ATTR))
				continue;
			sm_perf_stamp(session->file, &record, &stamp);
			SM_TRY(sm_vec_push(
				&ordering->entries,
				(struct entry){
					{ record.start, sm_session_moment(session, chunk, record.start, stamp.time) },
					chunk->position + (uint64_t)(record.start - chunk->records.at) }));
		}
		/* The chunk's first page fault also mapped the end of the one before. */
		bool adjoins = chunk > session->chunks.items && chunk[-1].records.end == chunk->records.at;
		sm_mapped_release(chunk[-adjoins].records.at, chunk->records.end);
	}
	sm_vec_sort(&ordering->entries, by_moment);
	return NULL;
}

static struct sm_error *emit(void *context, const struct sm_perf_sample *sample)
{
	struct ordering *ordering = context;
	bool has_time = ordering->session->timed && sample->stamp.time;

	return ordering->visitor.visit(ordering->visitor.context, sample,
				       has_time ? sample->stamp.time : ordering->moment);
}

static struct sm_error *take(struct ordering *ordering, const struct sm_perf_record *record)
{
	struct sm_session *session = ordering->session;
	struct sm_trace_sink sink = { emit, ordering };
	struct sm_perf_sample sample;

	if (record->type != PERF_RECORD_SAMPLE) {
		sm_perf_stamp(session->file, record, &sample.stamp);
		return sm_trace_feed(session->trace, record, &sample.stamp, NULL, sink);
	}
	if (!sm_perf_sample(session->file, record, &sample)) {
		sm_losses_note_unreadable(session, &session->losses, record->start);
		return NULL;
	}
	return session->trace ? sm_trace_feed(session->trace, record, &sample.stamp, &sample, sink)
			      : emit(ordering, &sample);
}

struct sm_error *sm_session_in_order(struct sm_session *session, struct sm_ordered_visitor visitor)
{
	SM_SCOPED(ordering) ordering = { .session = session, .visitor = visitor };
	uint64_t resident = 0, furthest = 0;

	SM_TRY(list_records(&ordering));
	sm_vec_each (entry, &ordering.entries) {
		struct sm_perf_record record;

		sm_session_record(session, entry->placed.start, &record);
		ordering.moment = entry->placed.moment;
		SM_TRY(take(&ordering, &record));
		if (visitor.done)
			SM_TRY(visitor.done(visitor.context, &record));
		resident += sm_cursor_left(&record.body);
		/* Between traces records are few, and each brings the pages around it in. */
		if (resident < RELEASE_STEP && entry->position < furthest + RELEASE_STEP / (session->trace ? 4 : 1))
			continue;
		resident = 0;
		furthest = SM_MAX(furthest, entry->position);
		sm_vec_each (segment, &session->file->segments)
			sm_mapped_release(segment->records.at, segment->records.end);
		sm_reading_progress(session->reading, (uint64_t)(entry - ordering.entries.items),
				    ordering.entries.count);
	}
	ordering.moment = UINT64_MAX;
	return session->trace ? sm_trace_finish(session->trace, (struct sm_trace_sink){ emit, &ordering }) : NULL;
}
