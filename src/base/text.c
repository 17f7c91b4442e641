#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <wchar.h>

enum { REPLACEMENT = 0xfffd, LONGEST_SUGGESTED = 96, SUGGESTIONS = 3 };

uint32_t sm_utf8_next(const char **text)
{
	static const uint32_t smallest[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t *at = (const uint8_t *)(*text)++;

	if (*at < 0x80)
		return *at;
	if (*at < 0xc2 || *at > 0xf4)
		return REPLACEMENT;

	unsigned more = 1U + (*at >= 0xe0) + (*at >= 0xf0);
	uint32_t code = *at & (0x3fU >> more);
	for (unsigned i = 1; i <= more; i++) {
		if ((at[i] & 0xc0) != 0x80)
			return REPLACEMENT;
		code = code << 6 | (at[i] & 0x3f);
	}
	if (code < smallest[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return REPLACEMENT;
	*text += more;
	return code;
}

static bool is_control(uint32_t code)
{
	bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

	return code < 0x20 || (code >= 0x7f && code < 0xa0) || reorders;
}

void sm_text_printable(struct sm_buf *out, const char *text)
{
	const char *clean = text;

	while (*text) {
		const char *start = text;

		if (*text >= ' ' && *text < 0x7f) {
			text++;
			continue;
		}

		uint32_t code = sm_utf8_next(&text);
		if (!is_control(code) && (code != REPLACEMENT || text - start > 1))
			continue;
		sm_buf_add(out, clean, (size_t)(start - clean));
		for (; start < text; start++)
			sm_buf_printf(out, "\\x%02x", (uint8_t)*start);
		clean = text;
	}
	sm_buf_add(out, clean, (size_t)(text - clean));
}

static size_t step_width(const char **text)
{
	uint32_t code = sm_utf8_next(text);
	int width = code < 0x80 ? 1 : wcwidth((wchar_t)code);

	return width < 0 ? 1 : (size_t)width;
}

size_t sm_text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += step_width(&text);
	return width;
}

void sm_text_fit(struct sm_buf *out, const char *text, size_t width)
{
	SM_SCOPED(sm_buf) printable = { 0 };

	sm_text_printable(&printable, text);
	out->failed |= printable.failed;
	text = sm_buf_text(&printable);

	size_t left = sm_text_width(text), used = 0;
	if (left <= width) {
		sm_buf_puts(out, text);
		return;
	}
	if (!width)
		return;
	for (const char *next = text;; text = next) {
		size_t step = step_width(&next);

		if (used + step > width / 2)
			break;
		sm_buf_add(out, text, (size_t)(next - text));
		used += step;
		left -= step;
	}
	sm_buf_puts(out, "…");
	while (used + 1 + left > width)
		left -= step_width(&text);
	sm_buf_puts(out, text);
}

/* Copies @symbol with what lies inside template brackets replaced by an ellipsis. */
static void drop_template_arguments(struct sm_buf *out, const char *symbol)
{
	size_t depth = 0;

	for (const char *at = symbol; *at; at++) {
		if (sm_starts_with(at, "operator")) {
			size_t length = 8 + strspn(at + 8, "<>=-");

			sm_buf_add(out, at, depth ? 0 : length);
			at += length - 1;
		} else if (*at == '<' && (depth || at > symbol)) { /* a leading one is Rust's <Type as Trait> */
			sm_buf_puts(out, depth++ ? "" : "<…");
		} else if (*at == '>' && depth && at[-1] != '-') {
			sm_buf_puts(out, --depth ? "" : ">");
		} else if (!depth) {
			sm_buf_putc(out, *at);
		}
	}
}

void sm_text_fit_symbol(struct sm_buf *out, const char *symbol, size_t width)
{
	SM_SCOPED(sm_buf) shorter = { 0 };

	if (sm_text_width(symbol) <= width) {
		sm_text_fit(out, symbol, width);
		return;
	}
	drop_template_arguments(&shorter, symbol);
	out->failed |= shorter.failed;

	const char *rest = sm_buf_text(&shorter), *scope;
	size_t rest_width = sm_text_width(rest);
	while (rest_width > width && (scope = strstr(rest, "::")))
		while (rest < scope + 2)
			rest_width -= step_width(&rest);
	sm_text_fit(out, *rest ? rest : symbol, width);
}

void sm_text_quantity(struct sm_buf *out, double value, const char *unit)
{
	static const char *const counts[] = { "", "k", "M", "G", "T", "P", "E", NULL };
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };
	const char *const *suffix = strcmp(unit, "ns") ? counts : times;
	bool whole = fabs(value) < 1e4 && value == (int)value; /* floor() would need libm */

	if (isnan(value)) {
		sm_buf_putc(out, '-');
		return;
	}
	while (fabs(value) >= (suffix == counts ? 9999.5 : 999.5) && suffix[1]) {
		value /= 1000;
		suffix++;
		whole = false;
	}

	double size = fabs(value);
	sm_buf_printf(out, "%.*f%s", whole ? 0 : (size < 99.95) + (size < 9.995), value, *suffix);
}

void sm_text_shell_word(struct sm_buf *out, const char *text)
{
	bool is_plain = *text;

	for (const char *at = text; *at; at++)
		is_plain &=
			(*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z') || strchr("0123456789_-+=.,/:@%", *at);
	sm_buf_puts(out, is_plain ? "" : "'");
	for (; *text; text++) {
		if (*text == '\'')
			sm_buf_puts(out, "'\\'");
		sm_buf_putc(out, *text);
	}
	sm_buf_puts(out, is_plain ? "" : "'");
}

void sm_text_csv_cell(struct sm_buf *out, const char *text)
{
	SM_SCOPED(sm_buf) printable = { 0 };

	sm_text_printable(&printable, text);
	out->failed |= printable.failed;
	text = sm_buf_text(&printable);

	char first = text[strspn(text, " ")];
	const char *quote = strpbrk(text, ",\";") ? "\"" : "";
	sm_buf_puts(out, quote);
	if (first && strchr("=+-@", first))
		sm_buf_putc(out, '\'');
	for (const char *inner; (inner = strchr(text, '"')); text = inner + 1) {
		sm_buf_add(out, text, (size_t)(inner - text));
		sm_buf_puts(out, "\"\"");
	}
	sm_buf_puts(out, text);
	sm_buf_puts(out, quote);
}

static int folded(char c)
{
	return c == '_' ? '-' : tolower((uint8_t)c);
}

/* Edits that turn @name into @candidate, whose modifiers (from a colon or slash on) may be left off for free. */
static size_t distance(const char *name, size_t length, const char *candidate)
{
	size_t row[LONGEST_SUGGESTED + 1], best = SIZE_MAX;

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (size_t j = 0; candidate[j]; j++) {
		size_t diagonal = row[0]++;

		if (j && strchr(":/", candidate[j]))
			best = SM_MIN(best, row[length]);
		for (size_t i = 1; i <= length; i++) {
			size_t replace = diagonal + (folded(name[i - 1]) != folded(candidate[j]));

			diagonal = row[i];
			row[i] = SM_MIN(replace, SM_MIN(row[i], row[i - 1]) + 1);
		}
	}
	return SM_MIN(best, row[length]);
}

void sm_text_suggest(struct sm_buf *out, const char *name, const char *const *candidates, size_t count)
{
	size_t length = strlen(name), best = SM_MAX(length / 3, 1) + (length > 3 && length < 6), found = 0;
	const char *nearest[SUGGESTIONS];

	for (size_t i = 0; i < count && length <= LONGEST_SUGGESTED; i++) {
		size_t edits = distance(name, length, candidates[i]);
		bool repeated = false;

		if (length >= 3 && edits > 2 && strcasestr(candidates[i], name))
			edits = 2;
		if (edits < best) {
			best = edits;
			found = 0;
		}
		for (size_t j = 0; j < found; j++)
			repeated |= !strcmp(nearest[j], candidates[i]);
		if (edits == best && found < SUGGESTIONS && !repeated)
			nearest[found++] = candidates[i];
	}
	for (size_t i = 0; i < found; i++) {
		sm_buf_puts(out, !i ? "; did you mean " : i + 1 < found ? ", " : " or ");
		sm_text_printable(out, nearest[i]);
	}
	if (found)
		sm_buf_putc(out, '?');
}

struct sm_error *sm_text_choose(const char *const *choices, const char *value, int *chosen)
{
	SM_SCOPED(sm_buf) known = { 0 };

	for (int i = 0; choices[i]; i++) {
		if (!strcasecmp(choices[i], value)) {
			*chosen = i;
			return NULL;
		}
		sm_buf_printf(&known, "%s%s", i ? ", " : "", choices[i]);
	}
	return sm_error_new(SM_ERROR_USAGE, "'%s' is not one of %s", value, sm_buf_text(&known));
}

size_t sm_text_unversioned_length(const char *symbol)
{
	const char *at = strrchr(symbol, '@'), *end = at ? at + 1 : NULL;

	if (!at || at == symbol || !*end || !strcmp(at, "@plt"))
		return strlen(symbol);
	end += strspn(end, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.+-");
	return *end ? strlen(symbol) : (size_t)(at - symbol) - (at[-1] == '@');
}
