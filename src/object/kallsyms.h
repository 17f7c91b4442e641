/* The kernel's symbols, as /proc/kallsyms or System.map lists them. */
#pragma once

#include "base/buf.h"
#include "object/symbols.h"

struct sm_kallsyms_module {
	uint64_t text_start; /* of its lowest function */
	struct sm_symbols symbols;
};

/** A zeroed value is empty. */
struct sm_kallsyms {
	struct sm_buf text;
	struct sm_symbols kernel;
	SM_VEC(struct sm_kallsyms_module) modules;
	struct sm_intern module_names; /* without brackets, in the order of `modules` */
};

/**
 * A file that the user named @may_be_stream: a pipe, or compressed. One with no usable symbol, as when the kernel hides
 * addresses, is an SM_ERROR_FORMAT.
 */
struct sm_error *sm_kallsyms_read(const char *path, bool may_be_stream, bool demangle, struct sm_kallsyms *kallsyms);

struct sm_kallsyms_module *sm_kallsyms_module(const struct sm_kallsyms *kallsyms, const char *name);

void sm_kallsyms_clear(struct sm_kallsyms *kallsyms);
