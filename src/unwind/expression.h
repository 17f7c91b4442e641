/* The DWARF expressions that unwind rules use: in PLTs, signal frames and functions that realign their stack. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/registers.h"

struct sm_expression {
	const Dwarf_Op *ops;
	size_t count;
};

/** False if it needs an unknown register, memory outside the copy, or an operation that rules do not use. */
bool sm_expression_evaluate(struct sm_expression expression, const struct sm_registers *registers,
			    const struct sm_stack_copy *stack, uint64_t cfa, uint64_t *result);
