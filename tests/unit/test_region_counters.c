/* Regions on x86 processors that this machine need not be: a scripted kernel, counter page and rdpmc. */
#include "unit.h"

#include <errno.h>

#include "region/processor.h"
#include "region/thread_counters.h"

enum { WIDTH = 48 };
#define MASK ((UINT64_C(1) << WIDTH) - 1)

static struct {
	const char *vendor;
	unsigned family, model;
	int opened, reads, register_reads;
	struct perf_event_attr attrs[4];
	struct perf_event_mmap_page pages[4];
	uint64_t registers[4];
	uint64_t reply[5], step; /* of read(); its first word grows by `step` each time */
	bool read_fails;
	void (*interrupt)(void); /* runs once, just after an rdpmc */
} fake;

static int fake_open(const struct perf_event_attr *attr, int pid, int cpu, int group __attribute__((unused)),
		     unsigned long flags __attribute__((unused)))
{
	assert_true(pid == 0 && cpu == -1 && !attr->inherit);
	fake.attrs[fake.opened] = *attr;
	fake.pages[fake.opened] =
		(struct perf_event_mmap_page){ .index = fake.opened + 1, .cap_user_rdpmc = 1, .pmc_width = WIDTH };
	return fake.opened++;
}

static ssize_t fake_read(int fd __attribute__((unused)), void *into, size_t size)
{
	fake.reads++;
	fake.reply[0] += fake.step;
	memcpy(into, fake.reply, size);
	return fake.read_fails ? 0 : (ssize_t)size;
}

static int fake_ioctl(int fd __attribute__((unused)), unsigned long request,
		      unsigned long flags __attribute__((unused)))
{
	return request == PERF_EVENT_IOC_ENABLE ? 0 : -EINVAL;
}

static int fake_map(int fd, size_t size, uint64_t offset, bool writable, void **at)
{
	assert_true(size == (size_t)getpagesize() && !offset && !writable);
	*at = &fake.pages[fd];
	return 0;
}

static void fake_unmap(void *at __attribute__((unused)), size_t size __attribute__((unused)))
{
}

static void fake_close(int fd)
{
	assert_in_range(fd, 0, fake.opened - 1);
	fake.opened -= fd == fake.opened - 1;
}

static int fake_read_file(const char *path, size_t limit __attribute__((unused)), struct sm_buf *content)
{
	if (!strcmp(path, "/proc/cpuinfo") && fake.vendor)
		sm_buf_printf(content, "vendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\nstepping\t: 1\n", fake.vendor,
			      fake.family, fake.model);
	else if (!strcmp(path, SM_PMU_DIRECTORY "/cpu/type"))
		sm_buf_puts(content, "4\n");
	else
		return -ENOENT;
	return 0;
}

static int fake_list(const char *path, struct sm_arena *arena __attribute__((unused)), sm_names *names)
{
	if (strcmp(path, SM_PMU_DIRECTORY) != 0)
		return -ENOENT;
	assert_ok(sm_vec_push(names, "cpu"));
	return 0;
}

static int fake_uname(struct utsname *name)
{
	*name = (struct utsname){ .machine = "x86_64" };
	return 0;
}

static uint64_t fake_rdpmc(uint32_t number)
{
	uint64_t value = fake.registers[number % SM_COUNT(fake.registers)] & MASK;
	void (*interrupt)(void) = SM_TAKE(fake.interrupt);

	fake.register_reads++;
	if (interrupt)
		interrupt();
	return value;
}

static const struct sm_kernel kernel = {
	.open = fake_open,
	.read = fake_read,
	.ioctl = fake_ioctl,
	.map = fake_map,
	.unmap = fake_unmap,
	.close = fake_close,
	.read_file = fake_read_file,
	.list = fake_list,
	.uname = fake_uname,
};

static void become(const char *vendor, unsigned family, unsigned model)
{
	memset(&fake, 0, sizeof(fake));
	fake.vendor = vendor;
	fake.family = family;
	fake.model = model;
}

struct rig {
	struct sm_region_counters counters;
	struct sm_thread_counters opened;
};

static void rig_start(struct rig *rig, const char *names)
{
	become("GenuineIntel", 6, 85);
	assert_ok(sm_region_counters_init(&rig->counters, (struct sm_region_machine){ &kernel, fake_rdpmc }, names));
	fake.reads = 0; /* the planner has tried the group */
	assert_ok(sm_thread_counters_open(&rig->opened, &rig->counters));
}

static void rig_clear(struct rig *rig)
{
	sm_thread_counters_close(&rig->opened);
	sm_region_counters_clear(&rig->counters);
}

static uint64_t first_value(struct rig *rig)
{
	uint64_t values[SM_REGION_MAX_COUNTERS] = { 0 };

	sm_thread_counters_read(&rig->opened, values);
	return values[0];
}

/* As the kernel does: the register starts at minus the period, and the page's offset makes up for that. */
static void program(int event, uint64_t count, uint64_t period)
{
	fake.registers[fake.pages[event].index - 1] = -period;
	fake.pages[event].offset = (int64_t)(count + period);
	fake.pages[event].lock += 2;
}

UNIT_TEST(rdpmc_is_sign_extended_and_added_to_the_offset)
{
	SM_SCOPED(rig) rig = { 0 };
	const uint64_t period = MASK >> 1;

	rig_start(&rig, "instructions:u");
	program(0, 1000, period);
	assert_int_equal(first_value(&rig), 1000);
	fake.registers[0] += period - 1;
	assert_int_equal(first_value(&rig), 1000 + period - 1);
	fake.registers[0] += 6; /* wraps, and the interrupt has yet to come */
	assert_int_equal(first_value(&rig), 1000 + period + 5);
	assert_int_equal(fake.reads, 0);
}

static void move_to_another_counter(void)
{
	fake.pages[0].index = 3;
	program(0, 777, 12345);
}

UNIT_TEST(a_read_that_the_kernel_interrupted_is_repeated)
{
	SM_SCOPED(rig) rig = { 0 };

	rig_start(&rig, "instructions:u");
	program(0, 700, 999999);
	fake.interrupt = move_to_another_counter;
	assert_int_equal(first_value(&rig), 777);
	assert_int_equal(fake.register_reads, 2);
}

UNIT_TEST(the_system_call_stands_in_when_rdpmc_may_not_be_used)
{
	SM_SCOPED(rig) rig = { 0 };

	rig_start(&rig, "instructions:u");
	fake.reply[3] = 42;
	fake.pages[0].index = 0;
	assert_int_equal(first_value(&rig), 42);
	fake.pages[0] = (struct perf_event_mmap_page){ .index = 1, .pmc_width = WIDTH };
	assert_int_equal(first_value(&rig), 42);
	assert_int_equal(fake.register_reads, 0);
	assert_false(rig.opened.failed);
}

UNIT_TEST(interrupts_are_subtracted_from_instructions)
{
	SM_SCOPED(rig) rig = { 0 };

	rig_start(&rig, "instructions-minus-irqs:u");
	assert_true(fake.attrs[0].pinned && fake.attrs[0].exclude_kernel && fake.attrs[1].exclude_kernel);
	assert_true(fake.attrs[1].type == PERF_TYPE_RAW && fake.attrs[1].config == 0x01cb);
	program(0, 5003, 1 << 30);
	program(1, 3, 1 << 20);
	assert_int_equal(first_value(&rig), 5000);
}

UNIT_TEST(multiplexing_and_eviction_are_noticed)
{
	SM_SCOPED(rig) rig = { 0 };

	rig_start(&rig, "cycles:u");
	fake.reply[1] = fake.reply[2] = 1000;
	assert_ok(sm_thread_counters_check(&rig.opened));
	fake.reply[2] = 999;
	assert_error(sm_thread_counters_check(&rig.opened),
		     "cycles:u was multiplexed: on one thread it counted for only 99%");
	fake.read_fails = true;
	fake.pages[0].index = 0;
	first_value(&rig);
	assert_true(rig.opened.failed);
	assert_error(sm_thread_counters_check(&rig.opened), "cannot stay");
}

UNIT_TEST(each_processor_gets_its_interrupt_event_or_a_reason)
{
	static const struct {
		const char *vendor;
		unsigned family, model, config, warnings;
	} cases[] = {
		{ "GenuineIntel", 5, 2 },
		{ "GenuineIntel", 15, 4 },
		{ "GenuineIntel", 6, 26 },
		{ "GenuineIntel", 6, 44 },
		{ "GenuineIntel", 6, 133 },
		{ "GenuineIntel", 6, 42, 0x1cb },
		{ "GenuineIntel", 6, 158, 0x1cb },
		{ "GenuineIntel", 6, 207, 0x1cb, 1 },
		{ "GenuineIntel", 19, 1, 0x1cb, 1 },
		{ "AuthenticAMD", 6, 8 },
		{ "AuthenticAMD", 15, 1, 0xcf },
		{ "AuthenticAMD", 19, 1 },
		{ "AuthenticAMD", 22, 0, 0xcf },
		{ "AuthenticAMD", 23, 49, 0x2c },
		{ "AuthenticAMD", 25, 17, 0x2c, 1 },
		{ NULL },
	};

	for (size_t i = 0; i < SM_COUNT(cases); i++) {
		SM_SCOPED(sm_warnings) warnings = { 0 };
		uint64_t config = 0;

		become(cases[i].vendor, cases[i].family, cases[i].model);
		if (cases[i].config)
			assert_ok(sm_interrupt_event(&kernel, &config, &warnings));
		else
			assert_error(sm_interrupt_event(&kernel, &config, &warnings), "use instructions:u");
		assert_int_equal(config, cases[i].config);
		assert_int_equal(warnings.texts.count, cases[i].warnings);
	}
}

static size_t spec_lock_warnings(const char *vendor, unsigned family, uint64_t speculative_locks)
{
	SM_SCOPED(sm_warnings) warnings = { 0 };

	become(vendor, family, 1);
	fake.step = speculative_locks;
	assert_ok(sm_check_spec_lock_map(&kernel, &warnings));
	return warnings.texts.count;
}

UNIT_TEST(spec_lock_map_is_detected_on_zen_alone)
{
	assert_int_equal(spec_lock_warnings("AuthenticAMD", 23, 1), 1);
	assert_true(fake.attrs[0].type == PERF_TYPE_RAW && fake.attrs[0].config == 0x0825);
	assert_int_equal(spec_lock_warnings("AuthenticAMD", 23, 0), 0);
	assert_int_equal(spec_lock_warnings("AuthenticAMD", 21, 1), 0);
	assert_int_equal(spec_lock_warnings("GenuineIntel", 6, 1), 0);
}

UNIT_TEST(modifiers_that_the_kernel_would_refuse_are_dropped)
{
	SM_SCOPED(rig) rig = { 0 };

	rig_start(&rig, "cycles:upp,instructions:ue");
	assert_int_equal(fake.opened, 2);
	assert_false(fake.attrs[0].precise_ip || fake.attrs[1].exclusive);
}

UNIT_TEST(a_counter_that_must_stay_0_is_pointed_out)
{
	SM_SCOPED(rig) rig = { 0 };

	rig_start(&rig, "context-switches:u,page-faults:u");
	assert_int_equal(rig.counters.warnings.texts.count, 1);
}

UNIT_SUITE("region_counters", cmocka_unit_test(a_counter_that_must_stay_0_is_pointed_out),
	   cmocka_unit_test(modifiers_that_the_kernel_would_refuse_are_dropped),
	   cmocka_unit_test(rdpmc_is_sign_extended_and_added_to_the_offset),
	   cmocka_unit_test(a_read_that_the_kernel_interrupted_is_repeated),
	   cmocka_unit_test(the_system_call_stands_in_when_rdpmc_may_not_be_used),
	   cmocka_unit_test(interrupts_are_subtracted_from_instructions),
	   cmocka_unit_test(multiplexing_and_eviction_are_noticed),
	   cmocka_unit_test(each_processor_gets_its_interrupt_event_or_a_reason),
	   cmocka_unit_test(spec_lock_map_is_detected_on_zen_alone))
