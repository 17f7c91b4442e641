#include "stream/sample_sink.h"

#include "perfdata/access.h"

struct sm_error *sm_sample_sink_init(struct sm_sample_sink *sink, struct sm_stream *stream,
				     struct sm_sample_visitor visitor)
{
	*sink = (struct sm_sample_sink){ stream, visitor };
	return sm_worker_new(stream, true, &sink->worker);
}

static inline struct sm_sample_frame named(const struct sm_profile *profile, sm_frame_id id, uint64_t address,
					   uint32_t symbol_offset)
{
	const struct sm_frame *frame = sm_profile_frame(profile, id);

	return (struct sm_sample_frame){
		.address = address,
		.symbol = sm_frame_is_no_function(frame) ? NULL : sm_profile_string(profile, frame->name),
		.module = frame->module ? sm_profile_string(profile, frame->module) : NULL,
		.symbol_offset = symbol_offset,
		.flags = (uint32_t)frame->flags,
		.id = id + 1,
	};
}

static struct sm_error *name_address(struct sm_sample_sink *sink, uint64_t address, struct sm_sample_frame *frame)
{
	const struct sm_resolved *resolved;

	SM_TRY(sm_worker_resolve(sink->worker, address, &resolved));
	*frame = named(sink->stream->opts.profile, resolved->frame, address, resolved->symbol_offset);
	return NULL;
}

static struct sm_error *name_stack(struct sm_sample_sink *sink, const struct sm_stream_sample *taken)
{
	const struct sm_profile *profile = sink->stream->opts.profile;
	const struct sm_stack *stack = taken->stack;
	size_t depth = taken->shared_addresses, frame = taken->shared_frames;

	if (taken->frames.count >= sink->frames.count) {
		SM_TRY(sm_vec_resize(&sink->frames, 2 * taken->frames.count + 1));
		depth = frame = 0;
	}

	struct sm_sample_frame *out = sink->frames.items + sink->frames.count - frame;
	if (stack->is_cut && !frame)
		*--out = named(profile, taken->frames.items[frame++], 0, 0);
	for (; depth < stack->count; depth++)
		while (frame < taken->addresses[depth].frames_through)
			*--out =
				named(profile, taken->frames.items[frame++], stack->addresses[stack->count - 1 - depth],
				      taken->addresses[depth].symbol_offset);
	sink->sample.frames = out;
	sink->sample.frame_count = frame;
	/* The visitor may not have seen the previous stack, if none of its counters had moved. */
	sink->sample.shared_frames = SM_MIN(sink->sample.shared_frames, taken->shared_frames);
	return NULL;
}

static struct sm_error *name_branches(struct sm_sample_sink *sink, const struct sm_perf_sample *sample)
{
	SM_TRY(sm_vec_resize(&sink->branches, sample->branches.count / 3));
	for (size_t i = 0; i < sink->branches.count; i++) {
		struct sm_sample_branch *branch = &sink->branches.items[i];
		uint64_t flags = sm_word(&sample->branches, 3 * i + 2);

		SM_TRY(name_address(sink, sm_word(&sample->branches, 3 * i), &branch->from));
		SM_TRY(name_address(sink, sm_word(&sample->branches, 3 * i + 1), &branch->to));
		branch->flags = flags & 0xf; /* sm_branch_flag follows the kernel's bits */
		branch->cycles = flags >> 4 & 0xffff;
	}
	return NULL;
}

static struct sm_error *name_fields(struct sm_sample_sink *sink, struct sm_sample_hit *hit)
{
	const struct sm_tracepoint *tracepoint = hit->tracepoint;

	sink->symbols.count = 0;
	for (size_t i = 0; tracepoint->prints_symbols && i < tracepoint->field_count; i++) {
		const struct sm_tracepoint_field *field = &tracepoint->fields[i];
		struct sm_cursor content = sm_tracepoint_content(field, hit->raw);
		struct sm_sample_frame frame;

		if (field->item_size < tracepoint->kernel->long_size)
			continue;
		while (sm_cursor_left(&content) >= field->item_size) {
			uint64_t address = sm_tracepoint_take_item(field, &content);

			if (!(address >> (8 * tracepoint->kernel->long_size - 1))) /* the kernel has the upper half */
				continue;
			SM_TRY(name_address(sink, address, &frame));
			if (frame.symbol && frame.flags & SM_FRAME_KERNEL)
				SM_TRY(sm_vec_push(&sink->symbols, frame));
		}
	}
	hit->symbols = sink->symbols.items;
	hit->symbol_count = sink->symbols.count;
	return NULL;
}

/* The raw data belongs to the event that took the sample, and not to the counters that were read with it. */
static struct sm_error *describe_hit(struct sm_sample_sink *sink, const struct sm_perf_sample *raw, uint32_t index)
{
	const struct sm_stream_opts *opts = &sink->stream->opts;
	const struct sm_perf_event *event = &opts->header->events.items[index];

	sink->sample.hit.tracepoint = NULL;
	if (!(raw->fields & PERF_SAMPLE_RAW) || index != raw->event || event->attr.type != PERF_TYPE_TRACEPOINT)
		return NULL;
	sink->sample.hit = (struct sm_sample_hit){ event->tracepoint, raw->raw };
	if (event->tracepoint)
		return name_fields(sink, &sink->sample.hit);
	if (sink->lacked_format)
		return NULL;
	sink->lacked_format = true;
	return sm_warn(&opts->profile->warnings,
		       "%s: the fields of %s are not shown, as its format is missing or damaged.", opts->header->name,
		       event->name);
}

static void describe(struct sm_sample *sample, const struct sm_perf_sample *raw, const char *thread_name)
{
	sample->thread_name = thread_name;
	sample->cpu = raw->stamp.cpu;
	sample->has_time = raw->fields & PERF_SAMPLE_TIME;
	sample->has_period = raw->period || raw->fields & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ);
	sample->has_addr = raw->fields & PERF_SAMPLE_ADDR;
	sample->time = raw->stamp.time;
}

struct sm_error *sm_sample_sink_take(void *context, const struct sm_perf_sample *raw, uint64_t time)
{
	struct sm_sample_sink *sink = context;
	const struct sm_stream_opts *opts = &sink->stream->opts;
	struct sm_sample *sample = &sink->sample;
	const struct sm_stream_sample *taken;

	SM_TRY(sm_worker_take(sink->worker, raw, time, &taken));
	if (!taken->is_kept)
		return NULL;
	SM_TRY(sm_cuts_add(&sink->cuts, taken->cut));
	describe(sample, raw, sm_profile_string(opts->profile, taken->owner.task.name));
	sample->pid = taken->owner.task.pid;
	sample->tid = taken->owner.task.tid;
	SM_TRY(name_stack(sink, taken));
	sink->branches.count = 0;
	if (raw->branches.count)
		SM_TRY(name_branches(sink, raw));
	sample->access = taken->is_access ? &taken->access : NULL;
	sample->data = taken->data;
	sample->addr = (struct sm_sample_frame){ raw->addr };
	if (sample->has_addr && sm_perf_address_is_code(&opts->header->events.items[raw->event].attr))
		SM_TRY(name_address(sink, raw->addr, &sample->addr));
	sample->has_call_path =
		raw->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) || taken->stack->count > 1;
	sample->branches = sink->branches.items;
	sample->branch_count = sink->branches.count;
	sm_vec_each (weight, &taken->weights.list) {
		sample->event = opts->header->events.items[weight->event].name;
		sample->period = weight->value;
		SM_TRY(describe_hit(sink, raw, weight->event));
		SM_TRY(sink->visitor.visit(sink->visitor.context, sample));
		sample->shared_frames = sample->frame_count;
	}
	return NULL;
}

void sm_sample_sink_clear(struct sm_sample_sink *sink)
{
	sm_worker_free(sink->worker);
	sm_cuts_clear(&sink->cuts);
	sm_vec_clear(&sink->frames);
	sm_vec_clear(&sink->branches);
	sm_vec_clear(&sink->symbols);
}
