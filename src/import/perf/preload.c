#include "import/perf/preload.h"

#include "base/parallel.h"

enum { CHUNKS_LOOKED_AT = 24, SAMPLES_LOOKED_AT = 384 };

struct place {
	struct sm_module *module;
	uint64_t address, time;
};

struct preload {
	const struct sm_session *session;
	struct sm_map seen;
	SM_VEC(struct place) places; /* one in each module */
	atomic_size_t next;
};

static void preload_clear(struct preload *preload)
{
	sm_map_clear(&preload->seen);
	sm_vec_clear(&preload->places);
}

/* Compressed DWARF is inflated as far as it is needed, which is usually furthest for the highest address. */
static struct sm_error *note_place(struct preload *preload, struct place place)
{
	uint64_t *number;

	if (!place.module)
		return NULL;
	SM_TRY(sm_map_slot(&preload->seen, (uintptr_t)place.module, &number));
	if (!*number) {
		SM_TRY(sm_vec_push(&preload->places, place));
		*number = preload->places.count;
	}
	if (place.address > preload->places.items[*number - 1].address)
		preload->places.items[*number - 1] = place;
	return NULL;
}

/* Files may have DWARF, which takes longest, so they start first. */
static int files_first(const void *a, const void *b)
{
	return SM_COMPARE(sm_module_kind(((const struct place *)a)->module),
			  sm_module_kind(((const struct place *)b)->module));
}

static struct sm_error *note_sample(struct preload *preload, const struct sm_perf_sample *sample, uint64_t time)
{
	const struct sm_session *session = preload->session;
	const struct sm_space *space = sm_machine_space(session->stream->machine, sample->stamp.pid, time);

	if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		SM_TRY(note_place(preload, (struct place){ session->stream->kernel, sample->ip, time }));
	bool in_user = (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	/* Other ways to get a stack may replace the chain. */
	size_t count = sample->regs.count || sample->branches.count || session->reading->opts->without_callers
			       ? 0
			       : sample->callchain.count;
	for (size_t i = 0; i <= count; i++) {
		uint64_t address = i ? sm_word(&sample->callchain, i - 1) : sample->ip;
		const struct sm_mapping *mapping = in_user && (i || !count) ? sm_space_find(space, address) : NULL;

		if (address >= (uint64_t)PERF_CONTEXT_MAX)
			in_user = address == (uint64_t)PERF_CONTEXT_USER;
		else if (mapping)
			SM_TRY(note_place(preload, (struct place){ mapping->module, address - mapping->bias, time }));
	}
	return NULL;
}

static struct sm_error *look_at_chunk(struct preload *preload, const struct sm_chunk *chunk, size_t samples)
{
	struct sm_cursor records = chunk->records;
	struct sm_perf_sample sample;

	for (struct sm_perf_record record; samples && sm_perf_next_record(&records, &record);) {
		if (record.type != PERF_RECORD_SAMPLE ||
		    !sm_perf_sample(&preload->session->file->header, &record, &sample))
			continue;
		SM_TRY(note_sample(preload, &sample,
				   sm_stream_time(preload->session->stream, sample.stamp.time,
						  sm_chunk_position(chunk, record.start))));
		samples--;
	}
	sm_mapped_release(chunk->records.at, chunk->records.end);
	return NULL;
}

static struct sm_error *load_modules(void *context, unsigned worker)
{
	struct preload *preload = context;
	struct sm_resolution unused;

	(void)worker;
	for (size_t i; (i = atomic_fetch_add(&preload->next, 1)) < preload->places.count;) {
		const struct place *place = &preload->places.items[i];

		SM_TRY(sm_module_resolve(place->module, place->address, place->time, &unused));
	}
	return NULL;
}

struct sm_error *sm_preload(const struct sm_session *session)
{
	unsigned threads = sm_load_threads(session->reading->opts);
	const struct sm_filter *filter = &session->reading->opts->filter;
	SM_SCOPED(preload) preload = { .session = session };
	size_t looks = SM_MIN(session->chunks.count, CHUNKS_LOOKED_AT);

	/* Which modules get asked for decides the warnings, so ask only for those that the samples will. */
	if (threads < 2 || sm_filter_is_set(filter))
		return NULL;
	for (size_t i = 0; i < looks; i++)
		SM_TRY(look_at_chunk(&preload, &session->chunks.items[i * session->chunks.count / looks],
				     SAMPLES_LOOKED_AT / looks));
	sm_vec_sort(&preload.places, files_first);
	return sm_parallel((unsigned)SM_MIN(threads, preload.places.count), load_modules, &preload);
}
