/* Has exactly PAGES page faults in touch(), all on one line. */
#include <sys/mman.h>
#include <unistd.h>

#ifndef PAGES
#define PAGES 100
#endif

static __attribute__((noinline)) void touch(volatile char *memory, long page_size)
{
	for (long page = 0; page < PAGES; page++)
		memory[page * page_size] = 1;
}

int main(void)
{
	long page_size = sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(memory, PAGES * page_size, MADV_NOHUGEPAGE);
	touch(memory, page_size);
	return 0;
}
