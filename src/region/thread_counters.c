#include "region/thread_counters.h"

#include <errno.h>
#include <sys/resource.h>

#include "pmu/access.h"
#include "pmu/group.h"

/* The groups of a hybrid CPU are not started or read in one instant, so their times differ a little. */
enum { HANDOVER_NS = 1000000 };

static struct sm_error *open_group(struct sm_thread_counters *counters, const struct sm_region_group *group)
{
	const struct sm_region_counters *plan = counters->plan;
	const struct sm_kernel *kernel = plan->machine.kernel;
	const struct sm_region_event *events = &plan->events[group->first];
	bool in_user_space = !group->needs_syscall && (SM_HAVE_COUNTER_INSTRUCTION || plan->machine.read_register);
	struct perf_event_attr attrs[SM_REGION_MAX_EVENTS];
	size_t failed;

	for (uint32_t i = 0; i < group->count; i++) {
		struct perf_event_attr *attr = &attrs[i];

		*attr = events[i].spec.attr;
		attr->pinned = 1; /* the values of regions cannot be scaled up after multiplexing */
		attr->sample_period = attr->freq = attr->precise_ip = 0; /* x86 refuses precision without sampling */
		attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		if (in_user_space) /* Arm wants to be asked; x86 has no such term */
			sm_error_free(sm_pmu_set_term(plan->pmus, events[i].spec.pmu, "rdpmc", 1, attr));
	}

	int status = sm_group_open(kernel, attrs, group->count, SM_THIS_THREAD, &counters->fds[group->first], &failed);
	if (status)
		return sm_event_explain(plan->pmus, &events[failed].spec, 0, -status);
	for (; counters->opened < group->first + group->count; counters->opened++)
		if (!in_user_space || kernel->map(counters->fds[counters->opened], (size_t)getpagesize(), 0, false,
						  &counters->pages[counters->opened]))
			counters->pages[counters->opened] = NULL;
	status = kernel->ioctl(counters->fds[group->first], PERF_EVENT_IOC_ENABLE, 0);
	return status < 0 ? sm_error_system(-status, "cannot start %s", events->spec.name) : NULL;
}

static enum sm_read_method read_method(const struct sm_thread_counters *counters)
{
	const struct sm_region_counters *plan = counters->plan;
	bool plain = plan->group_count == 1 && plan->groups[0].needs_syscall && plan->event_count == plan->count;

	if (plan->count == 1 && plan->list[0].tool == SM_TOOL_DURATION_TIME)
		return SM_READ_CLOCK;
	if (plan->count == 1 && plan->event_count == 1 && counters->pages[0])
		return SM_READ_REGISTER;
	for (uint32_t i = 0; i < plan->event_count; i++)
		plain &= plan->events[i].counter == i && plan->events[i].sign == 1;
	return plain ? SM_READ_SYSCALL : SM_READ_MIXED;
}

struct sm_error *sm_thread_counters_open(struct sm_thread_counters *counters, const struct sm_region_counters *plan)
{
	*counters = (struct sm_thread_counters){ .plan = plan };
	for (uint32_t i = 0; i < plan->group_count; i++)
		SM_TRY(open_group(counters, &plan->groups[i]));
	counters->method = read_method(counters);
	return NULL;
}

static enum sm_user_reading read_in_user_space(const struct sm_thread_counters *counters,
					       const struct sm_region_group *group, uint64_t *values)
{
	enum sm_user_reading worst = SM_USER_READ;

	for (uint32_t i = 0; i < group->count; i++) {
		const struct perf_event_mmap_page *page = counters->pages[group->first + i];
		enum sm_user_reading reading =
			page ? sm_user_read(&counters->plan->machine, page, &values[i]) : SM_USER_DENIED;

		worst = SM_MAX(worst, reading);
	}
	return worst;
}

static uint64_t read_tool(enum sm_tool_event tool)
{
	struct rusage usage;

	if (tool == SM_TOOL_NONE)
		return 0;
	if (tool == SM_TOOL_DURATION_TIME)
		return sm_monotonic_ns();
	getrusage(RUSAGE_THREAD, &usage);

	struct timeval time = tool == SM_TOOL_USER_TIME ? usage.ru_utime : usage.ru_stime;
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

void sm_thread_counters_read_mixed(struct sm_thread_counters *counters, uint64_t *values)
{
	const struct sm_region_counters *plan = counters->plan;
	enum sm_user_reading outcomes[SM_REGION_MAX_EVENTS];
	uint64_t counts[SM_REGION_MAX_EVENTS];
	struct sm_group_reading reading;
	bool is_on_some_core = false;

	for (uint32_t i = 0; i < plan->count; i++)
		values[i] = read_tool(plan->list[i].tool);
	for (uint32_t i = 0; i < plan->group_count; i++) {
		outcomes[i] = read_in_user_space(counters, &plan->groups[i], &counts[plan->groups[i].first]);
		is_on_some_core |= outcomes[i] == SM_USER_READ;
	}
	for (uint32_t i = 0; i < plan->group_count; i++) {
		const struct sm_region_group *group = &plan->groups[i];
		const struct sm_region_event *events = &plan->events[group->first];
		/* While one core type counts, the others rest. With none counting, the kernel must say why. */
		bool is_known = outcomes[i] == SM_USER_READ || (outcomes[i] == SM_USER_RESTING && is_on_some_core);
		const uint64_t *from = is_known ? &counts[group->first] : reading.values;

		if (!is_known && !sm_thread_counters_read_group(counters, group, &reading)) {
			counters->failed = true;
			return;
		}
		for (uint32_t member = 0; member < group->count; member++)
			values[events[member].counter] += (uint64_t)(int64_t)events[member].sign * from[member];
	}
}

struct sm_error *sm_thread_counters_check(const struct sm_thread_counters *counters)
{
	const struct sm_region_counters *plan = counters->plan;
	uint64_t enabled[SM_REGION_MAX_COUNTERS] = { 0 }, running[SM_REGION_MAX_COUNTERS] = { 0 };
	uint64_t slack[SM_REGION_MAX_COUNTERS] = { 0 };
	struct sm_group_reading reading;

	for (const struct sm_region_group *group = plan->groups; group < plan->groups + plan->group_count; group++) {
		const struct sm_region_event *events = &plan->events[group->first];

		if (!sm_thread_counters_read_group(counters, group, &reading))
			return sm_error_new(
				SM_ERROR_UNSUPPORTED,
				"%s cannot stay on the processor's counters, so regions go unrecorded; count "
				"fewer events, or stop what else holds counters, such as the NMI watchdog",
				events->spec.name);
		for (const struct sm_region_event *event = events; event < events + group->count; event++) {
			if (event->sign != 1)
				continue;
			slack[event->counter] += enabled[event->counter] ? HANDOVER_NS : 0;
			enabled[event->counter] = reading.enabled;
			running[event->counter] += reading.running;
		}
	}
	for (uint32_t i = 0; i < plan->count; i++)
		if (running[i] + slack[i] < enabled[i])
			return sm_error_new(
				SM_ERROR_UNSUPPORTED,
				"%s was multiplexed: on one thread it counted for only %d%% of the time, so "
				"its values are too low; count fewer events, and stay on one type of core",
				plan->list[i].name, (int)(100.0 * (double)running[i] / (double)enabled[i]));
	return NULL;
}

void sm_thread_counters_close(struct sm_thread_counters *counters)
{
	while (counters->opened) {
		const struct sm_kernel *kernel = counters->plan->machine.kernel;

		if (counters->pages[--counters->opened])
			kernel->unmap(counters->pages[counters->opened], (size_t)getpagesize());
		kernel->close(counters->fds[counters->opened]);
	}
}
