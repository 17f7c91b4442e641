/* The mappings of a running process, as /proc lists them. Process ids are those that /proc shows. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

struct sm_maps_entry {
	uint64_t start, end, offset, inode;
	uint32_t major, minor;
	uint32_t protection; /* PROT_* */
	bool is_shared;
	const char *path; /* as the kernel's records have it: "//anon" for memory with no name */
};

/** A zeroed value is empty. */
struct sm_maps {
	struct sm_buf text;
	SM_VEC(struct sm_maps_entry) entries; /* by address */
};

/** Fills `entries` from `text`, which they point into. */
struct sm_error *sm_maps_parse(struct sm_maps *maps);

/** A process that has gone, or is not ours to look at, has none. */
struct sm_error *sm_maps_read(int shown, struct sm_maps *maps);

/** The entry that holds @address, or NULL. */
const struct sm_maps_entry *sm_maps_find(const struct sm_maps *maps, uint64_t address);

/** The lowest entry of the same file as @entry. */
const struct sm_maps_entry *sm_maps_first_of(const struct sm_maps *maps, const struct sm_maps_entry *entry);

struct sm_maps_route {
	char path[80]; /* "" if there is none */
};

/** A path to a mapped file that has no other: the mapping's link, which takes privilege, or an open descriptor. */
struct sm_maps_route sm_maps_route_to(int shown, const struct sm_maps_entry *entry);

/** A descriptor of the process's memory, or -1. */
int sm_maps_open_memory(int shown);

void sm_maps_clear(struct sm_maps *maps);
