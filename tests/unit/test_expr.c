#include <math.h>

#include "base/hash.h"
#include "expr/program.h"
#include "unit.h"

enum { INPUTS = 3 };

static const double choices[] = { 0, 1, -1, 2, 3.5, -7, 1e-7, 1e21, NAN };

static uint64_t pick(uint64_t *seed, uint64_t count)
{
	return sm_hash_u64(++*seed) % count;
}

/* Writes a random formula with every parenthesis, and returns its value straight from the definition. */
static double generate(uint64_t *seed, unsigned depth, const double *inputs, struct sm_buf *out)
{
	enum sm_op op = depth ? SM_OP_NEGATE + pick(seed, SM_OP_MODULO - SM_OP_NEGATE) : pick(seed, 2);
	const struct sm_op_syntax *syntax = &sm_op_syntax[op];
	uint64_t leaf = pick(seed, op == SM_OP_NAME ? INPUTS : 4);
	double values[3] = { 0 };

	if (!depth) {
		sm_buf_printf(out, "%s%u", op == SM_OP_NAME ? "input" : "", (unsigned)leaf);
		return op == SM_OP_NAME ? inputs[leaf] : (double)leaf;
	}
	sm_buf_printf(out, "%s(", op == SM_OP_NEGATE ? "-" : syntax->text && !syntax->precedence ? syntax->text : "");
	for (unsigned i = 0; i < syntax->operands; i++) {
		const char *between = op == SM_OP_IF	   ? (i == 1 ? "if" : "else")
				      : syntax->precedence ? syntax->text
							   : ",";

		sm_buf_printf(out, " %s ", i ? between : "");
		values[i] = generate(seed, (unsigned)pick(seed, depth), inputs, out);
	}
	sm_buf_putc(out, ')');
	return op == SM_OP_IF ? values[values[1] != 0 ? 0 : 2] : sm_op_apply(op, values[0], values[1]);
}

static struct sm_error *resolve(struct sm_linker *linker, const struct sm_expr *expr, const struct sm_expr_node *leaf,
				uint32_t *step)
{
	(void)expr;
	return sm_link_input(linker, (uint32_t)(leaf->name[strlen(leaf->name) - 1] - '0'), step);
}

static struct sm_program compile(const char *text, struct sm_arena *arena)
{
	SM_SCOPED(sm_expr) expr = { 0 };
	SM_SCOPED(sm_linker) linker = { .resolve = resolve };
	struct sm_program program;
	uint32_t step;

	assert_ok(sm_expr_parse(text, &expr));
	assert_ok(sm_link_expr(&linker, &expr, &step));
	assert_ok(sm_link_finish(&linker, step, arena, &program));
	return program;
}

/* Checks the program's value, and replaces @inputs by those that it uses, in its order. */
static void check(const struct sm_program *program, double *inputs, double expected, const char *text)
{
	double used[INPUTS] = { 0 };

	for (size_t i = 0; i < program->input_count; i++)
		used[i] = inputs[program->inputs[i]];
	memcpy(inputs, used, sizeof(used));

	double value = sm_program_run(program, inputs);
	if (value != expected && !(isnan(value) && isnan(expected)))
		fail_msg("%s gave %g, not %g", text, value, expected);
}

UNIT_TEST(compiling_and_printing_keep_a_formulas_value)
{
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		SM_SCOPED(sm_buf) text = { 0 }, printed = { 0 };
		SM_SCOPED(sm_arena) arena = { 0 };
		double inputs[INPUTS];

		for (size_t i = 0; i < INPUTS; i++)
			inputs[i] = choices[pick(&seed, SM_COUNT(choices))];

		double expected = generate(&seed, 6, inputs, &text);
		struct sm_program program = compile(text.data, &arena);
		check(&program, inputs, expected, text.data);
		sm_program_print(&program, &printed);
		program = compile(printed.data, &arena);
		check(&program, inputs, expected, printed.data);
	}
}

UNIT_TEST(only_a_scaled_quotient_is_a_ratio)
{
	static const char *const ratios[] = { "a0 / b1", "1000 * a0 / b1", "d_ratio(a0, b1 / 1e9)", "1 / (b1 / a0)" };
	static const char *const others[] = { "a0 * b1", "a0 / (a0 + b1)", "1 - a0 / b1", "-1 * a0 / b1",
					      "a0 / b1 / b1" };
	SM_SCOPED(sm_arena) arena = { 0 };
	uint32_t above, below;

	for (size_t i = 0; i < SM_COUNT(ratios); i++) {
		struct sm_program program = compile(ratios[i], &arena);

		assert_true(sm_program_is_ratio(&program, &above, &below));
		assert_true(program.inputs[above] == 0 && program.inputs[below] == 1);
	}
	for (size_t i = 0; i < SM_COUNT(others); i++) {
		struct sm_program program = compile(others[i], &arena);

		assert_false(sm_program_is_ratio(&program, &above, &below));
	}
}

UNIT_TEST(a_ruled_out_branch_needs_no_input_but_a_product_with_zero_does)
{
	SM_SCOPED(sm_arena) arena = { 0 };

	assert_int_equal(compile("a0 if 2 > 3 else b1", &arena).input_count, 1);
	assert_int_equal(compile("b1 + 0 * a0", &arena).input_count, 2);
}

UNIT_SUITE("expr", cmocka_unit_test(compiling_and_printing_keep_a_formulas_value),
	   cmocka_unit_test(only_a_scaled_quotient_is_a_ratio),
	   cmocka_unit_test(a_ruled_out_branch_needs_no_input_but_a_product_with_zero_does))
