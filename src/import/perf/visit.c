/* Names the addresses of single samples. */
#include "import/perf/build.h"
#include "import/perf/order.h"
#include "import/perf/stack.h"
#include "import/perf/weights.h"

/* What the machine says about a thread at a moment. Traced samples come in long runs of both. */
struct surroundings {
	int32_t pid, tid;
	uint64_t moment;
	const struct sm_space *user, *kernel; /* NULL at first */
	const char *thread_name;
	char spare[16];
};

struct visit {
	struct sm_session *session;
	struct sm_sample_visitor visitor;
	struct sm_resolver *resolver;
	struct sm_stack_reader reader;
	struct sm_stack *stack;
	struct sm_weights weights;
	struct surroundings around;
	struct sm_sample sample; /* reused, as zeroing one takes longer than printing it */
	SM_VEC(struct sm_sample_frame) frames;
	SM_VEC(struct sm_sample_branch) branches;
	uint64_t cuts[SM_UNWIND_END_COUNT];
};

static void visit_clear(struct visit *visit)
{
	sm_resolver_free(visit->resolver);
	sm_stack_reader_clear(&visit->reader);
	free(visit->stack);
	sm_weights_clear(&visit->weights);
	sm_vec_clear(&visit->frames);
	sm_vec_clear(&visit->branches);
}

/* @level 0 is the real function. */
static inline struct sm_sample_frame named(const struct visit *visit, const struct sm_resolver_line *line, size_t level)
{
	const struct sm_profile *profile = visit->session->reading->profile;

	const struct sm_frame *frame = sm_profile_frame(profile, sm_resolved_frame(visit->resolver, line, level));

	return (struct sm_sample_frame){
		.address = line->address,
		.symbol = frame->flags & SM_FRAME_UNKNOWN ? NULL : sm_profile_string(profile, frame->name),
		.module = frame->module ? sm_profile_string(profile, frame->module) : NULL,
		.symbol_offset = line->symbol_offset,
		.flags = frame->flags,
	};
}

static void look_around(struct visit *visit, const struct sm_perf_stamp *stamp, uint64_t moment)
{
	const struct sm_machine *machine = visit->session->machine;
	struct surroundings *around = &visit->around;

	if (around->user && around->moment == moment && around->pid == stamp->pid && around->tid == stamp->tid)
		return;
	*around = (struct surroundings){ stamp->pid, stamp->tid, moment, sm_machine_space(machine, stamp->pid, moment),
					 sm_machine_space(machine, SM_KERNEL_PID, moment) };
	around->thread_name = sm_session_thread_name(visit->session, stamp->tid, moment, around->spare);
}

static inline struct sm_error *name_alone(struct visit *visit, uint64_t address, struct sm_sample_frame *frame)
{
	const struct surroundings *around = &visit->around;
	const struct sm_resolver_line *line;
	bool is_kernel = address >> 63;

	SM_TRY(sm_resolve(visit->resolver, is_kernel ? around->kernel : around->user, address,
			  is_kernel ? SM_ADDRESS_KERNEL : 0, around->moment, &line));
	*frame = named(visit, line, 0);
	return NULL;
}

static struct sm_error *name_stack(struct visit *visit, const struct sm_perf_sample *sample, uint64_t moment)
{
	const struct sm_space *user = visit->around.user, *kernel = visit->around.kernel;
	const struct sm_stack *stack = visit->stack;

	SM_TRY(sm_stack_read(&visit->reader, sample, user, visit->stack));
	visit->cuts[visit->reader.end]++;
	visit->frames.count = 0;
	for (size_t i = 0; i < stack->count; i++) {
		const struct sm_resolver_line *line;

		SM_TRY(sm_resolve(visit->resolver, stack->kinds[i] & SM_ADDRESS_KERNEL ? kernel : user,
				  stack->addresses[i], stack->kinds[i], moment, &line));
		SM_TRY(sm_vec_reserve(&visit->frames, visit->frames.count + line->count));
		for (size_t level = line->count; level--;)
			visit->frames.items[visit->frames.count++] = named(visit, line, level);
	}
	if (stack->is_cut)
		SM_TRY(sm_vec_push(&visit->frames,
				   (struct sm_sample_frame){ .symbol = SM_CUT_FRAME_NAME, .flags = SM_FRAME_CUT }));
	return NULL;
}

static struct sm_error *name_branches(struct visit *visit, const struct sm_perf_sample *sample)
{
	SM_TRY(sm_vec_resize(&visit->branches, sample->branches.count / 3));
	for (size_t i = 0; i < visit->branches.count; i++) {
		struct sm_sample_branch *branch = &visit->branches.items[i];
		uint64_t flags = sm_word(&sample->branches, 3 * i + 2);

		SM_TRY(name_alone(visit, sm_word(&sample->branches, 3 * i), &branch->from));
		SM_TRY(name_alone(visit, sm_word(&sample->branches, 3 * i + 1), &branch->to));
		branch->flags = flags & 0xf; /* sm_branch_flag follows the kernel's bits */
		branch->cycles = flags >> 4 & 0xffff;
	}
	return NULL;
}

static void describe(struct sm_sample *sample, const struct sm_perf_sample *raw, const char *thread_name)
{
	sample->thread_name = thread_name;
	sample->pid = raw->stamp.pid;
	sample->tid = raw->stamp.tid;
	sample->cpu = raw->stamp.cpu;
	sample->has_time = raw->fields & PERF_SAMPLE_TIME;
	sample->has_period = raw->period || raw->fields & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ);
	sample->has_addr = raw->fields & PERF_SAMPLE_ADDR;
	sample->time = raw->stamp.time;
	if (!sample->has_addr)
		sample->addr = (struct sm_sample_frame){ 0 };
}

static struct sm_error *visit_sample(void *context, const struct sm_perf_sample *raw, uint64_t moment)
{
	struct visit *visit = context;
	struct sm_session *session = visit->session;
	const struct sm_filter *filter = &session->reading->opts->filter;
	struct sm_sample *sample = &visit->sample;

	look_around(visit, &raw->stamp, moment);
	describe(sample, raw, visit->around.thread_name);
	SM_TRY(sm_weigh(&visit->weights, session, raw, moment));
	if (!sm_filter_keeps(filter, sample->pid, sample->tid, sample->cpu, sample->thread_name) ||
	    !sm_filter_keeps_time(filter, sample->time))
		return NULL;
	SM_TRY(name_stack(visit, raw, moment));
	visit->branches.count = 0;
	if (raw->branches.count)
		SM_TRY(name_branches(visit, raw));
	if (sample->has_addr)
		SM_TRY(name_alone(visit, raw->addr, &sample->addr));
	sample->has_call_path =
		raw->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) || visit->stack->count > 1;
	sample->frames = visit->frames.items;
	sample->frame_count = visit->frames.count;
	sample->branches = visit->branches.items;
	sample->branch_count = visit->branches.count;
	sm_vec_each (weight, &visit->weights.list) {
		sample->event = session->file->events.items[weight->event].name;
		sample->period = weight->value;
		SM_TRY(visit->visitor.visit(visit->visitor.context, sample));
	}
	return NULL;
}

struct sm_error *sm_visit_samples(struct sm_session *session, struct sm_sample_visitor visitor)
{
	SM_SCOPED(visit) visit = { .session = session, .visitor = visitor, .reader.session = session };

	SM_TRY_ALLOC(visit.stack = calloc(1, sizeof(*visit.stack)));
	SM_TRY(sm_resolver_new(session, NULL, &visit.resolver));
	SM_TRY(sm_session_in_order(session, (struct sm_ordered_visitor){ visit_sample, &visit }));
	return sm_stack_warn(visit.cuts, &session->reading->profile->warnings);
}
