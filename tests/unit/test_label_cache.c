#include "unit.h"

#include "region/label_cache.h"

/* Each label is in a block of its own size, so that the sanitizer sees a read past either end. */
static uint64_t *claim(struct sm_label_cache *cache, size_t size, size_t changed)
{
	SM_AUTO_FREE char *text = calloc(size + 1, 1);

	memset(text, 'a', size);
	if (changed < size)
		text[changed] = 'b';
	return sm_label_cache_claim(cache, text, size);
}

UNIT_TEST(labels_that_differ_in_one_byte_or_in_length_never_share_an_id)
{
	struct sm_label_cache cache = { 0 };

	for (size_t size = 0; size <= SM_CACHED_LABEL_MAX; size++) {
		for (size_t changed = 0; changed <= size; changed++) {
			uint64_t *id = claim(&cache, size, changed);

			assert_int_equal(*id, 0);
			*id = 1;
			assert_int_equal(*claim(&cache, size, changed), 1);
		}
	}
}

UNIT_SUITE("label_cache", cmocka_unit_test(labels_that_differ_in_one_byte_or_in_length_never_share_an_id))
