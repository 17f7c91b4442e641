/* A program with a hidden cost, for docs/guides/slow-program.md. -DREUSE fixes it. */
#include <stdio.h>
#include <stdlib.h>

enum { IMAGES = 60, PIXELS = 10 << 20 };

__attribute__((noinline)) static void decode(unsigned *pixels, unsigned seed)
{
	for (unsigned i = 0; i < PIXELS; i++)
		pixels[i] = seed + i;
}

__attribute__((noinline)) static unsigned shrink(const unsigned *pixels)
{
	unsigned sum = 0;

	for (unsigned i = 0; i < PIXELS; i++)
		sum = sum * 31 + pixels[i];
	return sum;
}

int main(void)
{
	unsigned *pixels = NULL, sum = 0;

	for (unsigned image = 0; image < IMAGES; image++) {
		if (!pixels && !(pixels = malloc(PIXELS * sizeof(*pixels))))
			return 1;
		decode(pixels, image);
		sum += shrink(pixels);
#ifndef REUSE
		free(pixels);
		pixels = NULL;
#endif
	}
	free(pixels);
	return printf("%u\n", sum) < 0;
}
