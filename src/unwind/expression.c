#include "unwind/expression.h"

#include <dwarf.h>

enum { DEEPEST = 16 };

static bool push_value(const Dwarf_Op *op, const struct sm_registers *registers, uint64_t cfa, uint64_t *value)
{
	bool is_numbered = op->atom == DW_OP_bregx || op->atom == DW_OP_regx;
	uint64_t number = is_numbered ? op->number : (uint64_t)op->atom - DW_OP_breg0;

	if (op->atom == DW_OP_call_frame_cfa)
		*value = cfa;
	else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = (uint64_t)op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if ((is_numbered || number < 32) && sm_register_is_known(registers, number))
		*value = registers->values[number] + (is_numbered ? op->number2 : op->number);
	else
		return false;
	return true;
}

static bool combine(uint8_t atom, uint64_t a, uint64_t b, uint64_t *value)
{
	switch (atom) {
	case DW_OP_plus:
		*value = a + b;
		return true;
	case DW_OP_minus:
		*value = a - b;
		return true;
	case DW_OP_mul:
		*value = a * b;
		return true;
	case DW_OP_and:
		*value = a & b;
		return true;
	case DW_OP_or:
		*value = a | b;
		return true;
	case DW_OP_shl:
		*value = b < 64 ? a << b : 0;
		return true;
	case DW_OP_shr:
		*value = b < 64 ? a >> b : 0;
		return true;
	case DW_OP_ge:
		*value = (int64_t)a >= (int64_t)b;
		return true;
	case DW_OP_lt:
		*value = (int64_t)a < (int64_t)b;
		return true;
	default:
		return false;
	}
}

bool sm_expression_evaluate(struct sm_expression expression, const struct sm_registers *registers,
			    const struct sm_stack_copy *stack, uint64_t cfa, uint64_t *result)
{
	uint64_t values[DEEPEST + 1] = { 0 };
	size_t top = 0; /* values[0] is unused */

	for (const Dwarf_Op *op = expression.ops; op < expression.ops + expression.count; op++) {
		if (top < DEEPEST && push_value(op, registers, cfa, &values[top + 1]))
			top++;
		else if (top && op->atom == DW_OP_plus_uconst)
			values[top] += op->number;
		else if (top && op->atom == DW_OP_deref && sm_stack_copy_read(stack, values[top], &values[top]))
			continue;
		else if (top && op->atom == DW_OP_drop)
			top--;
		else if (top > 1 && combine(op->atom, values[top - 1], values[top], &values[top - 1]))
			top--;
		else
			return false;
	}
	*result = values[top];
	return top;
}
