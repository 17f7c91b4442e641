/*
 * Units whose entries lie outside the binary: in a .dwo file, in an object file, or in a .dwp package. libdw reads
 * only the first kind, from paths that it does not check. So we find each unit's sections, show libdw a file of just
 * those, and ourselves read the addresses, which stay in the binary.
 */
#pragma once

#include "object/dwarf/sections.h"

/** The sections of a unit that we read. */
enum sm_split_part {
	SM_SPLIT_INFO,
	SM_SPLIT_ABBREV,
	SM_SPLIT_OFFSETS,
	SM_SPLIT_STRINGS,
	SM_SPLIT_RANGES,
	SM_SPLIT_PARTS
};

/** A .dwo file, an object file or a package. */
struct sm_split_file {
	struct sm_debug_sections sections; /* with an `elf` of its own, and no `handle` */
	struct sm_cursor parts[SM_SPLIT_PARTS];
	struct sm_cursor index; /* of a package's units */
};

struct sm_split_unit {
	struct sm_split_file *file; /* its own, or NULL if it is in a package */
	Elf *image;
	Dwarf *handle;
	Dwarf_Die die;
	struct sm_cursor entries, addresses, range_lists;
	uint64_t base; /* the address that ranges count from */
	uint16_t version;
	uint8_t address_size, offset_size;
};

/** Where to look. Strings are borrowed, and may be NULL. */
struct sm_split_places {
	const char *root;     /* stands for "/" */
	const char *recorded; /* the path that the binary ran from */
	const char *binary;   /* where it was found */
};

struct sm_split_dwarf {
	struct sm_debug_sections *main;
	struct sm_split_places places;
	SM_VEC(struct sm_split_file *) packages;
	SM_VEC(struct sm_split_unit *) units;
	bool has_sought_packages;
};

/** Lends the unit of @skeleton, which gives @name as its file. *@out stays NULL if it is missing or unreadable. */
struct sm_error *sm_split_open(struct sm_split_dwarf *split, Dwarf_Die *skeleton, const char *name,
			       const struct sm_split_unit **out);

void sm_split_dwarf_clear(struct sm_split_dwarf *split);
