#include "record/abilities.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "pmu/access.h"
#include "record/memory.h"

struct examiner {
	const struct sm_pmus *pmus;
	const struct sm_kernel *kernel;
	struct sm_abilities *abilities;
	int paranoid;
	bool can_count; /* anything at all */
};

/* @detail is NULL only if there was no memory for it. */
static struct sm_error *add(struct examiner *examiner, const char *name, const char *title, bool available,
			    const char *detail, const char *remedy)
{
	SM_TRY_ALLOC(detail);
	return sm_vec_push(&examiner->abilities->list,
			   (struct sm_ability){ name, title, available, detail, available ? NULL : remedy });
}

/* For what perf_event_paranoid grants from @level down. */
static struct sm_error *add_guarded(struct examiner *examiner, const char *name, const char *title, bool available,
				    int level)
{
	struct sm_arena *arena = &examiner->abilities->arena;

	if (available)
		return add(examiner, name, title, true, "", NULL);
	if (examiner->paranoid == INT32_MAX)
		return add(examiner, name, title, false, "this kernel or sandbox has no perf events", NULL);
	if (examiner->paranoid <= level || (!geteuid() && !examiner->can_count && examiner->paranoid <= 2))
		return add(examiner, name, title, false, "a container or a security policy forbids it",
			   "docker run --cap-add PERFMON ...");

	const char *remedy = sm_arena_printf(arena, "sudo sysctl kernel.perf_event_paranoid=%d", level);
	SM_TRY_ALLOC(remedy);
	return add(examiner, name, title, false,
		   sm_arena_printf(arena, "kernel.perf_event_paranoid is %d", examiner->paranoid), remedy);
}

static struct sm_error *examine_privilege(struct examiner *examiner)
{
	const struct sm_kernel *kernel = examiner->kernel;
	struct perf_event_attr clock = {
		.size = sizeof(clock), .type = PERF_TYPE_SOFTWARE, .disabled = 1, .exclude_kernel = 1
	};
	SM_AUTO_FREE sm_cpus cpus = { 0 };

	SM_TRY(sm_cpus_online(kernel, &cpus));

	examiner->can_count = !sm_attr_probe(kernel, clock);
	SM_TRY(add_guarded(examiner, "own_processes", "Your own processes", examiner->can_count, 2));
	SM_TRY(add_guarded(examiner, "kernel", "Time in the kernel", examiner->can_count && sm_may_count_kernel(kernel),
			   1));
	return add_guarded(examiner, "system_wide", "Whole CPUs and cgroups (-a, -C, -G)",
			   !sm_attr_probe_on(kernel, clock, -1, cpus.items[0]), 0);
}

static struct sm_error *examine_kernel_names(struct examiner *examiner)
{
	SM_SCOPED(sm_buf) symbols = { 0 };

	sm_kernel_text(examiner->kernel, &symbols, "/proc/kallsyms");

	bool readable = strstr(sm_buf_text(&symbols), "\nf");
	return add(examiner, "kernel_symbols", "Names of kernel functions", readable,
		   readable ? "" : "/proc/kallsyms hides its addresses",
		   examiner->paranoid > 1 && geteuid()
			   ? "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1"
			   : "sudo sysctl kernel.kptr_restrict=0");
}

static struct perf_event_attr sampled_cycles(const struct sm_pmus *pmus)
{
	struct perf_event_attr attr = sm_core_cycles(pmus, pmus->list.items).attr;

	attr.sample_period = 1000003;
	/* Branch records take their levels from these, and the hypervisor's need privilege as the kernel's do. */
	attr.exclude_kernel = attr.exclude_hv = 1;
	return attr;
}

static struct sm_error *examine_hardware(struct examiner *examiner)
{
	const struct sm_pmus *pmus = examiner->pmus;
	struct perf_event_attr cycles = sampled_cycles(pmus), precise = cycles, branches = cycles;
	SM_SCOPED(sm_buf) detail = { 0 };
	bool counts = !sm_attr_probe(examiner->kernel, cycles);

	for (size_t i = 0; counts && i < pmus->core_count; i++)
		sm_buf_printf(&detail, "%s%s", i ? ", " : "", pmus->list.items[i].name);
	if (!pmus->core_count)
		sm_buf_puts(&detail, "no PMU, so no IPC; a virtual machine needs one passed through");
	SM_TRY(add(examiner, "hardware_counters", "Hardware counters", counts,
		   sm_arena_strdup(&examiner->abilities->arena, sm_buf_text(&detail)), NULL));
	precise.precise_ip = 1;
	/* AMD's IBS cannot leave out any level. Arm's driver takes the request and ignores it. */
	precise.exclude_kernel = precise.exclude_hv = !sm_pmus_find(pmus, "ibs_op");
	SM_TRY(add(examiner, "precise", "Precise samples",
		   counts && sm_starts_with(pmus->list.items[0].name, "cpu") &&
			   !sm_attr_probe(examiner->kernel, precise),
		   "", NULL));
	branches.sample_type = PERF_SAMPLE_BRANCH_STACK;
	branches.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	SM_TRY(add(examiner, "branch_records", "Branch records (-b)", !sm_attr_probe(examiner->kernel, branches), "",
		   NULL));
	branches.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
	SM_TRY(add(examiner, "lbr_call_stacks", "--call-graph lbr", !sm_attr_probe(examiner->kernel, branches), "",
		   NULL));

	const char *sampler = sm_memory_sampler(pmus);
	SM_TRY(add(examiner, "memory_samples", "Loads and stores (--mem)", sampler,
		   sampler ?: "only the addresses of page faults", NULL));
	SM_TRY(add(examiner, "intel_pt", "Intel PT", sm_pmus_find(pmus, "intel_pt"), "", NULL));
	if (!counts)
		return NULL;

	bool watched = sm_watchdog_is_on(examiner->kernel);
	return add(examiner, "all_counters", "All counters free", !watched, watched ? "the NMI watchdog takes one" : "",
		   "sudo sysctl kernel.nmi_watchdog=0");
}

static struct sm_error *examine_probes(struct examiner *examiner)
{
	const struct sm_kernel *kernel = examiner->kernel;
	SM_SCOPED(sm_buf) mounts = { 0 };
	uint64_t watched = 0;
	struct perf_event_attr breakpoint = { .type = PERF_TYPE_BREAKPOINT,
					      .bp_type = HW_BREAKPOINT_W,
					      .bp_addr = (uintptr_t)&watched,
					      .bp_len = sizeof(watched),
					      .exclude_kernel = 1 };

	SM_TRY(add(examiner, "breakpoints", "Breakpoints (mem:ADDRESS)", !sm_attr_probe(kernel, breakpoint), "", NULL));
	sm_kernel_text(kernel, &mounts, "/proc/mounts");

	bool readable = sm_tracefs(kernel), mounted = strstr(sm_buf_text(&mounts), " tracefs ");
	if (readable)
		return add_guarded(examiner, "tracepoints", "Tracepoints",
				   examiner->can_count && sm_may_count_kernel(kernel) &&
					   (!geteuid() || examiner->paranoid < 0),
				   -1);
	return add(examiner, "tracepoints", "Tracepoints", false,
		   mounted ? "tracefs is not yours to read" : "tracefs is not mounted",
		   mounted ? "sudo stackmeter record ..." : "sudo mount -t tracefs nodev /sys/kernel/tracing");
}

static struct sm_error *examine_limits(struct examiner *examiner)
{
	const struct sm_kernel *kernel = examiner->kernel;
	int64_t rate = sm_kernel_number(kernel, 0, "/proc/sys/kernel/perf_event_max_sample_rate");
	int64_t depth = sm_kernel_number(kernel, 0, "/proc/sys/kernel/perf_event_max_stack");
	int64_t locked = sm_kernel_number(kernel, 0, "/proc/sys/kernel/perf_event_mlock_kb");
	struct sm_arena *arena = &examiner->abilities->arena;
	bool inherits = sm_kernel_inherits_reads(kernel);

	SM_TRY(add(examiner, "inherited_leader", "Leader mode sees new threads at once", inherits,
		   inherits || !examiner->can_count ? ""
						    : "before Linux 6.12 new threads are attached to, a moment late",
		   NULL));
	SM_TRY(add(examiner, "sample_rate", "Sampling at the default rate", rate >= 4000,
		   sm_arena_printf(arena, "up to %" PRId64 " Hz", rate),
		   "sudo sysctl kernel.perf_event_max_sample_rate=100000"));
	SM_TRY(add(examiner, "stack_depth", "Stacks by frame pointers", depth >= 127,
		   sm_arena_printf(arena, "%" PRId64 " frames (kernel.perf_event_max_stack)", depth),
		   "sudo sysctl kernel.perf_event_max_stack=127"));
	return add(examiner, "buffers", "Memory for buffers", locked >= 512,
		   sm_arena_printf(arena, "%" PRId64 " KiB for each CPU, and 'ulimit -l' on top", locked),
		   "sudo sysctl kernel.perf_event_mlock_kb=516");
}

struct sm_error *sm_abilities_find(const struct sm_pmus *pmus, struct sm_abilities *abilities)
{
	struct examiner examiner = { .pmus = pmus,
				     .kernel = pmus->kernel,
				     .abilities = abilities,
				     .paranoid = sm_paranoid_level(pmus->kernel) };

	SM_TRY(examine_privilege(&examiner));
	SM_TRY(examine_kernel_names(&examiner));
	SM_TRY(examine_hardware(&examiner));
	SM_TRY(examine_probes(&examiner));
	return examine_limits(&examiner);
}

void sm_abilities_clear(struct sm_abilities *abilities)
{
	sm_vec_clear(&abilities->list);
	sm_arena_clear(&abilities->arena);
}
