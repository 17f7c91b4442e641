#include "pmu/catalog/cpu.h"

#include <regex.h>
#include <stdio.h>

#include "base/text.h"

enum { MIDR_REVISION = 0x00f0000f, LONGEST_PATTERN = 250 };

struct sm_cpu_model sm_cpu_identify(const char *cpuid)
{
	struct sm_cpu_model cpu = { 0 };
	char vendor[16];
	unsigned family, model, stepping = 0;

	if (!cpuid)
		return cpu;
	if (sscanf(cpuid, "%15[^,],%4u,%4u,%4u", vendor, &family, &model, &stepping) >= 3 ||
	    sscanf(cpuid, "%15[^-]-%4u-%4x-%4x", vendor, &family, &model, &stepping) >= 3)
		snprintf(cpu.id, sizeof(cpu.id), "%s-%u-%X-%X", vendor, family, model, stepping);
	else
		snprintf(cpu.id, sizeof(cpu.id), "%s", cpuid);

	if (sm_starts_with(cpuid, "GenuineIntel")) {
		cpu.vendor = SM_VENDOR_INTEL;
	} else if (sm_starts_with(cpuid, "AuthenticAMD") || sm_starts_with(cpuid, "HygonGenuine")) {
		cpu.vendor = SM_VENDOR_AMD;
	} else if (sm_starts_with(cpuid, "0x")) {
		cpu.vendor = SM_VENDOR_ARM;
		cpu.midr = strtoull(cpuid, NULL, 16);
	}
	return cpu;
}

static bool midr_matches(uint64_t midr, const char *pattern)
{
	uint64_t oldest = strtoull(pattern, NULL, 16);

	return !((midr ^ oldest) & ~(uint64_t)MIDR_REVISION) && (midr & MIDR_REVISION) >= (oldest & MIDR_REVISION);
}

static unsigned dashes_outside_brackets(const char *text)
{
	unsigned dashes = 0;

	for (int depth = 0; *text; text++) {
		depth += (*text == '[') - (*text == ']');
		dashes += *text == '-' && !depth;
	}
	return dashes;
}

bool sm_cpu_matches(const struct sm_cpu_model *cpu, const char *pattern)
{
	char id[sizeof(cpu->id)], anchored[LONGEST_PATTERN + sizeof("^()$")];
	regex_t regex;

	if (cpu->vendor == SM_VENDOR_ARM)
		return midr_matches(cpu->midr, pattern);
	/* Counted repeats and back-references take without bound, and no CPU's pattern needs them. */
	if (!*cpu->id || strlen(pattern) > LONGEST_PATTERN || strpbrk(pattern, "{\\"))
		return false;
	memcpy(id, cpu->id, sizeof(id));
	if (dashes_outside_brackets(id) == 3 && dashes_outside_brackets(pattern) < 3)
		*strrchr(id, '-') = '\0';
	snprintf(anchored, sizeof(anchored), "^(%s)$", pattern);
	if (regcomp(&regex, anchored, REG_EXTENDED | REG_NOSUB | REG_ICASE))
		return false;

	bool matches = !regexec(&regex, id, 0, NULL, 0);
	regfree(&regex);
	return matches;
}
