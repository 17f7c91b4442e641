/* The grammar: dlang.org/spec/abi.html, "Name Mangling". Names are spelled as c++filt does, less their parameters. */
#include "base/text.h"
#include "object/mangling/schemes.h"

enum { DEEPEST = 200, MOST_STEPS = 100000 };

struct parser {
	const char *name, *at, *end;
	struct sm_buf *out;
	unsigned depth, steps;
	size_t bare_size; /* of `out` before the parameters of the latest qualified name */
};

/* Each rule appends what it reads, and returns whether the text fitted it. */
typedef bool rule(struct parser *parser);
static rule type_rule, qualified_name, template_argument;

static bool put(struct parser *parser, const char *text)
{
	sm_buf_puts(parser->out, text);
	return true;
}

static bool accept(struct parser *parser, const char *text)
{
	bool is_next = sm_starts_with(parser->at, text);

	parser->at += is_next ? strlen(text) : 0;
	return is_next;
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

/* Back references can nest without end, and expand exponentially. */
static bool descend(struct parser *parser, rule *next)
{
	if (parser->depth == DEEPEST || parser->steps == MOST_STEPS || parser->out->size > SM_MAX_DEMANGLED)
		return false;
	parser->depth++;
	parser->steps++;

	bool fits = next(parser);
	parser->depth--;
	return fits;
}

static bool type(struct parser *parser)
{
	return descend(parser, type_rule);
}

static bool skip(struct parser *parser, rule *next)
{
	size_t size = parser->out->size;
	bool fits = descend(parser, next);

	sm_buf_truncate(parser->out, size);
	return fits;
}

/* Moves the output from @first up to @second to the end. */
static bool move_to_end(struct parser *parser, size_t first, size_t second)
{
	struct sm_buf *out = parser->out;

	sm_buf_reserve(out, second - first);
	if (out->failed || first == second)
		return true;
	sm_buf_add(out, out->data + first, second - first);
	memmove(out->data + first, out->data + second, out->size - second);
	sm_buf_truncate(out, out->size - (second - first));
	return true;
}

static bool number(struct parser *parser, size_t *value)
{
	size_t digits = strspn(parser->at, "0123456789");

	*value = strtoul(parser->at, NULL, 10);
	parser->at += digits;
	return digits;
}

static bool copy(struct parser *parser, size_t size)
{
	if (size > (size_t)(parser->end - parser->at))
		return false;
	sm_buf_add(parser->out, parser->at, size);
	parser->at += size;
	return true;
}

static bool copy_digits(struct parser *parser)
{
	return sm_is_between(*parser->at, '0', '9') && copy(parser, strspn(parser->at, "0123456789"));
}

/* What the back reference at *@at points to, or NULL. Steps over it. */
static const char *referent(const struct parser *parser, const char **at)
{
	const char *from = *at;
	size_t distance = 0, most = (size_t)(from - parser->name);

	if (*from != 'Q')
		return NULL;
	for ((*at)++; sm_is_between(**at, 'A', 'Z') && distance <= most; (*at)++)
		distance = 26 * distance + (size_t)(**at - 'A');
	if (!sm_is_between(**at, 'a', 'z'))
		return NULL;
	distance = 26 * distance + (size_t)(*(*at)++ - 'a');
	return distance && distance <= most ? from - distance : NULL;
}

static bool follow(struct parser *parser, rule *next)
{
	const char *after = parser->at, *target = referent(parser, &after);

	if (!target)
		return false;
	parser->at = target;

	bool fits = descend(parser, next);
	parser->at = after;
	return fits;
}

/* Words that a code stands for. Appends the one that is next, if any. */
static bool word(struct parser *parser, const char *const words[][2])
{
	for (; (*words)[0]; words++)
		if (accept(parser, (*words)[0]))
			return put(parser, (*words)[1]);
	return false;
}

static bool list(struct parser *parser, rule *item, const char *ends)
{
	for (const char *first = parser->at; !is_one_of(*parser->at, ends);)
		if (!put(parser, parser->at == first ? "" : ", ") || !descend(parser, item))
			return false;
	return true;
}

static bool is_template(const char *at)
{
	return sm_starts_with(at, "__T") || sm_starts_with(at, "__U");
}

static bool is_symbol_name(const struct parser *parser, const char *at)
{
	const char *start = *at == 'Q' ? referent(parser, &at) : at;

	return start && (sm_is_between(*start, '0', '9') || (start == at && is_template(at)));
}

static bool symbol_name(struct parser *parser)
{
	static const char *const special[][2] = {
		{ "6__ctor", "this" }, { "6__dtor", "~this" }, { "10__postblit", "this(this)" }, { 0 }
	};
	size_t size = 0;

	if (*parser->at == 'Q')
		return follow(parser, symbol_name);
	if (word(parser, special))
		return true;
	number(parser, &size);
	if (is_template(parser->at)) {
		parser->at += 3;
		return descend(parser, symbol_name) && put(parser, "!(") && list(parser, template_argument, "Z") &&
		       accept(parser, "Z") && put(parser, ")");
	}
	/* A made-up parent that tells local namesakes apart. */
	if (size > 3 && sm_starts_with(parser->at, "__S") && strspn(parser->at + 3, "0123456789") >= size - 3) {
		parser->at += size;
		return descend(parser, symbol_name);
	}
	return size && copy(parser, size);
}

static bool modifiers(struct parser *parser)
{
	static const char *const words[][2] = {
		{ "x", " const" }, { "y", " immutable" }, { "O", " shared" }, { "Ng", " inout" }, { 0 }
	};

	while (word(parser, words))
		continue;
	return true;
}

static bool convention(struct parser *parser)
{
	static const char *const words[][2] = { { "F", "" },
						{ "U", "extern(C) " },
						{ "W", "extern(Windows) " },
						{ "V", "extern(Pascal) " },
						{ "R", "extern(C++) " },
						{ "Y", "extern(Objective-C) " },
						{ 0 } };

	return word(parser, words);
}

static bool attributes(struct parser *parser)
{
	static const char *const words[][2] = { { "Na", "pure " },
						{ "Nb", "nothrow " },
						{ "Nc", "ref " },
						{ "Nd", "@property " },
						{ "Ne", "@trusted " },
						{ "Nf", "@safe " },
						{ "Ni", "@nogc " },
						{ "Nj", "return " },
						{ "Nl", "scope " },
						{ "Nm", "@live " },
						{ 0 } };

	while (word(parser, words))
		continue;
	return true;
}

static bool parameter(struct parser *parser)
{
	static const char *const words[][2] = { { "M", "scope " }, { "Nk", "return " }, { "I", "in " }, { "J", "out " },
						{ "K", "ref " },   { "L", "lazy " },	{ 0 } };

	while (word(parser, words))
		continue;
	return type(parser);
}

static bool parameters(struct parser *parser)
{
	static const char *const ends[][2] = { { "X", "...)" }, { "Y", ", ...)" }, { "Z", ")" }, { 0 } };

	if (accept(parser, "Y"))
		return put(parser, "(...)");
	return put(parser, "(") && list(parser, parameter, "XYZ") && word(parser, ends);
}

/* Stored as attributes, parameters and result; shown the other way round. */
static bool function_type(struct parser *parser)
{
	if (*parser->at == 'Q')
		return follow(parser, function_type);
	if (!convention(parser))
		return false;

	size_t start = parser->out->size;
	put(parser, " ");
	attributes(parser);

	size_t attributes_size = parser->out->size - start;
	if (!parameters(parser))
		return false;
	move_to_end(parser, start, start + attributes_size);

	size_t result = parser->out->size;
	return type(parser) && move_to_end(parser, start, result);
}

static bool qualified_name(struct parser *parser)
{
	for (bool is_first = true; is_first || is_symbol_name(parser, parser->at); is_first = false) {
		parser->at += strspn(parser->at, "0"); /* anonymous scopes */
		if (!put(parser, is_first ? "" : ".") || !descend(parser, symbol_name))
			return false;

		/* A function's parameters follow its name, unless those letters belong to what encloses the name. */
		const char *after_name = parser->at;
		size_t size = parser->out->size;
		if (accept(parser, "M"))
			skip(parser, modifiers);
		if (!skip(parser, convention) || !skip(parser, attributes) || !parameters(parser) || !*parser->at) {
			parser->at = after_name;
			sm_buf_truncate(parser->out, size);
		}
		parser->bare_size = size;
	}
	return true;
}

/* Reads @first, then @second, and shows them in the other order. */
static bool swapped(struct parser *parser, rule *first, rule *second)
{
	size_t start = parser->out->size;

	if (!first(parser))
		return false;

	size_t middle = parser->out->size;
	return second(parser) && move_to_end(parser, start, middle);
}

static bool dimension(struct parser *parser)
{
	return put(parser, "[") && copy_digits(parser) && put(parser, "]");
}

static bool key_type(struct parser *parser)
{
	return put(parser, "[") && type(parser) && put(parser, "]");
}

static bool delegate(struct parser *parser)
{
	return function_type(parser) && put(parser, "delegate");
}

/* A count, and that many items. */
static bool counted(struct parser *parser, rule *item)
{
	size_t count;

	if (!number(parser, &count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!put(parser, i ? ", " : "") || !descend(parser, item))
			return false;
	return true;
}

static bool type_rule(struct parser *parser)
{
	static const char *const basic[][2] = { { "v", "void" },	 { "g", "byte" },	    { "h", "ubyte" },
						{ "s", "short" },	 { "t", "ushort" },	    { "i", "int" },
						{ "k", "uint" },	 { "l", "long" },	    { "m", "ulong" },
						{ "f", "float" },	 { "d", "double" },	    { "e", "real" },
						{ "o", "ifloat" },	 { "p", "idouble" },	    { "j", "ireal" },
						{ "q", "cfloat" },	 { "r", "cdouble" },	    { "c", "creal" },
						{ "b", "bool" },	 { "a", "char" },	    { "u", "wchar" },
						{ "w", "dchar" },	 { "zi", "cent" },	    { "zk", "ucent" },
						{ "n", "typeof(null)" }, { "Nn", "typeof(*null)" }, { 0 } };
	static const char *const wrappers[][2] = { { "O", "shared(" }, { "x", "const(" },     { "y", "immutable(" },
						   { "Ng", "inout(" }, { "Nh", "__vector(" }, { 0 } };

	if (word(parser, basic))
		return true;
	if (word(parser, wrappers))
		return type(parser) && put(parser, ")");
	if (*parser->at == 'Q')
		return follow(parser, type_rule);
	if (is_one_of(parser->at[*parser->at == 'P'], "FUWVRY")) {
		accept(parser, "P");
		return function_type(parser) && put(parser, "function");
	}
	switch (*parser->at ? *parser->at++ : 0) {
	case 'A':
		return type(parser) && put(parser, "[]");
	case 'P':
		return type(parser) && put(parser, "*");
	case 'G':
		return swapped(parser, dimension, type);
	case 'H':
		return swapped(parser, key_type, type);
	case 'D':
		return swapped(parser, modifiers, delegate);
	case 'B':
		return put(parser, "Tuple!(") && counted(parser, type_rule) && put(parser, ")");
	case 'C':
	case 'S':
	case 'E':
	case 'T':
		return qualified_name(parser);
	default:
		return false;
	}
}

static bool whole_symbol(struct parser *parser)
{
	return accept(parser, "_D") && qualified_name(parser) && (accept(parser, "Z") || skip(parser, type_rule));
}

/* @kind is the letter of its type. */
static bool integer(struct parser *parser, char kind)
{
	size_t value;

	if (!is_one_of(kind, "auwb"))
		return copy_digits(parser) && put(parser, is_one_of(kind, "htk") ? "u"
							  : kind == 'l'		 ? "L"
							  : kind == 'm'		 ? "uL"
										 : "");
	if (!number(parser, &value))
		return false;
	if (kind == 'b')
		put(parser, value ? "true" : "false");
	else if (kind == 'a' && value >= ' ' && value <= '~')
		sm_buf_printf(parser->out, "'%c'", (int)value);
	else
		sm_buf_printf(parser->out,
			      kind == 'a'   ? "'\\x%02zx'"
			      : kind == 'u' ? "'\\u%04zx'"
					    : "'\\U%08zx'",
			      value);
	return true;
}

static bool real(struct parser *parser)
{
	static const char *const special[][2] = { { "NAN", "NaN" }, { "INF", "Inf" }, { "NINF", "-Inf" }, { 0 } };

	if (word(parser, special))
		return true;
	return put(parser, accept(parser, "N") ? "-0x" : "0x") && copy(parser, 1) && put(parser, ".") &&
	       copy(parser, strspn(parser->at, "0123456789ABCDEF")) && accept(parser, "P") &&
	       put(parser, accept(parser, "N") ? "p-" : "p") && copy_digits(parser);
}

static bool string(struct parser *parser, char kind)
{
	static const char controls[] = "\t\n\r\f\v";
	size_t size;

	if (!number(parser, &size) || !accept(parser, "_"))
		return false;
	for (put(parser, "\""); size--; parser->at += 2) {
		int byte = sm_hex_pair(parser->at);

		if (byte < 0)
			return false;
		if (is_one_of((char)byte, controls))
			sm_buf_printf(parser->out, "\\%c", "tnrfv"[strchr(controls, byte) - controls]);
		else
			sm_buf_printf(parser->out, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
	}
	return put(parser, kind == 'a' ? "\"" : kind == 'w' ? "\"w" : "\"d");
}

static rule element;

static bool pair(struct parser *parser)
{
	return element(parser) && put(parser, ":") && element(parser);
}

static bool value(struct parser *parser, char kind)
{
	if (sm_is_between(*parser->at, '0', '9'))
		return integer(parser, kind);
	switch (*parser->at ? *parser->at++ : 0) {
	case 'n':
		return put(parser, "null");
	case 'N':
		return put(parser, "-") && integer(parser, kind);
	case 'i':
		return integer(parser, kind);
	case 'e':
		return real(parser);
	case 'c':
		return real(parser) && accept(parser, "c") && put(parser, "+") && real(parser) && put(parser, "i");
	case 'A':
		return put(parser, "[") && counted(parser, kind == 'H' ? pair : element) && put(parser, "]");
	case 'S':
		return put(parser, "(") && counted(parser, element) && put(parser, ")");
	case 'f':
		return whole_symbol(parser);
	case 'a':
	case 'w':
	case 'd':
		return string(parser, parser->at[-1]);
	default:
		return false;
	}
}

static bool element(struct parser *parser)
{
	return value(parser, 0);
}

/* Of the types of values, only a structure's is shown. */
static bool typed_value(struct parser *parser)
{
	const char *at = parser->at, *kind = referent(parser, &at) ?: parser->at;
	size_t size = parser->out->size;

	if (!type(parser))
		return false;
	if (*parser->at != 'S')
		sm_buf_truncate(parser->out, size);
	return value(parser, *kind);
}

static bool template_argument(struct parser *parser)
{
	size_t size;

	accept(parser, "H");
	if (accept(parser, "T"))
		return type(parser);
	if (accept(parser, "V"))
		return typed_value(parser);
	if (accept(parser, "X"))
		return number(parser, &size) && copy(parser, size);
	if (!accept(parser, "S"))
		return false;

	/* Older compilers put the length before a whole symbol. */
	const char *symbol = parser->at + strspn(parser->at, "0123456789");
	if (!sm_starts_with(symbol, "_D") || !is_symbol_name(parser, symbol + 2))
		return qualified_name(parser);
	parser->at = symbol;
	return whole_symbol(parser);
}

bool sm_demangle_d(const char *name, struct sm_buf *out)
{
	struct parser parser = { name, name, name + strlen(name), out };

	if (!strcmp(name, "_Dmain"))
		return put(&parser, "D main");
	if (!accept(&parser, "_D") || !sm_is_between(*parser.at, '1', '9') || !qualified_name(&parser))
		return false;

	/* The result's type and a clone's suffix are not shown, but a name without a type is none of D's. */
	sm_buf_truncate(out, parser.bare_size);
	if (accept(&parser, "M"))
		skip(&parser, modifiers);
	return (accept(&parser, "Z") || skip(&parser, type_rule)) && (!*parser.at || *parser.at == '.') &&
	       parser.steps < MOST_STEPS;
}
