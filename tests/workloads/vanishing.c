/*
 * Runs code whose file or perf map is out of reach afterwards. Usage: vanishing MODE MILLISECONDS [LIBRARY]
 * It prints a line once that code is in place. Built with -DPLUGIN, this is the library.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

typedef void spinner(long rounds);

enum { PAGE = 4096, RWX = PROT_READ | PROT_WRITE | PROT_EXEC };

static volatile unsigned long sink;

#ifdef PLUGIN
void plugin_spin(long rounds)
#else
__attribute__((noinline, section("hot"), aligned(PAGE))) static void own_spin(long rounds)
#endif
{
	while (rounds--)
		sink = sink * 31 + 1;
}

#ifndef PLUGIN
/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
static uint8_t code_buffer[PAGE] __attribute__((aligned(PAGE)));
static char written[64];

static int fill(int fd, const char *path)
{
	if (sendfile(fd, open(path, O_RDONLY), NULL, 1 << 30) <= 0)
		exit(3);
	return fd;
}

static spinner *load(const char *path, void **library)
{
	return (*library = dlopen(path, RTLD_NOW)) ? (spinner *)dlsym(*library, "plugin_spin") : NULL;
}

static spinner *load_descriptor(int fd)
{
	char path[32];

	sprintf(path, "/proc/self/fd/%d", fd);
	return load(path, &(void *){ NULL });
}

static void *page_of(void *address)
{
	return (void *)((uintptr_t)address & -(uintptr_t)PAGE);
}

/* What is on that page must not run meanwhile. */
static spinner *remap(spinner *function, int fd)
{
	static uint8_t copy[PAGE];
	void *page = page_of(function);

	memcpy(copy, page, PAGE);
	if (mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED),
		 fd, 0) != page)
		exit(3);
	memcpy(page, copy, PAGE);
	mprotect(page, PAGE, PROT_READ | PROT_EXEC);
	return function;
}

static int sized(int fd)
{
	return ftruncate(fd, PAGE) ? -1 : fd;
}

static void *anonymous(void *at)
{
	return mmap(at, PAGE, RWX, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

static spinner *generate(void *at)
{
	return (spinner *)memcpy(at, loop, sizeof(loop));
}

static spinner *with_map(spinner *code)
{
	sprintf(written, "/tmp/perf-%d.map", getpid());
	dprintf(creat(written, 0644), "%lx %zx generated_loop\n", (unsigned long)code, sizeof(loop));
	return code;
}

static spinner *with_dump(spinner *code)
{
	const char name[] = "generated_loop";
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), EM_X86_64, 0, (uint32_t)getpid() };
	struct {
		uint32_t type, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t mapped, address, code_size, index;
	} record = { 0,
		     sizeof(record) + sizeof(name) + sizeof(loop),
		     1,
		     header[5],
		     header[5],
		     (uintptr_t)code,
		     (uintptr_t)code,
		     sizeof(loop),
		     0 };

	sprintf(written, "/tmp/jit-%d.dump", getpid());

	FILE *dump = fopen(written, "w+");
	fwrite(header, sizeof(header), 1, dump);
	fwrite(&record, sizeof(record), 1, dump);
	fwrite(name, sizeof(name), 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
	fflush(dump);
	return mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) ? code : NULL;
}

static spinner *prepare(const char *mode, const char *plugin)
{
	spinner *function = NULL;
	char unpacked[] = "unpacked-XXXXXX";
	void *library;

	if (!strcmp(mode, "memfd") || !strcmp(mode, "closed-memfd")) {
		int fd = fill(memfd_create("plugin", 0), plugin);

		function = load_descriptor(fd);
		if (*mode == 'c')
			close(fd);
	} else if (!strcmp(mode, "tmpfile")) {
		function = load_descriptor(fill(open(".", O_TMPFILE | O_RDWR, 0700), plugin));
	} else if (!strcmp(mode, "unpacked")) {
		close(fill(mkstemp(unpacked), plugin));
		function = load(realpath(unpacked, NULL), &library);
		unlink(unpacked);
	} else if (!strcmp(mode, "own")) {
		function = own_spin;
	} else if (!strcmp(mode, "remapped")) {
		function = remap(own_spin, -1);
	} else if (!strcmp(mode, "remapped-to-file")) {
		function = remap(own_spin, sized(open(".", O_TMPFILE | O_RDWR, 0700)));
	} else if (!strcmp(mode, "remapped-library")) {
		function = remap(load(plugin, &library), -1);
	} else if (!strcmp(mode, "map")) {
		function = with_map(generate(anonymous(NULL)));
	} else if (!strcmp(mode, "dump")) {
		function = with_dump(generate(anonymous(NULL)));
	} else if (!strcmp(mode, "nameless")) {
		function = generate(anonymous((void *)0x10000000));
	} else if (!strcmp(mode, "jit-in-memfd")) {
		function = with_map(generate(mmap(NULL, PAGE, RWX, MAP_SHARED, sized(memfd_create("plugin", 0)), 0)));
	} else if (!strcmp(mode, "jit-in-bss")) {
		function = mprotect(code_buffer, PAGE, RWX) ? NULL : with_map(generate(code_buffer));
	} else if (!strcmp(mode, "jit-over-library") || !strcmp(mode, "jit-over-loaded-library")) {
		function = load(plugin, &library);
		if (!strstr(mode, "loaded"))
			dlclose(library);
		anonymous(page_of(function));
		with_map(generate(function));
	}
	return function;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	if (!strcmp(argv[1], "fexecve")) {
		argv[1] = "own";
		return fexecve(fill(memfd_create("program", MFD_CLOEXEC), argv[0]), argv, environ);
	}

	spinner *function = prepare(argv[1], argv[3]);
	if (!function)
		return 3;
	dprintf(STDOUT_FILENO, "ready\n");
	while (clock() < atol(argv[2]) * (CLOCKS_PER_SEC / 1000))
		function(2000000);
	if (!getenv("LEAVE_MAP"))
		unlink(written);
	_exit(0); /* a library's destructors may have been overwritten */
}
#endif
