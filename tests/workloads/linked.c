/* Traced from the dynamic linker's first instruction on: lazy binding, callbacks from libc, and vector string code. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

int main(void)
{
	static char words[24][32];

	for (int i = 0; i < 24; i++)
		snprintf(words[i], sizeof(words[i]), "%x %g", i * 7919 % 101, i / 3.0);
	qsort(words, 24, sizeof(words[0]), compare);
	return !words[0][0];
}
