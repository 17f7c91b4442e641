#include "object/dwarf/sections.h"

#include <zstd.h>

#include "base/deflate.h"
#include "base/input.h"
#include "base/text.h"

#define COMPRESSED_BY_ZSTD 2
#define MAX_ZLIB_RATIO 1032
/* A larger .debug_info is inflated only as far as it is needed, which takes the slower library. */
#define INFLATED_AT_ONCE SM_PIECE(16 << 20)

struct sm_error *sm_debug_sections_damaged(const struct sm_debug_sections *sections)
{
	return sm_error_new(SM_ERROR_FORMAT, "%s: its DWARF is damaged", sections->elf->path);
}

/* "info" for .debug_info and .zdebug_info; NULL for other kinds of section. */
static const char *debug_name(const struct sm_section *section)
{
	if (sm_starts_with(section->name, ".debug_"))
		return section->name + strlen(".debug_");
	return sm_starts_with(section->name, ".zdebug_") ? section->name + strlen(".zdebug_") : NULL;
}

static bool is_needed(const char *name, enum sm_debug_use use)
{
	static const char *const for_scopes[] = { "info",   "abbrev",	"str",	"str_offsets", "line_str",
						  "ranges", "rnglists", "addr", "aranges" };

	if (use == SM_DEBUG_FRAMES)
		return !strcmp(name, "frame");
	for (size_t i = 0; i < SM_COUNT(for_scopes); i++)
		if (!strcmp(name, for_scopes[i]))
			return true;
	if (use == SM_DEBUG_VARIABLES && (sm_starts_with(name, "loc") || !strcmp(name, "types")))
		return true;
	return use >= SM_DEBUG_LINES && !strcmp(name, "line");
}

static struct sm_error *inflate_section(struct sm_debug_sections *sections, const struct sm_section *section)
{
	Elf_Data *data = elf_getdata(section->handle, NULL);
	const uint8_t *stored = sm_elf_section_bytes(sections->elf, section);
	size_t skip = gelf_fsize(sections->elf->handle, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Chdr header;

	if (!data || !stored || !gelf_getchdr(section->handle, &header) || section->header.sh_size < skip)
		return sm_debug_sections_damaged(sections);

	size_t stored_size = section->header.sh_size - skip, size = header.ch_size;
	if (size / MAX_ZLIB_RATIO > stored_size && (header.ch_type == ELFCOMPRESS_ZLIB || size > SM_EXPANSION_FREE))
		return sm_debug_sections_damaged(sections);
	SM_TRY(sm_vec_reserve(&sections->buffers, sections->buffers.count + 1));

	uint8_t *buffer = calloc(1, size + 1);
	if (!buffer)
		return sm_error_new(SM_ERROR_LIMIT, "%s: %s does not fit in memory", sections->elf->path,
				    section->name);
	sections->buffers.items[sections->buffers.count++] = buffer;
	data->d_buf = buffer;
	data->d_size = size;
	data->d_type = ELF_T_BYTE;

	bool is_sound = false;
	if (header.ch_type == COMPRESSED_BY_ZSTD) {
		is_sound = ZSTD_decompress(buffer, size, stored + skip, stored_size) == size;
	} else if (!strcmp(section->name, ".debug_info") && !sections->is_inflating && stored_size <= UINT32_MAX &&
		   size > INFLATED_AT_ONCE) {
		sections->info = (z_stream){ .next_in = (Bytef *)stored + skip,
					     .avail_in = (uInt)stored_size,
					     .next_out = buffer };
		sections->info_size = size;
		is_sound = sections->is_inflating = inflateInit(&sections->info) == Z_OK;
	} else {
		SM_TRY(sm_inflate(stored + skip, stored_size, buffer, size, &is_sound));
	}
	return is_sound ? NULL : sm_debug_sections_damaged(sections);
}

static struct sm_error *prepare(struct sm_debug_sections *sections, const struct sm_section *section,
				enum sm_debug_use use)
{
	const char *name = debug_name(section);
	GElf_Shdr header = section->header;

	/* Without the link, libdw cannot open a path that we have not checked. */
	if (name ? !is_needed(name, use) : !strcmp(section->name, ".gnu_debugaltlink")) {
		header.sh_type = SHT_NOBITS;
	} else if (name && header.sh_type != SHT_NOBITS && (header.sh_flags & SHF_COMPRESSED)) {
		SM_TRY(inflate_section(sections, section));
		header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	} else {
		return NULL;
	}
	return gelf_update_shdr(section->handle, &header) ? NULL : sm_debug_sections_damaged(sections);
}

/* This libdw reads a string to its NUL, wherever that may be. */
static bool has_unended_strings(const struct sm_elf *elf)
{
	sm_vec_each (section, &elf->sections) {
		Elf_Data *data = debug_name(section) && sm_ends_with(section->name, "_str")
					 ? elf_getdata(section->handle, NULL)
					 : NULL;

		if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
			return true;
	}
	return false;
}

struct sm_error *sm_debug_sections_open(struct sm_debug_sections *sections, struct sm_elf *elf, enum sm_debug_use use)
{
	sections->elf = elf;
	sm_vec_each (section, &elf->sections)
		SM_TRY(prepare(sections, section, use));
	sections->handle = dwarf_begin_elf(elf->handle, DWARF_C_READ, NULL);
	return sections->handle && !has_unended_strings(elf) ? NULL : sm_debug_sections_damaged(sections);
}

struct sm_error *sm_debug_sections_need(struct sm_debug_sections *sections, uint64_t size)
{
	z_stream *info = &sections->info;

	size = SM_MIN(size, sections->info_size);
	while (sections->is_inflating && info->total_out < size) {
		info->avail_out = (uInt)SM_MIN(size - info->total_out, UINT32_MAX);
		if (inflate(info, Z_SYNC_FLUSH) != Z_OK) {
			inflateEnd(info);
			sections->is_inflating = false;
		}
	}
	return info->total_out < size ? sm_debug_sections_damaged(sections) : NULL;
}

static struct sm_cursor content_of(const struct sm_debug_sections *sections, const struct sm_section *section)
{
	Elf_Data *data = section ? elf_getdata(section->handle, NULL) : NULL;
	bool swap = sm_elf_is_swapped(sections->elf);

	return data && data->d_buf ? sm_cursor_of(data->d_buf, data->d_size, swap) : sm_cursor_of(NULL, 0, swap);
}

struct sm_cursor sm_debug_sections_content(const struct sm_debug_sections *sections, const char *name)
{
	sm_vec_each (section, &sections->elf->sections)
		if (debug_name(section) && !strcmp(debug_name(section), name))
			return content_of(sections, section);
	return content_of(sections, NULL);
}

struct sm_error *sm_debug_sections_inflate(struct sm_debug_sections *sections, const struct sm_section *section,
					   struct sm_cursor *content)
{
	if (section->header.sh_type != SHT_NOBITS && section->header.sh_flags & SHF_COMPRESSED)
		SM_TRY(inflate_section(sections, section));
	*content = content_of(sections, section);
	return NULL;
}

void sm_debug_sections_clear(struct sm_debug_sections *sections)
{
	dwarf_end(sections->handle);
	if (sections->is_inflating)
		inflateEnd(&sections->info);
	sm_vec_each (buffer, &sections->buffers)
		free(*buffer);
	sm_vec_clear(&sections->buffers);
}
