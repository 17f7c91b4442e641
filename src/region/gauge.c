#include "region/gauge.h"

#include <errno.h>
#include <math.h>
#include <sys/resource.h>

#include "pmu/access.h"
#include "pmu/group.h"

/* The groups of a hybrid CPU are not started or read in one instant, so their times differ a little. */
enum { HANDOVER_NS = 1000000 };

static struct sm_error *open_group(struct sm_gauge *gauge, const struct sm_region_group *group)
{
	const struct sm_region_counters *counters = gauge->counters;
	const struct sm_kernel *kernel = counters->machine.kernel;
	const struct sm_region_event *events = &counters->events[group->first];
	bool in_user_space = !group->needs_syscall && (SM_HAVE_COUNTER_INSTRUCTION || counters->machine.read_register);
	struct perf_event_attr attrs[SM_REGION_MAX_EVENTS];
	size_t failed;

	for (uint32_t i = 0; i < group->count; i++) {
		struct perf_event_attr *attr = &attrs[i];

		*attr = events[i].spec.attr;
		attr->pinned = 1; /* the values of regions cannot be scaled up after multiplexing */
		attr->sample_period = attr->freq = attr->precise_ip = 0; /* x86 refuses precision without sampling */
		attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		if (in_user_space) /* Arm wants to be asked; x86 has no such term */
			sm_error_free(sm_pmu_set_term(counters->host->pmus, events[i].spec.pmu, "rdpmc", 1, attr));
	}

	int status = sm_group_open(kernel, attrs, group->count, SM_THIS_THREAD, &gauge->fds[group->first], &failed);
	if (status)
		return sm_event_explain(counters->host->pmus, &events[failed].spec, 0, -status);
	for (; gauge->opened < group->first + group->count; gauge->opened++)
		if (!in_user_space || kernel->map(gauge->fds[gauge->opened], (size_t)getpagesize(), 0, false,
						  &gauge->pages[gauge->opened]))
			gauge->pages[gauge->opened] = NULL;
	status = kernel->ioctl(gauge->fds[group->first], PERF_EVENT_IOC_ENABLE, 0);
	return status < 0 ? sm_error_system(-status, "cannot start %s", events->spec.name) : NULL;
}

static enum sm_gauge_way way_to_read(const struct sm_gauge *gauge)
{
	const struct sm_region_counters *counters = gauge->counters;
	bool plain = counters->group_count == 1 && counters->groups[0].needs_syscall &&
		     counters->event_count == counters->count;

	if (counters->count == 1 && counters->list[0].tool == SM_TOOL_DURATION_TIME)
		return SM_GAUGE_CLOCK;
	if (counters->count == 1 && counters->event_count == 1 && gauge->pages[0])
		return SM_GAUGE_REGISTER;
	for (uint32_t i = 0; i < counters->event_count; i++)
		plain &= counters->events[i].counter == i && counters->events[i].sign == 1;
	return plain ? SM_GAUGE_SYSCALL : SM_GAUGE_MIXED;
}

struct sm_error *sm_gauge_open(struct sm_gauge *gauge, const struct sm_region_counters *counters)
{
	gauge->counters = counters;
	for (uint32_t i = 0; i < counters->group_count; i++)
		SM_TRY(open_group(gauge, &counters->groups[i]));
	gauge->way = way_to_read(gauge);
	return NULL;
}

static enum sm_user_reading read_in_user_space(const struct sm_gauge *gauge, const struct sm_region_group *group,
					       uint64_t *values)
{
	enum sm_user_reading worst = SM_USER_READ;

	for (uint32_t i = 0; i < group->count; i++) {
		const struct perf_event_mmap_page *page = gauge->pages[group->first + i];
		enum sm_user_reading reading =
			page ? sm_user_read(&gauge->counters->machine, page, &values[i]) : SM_USER_DENIED;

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
		return sm_gauge_clock();
	getrusage(RUSAGE_THREAD, &usage);

	struct timeval time = tool == SM_TOOL_USER_TIME ? usage.ru_utime : usage.ru_stime;
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_usec * 1000;
}

void sm_gauge_read_mixed(struct sm_gauge *gauge, uint64_t *values)
{
	const struct sm_region_counters *counters = gauge->counters;
	enum sm_user_reading outcomes[SM_REGION_MAX_EVENTS];
	uint64_t counts[SM_REGION_MAX_EVENTS];
	struct sm_group_reading reading;
	bool is_on_some_core = false;

	for (uint32_t i = 0; i < counters->count; i++)
		values[i] = read_tool(counters->list[i].tool);
	for (uint32_t i = 0; i < counters->group_count; i++) {
		outcomes[i] = read_in_user_space(gauge, &counters->groups[i], &counts[counters->groups[i].first]);
		is_on_some_core |= outcomes[i] == SM_USER_READ;
	}
	for (uint32_t i = 0; i < counters->group_count; i++) {
		const struct sm_region_group *group = &counters->groups[i];
		const struct sm_region_event *events = &counters->events[group->first];
		/* While one core type counts, the others rest. With none counting, the kernel must say why. */
		bool is_known = outcomes[i] == SM_USER_READ || (outcomes[i] == SM_USER_RESTING && is_on_some_core);
		const uint64_t *from = is_known ? &counts[group->first] : reading.values;

		if (!is_known && !sm_gauge_read_group(gauge, group, &reading)) {
			gauge->failed = true;
			return;
		}
		for (uint32_t member = 0; member < group->count; member++)
			values[events[member].counter] += (uint64_t)(int64_t)events[member].sign * from[member];
	}
}

struct sm_error *sm_gauge_check(const struct sm_gauge *gauge)
{
	const struct sm_region_counters *counters = gauge->counters;
	uint64_t enabled[SM_REGION_MAX_COUNTERS] = { 0 }, running[SM_REGION_MAX_COUNTERS] = { 0 };
	uint64_t slack[SM_REGION_MAX_COUNTERS] = { 0 };
	struct sm_group_reading reading;

	for (const struct sm_region_group *group = counters->groups; group < counters->groups + counters->group_count;
	     group++) {
		const struct sm_region_event *events = &counters->events[group->first];

		if (!sm_gauge_read_group(gauge, group, &reading))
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
	for (uint32_t i = 0; i < counters->count; i++)
		if (running[i] + slack[i] < enabled[i])
			return sm_error_new(
				SM_ERROR_UNSUPPORTED,
				"%s was multiplexed: on one thread it counted for only %.0f%% of the time, so "
				"its values are too low; count fewer events, and stay on one type of core",
				counters->list[i].name, floor(100.0 * (double)running[i] / (double)enabled[i]));
	return NULL;
}

void sm_gauge_close(struct sm_gauge *gauge)
{
	while (gauge->opened) {
		const struct sm_kernel *kernel = gauge->counters->machine.kernel;

		if (gauge->pages[--gauge->opened])
			kernel->unmap(gauge->pages[gauge->opened], (size_t)getpagesize());
		kernel->close(gauge->fds[gauge->opened]);
	}
}
