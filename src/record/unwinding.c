#include "record/unwinding.h"

#include <inttypes.h>

#include "base/parallel.h"
#include "stream/chain_sink.h"
#include "stream/queue.h"

enum {
	MOST_SINKS = 32,
	BYTES_FOR_A_SINK = 2 << 20, /* about 10 ms of unwinding, below which another thread is not worth starting */
	EXPECTED_BYTES = 128 << 20,
};

/* Records that came together. The stream's queue borrows them. */
struct round {
	struct sm_buf records;
	uint64_t last_time;
};
typedef SM_VEC(struct round) rounds;

struct sm_unwinding {
	pthread_t thread;
	bool has_thread;

	/* The thread's. */
	struct sm_profile *profile;
	struct sm_stream *stream;
	struct sm_entries entries;
	rounds queued;
	uint64_t position;
	SM_VEC(struct sm_heap_entry) due; /* the records of this turn, in time order */
	struct sm_chain_sink sinks[MOST_SINKS];
	unsigned sink_count, most_sinks; /* in this turn, and in any */

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	rounds arrived;
	uint64_t complete_until;
	size_t waiting; /* bytes in `arrived` and `queued` */
	bool has_work, is_working, is_ending;
	struct sm_buf finished;
	uint64_t finished_until;
	struct sm_error *error;
};

static struct sm_error *take_share(void *context, unsigned number)
{
	struct sm_unwinding *unwinding = context;
	size_t count = unwinding->due.count;
	struct sm_perf_record record;

	for (size_t i = count * number / unwinding->sink_count; i < count * (number + 1) / unwinding->sink_count; i++) {
		sm_perf_record_at(unwinding->stream->opts.header, unwinding->due.items[i].item, &record);
		SM_TRY(sm_chain_sink_take(&unwinding->sinks[number], &record, unwinding->due.items[i].time));
	}
	return NULL;
}

/* Maps are known by time, so all side-band records go first, and any thread can then take any sample. */
static struct sm_error *take_turn(struct sm_unwinding *unwinding, size_t first_new, uint64_t complete_until)
{
	struct sm_queued next;
	size_t bytes = 0;

	for (size_t i = first_new; i < unwinding->queued.count; i++) {
		const struct sm_buf *records = &unwinding->queued.items[i].records;

		SM_TRY(sm_stream_push(unwinding->stream, sm_cursor_of(records->data, records->size, false),
				      unwinding->position));
		unwinding->position += records->size;
		unwinding->queued.items[i].last_time = unwinding->stream->latest;
	}
	for (unwinding->due.count = 0;; bytes += sm_cursor_left(&next.record.body)) {
		SM_TRY(sm_stream_next(unwinding->stream, complete_until, &next));
		if (!next.record.start)
			break;
		SM_TRY(sm_vec_push(&unwinding->due, (struct sm_heap_entry){ next.time, .item = next.record.start }));
	}
	unwinding->sink_count = (unsigned)SM_MIN(1 + bytes / BYTES_FOR_A_SINK, SM_MIN(sm_cpus_available(), MOST_SINKS));
	unwinding->most_sinks = SM_MAX(unwinding->most_sinks, unwinding->sink_count);
	return sm_parallel(unwinding->sink_count, take_share, unwinding);
}

static void hand_over(struct sm_unwinding *unwinding, uint64_t complete_until)
{
	size_t kept = 0;

	for (struct sm_chain_sink *sink = unwinding->sinks; sink < unwinding->sinks + unwinding->sink_count; sink++) {
		sm_buf_add(&unwinding->finished, sink->records.data, sink->records.size);
		sm_buf_truncate(&sink->records, 0);
	}
	sm_vec_each (round, &unwinding->queued) {
		if (round->last_time > complete_until) {
			unwinding->queued.items[kept++] = *round;
		} else {
			unwinding->waiting -= round->records.size;
			sm_buf_clear(&round->records);
		}
	}
	unwinding->queued.count = kept;
	unwinding->finished_until = complete_until;
}

/* Call it with the lock, which it gives up while it works. */
static struct sm_error *work(struct sm_unwinding *unwinding)
{
	uint64_t complete_until = unwinding->complete_until;
	size_t first_new = unwinding->queued.count;

	SM_TRY(sm_vec_reserve(&unwinding->queued, first_new + unwinding->arrived.count));
	sm_vec_each (round, &unwinding->arrived)
		unwinding->queued.items[unwinding->queued.count++] = *round;
	unwinding->arrived.count = 0;
	pthread_mutex_unlock(&unwinding->lock);

	struct sm_error *error = take_turn(unwinding, first_new, complete_until);
	pthread_mutex_lock(&unwinding->lock);
	if (!error)
		hand_over(unwinding, complete_until);
	return error;
}

static void *run(void *context)
{
	struct sm_unwinding *unwinding = context;
	SM_LOCK(&unwinding->lock);

	pthread_setname_np(pthread_self(), "unwind");
	while (!unwinding->is_ending) {
		if (!unwinding->has_work) {
			pthread_cond_wait(&unwinding->changed, &unwinding->lock);
			continue;
		}
		unwinding->has_work = false;
		unwinding->is_working = true;
		unwinding->error = work(unwinding);
		unwinding->is_working = false;
		unwinding->is_ending |= !!unwinding->error;
		pthread_cond_broadcast(&unwinding->changed);
	}
	return NULL;
}

static struct sm_error *start_thread(struct sm_unwinding *unwinding)
{
	int failure = sm_thread_start(&unwinding->thread, run, unwinding);

	unwinding->has_thread = !failure;
	return failure ? sm_error_system(failure, "cannot start a thread to unwind stacks; try --call-graph fp") : NULL;
}

struct sm_error *sm_unwinding_new(const struct sm_perf_header *header, const char *arch, struct sm_binaries *binaries,
				  struct sm_unwinding **out)
{
	SM_AUTO(sm_unwinding) *unwinding = aligned_alloc(_Alignof(struct sm_unwinding), sizeof(*unwinding));

	SM_TRY_ALLOC(unwinding);
	*unwinding = (struct sm_unwinding){ .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };
	SM_TRY(sm_profile_new(&unwinding->profile));
	SM_TRY(sm_profile_keep(unwinding->profile, &arch));
	unwinding->profile->origin.arch = arch;

	struct sm_stream_opts opts = { header,
				       unwinding->profile,
				       { .arch = arch,
					 .monotonic_clock = true,
					 .only_finds_files = true,
					 .lend_binary = sm_binaries_lend,
					 .lender = binaries },
				       .size = EXPECTED_BYTES };
	SM_TRY(sm_stream_new(&opts, &unwinding->stream));
	for (size_t i = 0; i < MOST_SINKS; i++)
		unwinding->sinks[i] = sm_chain_sink_of(unwinding->stream, &unwinding->entries);
	SM_TRY(start_thread(unwinding));
	*out = SM_TAKE(unwinding);
	return NULL;
}

struct sm_error *sm_unwinding_add(struct sm_unwinding *unwinding, struct sm_buf *records)
{
	SM_LOCK(&unwinding->lock);

	if (!records->size)
		return NULL;
	SM_TRY(sm_vec_push(&unwinding->arrived, (struct round){ *records }));
	unwinding->waiting += records->size;
	*records = (struct sm_buf){ 0 };
	return NULL;
}

void sm_unwinding_advance(struct sm_unwinding *unwinding, uint64_t complete_until)
{
	SM_LOCK(&unwinding->lock);

	if (!unwinding->waiting) {
		unwinding->finished_until = complete_until;
		return;
	}
	unwinding->complete_until = complete_until;
	unwinding->has_work = true;
	pthread_cond_broadcast(&unwinding->changed);
}

size_t sm_unwinding_backlog(struct sm_unwinding *unwinding)
{
	SM_LOCK(&unwinding->lock);

	return unwinding->waiting;
}

struct sm_error *sm_unwinding_collect(struct sm_unwinding *unwinding, bool waits, struct sm_buf *records,
				      uint64_t *until)
{
	struct sm_buf spare = *records;
	SM_LOCK(&unwinding->lock);

	while (waits && !unwinding->is_ending && (unwinding->has_work || unwinding->is_working))
		pthread_cond_wait(&unwinding->changed, &unwinding->lock);
	sm_buf_truncate(&spare, 0);
	*records = unwinding->finished;
	unwinding->finished = spare;
	*until = unwinding->finished_until;
	SM_TRY(sm_buf_check(records));
	return sm_error_prefix(SM_TAKE(unwinding->error), "cannot unwind stacks");
}

struct sm_error *sm_unwinding_warn(const struct sm_unwinding *unwinding, struct sm_warnings *notes)
{
	uint64_t stacks = 0, skipped = 0;

	for (size_t i = 0; i < MOST_SINKS; i++) {
		stacks += unwinding->sinks[i].stacks;
		skipped += unwinding->sinks[i].skipped;
	}
	return skipped ? sm_warn(notes,
				 "unwinding could not keep up on %u threads, so %" PRIu64 " of %" PRIu64
				 " samples have only a part of their stack; lower -F",
				 unwinding->most_sinks, skipped, stacks)
		       : NULL;
}

static void rounds_clear(rounds *list)
{
	sm_vec_each (round, list)
		sm_buf_clear(&round->records);
	sm_vec_clear(list);
}

void sm_unwinding_free(struct sm_unwinding *unwinding)
{
	if (!unwinding)
		return;
	if (unwinding->has_thread) {
		pthread_mutex_lock(&unwinding->lock);
		unwinding->is_ending = true;
		pthread_cond_broadcast(&unwinding->changed);
		pthread_mutex_unlock(&unwinding->lock);
		pthread_join(unwinding->thread, NULL);
	}
	for (size_t i = 0; i < MOST_SINKS; i++)
		sm_chain_sink_clear(&unwinding->sinks[i]);
	sm_stream_free(unwinding->stream);
	sm_profile_free(unwinding->profile);
	sm_entries_clear(&unwinding->entries);
	rounds_clear(&unwinding->queued);
	rounds_clear(&unwinding->arrived);
	sm_vec_clear(&unwinding->due);
	sm_buf_clear(&unwinding->finished);
	sm_error_free(unwinding->error);
	free(unwinding);
}
