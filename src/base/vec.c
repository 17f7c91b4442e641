#include "base/vec.h"

#include "base/memory.h"

struct sm_error *sm_vec_grow(void *items_at, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = SM_MAX(wanted, SM_MAX(*capacity * 2, 8));
	void *items;

	memcpy(&items, items_at, sizeof(items));
	items = reallocarray(items, grown, item_size);
	SM_TRY_ALLOC(items);
	sm_prefer_huge_pages(items, grown * item_size);
	memcpy(items_at, &items, sizeof(items));
	*capacity = grown;
	return NULL;
}

struct sm_error *sm_vec_set_count(void *items_at, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
	if (wanted > *capacity)
		SM_TRY(sm_vec_grow(items_at, capacity, wanted, item_size));
	if (wanted > *count) {
		char *items;

		memcpy(&items, items_at, sizeof(items));
		memset(items + *count * item_size, 0, (wanted - *count) * item_size);
	}
	*count = wanted;
	return NULL;
}
