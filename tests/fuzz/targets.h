/* libFuzzer's entry points. The environment variable FUZZ_TARGET picks the parser;
 * with FUZZ_HURRY, most inputs skip what is slow after parsing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
