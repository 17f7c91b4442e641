/* A formula compiled to a straight line of steps over numbered inputs. Any thread may run it. */
#pragma once

#include "base/intern.h"
#include "expr/expr.h"

/** Limits on a formula together with those that it refers to. Repeated parts are one step. */
#define SM_PROGRAM_MAX_STEPS 4096
#define SM_PROGRAM_MAX_DEPTH 1024
#define SM_PROGRAM_MAX_EXPANDED (1 << 20)

/** Has no padding, so that equal steps can be interned. */
struct sm_step {
	uint32_t op;
	uint32_t operands[3]; /* earlier steps; for SM_OP_NAME the first is the input */
	double number;
};

struct sm_program {
	const struct sm_step *steps; /* the last gives the result */
	size_t step_count;
	const uint32_t *inputs; /* the id that each was given in sm_link_input() */
	size_t input_count;
};

/** With perf's rules for NaN, so max() can hide one. `% 0` gives NaN. */
double sm_program_run(const struct sm_program *program, const double *inputs);

/** NaN if any input is. */
double sm_program_run_strictly(const struct sm_program *program, const double *inputs);

double sm_op_apply(enum sm_op op, double a, double b);

/** Whether the program is a positive constant times one input over another. */
bool sm_program_is_ratio(const struct sm_program *program, uint32_t *numerator, uint32_t *denominator);

/** Appends an equal formula that needs nothing else: no other metrics, no literals, and input N is called `inputN`. */
void sm_program_print(const struct sm_program *program, struct sm_buf *out);

/** Builds programs. Constants are folded, and a branch that they rule out is never looked at. */
struct sm_linker {
	/** Gives the step for a name, a literal or a function of a name, by calling the functions below. */
	struct sm_error *(*resolve)(struct sm_linker *linker, const struct sm_expr *expr,
				    const struct sm_expr_node *leaf, uint32_t *step);
	void *context;
	struct sm_intern steps;
	unsigned depth;
};

struct sm_error *sm_link_number(struct sm_linker *linker, double number, uint32_t *step);
struct sm_error *sm_link_input(struct sm_linker *linker, uint32_t id, uint32_t *step);
struct sm_error *sm_link_expr(struct sm_linker *linker, const struct sm_expr *expr, uint32_t *step);

/** The program for @result, with only the steps and inputs that it needs. It lives in @arena. */
struct sm_error *sm_link_finish(const struct sm_linker *linker, uint32_t result, struct sm_arena *arena,
				struct sm_program *program);

void sm_linker_clear(struct sm_linker *linker);
