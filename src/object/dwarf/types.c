#include "object/dwarf/types.h"

#include <dwarf.h>

#include "base/text.h"

enum { DEEPEST = 64 };

static struct sm_error *read_type(struct sm_types *types, Dwarf_Die *holder, unsigned depth,
				  const struct sm_type **out);

const char *sm_dwarf_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &attribute));
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

static bool number_of(Dwarf_Die *die, unsigned name, uint64_t *number)
{
	Dwarf_Attribute attribute;

	return !dwarf_formudata(dwarf_attr(die, name, &attribute), number);
}

/* *@alias is the innermost typedef on the way, if any. */
static bool peel(Dwarf_Die *holder, Dwarf_Die *die, const char **alias)
{
	Dwarf_Die defined;

	*die = *holder;
	for (unsigned step = 0; step < DEEPEST && follow(die, DW_AT_type, die); step++) {
		int tag = dwarf_tag(die);

		if (dwarf_hasattr(die, DW_AT_signature) && follow(die, DW_AT_signature, &defined))
			*die = defined;
		if (tag == DW_TAG_typedef)
			*alias = sm_dwarf_name(die);
		else if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type &&
			 tag != DW_TAG_atomic_type)
			return true;
	}
	return false;
}

/* False for a static member, and for a virtual base, whose place only a run would tell. */
static bool offset_of(Dwarf_Die *member, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *steps;
	size_t count;

	if (number_of(member, DW_AT_data_member_location, offset))
		return true;
	if (!dwarf_attr(member, DW_AT_data_member_location, &attribute) ||
	    dwarf_getlocation(&attribute, &steps, &count) || count != 1 || steps->atom != DW_OP_plus_uconst)
		return false;
	*offset = steps->number;
	return true;
}

static struct sm_error *read_members(struct sm_types *types, struct sm_type *type, unsigned depth)
{
	SM_AUTO_FREE SM_VEC(struct sm_member) members = { 0 };
	Dwarf_Die die;

	for (int status = dwarf_child(&type->die, &die); !status; status = dwarf_siblingof(&die, &die)) {
		struct sm_member member = { 0 };
		int tag = dwarf_tag(&die);

		/* Bit fields share their bytes, so an address does not tell them apart. */
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || !offset_of(&die, &member.offset) ||
		    dwarf_hasattr(&die, DW_AT_bit_size))
			continue;
		member.name = sm_dwarf_name(&die);
		SM_TRY(read_type(types, &die, depth + 1, &member.type));
		/* An empty class takes a byte by its size, and none in another. */
		if (member.type && (member.type->kind != SM_TYPE_STRUCT || member.type->member_count))
			SM_TRY(sm_vec_push(&members, member));
	}
	if (!members.count)
		return NULL;

	void *kept = sm_arena_alloc(&types->arena, members.count * sizeof(*members.items));
	SM_TRY_ALLOC(kept);
	type->members = memcpy(kept, members.items, members.count * sizeof(*members.items));
	type->member_count = members.count;
	return NULL;
}

static struct sm_error *read_content(struct sm_types *types, struct sm_type *type, unsigned depth)
{
	switch (dwarf_tag(&type->die)) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type->kind = SM_TYPE_POINTER;
		return NULL;
	case DW_TAG_array_type:
		SM_TRY(read_type(types, &type->die, depth + 1, &type->element));
		type->kind = type->element && type->element->size ? SM_TYPE_ARRAY : SM_TYPE_PLAIN;
		return NULL;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		SM_TRY(read_members(types, type, depth));
		/* A Rust enum keeps its members in variants, and a declaration has none. */
		type->kind = type->member_count || type->size == 1 ? SM_TYPE_STRUCT : SM_TYPE_PLAIN;
		return NULL;
	default:
		return NULL;
	}
}

static struct sm_error *read_type(struct sm_types *types, Dwarf_Die *holder, unsigned depth, const struct sm_type **out)
{
	const char *alias = NULL;
	Dwarf_Word size;
	Dwarf_Die die;

	*out = NULL;
	if (depth > DEEPEST || !peel(holder, &die, &alias))
		return NULL;
	if ((*out = (const struct sm_type *)(uintptr_t)sm_map_get(&types->by_die, (uintptr_t)die.addr, 0)))
		return NULL;

	struct sm_type *type = sm_arena_alloc(&types->arena, sizeof(*type));
	SM_TRY_ALLOC(*out = type);
	*type = (struct sm_type){ .name = sm_dwarf_name(&die) ?: alias,
				  .size = dwarf_aggregate_size(&die, &size) ? 0 : size,
				  .die = die };
	SM_TRY(sm_map_put(&types->by_die, (uintptr_t)die.addr, (uintptr_t)type));
	return read_content(types, type, depth);
}

struct sm_error *sm_type_of(struct sm_types *types, Dwarf_Die *holder, const struct sm_type **out)
{
	return read_type(types, holder, 0, out);
}

struct sm_error *sm_type_pointee(struct sm_types *types, const struct sm_type *pointer, const struct sm_type **out)
{
	Dwarf_Die die = pointer->die;

	return read_type(types, &die, 0, out);
}

bool sm_type_holds(const struct sm_type *type, uint64_t offset)
{
	const struct sm_member *last = type->member_count ? &type->members[type->member_count - 1] : NULL;

	if (type->kind == SM_TYPE_ARRAY && !type->size)
		return true;
	return offset < type->size ||
	       (last && last->type->kind == SM_TYPE_ARRAY && !last->type->size && offset >= last->offset);
}

static const struct sm_member *member_at(const struct sm_type *type, uint64_t offset)
{
	const struct sm_member *found = NULL;

	for (const struct sm_member *member = type->members; member < type->members + type->member_count; member++)
		if (member->offset <= offset && (!found || member->offset > found->offset) &&
		    sm_type_holds(member->type, offset - member->offset))
			found = member;
	return found;
}

/* The standard libraries' own members say nothing to their users. */
static bool is_telling(const char *name)
{
	return name && !sm_starts_with(name, "_M_") && !sm_starts_with(name, "__");
}

const struct sm_type *sm_type_part(const struct sm_type *type, uint64_t *offset, struct sm_buf *path, const char **name)
{
	for (unsigned depth = 0; depth < DEEPEST; depth++) {
		const struct sm_member *member = type->kind == SM_TYPE_STRUCT ? member_at(type, *offset) : NULL;

		if (type->kind != SM_TYPE_ARRAY && !member)
			break;
		if (path && (!member || is_telling(member->name))) {
			sm_buf_puts(path, member ? "." : "[]");
			sm_buf_puts(path, member ? member->name : "");
		}
		if (name && member && is_telling(member->name))
			*name = member->name;
		*offset = member ? *offset - member->offset : *offset % type->element->size;
		type = member ? member->type : type->element;
	}
	return type;
}

bool sm_type_has_array(const struct sm_type *type, uint64_t offset, uint64_t stride)
{
	for (unsigned depth = 0; depth < DEEPEST; depth++) {
		const struct sm_member *member = type->kind == SM_TYPE_STRUCT ? member_at(type, offset) : NULL;

		if (type->kind != SM_TYPE_ARRAY && !member)
			break;
		if (!member && stride % type->element->size == 0)
			return type->size <= type->element->size || offset < type->size - type->element->size;
		offset = member ? offset - member->offset : offset % type->element->size;
		type = member ? member->type : type->element;
	}
	return false;
}

void sm_types_clear(struct sm_types *types)
{
	sm_map_clear(&types->by_die);
	sm_arena_clear(&types->arena);
}
