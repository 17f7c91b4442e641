#include "object/dwarf/scopes.h"

#include <dwarf.h>

#define MAX_NESTING 512

enum wanted {
	FUNCTIONS,	  /* in namespaces: nearly all, found without reading the types, which are most of a unit */
	NESTED_FUNCTIONS, /* anywhere, such as lambdas */
	CALLS,
};

struct walk {
	sm_dwarf_scopes *scopes;
	struct sm_dwarf_units *units;
	const struct sm_split_unit *split;
	enum wanted wanted;
	struct sm_ranges *ranges;
};

static bool may_hold(enum wanted wanted, int tag)
{
	switch (tag) {
	case DW_TAG_namespace:
	case DW_TAG_module:
		return wanted != CALLS;
	case DW_TAG_lexical_block:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return wanted != FUNCTIONS;
	case DW_TAG_subprogram:
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return wanted == NESTED_FUNCTIONS;
	default:
		return false;
	}
}

static struct sm_error *add_scope(const struct walk *walk, Dwarf_Die *die, uint32_t *scope)
{
	uint32_t parent = walk->wanted == CALLS ? *scope : SM_NONE;

	if (!dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_hasattr(die, DW_AT_ranges))
		return NULL;
	*scope = (uint32_t)walk->scopes->count;
	SM_TRY(sm_vec_push(walk->scopes, (struct sm_dwarf_scope){ .die = *die, .parent = parent }));
	return sm_dwarf_add_ranges(walk->units, walk->split, die, *scope, walk->ranges);
}

static struct sm_error *walk_children(const struct walk *walk, Dwarf_Die *holder, uint32_t parent, unsigned depth)
{
	int wanted_tag = walk->wanted == CALLS ? DW_TAG_inlined_subroutine : DW_TAG_subprogram;
	Dwarf_Die die;
	int status = depth < MAX_NESTING ? dwarf_child(holder, &die) : -1;

	for (; !status; status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		uint32_t scope = parent;

		if (tag == wanted_tag)
			SM_TRY(add_scope(walk, &die, &scope));
		if (may_hold(walk->wanted, tag))
			SM_TRY(walk_children(walk, &die, scope, depth + 1));
	}
	return status < 0 ? sm_debug_sections_damaged(walk->units->sections) : NULL;
}

/* Indexes what is @wanted below @holder on first use. Of the scopes at @address, the latest is the innermost. */
static struct sm_error *search(struct walk walk, Dwarf_Die holder, uint64_t address, uint32_t *scope)
{
	if (!walk.ranges->outer)
		SM_TRY(sm_dwarf_finish_after(walk.units, walk_children(&walk, &holder, *scope, 0), walk.ranges));
	for (const struct sm_range *range = sm_ranges_find(walk.ranges, address); range;
	     range = sm_ranges_next(walk.ranges, range, address))
		if (*scope == SM_NONE || range->value > *scope)
			*scope = range->value;
	return NULL;
}

struct sm_error *sm_dwarf_find_scope(sm_dwarf_scopes *scopes, struct sm_dwarf_units *units, struct sm_dwarf_unit *unit,
				     uint64_t address, uint32_t *scope)
{
	*scope = SM_NONE;
	SM_TRY(search((struct walk){ scopes, units, unit->split, FUNCTIONS, &unit->functions }, unit->content, address,
		      scope));
	if (*scope == SM_NONE)
		SM_TRY(search((struct walk){ scopes, units, unit->split, NESTED_FUNCTIONS, &unit->nested_functions },
			      unit->content, address, scope));
	if (*scope == SM_NONE)
		return NULL;

	struct sm_dwarf_scope *function = &scopes->items[*scope];
	if (!function->calls)
		SM_TRY_ALLOC(function->calls = calloc(1, sizeof(*function->calls)));
	return search((struct walk){ scopes, units, unit->split, CALLS, function->calls }, function->die, address,
		      scope);
}

void sm_dwarf_scopes_clear(sm_dwarf_scopes *scopes)
{
	sm_vec_each (scope, scopes) {
		if (scope->calls)
			sm_ranges_clear(scope->calls);
		free(scope->calls);
	}
	sm_vec_clear(scopes);
}
