/*
 * For the emulated x86 machine: functions that take turns, each with its own bottleneck in percent of the issue slots.
 * The events follow each vendor's own description of them. With "balanced", every function has a quarter of each kind.
 *
 * usage: bottlenecks skylake|icelake|goldencove|gracemont|zen2|zen4 MICROSECONDS_A_PHASE TOTAL_MILLISECONDS [balanced]
 */
#include <stdlib.h>
#include <string.h>

#include "../tools/x86-vm/script.h"

#define INLINED static inline __attribute__((always_inline))
#define RATE(code, umask, cmask, rate) pmu_rate(PMU_EVENT(code, umask, cmask), (int)(rate))

struct shares {
	int latency, bandwidth, mispredicts, clears, memory, core, heavy, light;
};

enum { SKYLAKE, ICE_LAKE, GOLDEN_COVE, GRACEMONT, ZEN2, ZEN4, DRAM_SOURCE = 0xa };
static const char *const names[] = { "skylake", "icelake", "goldencove", "gracemont", "zen2", "zen4" };
static const int widths[] = { 4, 5, 6, 5, 6, 6 };
static int cpu, is_balanced;
long table[512], elsewhere;

INLINED void set_stalls(struct shares of, double cycles)
{
	double stalled = cycles * (of.memory + of.core) / 100, on_memory = cycles * of.memory / 100;

	RATE(0xc5, 0, 0, of.mispredicts), RATE(0xc3, 1, 1, of.clears);
	RATE(0xa3, 4, 4, stalled * 0.9), RATE(0xa6, 2, 0, stalled * 0.1), RATE(0xa6, 4, 0, 0);
	RATE(0xa6, 0x40, 0, 0), RATE(0xa6, 0x40, 2, 0), RATE(0xa3, 0x14, 20, on_memory);
	RATE(0xa3, 0xc, 12, on_memory * 0.9), RATE(0xa3, 5, 5, on_memory * 0.85), RATE(0xa3, 6, 6, on_memory * 0.8);
}

INLINED void set_counters(struct shares of)
{
	int cycles = 90000 / (widths[cpu] * of.light);
	double slot = cycles * widths[cpu] / 100.0, cycle = cycles / 100.0;
	int frontend = of.latency + of.bandwidth, bad = of.mispredicts + of.clears, backend = of.memory + of.core;
	int retiring = of.heavy + of.light;

	RATE(0x3c, 0, 0, cycles), RATE(0x76, 0, 0, cycles);
	if (cpu <= GOLDEN_COVE) {
		RATE(0x9c, 1, 0, frontend * slot), RATE(0x9c, 1, widths[cpu], of.latency * cycle);
		RATE(0xc2, 2, 0, retiring * slot), RATE(0xa4, 2, 0, backend * slot);
		RATE(0, 0x80, 0, retiring * slot), RATE(0, 0x81, 0, bad * slot), RATE(0, 0x82, 0, frontend * slot);
		RATE(0, 0x83, 0, backend * slot), RATE(0, 0x84, 0, of.heavy * slot);
		RATE(0, 0x85, 0, of.mispredicts * slot), RATE(0, 0x86, 0, of.latency * slot);
		RATE(0, 0x87, 0, of.memory * slot);
	}
	if (cpu == SKYLAKE) {
		RATE(0x0e, 1, 0, (retiring + bad / 2.0) * slot), RATE(0x0d, 1, 0, bad / 2.0 * cycle);
		RATE(0xc2, 4, 0, PMU_ONE - of.light * slot);
		set_stalls(of, cycles);
	} else if (cpu == ICE_LAKE) {
		RATE(0x0d, 0x10, 0, 0), RATE(0x0d, 1, 1, 0), RATE(0x0e, 1, 0, retiring * slot);
		RATE(0x79, 0x30, 0, of.heavy * slot), RATE(0x56, 1, 0, 0), RATE(0x56, 1, 1, 0), RATE(0x79, 4, 0, 200);
		set_stalls(of, cycles);
	} else if (cpu == GOLDEN_COVE) {
		RATE(0xad, 0x10, 0, 0), RATE(0xa4, 8, 0, of.mispredicts * slot), RATE(0xa4, 0x10, 0, of.memory * slot);
		RATE(0xc2, 1, 0, of.heavy * slot), RATE(0xa6, 0x21, 5, of.memory * cycle), RATE(0xa6, 0x40, 2, 0);
		RATE(0x47, 3, 3, of.memory * cycle * 0.9), RATE(0x47, 5, 5, of.memory * cycle * 0.85);
		RATE(0x47, 9, 9, of.memory * cycle * 0.8);
	} else if (cpu == GRACEMONT) {
		RATE(0x71, 0, 0, frontend * slot), RATE(0x74, 0, 0, backend * slot), RATE(0xc2, 0, 0, retiring * slot);
		RATE(0x71, 0x72, 0, of.latency * slot), RATE(0x71, 0x8d, 0, of.bandwidth * slot);
		RATE(0x73, 4, 0, of.mispredicts * slot), RATE(0x73, 3, 0, of.clears * slot), RATE(0x74, 2, 0, 0);
		RATE(0xc2, 1, 0, of.heavy * slot), RATE(5, 0xff, 0, of.memory * cycle);
		RATE(5, 0xf4, 0, of.memory * cycle * 0.1), RATE(5, 0x81, 0, of.memory * cycle * 0.9);
		RATE(0x34, 7, 0, of.memory * cycle), RATE(0x34, 4, 0, of.memory * cycle * 0.9);
	} else if (cpu == ZEN2) {
		RATE(0xc3, 0, 0, of.mispredicts * cycle / 15), RATE(0x64, 9, 0, of.memory * cycle / 20);
		RATE(0xa9, 0, 0, frontend * cycle), RATE(0x87, 2, 0, frontend * cycle);
	} else {
		RATE(0x1a0, 1, 0, frontend * slot), RATE(0x1a0, 1, 6, of.latency * cycle), RATE(0x1a0, 0x60, 0, 0);
		RATE(0x1a0, 0x1e, 0, backend * slot), RATE(0xc1, 0, 0, retiring * slot);
		RATE(0xaa, 7, 0, (retiring + bad) * slot), RATE(0x1c2, 0, 0, of.heavy * slot);
		RATE(0xc3, 0, 0, of.mispredicts), RATE(0x96, 0, 0, of.clears);
		RATE(0xd6, 2, 0, backend * cycle), RATE(0xd6, 0xa2, 0, of.memory * cycle);
	}
}

#define PHASE(name, data, ...)                                                              \
	__attribute__((noinline)) void name(long steps)                                     \
	{                                                                                   \
		set_counters(is_balanced ? (struct shares){ 13, 12, 13, 12, 13, 12, 5, 20 } \
					 : (struct shares){ __VA_ARGS__ });                 \
		pmu_access(data, DRAM_SOURCE, 300);                                         \
		__asm__ volatile("1: .rept 14; nop; .endr; dec %0; jnz 1b" : "+r"(steps));  \
	}

/* clang-format off */
PHASE(lookup,   table,       4, 4,  4, 1, 60,  8,  1, 18)
PHASE(parse,    &elsewhere,  6, 4, 50, 2,  6,  6,  1, 25)
PHASE(dispatch, &elsewhere, 45, 8,  6, 1,  6,  6,  3, 25)
PHASE(divide,   &elsewhere,  4, 4,  4, 1,  8, 50,  4, 25)
PHASE(healthy,  &elsewhere,  4, 4,  4, 1,  6,  6,  5, 70)
/* clang-format on */

int main(int count, char **words)
{
	static void (*const phases[])(long) = { lookup, parse, dispatch, divide, healthy };
	enum { INSTRUCTIONS_A_STEP = 16, PHASES = sizeof(phases) / sizeof(*phases) };

	if (count < 4)
		return 2;
	while (cpu < ZEN4 && strcmp(names[cpu], words[1]) != 0)
		cpu++;
	is_balanced = count > 4;
	for (long turn = 0; turn < atol(words[3]) * 1000 / atol(words[2]); turn++)
		phases[turn % PHASES](atol(words[2]) * 1000 / INSTRUCTIONS_A_STEP);
	return 0;
}
