/* Regions whose counts are known. The first argument picks a scene; the environment says what to count, and where. */
#define _GNU_SOURCE
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stackmeter/region.h>

static struct sm_regions *regions;
static long number; /* the second argument */

static void check(struct sm_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", sm_error_message(error));
	sm_error_free(error);
	exit(2);
}

/* Two instructions a turn. */
static void spin(const char *label, long turns)
{
	SM_REGION(regions, label);
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

/* One page fault a page. */
__attribute__((no_sanitize("address"))) static void touch(const char *label, long pages)
{
	long page = getpagesize();
	volatile char *memory =
		mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, (pages + 1) * page, MADV_NOHUGEPAGE);
	sm_region_begin(regions, label);
	for (long i = 0; i < pages; i++)
		memory[i * page] = 1;
	sm_region_end(regions);
	munmap((void *)memory, (pages + 1) * page);
}

struct job {
	const char *name;
	void (*work)(void);
	pthread_t thread;
};

static void *run_job(void *argument)
{
	struct job *job = argument;

	pthread_setname_np(pthread_self(), job->name);
	job->work();
	return NULL;
}

static void start(struct job *job)
{
	pthread_create(&job->thread, NULL, run_job, job);
}

static void on_second_thread(void (*work)(void))
{
	struct job job = { "second", work };

	start(&job);
	pthread_join(job.thread, NULL);
}

static void spins(void)
{
	SM_REGION(regions, "outer");
	spin("before", 1000);
	spin("changed", 5000 + number);
	spin("after", 2000);
	sm_region_begin(regions, "empty");
	sm_region_end(regions);
}

static void scene_spin(void)
{
	spins();
	on_second_thread(spins);
}

static void *spin_without_regions(void *unused)
{
	for (volatile long i = 0; i < 3000000; i++)
		;
	return unused;
}

/* Other events want every counter, for long enough that the kernel rotates them. */
static void scene_crowded(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.config = PERF_COUNT_HW_INSTRUCTIONS,
					.exclude_kernel = 1 };
	pthread_t other;

	for (int i = 0; i < 12; i++)
		if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
			exit(3);
	pthread_create(&other, NULL, spin_without_regions, NULL);
	spin("short", 1);
	spin("long", 20000001);
	pthread_join(other, NULL);
}

/* More regions than a buffer holds, so that writing happens inside "outer". */
static void faults(void)
{
	touch("warm", 1);
	sm_region_begin(regions, "outer");
	touch("hundred", 100);
	for (int i = 0; i < 20000; i++) {
		sm_region_begin(regions, i % 2 ? "odd" : "even");
		sm_region_end(regions);
	}
	for (int i = 0; i < 3; i++)
		touch("seven", 7);
	sm_region_end(regions);
}

static void scene_faults(void)
{
	struct job job = { "second", faults };

	start(&job);
	faults();
	pthread_join(job.thread, NULL);
}

static void many(void)
{
	for (long i = 0; i < number; i++) {
		SM_REGION(regions, "outer");
		SM_REGION_WITH(regions, "inner", i % 2 ? "odd" : "even");
	}
}

static void scene_threads(void)
{
	struct job jobs[] = { { "a", many }, { "b", many }, { "c", many }, { "d", many } };

	for (int i = 0; i < 4; i++)
		start(&jobs[i]);
	for (int i = 0; i < 200; i++)
		check(sm_regions_flush(regions));
	for (int i = 0; i < 4; i++)
		pthread_join(jobs[i].thread, NULL);
}

/* Forks while another thread is busy with regions, and with some of its own unwritten and open. */
static void scene_fork(void)
{
	struct job job = { "busy", many };

	start(&job);
	touch("before", 5);
	for (int i = 0; i < 4; i++) {
		sm_region_begin(regions, "forking");
		pid_t child = fork();
		sm_region_end(regions);
		if (!child) {
			if (i)
				touch("child", 10);
			check(sm_regions_close(regions));
			_exit(0);
		}
		int status;
		if (waitpid(child, &status, 0) != child || status)
			exit(3);
	}
	pthread_join(job.thread, NULL);
}

static void scene_killed(void)
{
	sm_region_begin(regions, "open");
	touch("flushed", 9);
	check(sm_regions_flush(regions));
	touch("lost", 9);
	many();
	raise(SIGKILL);
}

static void late(void)
{
	touch("late", 2);
}

static void scene_exit(void)
{
	sm_region_begin(regions, "open");
	touch("inner", 3);
	exit(0);
}

static void scene_labels(void)
{
	char reused[32];

	for (long i = 0; i < number; i++) {
		snprintf(reused, sizeof(reused), "%ld", i);
		SM_REGION_WITH(regions, "numbered", reused);
	}
	for (int i = 0; i < 3; i++) {
		snprintf(reused, sizeof(reused), "buffer %d", i);
		SM_REGION(regions, reused);
	}
	spin("größe \"q\" \\", 1);
	spin("bad\xff\xfe\x1e\x01", 1);
	spin("", 1);
	spin(NULL, 1);
	SM_REGION_WITH(regions, "arguments", "one", "", "three");
}

static void descend(long depth)
{
	SM_REGION(regions, "level");
	if (depth > 1)
		descend(depth - 1);
}

static void scene_deep(void)
{
	descend(number);
}

static void scene_unbalanced(void)
{
	spin("fine", 1);
	sm_region_end(regions);
}

int main(int argc, char **argv)
{
	static const struct job scenes[] = {
		{ "spin", scene_spin },	    { "crowded", scene_crowded },
		{ "faults", scene_faults }, { "threads", scene_threads },
		{ "fork", scene_fork },	    { "killed", scene_killed },
		{ "exit", scene_exit },	    { "labels", scene_labels },
		{ "deep", scene_deep },	    { "unbalanced", scene_unbalanced },
	};

	number = argc > 2 ? atol(argv[2]) : 0;
	if (!strcmp(argv[1], "exit"))
		atexit(late);
	check(sm_regions_open(NULL, &regions));
	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
		if (!strcmp(argv[1], scenes[i].name))
			scenes[i].work();
	check(sm_regions_close(regions));
	return 0;
}
