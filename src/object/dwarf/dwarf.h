/* Inlined calls and source lines. Only the units and functions that addresses fall in are read. Not thread-safe. */
#pragma once

#include "object/dwarf/split.h"
#include "object/dwarf/variables.h"
#include "object/location.h"

struct sm_dwarf;

struct sm_dwarf_opts {
	bool inlines, lines, demangle;
	struct sm_split_places places;
	bool variables;
};

/** The file that dwz moved shared entries to. */
struct sm_supplement {
	const char *path; /* NULL if there is none; may be relative to the file that names it */
	struct sm_build_id id;
};

struct sm_supplement sm_dwarf_supplement(const struct sm_elf *elf);
bool sm_dwarf_is_supplement(const struct sm_elf *elf, const struct sm_supplement *wanted);

/** The files must outlive the result. @supplement may be NULL. */
struct sm_error *sm_dwarf_open(struct sm_elf *elf, struct sm_elf *supplement, struct sm_dwarf_opts opts,
			       struct sm_dwarf **out);

/**
 * Gives the function that holds @address, whose name may be NULL, then the calls inlined into it, outermost first.
 * *@count is 0 if nothing describes it. After an SM_ERROR_FORMAT other addresses can still be asked for.
 */
struct sm_error *sm_dwarf_locate(struct sm_dwarf *dwarf, uint64_t address,
				 struct sm_location locations[SM_MAX_INLINE_DEPTH], size_t *count);

/** These need `variables` among the options, and do not look into split DWARF. See variables.h. */
struct sm_error *sm_dwarf_global(struct sm_dwarf *dwarf, uint64_t address, const char **name,
				 const struct sm_type **type);
struct sm_error *sm_dwarf_locals(struct sm_dwarf *dwarf, uint64_t address, sm_locals *locals);
struct sm_types *sm_dwarf_types(struct sm_dwarf *dwarf);

/** What kept earlier lookups from being complete, or NULL: damage, or split DWARF whose file is missing. */
struct sm_error *sm_dwarf_shortcoming(const struct sm_dwarf *dwarf);

void sm_dwarf_free(struct sm_dwarf *dwarf);
SM_DEFINE_AUTO(sm_dwarf)
