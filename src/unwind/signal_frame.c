/* The layouts: struct sigcontext and struct ucontext in the kernel's uapi headers. */
#include "unwind/signal_frame.h"

static bool read_registers(const struct sm_walk *walk, uint64_t address, const int8_t *numbers, size_t count,
			   struct sm_registers *registers)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t value;

		if (!sm_stack_copy_read(&walk->stack, address + i * walk->stack.word, &value))
			return false;
		if (!numbers || numbers[i] >= 0)
			sm_register_set(registers, numbers ? (unsigned)numbers[i] : (unsigned)i, value);
	}
	return true;
}

static bool has_selector(const struct sm_walk *walk, uint64_t address, uint16_t selector)
{
	uint64_t value;

	return sm_stack_copy_read(&walk->stack, address, &value) && (uint16_t)value == selector;
}

static bool read_x86_64(const struct sm_walk *walk, uint64_t sp, struct sm_registers *registers)
{
	enum { CONTEXT = 40, CS = CONTEXT + 144, FP_STATE = CONTEXT + 184, USER_CS = 0x33, LARGEST_FRAME = 1024 };
	static const int8_t numbers[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 };
	uint64_t fp_state;

	return has_selector(walk, sp + CS, USER_CS) && sm_stack_copy_read(&walk->stack, sp + FP_STATE, &fp_state) &&
	       fp_state - sp < LARGEST_FRAME &&
	       read_registers(walk, sp + CONTEXT, numbers, SM_COUNT(numbers), registers);
}

/* The signal's number comes first. With SA_SIGINFO, pointers to what follows come next; else the context itself. */
static bool read_x86_32(const struct sm_walk *walk, uint64_t sp, struct sm_registers *registers)
{
	enum { IN_UCONTEXT = 20, SEGMENTS = 16, CS = 60, SS = 72 };
	static const int8_t numbers[] = { 7, 6, 5, 4, 3, 2, 1, 0, -1, -1, 8 };
	uint64_t info, context;

	if (!sm_stack_copy_read(&walk->stack, sp + 4, &info) || !sm_stack_copy_read(&walk->stack, sp + 8, &context))
		return false;
	context = info == sp + 12 ? context + IN_UCONTEXT : sp + 4;

	bool under_64_bits = has_selector(walk, context + CS, 0x23) && has_selector(walk, context + SS, 0x2b);
	bool under_32_bits = has_selector(walk, context + CS, 0x73) && has_selector(walk, context + SS, 0x7b);
	return (under_64_bits || under_32_bits) &&
	       read_registers(walk, context + SEGMENTS, numbers, SM_COUNT(numbers), registers);
}

/* The frame pointer leads to a record above the context, which repeats the saved x29 and x30. */
static bool read_arm64(const struct sm_walk *walk, uint64_t sp, struct sm_registers *registers)
{
	enum { REGISTERS = 312 }; /* past siginfo, and in ucontext past the fault address */
	const struct sm_architecture *architecture = walk->architecture;
	uint64_t record = walk->registers.values[architecture->fp], fp, link;

	return record >= sp + REGISTERS + sizeof(registers->values) && sm_stack_copy_read(&walk->stack, record, &fp) &&
	       sm_stack_copy_read(&walk->stack, record + 8, &link) &&
	       read_registers(walk, sp + REGISTERS, NULL, SM_REGISTER_COUNT, registers) &&
	       registers->values[architecture->fp] == fp && registers->values[architecture->link] == link;
}

bool sm_step_over_signal(struct sm_walk *walk)
{
	const struct sm_architecture *architecture = walk->architecture;
	uint64_t sp = walk->registers.values[architecture->sp];
	struct sm_registers interrupted = { 0 };

	if (walk->was_interrupted || walk->sp_is_guessed)
		return false;
	if (sm_architecture_has_link_register(architecture) ? !read_arm64(walk, sp, &interrupted)
	    : architecture->word == 4			    ? !read_x86_32(walk, sp, &interrupted)
							    : !read_x86_64(walk, sp, &interrupted))
		return false;
	walk->registers = interrupted;
	walk->was_interrupted = true;
	return true;
}
