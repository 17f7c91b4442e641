/* The indexes that we keep over libdw: units by address, a unit's functions, and a function's inlined calls. */
#pragma once

#include "base/hash.h"
#include "object/dwarf/dwarf.h"
#include "object/dwarf/sections.h"
#include "object/ranges.h"

/** A function or an inlined call. */
struct sm_dwarf_scope {
	Dwarf_Die die;
	uint32_t parent;	 /* SM_NONE for a function */
	const char *name;	 /* NULL until it is asked for */
	struct sm_ranges *calls; /* a function's, at all depths; NULL until they are asked for */
};

struct sm_dwarf_unit {
	uint64_t offset;
	bool is_open;
	Dwarf_Die die;	   /* has the line table */
	Dwarf_Die content; /* has the functions: the same, unless DWARF is split */
	struct sm_ranges functions, nested_functions;
};

/** Values in ranges are places in `units` or in `scopes`. */
struct sm_dwarf {
	struct sm_dwarf_opts opts;
	struct sm_debug_sections main, supplement;
	struct sm_ranges listed_units, scanned_units; /* from .debug_aranges, and from each unit that this leaves out */
	bool has_scanned, is_damaged, lacks_split_file;
	SM_VEC(struct sm_dwarf_unit) units;
	struct sm_map unit_at; /* from an offset to a place in `units`, plus one */
	SM_VEC(struct sm_dwarf_scope) scopes;
	struct sm_map texts; /* from a string in the file to its demangled name or whole path */
	struct sm_arena arena;
};

struct sm_error *sm_dwarf_list_units(struct sm_dwarf *dwarf);

/** Adds the address ranges of @die, if it has any. */
struct sm_error *sm_dwarf_add_ranges(struct sm_dwarf *dwarf, Dwarf_Die *die, uint32_t value, struct sm_ranges *ranges);

/** Finishes @ranges, though filling them ended in @error. Damage is only noted: what came before it still serves. */
struct sm_error *sm_dwarf_finish_after(struct sm_dwarf *dwarf, struct sm_error *error, struct sm_ranges *ranges);

/** Lends the unit that holds @address, or NULL, until the next call. */
struct sm_error *sm_dwarf_find_unit(struct sm_dwarf *dwarf, uint64_t address, struct sm_dwarf_unit **unit);

/** The innermost scope at @address, or SM_NONE. */
struct sm_error *sm_dwarf_find_scope(struct sm_dwarf *dwarf, struct sm_dwarf_unit *unit, uint64_t address,
				     uint32_t *scope);

/** The string of an attribute, or NULL. */
static inline const char *sm_dwarf_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}
