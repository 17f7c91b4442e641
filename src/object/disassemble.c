#include "object/disassemble.h"

#include <capstone/capstone.h>
#include <elf.h>

struct sm_disassembler {
	csh handle;
	cs_insn *instruction;
	uint16_t machine;
};

struct sm_error *sm_disassembler_new(uint16_t machine, struct sm_disassembler **out)
{
	bool is_x86 = machine == EM_X86_64 || machine == EM_386;

	if (!is_x86 && machine != EM_AARCH64)
		return NULL;

	SM_AUTO(sm_disassembler) *disassembler = calloc(1, sizeof(*disassembler));
	SM_TRY_ALLOC(disassembler);
	disassembler->machine = machine;

	cs_err status =
		is_x86 ? cs_open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64, &disassembler->handle)
		       : cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &disassembler->handle);
	if (status)
		return sm_error_new(SM_ERROR_UNSUPPORTED, "cannot disassemble: %s", cs_strerror(status));
	if (is_x86)
		cs_option(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	cs_option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
	SM_TRY_ALLOC(disassembler->instruction = cs_malloc(disassembler->handle));
	*out = SM_TAKE(disassembler);
	return NULL;
}

size_t sm_x86_vector_length(const uint8_t *bytes, size_t size)
{
	size_t prefix = bytes[0] == 0x62 ? 4 : bytes[0] == 0xc4 ? 3 : bytes[0] == 0xc5 ? 2 : 0;

	if (!prefix || size < prefix + 2)
		return 0;

	unsigned map = prefix == 2 ? 1 : bytes[1] & 7, opcode = bytes[prefix];
	unsigned mode = bytes[prefix + 1] >> 6, base = bytes[prefix + 1] & 7;
	size_t length = prefix + 2;
	if (map == 1 && opcode == 0x77) /* vzeroupper */
		return prefix + 1;
	if (mode != 3 && base == 4 && length < size)
		base = bytes[length++] & 7;
	length += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
	length += map == 3 || (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
					    (opcode >= 0xc4 && opcode <= 0xc6)));
	return length <= size ? length : 0;
}

static uint64_t target_of(const struct sm_disassembler *disassembler)
{
	const cs_insn *instruction = disassembler->instruction;
	const cs_detail *detail = instruction->detail;

	if (!cs_insn_group(disassembler->handle, instruction, CS_GRP_BRANCH_RELATIVE))
		return 0;
	if (disassembler->machine != EM_AARCH64)
		return detail->x86.operands[0].type == X86_OP_IMM ? (uint64_t)detail->x86.operands[0].imm : 0;

	const cs_arm64_op *last = &detail->arm64.operands[SM_MAX(detail->arm64.op_count, 1) - 1];
	return last->type == ARM64_OP_IMM ? (uint64_t)last->imm : 0;
}

struct sm_decoded sm_disassemble(struct sm_disassembler *disassembler, const uint8_t *bytes, size_t size,
				 uint64_t address, struct sm_buf *text)
{
	size_t known = disassembler->machine == EM_X86_64 ? sm_x86_vector_length(bytes, size) : 0, left = size;
	cs_insn *instruction = disassembler->instruction;
	const uint8_t *at = bytes;

	if (cs_disasm_iter(disassembler->handle, &at, &left, &address, instruction) &&
	    (!known || known == instruction->size)) {
		sm_buf_printf(text, *instruction->op_str ? "%-7s %s" : "%s%s", instruction->mnemonic,
			      instruction->op_str);
		return (struct sm_decoded){ instruction->size, target_of(disassembler) };
	}
	size = known ?: disassembler->machine == EM_AARCH64 ? SM_MIN(size, 4) : 1;
	for (size_t i = 0; i < size; i++)
		sm_buf_printf(text, "%s0x%02x", i ? "," : ".byte   ", bytes[i]);
	return (struct sm_decoded){ .size = size };
}

void sm_disassembler_free(struct sm_disassembler *disassembler)
{
	if (!disassembler)
		return;
	if (disassembler->instruction)
		cs_free(disassembler->instruction, 1);
	if (disassembler->handle)
		cs_close(&disassembler->handle);
	free(disassembler);
}
