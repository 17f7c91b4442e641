/* Finds a module's binary and its debug files, and checks that they are the recorded ones. */
#pragma once

#include "process/symbolizer/module.h"

/** Sets the module's binary and debug file, where they can be found. */
struct sm_error *sm_module_find_files(struct sm_module *module);

/** Sets the file to which dwz moved a part of the DWARF in @elf, if there is one and it can be found. */
struct sm_error *sm_module_find_supplement(struct sm_module *module, const struct sm_elf *elf);
