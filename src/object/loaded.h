/* An ELF file made from what a process has loaded of it, for when the file itself is out of reach. */
#pragma once

#include "base/error.h"

/**
 * Sets *@fd to a file in memory with the code, unwind tables and dynamic symbols of the 64-bit binary whose header is
 * at @address in @memory; or to -1 if there is none. Writable segments hold the process's data, and are left out.
 */
struct sm_error *sm_loaded_image(int memory, uint64_t address, int *fd);
