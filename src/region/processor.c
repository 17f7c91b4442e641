#include "region/processor.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/text.h"
#include "pmu/cpus.h"

enum { FIRST_ZEN_FAMILY = 23, SANDY_BRIDGE = 42 };
enum { INTEL_INTERRUPTS = 0x01cb, K8_INTERRUPTS = 0x00cf, ZEN_INTERRUPTS = 0x002c, ZEN_SPECULATIVE_LOCKS = 0x0825 };

/* Models of family 6 that are numbered after Sandy Bridge, but are Nehalem, Westmere, Atom or Xeon Phi. */
static const uint8_t intel_without[] = { 44, 46, 47, 53, 54, 55, 74, 76, 77, 87, 90, 93, 133 };
/* Sandy Bridge to Comet Lake, and Zen to Zen 2: where the event is known to match the overcount. */
static const uint8_t intel_known[] = { 42, 45, 58, 62, 60, 63, 69, 70, 61, 71, 79, 86, 78, 85, 94, 142, 158, 165, 166 };
static const uint8_t zen_known[] = { 1, 8, 17, 24, 49, 113 };

struct processor {
	bool is_intel, is_amd;
	unsigned family, model;
};

static struct processor identify(const struct sm_kernel *kernel)
{
	SM_SCOPED(sm_buf) id = { 0 };
	struct processor cpu = { 0 };

	if (sm_cpu_id(kernel, &id) && sscanf(sm_buf_text(&id), "%*[^,],%u,%u", &cpu.family, &cpu.model) == 2) {
		cpu.is_intel = sm_starts_with(id.data, "GenuineIntel,");
		cpu.is_amd = sm_starts_with(id.data, "AuthenticAMD,");
	}
	return cpu;
}

#define LISTS(models, model) ((model) <= UINT8_MAX && memchr(models, (int)(model), sizeof(models)))

bool sm_counts_instructions(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_INSTRUCTIONS;
}

struct sm_error *sm_interrupt_event(const struct sm_kernel *kernel, uint64_t *config, struct sm_warnings *warnings)
{
	struct processor cpu = identify(kernel);
	const char *vendor = cpu.is_intel ? "Intel" : "AMD";
	bool known = true;

	if (!cpu.is_intel && !cpu.is_amd)
		return sm_error_new(SM_ERROR_UNSUPPORTED,
				    "only Intel and AMD processors count interrupts as "
				    "instructions and have an event for them; use instructions:u");
	if (cpu.is_intel && cpu.family != 15 &&
	    (cpu.family > 6 || (cpu.family == 6 && cpu.model >= SANDY_BRIDGE && !LISTS(intel_without, cpu.model)))) {
		*config = INTEL_INTERRUPTS;
		known = cpu.family == 6 && LISTS(intel_known, cpu.model);
	} else if (cpu.is_amd && cpu.family >= FIRST_ZEN_FAMILY) {
		*config = ZEN_INTERRUPTS;
		known = cpu.family == FIRST_ZEN_FAMILY && LISTS(zen_known, cpu.model);
	} else if (cpu.is_amd && cpu.family >= 15 && cpu.family != 19) {
		*config = K8_INTERRUPTS;
	} else {
		return sm_error_new(SM_ERROR_UNSUPPORTED,
				    "%s family %u model %u has no event for hardware interrupts; use instructions:u",
				    vendor, cpu.family, cpu.model);
	}
	return known ? NULL
		     : sm_warn(warnings,
			       "The interrupt event 0x%04x is assumed, not known, to work on %s family %u model %u. "
			       "Check that two runs give equal counts.",
			       (unsigned)*config, vendor, cpu.family, cpu.model);
}

static bool locks_speculatively(const struct sm_kernel *kernel, int fd)
{
	uint64_t before, after;
	volatile _Atomic uint64_t word = 0;

	if (kernel->read(fd, &before, sizeof(before)) != sizeof(before))
		return false;
	atomic_fetch_add(&word, 1);
	return kernel->read(fd, &after, sizeof(after)) == sizeof(after) && after != before;
}

struct sm_error *sm_check_spec_lock_map(const struct sm_kernel *kernel, struct sm_warnings *warnings)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = ZEN_SPECULATIVE_LOCKS,
		.pinned = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	struct processor cpu = identify(kernel);
	int fd = cpu.is_amd && cpu.family >= FIRST_ZEN_FAMILY ? kernel->open(&attr, 0, -1, -1, 0) : -1;

	if (fd < 0)
		return NULL;

	bool is_on = locks_speculatively(kernel, fd);
	kernel->close(fd);
	return is_on ? sm_warn(warnings,
			       "SpecLockMap is on, so this AMD processor overcounts instructions around locked "
			       "ones, by a varying amount. As root, set bit 54 of MSR 0xc0011020 on every CPU.")
		     : NULL;
}
