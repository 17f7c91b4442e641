#include <math.h>
#include <stackmeter/meter.h>
#include <sys/mman.h>

#include "api/boundary.h"
#include "api/wording.h"
#include "pmu/count/counters.h"

struct sm_meter {
	struct sm_arena arena;
	struct sm_host *host;
	struct sm_target *target;
	struct sm_plan *plan;
	struct sm_warnings warnings;   /* the plan's, reworded */
	struct sm_meter_event *events; /* as in the plan's `shown` */
	sm_names metric_names;	       /* each once, though core types have a formula each */

	struct sm_counters *counters; /* NULL while closed */
	pid_t *opener;		      /* of the counters, in a page of its own */
	struct sm_snapshot from, to;
	bool is_running;
	uint64_t from_ns, to_ns, earlier_ns; /* the last: in windows before this one */
};
SM_DEFINE_AUTO(sm_meter)

struct sm_error *sm_meter_threads(int pid, int **threads, size_t *count)
{
	SM_AUTO(sm_target) *target = calloc(1, sizeof(*target));

	SM_TRY_ALLOC(target);
	SM_TRY(sm_target_add_process(target, pid ?: getpid()));
	SM_TRY_ALLOC(*threads = calloc(target->threads.count, sizeof(**threads)));
	*count = target->threads.count;
	for (size_t i = 0; i < *count; i++)
		(*threads)[i] = target->threads.items[i].tid;
	return NULL;
}

static struct sm_error *choose_target(struct sm_meter *meter, const struct sm_meter_opts *opts)
{
	struct sm_target_opts wanted = { .cpus = opts->cpus, .all_cpus = true };

	SM_API_TRY(sm_target_new(sm_kernel_host(), &wanted, 0, &meter->target));
	if (!opts->thread_count)
		return NULL;
	meter->target->kind = SM_TARGET_THREADS;
	meter->target->cpus_matter = opts->cpus;
	meter->target->inherit = opts->flags & SM_METER_INHERIT;
	meter->target->whole_processes = opts->thread_count > 1; /* so one that ends meanwhile is no error */
	meter->target->threads.count = 0;
	for (size_t i = 0; i < opts->thread_count; i++) {
		int tid = opts->threads[i] ?: gettid();
		bool is_repeat = false;

		if (tid < 0)
			return sm_error_new(SM_ERROR_USAGE, "%d is not a thread id", tid);
		sm_vec_each (earlier, &meter->target->threads)
			is_repeat |= earlier->tid == tid;
		if (!is_repeat)
			SM_TRY(sm_vec_push(&meter->target->threads, (struct sm_thread_id){ tid, tid }));
	}
	return NULL;
}

static struct sm_error *make_plan(struct sm_meter *meter, const struct sm_meter_opts *opts)
{
	struct sm_plan_opts plan = { .pmu = opts->pmu, .system_wide = !opts->thread_count };
	SM_AUTO_FREE sm_cpus online = { 0 };
	sm_names paths;

	SM_TRY(sm_cpus_online(sm_kernel_host(), &online));
	SM_TRY(sm_api_keep(&meter->arena, &plan.pmu));
	SM_TRY(sm_api_keep_list(&meter->arena, opts->events, &plan.events));
	SM_TRY(sm_api_keep_list(&meter->arena, opts->metrics, &plan.selected));
	SM_TRY(sm_api_keep_list(&meter->arena, opts->formulas, &plan.definitions));
	SM_TRY(sm_api_keep_list(&meter->arena, opts->metric_paths, &paths));
	plan.some_cpus = meter->target->cpus.count < online.count;
	plan.default_metrics = !plan.events.count;
	SM_API_TRY(sm_host_new(sm_kernel_host(), &paths, &meter->host));
	SM_API_TRY(sm_plan_new(meter->host, &plan, &meter->plan));
	return sm_api_warnings(&meter->plan->warnings, &meter->warnings);
}

static struct sm_error *describe_event(struct sm_meter *meter, const struct sm_event_spec *spec,
				       struct sm_meter_event *event)
{
	const struct sm_pmu *pmu = spec->pmu ?: spec->only_on;
	int *cpus = sm_api_array(&meter->arena, meter->target->cpus.count, sizeof(*cpus));

	SM_TRY_ALLOC(cpus);
	*event = (struct sm_meter_event){ spec->name, spec->unit, cpus, 0 };
	if (!meter->target->cpus_matter) {
		cpus[event->cpu_count++] = -1;
		return NULL;
	}
	sm_vec_each (cpu, &meter->target->cpus)
		if (spec->tool ? !event->cpu_count : !pmu || !pmu->cpus.count || sm_cpus_has(&pmu->cpus, *cpu))
			cpus[event->cpu_count++] = *cpu;
	return NULL;
}

static struct sm_error *describe_plan(struct sm_meter *meter)
{
	const struct sm_plan *plan = meter->plan;

	SM_TRY_ALLOC(meter->events = sm_api_array(&meter->arena, plan->shown.count, sizeof(*meter->events)));
	for (size_t i = 0; i < plan->shown.count; i++)
		SM_TRY(describe_event(meter, &plan->events.specs.items[plan->shown.items[i]], &meter->events[i]));
	sm_vec_each (metric, &plan->metrics) {
		bool is_repeat = false;

		sm_vec_each (name, &meter->metric_names)
			is_repeat |= !strcmp(*name, metric->formula.name);
		if (!is_repeat)
			SM_TRY(sm_vec_push(&meter->metric_names, metric->formula.name));
	}
	return NULL;
}

/* A child in a new PID namespace may have its parent's pid, so the kernel is asked to zero the page at a fork. */
static struct sm_error *map_opener(struct sm_meter *meter)
{
	void *page = mmap(NULL, sizeof(*meter->opener), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	SM_TRY_ALLOC(page != MAP_FAILED);
	madvise(page, sizeof(*meter->opener), MADV_WIPEONFORK);
	meter->opener = page;
	return NULL;
}

/* A forked child shares the open counters, so to start or stop them there would do so for the parent too. */
static bool is_inherited(const struct sm_meter *meter)
{
	return meter->counters && *meter->opener != getpid();
}

struct sm_error *sm_meter_new(const struct sm_meter_opts *opts, struct sm_meter **out)
{
	SM_API_LOCALE;
	SM_AUTO(sm_meter) *meter = calloc(1, sizeof(*meter));
	struct sm_meter_opts known = { 0 };

	SM_TRY_ALLOC(meter);
	SM_TRY(sm_api_options(&known, sizeof(known), opts));
	SM_TRY(sm_api_flags(known.flags, SM_METER_INHERIT));
	SM_TRY(map_opener(meter));
	SM_TRY(choose_target(meter, &known));
	SM_TRY(make_plan(meter, &known));
	SM_TRY(describe_plan(meter));
	*out = SM_TAKE(meter);
	return NULL;
}

const struct sm_meter_event *sm_meter_event(const struct sm_meter *meter, size_t index)
{
	return index < meter->plan->shown.count ? &meter->events[index] : NULL;
}

const char *sm_meter_metric_name(const struct sm_meter *meter, size_t index)
{
	return index < meter->metric_names.count ? meter->metric_names.items[index] : NULL;
}

const char *sm_meter_warning(const struct sm_meter *meter, size_t index)
{
	return sm_api_warning(&meter->warnings, index);
}

struct sm_error *sm_meter_open(struct sm_meter *meter)
{
	if (meter->counters)
		return NULL;
	*meter->opener = getpid();
	return sm_api_error(sm_counters_open(meter->plan, meter->target, &meter->counters));
}

static struct sm_error *check_open(const struct sm_meter *meter)
{
	return meter->counters ? NULL : sm_error_new(SM_ERROR_USAGE, "the counters are not open");
}

/* A failed read must not spoil the snapshot that was there. */
static struct sm_error *take_snapshot(const struct sm_meter *meter, struct sm_snapshot *snapshot)
{
	SM_SCOPED(sm_snapshot) fresh = { 0 };
	struct sm_snapshot old = *snapshot;

	SM_TRY(sm_counters_read(meter->counters, &fresh));
	*snapshot = fresh;
	fresh = old;
	return NULL;
}

struct sm_error *sm_meter_update(struct sm_meter *meter)
{
	SM_TRY(check_open(meter));
	if (!meter->is_running)
		return NULL;
	SM_TRY(take_snapshot(meter, &meter->to));
	meter->to_ns = sm_monotonic_ns();
	return NULL;
}

struct sm_error *sm_meter_enable(struct sm_meter *meter)
{
	if (is_inherited(meter))
		return sm_error_new(SM_ERROR_USAGE,
				    "these counters were opened before a fork, and only the parent can enable them; "
				    "make new ones in the child");
	SM_TRY(sm_meter_update(meter));
	SM_TRY(sm_vec_resize(&meter->from.counts, meter->to.counts.count));
	for (size_t i = 0; i < meter->to.counts.count; i++)
		meter->from.counts.items[i] = meter->to.counts.items[i];
	meter->earlier_ns += meter->to_ns - meter->from_ns;
	meter->from_ns = meter->to_ns = sm_monotonic_ns();
	SM_TRY(sm_counters_enable(meter->counters, true));
	meter->is_running = true;
	return NULL;
}

struct sm_error *sm_meter_disable(struct sm_meter *meter)
{
	SM_TRY(check_open(meter));
	if (!is_inherited(meter))
		SM_TRY(sm_counters_enable(meter->counters, false));
	SM_TRY(sm_meter_update(meter));
	meter->is_running = false;
	return NULL;
}

static struct sm_error *find_place(const int *ids, size_t count, const char *kind, int id, size_t *place)
{
	if (id == SM_METER_ALL) {
		*place = SM_EVERY;
		return NULL;
	}
	for (*place = 0; *place < count; ++*place)
		if (ids[*place] == id)
			return NULL;
	return sm_error_new(SM_ERROR_NOT_FOUND, "%s %d is not counted; %s %d is", kind, id, kind, ids[0]);
}

static struct sm_error *find_window(const struct sm_meter *meter, int cpu, int thread, struct sm_window *window)
{
	const struct sm_counters *counters = meter->counters;

	SM_TRY(check_open(meter));
	*window = (struct sm_window){ counters,
				      &meter->from,
				      &meter->to,
				      .seconds = (double)(meter->to_ns - meter->from_ns) / 1e9,
				      .user_seconds = NAN,
				      .system_seconds = NAN };
	SM_TRY(find_place(counters->cpus.items, counters->cpus.count, "CPU", cpu, &window->cpu));
	return find_place(counters->threads.items, counters->threads.count, "thread", thread, &window->thread);
}

static struct sm_error *find_event(const struct sm_meter *meter, size_t event, uint32_t *place)
{
	if (!sm_meter_event(meter, event))
		return sm_error_new(SM_ERROR_NOT_FOUND, "no event %zu", event);
	*place = meter->plan->shown.items[event];
	return NULL;
}

struct sm_error *sm_meter_count(const struct sm_meter *meter, size_t event, int cpu, int thread, double *value)
{
	struct sm_window window;
	uint32_t place;

	SM_TRY(find_event(meter, event, &place));
	SM_TRY(find_window(meter, cpu, thread, &window));
	*value = sm_window_event(&window, place).scaled;
	return NULL;
}

/* On a hybrid CPU, the formula of the core type that ran; where several did, they have no common value. */
struct sm_error *sm_meter_metric(const struct sm_meter *meter, const char *name, int cpu, int thread, double *value)
{
	struct sm_window window;
	size_t known = 0, ran = 0;
	double found = NAN;

	sm_vec_each (metric, &meter->plan->metrics) {
		if (strcasecmp(metric->formula.name, name) != 0)
			continue;
		known++;
		SM_TRY(find_window(meter, cpu, thread, &window));

		double own = sm_window_has_metric(&window, metric) ? sm_window_metric(&window, metric) : NAN;
		if (!isnan(own))
			found = ran++ ? NAN : own;
	}
	if (!known)
		return sm_error_new(SM_ERROR_NOT_FOUND, "the metric '%s' is not among those being counted", name);
	*value = found;
	return NULL;
}

struct sm_error *sm_meter_read(const struct sm_meter *meter, size_t event, int cpu, int thread,
			       struct sm_meter_reading *reading)
{
	SM_SCOPED(sm_snapshot) snapshot = { 0 };
	struct sm_window window;
	uint32_t place;

	SM_TRY(find_event(meter, event, &place));
	SM_TRY(find_window(meter, cpu, thread, &window));
	if (cpu == SM_METER_ALL || thread == SM_METER_ALL)
		return sm_error_new(SM_ERROR_NOT_FOUND, "a reading is of one CPU and one thread");
	if (meter->plan->events.specs.items[place].tool == SM_TOOL_DURATION_TIME) {
		uint64_t ns =
			meter->earlier_ns + (meter->is_running ? sm_monotonic_ns() : meter->to_ns) - meter->from_ns;

		*reading = (struct sm_meter_reading){ ns, ns, ns };
		return NULL;
	}

	/* Only the descriptors of that CPU and thread. */
	struct sm_counters row = *meter->counters;
	row.fds += sm_counters_slot(meter->counters, 0, window.cpu, window.thread);
	row.cpus.count = row.threads.count = 1;
	if (row.fds[place] < 0)
		return sm_error_new(SM_ERROR_NOT_FOUND, "%s is not counted on CPU %d for thread %d",
				    meter->events[event].name, cpu, thread);
	SM_TRY(sm_counters_read(&row, &snapshot));

	struct sm_count count = snapshot.counts.items[place];
	*reading = (struct sm_meter_reading){ count.value, count.enabled, count.running };
	return NULL;
}

void sm_meter_close(struct sm_meter *meter)
{
	sm_counters_free(SM_TAKE(meter->counters));
	sm_snapshot_clear(&meter->from);
	sm_snapshot_clear(&meter->to);
	meter->is_running = false;
	meter->from_ns = meter->to_ns = meter->earlier_ns = 0;
}

void sm_meter_free(struct sm_meter *meter)
{
	if (!meter)
		return;
	sm_meter_close(meter);
	if (meter->opener)
		munmap(meter->opener, sizeof(*meter->opener));
	sm_vec_clear(&meter->metric_names);
	sm_warnings_clear(&meter->warnings);
	sm_plan_free(meter->plan);
	sm_target_free(meter->target);
	sm_host_free(meter->host);
	sm_arena_clear(&meter->arena);
	free(meter);
}
