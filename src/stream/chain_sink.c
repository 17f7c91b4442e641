#include "stream/chain_sink.h"

#include "perfdata/encode.h"

_Static_assert(SM_UNWIND_END_COUNT <= 16, "samples store it in four bits");

/* Where the kernel's frames end, and with them their markers. */
static size_t user_marker(const struct sm_words *chain)
{
	size_t at = 0;

	while (at < chain->count && sm_word(chain, at) != (uint64_t)PERF_CONTEXT_USER)
		at++;
	return at;
}

static struct sm_error *unwind(struct sm_chain_sink *sink, const struct sm_perf_sample *sample, uint64_t time,
			       struct sm_unwound *unwound)
{
	struct sm_stream *stream = sink->stream;
	const struct perf_event_attr *attr = &stream->opts.header->events.items[sample->event].attr;
	size_t first = SM_MIN(user_marker(&sample->callchain) + 1, sample->callchain.count);
	struct sm_unwind_start start = { sm_machine_space(stream->machine, sample->stamp.pid, time), sample,
					 attr->sample_regs_user, attr->sample_stack_user, time };

	start.chain = (struct sm_words){ sample->callchain.bytes + 8 * first, sample->callchain.count - first };
	if (!sink->unwinder)
		SM_TRY(sm_unwinder_new(stream->opts.profile->origin.arch, start.register_mask, stream->known_rules,
				       &sink->unwinder));
	return sm_unwind(sink->unwinder, &start, unwound);
}

/* A marker before an address tells readers that a thread was interrupted there, and that it follows no call. */
static void put_frames(struct sm_buf *out, const struct sm_unwound_frame *frames, size_t count)
{
	for (const struct sm_unwound_frame *frame = frames; frame < frames + count; frame++) {
		if (!frame->is_return)
			sm_put64(out, PERF_CONTEXT_USER);
		sm_put64(out, frame->address);
	}
}

static void put_span(struct sm_buf *out, const uint8_t *from, const uint8_t *to)
{
	sm_buf_add(out, from, (size_t)(to - from));
}

/* With no frames in @unwound, the kernel's chain stays as it is. False if the record gets too long. */
static bool put_sample(struct sm_buf *out, const struct sm_perf_record *record, const struct sm_perf_sample *sample,
		       const struct sm_unwound *unwound, const struct sm_entry_frames *outer)
{
	const struct sm_words *chain = &sample->callchain;
	unsigned end = unwound->count ? unwound->end : SM_UNWIND_WHOLE;
	size_t start = sm_perf_begin_record(
		out, PERF_RECORD_SAMPLE,
		(uint16_t)((record->misc & ~SM_MISC_UNWIND_END) | end << SM_MISC_UNWIND_END_SHIFT));

	put_span(out, record->body.at, chain->bytes);

	size_t first = out->size;
	sm_buf_add(out, chain->bytes, 8 * (unwound->count ? user_marker(chain) : chain->count));
	put_frames(out, unwound->frames, unwound->count);
	put_frames(out, outer->frames, outer->count);
	if (!out->failed)
		sm_perf_patch((uint8_t *)out->data + first - 8, (out->size - first) / 8);
	put_span(out, chain->bytes + 8 * chain->count, sample->user_state.at);
	put_span(out, sample->user_state.end, record->body.end);
	return sm_perf_end_record(out, start);
}

struct sm_error *sm_chain_sink_take(struct sm_chain_sink *sink, const struct sm_perf_record *record, uint64_t time)
{
	const struct sm_perf_header *header = sink->stream->opts.header;
	struct sm_entry_frames outer = { 0 };
	struct sm_unwound unwound = { 0 };
	struct sm_perf_sample sample;

	if (record->type != PERF_RECORD_SAMPLE || !sm_perf_sample(header, record, &sample) ||
	    !sm_chain_sink_wants(&header->events.items[sample.event].attr)) {
		put_span(&sink->records, record->start, record->body.end);
		return sm_buf_check(&sink->records);
	}
	if (sample.regs.count) {
		SM_TRY(unwind(sink, &sample, time, &unwound));
		SM_TRY(sm_entries_complete(sink->entries,
					   sm_machine_space(sink->stream->machine, sample.stamp.pid, time),
					   sample.stamp.pid, &unwound, &outer));
	}
	if (unwound.end != SM_UNWIND_WHOLE && record->misc & SM_MISC_UNWIND_END)
		unwound.end = SM_UNWIND_SKIPPED; /* as the recorder marked it when it dropped the copy */
	else if (unwound.end == SM_UNWIND_OUT_OF_STACK)
		unwound.end = SM_UNWIND_SMALL_BUFFERS;
	sink->stacks++;
	sink->skipped += unwound.end == SM_UNWIND_SKIPPED;
	while (!put_sample(&sink->records, record, &sample, &unwound, &outer) && unwound.count > 1) {
		unwound = (struct sm_unwound){ unwound.frames, unwound.count / 2, SM_UNWIND_OUT_OF_LARGEST_STACK };
		outer.count = 0;
	}
	return sm_buf_check(&sink->records);
}

void sm_chain_sink_clear(struct sm_chain_sink *sink)
{
	sm_unwinder_free(sink->unwinder);
	sm_buf_clear(&sink->records);
}
