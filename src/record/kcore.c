#include "record/kcore.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/vec.h"

#define KCORE "/proc/kcore"
#define REMEDY "--kcore needs root, and a kernel that is not locked down"

enum {
	PAGE = 4096,
	/* The last function of a stretch of code has no symbol after it to say where it ends. */
	LONGEST_FUNCTION = 64 << 10,
};

struct copy {
	int source;
	Elf64_Ehdr header;
	struct sm_buf kallsyms;
	SM_VEC(Elf64_Phdr) memory;
	SM_VEC(Elf64_Phdr) texts; /* p_paddr is the offset in the source until they are written */
};

static void copy_clear(struct copy *copy)
{
	sm_close_at(&copy->source);
	sm_buf_clear(&copy->kallsyms);
	sm_vec_clear(&copy->memory);
	sm_vec_clear(&copy->texts);
}

static struct sm_error *read_at(const struct copy *copy, void *into, size_t size, uint64_t offset)
{
	ssize_t got = pread(copy->source, into, size, (off_t)offset);

	return got == (ssize_t)size ? NULL : sm_error_system(got < 0 ? errno : EIO, "cannot read " KCORE);
}

static struct sm_error *add_text(struct copy *copy, uint64_t address)
{
	uint64_t start = address & ~(uint64_t)(PAGE - 1);

	sm_vec_each (memory, &copy->memory) {
		uint64_t offset = start - memory->p_vaddr;

		if (memory->p_type != PT_LOAD || offset >= memory->p_filesz)
			continue;

		uint64_t size = SM_MIN(PAGE + LONGEST_FUNCTION, memory->p_filesz - offset);
		sm_vec_each (text, &copy->texts) {
			if (start - text->p_vaddr > text->p_filesz || text->p_vaddr < memory->p_vaddr)
				continue;
			text->p_filesz = text->p_memsz = start - text->p_vaddr + size;
			return NULL;
		}
		return sm_vec_push(&copy->texts, (Elf64_Phdr){ PT_LOAD, PF_R | PF_W | PF_X, 0, start,
							       memory->p_offset + offset, size, size, PAGE });
	}
	return NULL;
}

/* Code is where the text symbols are: those of the kernel, its modules, and BPF programs. */
static struct sm_error *find_texts(struct copy *copy)
{
	SM_AUTO_FREE SM_VEC(uint64_t) addresses = { 0 };

	for (const char *line = sm_buf_text(&copy->kallsyms); *line; line += *line == '\n') {
		char *end;
		uint64_t address = strtoull(line, &end, 16);

		if (address && end[0] == ' ' && end[1] && strchr("tTwW", end[1]))
			SM_TRY(sm_vec_push(&addresses, address));
		line = strchrnul(end, '\n');
	}
	sm_vec_sort(&addresses, sm_compare_u64);
	sm_vec_each (address, &addresses)
		SM_TRY(add_text(copy, *address));
	if (!copy->texts.count)
		return sm_error_new(SM_ERROR_UNSUPPORTED, "/proc/kallsyms hides the kernel's addresses; " REMEDY);
	return NULL;
}

static struct sm_error *open_source(struct copy *copy)
{
	copy->source = open(KCORE, O_RDONLY | O_CLOEXEC);
	if (copy->source < 0)
		return sm_error_system(errno, REMEDY "; cannot open " KCORE);
	SM_TRY(read_at(copy, &copy->header, sizeof(copy->header), 0));
	if (memcmp(copy->header.e_ident, ELFMAG, SELFMAG) != 0 || copy->header.e_ident[EI_CLASS] != ELFCLASS64)
		return sm_error_new(SM_ERROR_UNSUPPORTED, KCORE " is no 64-bit ELF core file");
	SM_TRY(sm_vec_resize(&copy->memory, copy->header.e_phnum));
	SM_TRY(read_at(copy, copy->memory.items, copy->memory.count * sizeof(Elf64_Phdr), copy->header.e_phoff));
	SM_TRY(sm_file_read("/proc/kallsyms", &copy->kallsyms));
	return find_texts(copy);
}

static struct sm_error *create(const char *path, int *fd)
{
	SM_TRY_ALLOC(path);
	*fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return *fd < 0 ? sm_error_system(errno, "cannot create %s", path) : NULL;
}

static struct sm_error *write_text(const char *path, const struct sm_buf *text)
{
	SM_AUTO_CLOSE int fd = -1;

	SM_TRY(create(path, &fd));
	return sm_file_write_all(fd, path, sm_buf_text(text), text->size);
}

static struct sm_error *write_core(const struct copy *copy, const char *path)
{
	SM_AUTO_CLOSE int fd = -1;
	SM_SCOPED(sm_buf) head = { 0 };
	Elf64_Ehdr header = copy->header;
	uint64_t start = (sizeof(header) + copy->texts.count * sizeof(Elf64_Phdr) + PAGE - 1) / PAGE * PAGE,
		 offset = start;
	uint8_t page[PAGE];

	header.e_phoff = sizeof(header);
	header.e_phnum = (uint16_t)copy->texts.count;
	sm_buf_add(&head, &header, sizeof(header));
	sm_vec_each (text, &copy->texts) {
		Elf64_Phdr stored = *text;

		stored.p_offset = offset;
		stored.p_paddr = 0;
		offset += text->p_filesz;
		sm_buf_add(&head, &stored, sizeof(stored));
	}
	sm_buf_repeat(&head, 0, start - head.size);
	SM_TRY(sm_buf_check(&head));
	SM_TRY(create(path, &fd));
	SM_TRY(sm_file_write_all(fd, path, head.data, head.size));
	sm_vec_each (text, &copy->texts) {
		for (uint64_t done = 0; done < text->p_filesz; done += PAGE) {
			size_t size = SM_MIN(PAGE, text->p_filesz - done);

			SM_TRY(read_at(copy, page, size, text->p_paddr + done));
			SM_TRY(sm_file_write_all(fd, path, page, size));
		}
	}
	return NULL;
}

static struct sm_error *copy_into(const char *folder)
{
	SM_SCOPED(copy) copy = { .source = -1 };
	SM_SCOPED(sm_arena) arena = { 0 };
	SM_SCOPED(sm_buf) modules = { 0 };
	const char *directory = sm_arena_printf(&arena, "%s/kcore_dir", folder);

	SM_TRY_ALLOC(directory);
	SM_TRY(open_source(&copy));
	/* A kernel without modules has no such file. */
	sm_error_free(sm_file_read("/proc/modules", &modules));
	if (mkdir(directory, 0700))
		return sm_error_system(errno, "cannot create %s", directory);
	SM_TRY(write_text(sm_arena_printf(&arena, "%s/kallsyms", directory), &copy.kallsyms));
	SM_TRY(write_text(sm_arena_printf(&arena, "%s/modules", directory), &modules));
	return write_core(&copy, sm_arena_printf(&arena, "%s/kcore", directory));
}

/* Removes only what a recording consists of, so a directory that holds anything else stays. */
static void remove_recording(const char *path)
{
	static const char *const files[] = { "kcore_dir/kcore", "kcore_dir/kallsyms", "kcore_dir/modules", "data" };
	SM_AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	for (size_t i = 0; folder >= 0 && i < SM_COUNT(files); i++)
		unlinkat(folder, files[i], 0);
	if (folder >= 0)
		unlinkat(folder, "kcore_dir", AT_REMOVEDIR);
	remove(path);
}

static bool is_replaceable(struct sm_arena *arena, const char *path)
{
	const char *copy = sm_arena_printf(arena, "%s/kcore_dir", path);
	struct stat status;

	return lstat(path, &status) || S_ISREG(status.st_mode) ||
	       (S_ISDIR(status.st_mode) && copy && !lstat(copy, &status));
}

struct sm_error *sm_kcore_folder_make(const char *path, struct sm_kcore_folder *folder)
{
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		length--;
	SM_TRY_ALLOC(path = folder->path = sm_arena_copy(&folder->arena, path, length));
	if (!strcmp(path, "-") || !is_replaceable(&folder->arena, path))
		return sm_error_new(SM_ERROR_USAGE, "--kcore writes a directory, which cannot take the place of %s",
				    path);

	char *temporary =
		sm_arena_printf(&folder->arena, "%.*s.stackmeter-XXXXXX", (int)(sm_basename(path) - path), path);
	SM_TRY_ALLOC(temporary);
	if (!mkdtemp(temporary))
		return sm_error_system(errno, "cannot write %s", path);
	folder->temporary = temporary;
	SM_TRY_ALLOC(folder->data_path = sm_arena_printf(&folder->arena, "%s/data", temporary));
	return copy_into(temporary);
}

struct sm_error *sm_kcore_folder_publish(struct sm_kcore_folder *folder)
{
	if (!folder->temporary)
		return NULL;

	const char *old = sm_arena_printf(&folder->arena, "%s.old", folder->path);
	SM_TRY_ALLOC(old);
	if (!access(folder->path, F_OK)) {
		if (is_replaceable(&folder->arena, old))
			remove_recording(old);
		if (rename(folder->path, old))
			return sm_error_system(errno, "cannot keep the existing %s as %s", folder->path, old);
	}
	if (rename(folder->temporary, folder->path))
		return sm_error_system(errno, "cannot write %s", folder->path);
	folder->temporary = NULL;
	return NULL;
}

void sm_kcore_folder_clear(struct sm_kcore_folder *folder)
{
	if (folder->temporary)
		remove_recording(folder->temporary);
	sm_arena_clear(&folder->arena);
}
