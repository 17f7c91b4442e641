#include "object/dwarf/variables.h"

#include <dwarf.h>

enum { DEEPEST = 128, MOST_LOCALS = 1 << 18 };

static bool address_of(Dwarf_Die *variable, uint64_t *address)
{
	Dwarf_Attribute location, listed;
	Dwarf_Op *steps;
	size_t count;

	if (!dwarf_attr(variable, DW_AT_location, &location) || dwarf_getlocation(&location, &steps, &count) ||
	    count != 1)
		return false;
	*address = steps->number;
	if (steps->atom == DW_OP_addrx || steps->atom == DW_OP_GNU_addr_index)
		return !dwarf_getlocation_attr(&location, steps, &listed) && !dwarf_formaddr(&listed, address);
	return steps->atom == DW_OP_addr;
}

static struct sm_error *list_globals(struct sm_variables *variables, Dwarf_Die *holder, const char *function,
				     unsigned depth)
{
	Dwarf_Die die;

	for (int status = depth < DEEPEST ? dwarf_child(holder, &die) : 1; !status;
	     status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		uint64_t address;

		if (tag == DW_TAG_variable && address_of(&die, &address) && address)
			SM_TRY(sm_vec_push(&variables->globals, (struct sm_global){ address, die, function }));
		if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
		    tag == DW_TAG_lexical_block)
			SM_TRY(list_globals(variables, &die, tag == DW_TAG_subprogram ? sm_dwarf_name(&die) : function,
					    depth + 1));
	}
	return NULL;
}

static int by_address(const void *a, const void *b)
{
	return SM_COMPARE(((const struct sm_global *)a)->address, ((const struct sm_global *)b)->address);
}

static struct sm_error *read_globals(struct sm_variables *variables, struct sm_debug_sections *sections)
{
	Dwarf_Off next;
	size_t header_size;
	Dwarf_Die unit;

	variables->has_globals = true;
	SM_TRY(sm_debug_sections_need(sections, UINT64_MAX));
	for (Dwarf_Off at = 0;
	     !dwarf_next_unit(sections->handle, at, &next, &header_size, NULL, NULL, NULL, NULL, NULL, NULL) &&
	     next > at;
	     at = next)
		if (dwarf_offdie(sections->handle, at + header_size, &unit))
			SM_TRY(list_globals(variables, &unit, NULL, 0));
	sm_vec_sort(&variables->globals, by_address);
	return NULL;
}

struct sm_error *sm_variables_global(struct sm_variables *variables, struct sm_debug_sections *sections,
				     uint64_t address, const char **name, const struct sm_type **type)
{
	*type = NULL;
	if (!variables->has_globals)
		SM_TRY(read_globals(variables, sections));

	struct sm_global *found = variables->globals.count
					  ? bsearch(&(struct sm_global){ address }, variables->globals.items,
						    variables->globals.count, sizeof(*found), by_address)
					  : NULL;
	if (!found)
		return NULL;
	if (found->function && !found->name && sm_dwarf_name(&found->die))
		SM_TRY_ALLOC(found->name = sm_arena_printf(&variables->types.arena, "%s::%s", found->function,
							   sm_dwarf_name(&found->die)));
	*name = found->name;
	return sm_type_of(&variables->types, &found->die, type);
}

struct lister {
	struct sm_types *types;
	sm_locals *locals;
	struct sm_local frame_base; /* with SM_IN_REGISTER if it is of a kind that is not followed */
};

/* One piece of a location: `count` steps. False for the many kinds that compute a value. */
static bool place_piece(const struct lister *lister, const Dwarf_Op *steps, size_t count, struct sm_local *local)
{
	bool is_value = count == 2 && steps[1].atom == DW_OP_stack_value;

	if (count != 1U + is_value)
		return false;
	local->offset = (int64_t)steps->number;
	if (steps->atom >= DW_OP_breg0 && steps->atom <= DW_OP_breg31) {
		local->reg = steps->atom - DW_OP_breg0;
		local->place = is_value ? SM_IN_REGISTER : SM_AT_REGISTER;
		return true;
	}
	if (steps->atom == DW_OP_fbreg) {
		local->reg = lister->frame_base.reg;
		local->place = lister->frame_base.place;
		return !is_value && local->place != SM_IN_REGISTER;
	}
	local->offset = 0;
	local->reg = steps->atom - DW_OP_reg0;
	local->place = SM_IN_REGISTER;
	return !is_value && steps->atom >= DW_OP_reg0 && steps->atom <= DW_OP_reg31;
}

static struct sm_error *add_pieces(const struct lister *lister, const Dwarf_Op *steps, size_t count,
				   struct sm_local local)
{
	for (size_t first = 0, end = 0; first < count && lister->locals->count < MOST_LOCALS; first = ++end) {
		while (end < count && steps[end].atom != DW_OP_piece && steps[end].atom != DW_OP_bit_piece)
			end++;
		if (end < count && steps[end].atom == DW_OP_bit_piece)
			break;
		/* A piece in memory would need its size kept too, and is rare. */
		if (place_piece(lister, steps + first, end - first, &local) &&
		    (end == count || local.place == SM_IN_REGISTER))
			SM_TRY(sm_vec_push(lister->locals, local));
		local.part += end < count ? steps[end].number : 0;
	}
	return NULL;
}

static struct sm_error *add_variable(const struct lister *lister, Dwarf_Die *variable, Dwarf_Die *scope)
{
	struct sm_local local = { .name = sm_dwarf_name(variable) };
	Dwarf_Attribute location;
	Dwarf_Addr base, scope_base;
	Dwarf_Op *steps;
	size_t count;

	if (!dwarf_attr(variable, DW_AT_location, &location))
		return NULL;
	SM_TRY(sm_type_of(lister->types, variable, &local.type));
	for (ptrdiff_t at = 0;
	     local.type && local.type->kind != SM_TYPE_PLAIN &&
	     (at = dwarf_getlocations(&location, at, &base, &local.start, &local.end, &steps, &count)) > 0;) {
		if (local.start || local.end != UINT64_MAX) {
			SM_TRY(add_pieces(lister, steps, count, local));
			continue;
		}
		for (ptrdiff_t in = 0; (in = dwarf_ranges(scope, in, &scope_base, &local.start, &local.end)) > 0;)
			SM_TRY(add_pieces(lister, steps, count, local));
	}
	return NULL;
}

static struct sm_error *list_locals(const struct lister *lister, Dwarf_Die *holder, Dwarf_Die *scope, unsigned depth)
{
	Dwarf_Die die;

	if (dwarf_hasattr(holder, DW_AT_low_pc) || dwarf_hasattr(holder, DW_AT_ranges))
		scope = holder;
	for (int status = depth < DEEPEST ? dwarf_child(holder, &die) : 1; !status;
	     status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			SM_TRY(add_variable(lister, &die, scope));
		if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
			SM_TRY(list_locals(lister, &die, scope, depth + 1));
	}
	return NULL;
}

struct sm_error *sm_variables_locals(struct sm_variables *variables, Dwarf_Die *function, sm_locals *locals)
{
	struct lister lister = { &variables->types, locals, { .place = SM_IN_REGISTER } };
	Dwarf_Attribute base;
	Dwarf_Op *steps;
	size_t count;

	if (dwarf_attr(function, DW_AT_frame_base, &base) && !dwarf_getlocation(&base, &steps, &count) && count == 1) {
		if (steps->atom == DW_OP_call_frame_cfa)
			lister.frame_base.place = SM_AT_CFA;
		if (steps->atom >= DW_OP_reg0 && steps->atom <= DW_OP_reg31)
			lister.frame_base =
				(struct sm_local){ .place = SM_AT_REGISTER, .reg = steps->atom - DW_OP_reg0 };
	}
	return list_locals(&lister, function, function, 0);
}

void sm_variables_clear(struct sm_variables *variables)
{
	sm_types_clear(&variables->types);
	sm_vec_clear(&variables->globals);
}
