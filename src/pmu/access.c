#include "pmu/access.h"

#include <errno.h>
#include <sys/resource.h>

int sm_paranoid_level(const struct sm_kernel *kernel)
{
	return (int)sm_kernel_number(kernel, INT32_MAX, "/proc/sys/kernel/perf_event_paranoid");
}

static int try_clock(const struct sm_kernel *kernel, bool user_only)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .exclude_kernel = user_only };

	return sm_attr_probe_on(kernel, attr, 0, -1);
}

static bool is_denial(int errnum)
{
	return errnum == EACCES || errnum == EPERM;
}

bool sm_may_count_kernel(const struct sm_kernel *kernel)
{
	return !is_denial(-try_clock(kernel, false));
}

int sm_event_probe(const struct sm_pmus *pmus, const struct sm_event_spec *spec)
{
	bool is_uncore = spec->pmu && spec->pmu->is_uncore && spec->pmu->cpus.count;
	int pid = is_uncore ? -1 : 0, cpu = is_uncore ? spec->pmu->cpus.items[0] : -1;
	struct perf_event_attr attr = spec->attr;

	if (spec->tool)
		return 0;
	attr.sample_period = attr.freq = attr.precise_ip = 0;

	int result = sm_attr_probe_on(pmus->kernel, attr, pid, cpu);
	if (!is_denial(-result) || spec->levels_given)
		return result;
	attr.exclude_kernel = attr.exclude_hv = 1;

	/* A unit that cannot tell user from kernel calls this invalid, but privilege is what is missing. */
	int user_result = sm_attr_probe_on(pmus->kernel, attr, pid, cpu);
	return user_result == -EINVAL ? result : user_result;
}

void sm_events_that_work(const struct sm_pmus *pmus, struct sm_buf *out)
{
	static const char *const names[] = { "cycles",	  "instructions", "branch-misses", "cache-misses",
					     "cpu-clock", "task-clock",	  "page-faults",   "context-switches" };
	bool may_count_kernel = sm_may_count_kernel(pmus->kernel);
	const char *separator = "";

	for (size_t i = 0; i < SM_COUNT(names); i++) {
		SM_SCOPED(sm_event_list) list = { 0 };
		SM_AUTO(sm_error) *error = sm_events_parse(pmus, NULL, names[i], &list);

		if (error || (!may_count_kernel && sm_event_is_in_kernel(&list.specs.items[0].attr)))
			continue;
		if (!sm_event_probe(pmus, &list.specs.items[0])) {
			sm_buf_printf(out, "%s%s", separator, names[i]);
			separator = ", ";
		}
	}
}

static void explain_denial(const struct sm_pmus *pmus, const struct sm_event_spec *spec, int pid, struct sm_buf *why)
{
	int level = sm_paranoid_level(pmus->kernel), needed = 2;
	const char *what = "any counting";

	if (pid == -1) {
		needed = 0;
		what = "counting whole CPUs";
	} else if (spec->attr.branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV)) {
		needed = 1;
		what = "recording branches outside user space";
	} else if (!spec->attr.exclude_kernel && !try_clock(pmus->kernel, true)) {
		needed = 1;
		what = spec->levels_given ? "counting in the kernel" : "an event that cannot leave out the kernel";
	}
	if (spec->attr.type == PERF_TYPE_TRACEPOINT && (spec->attr.sample_type & PERF_SAMPLE_RAW)) {
		needed = -1;
		what = "recording tracepoints";
	}

	bool own_thread_works = !try_clock(pmus->kernel, needed >= 2);
	if (pid > 0 && needed >= 1 && own_thread_works)
		sm_buf_printf(why, "watching process %d needs the right to ptrace it; run as its owner or with sudo",
			      pid);
	else if (level > needed && (geteuid() || !try_clock(pmus->kernel, true) || level > 2))
		sm_buf_printf(
			why,
			"%s needs privilege while kernel.perf_event_paranoid is %d; run with sudo, or allow it with "
			"'sudo sysctl kernel.perf_event_paranoid=%d'",
			what, level, needed);
	else
		sm_buf_printf(why,
			      "%s needs a privilege that this process lacks; in a container, allow perf_event_open "
			      "(docker run --cap-add PERFMON)",
			      what);
}

static struct sm_error *explain_absence(const struct sm_pmus *pmus, const struct sm_event_spec *spec)
{
	uint32_t type = spec->attr.type;
	bool is_hardware = type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
	SM_SCOPED(sm_buf) working = { 0 };

	sm_events_that_work(pmus, &working);
	return sm_error_new(SM_ERROR_UNSUPPORTED, "cannot count %s: %s%s%s", spec->name,
			    is_hardware && !pmus->core_count
				    ? "this machine has no hardware counters (a virtual machine may hide its PMU)"
				    : "this CPU or kernel does not have that event",
			    working.size ? "; these work here: " : "", sm_buf_text(&working));
}

static const char *explain_refusal(const struct sm_pmus *pmus, const struct sm_event_spec *spec, int pid)
{
	const struct perf_event_attr *attr = &spec->attr;

	if (spec->pmu && spec->pmu->is_uncore && pid != -1)
		return "its PMU counts whole CPUs only; add -a";
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		return "this CPU has no such branch records for it (LBR, BRBE)";
	if (attr->precise_ip && sm_pmus_find(pmus, "ibs_op"))
		return "AMD's precise samples (IBS) are of cycles only, up to pp, with no u or k; they need privilege, "
		       "and before Linux 6.2 also -a";
	if (attr->precise_ip)
		return "this CPU cannot sample it so precisely; use fewer p modifiers, or P";
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return "the CPU cannot watch that; align the address to the length, and on x86 use w, rw or x";
	if (spec->pmu && !spec->pmu->is_core && (attr->exclude_kernel || attr->exclude_user))
		return "its PMU cannot tell user space from the kernel; leave out u and k";
	return "the kernel refuses this encoding, its modifiers or its group";
}

struct sm_error *sm_event_explain(const struct sm_pmus *pmus, const struct sm_event_spec *spec, int pid, int errnum)
{
	SM_SCOPED(sm_buf) why = { 0 };
	struct rlimit limit = { 0 };

	/* AMD's driver answers ENOENT for a precise event that IBS does not have. */
	if (errnum == ENOENT && spec->attr.precise_ip && !sm_event_probe(pmus, spec))
		errnum = EOPNOTSUPP;
	if (errnum == ENOENT || errnum == ENODEV || errnum == ENXIO)
		return explain_absence(pmus, spec);
	if (is_denial(errnum))
		explain_denial(pmus, spec, pid, &why);
	else if (errnum == EINVAL || errnum == EOPNOTSUPP)
		sm_buf_puts(&why, explain_refusal(pmus, spec, pid));
	else if (errnum == EMFILE && !getrlimit(RLIMIT_NOFILE, &limit))
		sm_buf_printf(&why,
			      "each event takes a file descriptor for each CPU and thread, and the limit is %llu; "
			      "raise it with 'ulimit -n', or count less",
			      (unsigned long long)limit.rlim_cur);
	else if (errnum == ENOSPC && spec->attr.type == PERF_TYPE_BREAKPOINT)
		sm_buf_puts(&why, "all of the CPU's breakpoint registers are taken");
	else if (errnum == EOVERFLOW)
		sm_buf_puts(&why, "the stack depth is above kernel.perf_event_max_stack");
	else if (errnum == EBUSY)
		sm_buf_puts(&why, "another program has its PMU to itself");
	else if (errnum == ENOSYS)
		sm_buf_puts(&why, "this kernel or sandbox has no perf_event_open");
	return sm_error_system(errnum, "cannot count %s%s%s", spec->name, why.size ? ": " : "", sm_buf_text(&why));
}
