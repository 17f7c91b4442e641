/*
 * Opens a file with libdw, which left alone would inflate every debug section at once and knows no zstd. We hide the
 * sections that are not needed, and inflate .debug_info only as far as it is read.
 */
#pragma once

#include <elfutils/libdw.h>
#include <zlib.h>

#include "base/cursor.h"
#include "object/elf_file.h"

/** A zeroed value is closed. It must not move once open. */
struct sm_debug_sections {
	struct sm_elf *elf;
	Dwarf *handle;
	SM_VEC(void *) buffers;
	z_stream info; /* has more to give while `is_inflating` */
	bool is_inflating;
	size_t info_size;
};

/** Each of the first three needs what those before it do. */
enum sm_debug_use { SM_DEBUG_SCOPES, SM_DEBUG_LINES, SM_DEBUG_VARIABLES, SM_DEBUG_FRAMES };

struct sm_error *sm_debug_sections_open(struct sm_debug_sections *sections, struct sm_elf *elf, enum sm_debug_use use);

/** Makes the first @size bytes of .debug_info readable, or all of them if there are fewer. */
struct sm_error *sm_debug_sections_need(struct sm_debug_sections *sections, uint64_t size);

/** The content of .debug_@name in an open file, which may be empty. */
struct sm_cursor sm_debug_sections_content(const struct sm_debug_sections *sections, const char *name);

/** For a file that libdw does not open, so only `elf` is set: the content of @section. Ask once for each. */
struct sm_error *sm_debug_sections_inflate(struct sm_debug_sections *sections, const struct sm_section *section,
					   struct sm_cursor *content);

/** The one error for any damage to the file's DWARF, so that it does not depend on which address came first. */
struct sm_error *sm_debug_sections_damaged(const struct sm_debug_sections *sections);

void sm_debug_sections_clear(struct sm_debug_sections *sections);

/** The string of an attribute, or NULL. */
static inline const char *sm_dwarf_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}
