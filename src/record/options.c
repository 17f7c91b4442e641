#include "record/options.h"

#include <ctype.h>
#include <linux/perf_event.h>

enum { DEEPEST = 65535 };

static bool is_word(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !strncasecmp(text, word, length);
}

struct sm_error *sm_stack_opts_parse(const char *text, struct sm_stack_opts *stacks)
{
	size_t length = strcspn(text, ",");
	unsigned long size = 0;

	if (is_word(text, length, "auto"))
		stacks->kind = SM_CALL_GRAPH_AUTO;
	else if (is_word(text, length, "fp"))
		stacks->kind = SM_CALL_GRAPH_FP;
	else if (is_word(text, length, "dwarf"))
		stacks->kind = SM_CALL_GRAPH_DWARF;
	else if (!strcasecmp(text, "lbr"))
		stacks->kind = SM_CALL_GRAPH_LBR;
	else if (!strcasecmp(text, "none") || !strcasecmp(text, "no"))
		stacks->kind = SM_CALL_GRAPH_NONE;
	else
		return sm_error_new(SM_ERROR_USAGE,
				    "'%s' is not one of auto[,BYTES], fp[,DEPTH], dwarf[,BYTES], lbr, none", text);
	if (text[length]) {
		unsigned long most = stacks->kind == SM_CALL_GRAPH_FP ? DEEPEST : SM_LARGEST_STACK_COPY;
		char *end;

		size = strtoul(text + length + 1, &end, 10);
		if (!isdigit((uint8_t)text[length + 1]) || *end || !size || size > most)
			return sm_error_new(SM_ERROR_USAGE, "the size in '%s' must be from 1 to %lu", text, most);
	}
	stacks->size = (uint32_t)size;
	stacks->is_given = true;
	return NULL;
}

#define FILTER(name, bit)                      \
	{                                      \
		name, PERF_SAMPLE_BRANCH_##bit \
	}

static uint64_t filter_called(const char *text, size_t length)
{
	static const struct {
		const char *name;
		uint64_t bit;
	} filters[] = {
		FILTER("u", USER),
		FILTER("k", KERNEL),
		FILTER("hv", HV),
		FILTER("any", ANY),
		FILTER("any_call", ANY_CALL),
		FILTER("any_ret", ANY_RETURN),
		FILTER("ind_call", IND_CALL),
		FILTER("abort_tx", ABORT_TX),
		FILTER("in_tx", IN_TX),
		FILTER("no_tx", NO_TX),
		FILTER("cond", COND),
		FILTER("ind_jmp", IND_JUMP),
		FILTER("call", CALL),
		FILTER("no_flags", NO_FLAGS),
		FILTER("no_cycles", NO_CYCLES),
		FILTER("save_type", TYPE_SAVE),
		FILTER("stack", CALL_STACK),
		FILTER("hw_index", HW_INDEX),
		FILTER("priv", PRIV_SAVE),
	};

	for (size_t i = 0; i < SM_COUNT(filters); i++)
		if (is_word(text, length, filters[i].name))
			return filters[i].bit;
	return 0;
}

struct sm_error *sm_branch_filter_parse(const char *text, uint64_t *filter)
{
	/* These say where, and what to keep of each branch. Alone they select none. */
	const uint64_t no_kind = PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_NO_FLAGS |
				 PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_TYPE_SAVE |
				 PERF_SAMPLE_BRANCH_HW_INDEX | PERF_SAMPLE_BRANCH_PRIV_SAVE;
	uint64_t bits = 0;

	for (const char *at = text; *at; at += *at == ',') {
		size_t length = strcspn(at, ",");
		uint64_t bit = filter_called(at, length);

		if (!bit)
			return sm_error_new(
				SM_ERROR_USAGE,
				"'%.*s' is no branch filter; try any, any_call, any_ret, ind_call, ind_jmp, "
				"cond, call, u or k",
				(int)length, at);
		bits |= bit;
		at += length;
	}
	*filter = bits & ~no_kind ? bits : bits | PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}
