#include "base/buf.h"
#include "object/demangle.h"
#include "unit.h"

UNIT_TEST(names_lose_parameters_suffixes_and_hashes)
{
	static const char *const cases[][2] = {
		{ "_ZN4shop6LedgerIlEixERKl", "shop::Ledger<long>::operator[]" },
		{ "_ZN4shop7arrangeEv.cold", "shop::arrange" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RNvNtCs1234_7mycrate4shop7arrange", "mycrate::shop::arrange" },
		{ "_start", "_start" },
		{ "_Z", "_Z" },
	};
	SM_SCOPED(sm_arena) arena = { 0 };
	const char *readable;

	for (size_t i = 0; i < SM_COUNT(cases); i++) {
		assert_ok(sm_demangle(&arena, cases[i][0], &readable));
		assert_string_equal(readable, cases[i][1]);
	}
}

/* Each template argument names the one before it twice. */
UNIT_TEST(a_name_that_expands_without_bound_stays_mangled)
{
	SM_SCOPED(sm_arena) arena = { 0 };
	SM_SCOPED(sm_buf) name = { 0 };
	const char *readable;

	sm_buf_puts(&name, "_Z1fI1AIiE");
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		sm_buf_printf(&name, "S0_IS%c_S%c_E", *digit, *digit);
	sm_buf_puts(&name, "Evv");
	assert_ok(sm_demangle(&arena, name.data, &readable));
	assert_ptr_equal(readable, name.data);
}

UNIT_SUITE("demangle", cmocka_unit_test(names_lose_parameters_suffixes_and_hashes),
	   cmocka_unit_test(a_name_that_expands_without_bound_stays_mangled))
