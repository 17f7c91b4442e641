/* What kind of memory lies at an address of a process. */
#pragma once

#include "base/hash.h"
#include "process/space.h"

/** A run of addresses that all get the same answer. */
struct sm_data_region {
	uint64_t start, end;
	const struct sm_mapping *mapping; /* NULL if none is known there */
	enum sm_memory memory;		  /* SM_MEMORY_CODE for all of a loaded binary, its variables included */
	struct sm_module *module;	  /* of a binary or a file */
	uint64_t shift;			  /* of a binary: from the linker's addresses to these */
};

/** One per thread. A zeroed value is ready. */
struct sm_data_regions {
	struct {
		const struct sm_space *space;
		struct sm_data_region region;
	} recent[16];
	unsigned next;
	struct sm_map binaries; /* the ELF file of each module, or 0 */
};

/** *@out is valid until the next call. */
struct sm_error *sm_data_region_at(struct sm_data_regions *regions, const struct sm_space *space, uint64_t address,
				   const struct sm_data_region **out);

void sm_data_regions_clear(struct sm_data_regions *regions);
