/* The format: DWARF 5 sections 2.17 and 7.25, and for DWARF 4 GCC's "DebugFission" proposal. */
#include "object/dwarf/split_ranges.h"

#include <dwarf.h>

static uint64_t take_number(struct sm_cursor *cur)
{
	return (uint64_t)sm_cursor_leb(cur, false);
}

/* libdw would look these values up in sections that it does not have. */
static uint64_t stored_value(struct sm_split_ranges *ranges, const Dwarf_Attribute *attribute)
{
	struct sm_cursor cur = ranges->unit->entries;
	uint64_t value = 0;

	sm_cursor_take(&cur, (uint64_t)(attribute->valp - cur.at));
	switch (attribute->form) {
	case DW_FORM_addrx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_rnglistx:
		value = take_number(&cur);
		break;
	case DW_FORM_addrx1:
		value = sm_cursor_u8(&cur);
		break;
	case DW_FORM_addrx2:
		value = sm_cursor_u16(&cur);
		break;
	case DW_FORM_addrx4:
		value = sm_cursor_u32(&cur);
		break;
	case DW_FORM_sec_offset:
		value = sm_cursor_word(&cur, ranges->unit->offset_size);
		break;
	default:
		cur.failed = true;
	}
	ranges->list.failed |= cur.failed;
	return value;
}

static uint64_t address_at(struct sm_split_ranges *ranges, uint64_t index)
{
	struct sm_cursor cur = ranges->unit->addresses;

	sm_cursor_take_array(&cur, index, ranges->unit->address_size);

	uint64_t address = sm_cursor_word(&cur, ranges->unit->address_size);
	ranges->list.failed |= cur.failed;
	return address;
}

static void find_list(struct sm_split_ranges *ranges, const Dwarf_Attribute *attribute)
{
	unsigned offset_size = ranges->unit->offset_size;

	ranges->list = ranges->unit->range_lists;

	uint64_t offset = stored_value(ranges, attribute);
	if (attribute->form == DW_FORM_rnglistx) {
		sm_cursor_take(&ranges->list, offset_size == 8 ? 20 : 12); /* the header */

		struct sm_cursor offsets = ranges->list;
		sm_cursor_take_array(&offsets, offset, offset_size);
		offset = sm_cursor_word(&offsets, offset_size);
		ranges->list.failed |= offsets.failed;
	}
	sm_cursor_take(&ranges->list, offset);
}

struct sm_split_ranges sm_split_ranges_of(const struct sm_split_unit *unit, Dwarf_Die *die)
{
	struct sm_split_ranges ranges = { unit, .base = unit->base };
	Dwarf_Attribute low, high, list;
	Dwarf_Word size;

	if (dwarf_attr(die, DW_AT_ranges, &list)) {
		find_list(&ranges, &list);
	} else if (dwarf_attr(die, DW_AT_low_pc, &low) && dwarf_attr(die, DW_AT_high_pc, &high)) {
		ranges.start = address_at(&ranges, stored_value(&ranges, &low));
		if (high.form == low.form || dwarf_formudata(&high, &size))
			ranges.end = address_at(&ranges, stored_value(&ranges, &high));
		else
			ranges.end = ranges.start + size;
		ranges.has_single = !ranges.list.failed;
	}
	return ranges;
}

/* Linkers point discarded code at 0 or at the top of memory, and what counts from there is no range. */
static void set_from_base(struct sm_split_ranges *ranges, uint64_t start, uint64_t end)
{
	bool is_discarded = ranges->base != ranges->unit->base && ranges->base + 2 <= 3;

	ranges->start = is_discarded ? 0 : ranges->base + start;
	ranges->end = is_discarded ? 0 : ranges->base + end;
}

static bool take_pair(struct sm_split_ranges *ranges)
{
	unsigned size = ranges->unit->address_size;
	uint64_t start = sm_cursor_word(&ranges->list, size), end = sm_cursor_word(&ranges->list, size);

	if (start == (size == 8 ? UINT64_MAX : UINT32_MAX))
		ranges->base = end;
	else
		set_from_base(ranges, start, end);
	return start || end;
}

static bool take_entry(struct sm_split_ranges *ranges)
{
	struct sm_cursor *cur = &ranges->list;
	uint8_t kind = sm_cursor_u8(cur);
	uint64_t first = kind == DW_RLE_end_of_list ? 0 : take_number(cur);

	switch (kind) {
	case DW_RLE_base_addressx:
		ranges->base = address_at(ranges, first);
		return true;
	case DW_RLE_startx_endx:
		ranges->start = address_at(ranges, first);
		ranges->end = address_at(ranges, take_number(cur));
		return true;
	case DW_RLE_startx_length:
		ranges->start = address_at(ranges, first);
		ranges->end = ranges->start + take_number(cur);
		return true;
	case DW_RLE_offset_pair:
		set_from_base(ranges, first, take_number(cur));
		return true;
	default: /* the other kinds hold addresses, which no linker fills in here */
		cur->failed |= kind != DW_RLE_end_of_list;
		return false;
	}
}

bool sm_split_ranges_next(struct sm_split_ranges *ranges)
{
	if (ranges->has_single) {
		ranges->has_single = false;
		return true;
	}
	ranges->start = ranges->end = 0;
	return ranges->list.at && (ranges->unit->version < 5 ? take_pair(ranges) : take_entry(ranges)) &&
	       !ranges->list.failed;
}
