/* A class's descriptor, a method and its descriptor (JVM specification, 4.3): "Ljava/lang/String;indexOf(II)I". */
#include "object/mangling/schemes.h"

/* Returns what follows the type, or NULL. */
static const char *add_type(const char *at, struct sm_buf *out)
{
	static const char letters[] = "BCDFIJSZV";
	static const char *const names[] = { "byte", "char",  "double",	 "float", "int",
					     "long", "short", "boolean", "void" };
	size_t dimensions = strspn(at, "[");

	at += dimensions;
	if (*at == 'L') {
		for (at++; *at && *at != ';'; at++)
			sm_buf_putc(out, (char)(*at == '/' ? '.' : *at));
	} else if (*at && strchr(letters, *at)) {
		sm_buf_puts(out, names[strchr(letters, *at) - letters]);
	} else {
		return NULL;
	}
	while (dimensions--)
		sm_buf_puts(out, "[]");
	return *at ? at + 1 : NULL;
}

bool sm_demangle_jvm(const char *name, struct sm_buf *out)
{
	const char *method = *name == 'L' ? add_type(name, out) : NULL, *at = method ? strchr(method, '(') : NULL;

	if (!at || at == method)
		return false;
	sm_buf_putc(out, '.');
	sm_buf_add(out, method, (size_t)(++at - method));
	while (at && *at != ')') {
		at = add_type(at, out);
		sm_buf_puts(out, at && *at != ')' ? ", " : "");
	}
	sm_buf_putc(out, ')');

	size_t size = out->size;
	at = at ? add_type(at + 1, out) : NULL;
	sm_buf_truncate(out, size);
	return at && !*at;
}
