#include "base/text.h"
#include "expr/expr.h"

enum { EXCERPT_SIDE = 45 };

const struct sm_op_syntax sm_op_syntax[SM_OP_COUNT] = {
	[SM_OP_SOURCE_COUNT] = { "source_count", 0, 0 },
	[SM_OP_AGGR_NR] = { "aggr_nr", 0, 0 },
	[SM_OP_HAS_EVENT] = { "has_event", 0, 0 },
	[SM_OP_CPUID] = { "strcmp_cpuid_str", 0, 0 },
	[SM_OP_NEGATE] = { NULL, 1, 0 },
	[SM_OP_IF] = { NULL, 3, 0 },
	[SM_OP_MIN] = { "min", 2, 0 },
	[SM_OP_MAX] = { "max", 2, 0 },
	[SM_OP_D_RATIO] = { "d_ratio", 2, 0 },
	[SM_OP_OR] = { "|", 2, 1 },
	[SM_OP_XOR] = { "^", 2, 2 },
	[SM_OP_AND] = { "&", 2, 3 },
	[SM_OP_LESS_EQUAL] = { "<=", 2, 4 },
	[SM_OP_GREATER_EQUAL] = { ">=", 2, 4 },
	[SM_OP_LESS] = { "<", 2, 4 },
	[SM_OP_GREATER] = { ">", 2, 4 },
	[SM_OP_ADD] = { "+", 2, 5 },
	[SM_OP_SUBTRACT] = { "-", 2, 5 },
	[SM_OP_MULTIPLY] = { "*", 2, 6 },
	[SM_OP_DIVIDE] = { "/", 2, 6 },
	[SM_OP_MODULO] = { "%", 2, 6 },
};

static const char *const literal_names[SM_LITERAL_COUNT] = {
	[SM_LITERAL_SMT_ON] = "#smt_on",	 [SM_LITERAL_TSC_HZ] = "#system_tsc_freq",
	[SM_LITERAL_CPUS] = "#num_cpus",	 [SM_LITERAL_CPUS_ONLINE] = "#num_cpus_online",
	[SM_LITERAL_CORES] = "#num_cores",	 [SM_LITERAL_DIES] = "#num_dies",
	[SM_LITERAL_PACKAGES] = "#num_packages", [SM_LITERAL_HAS_PMEM] = "#has_pmem",
	[SM_LITERAL_SLOTS] = "#slots",		 [SM_LITERAL_CORE_WIDE] = "#core_wide",
	[SM_LITERAL_TARGET_CPU] = "#target_cpu",
};

struct sm_error *sm_literal_find(const char *name, enum sm_literal *literal)
{
	SM_SCOPED(sm_buf) hint = { 0 };

	for (enum sm_literal known = 0; known < SM_LITERAL_COUNT; known++) {
		if (!strcasecmp(name, literal_names[known])) {
			*literal = known;
			return NULL;
		}
	}
	sm_text_suggest(&hint, name, literal_names, SM_LITERAL_COUNT);
	return sm_error_new(SM_ERROR_USAGE, "unknown literal '%s'%s", name, sm_buf_text(&hint));
}

struct sm_error *sm_expr_point(struct sm_error *error, const char *text, size_t offset)
{
	SM_AUTO(sm_error) *cause = error;
	SM_SCOPED(sm_buf) excerpt = { 0 };
	size_t from = offset > EXCERPT_SIDE ? offset - EXCERPT_SIDE : 0, at = from;

	if (!cause)
		return NULL;
	sm_buf_puts(&excerpt, from ? "..." : "");

	/* All that precedes an error is ASCII, so bytes are columns. */
	int caret = (int)(excerpt.size + offset - from);
	for (; text[at] && (at < offset + EXCERPT_SIDE || (text[at] & 0xc0) == 0x80); at++)
		sm_buf_putc(&excerpt, (uint8_t)text[at] < ' ' ? ' ' : text[at]);
	return sm_error_new(sm_error_kind(cause), "column %zu: %s\n  %s%s\n  %*s^", offset + 1, sm_error_message(cause),
			    sm_buf_text(&excerpt), text[at] ? "..." : "", caret, "");
}

void sm_expr_escape(struct sm_buf *out, const char *name)
{
	for (; *name; name++) {
		if (strchr("-,= ", *name))
			sm_buf_putc(out, '\\');
		sm_buf_putc(out, *name == '/' ? '@' : *name);
	}
}
