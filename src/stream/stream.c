#include "stream/stream.h"

#include <inttypes.h>

enum { BYTES_FOR_AN_UNWIND_RULE = 4096 };

static struct sm_error *index_binaries(struct sm_stream *stream)
{
	sm_vec_each (binary, &stream->opts.header->binaries) {
		uint32_t id;

		SM_TRY(sm_intern(&stream->binaries, binary->path, strlen(binary->path), &id));
		SM_TRY(sm_vec_resize(&stream->build_ids, sm_intern_count(&stream->binaries)));
		stream->build_ids.items[id] = binary->build_id;
		if (binary->is_kernel && (!strcmp(binary->path, SM_KERNEL_NAME) || strstr(binary->path, "vmlinux")))
			stream->kernel_build_id = binary->build_id;
	}
	return NULL;
}

struct sm_error *sm_stream_new(const struct sm_stream_opts *opts, struct sm_stream **out)
{
	SM_AUTO(sm_stream) *stream = malloc(sizeof(*stream));
	bool has_registers = false;

	SM_TRY_ALLOC(stream);
	*stream = (struct sm_stream){ *opts, PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, .timed = true };
	sm_vec_each (event, &opts->header->events) {
		stream->timed &= event->attr.sample_id_all && event->attr.sample_type & PERF_SAMPLE_TIME;
		has_registers |= event->attr.sample_regs_user;
	}
	SM_TRY(index_binaries(stream));
	SM_TRY(sm_symbolizer_new(&opts->symbols, &stream->symbolizer));
	SM_TRY(sm_machine_new(&stream->machine));
	if (opts->names_data)
		SM_TRY(sm_machine_new(&stream->data_machine));
	SM_TRY(sm_known_rules_new(has_registers ? opts->size / BYTES_FOR_AN_UNWIND_RULE : 0, &stream->known_rules));
	*out = SM_TAKE(stream);
	return NULL;
}

void sm_stream_note_unreadable(struct sm_stream *stream, uint64_t position)
{
	SM_LOCK(&stream->lock);

	if (!stream->losses.unreadable++ || position < stream->losses.first_unreadable)
		stream->losses.first_unreadable = position;
}

struct sm_error *sm_stream_warn_of_losses(const struct sm_stream *stream)
{
	const struct sm_losses *losses = &stream->losses;
	struct sm_warnings *warnings = &stream->opts.profile->warnings;
	/* The two kinds of record can describe the same drops. */
	uint64_t lost = SM_MAX(losses->lost_records, losses->lost_samples);

	if (lost)
		SM_TRY(sm_warn(warnings,
			       "%" PRIu64
			       " samples were lost while recording, so totals are low and ratios may be skewed. "
			       "Record with a larger --mmap-pages or a lower rate.",
			       lost));
	if (losses->throttles)
		SM_TRY(sm_warn(warnings,
			       "The kernel throttled sampling %" PRIu64 " times, which leaves gaps and skews ratios. "
			       "Record at a lower rate (-F) or with a longer period (-c).",
			       losses->throttles));
	return NULL;
}

void sm_stream_free(struct sm_stream *stream)
{
	if (!stream)
		return;
	sm_known_rules_free(stream->known_rules);
	sm_machine_free(stream->machine);
	sm_machine_free(stream->data_machine);
	sm_symbolizer_free(stream->symbolizer);
	sm_intern_clear(&stream->binaries);
	sm_vec_clear(&stream->build_ids);
	sm_map_clear(&stream->started);
	sm_map_clear(&stream->processes.latest);
	sm_vec_clear(&stream->processes.facts);
	sm_map_clear(&stream->deferred);
	sm_vec_clear(&stream->queue);
	free(stream);
}
