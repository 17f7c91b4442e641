/* The layout of types, read from DWARF as they are needed. */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/hash.h"
#include "object/dwarf/sections.h"

enum sm_type_kind { SM_TYPE_PLAIN, SM_TYPE_POINTER, SM_TYPE_ARRAY, SM_TYPE_STRUCT };

struct sm_member {
	const char *name; /* NULL for a base class, or an anonymous member */
	uint64_t offset;
	const struct sm_type *type;
};

/** With all that it holds by value. It never changes, so any thread may read it. A union is plain. */
struct sm_type {
	enum sm_type_kind kind;
	const char *name; /* or NULL */
	uint64_t size;	  /* 0 if unknown, as for an array with no bound */
	const struct sm_type *element;
	const struct sm_member *members;
	size_t member_count;
	Dwarf_Die die;
};

/** A zeroed value is empty. */
struct sm_types {
	struct sm_map by_die;
	struct sm_arena arena;
};

/** The type that @holder has, less typedefs and qualifiers. *@out is NULL for void, or if that is unknown. */
struct sm_error *sm_type_of(struct sm_types *types, Dwarf_Die *holder, const struct sm_type **out);

/** What a pointer points to, likewise. */
struct sm_error *sm_type_pointee(struct sm_types *types, const struct sm_type *pointer, const struct sm_type **out);

/**
 * The innermost part of @type that holds the byte at *@offset, which becomes the offset in that. @path, unless NULL,
 * gets the way there, such as ".slots[].key". Padding gives the struct around it. *@name, likewise, becomes the last
 * name on that way, if there is any.
 */
const struct sm_type *sm_type_part(const struct sm_type *type, uint64_t *offset, struct sm_buf *path,
				   const char **name);

/** Whether @type has a byte at @offset, which may lie in an array with no bound at its end. */
bool sm_type_holds(const struct sm_type *type, uint64_t offset);

/**
 * Whether @offset lies in an array of @type's whose elements @stride steps over. Not so for the last element, which
 * is where the one before the first of the next array would be.
 */
bool sm_type_has_array(const struct sm_type *type, uint64_t offset, uint64_t stride);

/** The name of @die, which may lie with the declaration or the abstract instance; or NULL. */
const char *sm_dwarf_name(Dwarf_Die *die);

void sm_types_clear(struct sm_types *types);
