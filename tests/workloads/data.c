/*
 * Touches each page of its data once, so that the page faults of each variable and field are known. It stays below a
 * thousand faults.
 *
 *   stats.hits, stats.misses, stats.inner.late   1 each    struct node.key        200
 *   table[].id                                   100       double[] via weights   150
 *   grid[]                                       30        struct item.count      60, through another pointer
 *   [stack]                                      2 x 50    [heap]                 2 x 40, by code with no types
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define ALONE __attribute__((noinline))
#define ON_A_PAGE __attribute__((aligned(PAGE)))

enum { PAGE = 4096 };

struct node {
	struct node *next;
	long key;
	char rest[PAGE - 16];
};

struct item {
	char name[24];
	int count;
	char rest[PAGE - 28];
};

struct shelf {
	long size;
	struct item *items;
};

struct stats {
	long hits;
	char gap[PAGE - 8];
	long misses;
	struct {
		char early[PAGE];
		int late;
	} inner;
	char rest[PAGE];
} stats ON_A_PAGE;

struct row {
	long id;
	char body[PAGE - 8];
} table[100] ON_A_PAGE;

int grid[30][PAGE / sizeof(int)] ON_A_PAGE;

ALONE void touch_globals(void)
{
	stats.hits = stats.misses = stats.inner.late = 1;
	for (int i = 0; i < 100; i++)
		table[i].id = i;
	for (int i = 0; i < 30; i++)
		grid[i][i] = i;
}

ALONE void set_key(struct node *node, long key)
{
	node->key = key;
}

ALONE void insert(struct node *nodes, int count)
{
	for (int i = 0; i < count; i++)
		set_key(nodes + i, i);
}

ALONE void rebuild(struct node *nodes, int count)
{
	for (int i = count; i--;)
		set_key(nodes + i, i);
	__asm__ volatile("");
}

ALONE void fill(double *weights, long count)
{
	for (long i = 0; i < count; i += PAGE / sizeof(double))
		weights[i] = (double)i;
}

ALONE void restock(struct shelf *shelf)
{
	for (long i = 0; i < shelf->size; i++)
		shelf->items[i].count = 7;
}

ALONE void scribble(unsigned long address, int pages)
{
	for (int i = 0; i < pages; i++)
		*(volatile char *)(address + (unsigned long)i * PAGE) = 1;
}

ALONE void *use_stack_and_heap(void *unused)
{
	char local[54 * PAGE];

	scribble((unsigned long)local + PAGE, 50);
	for (int i = 0; i < 2; i++)
		scribble((unsigned long)malloc(24 * PAGE), 21);
	return unused;
}

static void *fresh(int pages)
{
	return mmap(NULL, (size_t)pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(void)
{
	struct shelf shelf = { 60, fresh(60) };
	pthread_t thread;

	touch_globals();
	insert(fresh(150), 150);
	rebuild(fresh(50), 50);
	fill(fresh(150), 150 * PAGE / sizeof(double));
	restock(&shelf);
	use_stack_and_heap(NULL);
	return pthread_create(&thread, NULL, use_stack_and_heap, NULL) || pthread_join(thread, NULL);
}
