/* Spends its time in calls that are inlined two deep, in libc through the PLT, and in the vdso.
 *   inlined [ROUNDS] */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define INLINED static inline __attribute__((always_inline))

static char text[64] = "some text";
static volatile unsigned long sink;

INLINED unsigned long scramble(unsigned long x)
{
	return (x * 6364136223846793005ULL + 1) % 1000003; /* the hot line */
}

INLINED unsigned long mix(unsigned long x)
{
	for (int i = 0; i < 100; i++)
		x = scramble(x);
	return x;
}

__attribute__((noinline)) unsigned long churn(unsigned long x)
{
	x = mix(x);
	sink = x;
	return x;
}

__attribute__((noinline)) static void call_library(void)
{
	struct timespec now;

	text[sink % 8] = 'x';
	sink = strlen(text);
	clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, char **argv)
{
	for (long rounds = argc > 1 ? atol(argv[1]) : 400000; rounds--;) {
		churn(sink);
		call_library();
	}
	return 0;
}
