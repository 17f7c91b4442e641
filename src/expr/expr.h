/* perf's formula language, as text and as a syntax tree. docs/metrics.md describes it. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"

/** How deep parentheses, calls, signs and conditionals may nest in one formula. */
#define SM_EXPR_MAX_NESTING 256
#define SM_EXPR_MAX_LENGTH (1 << 20)

enum sm_op {
	SM_OP_NUMBER,
	SM_OP_NAME, /* in a program: an input */
	SM_OP_LITERAL,
	SM_OP_SOURCE_COUNT,
	SM_OP_AGGR_NR,
	SM_OP_HAS_EVENT,
	SM_OP_CPUID,

	SM_OP_NEGATE,
	SM_OP_IF, /* value, condition, other value */

	SM_OP_MIN,
	SM_OP_MAX,
	SM_OP_D_RATIO,
	SM_OP_OR,
	SM_OP_XOR,
	SM_OP_AND,
	SM_OP_LESS_EQUAL,
	SM_OP_GREATER_EQUAL,
	SM_OP_LESS,
	SM_OP_GREATER,
	SM_OP_ADD,
	SM_OP_SUBTRACT,
	SM_OP_MULTIPLY,
	SM_OP_DIVIDE,
	SM_OP_MODULO,
	SM_OP_COUNT,
};

struct sm_op_syntax {
	const char *text;
	uint8_t operands;
	uint8_t precedence; /* from 1 for an infix operator; 0 for a function or anything else */
};
extern const struct sm_op_syntax sm_op_syntax[SM_OP_COUNT];

/** Facts about the machine that a formula may ask for. */
enum sm_literal {
	SM_LITERAL_SMT_ON,
	SM_LITERAL_TSC_HZ,
	SM_LITERAL_CPUS,
	SM_LITERAL_CPUS_ONLINE,
	SM_LITERAL_CORES,
	SM_LITERAL_DIES,
	SM_LITERAL_PACKAGES,
	SM_LITERAL_HAS_PMEM,
	SM_LITERAL_SLOTS,
	SM_LITERAL_CORE_WIDE,
	SM_LITERAL_TARGET_CPU,
	SM_LITERAL_COUNT,
};

/** Finds a literal by its name, "#" included, in any case. */
struct sm_error *sm_literal_find(const char *name, enum sm_literal *literal);

struct sm_expr_node {
	enum sm_op op;
	uint32_t offset; /* of its token in the text */
	uint32_t operands[3];
	enum sm_literal literal;
	double number;
	const char *name; /* without escapes */
};

/** Operands come before their users, so the last node is the root. */
struct sm_expr {
	const char *text; /* borrowed */
	SM_VEC(struct sm_expr_node) nodes;
	struct sm_arena arena;
};

/** @text is borrowed. Clear @expr even if this fails. */
struct sm_error *sm_expr_parse(const char *text, struct sm_expr *expr);

/** Adds the column, and a line that points at it, to @error, which it consumes. */
struct sm_error *sm_expr_point(struct sm_error *error, const char *text, size_t offset);

/** Appends an event's name as a formula must have it: `page\-faults`, `cpu@cycles@u`. */
void sm_expr_escape(struct sm_buf *out, const char *name);

void sm_expr_clear(struct sm_expr *expr);
