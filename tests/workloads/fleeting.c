/*
 * Threads that are too short to sample, and what new threads do first. Each mode prints the CPU time of the
 * process and of its first thread, in nanoseconds.
 *
 *   fleeting short THREADS MICROSECONDS MAIN_MILLISECONDS   threads called "brief" spin in work(), as main does
 *   fleeting sleeper THREADS MICROSECONDS MILLISECONDS      the same beside "sleeper", which spins so long, then sleeps
 *   fleeting first THREADS FIRST_FAULTS LATER_FAULTS        each faults in first(), then in later(), as main has
 *   fleeting phases MICROSECONDS LAPS DENSE SPARSE          dense() and sparse() take turns, with so many faults each
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, AT_ONCE = 2 };

#define FLAT static inline __attribute__((always_inline))

static long arguments[4];

FLAT long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

FLAT void spin_until(clockid_t clock, long long end)
{
	while (now(clock) < end)
		for (volatile int i = 0; i < 5000; i++) {
		}
}

/* Spreads the faults over at least @nanoseconds. */
FLAT void fault(long pages, long nanoseconds)
{
	char *memory = mmap(NULL, pages * PAGE + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long long start = now(CLOCK_MONOTONIC);

	madvise(memory, pages * PAGE, MADV_NOHUGEPAGE);
	for (long page = 0; page < pages; page++) {
		((volatile char *)memory)[page * PAGE] = 1;
		while (now(CLOCK_MONOTONIC) < start + nanoseconds * (page + 1) / pages) {
		}
	}
	munmap(memory, pages * PAGE + 1);
}

__attribute__((noinline)) void work(long microseconds)
{
	spin_until(CLOCK_THREAD_CPUTIME_ID, now(CLOCK_THREAD_CPUTIME_ID) + microseconds * 1000);
}

#define FAULTER(name)                                                     \
	__attribute__((noinline)) void name(long pages, long nanoseconds) \
	{                                                                 \
		fault(pages, nanoseconds);                                \
	}

FAULTER(first)
FAULTER(later)
FAULTER(dense)
FAULTER(sparse)

static void *brief(void *unused)
{
	prctl(PR_SET_NAME, "brief");
	work(arguments[1]);
	return unused;
}

static void *sleeper(void *unused)
{
	work(arguments[2] * 1000);
	prctl(PR_SET_NAME, "sleeper");
	pause();
	return unused;
}

static void *starter(void *unused)
{
	first(arguments[1], 0);
	later(arguments[2], 0);
	return unused;
}

static void run_threads(void *(*body)(void *))
{
	pthread_t threads[AT_ONCE];

	for (long started = 0; started < arguments[0]; started += AT_ONCE) {
		for (int i = 0; i < AT_ONCE; i++)
			pthread_create(&threads[i], NULL, body, NULL);
		for (int i = 0; i < AT_ONCE; i++)
			pthread_join(threads[i], NULL);
	}
}

int main(int argc, char **argv)
{
	for (int i = 2; i < argc && i < 6; i++)
		arguments[i - 2] = atol(argv[i]);
	if (argc > 1 && !strcmp(argv[1], "short")) {
		run_threads(brief);
		work(arguments[2] * 1000);
	} else if (argc > 1 && !strcmp(argv[1], "sleeper")) {
		pthread_create(&(pthread_t){ 0 }, NULL, sleeper, NULL);
		run_threads(brief);
	} else if (argc > 1 && !strcmp(argv[1], "first")) {
		later(20000, 0);
		run_threads(starter);
	} else {
		for (long lap = 0; lap < arguments[1]; lap++) {
			dense(arguments[2], arguments[0] * 1000);
			sparse(arguments[3], arguments[0] * 1000);
		}
	}
	fprintf(stderr, "process %lld main %lld\n", now(CLOCK_PROCESS_CPUTIME_ID), now(CLOCK_THREAD_CPUTIME_ID));
	return 0;
}
