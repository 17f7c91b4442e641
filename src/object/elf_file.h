/* An ELF file of any class, byte order and architecture. One thread at a time. */
#pragma once

#include <gelf.h>

#include "base/build_id.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/vec.h"

struct sm_segment {
	uint64_t offset, address, size;
};

struct sm_section {
	const char *name; /* "" if it has none */
	Elf_Scn *handle;
	GElf_Shdr header; /* in a relocatable file, code has the address that the kernel's module loader gives it */
};

struct sm_elf {
	char *path;		    /* opens this file for as long as it lives, even if it is only in memory */
	struct sm_fd_path snapshot; /* opens the very content, if that is a snapshot; else empty */
	Elf *handle;
	GElf_Ehdr header;
	struct sm_mapped content;
	struct sm_build_id build_id;
	uint64_t inode;
	SM_VEC(struct sm_segment) segments; /* those that are loaded, where they lie in the program's own file */
	SM_VEC(struct sm_section) sections; /* by their index */
	bool is_debug_only;		    /* it describes code that it does not hold */
	int fd;				    /* kept for an image in memory; else -1 */
};

/** A file that is absent or unreadable gives SM_ERROR_SYSTEM, and one that is not sound ELF SM_ERROR_FORMAT. */
struct sm_error *sm_elf_open(const char *path, struct sm_elf **out);

/** The same through sm_snapshot_take(), unless @used is NULL. */
struct sm_error *sm_elf_open_snapshot(const char *path, _Atomic uint64_t *used, struct sm_elf **out);

/** The vdso of this process, as it lies in memory (or NULL), and opened. */
const void *sm_vdso_image(size_t *size);
struct sm_error *sm_elf_open_vdso(struct sm_elf **out);

/** Of size 0 if there is none to be read. */
struct sm_build_id sm_elf_file_build_id(const char *path);
struct sm_build_id sm_elf_vdso_build_id(void);

/** The symbols that a stripped file carries in .gnu_debugdata. *@out stays NULL if there are none. */
struct sm_error *sm_elf_open_mini_debug_info(const struct sm_elf *elf, struct sm_elf **out);

/** The first section of that name or type that has content, or NULL. */
const struct sm_section *sm_elf_section(const struct sm_elf *elf, const char *name);
const struct sm_section *sm_elf_section_of_type(const struct sm_elf *elf, uint32_t type);

/** A section's bytes as stored, or NULL if they lie outside the file. */
const uint8_t *sm_elf_section_bytes(const struct sm_elf *elf, const struct sm_section *section);

/** The same to read from, in the file's byte order. It is empty if @section is NULL. */
struct sm_cursor sm_elf_section_cursor(const struct sm_elf *elf, const struct sm_section *section);

static inline bool sm_elf_is_swapped(const struct sm_elf *elf)
{
	return (elf->header.e_ident[EI_DATA] == ELFDATA2MSB) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

static inline uint8_t sm_elf_address_size(const struct sm_elf *elf)
{
	return elf->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

/** The address that symbols and DWARF use for a file offset; false if that part is not loaded. */
bool sm_elf_address(const struct sm_elf *elf, uint64_t offset, uint64_t *address);

/** The @size bytes that are loaded at @address, or NULL. */
const uint8_t *sm_elf_bytes_at(const struct sm_elf *elf, uint64_t address, uint64_t size);

bool sm_elf_has_dwarf(const struct sm_elf *elf);

/** Whether a machine that uname calls @arch can run the file. True if that is not known. */
bool sm_elf_runs_on(const struct sm_elf *elf, const char *arch);

void sm_elf_free(struct sm_elf *elf);
SM_DEFINE_AUTO(sm_elf)
