/*
 * For the emulated x86 machine: two threads whose loads and stores have a known source.
 *
 *   queue.produced, queue.consumed   one thread each, on one line    a modified line    200 cycles
 *   total                            both threads                    a modified line    100 cycles
 *   table[]                          both threads                    DRAM               300 cycles
 *
 * usage: sharing ROUNDS
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>

#include "../tools/x86-vm/script.h"

#ifndef FIELD
#define FIELD
#endif
#define ON_A_LINE __attribute__((aligned(64)))

enum { HIT_MODIFIED = 7, DRAM = 0xa, STEPS = 10000 };

volatile struct queue {
	FIELD long produced;
	FIELD long consumed;
} queue ON_A_LINE;
volatile long total ON_A_LINE;
volatile long table[1 << 12] ON_A_LINE;
static int rounds;

/* The script belongs to the CPU, so a thread that is preempted within a function has the other's until its next. */
#define TOUCH(name, place, source, latency)            \
	__attribute__((noinline)) void name(int round) \
	{                                              \
		pmu_access(&(place), source, latency); \
		for (int i = 0; i < STEPS; i++)        \
			place += round;                \
		pmu_access(0, 0, 0);                   \
	}

TOUCH(produce, queue.produced, HIT_MODIFIED, 200)
TOUCH(consume, queue.consumed, HIT_MODIFIED, 200)
TOUCH(count, total, HIT_MODIFIED, 100)
TOUCH(scan, table[round * 8 % (1 << 12)], DRAM, 300)

static void *work(void *is_consumer)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(!!is_consumer, &cpus); /* if there are two */
	sched_setaffinity(0, sizeof(cpus), &cpus);
	pthread_setname_np(pthread_self(), is_consumer ? "consumer" : "producer");
	/* Loads, then stores, under the numbers of the large cores and of the small. */
	pmu_rate(PMU_EVENT(0xcd, 1, 0), 64), pmu_rate(PMU_EVENT(0xd0, 5, 0), 64);
	pmu_rate(PMU_EVENT(0xd0, 0x82, 0), 256), pmu_rate(PMU_EVENT(0xcd, 2, 0), 256);
	pmu_rate(PMU_EVENT(0xd0, 6, 0), 256);
	for (int round = 0; round < rounds; round++) {
		(is_consumer ? consume : produce)(round);
		count(round);
		scan(round);
	}
	return NULL;
}

int main(int count, char **words)
{
	pthread_t consumer;

	rounds = count > 1 ? atoi(words[1]) : 1;
	pthread_create(&consumer, NULL, work, &consumer);
	work(NULL);
	return pthread_join(consumer, NULL);
}
