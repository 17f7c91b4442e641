#include "base/bytes.h"
#include "unit.h"

enum { LONGEST = 300 };

UNIT_TEST(a_difference_is_found_at_any_place)
{
	for (size_t size = 1; size <= LONGEST; size += 13) {
		SM_AUTO_FREE char *a = calloc(size, 1), *b = calloc(size, 1);

		assert_true(a && b);
		assert_int_equal(sm_bytes_same_after(a, b, size), size);
		assert_int_equal(sm_bytes_same_before(a + size, b + size, size), size);
		for (size_t at = 0; at < size; b[at++] = 0) {
			b[at] = (char)(1 << at % 8);
			assert_int_equal(sm_bytes_same_after(a, b, size), at);
			assert_int_equal(sm_bytes_same_before(a + size, b + size, size), size - at - 1);
		}
	}
}

UNIT_TEST(an_empty_line_is_found_at_any_place)
{
	for (size_t size = 2; size <= LONGEST; size += 7) {
		SM_AUTO_FREE char *text = malloc(size);

		assert_non_null(text);
		for (size_t at = 0; at < size; at++)
			text[at] = at % 2 ? 'x' : '\n';
		assert_null(sm_bytes_find_empty_line(text, text + size));
		for (size_t at = 1; at < size; at++) {
			memset(text, 'x', size);
			text[at - 1] = text[at] = '\n';
			assert_ptr_equal(sm_bytes_find_empty_line(text, text + size), text + at);
		}
	}
}

UNIT_SUITE("bytes", cmocka_unit_test(a_difference_is_found_at_any_place),
	   cmocka_unit_test(an_empty_line_is_found_at_any_place))
