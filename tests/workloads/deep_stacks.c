/*
 * Stacks that a copy cannot hold. "wide": a frame of 100 KB lies between main() and the work. "twins": two callers with
 * frames of one size take turns over a recursion whose depth rises and falls, and each has a leaf of its own.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noipa))

static volatile unsigned long sink;

KEPT static void spin(long laps)
{
	for (long i = 0; i < laps; i++)
		sink = sink * 31 + 1;
}

KEPT static void wide(long laps)
{
	volatile char secret[100000];

	for (size_t i = 0; i < 64; i++)
		secret[i] = (char)('a' + i % 16);
	spin(laps);
	sink += (unsigned long)secret[1];
}

KEPT static void *narrow_then_wide(void *laps)
{
	spin((long)laps / 4);
	wide((long)laps);
	sink++;
	return NULL;
}

static void (*volatile leaf)(void);

KEPT static void descend(int depth)
{
	volatile char room[200] = { 0 };

	if (depth)
		descend(depth - 1);
	else
		leaf();
	sink += (unsigned long)room[0];
}

#define TWIN(name)                                            \
	KEPT static void leaf_of_##name(void)                 \
	{                                                     \
		spin(1000000);                                \
		sink++;                                       \
	}                                                     \
	KEPT static void name(void)                           \
	{                                                     \
		leaf = leaf_of_##name;                        \
		for (int depth = 0; depth < 600; depth += 20) \
			descend(depth);                       \
	}
TWIN(left)
TWIN(right)

int main(int argc, char **argv)
{
	long laps = argc > 2 ? atol(argv[2]) : 60000000;
	pthread_t thread;

	if (argc > 1 && !strcmp(argv[1], "twins")) {
		for (int round = 0; round < 2; round++) {
			left();
			right();
		}
		return 0;
	}
	narrow_then_wide((void *)laps);
	return pthread_create(&thread, NULL, narrow_then_wide, (void *)laps) || pthread_join(thread, NULL);
}
