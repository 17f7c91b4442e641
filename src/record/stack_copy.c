#include "record/stack_copy.h"

#include <elf.h>

enum { X86_REGISTERS = 20, X86_SP = 7, ARM32_SP = 13, ARM64_SP = 31 }; /* among those recorded for unwinding */

/* A copy of the stack of a process whose pointers have `width` bytes. */
struct copy {
	const uint8_t *bytes;
	size_t size, width;
	uint64_t address;
};

static uint64_t word_at(const struct copy *copy, size_t at)
{
	return copy->width == sizeof(uint64_t) ? sm_load64(copy->bytes + at) : sm_load32(copy->bytes + at);
}

/* The kernel's own vector, unlike a program's copy of it, points to random bytes that lie just above it. */
static bool is_kernels_vector(const struct copy *copy, size_t at)
{
	enum { LONGEST_VECTOR = 1024 };

	for (; at + 2 * copy->width <= copy->size && word_at(copy, at) != AT_NULL; at += 2 * copy->width)
		if (word_at(copy, at) == AT_RANDOM)
			return word_at(copy, at + copy->width) - (copy->address + at) < LONGEST_VECTOR;
	return false;
}

/*
 * Upwards from the first thread's stack lie argc, the pointers to the arguments and the environment, the auxiliary
 * vector, and then the strings. Programs rearrange the pointers, but leave the vector, in which Linux always puts the
 * page size just before the clock's rate. Returns the place of that entry, or the copy's size.
 */
static size_t find_auxiliary_vector(const struct copy *copy)
{
	size_t pair = 2 * copy->width;

	for (size_t at = -copy->address % copy->width; at + 2 * pair <= copy->size; at += copy->width)
		if (word_at(copy, at) == AT_PAGESZ && word_at(copy, at + pair) == AT_CLKTCK &&
		    is_kernels_vector(copy, at))
			return at;
	return copy->size;
}

/* Steps down from the vector to argc, which an unwinder may still read. What is skipped would only take up room. */
static size_t end_of_argc(const struct copy *copy, size_t at)
{
	enum { LAST_TYPE = 64, FARTHEST_STRING = 1 << 24 };

	while (at >= 2 * copy->width && word_at(copy, at - 2 * copy->width) - 1 < LAST_TYPE)
		at -= 2 * copy->width;
	for (unsigned lists = 0; at >= copy->width; at -= copy->width) {
		uint64_t word = word_at(copy, at - copy->width);

		if (word ? word - (copy->address + at) > FARTHEST_STRING : ++lists > 2)
			break;
	}
	return at + copy->width;
}

/* On x86-64 glibc ends another thread's stack with its descriptor, which has its own address twice, and the tid. */
static size_t below_thread_descriptor(const struct copy *copy, int32_t tid)
{
	enum { ALIGNMENT = 64, SELF_AT = 16, TID_AT = 0x2d0 };

	for (size_t at = -copy->address % ALIGNMENT; at + TID_AT + sizeof(uint32_t) <= copy->size; at += ALIGNMENT)
		if (sm_load64(copy->bytes + at) == copy->address + at &&
		    sm_load64(copy->bytes + at + SELF_AT) == copy->address + at &&
		    sm_load32(copy->bytes + at + TID_AT) == (uint32_t)tid)
			return at;
	return copy->size;
}

/* The strings have no two zero bytes in a row, no byte above 0xf4, and no backspace. */
static bool may_be_address(const struct copy *copy, size_t at)
{
	enum { NEAR = 1 << 20 };
	uint64_t word = word_at(copy, at);

	if (copy->width == sizeof(uint64_t))
		return word && !(word >> 48);
	return word >> 24 > 0xf4 || word >> 24 == '\b' || (word && !(word >> 16)) || word - copy->address < NEAR;
}

/*
 * During exec a sample has the old program's registers and the new one's memory, where the strings are in place before
 * the vector is, and before any record tells of the exec. What follows the last address is of no use for unwinding.
 */
static size_t end_of_addresses(const struct copy *copy, size_t margin)
{
	size_t first = -copy->address % copy->width;

	for (size_t words = (copy->size - SM_MIN(first, copy->size)) / copy->width; words; words--)
		if (may_be_address(copy, first + (words - 1) * copy->width))
			return SM_MIN(first + words * copy->width + margin, copy->size);
	return 0;
}

/* Empty if the sample has no stack pointer. */
static struct copy copy_of(const struct sm_perf_sample *sample)
{
	bool is_narrow = sample->regs_abi == PERF_SAMPLE_REGS_ABI_32;
	size_t sp_index = sample->regs.count == X86_REGISTERS ? X86_SP : is_narrow ? ARM32_SP : ARM64_SP;
	struct copy copy = { sample->stack.at, .width = is_narrow ? 4 : 8 };

	if (sample->regs.count > sp_index) {
		copy.size = sm_cursor_left(&sample->stack);
		copy.address = sm_word(&sample->regs, sp_index);
	}
	return copy;
}

size_t sm_stack_copy_of_thread(const struct sm_perf_sample *sample)
{
	struct copy copy = copy_of(sample);

	return sample->regs.count == X86_REGISTERS && sample->stamp.tid != sample->stamp.pid
		       ? below_thread_descriptor(&copy, sample->stamp.tid)
		       : copy.size;
}

size_t sm_stack_copy_below_descriptor(const void *bytes, size_t size, uint64_t address, int32_t tid)
{
	return below_thread_descriptor(&(struct copy){ bytes, size, sizeof(uint64_t), address }, tid);
}

size_t sm_stack_copy_used(const struct sm_perf_sample *sample)
{
	bool is_x86 = sample->regs.count == X86_REGISTERS;
	struct copy copy = copy_of(sample);
	size_t vector = find_auxiliary_vector(&copy);

	if (vector < copy.size)
		return end_of_argc(&copy, vector);

	size_t used = is_x86 ? below_thread_descriptor(&copy, sample->stamp.tid) : copy.size;
	if (used < copy.size || (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
		return used;
	return end_of_addresses(&copy, is_x86 ? 0 : copy.width); /* on Arm a signed return address may follow */
}
