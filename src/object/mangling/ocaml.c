/* camlList__map_123 up to OCaml 5.0; later ones separate with "." or "$". Other characters are "$xx" or "$$xx". */
#include "base/text.h"
#include "object/mangling/schemes.h"

bool sm_demangle_ocaml(const char *name, struct sm_buf *out)
{
	if (!sm_starts_with(name, "caml") || !sm_is_between(name[4], 'A', 'Z') ||
	    !(strstr(name, "__") || strpbrk(name, ".$")))
		return false;

	bool has_dots = strchr(name, '.');
	for (const char *at = name + strlen("caml"); *at; at++) {
		const char *digits = at + (sm_starts_with(at, "$$") ? 2 : 1);
		int escaped = *at == '$' ? sm_hex_pair(digits) : -1;

		/* In "List$add_1" the "$ad" is no escape: identifiers start with no digit, and ASCII's codes do. */
		if (escaped > 0 && (escaped < 0xa0 || has_dots || digits == at + 2)) {
			sm_buf_putc(out, (char)escaped);
			at = digits + 1;
		} else if (*at == '$' || sm_starts_with(at, "__")) {
			sm_buf_putc(out, '.');
			at += *at == '_';
		} else {
			sm_buf_putc(out, *at);
		}
	}
	return true;
}
