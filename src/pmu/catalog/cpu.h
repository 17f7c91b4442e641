/* Which CPU a catalogue is for: this machine's, or that of a recording. */
#pragma once

#include "base/scope.h"

enum sm_vendor { SM_VENDOR_UNKNOWN, SM_VENDOR_INTEL, SM_VENDOR_AMD, SM_VENDOR_ARM };

struct sm_cpu_model {
	enum sm_vendor vendor;
	char id[64]; /* "GenuineIntel-6-8F-4", or Arm's MIDR in hexadecimal; "" if unknown */
	uint64_t midr;
};

/** @cpuid is NULL, in the form of `id`, or in perf.data's form "GenuineIntel,6,143,4". */
struct sm_cpu_model sm_cpu_identify(const char *cpuid);

/**
 * On x86, @pattern is an extended regular expression for vendor-family-model, or with three dashes for the stepping
 * too. On Arm it is the MIDR of the same part, at the oldest revision that matches.
 */
bool sm_cpu_matches(const struct sm_cpu_model *cpu, const char *pattern);
