/* Reading a hardware counter with no system call, by the protocol of struct perf_event_mmap_page. */
#pragma once

#include <stdatomic.h>

#include "region/counters.h"

#if defined(__x86_64__)
#define SM_HAVE_COUNTER_INSTRUCTION true

/* Fenced, as rdpmc is not ordered with the work around it. cpuid would do too, but traps in a virtual machine. */
static inline uint64_t sm_counter_instruction(uint32_t number)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdpmc; lfence" : "=a"(low), "=d"(high) : "c"(number) : "memory");
	return (uint64_t)high << 32 | low;
}
#elif defined(__aarch64__)
#define SM_HAVE_COUNTER_INSTRUCTION true

/* mrs has its register built in, so this jumps into a table of them, at the same cost for any counter. */
static inline uint64_t sm_counter_instruction(uint32_t number)
{
	uint64_t value;

	__asm__ volatile(
		"	adr %0, 1f\n"
		"	add %0, %0, %w1, uxtw #4\n"
		"	isb\n"
		"	br %0\n"
		"1:	.irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
		"	hint #36; mrs %0, pmevcntr\\n\\()_el0; b 2f; nop\n" /* hint #36 is bti j */
		"	.endr\n"
		"	hint #36; mrs %0, pmccntr_el0; b 2f; nop\n"
		"	hint #36; mrs %0, s3_3_c9_c4_0; b 2f; nop\n" /* pmicntr_el0 */
		"2:"
		: "=&r"(value)
		: "r"(SM_MIN(number, 32U))
		: "memory");
	return value;
}
#else
#define SM_HAVE_COUNTER_INSTRUCTION false

static inline uint64_t sm_counter_instruction(uint32_t number __attribute__((unused)))
{
	return 0;
}
#endif

enum sm_user_reading {
	SM_USER_READ,
	SM_USER_RESTING, /* the event is on no counter just now, and the value is what it had when it left one */
	SM_USER_DENIED,
};

static inline enum sm_user_reading sm_user_read(const struct sm_region_machine *machine,
						const volatile struct perf_event_mmap_page *page, uint64_t *value)
{
	uint32_t sequence, index;

	/* The kernel changes the page only while this thread is interrupted, so compiler barriers are enough. */
	do {
		sequence = page->lock;
		atomic_signal_fence(memory_order_seq_cst);

		uint32_t unused_bits = (64U - page->pmc_width) % 64;
		index = page->index;
		if (!page->cap_user_rdpmc)
			return SM_USER_DENIED;

		uint64_t raw = !index			? 0
			       : machine->read_register ? machine->read_register(index - 1)
							: sm_counter_instruction(index - 1);
		*value = (uint64_t)page->offset + (uint64_t)((int64_t)(raw << unused_bits) >> unused_bits);
		atomic_signal_fence(memory_order_seq_cst);
	} while (page->lock != sequence);
	return index ? SM_USER_READ : SM_USER_RESTING;
}
