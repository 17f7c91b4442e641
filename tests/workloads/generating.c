/* Runs x86-64 code with no frame pointer, and logs it in a jitdump: generating rules|bytes|nothing|python */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PUT(type, ...) fwrite((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, dump)

/* sub $24, %rsp; call *%rdi; add $24, %rsp; ret */
static const unsigned char code[16] = { 0x48, 0x83, 0xec, 24, 0xff, 0xd7, 0x48, 0x83, 0xc4, 24, 0xc3 };
static volatile long sink;
static FILE *dump;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

/* A CIE, an FDE, their end and an index, laid out as if they followed the code. */
static void log_rules(void)
{
	PUT(uint32_t, 4, 40 + 72);
	PUT(uint64_t, now(), 72, 20, 72);
	PUT(uint32_t, 20, 0);
	fwrite("\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0", 16, 1, dump);
	PUT(int32_t, 20, 28, -(16 + 32), 11);
	fwrite("\0\x44\x0e\x20\x46\x0e\x08\0", 8, 1, dump);
	PUT(int32_t, 0, 0x3b031b01, -(52 + 4), 1, -(16 + 52), -(52 - 24));
}

static void log_code(uintptr_t address, size_t bytes)
{
	PUT(uint32_t, 0, 56 + sizeof("generated") + bytes);
	PUT(uint64_t, now());
	PUT(uint32_t, getpid(), getpid());
	PUT(uint64_t, address, address, sizeof(code), address);
	fwrite("generated", sizeof("generated"), 1, dump);
	fwrite(code, bytes, 1, dump);
	fflush(dump);
}

__attribute__((noinline)) static void spin(void)
{
	for (long i = 0; i < 100000000; i++)
		sink = i;
}

__attribute__((noinline, noclone)) static void enter(void *generated)
{
	((void (*)(void (*)(void)))generated)(spin);
	sink++;
}

__attribute__((noinline)) static void interpret(void) __asm__("_PyEval_EvalFrameDefault");
static void interpret(void)
{
	spin();
	sink++;
}

/* CPython 3.12's trampoline, which is in no jitdump. */
__attribute__((noinline)) static int act_as_python(void *page)
{
	static const unsigned char trampoline[] = { 0x48, 0x83, 0xec, 8, 0xff, 0xd7, 0x48, 0x83, 0xc4, 8, 0xc3 };

	((void (*)(void (*)(void)))memcpy(page, trampoline, sizeof(trampoline)))(interpret);
	return sink < 0;
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), name[32];

	if (!strcmp(argv[1], "python"))
		return act_as_python(page);
	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	dump = fopen(name, "w+");
	PUT(uint32_t, 0x4a695444, 1, 40, 62, 0, getpid());
	PUT(uint64_t, now(), 0);
	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return 1;
	/* Each piece is logged after a recorder may have read the file. */
	for (char *at = page; at < page + 3 * sizeof(code); at += sizeof(code)) {
		if (!strcmp(argv[1], "rules"))
			log_rules();
		log_code((uintptr_t)memcpy(at, code, sizeof(code)), strcmp(argv[1], "bytes") ? 0 : sizeof(code));
		enter(at);
		usleep(100000);
	}
	return 0;
}
