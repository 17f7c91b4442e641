/* The format: the Linux Standard Base, chapter "Exception Frames". */
#include "object/unwind_ranges.h"

#include <dwarf.h>

enum { FORMAT_BITS = 0x0f, BASE_BITS = 0x70 };

static uint64_t take_encoded(const struct sm_unwind_ranges *ranges, struct sm_cursor *cur, uint8_t encoding)
{
	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		return sm_cursor_word(cur, ranges->address_size);
	case DW_EH_PE_udata4:
		return sm_cursor_u32(cur);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)sm_cursor_u32(cur);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return sm_cursor_u64(cur);
	default:
		cur->failed = true;
		return 0;
	}
}

/* How the entries that share the common entry @cie write addresses. */
static uint8_t address_encoding(const struct sm_unwind_ranges *ranges, struct sm_cursor cie)
{
	uint32_t id = sm_cursor_u32(&cie);
	uint8_t version = sm_cursor_u8(&cie);
	const char *letters = sm_cursor_string(&cie);

	if (id || cie.failed || (version != 1 && version != 3))
		return DW_EH_PE_omit;
	if (*letters != 'z' || !strchr(letters, 'R'))
		return DW_EH_PE_absptr;
	for (int skipped = 0; skipped < 4; skipped++) /* two factors, the return register and a length */
		sm_cursor_leb(&cie, false);
	for (; *letters != 'R'; letters++) {
		if (*letters == 'P')
			take_encoded(ranges, &cie, sm_cursor_u8(&cie));
		else if (*letters == 'L')
			sm_cursor_u8(&cie);
	}

	uint8_t encoding = sm_cursor_u8(&cie);
	return cie.failed ? DW_EH_PE_omit : encoding;
}

/* False if the entry at @offset describes no code. */
static bool read_range(const struct sm_unwind_ranges *ranges, uint64_t offset, struct sm_range *range)
{
	struct sm_cursor fde = sm_frame_index_entry(&ranges->index, offset);
	uint32_t to_common = sm_cursor_u32(&fde);

	if (!to_common)
		return false;

	uint8_t encoding = address_encoding(ranges, sm_frame_index_entry(&ranges->index, offset + 4 - to_common));
	range->start = take_encoded(ranges, &fde, encoding);
	range->size = (uint32_t)take_encoded(ranges, &fde, encoding);
	if ((encoding & BASE_BITS) == DW_EH_PE_pcrel)
		range->start += ranges->index.frames_address + offset + 8;
	return !fde.failed && range->size && (encoding & BASE_BITS) <= DW_EH_PE_pcrel;
}

struct sm_error *sm_unwind_ranges_open(struct sm_unwind_ranges *ranges, const struct sm_elf *elf, bool may_scan)
{
	ranges->address_size = sm_elf_address_size(elf);
	sm_frame_index_open(elf, &ranges->index);

	const struct sm_section *frames = sm_elf_section(elf, ".eh_frame");
	if (ranges->index.table || !frames || !may_scan)
		return NULL;
	ranges->index.frames_address = frames->header.sh_addr;
	ranges->index.frames = sm_elf_section_cursor(elf, frames);
	for (struct sm_cursor cur = ranges->index.frames; sm_cursor_left(&cur);
	     sm_cursor_take(&cur, sm_cursor_u32(&cur))) {
		struct sm_range range;

		if (read_range(ranges, (uint64_t)(cur.at - ranges->index.frames.at), &range))
			SM_TRY(sm_ranges_add(&ranges->scanned, range.start, range.size,
					     (uint32_t)ranges->scanned.list.count));
	}
	return sm_ranges_finish(&ranges->scanned);
}

size_t sm_unwind_ranges_count(const struct sm_unwind_ranges *ranges)
{
	return ranges->index.count + ranges->scanned.list.count;
}

bool sm_unwind_ranges_find(const struct sm_unwind_ranges *ranges, uint64_t address, struct sm_range *found)
{
	const struct sm_range *scanned = sm_ranges_find(&ranges->scanned, address);
	size_t entry;

	if (scanned) {
		*found = *scanned;
		return true;
	}
	if (!sm_frame_index_find(&ranges->index, address, &entry))
		return false;
	found->value = (uint32_t)entry;
	return read_range(ranges, sm_frame_index_offset(&ranges->index, entry), found) && found->start <= address &&
	       address - found->start < found->size;
}

uint64_t sm_unwind_ranges_next(const struct sm_unwind_ranges *ranges, uint64_t address)
{
	size_t low = 0, count = sm_unwind_ranges_count(ranges);
	uint64_t next = UINT64_MAX;

	while (low < count) {
		size_t middle = low + (count - low) / 2;
		uint64_t start = ranges->index.count ? sm_frame_index_start(&ranges->index, middle)
						     : ranges->scanned.list.items[middle].start;

		if (start <= address) {
			low = middle + 1;
		} else {
			count = middle;
			next = start;
		}
	}
	return next;
}

void sm_unwind_ranges_clear(struct sm_unwind_ranges *ranges)
{
	sm_ranges_clear(&ranges->scanned);
}
