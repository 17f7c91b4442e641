#include "pt/synth.h"

#ifdef SM_HAVE_LIBIPT
#include "base/intern.h"

enum {
	MIN_SLICES = 192, /* as many as the finest timeline has */
	MAX_CENSUS_RUNS = 1 << 16,
	MAX_CENSUS_WORDS = 1 << 20,
};

#define KIND(name) (1U << SM_PT_##name)

static struct sm_error *add_event(struct sm_perf_file *file, const struct sm_pt_container *container, const char *name,
				  struct perf_event_attr attr, struct sm_perf_sample *sample)
{
	SM_SCOPED(sm_buf) unique = { 0 };

	attr.type = PERF_TYPE_HARDWARE;
	attr.size = sizeof(attr);
	attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD |
			    (container->timed ? PERF_SAMPLE_TIME : 0) |
			    (container->info[SM_PT_PER_CPU] ? PERF_SAMPLE_CPU : 0);
	attr.exclude_user = container->attr.exclude_user;
	attr.exclude_kernel = container->attr.exclude_kernel;
	attr.exclude_hv = container->attr.exclude_hv;
	sm_vec_each (event, &file->header.events)
		if (!unique.size && event->name && !strcmp(event->name, name))
			sm_buf_puts(&unique, "traced-");
	sm_buf_puts(&unique, name);
	SM_TRY(sm_buf_check(&unique));
	*sample = (struct sm_perf_sample){
		.fields = attr.sample_type,
		.period = 1,
		.raw = sm_cursor_of(NULL, 0, false),
		.stack = sm_cursor_of(NULL, 0, false),
		.aux = sm_cursor_of(NULL, 0, false),
	};
	return sm_perf_add_event(&file->header, &attr, unique.data, &sample->event);
}

static struct sm_error *init_branches(struct sm_pt_synth *synth, const struct sm_pt_container *container,
				      struct sm_perf_file *file)
{
	const struct sm_itrace *itrace = synth->itrace;
	struct perf_event_attr attr = { .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_ADDR };

	if (itrace->calls)
		synth->branch_kinds |= KIND(CALL) | KIND(FAR_CALL) | KIND(INTERRUPT);
	if (itrace->returns)
		synth->branch_kinds |= KIND(RETURN) | KIND(FAR_RETURN) | KIND(BEGIN);
	if (!synth->branch_kinds)
		synth->branch_kinds = KIND(SYNC) - 1;
	SM_TRY(add_event(file, container, "branches", attr, &synth->branch));
	synth->branch_event = synth->branch.event;
	return NULL;
}

static void init_census(struct sm_pt_census *census, const struct sm_trace_opts *opts,
			const struct sm_pt_container *container)
{
	uint64_t most = (container->last_time - container->first_time) / MIN_SLICES;

	census->slice_ns = most ? 1ULL << (63 - __builtin_clzll(most)) : 1;
	if (opts->by_time) {
		census->cuts[0] = opts->from_time;
		census->cuts[1] = opts->to_time + 1;
	}
}

static struct sm_error *init_instructions(struct sm_pt_synth *synth, const struct sm_trace_opts *opts,
					  const struct sm_pt_container *container, struct sm_perf_file *file)
{
	const struct sm_itrace *itrace = synth->itrace;
	struct perf_event_attr attr = { .config = PERF_COUNT_HW_INSTRUCTIONS };

	synth->period_is_time = itrace->unit != SM_ITRACE_INSTRUCTIONS;
	if (synth->period_is_time && !container->timed)
		return sm_error_new(
			SM_ERROR_USAGE,
			"%s: its trace has no timestamps, so give --itrace a period in instructions, as in i1000i",
			file->header.name);
	synth->period = itrace->unit == SM_ITRACE_TICKS ? sm_pt_ticks_to_ns(container, itrace->period) : itrace->period;
	synth->period = SM_MAX(synth->period, 1);
	synth->is_exact =
		!opts->for_script && !opts->by_branch && !synth->period_is_time && synth->period == 1 && !itrace->skip;
	init_census(&synth->census, opts, container);

	attr.sample_period = synth->period;
	attr.sample_type = (itrace->made_chain ? PERF_SAMPLE_CALLCHAIN : 0) |
			   (itrace->made_branches ? PERF_SAMPLE_BRANCH_STACK : 0);
	attr.branch_sample_type = itrace->made_branches ? PERF_SAMPLE_BRANCH_ANY : 0;
	SM_TRY(add_event(file, container, "instructions", attr, &synth->instruction));
	synth->instruction_event = synth->instruction.event;
	return NULL;
}

struct sm_error *sm_pt_synth_init(struct sm_pt_synth *synth, const struct sm_itrace *itrace,
				  const struct sm_trace_opts *opts, const struct sm_pt_container *container,
				  struct sm_pt_code *code, struct sm_perf_file *file)
{
	synth->itrace = itrace;
	synth->code = code;
	synth->skip = itrace->skip;
	synth->instruction_event = synth->branch_event = SM_NONE;
	if (itrace->instructions)
		SM_TRY(init_instructions(synth, opts, container, file));
	return itrace->branches ? init_branches(synth, container, file) : NULL;
}

static void set_stamp(struct sm_perf_stamp *stamp, const struct sm_pt_source *source, const struct sm_pt_edge *edge)
{
	stamp->pid = source->thread->pid;
	stamp->tid = source->thread->tid;
	stamp->cpu = source->cpu;
	stamp->time = edge->time;
}

static void set_ip(struct sm_perf_sample *sample, uint64_t ip)
{
	sample->ip = ip;
	sample->misc = sm_pt_is_kernel(ip) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

static bool skips(struct sm_pt_synth *synth)
{
	return synth->skip && synth->skip--;
}

static struct sm_error *emit_branch(struct sm_pt_synth *synth, const struct sm_pt_source *source,
				    const struct sm_pt_edge *edge, struct sm_trace_sink sink)
{
	struct sm_perf_sample *sample = &synth->branch;

	if (skips(synth))
		return NULL;
	set_stamp(&sample->stamp, source, edge);
	set_ip(sample, edge->from ? edge->from : edge->to);
	sample->ip = edge->from;
	sample->addr = edge->to;
	return sink.emit(sink.context, sample);
}

static size_t callers_wanted(const struct sm_itrace *itrace)
{
	return itrace->made_chain ? itrace->made_chain - 1 : 0;
}

static struct sm_error *emit_instruction(struct sm_pt_synth *synth, const struct sm_pt_source *source,
					 const struct sm_pt_edge *edge, uint64_t ip, uint64_t period,
					 struct sm_trace_sink sink)
{
	struct sm_pt_history *history = &source->thread->history;
	struct sm_perf_sample *sample = &synth->instruction;
	uint64_t callers[SM_ITRACE_MAX_STACK];

	if (skips(synth))
		return NULL;
	set_stamp(&sample->stamp, source, edge);
	sample->period = period;
	set_ip(sample, ip);
	if (synth->itrace->made_chain)
		sm_pt_stacks_set_chain(&synth->stacks, callers,
				       sm_pt_history_callers(history, 0, callers, callers_wanted(synth->itrace)),
				       sample);
	if (synth->itrace->made_branches)
		sm_pt_stacks_set_branches(&synth->stacks, history, 0, synth->itrace->made_branches, sample);
	return sink.emit(sink.context, sample);
}

/* A sample weighs the instructions since the one before. */
static struct sm_error *sample_by_time(struct sm_pt_synth *synth, const struct sm_pt_source *source,
				       const struct sm_pt_edge *edge, struct sm_trace_sink sink)
{
	struct sm_pt_thread *thread = source->thread;

	if (edge->time < thread->due) {
		thread->unsampled += edge->instructions;
		return NULL;
	}

	uint64_t period = thread->unsampled + 1;
	thread->unsampled = edge->instructions - 1;
	thread->due = edge->time - edge->time % synth->period + synth->period;
	return emit_instruction(synth, source, edge, edge->start, period, sink);
}

static struct sm_error *sample_by_count(struct sm_pt_synth *synth, struct sm_pt_source *source,
					const struct sm_pt_edge *edge, struct sm_trace_sink sink)
{
	struct sm_pt_thread *thread = source->thread;
	uint64_t index = synth->period - thread->unsampled - 1;

	thread->unsampled += edge->instructions;
	if (index >= edge->instructions)
		return NULL;
	synth->addresses.count = 0;
	SM_TRY(sm_pt_code_list(synth->code, &source->place, edge, &synth->addresses));
	for (; thread->unsampled >= synth->period; thread->unsampled -= synth->period, index += synth->period)
		SM_TRY(emit_instruction(synth, source, edge, synth->addresses.items[index], synth->period, sink));
	return NULL;
}

struct sm_error *sm_pt_synth_flush(struct sm_pt_synth *synth, struct sm_trace_sink sink)
{
	struct sm_pt_census *census = &synth->census;
	struct sm_perf_sample *sample = &synth->instruction;

	sm_vec_each (run, &census->runs) {
		const uint64_t *callers = census->words.items + run->at;

		sample->stamp = run->stamp;
		sample->period = run->repeats;
		/* One sample for each instruction, as a run may cross lines and inlined functions. */
		for (size_t i = 0; i < run->instructions; i++) {
			set_ip(sample, callers[run->callers + i]);
			sm_pt_stacks_set_chain(&synth->stacks, callers, run->callers, sample);
			SM_TRY(sink.emit(sink.context, sample));
		}
	}
	census->runs.count = census->words.count = 0;
	sm_map_clear(&census->index);
	return NULL;
}

static void start_slice(struct sm_pt_census *census, uint64_t time)
{
	census->from_time = time & ~(census->slice_ns - 1);
	census->until_time = census->from_time + census->slice_ns;
	for (size_t i = 0; i < SM_COUNT(census->cuts); i++) {
		if (census->cuts[i] <= time)
			census->from_time = SM_MAX(census->from_time, census->cuts[i]);
		else
			census->until_time = SM_MIN(census->until_time, census->cuts[i]);
	}
}

static struct sm_error *add_run(struct sm_pt_synth *synth, struct sm_pt_source *source, const struct sm_pt_edge *edge)
{
	struct sm_pt_census *census = &synth->census;
	struct sm_pt_counted_run run = { .at = census->words.count, .instructions = edge->instructions };

	set_stamp(&run.stamp, source, edge);
	SM_TRY(sm_vec_reserve(&census->words, run.at + SM_ITRACE_MAX_STACK));
	run.callers = (uint32_t)sm_pt_history_callers(&source->thread->history, 0, census->words.items + run.at,
						      callers_wanted(synth->itrace));
	census->words.count += run.callers;
	SM_TRY(sm_pt_code_list(synth->code, &source->place, edge, &census->words));
	return sm_vec_push(&census->runs, run);
}

static struct sm_error *count_run(struct sm_pt_synth *synth, struct sm_pt_source *source, const struct sm_pt_edge *edge,
				  struct sm_trace_sink sink)
{
	struct sm_pt_census *census = &synth->census;
	uint64_t key, *slot;

	if (edge->time < census->from_time || edge->time >= census->until_time ||
	    census->runs.count >= MAX_CENSUS_RUNS || census->words.count >= MAX_CENSUS_WORDS) {
		SM_TRY(sm_pt_synth_flush(synth, sink));
		start_slice(census, edge->time);
	}
	SM_TRY(sm_pt_history_hash(&source->thread->history, &key));
	key = sm_hash_pair(key + (uintptr_t)source->place.space,
			   sm_key((uint32_t)source->cpu, (uint32_t)source->thread->tid));
	key = sm_hash_pair(sm_hash_u64(key) + edge->start, edge->instructions);

	size_t number = sm_map_get(&census->index, key, 0);
	if (!number) {
		SM_TRY(add_run(synth, source, edge));
		SM_TRY(sm_map_slot(&census->index, key, &slot));
		number = *slot = census->runs.count;
	}
	census->runs.items[number - 1].repeats++;
	return NULL;
}

struct sm_error *sm_pt_synth_edge(struct sm_pt_synth *synth, struct sm_pt_source *source, const struct sm_pt_edge *edge,
				  struct sm_trace_sink sink)
{
	if (synth->instruction_event != SM_NONE && edge->instructions)
		SM_TRY(synth->is_exact	       ? count_run(synth, source, edge, sink)
		       : synth->period_is_time ? sample_by_time(synth, source, edge, sink)
					       : sample_by_count(synth, source, edge, sink));
	return synth->branch_kinds >> edge->kind & 1 ? emit_branch(synth, source, edge, sink) : NULL;
}

void sm_pt_synth_clear(struct sm_pt_synth *synth)
{
	sm_vec_clear(&synth->addresses);
	sm_map_clear(&synth->census.index);
	sm_vec_clear(&synth->census.runs);
	sm_vec_clear(&synth->census.words);
}
#endif
