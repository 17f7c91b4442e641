/* Names in the kernel and its modules: from kallsyms, else from their ELF files. */
#pragma once

#include "process/symbolizer/module.h"

struct sm_error *sm_kernel_load(struct sm_module *module);
struct sm_error *sm_kernel_symbol(struct sm_module *module, uint64_t address, struct sm_symbol *symbol);

/** Sets the bytes of @code as they ran, after the kernel patched itself, if the recording kept them. */
struct sm_error *sm_kernel_code(struct sm_module *module, struct sm_code *code);
