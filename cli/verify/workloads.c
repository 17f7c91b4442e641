#include "verify/workloads.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/hash.h"
#include "pmu/kernel.h"

enum { MILLISECOND = 1000000, LOOP_LENGTH = 32 };

/* Profiles are judged by these names, so they are exported, to outlast stripping, and left as they are written. */
#if defined(__clang__)
#define MEASURED __attribute__((noinline, disable_tail_calls, no_sanitize("address", "undefined")))
#else
#define MEASURED __attribute__((noipa, no_sanitize("address", "undefined")))
#endif

MEASURED void verify_fast(long laps);
MEASURED void verify_slow(long laps);
MEASURED void verify_dense(volatile char *pages, size_t count, uint64_t duration);
MEASURED void verify_sparse(volatile char *pages, size_t count, uint64_t duration);
MEASURED long verify_callee(long depth);
MEASURED void verify_caller(void);

/* Each lap of both loops is LOOP_LENGTH instructions. The slow one enters the kernel. */
#if defined(__x86_64__)
void verify_fast(long laps)
{
	__asm__ volatile("1: .rept 30; nop; .endr; dec %0; jnz 1b" : "+r"(laps)::"cc");
}

void verify_slow(long laps)
{
	__asm__ volatile("1: .rept 28; nop; .endr; mov %1, %%eax; syscall; dec %0; jnz 1b"
			 : "+b"(laps)
			 : "i"(SYS_getppid)
			 : "rax", "rcx", "r11", "cc");
}
#else
void verify_fast(long laps)
{
	__asm__ volatile("1: .rept 30; nop; .endr; subs %0, %0, 1; b.ne 1b" : "+r"(laps)::"cc");
}

void verify_slow(long laps)
{
	__asm__ volatile("mov x9, %0; 1: .rept 28; nop; .endr; mov x8, %1; svc 0; subs x9, x9, 1; b.ne 1b"
			 :
			 : "r"(laps), "i"(SYS_getppid)
			 : "x0", "x8", "x9", "cc");
}
#endif

static inline __attribute__((always_inline)) void touch(volatile char *pages, size_t count, uint64_t duration)
{
	uint64_t start = duration ? sm_monotonic_ns() : 0;

	for (size_t page = 0; page < count; page++) {
		pages[page * (size_t)getpagesize()] = 1;
		while (duration && sm_monotonic_ns() < start + duration * (page + 1) / count)
			continue;
	}
}

void verify_dense(volatile char *pages, size_t count, uint64_t duration)
{
	touch(pages, count, duration);
}

void verify_sparse(volatile char *pages, size_t count, uint64_t duration)
{
	touch(pages, count, duration);
}

/* Memory whose pages each fault once, and again after they are given back. */
static char *small_pages(size_t count)
{
	size_t size = count * (size_t)getpagesize();
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return NULL;
	madvise(pages, size, MADV_NOHUGEPAGE);
	return pages;
}

static void give_back(char *pages, size_t count)
{
	madvise(pages, count * (size_t)getpagesize(), MADV_DONTNEED);
}

static bool run_nothing(void)
{
	return true;
}

static bool run_counted(void)
{
	enum { AT_ONCE = 500 };
	char *pages = small_pages(AT_ONCE);

	for (int done = 0; pages && done < VERIFY_FAULTS; done += AT_ONCE) {
		verify_dense(pages, AT_ONCE, 0);
		give_back(pages, AT_ONCE);
	}
	verify_fast(VERIFY_INSTRUCTIONS / LOOP_LENGTH);
	return pages;
}

static bool run_mixed(void)
{
	enum { SIZE = 64 << 20, DURATION = 400 * MILLISECOND };
	volatile char *memory = small_pages(SIZE / (size_t)getpagesize());
	uint64_t end = sm_monotonic_ns() + DURATION, random = 1;

	while (memory && sm_monotonic_ns() < end) {
		for (int step = 0; step < 10000; step++) {
			random = random * 6364136223846793005ULL + 1442695040888963407ULL;
			if (random >> 63)
				memory[(random >> 32) % SIZE]++;
		}
	}
	return memory;
}

/* Rounds of one length could keep in step with a period for long, and fail a machine that is right. */
static bool run_phases(void)
{
	enum { LAPS = 40000, SPREAD = LAPS / 5, DURATION = 1500 * MILLISECOND };

	for (uint64_t end = sm_monotonic_ns() + DURATION, round = 0; sm_monotonic_ns() < end; round++) {
		unsigned laps = LAPS - SPREAD + (unsigned)(sm_hash_pair(round, 1) % (2 * SPREAD + 1));

		verify_fast(laps);
		verify_slow(laps);
	}
	return true;
}

static bool run_faults(void)
{
	enum {
		SPARSE = 25,
		DENSE = SPARSE * VERIFY_FAULT_CONTRAST,
		PHASE = 2 * MILLISECOND,
		DURATION = 1200 * MILLISECOND
	};
	char *pages = small_pages(DENSE);

	for (uint64_t end = sm_monotonic_ns() + DURATION; pages && sm_monotonic_ns() < end;) {
		verify_dense(pages, DENSE, 0);
		give_back(pages, DENSE);
		verify_sparse(pages, SPARSE, PHASE);
		give_back(pages, SPARSE);
	}
	return pages;
}

static void *live_briefly(void *unused)
{
	for (uint64_t end = sm_monotonic_ns() + MILLISECOND / 2; sm_monotonic_ns() < end;)
		verify_fast(100);
	return unused;
}

static bool run_threads(void)
{
	for (int started = 0; started < 600; started++) {
		pthread_t thread;

		errno = pthread_create(&thread, NULL, live_briefly, NULL);
		if (errno)
			return false;
		pthread_join(thread, NULL);
	}
	return true;
}

long verify_callee(long depth)
{
	volatile long kept = depth;

	return depth ? verify_callee(depth - 1) + kept : 0;
}

void verify_caller(void)
{
	for (uint64_t end = sm_monotonic_ns() + 300 * MILLISECOND; sm_monotonic_ns() < end;)
		for (int call = 0; call < 10000; call++)
			verify_callee(4);
}

static bool run_calls(void)
{
	verify_caller();
	return true;
}

struct sm_error *verify_run_workload(const char *name)
{
	static const struct {
		const char *name;
		bool (*run)(void);
	} workloads[] = { { "nothing", run_nothing }, { "counted", run_counted }, { "mixed", run_mixed },
			  { "phases", run_phases },   { "faults", run_faults },	  { "threads", run_threads },
			  { "calls", run_calls } };

	for (size_t i = 0; i < SM_COUNT(workloads); i++)
		if (!strcmp(name, workloads[i].name))
			return workloads[i].run() ? NULL : sm_error_system(errno, "the workload %s failed", name);
	return sm_error_new(SM_ERROR_USAGE, "there is no workload '%s'", name);
}
