/* The code that a trace ran through, as blocks that are decoded once. */
#pragma once

#include "process/space.h"
#include "pt/kernel.h"
#include "pt/x86.h"

/** The code of one binary, or of the kernel. */
struct sm_pt_image {
	struct sm_module *module; /* NULL for the kernel */
	struct sm_mapped file;
	struct sm_map blocks;
	struct sm_arena arena;
	uint64_t misses; /* how often decoding stopped here for lack of code */
};

struct sm_pt_code {
	struct sm_pt_x86 *x86;
	struct sm_pt_kernel kernel;
	struct sm_pt_image kernel_image;
	SM_VEC(struct sm_pt_image *) images;
	struct sm_map image_of_module;
};

/** The mapping where a lookup ended, which makes the next one quick. */
struct sm_pt_place {
	const struct sm_space *space;
	const struct sm_space *last_space; /* answers for a mapping that the trace's coarse clock has not reached */
	uint64_t start, size, bias;
	struct sm_pt_image *image; /* NULL if nothing is mapped there */
};

static inline struct sm_pt_place sm_pt_place_in(const struct sm_space *space, const struct sm_space *last_space)
{
	return (struct sm_pt_place){ space, last_space };
}

static inline bool sm_pt_place_has(const struct sm_pt_place *place, uint64_t address)
{
	return address - place->start < place->size;
}

/** *@out is NULL if there is no code at @address. Blocks last until the kernel is patched. */
struct sm_error *sm_pt_code_block(struct sm_pt_code *code, struct sm_pt_place *place, uint64_t address, unsigned bits,
				  struct sm_pt_block **out);

typedef SM_VEC(uint64_t) sm_pt_addresses;

/** Appends the address of each instruction in the run of @edge. */
struct sm_error *sm_pt_code_list(struct sm_pt_code *code, struct sm_pt_place *place, const struct sm_pt_edge *edge,
				 sm_pt_addresses *addresses);

struct sm_error *sm_pt_code_patch(struct sm_pt_code *code, const struct sm_pt_poke *poke);

/** Names each binary whose code was needed and not found. */
struct sm_error *sm_pt_code_warn(const struct sm_pt_code *code, struct sm_warnings *warnings);

void sm_pt_code_clear(struct sm_pt_code *code);
