#include "pt/replay.h"

#include "perfdata/sideband.h"

#ifdef SM_HAVE_LIBIPT
#include "base/intern.h"

/* In the raw data of sched:sched_switch, which only kernels before 4.3 are recorded with. */
enum { NEXT_PID_OFFSET = 56 };

static struct sm_error *queue(struct sm_pt_replay *replay, struct sm_pt_stream *stream)
{
	return sm_heap_push(&replay->heap, (struct sm_heap_entry){ stream->edges.next->time, .item = stream });
}

static struct sm_error *refill(struct sm_pt_replay *replay, struct sm_pt_stream *stream, uint64_t horizon)
{
	struct sm_pt_source *source = &stream->source;
	uint64_t time = replay->container->timed ? SM_MAX(replay->now, stream->time) : UINT64_MAX;
	int32_t pid = sm_machine_pid(replay->machine, source->thread->tid, time);

	if (pid != -1 || source->thread->pid == -1)
		source->thread->pid = pid != -1 ? pid : source->thread->tid;

	const struct sm_space *space = sm_machine_space(replay->machine, source->thread->pid, time);
	if (space != source->place.space)
		source->place =
			sm_pt_place_in(space, sm_machine_space(replay->machine, source->thread->pid, UINT64_MAX));
	SM_TRY(sm_pt_flow_next(stream->flow, &source->place, horizon, &stream->edges));
	if (stream->edges.next == stream->edges.end)
		sm_pt_flow_free(SM_TAKE(stream->flow));
	else
		stream->time = stream->edges.end[-1].time;
	return NULL;
}

static struct sm_error *open_stream(struct sm_pt_replay *replay, const struct sm_pt_buffer *buffer,
				    struct sm_pt_stream *stream)
{
	*stream = (struct sm_pt_stream){
		.source.cpu = buffer->cpu,
		.running = buffer->cpu < 0 || !replay->container->timed,
		.in_gap = sm_pt_is_windowed(replay->container),
	};
	SM_TRY(sm_pt_threads_get(&replay->threads, buffer->tid, buffer->cpu, &stream->source.thread));
	SM_TRY(sm_pt_flow_new(replay->container, buffer, replay->code, &stream->flow));
	return refill(replay, stream, 0);
}

struct sm_error *sm_pt_replay_init(struct sm_pt_replay *replay, const struct sm_pt_container *container,
				   const struct sm_machine *machine, struct sm_pt_code *code, struct sm_pt_synth *synth,
				   struct sm_pt_gaps *gaps, size_t branches)
{
	*replay = (struct sm_pt_replay){ container, machine, code, synth, gaps, branches };
	if (container->in_samples && !container->timed)
		return NULL;
	replay->may_wait = container->timed;
	SM_TRY(sm_vec_resize(&replay->streams, container->buffers.count));
	for (size_t i = 0; i < container->buffers.count; i++) {
		SM_TRY(open_stream(replay, &container->buffers.items[i], &replay->streams.items[i]));
		if (replay->streams.items[i].flow)
			SM_TRY(queue(replay, &replay->streams.items[i]));
	}
	return NULL;
}

static void set_thread(struct sm_pt_stream *stream, struct sm_pt_thread *thread)
{
	stream->source.thread = thread;
	stream->next_thread = NULL;
	stream->running = true;
	stream->at_switch = false;
	if (stream->in_gap)
		sm_pt_history_forget(&thread->history);
}

/* With the kernel traced, a thread runs on after the record of its switch, up to the kernel's own. */
static bool switches_late(const struct sm_pt_replay *replay, const struct sm_pt_stream *stream)
{
	return replay->code->kernel.switch_address && stream->source.cpu >= 0 && replay->container->timed &&
	       !replay->container->attr.exclude_kernel &&
	       replay->container->info[SM_PT_SWITCH_SOURCE] == SM_PT_SWITCH_CPU_WIDE;
}

static struct sm_error *play_edge(struct sm_pt_replay *replay, struct sm_pt_stream *stream,
				  const struct sm_pt_edge *edge, struct sm_trace_sink sink)
{
	if (stream->next_thread && (edge->kind == SM_PT_BEGIN || edge->kind == SM_PT_SYNC))
		set_thread(stream, stream->next_thread);

	struct sm_pt_thread *thread = stream->source.thread;
	if (replay->synth)
		SM_TRY(sm_pt_synth_edge(replay->synth, &stream->source, edge, sink));
	stream->in_gap = edge->kind == SM_PT_GAP;
	if (edge->kind >= SM_PT_SYNC && (stream->running || edge->instructions))
		sm_pt_history_forget(&thread->history);
	if (stream->in_gap) {
		if (stream->next_thread)
			set_thread(stream, stream->next_thread);
		return sm_pt_gaps_add(replay->gaps, edge, stream->source.cpu, thread->tid);
	}
	if (!thread->history.ring)
		SM_TRY(sm_pt_history_reserve(&thread->history, replay->branches));
	SM_TRY(sm_pt_history_add(&thread->history, edge, 1));
	if (edge->to == replay->code->kernel.switch_address && switches_late(replay, stream)) {
		stream->at_switch = true;
		if (stream->next_thread)
			set_thread(stream, stream->next_thread);
	}
	return NULL;
}

/* The trace's clock lags, so an edge can seem to come before the record of the switch that led to it. */
static bool must_wait(const struct sm_pt_replay *replay, const struct sm_pt_stream *stream,
		      const struct sm_pt_edge *edge)
{
	return replay->may_wait &&
	       (stream->at_switch || (!stream->running && (edge->kind == SM_PT_BEGIN || edge->kind == SM_PT_SYNC)));
}

/* How many of the next edges, up to @last, change nothing but their thread's history. */
static size_t count_plain(const struct sm_pt_replay *replay, const struct sm_pt_stream *stream, uint64_t last)
{
	const struct sm_pt_edge *edge = stream->edges.next;
	uint64_t switch_address = replay->code->kernel.switch_address;

	if (replay->synth || stream->at_switch || !stream->source.thread->history.ring)
		return 0;
	while (edge < stream->edges.end && edge->time <= last && edge->kind < SM_PT_BEGIN && edge->to != switch_address)
		edge++;
	return (size_t)(edge - stream->edges.next);
}

/* Plays edges up to @last, included, and leaves the stream with an edge to play or no flow. */
static struct sm_error *play(struct sm_pt_replay *replay, struct sm_pt_stream *stream, uint64_t last, uint64_t horizon,
			     struct sm_trace_sink sink)
{
	while (stream->flow) {
		size_t plain = count_plain(replay, stream, last);

		SM_TRY(sm_pt_history_add(&stream->source.thread->history, stream->edges.next, plain));
		for (const struct sm_pt_edge *edge = stream->edges.next + plain; edge < stream->edges.end; edge++) {
			if (edge->time > last || (stream->waiting = must_wait(replay, stream, edge))) {
				stream->edges.next = edge;
				return NULL;
			}
			SM_TRY(play_edge(replay, stream, edge, sink));
		}
		SM_TRY(refill(replay, stream, horizon));
	}
	return NULL;
}

static struct sm_error *play_all(struct sm_pt_replay *replay, uint64_t last, struct sm_trace_sink sink)
{
	uint64_t horizon = last == UINT64_MAX ? last : last + 1;

	while (replay->heap.count && replay->heap.items[0].time <= last) {
		struct sm_pt_stream *stream = (struct sm_pt_stream *)sm_heap_pop(&replay->heap).item;
		/* Between two records no thread moves, so buffers need to take turns only for the order of samples. */
		bool takes_turns = replay->heap.count && replay->synth;

		SM_TRY(play(replay, stream, takes_turns ? SM_MIN(last, replay->heap.items[0].time) : last, horizon,
			    sink));
		if (stream->flow && !stream->waiting)
			SM_TRY(queue(replay, stream));
	}
	return NULL;
}

struct sm_error *sm_pt_replay_until(struct sm_pt_replay *replay, uint64_t time, struct sm_trace_sink sink)
{
	if (time && replay->container->timed)
		SM_TRY(play_all(replay, time - 1, sink));
	replay->now = SM_MAX(replay->now, time);
	return NULL;
}

static struct sm_error *stop_waiting(struct sm_pt_replay *replay, struct sm_pt_stream *stream)
{
	bool was_waiting = stream->waiting;

	stream->waiting = false;
	return was_waiting ? queue(replay, stream) : NULL;
}

/* NULL unless the record's CPU has a buffer of its own. */
static struct sm_pt_stream *stream_of_cpu(const struct sm_pt_replay *replay, const struct sm_perf_stamp *stamp)
{
	uint32_t index = sm_pt_container_buffer(replay->container, stamp);

	return index < replay->streams.count && replay->streams.items[index].source.cpu >= 0
		       ? &replay->streams.items[index]
		       : NULL;
}

static struct sm_error *switch_to(struct sm_pt_replay *replay, const struct sm_perf_stamp *stamp, int32_t pid,
				  int32_t tid, bool is_early)
{
	struct sm_pt_stream *stream = stream_of_cpu(replay, stamp);
	struct sm_pt_thread *thread;

	if (!replay->container->timed || !replay->container->info[SM_PT_PER_CPU])
		return NULL;
	SM_TRY(sm_pt_threads_get(&replay->threads, tid, stamp->cpu, &thread));
	if (pid != -1)
		thread->pid = pid;
	if (!stream) {
		sm_pt_history_forget(&thread->history);
		return NULL;
	}
	if (stream->next_thread == thread)
		return NULL;
	if (stream->next_thread)
		set_thread(stream, stream->next_thread);
	if (is_early && switches_late(replay, stream) && !stream->at_switch && !stream->in_gap && stream->running)
		stream->next_thread = thread;
	else
		set_thread(stream, thread);
	SM_TRY(stop_waiting(replay, stream));
	return NULL;
}

static struct sm_error *note_switch(struct sm_pt_replay *replay, const struct sm_perf_record *record,
				    const struct sm_perf_stamp *stamp)
{
	struct sm_pt_stream *stream = stream_of_cpu(replay, stamp);
	struct sm_cursor body = record->body;

	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return switch_to(replay, stamp, stamp->pid, stamp->tid, false);
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		int32_t pid = (int32_t)sm_cursor_u32(&body), tid = (int32_t)sm_cursor_u32(&body);

		return switch_to(replay, stamp, pid, tid, true);
	}
	if (stream && replay->container->timed && stream->source.thread->tid == stamp->tid)
		stream->running = false;
	return NULL;
}

static struct sm_error *note_sample(struct sm_pt_replay *replay, const struct sm_perf_sample *sample)
{
	const struct sm_pt_container *container = replay->container;
	const char *name = container->file->header.events.items[sample->event].name;
	struct sm_pt_stream *stream = stream_of_cpu(replay, &sample->stamp);

	if (container->info[SM_PT_SWITCH_SOURCE] == SM_PT_SWITCH_TRACEPOINT && name &&
	    !strcmp(name, "sched:sched_switch")) {
		struct sm_cursor raw = sample->raw;

		sm_cursor_take(&raw, NEXT_PID_OFFSET);
		int32_t tid = (int32_t)sm_cursor_u32(&raw);
		return raw.failed ? NULL : switch_to(replay, &sample->stamp, -1, tid, true);
	}
	/* If the record of a switch was lost, a sample says as well who runs. */
	if (stream && stream->waiting)
		return switch_to(replay, &sample->stamp, sample->stamp.pid, sample->stamp.tid, false);
	return NULL;
}

static void note_task(struct sm_pt_replay *replay, const struct sm_perf_record *record,
		      const struct sm_perf_stamp *stamp)
{
	struct sm_perf_comm comm = { 0 };
	struct sm_perf_task task = { 0 };
	bool is_comm = record->type == PERF_RECORD_COMM;

	if (!(is_comm ? sm_perf_decode_comm(record, &comm) : sm_perf_decode_task(record, &task)))
		return;

	struct sm_pt_thread *thread = sm_pt_threads_find(&replay->threads, is_comm ? comm.tid : task.tid, stamp->cpu);
	struct sm_pt_stream *stream = stream_of_cpu(replay, stamp);
	if (!thread)
		return;
	if (!is_comm)
		sm_pt_history_clear(&thread->history);
	else if (comm.is_exec)
		sm_pt_history_forget_calls(&thread->history);
	/* A thread that exits is not recorded as switched out. */
	if (record->type == PERF_RECORD_EXIT && stream && stream->source.thread == thread && replay->container->timed &&
	    replay->container->info[SM_PT_SWITCH_SOURCE] == SM_PT_SWITCH_PER_TASK)
		stream->running = false;
}

struct sm_error *sm_pt_replay_note(struct sm_pt_replay *replay, const struct sm_perf_record *record,
				   const struct sm_perf_stamp *stamp, const struct sm_perf_sample *sample)
{
	struct sm_cursor body = record->body;

	if (sample)
		return note_sample(replay, sample);
	switch (record->type) {
	case PERF_RECORD_ITRACE_START: {
		int32_t pid = (int32_t)sm_cursor_u32(&body), tid = (int32_t)sm_cursor_u32(&body);

		return switch_to(replay, stamp, pid, tid, false);
	}
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return note_switch(replay, record, stamp);
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		note_task(replay, record, stamp);
		return NULL;
	default:
		return NULL;
	}
}

/* Stops before the gap that ends the window, which would clear what the sample is to get. */
static struct sm_error *play_window(struct sm_pt_replay *replay, struct sm_pt_stream *stream, struct sm_trace_sink sink)
{
	sm_pt_history_forget(&stream->source.thread->history);
	while (stream->flow) {
		for (const struct sm_pt_edge *edge = stream->edges.next; edge < stream->edges.end; edge++)
			if (edge->kind != SM_PT_GAP || edge->gap != SM_PT_GAP_EXPECTED)
				SM_TRY(play_edge(replay, stream, edge, sink));
		SM_TRY(refill(replay, stream, UINT64_MAX));
	}
	return NULL;
}

struct sm_error *sm_pt_replay_sample(struct sm_pt_replay *replay, const struct sm_perf_record *record,
				     const struct sm_perf_stamp *stamp, struct sm_trace_sink sink)
{
	const uint8_t *start = record->start;
	struct sm_pt_buffer buffer = { .cpu = stamp->cpu, .tid = stamp->tid, .records = { &start, 1, 1 } };
	struct sm_pt_stream stream;
	struct sm_error *error = open_stream(replay, &buffer, &stream);

	if (!error)
		error = play_window(replay, &stream, sink);
	sm_pt_flow_free(stream.flow);
	return error;
}

struct sm_error *sm_pt_replay_rest(struct sm_pt_replay *replay, struct sm_trace_sink sink)
{
	replay->may_wait = false;
	sm_vec_each (stream, &replay->streams)
		SM_TRY(stop_waiting(replay, stream));
	return play_all(replay, UINT64_MAX, sink);
}

void sm_pt_replay_clear(struct sm_pt_replay *replay)
{
	sm_vec_each (stream, &replay->streams)
		sm_pt_flow_free(stream->flow);
	sm_vec_clear(&replay->streams);
	sm_vec_clear(&replay->heap);
	sm_pt_threads_clear(&replay->threads);
}
#endif
