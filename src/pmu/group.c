#include "pmu/group.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "pmu/access.h"

enum { SLOTS_CONFIG = 0x400, FIRST_TOPDOWN_CONFIG = 0x8000, LAST_TOPDOWN_CONFIG = 0x8700 };
enum { TRIAL_PERIOD = 1000003 };

size_t sm_group_size(const struct sm_event_list *list, size_t leader)
{
	size_t end = leader + 1;

	while (end < list->specs.count && list->specs.items[end].leader == leader)
		end++;
	return end - leader;
}

static bool is_raw_beside_slots(const struct sm_event_spec *spec)
{
	return spec->pmu && spec->pmu->has_slots && spec->attr.type == spec->pmu->type;
}

bool sm_event_needs_slots(const struct sm_event_spec *spec)
{
	uint64_t config = spec->attr.config;

	return is_raw_beside_slots(spec) && !(config & 0xff) && config >= FIRST_TOPDOWN_CONFIG &&
	       config <= LAST_TOPDOWN_CONFIG;
}

bool sm_event_is_slots(const struct sm_event_spec *spec)
{
	return is_raw_beside_slots(spec) && spec->attr.config == SLOTS_CONFIG;
}

struct sm_event_spec sm_slots_leader_of(const struct sm_event_spec *member)
{
	struct sm_event_spec slots = *member;

	slots.attr.config = SLOTS_CONFIG;
	slots.renamed = false;
	return slots;
}

static void close_all(const struct sm_kernel *kernel, int *fds, size_t count)
{
	for (; count--; fds[count] = -1)
		kernel->close(fds[count]);
}

int sm_group_open(const struct sm_kernel *kernel, const struct perf_event_attr *attrs, size_t count,
		  struct sm_group_place place, int *fds, size_t *failed)
{
	for (size_t i = 0; i < count; i++) {
		struct perf_event_attr attr = attrs[i];

		attr.disabled = !i;
		attr.inherit = attrs[0].inherit;
		if (i)
			attr.enable_on_exec = attr.pinned = attr.exclusive = 0;

		int fd = sm_attr_open(kernel, attr, place.tid, place.cpu, i ? fds[0] : -1, place.flags);
		if (fd < 0) {
			close_all(kernel, fds, i);
			*failed = i;
			return fd;
		}
		fds[i] = fd;
	}
	return 0;
}

bool sm_watchdog_is_on(const struct sm_kernel *kernel)
{
	return sm_kernel_number(kernel, 0, "/proc/sys/kernel/nmi_watchdog") > 0;
}

static struct perf_event_attr trial_attr(const struct sm_event_spec *spec, bool sampling, bool may_count_kernel)
{
	struct perf_event_attr attr = spec->attr;

	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.freq = attr.precise_ip = attr.exclusive = attr.aux_output = 0;
	attr.aux_sample_size = 0;
	attr.sample_period = sampling ? TRIAL_PERIOD : 0;
	/* Arm's driver leaves a disabled leader out of its check unless an exec would enable it. */
	attr.enable_on_exec = 1;
	attr.pinned = 1;
	if (!may_count_kernel && !spec->levels_given)
		attr.exclude_kernel = attr.exclude_hv = 1;
	return attr;
}

/* A pinned group that finds no counters reads as empty. This can be tried only on the core type that we run on. */
static bool gets_counters(const struct sm_kernel *kernel, const struct sm_pmu *core, int leader_fd)
{
	uint64_t reading[2];

	if (core->cpus.count && !sm_cpus_has(&core->cpus, sched_getcpu()))
		return true;
	return kernel->ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0) || kernel->read(leader_fd, reading, sizeof(reading));
}

/* The watchdog counts cycles. The kernel's check ignores it, so it is tried as one more member. */
static bool leaves_room_for_watchdog(const struct sm_pmus *pmus, const struct sm_pmu *core, int leader_fd)
{
	struct sm_event_spec cycles = sm_core_cycles(pmus, core);

	cycles.attr.exclude_kernel = cycles.attr.exclude_hv = 1;

	int fd = sm_attr_open(pmus->kernel, cycles.attr, 0, -1, leader_fd, 0);
	if (fd >= 0)
		pmus->kernel->close(fd);
	return fd != -EINVAL;
}

static const struct sm_event_spec *last_with_counter(const struct sm_event_spec *specs, size_t count)
{
	while (count--)
		if (sm_event_scarce_pmu(&specs[count]))
			return &specs[count];
	return NULL;
}

struct sm_group_trial sm_group_try(const struct sm_pmus *pmus, const struct sm_event_spec *specs, size_t count,
				   bool sampling)
{
	SM_AUTO_FREE struct perf_event_attr *attrs = calloc(count, sizeof(*attrs));
	SM_AUTO_FREE int *fds = calloc(count, sizeof(*fds));
	const struct sm_event_spec *last = last_with_counter(specs, count);
	const struct sm_pmu *pmu = last ? last->pmu : NULL;
	struct sm_group_place place = SM_THIS_THREAD;
	struct sm_group_trial trial = { .fit = SM_GROUP_REFUSED, .errnum = ENOMEM };
	bool may_count_kernel = sm_may_count_kernel(pmus->kernel);

	if (!attrs || !fds)
		return trial;
	if (pmu && pmu->is_uncore && pmu->cpus.count)
		place = (struct sm_group_place){ .tid = -1, .cpu = pmu->cpus.items[0] };
	for (size_t i = 0; i < count; i++)
		attrs[i] = trial_attr(&specs[i], sampling, may_count_kernel);
	trial.errnum = -sm_group_open(pmus->kernel, attrs, count, place, fds, &trial.failed);
	if (trial.errnum) {
		const struct sm_event_spec *failed = &specs[trial.failed];

		if (trial.failed && !sm_event_needs_slots(failed) &&
		    !sm_attr_probe_on(pmus->kernel, attrs[trial.failed], place.tid, place.cpu))
			trial.fit = SM_GROUP_TOO_LARGE;
		return trial;
	}
	trial = (struct sm_group_trial){ .fit = SM_GROUP_FITS, .failed = last ? (size_t)(last - specs) : 0 };
	if (count > 1 && pmu && pmu->is_core) {
		if (sm_watchdog_is_on(pmus->kernel) && !leaves_room_for_watchdog(pmus, pmu, fds[0]))
			trial.fit = SM_GROUP_WATCHDOG;
		else if (!gets_counters(pmus->kernel, pmu, fds[0]))
			trial.fit = SM_GROUP_CROWDED;
	}
	close_all(pmus->kernel, fds, count);
	return trial;
}

struct sm_error *sm_group_explain(const struct sm_pmus *pmus, const struct sm_event_spec *specs,
				  struct sm_group_trial trial, const char *remedy)
{
	const char *cause = trial.fit == SM_GROUP_WATCHDOG  ? ", as the NMI watchdog holds one"
			    : trial.fit == SM_GROUP_CROWDED ? ", as another program holds some"
							    : "";

	if (trial.fit == SM_GROUP_REFUSED)
		return sm_event_explain(pmus, &specs[trial.failed], 0, trial.errnum);
	return sm_error_new(SM_ERROR_UNSUPPORTED, "the group of %s has no counter left for %s%s; %s%s", specs[0].name,
			    specs[trial.failed].name, cause, remedy,
			    trial.fit == SM_GROUP_WATCHDOG ? ", or free it with 'sudo sysctl kernel.nmi_watchdog=0'"
							   : "");
}

bool sm_group_fits_core(const struct sm_pmus *pmus, const struct sm_event_list *list, const struct sm_pmu *core,
			size_t most)
{
	struct sm_event_spec own[64]; /* more than any core has counters */
	size_t count = 0;

	sm_vec_each (spec, &list->specs)
		if (spec->pmu == core && count < SM_MIN(most, SM_COUNT(own)))
			own[count++] = *spec;
	return !count || sm_group_try(pmus, own, count, true).fit == SM_GROUP_FITS;
}
