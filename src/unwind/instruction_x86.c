#include <capstone/capstone.h>

#include "object/disassemble.h"
#include "unwind/instruction.h"

/* Instructions are decoded as if they lay here, so that no 32-bit target wraps around. */
#define ORIGIN 0x40000000

struct sm_x86_decoder {
	const struct sm_architecture *architecture;
	csh handle;
	cs_insn *decoded;
	uint8_t numbers[X86_REG_ENDING]; /* the DWARF number of the register that each of Capstone's is part of */
};

static void number_registers(struct sm_x86_decoder *decoder)
{
	static const x86_reg parts[8][5] = {
		{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
		{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
		{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
		{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
		{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
		{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
		{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
	};
	static const uint8_t on_i386[8] = { 0, 2, 1, 3, 6, 7, 5, 4 };
	uint8_t *numbers = memset(decoder->numbers, SM_NO_REGISTER, sizeof(decoder->numbers));

	for (uint8_t i = 0; i < 8; i++) {
		for (size_t part = 0; part < SM_COUNT(*parts) && parts[i][part]; part++)
			numbers[parts[i][part]] = decoder->architecture->word == 4 ? on_i386[i] : i;
		numbers[X86_REG_R8 + i] = numbers[X86_REG_R8D + i] = numbers[X86_REG_R8W + i] =
			numbers[X86_REG_R8B + i] = 8 + i;
	}
}

struct sm_error *sm_x86_decoder_new(const struct sm_architecture *architecture, struct sm_x86_decoder **out)
{
	struct sm_x86_decoder *decoder = *out = calloc(1, sizeof(*decoder));

	SM_TRY_ALLOC(decoder);
	decoder->architecture = architecture;
	number_registers(decoder);

	cs_err status = cs_open(CS_ARCH_X86, architecture->word == 4 ? CS_MODE_32 : CS_MODE_64, &decoder->handle);
	if (status)
		return sm_error_new(SM_ERROR_UNSUPPORTED, "cannot disassemble: %s", cs_strerror(status));
	/* For Intel's syntax Capstone sorts a global table at first use, with no lock. The destination comes last. */
	cs_option(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	SM_TRY_ALLOC(decoder->decoded = cs_malloc(decoder->handle));
	return NULL;
}

void sm_x86_decoder_free(struct sm_x86_decoder *decoder)
{
	if (decoder && decoder->decoded)
		cs_free(decoder->decoded, 1);
	if (decoder && decoder->handle)
		cs_close(&decoder->handle);
	free(decoder);
}

static unsigned whole_register(const struct sm_x86_decoder *decoder, const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG && operand->size == decoder->architecture->word
		       ? decoder->numbers[operand->reg]
		       : SM_NO_REGISTER;
}

static unsigned base_register(const struct sm_x86_decoder *decoder, const cs_x86_op *operand)
{
	return operand->type == X86_OP_MEM && !operand->mem.index && !operand->mem.segment
		       ? decoder->numbers[operand->mem.base]
		       : SM_NO_REGISTER;
}

static enum sm_flow flow_of(const struct sm_x86_decoder *decoder)
{
	switch (decoder->decoded->id) {
	case X86_INS_CALL:
		return SM_FLOW_CALL;
	case X86_INS_JMP:
		return SM_FLOW_JUMP;
	case X86_INS_RET:
		return SM_FLOW_RETURN;
	case X86_INS_HLT:
	case X86_INS_INT3:
	case X86_INS_UD0:
	case X86_INS_UD2:
	case X86_INS_UD2B:
	case X86_INS_LJMP:
	case X86_INS_RETF:
		return SM_FLOW_TRAP;
	default:
		return cs_insn_group(decoder->handle, decoder->decoded, CS_GRP_JUMP) ? SM_FLOW_BRANCH : SM_FLOW_NEXT;
	}
}

static void add_push(const struct sm_architecture *architecture, unsigned reg, struct sm_operation *out)
{
	sm_operation_add(out, SM_EFFECT_STORE, reg, architecture->sp, -(int64_t)architecture->word);
	sm_operation_add(out, SM_EFFECT_SET, architecture->sp, architecture->sp, -(int64_t)architecture->word);
}

static void add_pop(const struct sm_architecture *architecture, unsigned reg, struct sm_operation *out)
{
	sm_operation_add(out, SM_EFFECT_SET, architecture->sp, architecture->sp, architecture->word);
	sm_operation_add(out, SM_EFFECT_LOAD, reg, architecture->sp, -(int64_t)architecture->word);
}

static bool add_stack_effects(const struct sm_x86_decoder *decoder, struct sm_operation *out)
{
	const struct sm_architecture *architecture = decoder->architecture;
	const cs_x86 *x86 = &decoder->decoded->detail->x86;
	unsigned reg = x86->op_count ? whole_register(decoder, x86->operands) : SM_NO_REGISTER;

	switch (decoder->decoded->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFD:
	case X86_INS_PUSHFQ:
		add_push(architecture, reg, out);
		return true;
	case X86_INS_LEAVE:
		sm_operation_add(out, SM_EFFECT_SET, architecture->sp, architecture->fp, 0);
		add_pop(architecture, architecture->fp, out);
		return true;
	case X86_INS_POP:
	case X86_INS_POPFD:
	case X86_INS_POPFQ:
		add_pop(architecture, reg, out);
		return true;
	default:
		return false;
	}
}

static void add_address_effects(const struct sm_x86_decoder *decoder, struct sm_operation *out)
{
	const cs_x86_op *from = decoder->decoded->detail->x86.operands, *to = from + 1;
	unsigned id = decoder->decoded->id, reg = whole_register(decoder, to);

	if (id == X86_INS_MOV && to->type == X86_OP_MEM)
		sm_operation_add(out, SM_EFFECT_STORE, whole_register(decoder, from), base_register(decoder, to),
				 to->mem.disp);
	else if (reg == SM_NO_REGISTER)
		return;
	else if (id == X86_INS_MOV && from->type == X86_OP_MEM)
		sm_operation_add(out, SM_EFFECT_LOAD, reg, base_register(decoder, from), from->mem.disp);
	else if (id == X86_INS_MOV)
		sm_operation_add(out, SM_EFFECT_SET, reg, whole_register(decoder, from), 0);
	else if (id == X86_INS_LEA)
		sm_operation_add(out,
				 decoder->numbers[from->mem.index] == SM_NO_REGISTER ? SM_EFFECT_SET : SM_EFFECT_SHIFT,
				 reg, decoder->numbers[from->mem.base], from->mem.disp);
	else if ((id == X86_INS_ADD || id == X86_INS_SUB) && from->type == X86_OP_IMM)
		sm_operation_add(out, SM_EFFECT_SET, reg, reg,
				 (id == X86_INS_ADD ? 1 : -1) * (int64_t)(int32_t)from->imm);
	else if (id == X86_INS_ADD || id == X86_INS_SUB || id == X86_INS_AND)
		sm_operation_add(out, SM_EFFECT_SHIFT, reg, reg, 0);
}

/* Thread-local data has a segment, and a gather has a vector for its index. */
static struct sm_register_sum address_of(const struct sm_x86_decoder *decoder, const x86_op_mem *operand)
{
	bool is_relative = operand->base == X86_REG_RIP;

	return (struct sm_register_sum){ !operand->segment,
					 is_relative ? SM_OWN_ADDRESS : decoder->numbers[operand->base],
					 decoder->numbers[operand->index], operand->scale,
					 (int32_t)(operand->disp + (is_relative ? decoder->decoded->size : 0)) };
}

/* What goes into the register @to, where that is how an address or an index is made. */
static struct sm_register_sum sum_of(const struct sm_x86_decoder *decoder, uint8_t to)
{
	const cs_x86_op *from = decoder->decoded->detail->x86.operands;
	unsigned id = decoder->decoded->id;

	if (id == X86_INS_LEA)
		return address_of(decoder, &from->mem);
	if (from->type == X86_OP_IMM && from->imm == (int32_t)from->imm) {
		int32_t number = (int32_t)from->imm;

		if (id == X86_INS_SHL && number >= 0 && number < 31)
			return (struct sm_register_sum){ true, SM_NO_REGISTER, to, 1 << number };
		if (id == X86_INS_IMUL && number > 0)
			return (struct sm_register_sum){ true, SM_NO_REGISTER,
							 from[1].type == X86_OP_REG ? decoder->numbers[from[1].reg]
										    : SM_SOME_NUMBER,
							 number };
		return (struct sm_register_sum){ id == X86_INS_MOV, SM_NO_REGISTER, SM_NO_REGISTER, 0, number };
	}
	if (from->type != X86_OP_REG || from->size < sizeof(uint32_t))
		return (struct sm_register_sum){ 0 };

	uint8_t source = decoder->numbers[from->reg];
	if (id == X86_INS_XOR)
		return (struct sm_register_sum){ source == to, SM_NO_REGISTER, SM_NO_REGISTER };
	if (source == SM_NO_REGISTER)
		return (struct sm_register_sum){ 0 };
	if (id == X86_INS_ADD || id == X86_INS_SUB)
		return (struct sm_register_sum){ true, to, source, id == X86_INS_ADD ? 1 : -1 };
	return (struct sm_register_sum){ id == X86_INS_MOV || id == X86_INS_MOVSXD, source, SM_NO_REGISTER };
}

static void add_sums(const struct sm_x86_decoder *decoder, struct sm_operation *out)
{
	const cs_x86 *x86 = &decoder->decoded->detail->x86;
	const cs_x86_op *from = x86->operands, *to = from + SM_MAX(x86->op_count, 1) - 1;
	unsigned id = decoder->decoded->id;

	for (const cs_x86_op *operand = from; operand < from + x86->op_count; operand++) {
		if (operand->type != X86_OP_MEM || id == X86_INS_LEA || id == X86_INS_NOP)
			continue;

		bool is_second = out->accessed_size; /* as of a string instruction */
		out->accessed = is_second ? (struct sm_register_sum){ 0 } : address_of(decoder, &operand->mem);
		out->accessed_size = operand->size;
	}
	if (id == X86_INS_CDQE) {
		out->summed_into = decoder->numbers[X86_REG_RAX];
		out->sum = (struct sm_register_sum){ true, out->summed_into, SM_NO_REGISTER };
	}
	if (x86->op_count < 2 || to->type != X86_OP_REG || to->size < sizeof(uint32_t))
		return;
	out->summed_into = decoder->numbers[to->reg];
	out->sum = sum_of(decoder, out->summed_into);
	out->adds_loaded = id == X86_INS_ADD && out->accessed.exists && to->size == decoder->architecture->word;
}

/* Capstone 4 often errs on whether an operand is written, so the last one counts as written unless it cannot be. */
static uint32_t written_registers(const struct sm_x86_decoder *decoder)
{
	const cs_detail *detail = decoder->decoded->detail;
	unsigned id = decoder->decoded->id, count = detail->x86.op_count;
	unsigned written = id == X86_INS_XCHG || id == X86_INS_XADD || id == X86_INS_MULX ? 2 : 1;
	uint64_t bits = 0;

	if (id == X86_INS_CMP || id == X86_INS_TEST || id == X86_INS_BT || id == X86_INS_NOP || id == X86_INS_MUL ||
	    id == X86_INS_DIV || id == X86_INS_IDIV || (id == X86_INS_IMUL && count == 1))
		written = 0;
	for (unsigned i = count - SM_MIN(written, count); i < count; i++)
		if (detail->x86.operands[i].type == X86_OP_REG)
			bits |= 1ULL << (decoder->numbers[detail->x86.operands[i].reg] & 63);
	for (unsigned i = 0; i < detail->regs_write_count; i++)
		bits |= 1ULL << (decoder->numbers[detail->regs_write[i]] & 63);
	return (uint32_t)bits;
}

static void add_destination(const struct sm_x86_decoder *decoder, struct sm_operation *out)
{
	const cs_x86_op *operand = decoder->decoded->detail->x86.operands;

	out->is_direct = operand->type == X86_OP_IMM;
	out->distance = out->is_direct ? (int32_t)((uint64_t)operand->imm - ORIGIN) : 0;
	out->through = (uint8_t)whole_register(decoder, operand);
	out->is_linked = operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP;
	/* 32-bit code finds its own address by calling the next instruction. */
	if (out->flow == SM_FLOW_CALL && out->is_direct && out->distance == out->size) {
		out->flow = SM_FLOW_NEXT;
		add_push(decoder->architecture, SM_NO_REGISTER, out);
	}
}

struct sm_operation sm_x86_decode(struct sm_x86_decoder *decoder, const uint8_t *bytes, size_t size)
{
	size_t vector = decoder->architecture->word == 8 ? sm_x86_vector_length(bytes, size) : 0;
	const cs_insn *decoded = decoder->decoded;
	uint64_t address = ORIGIN;

	if (!cs_disasm_iter(decoder->handle, &bytes, &size, &address, decoder->decoded) ||
	    (vector && vector != decoded->size))
		return (struct sm_operation){ .size = (uint8_t)(vector ?: 1),
					      .flow = vector ? SM_FLOW_NEXT : SM_FLOW_TRAP };

	struct sm_operation out = { .size = (uint8_t)decoded->size,
				    .flow = (uint8_t)flow_of(decoder),
				    .is_padding = decoded->id == X86_INS_NOP || decoded->id == X86_INS_INT3 };
	add_sums(decoder, &out);
	if (out.flow == SM_FLOW_CALL || out.flow == SM_FLOW_JUMP || out.flow == SM_FLOW_BRANCH) {
		add_destination(decoder, &out);
	} else if (out.flow == SM_FLOW_NEXT && !add_stack_effects(decoder, &out)) {
		if (decoded->detail->x86.op_count == 2)
			add_address_effects(decoder, &out);
		out.clobbered = out.effect_count ? 0 : written_registers(decoder);
	}
	return out;
}
