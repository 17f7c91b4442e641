#include "object/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/text.h"
#include "object/mangling/schemes.h"

struct sink {
	jmp_buf full;
	size_t size;
	char text[SM_MAX_DEMANGLED];
};

/* Back references let a short name expand exponentially, and a jump is the only way to stop libiberty. */
static void append(const char *text, size_t size, void *context)
{
	struct sink *sink = context;

	if (size > sizeof(sink->text) - sink->size)
		longjmp(sink->full, 1);
	if (size)
		memcpy(sink->text + sink->size, text, size);
	sink->size += size;
}

/* gcj mangles as C++ does, but marks a method's result with a "J" where C++ has none. */
static bool is_from_gcj(const char *name)
{
	char *at = (char *)name + strlen("_ZN");

	if (!sm_starts_with(name, "_ZN"))
		return false;
	while (sm_is_between(*at, '1', '9')) {
		size_t length = strtoul(at, &at, 10);

		at += strnlen(at, length);
	}
	return sm_starts_with(at, "EJ");
}

/* Only libiberty's functions with a callback, which allocate nothing. The others exit when memory runs out. */
static bool demangle_into(struct sink *sink, const char *name)
{
	if (setjmp(sink->full))
		return false;
	/* Rust first: its older names are also valid C++. */
	sink->size = 0;
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append, sink))
		return true;
	sink->size = 0;
	return cplus_demangle_v3_callback(name, is_from_gcj(name) ? DMGL_JAVA : DMGL_NO_OPTS, append, sink);
}

static struct sm_error *try_scheme(bool (*scheme)(const char *, struct sm_buf *), struct sm_arena *arena,
				   const char *name, const char **readable)
{
	SM_SCOPED(sm_buf) text = { 0 };
	bool fits = scheme(name, &text) && text.size && text.size <= SM_MAX_DEMANGLED;

	SM_TRY(sm_buf_check(&text));
	SM_TRY_ALLOC(*readable = fits ? sm_arena_copy(arena, text.data, text.size) : name);
	return NULL;
}

struct sm_error *sm_demangle(struct sm_arena *arena, const char *name, const char **readable)
{
	struct sink sink;

	if (sm_starts_with(name, "_D"))
		return try_scheme(sm_demangle_d, arena, name, readable);
	if (name[0] != '_')
		return try_scheme(name[0] == 'L' ? sm_demangle_jvm : sm_demangle_ocaml, arena, name, readable);
	if (demangle_into(&sink, name) && sink.size)
		SM_TRY_ALLOC(name = sm_arena_copy(arena, sink.text, sink.size));
	*readable = name;
	return NULL;
}

struct sm_error *sm_demangle_ada(struct sm_arena *arena, const char *name, const char **readable)
{
	return try_scheme(sm_demangle_gnat, arena, name, readable);
}
