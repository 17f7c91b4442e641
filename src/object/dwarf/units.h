/* Which compilation unit holds an address. A unit is read when an address first falls in it. */
#pragma once

#include "base/hash.h"
#include "object/dwarf/split.h"
#include "object/ranges.h"

struct sm_dwarf_unit {
	uint64_t offset;
	bool is_open;
	Dwarf_Die die;				      /* has the line table */
	Dwarf_Die content;			      /* has the functions: the same, unless DWARF is split */
	const struct sm_split_unit *split;	      /* where it is, else NULL */
	struct sm_ranges functions, nested_functions; /* filled by sm_dwarf_find_scope() */
};

struct sm_dwarf_units {
	struct sm_debug_sections *sections;
	SM_VEC(struct sm_dwarf_unit) list;
	struct sm_map by_offset;	  /* to a place in `list`, plus one */
	struct sm_ranges listed, scanned; /* places in `list`: from .debug_aranges, and of the units that it omits */
	struct sm_split_dwarf split;
	bool follows_split_files, has_scanned, is_damaged, lacks_split_file;
};

/** @sections is borrowed. Functions may be in split files, which are sought only if there are @places. */
struct sm_error *sm_dwarf_units_init(struct sm_dwarf_units *units, struct sm_debug_sections *sections,
				     const struct sm_split_places *places);

/** Lends the unit that holds @address, or NULL, until the next call. */
struct sm_error *sm_dwarf_find_unit(struct sm_dwarf_units *units, uint64_t address, struct sm_dwarf_unit **unit);

/** Adds the address ranges of @die, if it has any. @split is its unit, or NULL if it is in the main file. */
struct sm_error *sm_dwarf_add_ranges(struct sm_dwarf_units *units, const struct sm_split_unit *split, Dwarf_Die *die,
				     uint32_t value, struct sm_ranges *ranges);

/** Finishes @ranges, though filling them ended in @error. Damage is only noted: what came before it still serves. */
struct sm_error *sm_dwarf_finish_after(struct sm_dwarf_units *units, struct sm_error *error, struct sm_ranges *ranges);

void sm_dwarf_units_clear(struct sm_dwarf_units *units);
