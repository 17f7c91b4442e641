/* Spends half of each lap in each of two functions, in step with the clock: lockstep MICROSECONDS LAPS */
#include <stdlib.h>
#include <time.h>

static long long lap;

static inline __attribute__((always_inline)) int half(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (now.tv_sec * 1000000000LL + now.tv_nsec) % lap >= lap / 2;
}

/* Most time goes here and not to reading the clock, whose frames may hide their caller. */
static inline __attribute__((always_inline)) void dawdle(void)
{
	for (volatile int i = 0; i < 1000; i++) {
	}
}

__attribute__((noinline)) void first_half(void)
{
	while (!half())
		dawdle();
}

__attribute__((noinline)) void second_half(void)
{
	while (half())
		dawdle();
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	lap = atoll(argv[1]) * 1000;
	for (int laps = atoi(argv[2]); laps > 0; laps--) {
		first_half();
		second_half();
	}
	return 0;
}
