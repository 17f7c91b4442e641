#include "object/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <lzma.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/input.h"
#include "base/text.h"
#include "object/build_id.h"
#include "object/snapshot.h"

static struct sm_error *damaged(const struct sm_elf *elf, const char *cause)
{
	return sm_error_new(SM_ERROR_FORMAT, "%s: %s", elf->path, cause);
}

static bool lies_in_file(const struct sm_elf *elf, uint64_t offset, uint64_t size)
{
	return offset <= elf->content.size && size <= elf->content.size - offset;
}

/* The kernel packs a module's code sections in order, and keeps those that it frees after loading apart. */
static void place_module_sections(struct sm_elf *elf)
{
	uint64_t next = 0;

	sm_vec_each (section, &elf->sections) {
		GElf_Shdr *header = &section->header;
		uint64_t align = SM_MAX(header->sh_addralign, 1);

		if (!(header->sh_flags & SHF_EXECINSTR) || sm_starts_with(section->name, ".init")) {
			header->sh_flags &= ~(uint64_t)SHF_ALLOC;
			continue;
		}
		header->sh_addr = (next + align - 1) / align * align;
		next = header->sh_addr + header->sh_size;
	}
}

static struct sm_error *read_sections(struct sm_elf *elf)
{
	size_t count, names;

	if (elf->header.e_shoff &&
	    !lies_in_file(elf, elf->header.e_shoff, (uint64_t)elf->header.e_shnum * elf->header.e_shentsize))
		return damaged(elf, "it ends before its section table");
	if (elf_getshdrnum(elf->handle, &count) || (count && elf_getshdrstrndx(elf->handle, &names)))
		return damaged(elf, "its section table is unreadable");
	SM_TRY(sm_vec_resize(&elf->sections, count));
	for (size_t i = 0; i < count; i++) {
		struct sm_section *section = &elf->sections.items[i];

		section->handle = elf_getscn(elf->handle, i);
		if (!gelf_getshdr(section->handle, &section->header))
			return damaged(elf, "its section table is unreadable");
		section->name = elf_strptr(elf->handle, names, section->header.sh_name) ?: "";
		if (section->header.sh_type == SHT_NOBITS && !strcmp(section->name, ".text"))
			elf->is_debug_only = true;
	}
	if (elf->header.e_type == ET_REL)
		place_module_sections(elf);
	return NULL;
}

static struct sm_error *read_segments(struct sm_elf *elf)
{
	uint64_t end = 0;
	size_t count;

	if (elf_getphdrnum(elf->handle, &count))
		return damaged(elf, "its program headers are unreadable");
	for (size_t i = 0; i < count; i++) {
		GElf_Phdr header;

		if (!gelf_getphdr(elf->handle, (int)i, &header))
			return damaged(elf, "its program headers are unreadable");
		if (header.p_type != PT_LOAD)
			continue;

		struct sm_segment segment = { header.p_offset, header.p_vaddr, header.p_filesz };
		if (elf->is_debug_only) {
			/* objcopy loses the offsets, but linkers pack segments as tightly as their alignment allows. */
			segment.offset = end + (header.p_vaddr - end) % SM_MAX(header.p_align, 1);
			segment.size = header.p_memsz;
			end = segment.offset + segment.size;
		}
		SM_TRY(sm_vec_push(&elf->segments, segment));
	}

	/* What `perf inject --jit` writes may have no program headers. */
	const struct sm_section *text = sm_elf_section(elf, ".text");
	if (!count && text)
		SM_TRY(sm_vec_push(&elf->segments, (struct sm_segment){ text->header.sh_offset, text->header.sh_addr,
									text->header.sh_size }));
	return NULL;
}

static struct sm_build_id build_id_of(Elf *handle)
{
	const void *id;
	ssize_t size = elf_kind(handle) == ELF_K_ELF ? dwelf_elf_gnu_build_id(handle, &id) : 0;

	return size > 0 ? sm_build_id_of_bytes(id, (size_t)size) : (struct sm_build_id){ 0 };
}

/* Takes over *@owned_fd. */
static struct sm_error *open_fd(int *owned_fd, const char *path, struct sm_elf **out)
{
	SM_AUTO(sm_elf) *elf = calloc(1, sizeof(*elf));
	int fd = *owned_fd;

	SM_TRY_ALLOC(elf);
	elf->fd = fd;
	*owned_fd = -1;
	SM_TRY_ALLOC(elf->path = strdup(path));
	elf_version(EV_CURRENT);
	elf->handle = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!elf->handle || elf_kind(elf->handle) != ELF_K_ELF || !gelf_getehdr(elf->handle, &elf->header))
		return damaged(elf, "it has no valid ELF header");
	elf->content.bytes = (const uint8_t *)elf_rawfile(elf->handle, &elf->content.size);
	if (!elf->content.bytes)
		return damaged(elf, "it cannot be mapped");
	SM_TRY(read_sections(elf));
	SM_TRY(read_segments(elf));
	elf->build_id = build_id_of(elf->handle);
	*out = SM_TAKE(elf);
	return NULL;
}

struct sm_error *sm_elf_open_snapshot(const char *path, _Atomic uint64_t *used, struct sm_elf **out)
{
	SM_AUTO_CLOSE int fd = -1;
	struct sm_error *error = sm_file_open_regular(path, &fd);
	struct stat status;

	if (error && sm_error_kind(error) == SM_ERROR_FORMAT) {
		sm_error_free(error);
		return sm_error_system(ENOENT, "%s", path);
	}
	SM_TRY(error);
	if (fstat(fd, &status))
		return sm_error_system(errno, "%s", path);

	int original = fd;
	if (used)
		SM_TRY(sm_snapshot_take(&fd, path, used));

	bool is_snapshot = fd != original;
	SM_TRY(open_fd(&fd, path, out));
	(*out)->inode = status.st_ino;
	if (is_snapshot) {
		(*out)->snapshot = sm_path_of_fd((*out)->fd);
	} else if (!elf_cntl((*out)->handle, ELF_C_FDDONE)) {
		close((*out)->fd);
		(*out)->fd = -1;
	}
	return NULL;
}

struct sm_error *sm_elf_open(const char *path, struct sm_elf **out)
{
	return sm_elf_open_snapshot(path, NULL, out);
}

/* Copies an image. */
static struct sm_error *open_memory(const void *bytes, size_t size, struct sm_elf **out)
{
	SM_AUTO_CLOSE int fd = memfd_create("elf", MFD_CLOEXEC);
	char path[32];

	if (fd < 0)
		return sm_error_system(errno, "cannot make a file in memory");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	SM_TRY(sm_file_write_all(fd, path, bytes, size));
	return open_fd(&fd, path, out);
}

const void *sm_vdso_image(size_t *size)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header || header->e_ident[EI_CLASS] != ELFCLASS64)
		return NULL;
	*size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return header;
}

struct sm_error *sm_elf_open_vdso(struct sm_elf **out)
{
	size_t size;
	const void *image = sm_vdso_image(&size);

	return image ? open_memory(image, size, out) : sm_error_system(ENOENT, "[vdso]");
}

/* Not through a mapping, which faults if the file is being overwritten. */
struct sm_build_id sm_elf_file_build_id(const char *path)
{
	SM_AUTO_CLOSE int fd = -1;

	sm_error_free(sm_file_open_regular(path, &fd));
	elf_version(EV_CURRENT);

	Elf *handle = elf_begin(fd, ELF_C_READ, NULL);
	struct sm_build_id id = build_id_of(handle);
	elf_end(handle);
	return id;
}

struct sm_build_id sm_elf_vdso_build_id(void)
{
	SM_AUTO(sm_elf) *elf = NULL;
	SM_AUTO(sm_error) *error = sm_elf_open_vdso(&elf);

	return error ? (struct sm_build_id){ 0 } : elf->build_id;
}

struct sm_error *sm_elf_open_mini_debug_info(const struct sm_elf *elf, struct sm_elf **out)
{
	const struct sm_section *section = sm_elf_section(elf, ".gnu_debugdata");

	if (!section)
		return NULL;

	__attribute__((cleanup(lzma_end))) lzma_stream stream = LZMA_STREAM_INIT;
	SM_SCOPED(sm_buf) image = { 0 };
	lzma_ret status = lzma_stream_decoder(&stream, SM_EXPANSION_FREE, 0);

	stream.next_in = sm_elf_section_bytes(elf, section);
	stream.avail_in = stream.next_in ? section->header.sh_size : 0;
	while (status == LZMA_OK && stream.total_out < SM_EXPANSION_FREE) {
		uint8_t chunk[16384];

		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = lzma_code(&stream, LZMA_FINISH);
		sm_buf_add(&image, chunk, sizeof(chunk) - stream.avail_out);
	}
	SM_TRY(sm_buf_check(&image));
	if (status != LZMA_STREAM_END)
		return damaged(elf, "its section .gnu_debugdata does not decompress");
	return open_memory(image.data, image.size, out);
}

const struct sm_section *sm_elf_section(const struct sm_elf *elf, const char *name)
{
	sm_vec_each (section, &elf->sections)
		if (section->header.sh_type != SHT_NOBITS && section->header.sh_size && !strcmp(section->name, name))
			return section;
	return NULL;
}

const struct sm_section *sm_elf_section_of_type(const struct sm_elf *elf, uint32_t type)
{
	sm_vec_each (section, &elf->sections)
		if (section->header.sh_type == type && section->header.sh_size)
			return section;
	return NULL;
}

const uint8_t *sm_elf_section_bytes(const struct sm_elf *elf, const struct sm_section *section)
{
	const GElf_Shdr *header = &section->header;

	if (header->sh_type == SHT_NOBITS || !lies_in_file(elf, header->sh_offset, header->sh_size))
		return NULL;
	return elf->content.bytes + header->sh_offset;
}

struct sm_cursor sm_elf_section_cursor(const struct sm_elf *elf, const struct sm_section *section)
{
	const uint8_t *bytes = section ? sm_elf_section_bytes(elf, section) : NULL;

	return sm_cursor_of(bytes, bytes ? section->header.sh_size : 0, sm_elf_is_swapped(elf));
}

bool sm_elf_address(const struct sm_elf *elf, uint64_t offset, uint64_t *address)
{
	sm_vec_each (segment, &elf->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}

const uint8_t *sm_elf_bytes_at(const struct sm_elf *elf, uint64_t address, uint64_t size)
{
	if (elf->is_debug_only)
		return NULL;
	sm_vec_each (segment, &elf->segments) {
		uint64_t into = address - segment->address;

		if (into < segment->size && size <= segment->size - into &&
		    lies_in_file(elf, segment->offset + into, size))
			return elf->content.bytes + segment->offset + into;
	}
	sm_vec_each (section, &elf->sections) {
		const GElf_Shdr *header = &section->header;
		const uint8_t *bytes = sm_elf_section_bytes(elf, section);
		uint64_t into = address - header->sh_addr;

		if (bytes && (header->sh_flags & SHF_ALLOC) && into < header->sh_size && size <= header->sh_size - into)
			return bytes + into;
	}
	return NULL;
}

bool sm_elf_has_dwarf(const struct sm_elf *elf)
{
	return sm_elf_section(elf, ".debug_info") || sm_elf_section(elf, ".zdebug_info");
}

bool sm_elf_runs_on(const struct sm_elf *elf, const char *arch)
{
	static const struct {
		const char *prefix;
		uint16_t native, compatible;
	} families[] = {
		{ "x86", EM_X86_64, EM_386 },	   { "i386", EM_386, EM_X86_64 },   { "i686", EM_386, EM_X86_64 },
		{ "aarch64", EM_AARCH64, EM_ARM }, { "arm", EM_ARM, EM_AARCH64 },   { "ppc", EM_PPC64, EM_PPC },
		{ "s390", EM_S390, EM_S390 },	   { "riscv", EM_RISCV, EM_RISCV }, { "mips", EM_MIPS, EM_MIPS },
	};

	for (size_t i = 0; arch && i < SM_COUNT(families); i++)
		if (sm_starts_with(arch, families[i].prefix))
			return elf->header.e_machine == families[i].native ||
			       elf->header.e_machine == families[i].compatible;
	return true;
}

void sm_elf_free(struct sm_elf *elf)
{
	if (!elf)
		return;
	elf_end(elf->handle);
	sm_close_at(&elf->fd);
	sm_vec_clear(&elf->segments);
	sm_vec_clear(&elf->sections);
	free(elf->path);
	free(elf);
}
