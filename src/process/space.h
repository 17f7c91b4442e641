/* An address space at one time. It never changes: mapping into it gives a new one that shares most of its memory. */
#pragma once

#include "base/arena.h"
#include "process/symbolizer.h"

/** Only spaces that are kept for naming data tell these apart. */
enum sm_memory {
	SM_MEMORY_CODE, /* of a file */
	SM_MEMORY_FILE,
	SM_MEMORY_ANONYMOUS,
	SM_MEMORY_RESERVED, /* likewise, and nothing may touch it */
	SM_MEMORY_HEAP,
	SM_MEMORY_STACK,
};

struct sm_mapping {
	uint64_t start, end; /* end is excluded */
	uint64_t bias;	     /* a run-time address minus this is the address that the module takes */
	struct sm_module *module;
	enum sm_memory memory;
	bool is_shared;
};

struct sm_space {
	const struct sm_space_node *root;
	const struct sm_space_node *before_exec; /* samples inside execve() still return into the old program */
};

/** @space with @mapping in place of whatever it overlaps. */
struct sm_error *sm_space_map(struct sm_arena *arena, const struct sm_space *space, struct sm_mapping mapping,
			      const struct sm_space **out);

/** NULL if nothing is mapped there. */
const struct sm_mapping *sm_space_find(const struct sm_space *space, uint64_t address);

/** The last mapping that starts at or below @address, and the first that starts above it; or NULL. */
const struct sm_mapping *sm_space_below(const struct sm_space *space, uint64_t address);
const struct sm_mapping *sm_space_above(const struct sm_space *space, uint64_t address);
