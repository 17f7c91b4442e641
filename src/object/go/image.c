#include "object/go/image.h"

#include <limits.h>

static uint64_t stored_word(const struct sm_go_image *image, uint64_t address)
{
	const uint8_t *bytes = sm_elf_bytes_at(image->elf, address, image->word_size);
	struct sm_cursor cur = sm_cursor_of(bytes, bytes ? image->word_size : 0, sm_elf_is_swapped(image->elf));

	return sm_cursor_word(&cur, image->word_size);
}

/* Some linkers write a pointer only into its relocation. */
struct sm_error *sm_go_image_open(struct sm_go_image *image, const struct sm_elf *elf)
{
	*image = (struct sm_go_image){ .elf = elf, .word_size = sm_elf_address_size(elf) };
	sm_vec_each (section, &elf->sections) {
		Elf_Data *data = section->header.sh_type == SHT_RELA && section->header.sh_flags & SHF_ALLOC
					 ? elf_getdata(section->handle, NULL)
					 : NULL;
		GElf_Rela entry;

		for (int i = 0; data && i < INT_MAX && gelf_getrela(data, i, &entry); i++)
			if (!GELF_R_SYM(entry.r_info) && entry.r_offset && !stored_word(image, entry.r_offset))
				SM_TRY(sm_map_put(&image->relocated, entry.r_offset, (uint64_t)entry.r_addend));
	}
	return NULL;
}

uint64_t sm_go_image_word(const struct sm_go_image *image, uint64_t address)
{
	return stored_word(image, address) ?: sm_map_get(&image->relocated, address, 0);
}

uint64_t sm_go_image_find(const struct sm_go_image *image, uint64_t first, uint64_t second)
{
	/* Backwards, as the far larger data that is only relocated comes first. */
	for (size_t i = image->elf->sections.count; i--;) {
		const struct sm_section *section = &image->elf->sections.items[i];
		bool is_writable = section->header.sh_flags & SHF_WRITE && sm_elf_section_bytes(image->elf, section);
		uint64_t size = is_writable ? section->header.sh_size : 0;

		for (uint64_t at = 0; at < size; at += image->word_size) {
			uint64_t address = section->header.sh_addr + at;

			if (sm_go_image_word(image, address) == first &&
			    sm_go_image_word(image, address + image->word_size) == second)
				return address;
		}
	}
	return 0;
}

void sm_go_image_clear(struct sm_go_image *image)
{
	sm_map_clear(&image->relocated);
}
