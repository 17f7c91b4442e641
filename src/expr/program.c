#include "expr/program.h"

#include <math.h>

#include "base/number.h"

static inline double truth(double a, double b, bool holds)
{
	return isunordered(a, b) ? NAN : (double)holds;
}

inline double sm_op_apply(enum sm_op op, double a, double b)
{
	switch (op) {
	case SM_OP_NEGATE:
		return -a;
	case SM_OP_MIN:
		return a < b ? a : b;
	case SM_OP_MAX:
		return a > b ? a : b;
	case SM_OP_D_RATIO:
		return b == 0 ? 0 : a / b;
	case SM_OP_OR:
		return fabs(a) > 0 || fabs(b) > 0 ? 1 : truth(a, b, false);
	case SM_OP_XOR:
		return truth(a, b, (a != 0) != (b != 0));
	case SM_OP_AND:
		return a == 0 || b == 0 ? 0 : truth(a, b, true);
	case SM_OP_LESS_EQUAL:
		return truth(a, b, a <= b);
	case SM_OP_GREATER_EQUAL:
		return truth(a, b, a >= b);
	case SM_OP_LESS:
		return truth(a, b, a < b);
	case SM_OP_GREATER:
		return truth(a, b, a > b);
	case SM_OP_ADD:
		return a + b;
	case SM_OP_SUBTRACT:
		return a - b;
	case SM_OP_MULTIPLY:
		return a * b;
	case SM_OP_DIVIDE:
		return b == 0 ? NAN : a / b;
	case SM_OP_MODULO:
		return fmod(trunc(a), trunc(b)) + 0.0; /* integers have no -0 */
	default:
		return NAN;
	}
}

double sm_program_run(const struct sm_program *program, const double *inputs)
{
	double values[SM_PROGRAM_MAX_STEPS], value = NAN;

	values[0] = 0; /* where unused operands point */
	for (size_t i = 0; i < program->step_count; i++) {
		const struct sm_step *step = &program->steps[i];
		const uint32_t *at = step->operands;

		if (step->op == SM_OP_NUMBER)
			value = step->number;
		else if (step->op == SM_OP_NAME)
			value = inputs[at[0]];
		else if (step->op == SM_OP_IF)
			value = values[at[values[at[1]] != 0 ? 0 : 2]];
		else
			value = sm_op_apply(step->op, values[at[0]], values[at[1]]);
		values[i] = value;
	}
	return value;
}

double sm_program_run_strictly(const struct sm_program *program, const double *inputs)
{
	for (size_t i = 0; i < program->input_count; i++)
		if (isnan(inputs[i]))
			return NAN;
	return sm_program_run(program, inputs);
}

/* Puts each input of a product into sides[0] if it multiplies, or sides[1] if it divides. */
static bool collect_factors(const struct sm_program *program, uint32_t index, bool divides, uint32_t sides[2])
{
	const struct sm_step *step = &program->steps[index];

	switch (step->op) {
	case SM_OP_NUMBER:
		return step->number > 0;
	case SM_OP_NAME:
		if (sides[divides] != SM_NONE)
			return false;
		sides[divides] = step->operands[0];
		return true;
	case SM_OP_MULTIPLY:
	case SM_OP_DIVIDE:
	case SM_OP_D_RATIO:
		return collect_factors(program, step->operands[0], divides, sides) &&
		       collect_factors(program, step->operands[1], divides != (step->op != SM_OP_MULTIPLY), sides);
	default:
		return false;
	}
}

bool sm_program_is_ratio(const struct sm_program *program, uint32_t *numerator, uint32_t *denominator)
{
	uint32_t sides[2] = { SM_NONE, SM_NONE };

	if (program->input_count != 2 || !collect_factors(program, (uint32_t)program->step_count - 1, false, sides))
		return false;
	*numerator = sides[0];
	*denominator = sides[1];
	return true;
}

enum { PRECEDENCE_SIGN = 7 };

static void print_number(struct sm_buf *out, double number)
{
	if (isnan(number))
		sm_buf_puts(out, "NaN");
	else if (isinf(number))
		sm_buf_printf(out, "(%s1e308 * 10)", number < 0 ? "-" : "");
	else
		sm_number_double(out, number);
}

/* Adds parentheses if the step binds more loosely than @context. */
static void print_step(struct sm_buf *out, const struct sm_program *program, uint32_t index, unsigned context)
{
	const struct sm_step *step = &program->steps[index];
	const struct sm_op_syntax *syntax = &sm_op_syntax[step->op];
	bool enclosed = (syntax->precedence || step->op == SM_OP_IF) && syntax->precedence < context;

	sm_buf_puts(out, enclosed ? "(" : "");
	if (step->op == SM_OP_NUMBER) {
		print_number(out, step->number);
	} else if (step->op == SM_OP_NAME) {
		sm_buf_printf(out, "input%u", step->operands[0]);
	} else if (step->op == SM_OP_NEGATE) {
		sm_buf_putc(out, '-');
		print_step(out, program, step->operands[0], PRECEDENCE_SIGN);
	} else if (step->op == SM_OP_IF) {
		print_step(out, program, step->operands[0], 1);
		sm_buf_puts(out, " if ");
		print_step(out, program, step->operands[1], 1);
		sm_buf_puts(out, " else ");
		print_step(out, program, step->operands[2], 0);
	} else if (syntax->precedence) {
		print_step(out, program, step->operands[0], syntax->precedence);
		sm_buf_printf(out, " %s ", syntax->text);
		print_step(out, program, step->operands[1], syntax->precedence + 1);
	} else {
		sm_buf_printf(out, "%s(", syntax->text);
		print_step(out, program, step->operands[0], 1);
		sm_buf_puts(out, ", ");
		print_step(out, program, step->operands[1], 1);
		sm_buf_putc(out, ')');
	}
	sm_buf_puts(out, enclosed ? ")" : "");
}

void sm_program_print(const struct sm_program *program, struct sm_buf *out)
{
	print_step(out, program, (uint32_t)program->step_count - 1, 0);
}
