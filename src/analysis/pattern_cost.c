#include "analysis/pattern_cost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { FEW_NODES = 256, MOST_NODES = 4096, MOST_EMPTY_WAYS = 64, DEEPEST = 64, MOST_REPEATS_BESIDE_REFERENCES = 2 };

/* A part of a pattern with its counted repeats written out, as the library compiles it. */
struct part {
	double nodes;
	double empty_ways; /* to match nothing; compiling may walk each of them */
};

struct scan {
	const char *at;
	double most_empty_ways;
	bool has_empty_loop;	      /* without one, the empty ways cost a power of the size, and not an exponential */
	unsigned repeats, references; /* back-references are matched by backtracking */
};

static const char *skip_brackets(const char *at)
{
	at += *at == '^';
	for (at += *at == ']'; *at && *at != ']'; at++) {
		bool is_class = at[0] == '[' && at[1] && strchr(":.=", at[1]);
		const char *end = is_class ? strstr(at + 2, (char[]){ at[1], ']', 0 }) : NULL;

		at = end ? end + 1 : at;
	}
	return at + !!*at;
}

static struct part repeated(struct scan *scan, struct part part)
{
	for (char *end; *scan->at && strchr("*+?{", *scan->at); scan->repeats++) {
		char sign = *scan->at++;
		double least = sign == '+', optional = 1;
		bool is_endless = sign != '?';

		if (sign == '{') {
			least = (double)strtoul(scan->at, &end, 10);
			is_endless = end[0] == ',' && end[1] == '}';
			optional = *end == ',' ? fmax(1, (double)strtoul(end + 1, &end, 10) - least) : 0;
			scan->at = end + (*end == '}');
		}
		scan->has_empty_loop |= is_endless && part.empty_ways > 0;
		scan->repeats += part.nodes > 2; /* of a group, which may repeat something itself */
		part.nodes = (part.nodes + 1) * fmax(1, least + optional);
		part.empty_ways = pow(part.empty_ways, least) * pow(part.empty_ways + 1, optional);
		scan->most_empty_ways = fmax(scan->most_empty_ways, part.empty_ways);
	}
	return part;
}

static struct part choice(struct scan *scan, unsigned depth);

static struct part atom(struct scan *scan, unsigned depth)
{
	char first = *scan->at++;

	if (first == '(') {
		struct part inner = depth < DEEPEST ? choice(scan, depth + 1) : (struct part){ INFINITY };

		scan->at += *scan->at == ')';
		return inner;
	}
	if (first == '[')
		scan->at = skip_brackets(scan->at);
	if (first != '\\' || !*scan->at)
		return (struct part){ 1, first == '^' || first == '$' };

	char escaped = *scan->at++;
	scan->references += escaped >= '1' && escaped <= '9';
	return (struct part){ 1, strchr("bB", escaped) ? 2 : !!strchr("<>`'", escaped) };
}

static struct part choice(struct scan *scan, unsigned depth)
{
	struct part sum = { 0 };
	double branch = 1, run = 1; /* the empty ways of this branch, and of its latest parts that have any */

	while (*scan->at && !(depth && *scan->at == ')')) {
		if (*scan->at == '|') {
			scan->at++;
			sum.empty_ways += branch;
			branch = run = 1;
			continue;
		}

		struct part part = repeated(scan, atom(scan, depth));
		sum.nodes += part.nodes;
		branch *= part.empty_ways;
		run = fmax(1, run * part.empty_ways);
		scan->most_empty_ways = fmax(scan->most_empty_ways, run);
	}
	sum.empty_ways += branch;
	return sum;
}

bool sm_pattern_is_affordable(const char *text)
{
	struct scan scan = { text };
	struct part whole = choice(&scan, 0);

	bool is_short = whole.nodes <= FEW_NODES && !scan.has_empty_loop;

	return whole.nodes <= MOST_NODES && (is_short || scan.most_empty_ways <= MOST_EMPTY_WAYS) &&
	       (!scan.references || scan.references * scan.repeats <= MOST_REPEATS_BESIDE_REFERENCES);
}
