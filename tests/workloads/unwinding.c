/* Spends its time where unwinding is hard: unwinding signal|vdso|plt|aligned|deep|generated|bare */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define KEEP __attribute__((noinline, used))
#define STAY() __asm__ volatile("" ::: "memory") /* after a call, so that it is no tail call */

int toascii(int c); /* not the macro */

enum { TURNS = 100000000 };

static volatile long sink;

KEEP static void spin(long turns)
{
	for (long i = 0; i < turns; i++)
		sink = i;
}

KEEP static void handler(int number)
{
	spin(TURNS + number);
	STAY();
}

KEEP static void interrupted(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	STAY();
}

KEEP static void ask_time(void)
{
	struct timespec now;

	for (long i = 0; i < TURNS / 50; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP static void through_plt(void)
{
	for (long i = 0; i < TURNS / 4; i++)
		sink = toascii((int)i);
}

KEEP static void aligned(size_t size)
{
	_Alignas(128) volatile char fixed[128];
	volatile char *growing = __builtin_alloca(size);

	fixed[0] = growing[0] = 1;
	spin(TURNS + fixed[0]);
	STAY();
}

KEEP static void deep(int depth)
{
	volatile char room[512];

	room[0] = 0;
	if (depth)
		deep(depth - 1);
	else
		spin(TURNS + room[0]);
	STAY();
}

/* x86-64 code with a frame pointer and no unwind rules, which calls its second argument. */
KEEP static void generated(void)
{
	static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	((void (*)(long, void (*)(long)))memcpy(page, code, sizeof(code)))(TURNS, spin);
	STAY();
}

/* x86-64 code with no unwind rules, which counts down with a zero where the frame pointer would be. */
KEEP static void bare(void)
{
	static const unsigned char code[] = { 0x55, 0x31, 0xed, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	((void (*)(long))memcpy(page, code, sizeof(code)))(TURNS);
	STAY();
}

int main(int argc, char **argv)
{
	const char *what = argc > 1 ? argv[1] : "";

	if (!strcmp(what, "signal"))
		interrupted();
	else if (!strcmp(what, "vdso"))
		ask_time();
	else if (!strcmp(what, "plt"))
		through_plt();
	else if (!strcmp(what, "aligned"))
		aligned(strlen(what));
	else if (!strcmp(what, "deep"))
		deep(100);
	else if (!strcmp(what, "bare"))
		bare();
	else
		generated();
	STAY();
	return 0;
}
