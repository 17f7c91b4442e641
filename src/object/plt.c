/*
 * Names the stubs of procedure linkage tables. A stub jumps through a slot of the global offset table, and that slot's
 * relocation names the target. Where we cannot decode stubs, they are taken to follow the order of the relocations.
 */
#include <limits.h>

#include "base/cursor.h"
#include "base/text.h"
#include "object/elf_symbols.h"

struct stub {
	uint64_t address, size;
};

struct plt_reader {
	const struct sm_elf *elf;
	struct sm_symbols *functions, *out;
	SM_VEC(struct stub) stubs;
	struct sm_map by_slot;	/* to a place in `stubs`, plus one */
	struct sm_map by_order; /* likewise, from a place in .rela.plt */
	size_t slots_named;
};

static void plt_reader_clear(struct plt_reader *reader)
{
	sm_vec_clear(&reader->stubs);
	sm_map_clear(&reader->by_slot);
	sm_map_clear(&reader->by_order);
}

static bool is_plt_section(const struct sm_section *section)
{
	return (section->header.sh_flags & SHF_EXECINSTR) &&
	       (sm_starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt"));
}

bool sm_elf_is_plt(const struct sm_elf *elf, uint64_t address)
{
	sm_vec_each (section, &elf->sections)
		if (address - section->header.sh_addr < section->header.sh_size && is_plt_section(section))
			return true;
	return false;
}

static struct sm_error *note_stub(struct plt_reader *reader, struct sm_map *map, uint64_t key, struct stub stub)
{
	SM_TRY(sm_vec_push(&reader->stubs, stub));
	return sm_map_put(map, key, reader->stubs.count);
}

static struct sm_error *decode_x86_stub(struct plt_reader *reader, const uint8_t *code, struct stub stub, uint64_t got)
{
	bool is_64 = reader->elf->header.e_machine == EM_X86_64;
	size_t at = !memcmp(code, "\xf3\x0f\x1e", 3) ? 4 : 0; /* endbr */

	if (at + 6 <= stub.size && !memcmp(code + at, "\x41\xbb", 2)) /* mold: mov $index, %r11d */
		at += 6;
	if (at < stub.size && code[at] == 0xf2) /* bnd */
		at++;
	if (at + 6 > stub.size)
		return NULL;
	if (code[at] == 0x68) /* push: the half that only binds lazily */
		return note_stub(reader, &reader->by_order, sm_load32(code + at + 1) / (is_64 ? 1 : sizeof(Elf32_Rel)),
				 stub);

	uint64_t operand = (uint64_t)(int32_t)sm_load32(code + at + 2);
	if (!memcmp(code + at, "\xff\x25", 2))
		return note_stub(reader, &reader->by_slot, is_64 ? stub.address + at + 6 + operand : (uint32_t)operand,
				 stub);
	if (!memcmp(code + at, "\xff\xa3", 2)) /* relative to %ebx */
		return note_stub(reader, &reader->by_slot, got + operand, stub);
	return NULL;
}

static struct sm_error *decode_x86(struct plt_reader *reader, const GElf_Shdr *header, const uint8_t *code)
{
	const struct sm_section *got = sm_elf_section(reader->elf, ".got.plt") ?: sm_elf_section(reader->elf, ".got");
	/* A short stub is a jump and a two-byte nop. */
	uint64_t size = header->sh_size >= 8 && code[0] == 0xff && !memcmp(code + 6, "\x66\x90", 2) ? 8 : 16;

	for (uint64_t at = 0; at + size <= header->sh_size; at += size)
		SM_TRY(decode_x86_stub(reader, code + at, (struct stub){ header->sh_addr + at, size },
				       got ? got->header.sh_addr : 0));
	return NULL;
}

static struct sm_error *decode_arm64(struct plt_reader *reader, const GElf_Shdr *header, const uint8_t *code)
{
	const uint32_t bti_c = 0xd503245f, br_x17 = 0xd61f0220;

	for (uint64_t at = 0; at + 16 <= header->sh_size; at += 4) {
		uint32_t adrp = sm_load32(code + at), ldr = sm_load32(code + at + 4);

		if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) /* x16, then x17 */
			continue;

		uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
		uint64_t page = ((header->sh_addr + at) & ~0xfffULL) + (((pages ^ 0x100000) - 0x100000) << 12);
		uint64_t before = at && sm_load32(code + at - 4) == bti_c ? 4 : 0;
		uint64_t size = before + (sm_load32(code + at + 12) == br_x17 ? 16 : 20);
		SM_TRY(note_stub(reader, &reader->by_slot, page + (ldr >> 10 & 0xfff) * 8ULL,
				 (struct stub){ header->sh_addr + at - before, size }));
	}
	return NULL;
}

static struct sm_error *assume_order(struct plt_reader *reader, const GElf_Shdr *header, uint64_t first, uint64_t size)
{
	for (uint64_t at = first; at + size <= header->sh_size; at += size)
		SM_TRY(note_stub(reader, &reader->by_order, (at - first) / size,
				 (struct stub){ header->sh_addr + at, size }));
	return NULL;
}

static struct sm_error *find_stubs(struct plt_reader *reader, const struct sm_section *section)
{
	const uint8_t *code = sm_elf_section_bytes(reader->elf, section);
	bool is_main = !strcmp(section->name, ".plt");

	if (!code)
		return NULL;
	switch (reader->elf->header.e_machine) {
	case EM_X86_64:
	case EM_386:
		return decode_x86(reader, &section->header, code);
	case EM_AARCH64:
		return decode_arm64(reader, &section->header, code);
	case EM_ARM:
		return is_main ? assume_order(reader, &section->header, 20, 12) : NULL;
	case EM_RISCV:
		return is_main ? assume_order(reader, &section->header, 32, 16) : NULL;
	case EM_S390:
		return is_main ? assume_order(reader, &section->header, 32, 32) : NULL;
	default:
		return NULL;
	}
}

/* Without addends in the relocations, the slot itself holds the resolver's address. */
static bool read_relocation(const struct sm_elf *elf, Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;

	const uint8_t *slot = GELF_R_SYM(plain.r_info) ? NULL : sm_elf_bytes_at(elf, plain.r_offset, 4);
	*relocation = (GElf_Rela){ plain.r_offset, plain.r_info, slot ? sm_load32(slot) : 0 };
	return true;
}

static struct sm_error *name_stub(struct plt_reader *reader, const struct sm_elf_symtab *symtab,
				  const GElf_Rela *relocation, const struct stub *stub)
{
	struct sm_symbol target = { 0 };
	GElf_Sym entry;

	if (!GELF_R_SYM(relocation->r_info)) {
		SM_TRY(sm_symbols_find(reader->functions, (uint64_t)relocation->r_addend, &target));
	} else if (gelf_getsym(symtab->data, (int)GELF_R_SYM(relocation->r_info), &entry) &&
		   entry.st_name < symtab->strings_size) {
		target.name = symtab->strings + entry.st_name;
		SM_TRY(sm_symbols_readable(reader->functions, target.name, &target.name));
	}

	struct sm_arena *arena = &reader->out->arena;
	const char *name =
		target.name ? sm_arena_printf(arena, "%.*s@plt", (int)strcspn(target.name, "@"), target.name)
			    : sm_arena_printf(arena, "*ABS*+0x%llx@plt", (unsigned long long)relocation->r_addend);
	SM_TRY_ALLOC(name);
	return sm_symbols_add(reader->out, (struct sm_symbol){ name, stub->address, stub->size }, SM_BINDING_GLOBAL);
}

static struct sm_error *name_stubs(struct plt_reader *reader, const struct sm_section *section,
				   const struct sm_elf_symtab *symtab)
{
	Elf_Data *data = elf_getdata(section->handle, NULL);
	bool is_ordered = sm_ends_with(section->name, ".plt");
	GElf_Rela relocation;

	if (!data || !data->d_buf || (data->d_type != ELF_T_RELA && data->d_type != ELF_T_REL))
		return NULL;
	for (int i = (int)SM_MIN(data->d_size / gelf_fsize(reader->elf->handle, data->d_type, 1, EV_CURRENT), INT_MAX);
	     i-- && (is_ordered || reader->slots_named < reader->by_slot.count) &&
	     read_relocation(reader->elf, data, i, &relocation);) {
		uint64_t jumping = sm_map_get(&reader->by_slot, relocation.r_offset, 0);
		uint64_t binding = is_ordered ? sm_map_get(&reader->by_order, (uint64_t)i, 0) : 0;

		reader->slots_named += !!jumping;
		if (jumping)
			SM_TRY(name_stub(reader, symtab, &relocation, &reader->stubs.items[jumping - 1]));
		if (binding)
			SM_TRY(name_stub(reader, symtab, &relocation, &reader->stubs.items[binding - 1]));
	}
	return NULL;
}

struct sm_error *sm_elf_add_plt(const struct sm_elf *elf, struct sm_symbols *functions, struct sm_symbols *stubs)
{
	SM_SCOPED(plt_reader) reader = { .elf = elf, .functions = functions, .out = stubs };
	const struct sm_section *dynamic = sm_elf_section_of_type(elf, SHT_DYNSYM);
	struct sm_elf_symtab symtab = { 0 };

	if (dynamic)
		SM_TRY(sm_elf_symtab_open(elf, dynamic, &symtab));
	sm_vec_each (section, &elf->sections) {
		struct sm_symbol rest = { section->name, section->header.sh_addr, section->header.sh_size };

		if (!is_plt_section(section))
			continue;
		SM_TRY(sm_symbols_add(stubs, rest, SM_BINDING_LOCAL | SM_SYMBOL_OPEN_ENDED));
		SM_TRY(find_stubs(&reader, section));
	}
	/* Backwards, as a large library starts with hundreds of thousands of relocations that concern no stub. */
	for (size_t i = elf->sections.count; i--;) {
		const struct sm_section *section = &elf->sections.items[i];

		if ((section->header.sh_type == SHT_RELA || section->header.sh_type == SHT_REL) &&
		    (section->header.sh_flags & SHF_ALLOC))
			SM_TRY(name_stubs(&reader, section, &symtab));
	}
	return NULL;
}
