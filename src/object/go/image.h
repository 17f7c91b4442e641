/* The pointers in a Go program's data, as they are once it is loaded at its link address. */
#pragma once

#include "base/hash.h"
#include "object/elf_file.h"

struct sm_go_image {
	const struct sm_elf *elf;
	uint8_t word_size;
	struct sm_map relocated; /* from an address to the pointer there, where the file itself has 0 */
};

struct sm_error *sm_go_image_open(struct sm_go_image *image, const struct sm_elf *elf);

/** The pointer at @address, or 0. */
uint64_t sm_go_image_word(const struct sm_go_image *image, uint64_t address);

/** The address of the first two words in writable data that are @first and @second, or 0. */
uint64_t sm_go_image_find(const struct sm_go_image *image, uint64_t first, uint64_t second);

void sm_go_image_clear(struct sm_go_image *image);
