/* From two snapshots to counts that are corrected for multiplexing, and to metrics. */
#include <math.h>

#include "pmu/count/counters.h"

static struct sm_count count_at(const struct sm_snapshot *snapshot, size_t slot)
{
	return snapshot && slot < snapshot->counts.count ? snapshot->counts.items[slot] : (struct sm_count){ 0 };
}

static struct sm_count change_at(const struct sm_window *window, size_t slot)
{
	struct sm_count from = count_at(window->from, slot), to = count_at(window->to, slot);

	if (to.enabled < from.enabled || to.running < from.running)
		return (struct sm_count){ 0 };
	/* The kernel derives topdown-* counts from fractions, so they can step back a little. */
	return (struct sm_count){ to.value - SM_MIN(from.value, to.value), to.enabled - from.enabled,
				  to.running - from.running };
}

static uint64_t longest_run(const struct sm_window *window, size_t row, const struct sm_pmu *pmu)
{
	const struct sm_event_list *events = &window->counters->plan->events;
	uint64_t longest = 0;

	for (size_t i = 0; i < events->specs.count; i++)
		if (events->specs.items[i].pmu == pmu)
			longest = SM_MAX(longest, change_at(window, row + i).running);
	return longest;
}

/*
 * On a hybrid CPU a thread's event is enabled all the time, but can run only on its own core type, so the usual scaling
 * would count the time on the other type twice. Instead, the enabled time is shared out by how long each type's events
 * ran. If some type has no events, only the differences between groups can be corrected.
 */
static double time_on_core_type(const struct sm_window *window, size_t row, const struct sm_pmu *pmu, uint64_t enabled)
{
	const struct sm_plan *plan = window->counters->plan;
	const struct sm_pmus *pmus = plan->host->pmus;
	double own = (double)longest_run(window, row, pmu), all = 0;

	for (const struct sm_pmu *core = pmus->list.items; core < pmus->list.items + pmus->core_count; core++) {
		bool is_counted = false;

		sm_vec_each (spec, &plan->events.specs)
			is_counted |= spec->pmu == core;
		if (!is_counted)
			return own;
		all += (double)longest_run(window, row, core);
	}
	return all > 0 ? (double)enabled * (own / all) : (double)enabled;
}

/* For how long the event could have run, had it not shared its counter. */
static double possible_time(const struct sm_window *window, size_t event, size_t cpu, size_t thread)
{
	const struct sm_counters *counters = window->counters;
	const struct sm_plan *plan = counters->plan;
	const struct sm_event_spec *spec = &plan->events.specs.items[event];
	size_t row = sm_counters_slot(counters, 0, cpu, thread), own_clock = plan->events.specs.count;
	struct sm_count change = change_at(window, row + event);
	const struct sm_pmu *pmu = spec->pmu ?: spec->only_on;

	if (!pmu || !(pmu->is_core || pmu->is_uncore))
		return (double)(counters->columns > own_clock ? change.running : change.enabled);
	if (counters->columns > own_clock)
		return (double)change_at(window, row + own_clock).running;
	if (counters->cpus.items[cpu] < 0 && pmu->is_core && plan->host->pmus->core_count > 1)
		return time_on_core_type(window, row, pmu, change.enabled);
	return (double)change.enabled;
}

static struct sm_event_reading read_tool(const struct sm_window *window, enum sm_tool_event tool)
{
	double seconds = tool == SM_TOOL_DURATION_TIME ? window->seconds
			 : tool == SM_TOOL_USER_TIME   ? window->user_seconds
						       : window->system_seconds;
	uint64_t elapsed = window->seconds > 0 ? (uint64_t)llround(window->seconds * 1e9) : 0;
	uint64_t value = seconds > 0 ? (uint64_t)llround(seconds * 1e9) : 0;

	return (struct sm_event_reading){ true, { value, elapsed, elapsed }, isnan(seconds) ? NAN : (double)value, 1 };
}

struct sum {
	struct sm_event_reading reading;
	double possible, possible_where_it_ran;
	bool ever_ran;
};

static void add_place(const struct sm_window *window, size_t event, size_t cpu, size_t thread, struct sum *sum)
{
	size_t slot = sm_counters_slot(window->counters, event, cpu, thread);

	if (window->counters->fds[slot] < 0)
		return;

	struct sm_count change = change_at(window, slot);
	double possible = fmax(possible_time(window, event, cpu, thread), (double)change.running);
	sum->reading.present = true;
	sum->reading.raw.value += change.value;
	sum->reading.raw.enabled += change.enabled;
	sum->reading.raw.running += change.running;
	sum->possible += possible;
	sum->ever_ran |= count_at(window->to, slot).running > 0;
	if (!change.running)
		return;
	sum->reading.scaled += (double)change.value * (possible / (double)change.running);
	sum->possible_where_it_ran += possible;
}

static struct sum sum_event(const struct sm_window *window, size_t event)
{
	const struct sm_counters *counters = window->counters;
	bool all_cpus = window->cpu == SM_EVERY, all_threads = window->thread == SM_EVERY;
	size_t cpu_end = all_cpus ? counters->cpus.count : window->cpu + 1;
	size_t thread_end = all_threads ? counters->threads.count : window->thread + 1;
	struct sum sum = { 0 };

	for (size_t thread = all_threads ? 0 : window->thread; thread < thread_end; thread++)
		for (size_t cpu = all_cpus ? 0 : window->cpu; cpu < cpu_end; cpu++)
			add_place(window, event, cpu, thread, &sum);
	sum.reading.share = sum.possible > 0 ? (double)sum.reading.raw.running / sum.possible : 1;
	if (sum.possible_where_it_ran > 0) /* a thread whose turn never came is taken to be like the others */
		sum.reading.scaled *= sum.possible / sum.possible_where_it_ran;
	else /* 0 is known only if there was nothing to count, as while a thread sleeps */
		sum.reading.scaled = sum.possible == 0 && sum.ever_ran ? 0 : NAN;
	return sum;
}

struct sm_event_reading sm_window_event(const struct sm_window *window, size_t event)
{
	enum sm_tool_event tool = window->counters->plan->events.specs.items[event].tool;

	return tool ? read_tool(window, tool) : sum_event(window, event).reading;
}

double sm_window_input(const struct sm_window *window, const struct sm_plan_input *input)
{
	enum sm_tool_event tool = window->counters->plan->events.specs.items[input->events[0]].tool;
	double total = 0;
	bool any = false;

	if (tool)
		return read_tool(window, tool).scaled / 1e9;
	if (input->is_unseen)
		return NAN;
	for (size_t i = 0; i < input->event_count; i++) {
		struct sum sum = sum_event(window, input->events[i]);

		/* A core type that was never visited adds nothing. */
		if (isnan(sum.reading.scaled) && sum.possible == 0)
			continue;
		total += sum.reading.scaled;
		any = true;
	}
	return any ? total : NAN;
}

double sm_window_metric(const struct sm_window *window, const struct sm_plan_metric *metric)
{
	const struct sm_program *program = &metric->formula.program;
	double inputs[SM_PROGRAM_MAX_STEPS];

	for (size_t i = 0; i < program->input_count; i++)
		inputs[i] = sm_window_input(window, &metric->inputs[i]);
	return sm_program_run_strictly(program, inputs);
}

bool sm_window_has_metric(const struct sm_window *window, const struct sm_plan_metric *metric)
{
	for (size_t i = 0; i < metric->formula.program.input_count; i++) {
		bool present = false;

		for (size_t j = 0; j < metric->inputs[i].event_count; j++)
			present |= sm_window_event(window, metric->inputs[i].events[j]).present;
		if (!present)
			return false;
	}
	return true;
}
