#include "object/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#define MAX_DEMANGLED 32768

struct sink {
	jmp_buf full;
	size_t size;
	char text[MAX_DEMANGLED];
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

static bool demangle_into(struct sink *sink, const char *name)
{
	if (setjmp(sink->full))
		return false;
	/* Rust first: its older names are also valid C++. */
	sink->size = 0;
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append, sink))
		return true;
	sink->size = 0;
	return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, sink);
}

struct sm_error *sm_demangle(struct sm_arena *arena, const char *name, const char **readable)
{
	struct sink sink;

	if (name[0] == '_' && demangle_into(&sink, name) && sink.size)
		SM_TRY_ALLOC(name = sm_arena_copy(arena, sink.text, sink.size));
	*readable = name;
	return NULL;
}
