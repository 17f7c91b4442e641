/* Names the addresses of single samples. */
#include "import/perf/build.h"
#include "import/perf/order.h"
#include "import/perf/stack.h"
#include "import/perf/weights.h"

struct visit {
	struct sm_session *session;
	struct sm_sample_visitor visitor;
	struct sm_resolver *resolver;
	struct sm_stack_reader reader;
	struct sm_stack *stack;
	struct sm_weights weights;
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
static struct sm_sample_frame named(const struct visit *visit, const struct sm_resolver_line *line, size_t level)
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

static struct sm_error *name_alone(struct visit *visit, int32_t pid, uint64_t address, uint64_t moment,
				   struct sm_sample_frame *frame)
{
	const struct sm_resolver_line *line;

	SM_TRY(sm_resolve_alone(visit->resolver, pid, address, moment, &line));
	*frame = named(visit, line, 0);
	return NULL;
}

static struct sm_error *name_stack(struct visit *visit, const struct sm_perf_sample *sample, uint64_t moment)
{
	const struct sm_machine *machine = visit->session->machine;
	const struct sm_space *user = sm_machine_space(machine, sample->stamp.pid, moment);
	const struct sm_space *kernel = sm_machine_space(machine, SM_KERNEL_PID, moment);
	const struct sm_stack *stack = visit->stack;

	SM_TRY(sm_stack_read(&visit->reader, sample, user, visit->stack));
	visit->cuts[visit->reader.end]++;
	visit->frames.count = 0;
	for (size_t i = 0; i < stack->count; i++) {
		const struct sm_resolver_line *line;

		SM_TRY(sm_resolve(visit->resolver, stack->kinds[i] & SM_ADDRESS_KERNEL ? kernel : user,
				  stack->addresses[i], stack->kinds[i], moment, &line));
		for (size_t level = line->count; level--;)
			SM_TRY(sm_vec_push(&visit->frames, named(visit, line, level)));
	}
	if (stack->is_cut)
		SM_TRY(sm_vec_push(&visit->frames,
				   (struct sm_sample_frame){ .symbol = SM_CUT_FRAME_NAME, .flags = SM_FRAME_CUT }));
	return NULL;
}

static struct sm_error *name_branches(struct visit *visit, const struct sm_perf_sample *sample, uint64_t moment)
{
	SM_TRY(sm_vec_resize(&visit->branches, sample->branches.count / 3));
	for (size_t i = 0; i < visit->branches.count; i++) {
		struct sm_sample_branch *branch = &visit->branches.items[i];
		uint64_t flags = sm_word(&sample->branches, 3 * i + 2);

		SM_TRY(name_alone(visit, sample->stamp.pid, sm_word(&sample->branches, 3 * i), moment, &branch->from));
		SM_TRY(name_alone(visit, sample->stamp.pid, sm_word(&sample->branches, 3 * i + 1), moment,
				  &branch->to));
		branch->flags = flags & 0xf; /* sm_branch_flag follows the kernel's bits */
		branch->cycles = flags >> 4 & 0xffff;
	}
	return NULL;
}

static struct sm_error *visit_sample(void *context, const struct sm_perf_sample *raw, uint64_t moment)
{
	struct visit *visit = context;
	struct sm_session *session = visit->session;
	const struct sm_filter *filter = &session->reading->opts->filter;
	char spare[16];
	struct sm_sample sample = {
		.thread_name = sm_session_thread_name(session, raw->stamp.tid, moment, spare),
		.pid = raw->stamp.pid,
		.tid = raw->stamp.tid,
		.cpu = raw->stamp.cpu,
		.has_time = raw->fields & PERF_SAMPLE_TIME,
		.has_period = raw->period || raw->fields & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ),
		.has_addr = raw->fields & PERF_SAMPLE_ADDR,
		.time = raw->stamp.time,
	};

	SM_TRY(sm_weigh(&visit->weights, session->file, raw));
	if (!sm_filter_keeps(filter, sample.pid, sample.tid, sample.cpu, sample.thread_name) ||
	    !sm_filter_keeps_time(filter, sample.time))
		return NULL;
	SM_TRY(name_stack(visit, raw, moment));
	SM_TRY(name_branches(visit, raw, moment));
	if (sample.has_addr)
		SM_TRY(name_alone(visit, sample.pid, raw->addr, moment, &sample.addr));
	sample.has_call_path =
		raw->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER) || visit->stack->count > 1;
	sample.frames = visit->frames.items;
	sample.frame_count = visit->frames.count;
	sample.branches = visit->branches.items;
	sample.branch_count = visit->branches.count;
	sm_vec_each (weight, &visit->weights.list) {
		sample.event = session->file->events.items[weight->event].name;
		sample.period = weight->value;
		SM_TRY(visit->visitor.visit(visit->visitor.context, &sample));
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
