#include "unwind/registers.h"

/* perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, flags, six segments, r8 to r15. */
static const int8_t x86_64_of_sampled[] = { 0,	3,  2,	1,  4, 5, 6,  7,  16, -1, -1, -1,
					    -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15 };
static const int8_t x86_32_of_sampled[] = { 0, 3, 1, 2, 6, 7, 5, 4, 8 };
static const int8_t arm64_of_sampled[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
					   17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 };

static const struct sm_architecture x86_64 = {
	.word = 8,
	.sp = 7,
	.fp = 6,
	.pc = 16,
	.link = 16,
	.preserved = 0xf048,
	.of_sampled = x86_64_of_sampled,
	.sampled_count = SM_COUNT(x86_64_of_sampled),
};
static const struct sm_architecture x86_32 = {
	.word = 4,
	.sp = 4,
	.fp = 5,
	.pc = 8,
	.link = 8,
	.preserved = 0xe8,
	.of_sampled = x86_32_of_sampled,
	.sampled_count = SM_COUNT(x86_32_of_sampled),
};
static const struct sm_architecture arm64 = {
	.word = 8,
	.sp = 31,
	.fp = 29,
	.pc = 32,
	.link = 30,
	.preserved = 0x3ff80000,
	.of_sampled = arm64_of_sampled,
	.sampled_count = SM_COUNT(arm64_of_sampled),
};

const struct sm_architecture *sm_architecture_find(const char *name, uint64_t register_mask)
{
	if (!name)
		return register_mask >> arm64.link ? &arm64 : &x86_64;
	if (!strcmp(name, "x86_64"))
		return &x86_64;
	return !strcmp(name, "aarch64") || !strcmp(name, "arm64") ? &arm64 : NULL;
}

const struct sm_architecture *sm_architecture_find_32(const char *name, uint64_t register_mask)
{
	bool is_i386 = name && strlen(name) == 4 && name[0] == 'i' && !strcmp(name + 2, "86");

	return is_i386 || sm_architecture_find(name, register_mask) == &x86_64 ? &x86_32 : NULL;
}

void sm_registers_of_sample(const struct sm_architecture *architecture, const struct sm_perf_sample *sample,
			    uint64_t register_mask, struct sm_registers *registers)
{
	registers->known = 0;
	for (size_t i = 0; register_mask && i < sample->regs.count; i++, register_mask &= register_mask - 1) {
		unsigned sampled = (unsigned)__builtin_ctzll(register_mask);

		if (sampled < architecture->sampled_count && architecture->of_sampled[sampled] >= 0)
			sm_register_set(registers, (unsigned)architecture->of_sampled[sampled],
					sm_word(&sample->regs, i) & UINT64_MAX >> (64 - 8 * architecture->word));
	}
}
