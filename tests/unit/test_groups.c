/*
 * The group planner, and the plans of `stat` and `record`, on a scripted Intel core. As in Intel's manual, it has
 * general counters, one fixed counter each for cycles, instructions and slots, and an event that only one counter
 * takes.
 */
#include <errno.h>

#include "base/text.h"
#include "pmu/count/plan.h"
#include "record/planner.h"
#include "simulation.h"

#define CPU SM_PMU_DIRECTORY "/cpu/"

/* Raw events. Any other takes a general counter. */
enum { ONE_COUNTER_ONLY = 0x148, CANNOT_SAMPLE = 0x77, UNKNOWN = 0xbad, SLOTS = 0x400, RETIRING = 0x8000 };
enum { MAX_OPEN = 32 };

/** What a group asks of the counters. */
struct demand {
	int general, cycles, instructions, one_counter_only;
};

static struct {
	int counters, held; /* general ones, and how many of them another program has pinned */
	bool watchdog;
	int open_count;
	struct {
		bool is_open;
		int leader;
		struct perf_event_attr attr;
	} events[MAX_OPEN];
} cpu;

static bool is_raw(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_RAW && attr->config == config;
}

static struct demand add_demand(struct demand demand, const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES)
		demand.cycles++;
	else if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_INSTRUCTIONS)
		demand.instructions++;
	else if (attr->type != PERF_TYPE_SOFTWARE && !is_raw(attr, SLOTS) && !is_raw(attr, RETIRING))
		demand.general++;
	demand.one_counter_only += is_raw(attr, ONE_COUNTER_ONLY);
	return demand;
}

static bool fits_idle_cpu(struct demand demand)
{
	return demand.one_counter_only <= 1 &&
	       demand.general + SM_MAX(demand.cycles - 1, 0) + SM_MAX(demand.instructions - 1, 0) <= cpu.counters;
}

static bool gets_scheduled(struct demand demand)
{
	demand.cycles += cpu.watchdog;
	demand.general += cpu.held;
	return fits_idle_cpu(demand);
}

static struct demand demand_of_open(int leader)
{
	struct demand demand = { 0 };

	for (int fd = 0; fd < MAX_OPEN; fd++)
		if (cpu.events[fd].is_open && cpu.events[fd].leader == leader)
			demand = add_demand(demand, &cpu.events[fd].attr);
	return demand;
}

/* Like Linux, it checks a group against an idle CPU, whatever others hold. */
static int cpu_open(const struct perf_event_attr *attr, int pid __attribute__((unused)),
		    int on_cpu __attribute__((unused)), int leader, unsigned long flags __attribute__((unused)))
{
	int fd = 0;

	if (is_raw(attr, UNKNOWN))
		return -ENOENT;
	if (is_raw(attr, CANNOT_SAMPLE) && attr->sample_period)
		return -EOPNOTSUPP;
	if (is_raw(attr, RETIRING) && (attr->sample_period || leader < 0 || !is_raw(&cpu.events[leader].attr, SLOTS)))
		return -EINVAL;
	if (!fits_idle_cpu(add_demand(demand_of_open(leader), attr)) ||
	    (leader >= 0 && (attr->pinned || attr->exclusive)))
		return -EINVAL;
	while (cpu.events[fd].is_open)
		assert_in_range(++fd, 0, MAX_OPEN - 1);
	cpu.events[fd].is_open = true;
	cpu.events[fd].leader = leader < 0 ? fd : leader;
	cpu.events[fd].attr = *attr;
	cpu.open_count++;
	return fd;
}

static void cpu_close(int fd)
{
	assert_true(cpu.events[fd].is_open);
	cpu.events[fd].is_open = false;
	cpu.open_count--;
}

/* A pinned group that cannot be scheduled reads as the end of a file. */
static ssize_t cpu_read(int fd, void *into, size_t size)
{
	memset(into, 0, size);
	return !cpu.events[fd].attr.pinned || gets_scheduled(demand_of_open(fd)) ? (ssize_t)size : 0;
}

static int cpu_ioctl(int fd, unsigned long request, unsigned long argument __attribute__((unused)))
{
	return cpu.events[fd].is_open && request == PERF_EVENT_IOC_ENABLE ? 0 : -EINVAL;
}

static int cpu_read_file(const char *path, size_t limit __attribute__((unused)), struct sm_buf *content)
{
	const char *const files[][2] = {
		{ CPU "type", "4" },
		{ CPU "format/event", "config:0-7" },
		{ CPU "format/umask", "config:8-15" },
		{ CPU "events/slots", "event=0,umask=4" },
		{ CPU "events/topdown-retiring", "event=0,umask=0x80" },
		{ "/proc/sys/kernel/nmi_watchdog", cpu.watchdog ? "1" : "0" },
	};

	for (size_t i = 0; i < SM_COUNT(files); i++) {
		if (!strcmp(files[i][0], path)) {
			sm_buf_puts(content, files[i][1]);
			return 0;
		}
	}
	return -ENOENT;
}

static int cpu_list(const char *path, struct sm_arena *arena __attribute__((unused)), sm_names *names)
{
	if (!strcmp(path, SM_PMU_DIRECTORY))
		assert_ok(sm_vec_push(names, "cpu"));
	if (!strcmp(path, CPU "events")) {
		assert_ok(sm_vec_push(names, "slots"));
		assert_ok(sm_vec_push(names, "topdown-retiring"));
	}
	return names->count ? 0 : -ENOENT;
}

static int cpu_uname(struct utsname *name)
{
	*name = (struct utsname){ .machine = "x86_64" };
	return 0;
}

static const struct sm_kernel kernel = {
	.open = cpu_open,
	.close = cpu_close,
	.read = cpu_read,
	.ioctl = cpu_ioctl,
	.read_file = cpu_read_file,
	.list = cpu_list,
	.uname = cpu_uname,
};

static struct sm_host *boot(int counters, int held, bool watchdog)
{
	struct sm_host *host = NULL;

	memset(&cpu, 0, sizeof(cpu));
	cpu.counters = counters;
	cpu.held = held;
	cpu.watchdog = watchdog;
	assert_ok(sm_host_new(&kernel, NULL, &host));
	return host;
}

UNIT_TEST(a_trial_tells_why_a_group_does_not_fit)
{
	static const struct {
		const char *events;
		int held;
		bool watchdog, sampling;
		enum sm_group_fit fit;
		const char *message;
	} cases[] = {
		{ "r1,r2,r3,r4", .fit = SM_GROUP_FITS },
		{ "r1,r2,r3,r4,cycles,instructions,page-faults", .fit = SM_GROUP_FITS },
		{ "r1,r2,r3,r4,r5,r6", .fit = SM_GROUP_TOO_LARGE, "the group of r1 has no counter left for r5; split" },
		{ "r148,r1,r148", .fit = SM_GROUP_TOO_LARGE, "no counter left for r148" },
		{ "r1,r2,r3,r4", .watchdog = true, .fit = SM_GROUP_FITS },
		{ "cycles,r1,r2,r3", .watchdog = true, .fit = SM_GROUP_FITS },
		{ "cycles,r1,r2,r3,r4,cs", .watchdog = true, .fit = SM_GROUP_WATCHDOG, "r4, as the NMI watchdog" },
		{ "r1,r2,r3", .held = 1, .fit = SM_GROUP_FITS },
		{ "r1,r2,r3,r4", .held = 1, .fit = SM_GROUP_CROWDED, "r4, as another program holds some" },
		{ "r1,rbad", .fit = SM_GROUP_REFUSED, "rbad" },
		{ "r1,r77", .fit = SM_GROUP_FITS },
		{ "r1,r77", .sampling = true, .fit = SM_GROUP_REFUSED, "r77" },
		{ "slots,topdown-retiring,r1,r2,r3,r4", .fit = SM_GROUP_FITS },
		{ "r1,topdown-retiring", .fit = SM_GROUP_REFUSED, "topdown-retiring" },
	};

	for (size_t i = 0; i < SM_COUNT(cases); i++) {
		SM_AUTO(sm_host) *host = boot(4, cases[i].held, cases[i].watchdog);
		SM_SCOPED(sm_event_list) list = { 0 };

		assert_ok(sm_events_parse(host->pmus, NULL, cases[i].events, &list));

		struct sm_group_trial trial =
			sm_group_try(host->pmus, list.specs.items, list.specs.count, cases[i].sampling);
		if (trial.fit != cases[i].fit)
			fail_msg("%s: fit %d, not %d", cases[i].events, trial.fit, cases[i].fit);
		if (cases[i].message)
			assert_error(sm_group_explain(host->pmus, list.specs.items, trial, "split"), cases[i].message);
		assert_int_equal(cpu.open_count, 0);
	}
}

/* Such as "{cycles* r1} r2*", where a star marks an event that samples. */
static void describe(const struct sm_event_list *list, struct sm_buf *out)
{
	for (size_t at = 0, size; at < list->specs.count; at += size) {
		size = sm_group_size(list, at);
		for (size_t i = 0; i < size; i++)
			sm_buf_printf(out, "%s%s%s%s%s", out->size ? " " : "", size > 1 && !i ? "{" : "",
				      list->specs.items[at + i].name,
				      list->specs.items[at + i].attr.sample_period ? "*" : "",
				      size > 1 && i == size - 1 ? "}" : "");
	}
}

static struct sm_error *plan_recording(const struct sm_host *host, const char *events, enum sm_sampling sampling,
				       struct sm_record_plan *plan)
{
	struct sm_record_opts opts = { .events = { .items = &events, .count = !!events }, .sampling = sampling };
	struct sm_target target = { .kind = SM_TARGET_COMMAND };
	SM_SCOPED(sm_warnings) notes = { 0 };

	return sm_record_plan_make(
		&(struct sm_record_request){ .pmus = host->pmus, .opts = &opts, .target = &target, .notes = &notes },
		plan);
}

UNIT_TEST(a_recording_groups_only_what_it_must)
{
	static const struct {
		const char *events;
		enum sm_sampling sampling;
		bool watchdog;
		const char *plan, *error;
	} cases[] = {
		{ "r1,r2,r3,r4,r5", .plan = "r1* r2* r3* r4* r5*" },
		{ "{r1,r2},r3", .plan = "{r1* r2*} r3*" },
		{ "{r1,r2}:S", .plan = "{r1* r2}" },
		{ "r1,cycles,r77", .plan = "r1* {cycles* r77}" },
		{ "r77", .plan = "{cycles* r77}" },
		{ "{slots,topdown-retiring}", .plan = "{slots topdown-retiring cycles*}" },
		{ "r1,r2,r3,r4,r5", SM_SAMPLING_LEADER, .plan = "{cycles* r1 r2 r3 r4} r5*" },
		{ "r1,r2,r3,r4,r5", SM_SAMPLING_LEADER, .watchdog = true, .plan = "{cycles* r1 r2 r3} r4* r5*" },
		{ "{r1,r2,r3,r4,r5}:W", .plan = "r1* r2* r3* r4* r5*" },
		{ "{r1,r2,r3,r4,r5}", .error = "no counter left for r5; split it, or add :W" },
		{ "r77", SM_SAMPLING_INDEPENDENT, .error = "counts r77 but cannot sample it" },
	};

	for (size_t i = 0; i < SM_COUNT(cases); i++) {
		SM_AUTO(sm_host) *host = boot(4, 0, cases[i].watchdog);
		SM_SCOPED(sm_record_plan) plan = { 0 };
		SM_SCOPED(sm_buf) text = { 0 };

		if (cases[i].error) {
			assert_error(plan_recording(host, cases[i].events, cases[i].sampling, &plan), cases[i].error);
			continue;
		}
		assert_ok(plan_recording(host, cases[i].events, cases[i].sampling, &plan));
		describe(&plan.events, &text);
		assert_string_equal(sm_buf_text(&text), cases[i].plan);
	}
}

/* The six default events need four general counters. */
UNIT_TEST(cycles_and_instructions_are_pinned_only_where_the_defaults_take_turns)
{
	for (int counters = 3; counters <= 4; counters++) {
		SM_AUTO(sm_host) *host = boot(counters, 0, false);
		SM_SCOPED(sm_record_plan) plan = { 0 };

		assert_ok(plan_recording(host, NULL, SM_SAMPLING_AUTO, &plan));
		assert_int_equal(plan.events.specs.count, 6);
		for (size_t i = 0; i < 6; i++)
			assert_int_equal(plan.events.specs.items[i].attr.pinned, counters == 3 && i < 2);
	}
}

static const char *const names[] = {
	"cycles", "instructions", "r1", "r2", "r3", "r4", "r5", "r6", "r77", "r148", "cs"
};

static unsigned below(struct random *random, unsigned limit)
{
	return (unsigned)(random_uniform(random) * limit);
}

static struct sm_host *boot_any(struct random *random)
{
	int counters = 3 + (int)below(random, 4), held = (int)below(random, 2);

	return boot(counters, held, below(random, 2));
}

/* Appends some of the `names`, and returns a bit for each. */
static unsigned pick(struct random *random, const char *separator, struct sm_buf *text)
{
	unsigned picked = 1 + below(random, (1 << SM_COUNT(names)) - 1);

	for (size_t i = 0; i < SM_COUNT(names); i++)
		if (picked >> i & 1)
			sm_buf_printf(text, "%s%s", names[i], picked >> i > 1 ? separator : "");
	return picked;
}

static size_t count_named(const struct sm_event_spec *specs, size_t count, const char *name)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		found += !strcmp(specs[i].name, name);
	return found;
}

static struct demand demand_of(const struct sm_event_spec *specs, size_t count)
{
	struct demand demand = { 0 };

	for (size_t i = 0; i < count; i++)
		demand = add_demand(demand, &specs[i].attr);
	return demand;
}

UNIT_TEST(any_recording_has_each_event_once_in_a_group_that_runs_and_samples)
{
	struct random random = { 1 };

	for (int round = 0; round < 300; round++) {
		SM_AUTO(sm_host) *host = boot_any(&random);
		SM_SCOPED(sm_record_plan) plan = { 0 };
		SM_SCOPED(sm_buf) text = { 0 };
		unsigned picked = pick(&random, ",", &text);

		assert_ok(plan_recording(host, text.data, round % 2 ? SM_SAMPLING_LEADER : SM_SAMPLING_AUTO, &plan));

		const struct sm_event_spec *specs = plan.events.specs.items;
		for (size_t i = 0; i < SM_COUNT(names); i++) /* cycles may be added, to sample for a group */
			assert_in_range(count_named(specs, plan.events.specs.count, names[i]), picked >> i & 1,
					(picked | 1) >> i & 1);
		for (size_t at = 0, size; at < plan.events.specs.count; at += size) {
			size_t samplers = 0;

			size = sm_group_size(&plan.events, at);
			assert_true(gets_scheduled(demand_of(&specs[at], size)));
			for (size_t i = at; i < at + size; i++) {
				assert_false(specs[i].attr.sample_period && is_raw(&specs[i].attr, CANNOT_SAMPLE));
				samplers += specs[i].attr.sample_period != 0;
			}
			assert_int_equal(samplers, 1);
		}
		assert_int_equal(cpu.open_count, 0);
	}
}

/* Each input is the event that the formula names, and all that need a counter share a group if they can. */
static void check_metric(const struct sm_plan *plan, const struct sm_plan_metric *metric, unsigned picked)
{
	struct sm_event_spec inputs[SM_COUNT(names)];
	size_t count = metric->formula.program.input_count;
	uint32_t leader = SM_NONE;

	assert_int_equal(count, __builtin_popcount(picked));
	for (size_t i = 0; i < count; i++)
		inputs[i] = plan->events.specs.items[metric->inputs[i].events[0]];
	for (size_t i = 0; i < SM_COUNT(names); i++)
		assert_int_equal(count_named(inputs, count, names[i]), picked >> i & 1);
	for (size_t i = 0; i < count && gets_scheduled(demand_of(inputs, count)); i++) {
		if (inputs[i].attr.type == PERF_TYPE_SOFTWARE)
			continue;
		assert_true(leader == SM_NONE || leader == inputs[i].leader);
		leader = inputs[i].leader;
	}
}

UNIT_TEST(any_metrics_are_counted_in_groups_that_run)
{
	enum { METRICS = 3 };
	struct random random = { 2 };

	for (int round = 0; round < 200; round++) {
		SM_AUTO(sm_host) *host = boot_any(&random);
		SM_AUTO(sm_plan) *plan = NULL;
		const char *definitions[METRICS];
		unsigned picked[METRICS];

		for (int i = 0; i < METRICS; i++) {
			SM_SCOPED(sm_buf) sum = { 0 };

			picked[i] = pick(&random, " + ", &sum);
			definitions[i] = sm_arena_printf(&host->catalog->arena, "m%d=%s", i, sum.data);
		}
		assert_ok(sm_plan_new(
			host, &(struct sm_plan_opts){ .definitions = { .items = definitions, .count = METRICS } },
			&plan));
		for (size_t at = 0; at < plan->events.specs.count; at += sm_group_size(&plan->events, at))
			assert_true(gets_scheduled(
				demand_of(&plan->events.specs.items[at], sm_group_size(&plan->events, at))));
		assert_int_equal(plan->metrics.count, METRICS);
		for (int i = 0; i < METRICS; i++)
			check_metric(plan, &plan->metrics.items[i], picked[i]);
		assert_int_equal(cpu.open_count, 0);
	}
}

UNIT_SUITE("groups", cmocka_unit_test(a_trial_tells_why_a_group_does_not_fit),
	   cmocka_unit_test(a_recording_groups_only_what_it_must),
	   cmocka_unit_test(cycles_and_instructions_are_pinned_only_where_the_defaults_take_turns),
	   cmocka_unit_test(any_recording_has_each_event_once_in_a_group_that_runs_and_samples),
	   cmocka_unit_test(any_metrics_are_counted_in_groups_that_run))
