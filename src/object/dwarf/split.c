/* The format of packages: DWARF 5 section 7.3.5, and GCC's "DebugFissionDWP" proposal for version 2. */
#include "object/dwarf/split.h"

#include <dwarf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

static const struct {
	const char *name;
	uint32_t column; /* in a package's index; 0 if all units share the section */
} parts_known[SM_SPLIT_PARTS] = {
	[SM_SPLIT_INFO] = { ".debug_info.dwo", 1 },	      [SM_SPLIT_ABBREV] = { ".debug_abbrev.dwo", 3 },
	[SM_SPLIT_OFFSETS] = { ".debug_str_offsets.dwo", 6 }, [SM_SPLIT_STRINGS] = { ".debug_str.dwo" },
	[SM_SPLIT_RANGES] = { ".debug_rnglists.dwo", 8 },
};

static void sm_split_file_free(struct sm_split_file *file)
{
	if (!file)
		return;
	sm_debug_sections_clear(&file->sections);
	sm_elf_free(file->sections.elf);
	free(file);
}
SM_DEFINE_AUTO(sm_split_file)

static void sm_split_unit_free(struct sm_split_unit *unit)
{
	if (!unit)
		return;
	dwarf_end(unit->handle);
	elf_end(unit->image);
	sm_split_file_free(unit->file);
	free(unit);
}
SM_DEFINE_AUTO(sm_split_unit)

/* Each type unit may have a section of its own, of the same name. */
static bool has_compile_unit(struct sm_cursor info)
{
	while (sm_cursor_left(&info)) {
		uint64_t length = sm_cursor_u32(&info);
		struct sm_cursor unit = sm_cursor_split(&info, length == UINT32_MAX ? sm_cursor_u64(&info) : length);

		if (sm_cursor_u16(&unit) < 5 || sm_cursor_u8(&unit) == DW_UT_split_compile)
			return true;
	}
	return false;
}

static struct sm_error *read_parts(struct sm_split_file *file)
{
	sm_vec_each (section, &file->sections.elf->sections) {
		if (!file->index.at && !strcmp(section->name, ".debug_cu_index"))
			SM_TRY(sm_debug_sections_inflate(&file->sections, section, &file->index));
		for (size_t i = 0; i < SM_SPLIT_PARTS; i++)
			if (!strcmp(section->name, parts_known[i].name) &&
			    !(i == SM_SPLIT_INFO ? has_compile_unit(file->parts[i])
						 : sm_cursor_left(&file->parts[i]) > 0))
				SM_TRY(sm_debug_sections_inflate(&file->sections, section, &file->parts[i]));
	}

	/* This libdw reads a string to its NUL, wherever that may be. */
	const struct sm_cursor *strings = &file->parts[SM_SPLIT_STRINGS];
	return sm_cursor_left(strings) && strings->end[-1] ? sm_debug_sections_damaged(&file->sections) : NULL;
}

/* *@out stays NULL if the file is missing or damaged. */
static struct sm_error *open_file(const char *path, struct sm_split_file **out)
{
	SM_AUTO(sm_split_file) *file = calloc(1, sizeof(*file));

	SM_TRY_ALLOC(file);
	for (size_t i = 0; i < SM_SPLIT_PARTS; i++)
		file->parts[i] = sm_cursor_of(NULL, 0, false);

	struct sm_error *error = sm_elf_open(path, &file->sections.elf) ?: read_parts(file);
	if (!error)
		*out = SM_TAKE(file);
	return sm_file_optional(error);
}

/* The row of the unit @id, counted from 1, or 0. Leaves @index after its hash table. */
static uint32_t find_row(struct sm_cursor *index, uint32_t slots, uint64_t id)
{
	struct sm_cursor ids = sm_cursor_split(index, 8ULL * slots), rows = sm_cursor_split(index, 4ULL * slots);
	uint64_t mask = slots - 1, slot = id & mask, step = (id >> 32 & mask) | 1;

	for (uint32_t tries = 0; tries < slots && !index->failed; tries++, slot = (slot + step) & mask) {
		struct sm_cursor at_id = sm_cursor_from(ids, 8 * slot), at_row = sm_cursor_from(rows, 4 * slot);
		uint32_t row = sm_cursor_u32(&at_row);

		if (!row || sm_cursor_u64(&at_id) == id)
			return row;
	}
	return 0;
}

static bool find_in_package(const struct sm_split_file *package, uint64_t id, struct sm_cursor parts[SM_SPLIT_PARTS])
{
	struct sm_cursor index = sm_cursor_from(package->index, 4); /* both versions have the columns that we read */
	uint32_t columns = sm_cursor_u32(&index), units = sm_cursor_u32(&index), slots = sm_cursor_u32(&index);
	uint32_t row = find_row(&index, slots, id);

	if (!row || row > units || (uint64_t)columns * units > sm_cursor_left(&index))
		return false;

	struct sm_cursor offsets = sm_cursor_from(index, 4ULL * columns * row);
	struct sm_cursor sizes = sm_cursor_from(offsets, 4ULL * columns * units);
	for (size_t i = 0; i < SM_SPLIT_PARTS; i++)
		parts[i] = parts_known[i].column ? sm_cursor_of(NULL, 0, false) : package->parts[i];
	while (columns--) {
		uint32_t column = sm_cursor_u32(&index), offset = sm_cursor_u32(&offsets), size = sm_cursor_u32(&sizes);

		for (size_t i = 0; i < SM_SPLIT_PARTS; i++) {
			struct sm_cursor rest = sm_cursor_from(package->parts[i], offset);

			if (column && column == parts_known[i].column)
				parts[i] = sm_cursor_split(&rest, size);
		}
	}
	return !sizes.failed;
}

static Elf_Scn *add_section(Elf *image, size_t name, uint32_t type, struct sm_cursor content)
{
	Elf_Scn *section = elf_newscn(image);
	Elf_Data *data = section ? elf_newdata(section) : NULL;
	GElf_Shdr header = { .sh_name = (uint32_t)name, .sh_type = type, .sh_size = sm_cursor_left(&content) };

	if (!data || !gelf_update_shdr(section, &header))
		return NULL;
	*data = (Elf_Data){ (void *)content.at, ELF_T_BYTE, EV_CURRENT, header.sh_size, .d_align = 1 };
	return section;
}

/* A file with no bytes of its own, whose sections are @parts. */
static bool make_image(struct sm_split_unit *unit, const struct sm_elf *like, const struct sm_cursor *parts)
{
	/* In the order of enum sm_split_part. */
	static const char names[] = "\0.debug_info.dwo\0.debug_abbrev.dwo\0.debug_str_offsets.dwo\0.debug_str.dwo";
	GElf_Ehdr header = { .e_type = ET_REL, .e_machine = like->header.e_machine, .e_shstrndx = 1 };

	memcpy(header.e_ident, like->header.e_ident, EI_NIDENT);
	unit->image = elf_clone(like->handle, ELF_C_EMPTY);
	if (!unit->image || !gelf_newehdr(unit->image, header.e_ident[EI_CLASS]) ||
	    !gelf_update_ehdr(unit->image, &header) ||
	    !add_section(unit->image, 0, SHT_STRTAB, sm_cursor_of(names, sizeof(names), false)))
		return false;
	for (size_t i = 0, name = 1; name < sizeof(names); i++, name += strlen(names + name) + 1)
		if (!add_section(unit->image, name, SHT_PROGBITS, parts[i]))
			return false;
	return true;
}

/* *@out stays NULL if @parts do not hold the unit @id. */
static struct sm_error *open_unit(const struct sm_elf *elf, const struct sm_cursor *parts, uint64_t id,
				  struct sm_split_unit **out)
{
	SM_AUTO(sm_split_unit) *unit = calloc(1, sizeof(*unit));

	SM_TRY_ALLOC(unit && make_image(unit, elf, parts));
	unit->handle = dwarf_begin_elf(unit->image, DWARF_C_READ, NULL);
	if (!unit->handle)
		return NULL;
	dwarf_setalt(unit->handle, unit->handle); /* it has no supplement, and libdw shall not look for one */
	unit->entries = parts[SM_SPLIT_INFO];
	unit->range_lists = parts[SM_SPLIT_RANGES];
	for (Dwarf_CU *cu = NULL; !dwarf_get_units(unit->handle, cu, &cu, NULL, NULL, NULL, NULL);) {
		uint64_t its_id;

		if (!dwarf_cu_info(cu, &unit->version, NULL, &unit->die, NULL, &its_id, &unit->address_size,
				   &unit->offset_size) &&
		    its_id == id) {
			*out = SM_TAKE(unit);
			break;
		}
	}
	return NULL;
}

SM_PRINTF(2, 3) static struct sm_error *try_package(struct sm_split_dwarf *split, const char *format, ...)
{
	SM_AUTO(sm_split_file) *file = NULL;
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	sm_vec_each (known, &split->packages)
		if (!strcmp((*known)->sections.elf->path, path))
			return NULL;
	SM_TRY(open_file(path, &file));
	if (!file || !file->index.at)
		return NULL;
	SM_TRY(sm_vec_push(&split->packages, file));
	file = NULL;
	return NULL;
}

/* Beside the binary, its debug file or their recorded place; whether one fits shows in the ids of its units. */
static struct sm_error *seek_packages(struct sm_split_dwarf *split)
{
	const struct sm_split_places *places = &split->places;
	const char *root = places->root ?: "", *with_dwarf = split->main->elf->path;
	char resolved[PATH_MAX];

	split->has_sought_packages = true;
	SM_TRY(try_package(split, "%s.dwp", with_dwarf));
	if (realpath(with_dwarf, resolved))
		SM_TRY(try_package(split, "%s.dwp", resolved));
	if (places->binary)
		SM_TRY(try_package(split, "%s.dwp", places->binary));
	if (!places->recorded)
		return NULL;
	SM_TRY(try_package(split, "%s%s.dwp", root, places->recorded));
	SM_TRY(try_package(split, "%.*s%s.dwp", (int)(sm_basename(with_dwarf) - with_dwarf), with_dwarf,
			   sm_basename(places->recorded)));
	return try_package(split, "%s/usr/lib/debug%s.dwp", root, places->recorded);
}

SM_PRINTF(3, 4) static struct sm_error *try_file(uint64_t id, struct sm_split_unit **unit, const char *format, ...)
{
	SM_AUTO(sm_split_file) *file = NULL;
	char path[PATH_MAX];
	va_list args;

	if (*unit)
		return NULL;
	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	SM_TRY(open_file(path, &file));
	if (file)
		SM_TRY(open_unit(file->sections.elf, file->parts, id, unit));
	if (*unit)
		(*unit)->file = SM_TAKE(file);
	return NULL;
}

/* Where it was compiled, and beside the binary, from which a relative @directory also counts. */
static struct sm_error *seek_file(const struct sm_split_dwarf *split, const char *directory, const char *name,
				  uint64_t id, struct sm_split_unit **unit)
{
	const char *root = split->places.root ?: "";
	char resolved[PATH_MAX];
	const char *neighbours[] = { realpath(split->main->elf->path, resolved), split->places.binary,
				     *root ? NULL : split->places.recorded };

	if (*name == '/')
		directory = "";
	if (*name == '/' || *directory == '/') {
		SM_TRY(try_file(id, unit, "%s/%s", directory, name));
		SM_TRY(*root ? try_file(id, unit, "%s%s/%s", root, directory, name) : NULL);
	}
	for (size_t i = 0; i < SM_COUNT(neighbours); i++) {
		const char *path = neighbours[i];
		int folder = path ? (int)(sm_basename(path) - path) : 0;

		if (!path)
			continue;
		SM_TRY(try_file(id, unit, "%.*s%s", folder, path, name));
		SM_TRY(try_file(id, unit, "%.*s%s/%s", folder, path, directory, name));
		SM_TRY(try_file(id, unit, "%.*s%s", folder, path, sm_basename(name)));
	}
	return NULL;
}

static uint64_t offset_in(Dwarf_Die *skeleton, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(skeleton, name, &attribute), &value) ? 0 : value;
}

static void link_to_skeleton(const struct sm_split_dwarf *split, Dwarf_Die *skeleton, struct sm_split_unit *unit)
{
	Dwarf_Addr base;

	unit->base = dwarf_lowpc(skeleton, &base) ? 0 : base;
	unit->addresses =
		sm_cursor_from(sm_debug_sections_content(split->main, "addr"),
			       offset_in(skeleton, DW_AT_addr_base) ?: offset_in(skeleton, DW_AT_GNU_addr_base));
	if (unit->version < 5)
		unit->range_lists = sm_cursor_from(sm_debug_sections_content(split->main, "ranges"),
						   offset_in(skeleton, DW_AT_GNU_ranges_base));
}

struct sm_error *sm_split_open(struct sm_split_dwarf *split, Dwarf_Die *skeleton, const char *name,
			       const struct sm_split_unit **out)
{
	SM_AUTO(sm_split_unit) *unit = NULL;
	uint64_t id;

	if (dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL))
		return NULL;
	if (!split->has_sought_packages)
		SM_TRY(seek_packages(split));
	sm_vec_each (package, &split->packages) {
		struct sm_cursor parts[SM_SPLIT_PARTS];

		if (!unit && find_in_package(*package, id, parts))
			SM_TRY(open_unit((*package)->sections.elf, parts, id, &unit));
	}
	SM_TRY(seek_file(split, sm_dwarf_string(skeleton, DW_AT_comp_dir) ?: "", name, id, &unit));
	if (!unit)
		return NULL;
	link_to_skeleton(split, skeleton, unit);
	SM_TRY(sm_vec_push(&split->units, unit));
	*out = SM_TAKE(unit);
	return NULL;
}

void sm_split_dwarf_clear(struct sm_split_dwarf *split)
{
	sm_vec_each (unit, &split->units)
		sm_split_unit_free(*unit);
	sm_vec_each (package, &split->packages)
		sm_split_file_free(*package);
	sm_vec_clear(&split->units);
	sm_vec_clear(&split->packages);
}
