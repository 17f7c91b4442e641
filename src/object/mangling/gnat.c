/* The encoding of Ada's names that GNAT's exp_dbug.ads describes: "shapes__area__2" is an overload of shapes.area. */
#include "base/text.h"
#include "object/mangling/schemes.h"

#define DIGITS "0123456789"

static const char *const operators[][2] = {
	{ "Oabs", "abs" },  { "Oand", "and" },	  { "Omod", "mod" },  { "Onot", "not" },  { "Oor", "or" },
	{ "Orem", "rem" },  { "Oxor", "xor" },	  { "Oeq", "=" },     { "One", "/=" },	  { "Olt", "<" },
	{ "Ole", "<=" },    { "Ogt", ">" },	  { "Oge", ">=" },    { "Oadd", "+" },	  { "Osubtract", "-" },
	{ "Oconcat", "&" }, { "Omultiply", "*" }, { "Odivide", "/" }, { "Oexpon", "**" },
};

/* What may end a name: the bodies of tasks and protected operations, and subprograms that the compiler makes. */
static const char *const endings[][2] = {
	{ "", "" },
	{ "TKB", "" },
	{ "N", "" },
	{ "P", "" },
	{ "SR", "'Read" },
	{ "SW", "'Write" },
	{ "SI", "'Input" },
	{ "SO", "'Output" },
	{ "DF", ".Finalize" },
	{ "DA", ".Adjust" },
	{ "___elabb", "'Elab_Body" },
	{ "___elabs", "'Elab_Spec" },
	{ "___size", "'Size" },
	{ "___alignment", "'Alignment" },
	{ "___assign", ".\":=\"" },
};

static bool is_plain(char c)
{
	return sm_is_between(c, 'a', 'z') || sm_is_between(c, '0', '9');
}

/* Returns what follows the identifier or operator, or NULL. */
static const char *add_designator(const char *at, struct sm_buf *out)
{
	for (size_t i = 0; *at == 'O' && i < SM_COUNT(operators); i++) {
		if (sm_starts_with(at, operators[i][0])) {
			sm_buf_printf(out, "\"%s\"", operators[i][1]);
			return at + strlen(operators[i][0]);
		}
	}
	if (!sm_is_between(*at, 'a', 'z'))
		return NULL;
	while (is_plain(*at) || (*at == '_' && is_plain(at[1])))
		sm_buf_putc(out, *at++);
	return at;
}

/* Steps over what only tells namesakes apart: an overload's number, and the marks of bodies that it lies in. */
static const char *skip_distinctions(const char *at)
{
	if (sm_starts_with(at, "__") && sm_is_between(at[2], '0', '9'))
		for (at += 2; sm_is_between(*at, '0', '9') || (*at == '_' && sm_is_between(at[1], '0', '9'));)
			at++;
	return *at == 'X' ? at + 1 + strspn(at + 1, "bn") : at;
}

/* A nested subprogram has a number after a dot, and the compiler's clones their suffix. */
static bool is_end(const char *at)
{
	at = skip_distinctions(at);
	return !*at || *at == '.';
}

bool sm_demangle_gnat(const char *name, struct sm_buf *out)
{
	const char *at = name + (sm_starts_with(name, "_ada_") ? strlen("_ada_") : 0);

	if (at == name && !strstr(name, "__"))
		return false;
	while ((at = add_designator(at, out))) {
		at = skip_distinctions(at);
		for (size_t i = 0; i < SM_COUNT(endings); i++) {
			if (sm_starts_with(at, endings[i][0]) && is_end(at + strlen(endings[i][0]))) {
				sm_buf_puts(out, endings[i][1]);
				return true;
			}
		}
		if ((sm_starts_with(at, "_E") || sm_starts_with(at, "_B")) && strspn(at + 2, DIGITS))
			return !strcmp(at + 2 + strspn(at + 2, DIGITS), "s"); /* an entry's body or barrier */
		at += sm_starts_with(at, "TK__") ? 2 : 0;
		if (!sm_starts_with(at, "__"))
			return false;
		sm_buf_putc(out, '.');
		at += 2;
	}
	return false;
}
