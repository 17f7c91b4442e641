#include "expr/program.h"

static const struct sm_step *step_at(const struct sm_linker *linker, uint32_t step)
{
	return sm_intern_get(&linker->steps, step);
}

static struct sm_error *add_step(struct sm_linker *linker, struct sm_step step, uint32_t *out)
{
	return sm_intern(&linker->steps, &step, sizeof(step), out);
}

struct sm_error *sm_link_number(struct sm_linker *linker, double number, uint32_t *step)
{
	return add_step(linker, (struct sm_step){ .op = SM_OP_NUMBER, .number = number }, step);
}

struct sm_error *sm_link_input(struct sm_linker *linker, uint32_t id, uint32_t *step)
{
	return add_step(linker, (struct sm_step){ .op = SM_OP_NAME, .operands = { id } }, step);
}

static struct sm_error *link_node(struct sm_linker *linker, const struct sm_expr *expr, uint32_t index, uint32_t *step);

static struct sm_error *link_conditional(struct sm_linker *linker, const struct sm_expr *expr,
					 const struct sm_expr_node *node, uint32_t *step)
{
	struct sm_step choice = { .op = SM_OP_IF };

	SM_TRY(link_node(linker, expr, node->operands[1], &choice.operands[1]));

	const struct sm_step *condition = step_at(linker, choice.operands[1]);
	if (condition->op == SM_OP_NUMBER)
		return link_node(linker, expr, node->operands[condition->number != 0 ? 0 : 2], step);
	SM_TRY(link_node(linker, expr, node->operands[0], &choice.operands[0]));
	SM_TRY(link_node(linker, expr, node->operands[2], &choice.operands[2]));
	return add_step(linker, choice, step);
}

/* *@step is the first operand on entry. */
static struct sm_error *link_operator(struct sm_linker *linker, const struct sm_expr *expr,
				      const struct sm_expr_node *node, uint32_t *step)
{
	uint32_t second = *step;

	if (node->op != SM_OP_NEGATE)
		SM_TRY(link_node(linker, expr, node->operands[1], &second));

	const struct sm_step *a = step_at(linker, *step), *b = step_at(linker, second);
	if (node->op == SM_OP_MODULO && b->op == SM_OP_NUMBER && b->number == 0)
		return sm_expr_point(sm_error_new(SM_ERROR_USAGE, "a remainder by zero"), expr->text, node->offset);
	if (a->op == SM_OP_NUMBER && b->op == SM_OP_NUMBER)
		return sm_link_number(linker, sm_op_apply(node->op, a->number, b->number), step);
	return add_step(
		linker,
		(struct sm_step){ .op = node->op, .operands = { *step, node->op == SM_OP_NEGATE ? 0 : second } }, step);
}

/* A long sum is a deep tree, so first operands are followed by a loop. */
static struct sm_error *link_chain(struct sm_linker *linker, const struct sm_expr *expr, uint32_t index, uint32_t *step)
{
	SM_AUTO_FREE SM_VEC(const struct sm_expr_node *) chain = { 0 };
	const struct sm_expr_node *node = &expr->nodes.items[index];

	for (; node->op != SM_OP_IF && sm_op_syntax[node->op].operands; node = &expr->nodes.items[node->operands[0]])
		SM_TRY(sm_vec_push(&chain, node));
	if (node->op == SM_OP_IF)
		SM_TRY(link_conditional(linker, expr, node, step));
	else if (node->op == SM_OP_NUMBER)
		SM_TRY(sm_link_number(linker, node->number, step));
	else
		SM_TRY(linker->resolve(linker, expr, node, step));
	while (chain.count)
		SM_TRY(link_operator(linker, expr, chain.items[--chain.count], step));
	return NULL;
}

static struct sm_error *link_node(struct sm_linker *linker, const struct sm_expr *expr, uint32_t index, uint32_t *step)
{
	if (linker->depth == SM_PROGRAM_MAX_DEPTH)
		return sm_error_new(SM_ERROR_LIMIT,
				    "with the metrics it refers to, the formula nests more than %d deep",
				    SM_PROGRAM_MAX_DEPTH);
	linker->depth++;

	struct sm_error *error = link_chain(linker, expr, index, step);
	linker->depth--;
	return error;
}

struct sm_error *sm_link_expr(struct sm_linker *linker, const struct sm_expr *expr, uint32_t *step)
{
	return link_node(linker, expr, (uint32_t)expr->nodes.count - 1, step);
}

struct placement {
	bool needed;
	uint32_t place;	   /* in the program */
	uint32_t expanded; /* its size as a tree */
};

static size_t mark_needed(const struct sm_linker *linker, uint32_t result, struct placement *placements)
{
	size_t count = 0;

	placements[result].needed = true;
	for (uint32_t i = result + 1; i-- > 0;) {
		const struct sm_step *step = step_at(linker, i);

		count += placements[i].needed;
		for (unsigned k = 0; placements[i].needed && k < sm_op_syntax[step->op].operands; k++)
			placements[step->operands[k]].needed = true;
	}
	return count;
}

struct sm_error *sm_link_finish(const struct sm_linker *linker, uint32_t result, struct sm_arena *arena,
				struct sm_program *program)
{
	SM_AUTO_FREE struct placement *placements = calloc(result + 1, sizeof(*placements));
	SM_TRY_ALLOC(placements);

	size_t count = mark_needed(linker, result, placements);
	if (count > SM_PROGRAM_MAX_STEPS)
		return sm_error_new(SM_ERROR_LIMIT, "the formula has more than %d different parts",
				    SM_PROGRAM_MAX_STEPS);

	struct sm_step *steps = sm_arena_alloc(arena, count * sizeof(*steps));
	uint32_t *inputs = sm_arena_alloc(arena, count * sizeof(*inputs)), placed = 0, input_count = 0;
	SM_TRY_ALLOC(steps && inputs);
	for (uint32_t i = 0; i <= result; i++) {
		struct sm_step step = *step_at(linker, i);

		if (!placements[i].needed)
			continue;
		placements[i].expanded = 1;
		for (unsigned k = 0; k < sm_op_syntax[step.op].operands; k++) {
			placements[i].expanded += placements[step.operands[k]].expanded;
			step.operands[k] = placements[step.operands[k]].place;
		}
		if (placements[i].expanded > SM_PROGRAM_MAX_EXPANDED)
			return sm_error_new(SM_ERROR_LIMIT, "written out in full, the formula has more than %d parts",
					    SM_PROGRAM_MAX_EXPANDED);
		if (step.op == SM_OP_NAME) {
			inputs[input_count] = step.operands[0];
			step.operands[0] = input_count++;
		}
		placements[i].place = placed;
		steps[placed++] = step;
	}
	*program = (struct sm_program){ steps, count, inputs, input_count };
	return NULL;
}

void sm_linker_clear(struct sm_linker *linker)
{
	sm_intern_clear(&linker->steps);
}
