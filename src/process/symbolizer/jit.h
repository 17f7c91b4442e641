/* Names in generated code, from the perf map and the jitdumps that its runtime wrote. */
#pragma once

#include "process/symbolizer/module.h"

struct sm_error *sm_jit_load(struct sm_module *module);

/** Appends a sentence on how the module's process comes to write a perf map. */
void sm_jit_put_advice(struct sm_buf *out, const struct sm_module *module);

/** What a jitdump has at @address at @time. Narrows the times of @resolution to when that code was there. */
struct sm_error *sm_jit_symbol(struct sm_module *module, uint64_t address, uint64_t time, struct sm_symbol *symbol,
			       struct sm_resolution *resolution);

/** Leaves @code as it is if no jitdump has it. */
struct sm_error *sm_jit_code(struct sm_module *module, uint64_t address, const char *name, struct sm_code *code);

/** Fills in what a jitdump has for sm_module_function(). */
struct sm_error *sm_jit_function(struct sm_module *module, uint64_t address, uint64_t time, struct sm_function *out);
