#include "pt/kernel.h"

#include <elf.h>
#include <sys/stat.h>

static struct sm_error *read_core(struct sm_pt_kernel *kernel, const char *path)
{
	Elf64_Ehdr header = { 0 };
	Elf64_Phdr segment;

	SM_TRY(sm_file_map(path, &kernel->core));

	const struct sm_mapped *core = &kernel->core;
	struct sm_cursor cur = sm_cursor_of(core->bytes, core->size, false);
	if (core->size >= sizeof(header))
		memcpy(&header, core->bytes, sizeof(header));
	sm_cursor_take(&cur, header.e_phoff);

	const uint8_t *table = sm_cursor_take_array(&cur, header.e_phnum, sizeof(segment));
	if (cur.failed || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return sm_error_new(SM_ERROR_FORMAT, "%s is no 64-bit ELF core file", path);
	for (size_t i = 0; i < header.e_phnum; i++) {
		memcpy(&segment, table + i * sizeof(segment), sizeof(segment));
		if (segment.p_type != PT_LOAD || segment.p_offset > core->size)
			continue;

		struct sm_pt_kernel_text text = { segment.p_vaddr,
						  SM_MIN(segment.p_filesz, core->size - segment.p_offset),
						  core->bytes + segment.p_offset };
		SM_TRY(sm_vec_push(&kernel->texts, text));
	}
	return NULL;
}

/* 0 if @kallsyms has no such symbol. */
static uint64_t find_symbol(const char *kallsyms, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = kallsyms; (at = strstr(at, name)); at += length) {
		if (at == kallsyms || at[-1] != ' ' || !strchr("\r\n", at[length]))
			continue;

		const char *newline = memrchr(kallsyms, '\n', (size_t)(at - kallsyms));
		return strtoull(newline ? newline + 1 : kallsyms, NULL, 16);
	}
	return 0;
}

static struct sm_error *read_copy(struct sm_pt_kernel *kernel, const char *folder,
				  const struct sm_pt_container *container)
{
	SM_SCOPED(sm_arena) arena = { 0 };
	SM_SCOPED(sm_buf) kallsyms = { 0 };
	const char *symbols = sm_arena_printf(&arena, "%s/kallsyms", folder);
	const char *core = sm_arena_printf(&arena, "%s/kcore", folder);

	SM_TRY_ALLOC(symbols && core);
	SM_TRY(sm_file_read(symbols, &kallsyms));

	uint64_t anchor = container->kernel_anchor ? find_symbol(sm_buf_text(&kallsyms), container->kernel_anchor) : 0;
	if (anchor && container->kernel_anchor_address && anchor != container->kernel_anchor_address)
		return sm_error_new(SM_ERROR_FORMAT, "%s is from another kernel or boot than the recording", folder);
	kernel->switch_address = find_symbol(sm_buf_text(&kallsyms), "__switch_to");
	return read_core(kernel, core);
}

struct sm_error *sm_pt_kernel_open(struct sm_pt_kernel *kernel, const char *recording,
				   const struct sm_pt_container *container, struct sm_warnings *warnings)
{
	SM_SCOPED(sm_buf) folder = { 0 };
	struct stat status;

	/* Whenever the copy was made, the first patch of a byte says what it was at the start. */
	for (size_t i = container->pokes.count; i--;)
		SM_TRY(sm_pt_kernel_patch(kernel, container->pokes.items[i].address, container->pokes.items[i].before));
	if (!recording)
		return NULL;

	/* The user may name the directory, or the file `data` in it. */
	const char *name = sm_basename(recording);
	if (!strcmp(name, "data") && !stat(recording, &status) && !S_ISDIR(status.st_mode))
		sm_buf_printf(&folder, "%.*skcore_dir", (int)(name - recording), recording);
	else
		sm_buf_printf(&folder, "%s/kcore_dir", recording);
	SM_TRY(sm_buf_check(&folder));
	if (stat(folder.data, &status))
		return NULL;

	SM_AUTO(sm_error) *error = read_copy(kernel, folder.data, container);
	if (error && sm_error_kind(error) == SM_ERROR_MEMORY)
		return SM_TAKE(error);
	return error ? sm_warn(warnings, "The copy of the kernel's code is not used: %s.", sm_error_message(error))
		     : NULL;
}

struct sm_error *sm_pt_kernel_patch(struct sm_pt_kernel *kernel, uint64_t address, struct sm_cursor bytes)
{
	while (sm_cursor_left(&bytes))
		SM_TRY(sm_map_put(&kernel->patched, address++, sm_cursor_u8(&bytes)));
	return NULL;
}

size_t sm_pt_kernel_read(const struct sm_pt_kernel *kernel, uint64_t address, uint8_t *bytes, size_t size)
{
	size_t copied = 0;

	sm_vec_each (text, &kernel->texts) {
		uint64_t offset = address - text->address;

		if (offset < text->size) {
			copied = SM_MIN(size, text->size - offset);
			memcpy(bytes, text->bytes + offset, copied);
			break;
		}
	}
	/* Patches also bring code that the copy lacks, such as trampolines. */
	for (size_t i = 0; kernel->patched.count && i < size && i <= copied; i++) {
		uint64_t byte = sm_map_get(&kernel->patched, address + i, UINT64_MAX);

		if (byte != UINT64_MAX) {
			bytes[i] = (uint8_t)byte;
			copied = SM_MAX(copied, i + 1);
		}
	}
	return copied;
}

void sm_pt_kernel_clear(struct sm_pt_kernel *kernel)
{
	sm_mapped_clear(&kernel->core);
	sm_vec_clear(&kernel->texts);
	sm_map_clear(&kernel->patched);
}
