#include "pmu/count/counters.h"

#include <errno.h>

#include "pmu/access.h"
#include "pmu/group.h"

/* A reading is: how many values, time enabled, time running, and the values. */
enum { READ_HEADER = 3 };

static const struct sm_kernel *kernel_of(const struct sm_counters *counters)
{
	return counters->plan->host->pmus->kernel;
}

/* A dummy event whose running time is a thread's time on one CPU. Enabled times also grow on the other CPUs. */
static struct sm_event_spec own_clock(const struct sm_plan *plan)
{
	return (struct sm_event_spec){
		.name = "dummy",
		.attr = { .size = sizeof(struct perf_event_attr),
			  .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .exclude_kernel = 1,
			  .exclude_hv = 1 },
		.leader = (uint32_t)plan->events.specs.count,
	};
}

static struct sm_event_spec spec_of(const struct sm_counters *counters, size_t event)
{
	const struct sm_plan *plan = counters->plan;

	return event < plan->events.specs.count ? plan->events.specs.items[event] : own_clock(plan);
}

static size_t group_end(const struct sm_counters *counters, size_t leader)
{
	const struct sm_event_list *events = &counters->plan->events;

	return leader + (leader < events->specs.count ? sm_group_size(events, leader) : 1);
}

static bool group_runs_on(const struct sm_counters *counters, size_t leader, int cpu)
{
	for (size_t event = leader, end = group_end(counters, leader); event < end; event++) {
		struct sm_event_spec spec = spec_of(counters, event);

		if (spec.tool || (cpu >= 0 && spec.pmu && spec.pmu->cpus.count && !sm_cpus_has(&spec.pmu->cpus, cpu)))
			return false;
	}
	return true;
}

static struct sm_error *open_group(struct sm_counters *counters, const struct sm_target *target, size_t leader,
				   size_t cpu, size_t thread)
{
	const struct sm_thread_id *id = &target->threads.items[thread];
	size_t count = group_end(counters, leader) - leader, failed;
	SM_AUTO_FREE struct perf_event_attr *attrs = calloc(count, sizeof(*attrs));

	SM_TRY_ALLOC(attrs);
	for (size_t i = 0; i < count; i++) {
		attrs[i] = spec_of(counters, leader + i).attr;
		attrs[i].read_format =
			PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		attrs[i].sample_period = attrs[i].freq = attrs[i].precise_ip = 0;
	}
	attrs->inherit = target->inherit && target->kind != SM_TARGET_CPUS && !spec_of(counters, leader).no_inherit;
	attrs->enable_on_exec = target->enable_on_exec;

	struct sm_group_place place = { id->tid, counters->cpus.items[cpu], target->open_flags };
	int result = sm_group_open(kernel_of(counters), attrs, count, place,
				   counters->fds + sm_counters_slot(counters, leader, cpu, thread), &failed);
	if (!result || (result == -ESRCH && target->whole_processes)) /* the thread has just ended */
		return NULL;

	struct sm_event_spec spec = spec_of(counters, leader + failed);
	return sm_event_explain(counters->plan->host->pmus, &spec, id->pid, -result);
}

static struct sm_error *choose_places(struct sm_counters *counters, const struct sm_target *target)
{
	bool whole_cpus = target->kind == SM_TARGET_CPUS;

	sm_vec_each (thread, &target->threads)
		SM_TRY(sm_vec_push(&counters->threads, whole_cpus ? -1 : thread->tid));
	counters->columns = counters->plan->events.specs.count + (!whole_cpus && target->cpus_matter);
	if (!whole_cpus && !target->cpus_matter)
		return sm_vec_push(&counters->cpus, -1);
	sm_vec_each (cpu, &target->cpus)
		SM_TRY(sm_vec_push(&counters->cpus, *cpu));
	return NULL;
}

static size_t slot_count(const struct sm_counters *counters)
{
	return sm_counters_slot(counters, 0, 0, counters->threads.count);
}

struct sm_error *sm_counters_open(const struct sm_plan *plan, const struct sm_target *target, struct sm_counters **out)
{
	SM_AUTO(sm_counters) *counters = calloc(1, sizeof(*counters));

	SM_TRY_ALLOC(counters);
	counters->plan = plan;
	SM_TRY(choose_places(counters, target));
	SM_TRY_ALLOC(counters->fds = calloc(slot_count(counters) + 1, sizeof(int)));
	memset(counters->fds, -1, slot_count(counters) * sizeof(int));
	for (size_t thread = 0; thread < counters->threads.count; thread++)
		for (size_t cpu = 0; cpu < counters->cpus.count; cpu++)
			for (size_t leader = 0; leader < counters->columns; leader = group_end(counters, leader))
				if (group_runs_on(counters, leader, counters->cpus.items[cpu]))
					SM_TRY(open_group(counters, target, leader, cpu, thread));
	*out = SM_TAKE(counters);
	return NULL;
}

struct sm_error *sm_counters_enable(const struct sm_counters *counters, bool on)
{
	unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	for (size_t row = 0; row < slot_count(counters); row += counters->columns) {
		for (size_t leader = 0; leader < counters->columns; leader = group_end(counters, leader)) {
			int fd = counters->fds[row + leader];
			int result = fd < 0 ? 0 : kernel_of(counters)->ioctl(fd, request, 0);

			if (result < 0)
				return sm_error_system(-result, "cannot %s %s", on ? "enable" : "disable",
						       spec_of(counters, leader).name);
		}
	}
	return NULL;
}

static struct sm_error *read_group(const struct sm_counters *counters, size_t row, size_t leader, uint64_t *words,
				   struct sm_count *counts)
{
	size_t members = group_end(counters, leader) - leader, size = (READ_HEADER + members) * sizeof(*words);
	ssize_t got = sm_kernel_read_counts(kernel_of(counters), counters->fds[row + leader], words, size);

	if (!got) /* a pinned event that lost its counter, and counts no more */
		return NULL;
	if (got != (ssize_t)size)
		return sm_error_system(got < 0 ? (int)-got : EIO, "cannot read %s", spec_of(counters, leader).name);
	for (size_t i = 0; i < members; i++)
		counts[row + leader + i] = (struct sm_count){ words[READ_HEADER + i], words[1], words[2] };
	return NULL;
}

struct sm_error *sm_counters_read(const struct sm_counters *counters, struct sm_snapshot *snapshot)
{
	SM_AUTO_FREE uint64_t *words = calloc(READ_HEADER + counters->columns, sizeof(*words));

	SM_TRY_ALLOC(words);
	snapshot->counts.count = 0;
	SM_TRY(sm_vec_resize(&snapshot->counts, slot_count(counters)));
	for (size_t row = 0; row < slot_count(counters); row += counters->columns)
		for (size_t leader = 0; leader < counters->columns; leader = group_end(counters, leader))
			if (counters->fds[row + leader] >= 0)
				SM_TRY(read_group(counters, row, leader, words, snapshot->counts.items));
	return NULL;
}

void sm_snapshot_clear(struct sm_snapshot *snapshot)
{
	sm_vec_clear(&snapshot->counts);
}

void sm_counters_free(struct sm_counters *counters)
{
	if (!counters)
		return;
	for (size_t slot = counters->fds ? slot_count(counters) : 0; slot-- > 0;)
		if (counters->fds[slot] >= 0)
			kernel_of(counters)->close(counters->fds[slot]);
	free(counters->fds);
	sm_vec_clear(&counters->cpus);
	sm_vec_clear(&counters->threads);
	free(counters);
}
