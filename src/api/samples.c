/* Readers call a visitor and callers want to pull, so a thread stands between them with a ring of batches. */
#include <stackmeter/samples.h>

#include "api/batch.h"
#include "api/options.h"
#include "base/lock.h"

enum { RING_SIZE = 4 };

struct sm_samples {
	struct sm_arena arena;
	const char *path;
	struct sm_load_opts load;
	pthread_t reader;
	pid_t process; /* in which `reader` runs; 0 if it was not started */

	/* The reader's, until `has_ended`. */
	struct sm_batcher batcher;
	struct sm_warnings warnings;
	struct sm_error *error;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t filled, released; /* the caller may read the batches from `released` up to `filled` */
	bool has_ended, is_abandoned;
	struct sm_batch ring[RING_SIZE];

	/* The caller's. */
	sm_names names[SM_NAME_KINDS];
	struct sm_sample_batch lent; /* its count is 0 if there is none */
	bool saw_end;
};

SM_DEFINE_AUTO(sm_samples)

static struct sm_error *add_sample(void *context, const struct sm_sample *sample)
{
	struct sm_samples *samples = context;
	struct sm_batch *batch = &samples->ring[samples->filled % RING_SIZE];

	SM_TRY(sm_error_prefix(sm_batch_add(batch, &samples->batcher, sample), "%s", samples->path));
	if (!sm_batch_is_full(batch))
		return NULL;

	SM_LOCK(&samples->lock);
	samples->filled++;
	pthread_cond_broadcast(&samples->changed);
	while (samples->filled - samples->released == RING_SIZE && !samples->is_abandoned)
		pthread_cond_wait(&samples->changed, &samples->lock);
	return samples->is_abandoned ? sm_error_new(SM_ERROR_USAGE, "nobody wants the rest") : NULL;
}

static void *read_samples(void *context)
{
	SM_API_LOCALE;
	struct sm_samples *samples = context;
	SM_SCOPED(sm_warnings) warnings = { 0 };

	samples->error = sm_api_error(
		sm_walk(samples->path, &samples->load, (struct sm_sample_visitor){ add_sample, samples }, &warnings)
			?: sm_api_warnings(&warnings, &samples->warnings));
	if (!samples->error && !samples->filled && !samples->ring[0].count)
		samples->error = sm_warn(&samples->warnings, "The input has no samples, or the filters leave none.");

	SM_LOCK(&samples->lock);
	samples->filled += samples->ring[samples->filled % RING_SIZE].count > 0;
	samples->has_ended = true;
	pthread_cond_broadcast(&samples->changed);
	return NULL;
}

/* Gives the lent batch back, and waits for the next. NULL at the end. */
static const struct sm_batch *await_batch(struct sm_samples *samples)
{
	SM_LOCK(&samples->lock);

	if (samples->lent.count) {
		samples->lent.count = 0;
		sm_batch_reset(&samples->ring[samples->released++ % RING_SIZE]);
		pthread_cond_broadcast(&samples->changed);
	}
	while (samples->filled == samples->released && !samples->has_ended)
		pthread_cond_wait(&samples->changed, &samples->lock);
	return samples->filled == samples->released ? NULL : &samples->ring[samples->released % RING_SIZE];
}

struct sm_error *sm_samples_open(const char *path, const struct sm_analysis_opts *opts, struct sm_samples **out)
{
	SM_API_LOCALE;
	SM_AUTO(sm_samples) *samples = calloc(1, sizeof(*samples));

	SM_TRY_ALLOC(samples);
	if (!path)
		return sm_error_new(SM_ERROR_USAGE, "no file to read");
	samples->path = path;
	SM_TRY(sm_api_keep(&samples->arena, &samples->path));
	SM_TRY(sm_api_load_opts(&samples->arena, opts, &samples->load));
	if (samples->load.detail != SM_DETAIL_FUNCTION || samples->load.by_cpu || samples->load.by_branch ||
	    samples->load.data_rows)
		return sm_error_new(SM_ERROR_USAGE,
				    "the flags for lines, CPUs and branches are for rows, not for samples");
	samples->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	samples->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;

	int failure = pthread_create(&samples->reader, NULL, read_samples, samples);
	if (failure)
		return sm_error_system(failure, "cannot start a thread to read %s", path);
	samples->process = getpid();
	if (!await_batch(samples) && samples->error)
		return SM_TAKE(samples->error);
	*out = SM_TAKE(samples);
	return NULL;
}

static struct sm_sample_names lend_names(const sm_names *names)
{
	return (struct sm_sample_names){ names->count, names->items };
}

struct sm_error *sm_samples_next(struct sm_samples *samples, const struct sm_sample_batch **batch)
{
	*batch = NULL;
	if (samples->process != getpid())
		return sm_error_new(SM_ERROR_USAGE, "%s: its samples were opened before a fork; open them again",
				    samples->path);

	const struct sm_batch *next = await_batch(samples);
	if (!next) {
		samples->saw_end = true;
		return SM_TAKE(samples->error);
	}
	/* Room first, so that a failure leaves the batch to be tried again. */
	for (size_t kind = 0; kind < SM_NAME_KINDS; kind++)
		SM_TRY(sm_vec_reserve(&samples->names[kind], samples->names[kind].count + next->new_names[kind].count));
	for (size_t kind = 0; kind < SM_NAME_KINDS; kind++)
		sm_vec_each (name, &next->new_names[kind])
			samples->names[kind].items[samples->names[kind].count++] = *name;
	samples->lent = (struct sm_sample_batch){ next->count,
						  next->times,
						  next->periods,
						  next->pids,
						  next->tids,
						  next->cpus,
						  next->events,
						  next->comms,
						  next->stacks,
						  next->frames.items,
						  lend_names(&samples->names[SM_EVENT_NAME]),
						  lend_names(&samples->names[SM_COMM_NAME]),
						  lend_names(&samples->names[SM_FRAME_NAME]) };
	*batch = &samples->lent;
	return NULL;
}

const char *sm_samples_warning(const struct sm_samples *samples, size_t index)
{
	return samples->saw_end ? sm_api_warning(&samples->warnings, index) : NULL;
}

static void abandon(struct sm_samples *samples)
{
	SM_LOCK(&samples->lock);

	samples->is_abandoned = true;
	pthread_cond_broadcast(&samples->changed);
}

void sm_samples_free(struct sm_samples *samples)
{
	/* A child of fork() has no reader to stop, and its copy may have been taken in the middle of a change. */
	if (!samples || (samples->process && samples->process != getpid()))
		return;
	if (samples->process) {
		abandon(samples);
		pthread_join(samples->reader, NULL);
	}
	for (size_t i = 0; i < RING_SIZE; i++)
		sm_batch_clear(&samples->ring[i]);
	for (size_t kind = 0; kind < SM_NAME_KINDS; kind++)
		sm_vec_clear(&samples->names[kind]);
	sm_batcher_clear(&samples->batcher);
	sm_warnings_clear(&samples->warnings);
	sm_error_free(samples->error);
	sm_arena_clear(&samples->arena);
	free(samples);
}
