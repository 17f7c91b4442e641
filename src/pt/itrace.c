#include "pt/itrace.h"

#include <ctype.h>

#include "base/text.h"

enum { DEFAULT_CHAIN = 16, DEFAULT_BRANCHES = 64, DEFAULT_PERIOD_NS = 100000 };

/* Leaves *@value alone if there are no digits. */
static struct sm_error *parse_number(const char **at, uint64_t *value)
{
	while (**at == ' ' || **at == ',')
		++*at;
	if (!isdigit((unsigned char)**at))
		return NULL;
	for (*value = 0; isdigit((unsigned char)**at); ++*at)
		if (__builtin_mul_overflow(*value, 10, value) || __builtin_add_overflow(*value, **at - '0', value))
			return sm_error_new(SM_ERROR_USAGE, "a number is too large");
	return NULL;
}

static struct sm_error *parse_size(const char **at, uint64_t size, unsigned *out)
{
	char letter = (*at)[-1];

	SM_TRY(parse_number(at, &size));
	if (!size || size > SM_ITRACE_MAX_STACK)
		return sm_error_new(SM_ERROR_USAGE, "the size after '%c' must be from 1 to %d", letter,
				    SM_ITRACE_MAX_STACK);
	*out = (unsigned)size;
	return NULL;
}

static struct sm_error *parse_period(const char **at, struct sm_itrace *itrace)
{
	static const struct {
		const char *suffix;
		enum sm_itrace_unit unit;
		uint64_t factor;
	} units[] = {
		{ "i", SM_ITRACE_INSTRUCTIONS, 1 },	  { "t", SM_ITRACE_TICKS, 1 },
		{ "ms", SM_ITRACE_NANOSECONDS, 1000000 }, { "us", SM_ITRACE_NANOSECONDS, 1000 },
		{ "ns", SM_ITRACE_NANOSECONDS, 1 },
	};

	itrace->instructions = true;
	itrace->unit = SM_ITRACE_NANOSECONDS;
	itrace->period = DEFAULT_PERIOD_NS;
	*at += strspn(*at, " ,");
	if (!isdigit((unsigned char)**at))
		return NULL;
	SM_TRY(parse_number(at, &itrace->period));
	*at += strspn(*at, " ,");
	for (size_t i = 0; i < SM_COUNT(units); i++) {
		if (!sm_starts_with(*at, units[i].suffix))
			continue;
		*at += strlen(units[i].suffix);
		itrace->unit = units[i].unit;
		if (__builtin_mul_overflow(itrace->period, units[i].factor, &itrace->period))
			return sm_error_new(SM_ERROR_USAGE, "the period is too long");
		break;
	}
	/* As in perf, a period of 0 in any unit is every instruction. */
	if (!itrace->period) {
		itrace->period = 1;
		itrace->unit = SM_ITRACE_INSTRUCTIONS;
	}
	return NULL;
}

static struct sm_error *parse_letter(const char **at, struct sm_itrace *itrace)
{
	char letter = *(*at)++;

	switch (letter) {
	case 'i':
		return parse_period(at, itrace);
	case 'b':
		itrace->branches = true;
		return NULL;
	case 'c':
		itrace->branches = itrace->calls = true;
		return NULL;
	case 'r':
		itrace->branches = itrace->returns = true;
		return NULL;
	case 'e':
		itrace->errors = true;
		return NULL;
	case 'g':
		itrace->made_chain_is_sized = isdigit((unsigned char)**at);
		return parse_size(at, DEFAULT_CHAIN, &itrace->made_chain);
	case 'G':
		itrace->added_chain_is_sized = isdigit((unsigned char)**at);
		return parse_size(at, DEFAULT_CHAIN, &itrace->added_chain);
	case 'l':
		return parse_size(at, DEFAULT_BRANCHES, &itrace->made_branches);
	case 'L':
		return parse_size(at, DEFAULT_BRANCHES, &itrace->added_branches);
	case 's':
		if (!isdigit((unsigned char)**at))
			return sm_error_new(SM_ERROR_USAGE, "'s' needs the number of samples to skip, as in s1000");
		return parse_number(at, &itrace->skip);
	case 'f':
	case 'm':
	case 't':
	case 'a':
	case 'M':
		*strchrnul(itrace->of_spe, letter) = letter;
		return NULL;
	case ' ':
	case ',':
		return NULL;
	default:
		return sm_error_new(SM_ERROR_USAGE,
				    "'%c' is not supported; the letters are i[PERIOD{i,t,ms,us,ns}], b, c, r, e, "
				    "g[SIZE], l[SIZE], G[SIZE], L[SIZE] and sCOUNT, and for Arm SPE f, m, t, a and M",
				    isprint((unsigned char)letter) ? letter : '?');
	}
}

struct sm_error *sm_itrace_parse(const char *letters, struct sm_itrace *out)
{
	struct sm_itrace itrace = { .period = 1 };

	for (const char *at = letters; *at;)
		SM_TRY(sm_error_prefix(parse_letter(&at, &itrace), "--itrace=%s", letters));
	*out = itrace;
	return NULL;
}

bool sm_itrace_wants_branch_view(const char *letters)
{
	struct sm_itrace itrace = { 0 };
	SM_AUTO(sm_error) *error = sm_itrace_parse(letters ? letters : "", &itrace);

	return !error && (itrace.added_branches || itrace.made_branches) && !itrace.added_chain && !itrace.made_chain;
}
