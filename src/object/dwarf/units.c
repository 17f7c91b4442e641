#include "object/dwarf/units.h"

#include <dwarf.h>

#include "object/dwarf/split_ranges.h"

#define MAX_UNIT_HEADER 64

/* Linkers point what describes discarded code at 0 or 1, or at the top of memory. */
static bool was_discarded(uint64_t start)
{
	return start <= 1 || start >= UINT64_MAX - 1;
}

static struct sm_error *add_range(struct sm_ranges *ranges, uint64_t start, uint64_t end, uint32_t value)
{
	return start < end && !was_discarded(start) ? sm_ranges_add(ranges, start, end - start, value) : NULL;
}

struct sm_error *sm_dwarf_add_ranges(struct sm_dwarf_units *units, const struct sm_split_unit *split, Dwarf_Die *die,
				     uint32_t value, struct sm_ranges *ranges)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	if (split) {
		struct sm_split_ranges walk = sm_split_ranges_of(split, die);

		while (sm_split_ranges_next(&walk))
			SM_TRY(add_range(ranges, walk.start, walk.end, value));
		return walk.list.failed ? sm_debug_sections_damaged(units->sections) : NULL;
	}
	while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0)
		SM_TRY(add_range(ranges, start, end, value));
	return at < 0 ? sm_debug_sections_damaged(units->sections) : NULL;
}

static struct sm_error *unit_at(struct sm_dwarf_units *units, uint64_t offset, uint32_t *index)
{
	uint64_t *slot;

	SM_TRY(sm_map_slot(&units->by_offset, offset, &slot));
	if (!*slot) {
		SM_TRY(sm_vec_push(&units->list, (struct sm_dwarf_unit){ .offset = offset }));
		*slot = units->list.count;
	}
	*index = (uint32_t)(*slot - 1);
	return NULL;
}

/* dwarf_getaranges() would read every unit's header, and so inflate all of .debug_info. */
static struct sm_error *read_arange_set(struct sm_dwarf_units *units, struct sm_cursor *cur)
{
	const uint8_t *first = cur->at;
	uint64_t length = sm_cursor_u32(cur);
	unsigned offset_size = length == UINT32_MAX ? 8 : 4;
	struct sm_cursor set = sm_cursor_split(cur, offset_size == 8 ? sm_cursor_u64(cur) : length);
	uint16_t version = sm_cursor_u16(&set);
	uint64_t offset = sm_cursor_word(&set, offset_size);
	unsigned address_size = sm_cursor_u8(&set), segment_size = sm_cursor_u8(&set);
	uint32_t unit;

	if (set.failed || version != 2 || segment_size || (address_size != 4 && address_size != 8))
		return NULL; /* the scan of the units makes up for it */
	sm_cursor_take(&set, (uint64_t)(first - set.at) % (2 * address_size));
	while (sm_cursor_left(&set) >= 2 * address_size) {
		uint64_t start = sm_cursor_word(&set, address_size);
		uint64_t size = sm_cursor_word(&set, address_size);

		if (size && !was_discarded(start)) {
			SM_TRY(unit_at(units, offset, &unit));
			SM_TRY(sm_ranges_add(&units->listed, start, size, unit));
		}
	}
	return NULL;
}

struct sm_error *sm_dwarf_units_init(struct sm_dwarf_units *units, struct sm_debug_sections *sections,
				     const struct sm_split_places *places)
{
	*units = (struct sm_dwarf_units){ .sections = sections, .split.main = sections, .follows_split_files = places };
	if (places)
		units->split.places = *places;
	for (struct sm_cursor cur = sm_debug_sections_content(sections, "aranges"); sm_cursor_left(&cur);)
		SM_TRY(read_arange_set(units, &cur));
	return sm_ranges_finish(&units->listed);
}

/* *@next stays as it is at the end of the section. @die may be NULL. */
static struct sm_error *read_unit(struct sm_dwarf_units *units, uint64_t offset, Dwarf_Die *die, uint64_t *next)
{
	struct sm_debug_sections *main = units->sections;
	size_t header_size;
	Dwarf_Off end;

	SM_TRY(sm_debug_sections_need(main, offset + MAX_UNIT_HEADER));

	int status = dwarf_next_unit(main->handle, offset, &end, &header_size, NULL, NULL, NULL, NULL, NULL, NULL);
	if (status > 0)
		return NULL;
	if (status < 0 || end <= offset)
		return sm_debug_sections_damaged(main);
	SM_TRY(sm_debug_sections_need(main, end));
	if (die && (!dwarf_offdie(main->handle, offset + header_size, die) || dwarf_tag(die) == DW_TAG_invalid))
		return sm_debug_sections_damaged(main);
	*next = end;
	return NULL;
}

/* Clang and Go write no .debug_aranges, and a program may mix their code with that of compilers that do. */
static struct sm_error *scan_units(struct sm_dwarf_units *units)
{
	for (uint64_t offset = 0, next = 0;; offset = next) {
		bool is_listed = sm_map_get(&units->by_offset, offset, 0);
		Dwarf_Die die;
		uint32_t unit;

		SM_TRY(read_unit(units, offset, is_listed ? NULL : &die, &next));
		if (next == offset)
			return NULL;
		if (!is_listed && dwarf_tag(&die) != DW_TAG_type_unit && dwarf_tag(&die) != DW_TAG_partial_unit) {
			SM_TRY(unit_at(units, offset, &unit));
			SM_TRY(sm_dwarf_add_ranges(units, NULL, &die, unit, &units->scanned));
		}
	}
}

static struct sm_error *open_unit(struct sm_dwarf_units *units, struct sm_dwarf_unit *unit)
{
	uint64_t next = unit->offset;

	SM_TRY(read_unit(units, unit->offset, &unit->die, &next));
	if (next == unit->offset)
		return sm_debug_sections_damaged(units->sections);
	unit->content = unit->die;
	unit->is_open = true;

	const char *name =
		sm_dwarf_string(&unit->die, DW_AT_dwo_name) ?: sm_dwarf_string(&unit->die, DW_AT_GNU_dwo_name);
	if (!name || !units->follows_split_files)
		return NULL;
	SM_TRY(sm_split_open(&units->split, &unit->die, name, &unit->split));
	if (unit->split)
		unit->content = unit->split->die;
	else if (dwarf_haschildren(&unit->die) <= 0) /* a skeleton may carry the inlined calls itself */
		units->lacks_split_file = true;
	return NULL;
}

struct sm_error *sm_dwarf_find_unit(struct sm_dwarf_units *units, uint64_t address, struct sm_dwarf_unit **unit)
{
	const struct sm_range *range = sm_ranges_find(&units->listed, address);

	*unit = NULL;
	if (!range && !units->has_scanned) {
		units->has_scanned = true;
		SM_TRY(sm_dwarf_finish_after(units, scan_units(units), &units->scanned));
	}
	range = range ?: sm_ranges_find(&units->scanned, address);
	if (!range)
		return NULL;
	if (!units->list.items[range->value].is_open)
		SM_TRY(open_unit(units, &units->list.items[range->value]));
	*unit = &units->list.items[range->value];
	return NULL;
}

struct sm_error *sm_dwarf_finish_after(struct sm_dwarf_units *units, struct sm_error *error, struct sm_ranges *ranges)
{
	if (error && sm_error_kind(error) == SM_ERROR_MEMORY)
		return error;
	units->is_damaged |= !!error;
	sm_error_free(error);
	return sm_ranges_finish(ranges);
}

void sm_dwarf_units_clear(struct sm_dwarf_units *units)
{
	sm_vec_each (unit, &units->list) {
		sm_ranges_clear(&unit->functions);
		sm_ranges_clear(&unit->nested_functions);
	}
	sm_split_dwarf_clear(&units->split);
	sm_vec_clear(&units->list);
	sm_map_clear(&units->by_offset);
	sm_ranges_clear(&units->listed);
	sm_ranges_clear(&units->scanned);
}
