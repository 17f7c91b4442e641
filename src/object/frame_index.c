#include "object/frame_index.h"

#include <dwarf.h>

void sm_frame_index_open(const struct sm_elf *elf, struct sm_frame_index *index)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	const struct sm_section *header = sm_elf_section(elf, ".eh_frame_hdr"),
				*frames = sm_elf_section(elf, ".eh_frame");
	const uint8_t *header_bytes = header ? sm_elf_section_bytes(elf, header) : NULL;
	const uint8_t *frame_bytes = frames ? sm_elf_section_bytes(elf, frames) : NULL;
	bool is_little = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && elf->header.e_ident[EI_DATA] == ELFDATA2LSB;

	if (!header_bytes || !frame_bytes || !is_little || header->header.sh_size < 12 ||
	    memcmp(header_bytes, usual, 4) != 0 || sm_load32(header_bytes + 8) > (header->header.sh_size - 12) / 8)
		return;
	*index = (struct sm_frame_index){ header_bytes + 12, sm_load32(header_bytes + 8), header->header.sh_addr,
					  frames->header.sh_addr,
					  sm_cursor_of(frame_bytes, frames->header.sh_size, false) };
}

static uint64_t table_address(const struct sm_frame_index *index, size_t entry, size_t column)
{
	return index->header_address + (uint64_t)(int32_t)sm_load32(index->table + 8 * entry + 4 * column);
}

uint64_t sm_frame_index_start(const struct sm_frame_index *index, size_t entry)
{
	return table_address(index, entry, 0);
}

uint64_t sm_frame_index_offset(const struct sm_frame_index *index, size_t entry)
{
	return table_address(index, entry, 1) - index->frames_address;
}

bool sm_frame_index_find(const struct sm_frame_index *index, uint64_t address, size_t *entry)
{
	size_t low = 0;

	if (!index->count || address < table_address(index, 0, 0))
		return false;
	/* With no branch to mispredict, and both candidates for the next step on their way from memory. */
	for (size_t left = index->count; left > 1; left -= left / 2) {
		__builtin_prefetch(index->table + 8 * (low + left / 4));
		__builtin_prefetch(index->table + 8 * (low + left / 2 + left / 4));
		low += table_address(index, low + left / 2, 0) <= address ? left / 2 : 0;
	}
	*entry = low;
	return true;
}
