#include <math.h>

#include "base/text.h"
#include "expr/expr.h"

#define DIGITS "0123456789"

enum token_kind { TOKEN_END, TOKEN_NUMBER, TOKEN_WORD, TOKEN_LITERAL, TOKEN_OPERATOR, TOKEN_OTHER };

struct token {
	enum token_kind kind;
	enum sm_op op;
	const char *start;
	size_t length;
};

struct parser {
	struct sm_expr *expr;
	struct token token;
	unsigned nesting;
};

static bool is_name_character(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c && strchr(DIGITS "_.:@?", c));
}

/* perf escapes only "-", "," and "=". Any printable character is allowed here, as column names may hold it. */
static size_t name_length(const char *text)
{
	const char *at = text;

	for (;;) {
		if (is_name_character(*at))
			at++;
		else if (*at == '\\' && at[1] >= ' ' && at[1] <= '~')
			at += 2;
		else
			return (size_t)(at - text);
	}
}

static size_t number_length(const char *text)
{
	size_t digits = strspn(text, DIGITS), length = digits;

	if (text[length] == '.') {
		digits += strspn(text + length + 1, DIGITS);
		length = digits + 1;
	}
	if (!digits)
		return 0;
	if (text[length] == 'e') {
		size_t sign = text[length + 1] == '-' || text[length + 1] == '+';
		size_t exponent = strspn(text + length + 1 + sign, DIGITS);

		length += exponent ? 1 + sign + exponent : 0;
	}
	return length;
}

static struct token scan(const char *at)
{
	at += strspn(at, " \t\r\n");

	size_t name = name_length(at), number = number_length(at);
	if (!*at)
		return (struct token){ .kind = TOKEN_END, .start = at };
	if (number && number >= name)
		return (struct token){ .kind = TOKEN_NUMBER, .start = at, .length = number };
	if (name)
		return (struct token){ .kind = TOKEN_WORD, .start = at, .length = name };
	if (*at == '#')
		return (struct token){ .kind = TOKEN_LITERAL, .start = at, .length = 1 + name_length(at + 1) };
	for (enum sm_op op = SM_OP_OR; op < SM_OP_COUNT; op++)
		if (sm_starts_with(at, sm_op_syntax[op].text))
			return (struct token){ TOKEN_OPERATOR, op, at, strlen(sm_op_syntax[op].text) };

	const char *end = at;
	sm_utf8_next(&end);
	return (struct token){ .kind = TOKEN_OTHER, .start = at, .length = (size_t)(end - at) };
}

static void advance(struct parser *parser)
{
	parser->token = scan(parser->token.start + parser->token.length);
}

static bool token_is(const struct token *token, const char *text)
{
	return token->length == strlen(text) && !memcmp(token->start, text, token->length);
}

static bool accept(struct parser *parser, const char *text)
{
	if (!token_is(&parser->token, text))
		return false;
	advance(parser);
	return true;
}

static struct sm_error *fail(const struct parser *parser, struct sm_error *error)
{
	return sm_expr_point(error, parser->expr->text, (size_t)(parser->token.start - parser->expr->text));
}

static const char *hint_for(const struct parser *parser)
{
	const struct token *token = &parser->token;
	const char *before = token->start > parser->expr->text ? token->start - 1 : "";

	if (token_is(token, "if"))
		return "; a conditional needs its own parentheses here";
	if (token_is(token, "=") && token->start[1] != '=' && is_name_character(*before))
		return "; inside a name write '\\=', and '@' for '/', as in cpu@event\\=0x3c@";
	if (token_is(token, "=") || token_is(token, "!"))
		return "; the comparisons are <, >, <= and >=";
	if (token->kind == TOKEN_OPERATOR && *before == *token->start)
		return "; no operator is doubled";
	return *before == '/' ? "; an event such as cpu/cycles/ is written cpu@cycles@" : "";
}

static struct sm_error *unexpected(const struct parser *parser, const char *wanted)
{
	const struct token *token = &parser->token;

	if (token->kind == TOKEN_END)
		return fail(parser, sm_error_new(SM_ERROR_USAGE, "expected %s, but the formula ends%s", wanted,
						 hint_for(parser)));
	return fail(parser, sm_error_new(SM_ERROR_USAGE, "expected %s, not '%.*s'%s", wanted,
					 (int)SM_MIN(token->length, 60), token->start, hint_for(parser)));
}

static struct sm_error *expect(struct parser *parser, const char *text, const char *wanted)
{
	return accept(parser, text) ? NULL : unexpected(parser, wanted);
}

static struct sm_expr_node node_here(const struct parser *parser, enum sm_op op)
{
	return (struct sm_expr_node){ .op = op,
				      .name = "",
				      .offset = (uint32_t)(parser->token.start - parser->expr->text) };
}

static uint32_t last_node(const struct parser *parser)
{
	return (uint32_t)parser->expr->nodes.count - 1;
}

static struct sm_error *token_text(struct parser *parser, const char **out)
{
	char *text = sm_arena_copy(&parser->expr->arena, parser->token.start, parser->token.length), *to = text;

	SM_TRY_ALLOC(text);
	for (const char *from = text; *from; from++) {
		from += *from == '\\';
		*to++ = *from;
	}
	*to = '\0';
	*out = text;
	return NULL;
}

static enum sm_op function_named(const struct token *token)
{
	for (enum sm_op op = 0; op < SM_OP_OR; op++)
		if (sm_op_syntax[op].text && token_is(token, sm_op_syntax[op].text))
			return op;
	return SM_OP_NAME;
}

static bool is_name(const struct token *token)
{
	return token->kind == TOKEN_WORD && !token_is(token, "if") && !token_is(token, "else") &&
	       !token_is(token, "NaN") && function_named(token) == SM_OP_NAME;
}

static struct sm_error *unknown_function(const struct parser *parser, const char *name)
{
	SM_SCOPED(sm_buf) known = { 0 };

	for (enum sm_op op = SM_OP_OR; op-- > 0;)
		if (sm_op_syntax[op].text)
			sm_buf_printf(&known, "%s%s", known.size ? ", " : "", sm_op_syntax[op].text);
	return fail(parser,
		    sm_error_new(SM_ERROR_USAGE, "unknown function '%s'; there are %s", name, sm_buf_text(&known)));
}

static struct sm_error *parse_binary(struct parser *parser, unsigned precedence);
static struct sm_error *parse_conditional(struct parser *parser);

static struct sm_error *parse_call(struct parser *parser, enum sm_op op)
{
	struct sm_expr_node node = node_here(parser, op);

	advance(parser);
	SM_TRY(expect(parser, "(", "'(' after a function"));
	for (unsigned i = 0; i < sm_op_syntax[op].operands; i++) {
		if (i)
			SM_TRY(expect(parser, ",", "',' and a second argument"));
		SM_TRY(parse_binary(parser, 1));
		node.operands[i] = last_node(parser);
	}
	if (!sm_op_syntax[op].operands) {
		if (!is_name(&parser->token))
			return unexpected(parser, "a name");
		SM_TRY(token_text(parser, &node.name));
		advance(parser);
	}
	SM_TRY(expect(parser, ")", "')'"));
	return sm_vec_push(&parser->expr->nodes, node);
}

static struct sm_error *parse_leaf(struct parser *parser)
{
	const struct token *token = &parser->token;
	struct sm_expr_node node = node_here(parser, SM_OP_NUMBER);

	SM_TRY(token_text(parser, &node.name));
	if (token->kind == TOKEN_NUMBER || token_is(token, "NaN")) {
		node.number = strtod(node.name, NULL);
		if (isinf(node.number))
			return fail(parser, sm_error_new(SM_ERROR_USAGE, "this number is too large"));
	} else if (token->kind == TOKEN_LITERAL) {
		node.op = SM_OP_LITERAL;
		SM_TRY(fail(parser, sm_literal_find(node.name, &node.literal)));
	} else if (!is_name(token)) {
		return unexpected(parser, "a number, a name or '('");
	} else if (*scan(token->start + token->length).start == '(') {
		return unknown_function(parser, node.name);
	} else {
		node.op = SM_OP_NAME;
	}
	advance(parser);
	return sm_vec_push(&parser->expr->nodes, node);
}

static struct sm_error *nested(struct parser *parser, struct sm_error *(*parse)(struct parser *))
{
	if (parser->nesting++ > SM_EXPR_MAX_NESTING)
		return fail(parser,
			    sm_error_new(SM_ERROR_LIMIT, "the formula nests more than %d deep", SM_EXPR_MAX_NESTING));
	SM_TRY(parse(parser));
	parser->nesting--;
	return NULL;
}

static struct sm_error *parse_operand(struct parser *parser)
{
	struct sm_expr_node sign = node_here(parser, SM_OP_NEGATE);
	enum sm_op function = function_named(&parser->token);

	if (accept(parser, "-")) {
		SM_TRY(nested(parser, parse_operand));
		sign.operands[0] = last_node(parser);
		return sm_vec_push(&parser->expr->nodes, sign);
	}
	if (accept(parser, "(")) {
		SM_TRY(parse_conditional(parser));
		return expect(parser, ")", "an operator or ')'");
	}
	return function == SM_OP_NAME ? parse_leaf(parser) : parse_call(parser, function);
}

static struct sm_error *parse_binary(struct parser *parser, unsigned precedence)
{
	SM_TRY(nested(parser, parse_operand));
	while (parser->token.kind == TOKEN_OPERATOR && sm_op_syntax[parser->token.op].precedence >= precedence) {
		struct sm_expr_node node = node_here(parser, parser->token.op);

		node.operands[0] = last_node(parser);
		advance(parser);
		SM_TRY(parse_binary(parser, sm_op_syntax[node.op].precedence + 1));
		node.operands[1] = last_node(parser);
		SM_TRY(sm_vec_push(&parser->expr->nodes, node));
	}
	return NULL;
}

static struct sm_error *parse_conditional(struct parser *parser)
{
	SM_TRY(parse_binary(parser, 1));

	struct sm_expr_node node = node_here(parser, SM_OP_IF);
	if (!accept(parser, "if"))
		return NULL;
	node.operands[0] = last_node(parser);
	SM_TRY(parse_binary(parser, 1));
	node.operands[1] = last_node(parser);
	SM_TRY(expect(parser, "else", "'else'"));
	SM_TRY(nested(parser, parse_conditional));
	node.operands[2] = last_node(parser);
	return sm_vec_push(&parser->expr->nodes, node);
}

struct sm_error *sm_expr_parse(const char *text, struct sm_expr *expr)
{
	*expr = (struct sm_expr){ .text = text };
	if (strlen(text) > SM_EXPR_MAX_LENGTH)
		return sm_error_new(SM_ERROR_LIMIT, "the formula is longer than %d bytes", SM_EXPR_MAX_LENGTH);

	struct parser parser = { .expr = expr, .token = scan(text) };
	SM_TRY(parse_conditional(&parser));
	return parser.token.kind == TOKEN_END ? NULL : unexpected(&parser, "an operator");
}

void sm_expr_clear(struct sm_expr *expr)
{
	sm_vec_clear(&expr->nodes);
	sm_arena_clear(&expr->arena);
}
