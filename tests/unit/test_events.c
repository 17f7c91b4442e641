#include <errno.h>

#include "base/hash.h"
#include "base/text.h"
#include "pmu/events.h"
#include "unit.h"

#define DEVICES SM_PMU_DIRECTORY "/"

/* A hybrid CPU with two memory controllers. */
static const char *const files[][2] = {
	{ DEVICES "cpu_atom/cpus", "2-3\n" },
	{ DEVICES "cpu_atom/format/event", "config:0-7\n" },
	{ DEVICES "cpu_atom/type", "10\n" },
	{ DEVICES "cpu_core/cpus", "0-1\n" },
	{ DEVICES "cpu_core/events/slots", "event=0x00,umask=0x4\n" },
	{ DEVICES "cpu_core/format/event", "config:0-7\n" },
	{ DEVICES "cpu_core/format/umask", "config:8-15\n" },
	{ DEVICES "cpu_core/type", "4\n" },
	{ DEVICES "uncore_imc_0/cpumask", "0\n" },
	{ DEVICES "uncore_imc_0/events/reads", "event=4\n" },
	{ DEVICES "uncore_imc_0/events/reads.scale", "6.103515625e-5\n" },
	{ DEVICES "uncore_imc_0/events/reads.unit", "MiB\n" },
	{ DEVICES "uncore_imc_0/format/event", "config:0-7\n" },
	{ DEVICES "uncore_imc_0/type", "20\n" },
	{ DEVICES "uncore_imc_1/cpumask", "0\n" },
	{ DEVICES "uncore_imc_1/format/event", "config:0-7\n" },
	{ DEVICES "uncore_imc_1/type", "21\n" },
	{ "/sys/kernel/tracing/available_events", "sched:sched_switch\nsched:sched_wakeup\nirq:softirq_entry\n" },
	{ "/sys/kernel/tracing/events/header_page", "\n" },
	{ "/sys/kernel/tracing/events/sched/sched_switch/id", "316\n" },
	{ "/sys/kernel/tracing/events/sched/sched_wakeup/id", "318\n" },
};

static int read_file(const char *path, size_t limit, struct sm_buf *content)
{
	(void)limit;
	for (size_t i = 0; i < SM_COUNT(files); i++) {
		if (!strcmp(files[i][0], path)) {
			sm_buf_puts(content, files[i][1]);
			return 0;
		}
	}
	return -ENOENT;
}

static int list(const char *path, struct sm_arena *arena, sm_names *names)
{
	for (size_t i = 0; i < SM_COUNT(files); i++) {
		if (!sm_starts_with(files[i][0], path))
			continue;

		const char *rest = files[i][0] + strlen(path) + 1,
			   *name = sm_arena_copy(arena, rest, strcspn(rest, "/"));
		if (!names->count || strcmp(sm_vec_last(names), name) != 0)
			assert_ok(sm_vec_push(names, name));
	}
	return 0;
}

static int name_system(struct utsname *name)
{
	*name = (struct utsname){ .machine = "x86_64" };
	return 0;
}

static const struct sm_kernel kernel = { .read_file = read_file, .list = list, .uname = name_system };

static struct sm_error *find_vendor_event(void *context, const struct sm_pmu *pmu, const char *name,
					  struct sm_buf *terms)
{
	(void)context;
	if (!strcmp(pmu->name, "cpu_atom") && !strcasecmp(name, "topdown_fe_bound.all"))
		sm_buf_puts(terms, "event=0x71,period=1000003");
	return NULL;
}

static const struct sm_event_resolver resolver = { .find = find_vendor_event };

/* Each event as NAME=TYPE:CONFIG, with a bar between groups. */
static void assert_parses_to(const char *text, const char *expected)
{
	SM_AUTO(sm_pmus) *pmus = NULL;
	SM_SCOPED(sm_event_list) events = { 0 };
	SM_SCOPED(sm_buf) shown = { 0 };

	assert_ok(sm_pmus_load(&kernel, &pmus));
	assert_ok(sm_events_parse(pmus, &resolver, text, &events));
	sm_vec_each (spec, &events.specs) {
		bool leads = spec->leader == spec - events.specs.items;

		sm_buf_puts(&shown, !shown.size ? "" : leads ? " | " : " ");
		sm_buf_printf(&shown, "%s=%u:%llx", spec->name, spec->attr.type, spec->attr.config);
		assert_int_equal(spec->attr.sample_period, 0);
	}
	assert_string_equal(shown.data, expected);
}

UNIT_TEST(generic_events_open_on_each_core_type)
{
	assert_parses_to("instructions:u", "cpu_core/instructions/u=0:400000001 | cpu_atom/instructions/u=0:a00000001");
	assert_parses_to("cpu_atom/cycles/", "cpu_atom/cycles/=0:a00000000");
	assert_parses_to("r3c", "cpu_core/r3c/=4:3c | cpu_atom/r3c/=10:3c");
}

UNIT_TEST(a_group_is_split_by_core_type_and_each_gets_the_software_members)
{
	assert_parses_to("{cycles, faults, SLOTS}:u",
			 "cpu_core/cycles/u=0:400000000 faults:u=1:2 cpu_core/SLOTS/u=4:400 | "
			 "cpu_atom/cycles/u=0:a00000000 faults:u=1:2");
}

UNIT_TEST(vendor_names_resolve_where_they_exist_without_their_period)
{
	assert_parses_to("TOPDOWN_FE_BOUND.ALL", "cpu_atom/TOPDOWN_FE_BOUND.ALL/=10:71");
}

UNIT_TEST(a_unit_name_covers_its_instances)
{
	assert_parses_to("imc/event=3/", "imc/event=3/=20:3 | imc/event=3/=21:3");
	assert_parses_to("uncore_imc_1/event=3,name=mine/", "mine=21:3");
}

UNIT_TEST(tracepoints_take_wildcards_and_modifiers)
{
	assert_parses_to("sched:*:k,cs:k", "sched:sched_switch:k=2:13c | sched:sched_wakeup:k=2:13e | cs:k=1:3");
}

UNIT_TEST(breakpoints_and_units_keep_their_details)
{
	SM_AUTO(sm_pmus) *pmus = NULL;
	SM_SCOPED(sm_event_list) events = { 0 };

	assert_ok(sm_pmus_load(&kernel, &pmus));
	assert_ok(sm_events_parse(pmus, NULL, "mem:0x10:x,mem:32/2,mem:0x40/8:w/period=5/u,reads", &events));

	const struct sm_event_spec *specs = events.specs.items;
	const uint64_t expected[][3] = { { 0x10, 8, 4 }, { 32, 2, 3 }, { 0x40, 8, 2 } };
	for (size_t i = 0; i < SM_COUNT(expected); i++) {
		uint64_t found[] = { specs[i].attr.bp_addr, specs[i].attr.bp_len, specs[i].attr.bp_type };

		assert_memory_equal(found, expected[i], sizeof(found));
	}
	assert_true(specs[2].attr.sample_period == 5 && specs[2].attr.exclude_kernel);
	assert_true(specs[3].scale == 1.0 / 16384);
	assert_string_equal(specs[3].unit, "MiB");
}

UNIT_TEST(any_text_gives_well_formed_groups_or_leaves_the_list_alone)
{
	static const char *const pieces[] = { "cycles", "faults", "cpu_core", "imc", "sched", "mem", "slots", "event",
					      "name",	"0x10",	  "r1",	      "u",   "S",     "*",   "{",     "}",
					      ",",	",",	  "/",	      "/",   ":",     "=",   "'",     "\\" };
	SM_AUTO(sm_pmus) *pmus = NULL;
	uint64_t seed = 1, accepted = 0;

	assert_ok(sm_pmus_load(&kernel, &pmus));
	for (int round = 0; round < 20000; round++) {
		SM_SCOPED(sm_event_list) events = { 0 };
		SM_SCOPED(sm_buf) text = { 0 };

		for (uint64_t left = sm_hash_u64(seed++) % 9; left; left--)
			sm_buf_puts(&text, pieces[sm_hash_u64(seed++) % SM_COUNT(pieces)]);

		SM_AUTO(sm_error) *error = sm_events_parse(pmus, &resolver, sm_buf_text(&text), &events);
		assert_int_equal(!error, events.specs.count > 0);
		accepted += !error;
		for (uint32_t i = 0; i < events.specs.count; i++)
			assert_true(events.specs.items[i].leader == i ||
				    (i && events.specs.items[i].leader == events.specs.items[i - 1].leader));
	}
	assert_true(accepted > 100);
}

UNIT_SUITE("events", cmocka_unit_test(generic_events_open_on_each_core_type),
	   cmocka_unit_test(a_group_is_split_by_core_type_and_each_gets_the_software_members),
	   cmocka_unit_test(vendor_names_resolve_where_they_exist_without_their_period),
	   cmocka_unit_test(a_unit_name_covers_its_instances),
	   cmocka_unit_test(tracepoints_take_wildcards_and_modifiers),
	   cmocka_unit_test(breakpoints_and_units_keep_their_details),
	   cmocka_unit_test(any_text_gives_well_formed_groups_or_leaves_the_list_alone))
