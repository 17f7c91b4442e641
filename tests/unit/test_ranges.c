#include "base/hash.h"
#include "object/ranges.h"
#include "unit.h"

static void check_address(const struct sm_ranges *ranges, const struct sm_range *added, size_t count, uint64_t address)
{
	const struct sm_range *found = sm_ranges_find(ranges, address);
	size_t wanted = 0;

	for (size_t i = 0; i < count; i++)
		wanted += address - added[i].start < added[i].size;
	for (; found; wanted--) {
		const struct sm_range *next = sm_ranges_next(ranges, found, address);

		assert_true(address - added[found->value].start < added[found->value].size);
		assert_true(!next || next->start < found->start ||
			    (next->start == found->start && next->value < found->value));
		found = next;
	}
	assert_int_equal(wanted, 0);
}

UNIT_TEST(every_range_at_an_address_is_found_innermost_first)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		SM_SCOPED(sm_ranges) ranges = { 0 };
		struct sm_range added[100];
		size_t count = seed % SM_COUNT(added);

		for (uint32_t i = 0; i < count; i++) {
			uint64_t random = sm_hash_pair(seed, i);

			added[i] = (struct sm_range){ (random & 3) << seed % 63 | (random >> 8) % 300,
						      (uint32_t)(random >> 32) % (i % 9 ? 12 : 200), i };
			assert_ok(sm_ranges_add(&ranges, added[i].start, added[i].size, i));
		}
		assert_ok(sm_ranges_finish(&ranges));
		check_address(&ranges, added, count, 0);
		for (size_t i = 0; i < count; i++) {
			check_address(&ranges, added, count, added[i].start);
			check_address(&ranges, added, count, added[i].start + added[i].size);
		}
	}
}

UNIT_SUITE("ranges", cmocka_unit_test(every_range_at_an_address_is_found_innermost_first))
