#include "object/loaded.h"

#include <elf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/vec.h"

enum {
	MOST_SEGMENTS = 64,
	MOST_TAGS = 256,
	LARGEST_SEGMENT = 1 << 30,
	LARGEST_GAP = 16 << 20,
	USUAL_FRAME_POINTER = 0x1b, /* DW_EH_PE_pcrel | DW_EH_PE_sdata4 */
};

struct image {
	int memory;
	uint64_t bias; /* an address in the process minus that in the file */
	Elf64_Ehdr header;
	Elf64_Phdr segments[MOST_SEGMENTS];
	struct sm_buf bytes, names;
	Elf64_Shdr sections[2 * MOST_SEGMENTS + 4];
	uint16_t section_count;
};

static void image_clear(struct image *image)
{
	sm_buf_clear(&image->bytes);
	sm_buf_clear(&image->names);
}

static bool fetch(const struct image *image, uint64_t address, void *into, size_t size)
{
	return pread(image->memory, into, size, (off_t)address) == (ssize_t)size;
}

static bool is_copied(const Elf64_Phdr *segment)
{
	return segment->p_type == PT_LOAD && !(segment->p_flags & PF_W);
}

/* The copied bytes from an address of the file to the end of their segment; none if it is in no such segment. */
static struct sm_cursor bytes_from(const struct image *image, uint64_t address)
{
	for (const Elf64_Phdr *each = image->segments; each < image->segments + image->header.e_phnum; each++)
		if (is_copied(each) && address - each->p_vaddr < each->p_filesz)
			return sm_cursor_of(image->bytes.data + each->p_offset + (address - each->p_vaddr),
					    each->p_filesz - (address - each->p_vaddr), false);
	return sm_cursor_of(image->bytes.data, 0, false);
}

static bool copy_segments(struct image *image, uint64_t address)
{
	const Elf64_Ehdr *header = &image->header;

	if (!fetch(image, address, &image->header, sizeof(*header)) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phnum > MOST_SEGMENTS ||
	    !fetch(image, address + header->e_phoff, image->segments, header->e_phnum * sizeof(Elf64_Phdr)))
		return false;
	for (const Elf64_Phdr *each = image->segments; each < image->segments + header->e_phnum; each++) {
		if (!is_copied(each))
			continue;
		if (each->p_offset > image->bytes.size + LARGEST_GAP || each->p_filesz > LARGEST_SEGMENT)
			return false;
		if (!image->bytes.size)
			image->bias = address - (each->p_vaddr - each->p_offset);
		if (each->p_filesz && !fetch(image, image->bias + each->p_vaddr + each->p_filesz - 1, &(char){ 0 }, 1))
			return false;
		if (each->p_offset + each->p_filesz > image->bytes.size)
			sm_buf_repeat(&image->bytes, 0, each->p_offset + each->p_filesz - image->bytes.size);
		if (image->bytes.failed || !image->bytes.size ||
		    !fetch(image, image->bias + each->p_vaddr, image->bytes.data + each->p_offset, each->p_filesz))
			return false;
	}
	return image->bytes.size >= sizeof(*header);
}

/* The section ends with its segment at the latest. */
static Elf64_Shdr *add_section(struct image *image, const char *name, uint32_t type, uint64_t address, uint64_t size)
{
	struct sm_cursor bytes = bytes_from(image, address);
	Elf64_Shdr *section = &image->sections[image->section_count++];

	*section = (Elf64_Shdr){ .sh_name = (uint32_t)image->names.size,
				 .sh_type = type,
				 .sh_flags = SHF_ALLOC,
				 .sh_addr = address,
				 .sh_offset = (uint64_t)((const char *)bytes.at - image->bytes.data),
				 .sh_size = SM_MIN(size, (uint64_t)(bytes.end - bytes.at)),
				 .sh_addralign = 1 };
	sm_buf_add(&image->names, name, strlen(name) + 1);
	return section;
}

static void add_unwind_tables(struct image *image, const Elf64_Phdr *index)
{
	struct sm_cursor cur = bytes_from(image, index->p_vaddr);
	uint8_t encoding = (uint8_t)(sm_cursor_u32(&cur) >> 8);
	int32_t distance = (int32_t)sm_cursor_u32(&cur);

	if (cur.failed || encoding != USUAL_FRAME_POINTER)
		return;
	add_section(image, ".eh_frame_hdr", SHT_PROGBITS, index->p_vaddr, index->p_filesz);
	add_section(image, ".eh_frame", SHT_PROGBITS, index->p_vaddr + 4 + (uint64_t)distance, UINT64_MAX);
}

/* The sections that symbols name by number are gone, so each gets the code that holds it, or none. */
static void renumber_symbols(struct image *image, const Elf64_Shdr *table)
{
	char *at = image->bytes.data + table->sh_offset;

	for (uint64_t done = 0; done < table->sh_size; done += sizeof(Elf64_Sym)) {
		Elf64_Sym symbol;

		memcpy(&symbol, at + done, sizeof(symbol));

		bool is_defined = symbol.st_shndx != SHN_UNDEF && symbol.st_size;
		symbol.st_shndx = SHN_UNDEF;
		for (uint16_t i = 0; is_defined && i < image->section_count; i++)
			if (image->sections[i].sh_flags & SHF_EXECINSTR &&
			    symbol.st_value - image->sections[i].sh_addr < image->sections[i].sh_size)
				symbol.st_shndx = i;
		memcpy(at + done, &symbol, sizeof(symbol));
	}
}

/* glibc's loader relocates the addresses in the dynamic segment, and musl's does not. */
static uint64_t address_of(const struct image *image, const Elf64_Dyn *tag)
{
	return tag->d_un.d_ptr - (tag->d_un.d_ptr >= image->bias ? image->bias : 0);
}

static bool is_table(int64_t tag)
{
	return tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_VERSYM || tag == DT_VERDEF ||
	       tag == DT_VERNEED || tag == DT_RELA || tag == DT_JMPREL;
}

/* Nothing gives the size of the symbol table, but linkers put another table right after it. */
static void add_symbols(struct image *image, const Elf64_Phdr *dynamic)
{
	Elf64_Dyn tags[MOST_TAGS + 1] = { 0 };
	uint64_t symbols = 0, strings = 0, strings_size = 0, end = UINT64_MAX;

	if (!fetch(image, image->bias + dynamic->p_vaddr, tags, SM_MIN(dynamic->p_filesz, MOST_TAGS * sizeof(*tags))))
		return;
	for (const Elf64_Dyn *tag = tags; tag->d_tag; tag++) {
		symbols = tag->d_tag == DT_SYMTAB ? address_of(image, tag) : symbols;
		strings = tag->d_tag == DT_STRTAB ? address_of(image, tag) : strings;
		strings_size = tag->d_tag == DT_STRSZ ? tag->d_un.d_val : strings_size;
	}
	for (const Elf64_Dyn *tag = tags; tag->d_tag; tag++)
		if (is_table(tag->d_tag) && address_of(image, tag) > symbols)
			end = SM_MIN(end, address_of(image, tag));
	if (!symbols || !strings || end == UINT64_MAX)
		return;
	add_section(image, ".dynstr", SHT_STRTAB, strings, strings_size);

	Elf64_Shdr *table = add_section(image, ".dynsym", SHT_DYNSYM, symbols, end - symbols);
	table->sh_link = image->section_count - 2U;
	table->sh_entsize = sizeof(Elf64_Sym);
	table->sh_size -= table->sh_size % sizeof(Elf64_Sym);
	renumber_symbols(image, table);
}

/* The section table is never loaded, so one is made up from the segments. */
static void describe_segments(struct image *image)
{
	const Elf64_Phdr *dynamic = NULL;

	sm_buf_putc(&image->names, 0);
	image->section_count = 1;
	for (const Elf64_Phdr *each = image->segments; each < image->segments + image->header.e_phnum; each++) {
		if (is_copied(each) && each->p_flags & PF_X)
			add_section(image, ".text", SHT_PROGBITS, each->p_vaddr, each->p_filesz)->sh_flags |=
				SHF_EXECINSTR;
		else if (each->p_type == PT_NOTE)
			add_section(image, ".note", SHT_NOTE, each->p_vaddr, each->p_filesz)->sh_addralign =
				each->p_align;
		else if (each->p_type == PT_GNU_EH_FRAME)
			add_unwind_tables(image, each);
		else if (each->p_type == PT_DYNAMIC)
			dynamic = each;
	}
	if (dynamic)
		add_symbols(image, dynamic);
}

static struct sm_error *append_section_table(struct image *image)
{
	Elf64_Shdr *names = add_section(image, ".shstrtab", SHT_STRTAB, 0, 0);

	*names = (Elf64_Shdr){ names->sh_name, SHT_STRTAB, .sh_offset = image->bytes.size,
			       .sh_size = image->names.size };
	SM_TRY(sm_buf_check(&image->names));
	sm_buf_add(&image->bytes, image->names.data, image->names.size);
	sm_buf_repeat(&image->bytes, 0, -image->bytes.size % sizeof(uint64_t));
	image->header.e_shoff = image->bytes.size;
	image->header.e_shentsize = sizeof(Elf64_Shdr);
	image->header.e_shnum = image->section_count;
	image->header.e_shstrndx = image->section_count - 1;
	memcpy(image->bytes.data, &image->header, sizeof(image->header));
	sm_buf_add(&image->bytes, image->sections, image->section_count * sizeof(Elf64_Shdr));
	return sm_buf_check(&image->bytes);
}

struct sm_error *sm_loaded_image(int memory, uint64_t address, int *fd)
{
	SM_SCOPED(image) image = { .memory = memory };

	*fd = -1;
	if (!copy_segments(&image, address))
		return sm_buf_check(&image.bytes);
	describe_segments(&image);
	SM_TRY(append_section_table(&image));

	SM_AUTO_CLOSE int made = memfd_create("image", MFD_CLOEXEC);
	if (made < 0)
		return sm_error_system(errno, "cannot make a file in memory");
	SM_TRY(sm_file_write_all(made, "a file in memory", image.bytes.data, image.bytes.size));
	*fd = made;
	made = -1;
	return NULL;
}
