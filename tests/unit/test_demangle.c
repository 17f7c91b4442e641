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
		{ "_ZN4java4lang6String6lengthEJiv", "java.lang.String.length" },
		{ "camlStdlib__List__map_233", "Stdlib.List.map_233" },
		{ "camlShapes__$2b$2b$2b_84", "Shapes.+++_84" },
		{ "camlShapes.$2b$2b$2b_84", "Shapes.+++_84" },
		{ "camlShapes$$$2b$$2b_84", "Shapes.++_84" },
		{ "camlShapes$add_84", "Shapes.add_84" },
		{ "caml_alloc__small", "caml_alloc__small" },
		{ "camlInit", "camlInit" },
		{ "Ljava/lang/String;indexOf([[BLjava/util/Map;I)I",
		  "java.lang.String.indexOf(byte[][], java.util.Map, int)" },
		{ "Lapp;run()V", "app.run()" },
		{ "Lapp;run(Q)V", "Lapp;run(Q)V" },
		{ "LazyCompile:f a;b(I)", "LazyCompile:f a;b(I)" },
		{ "_Dmain", "D main" },
		{ "_D3app4spinFiZv.part.0", "app.spin" },
		{ "_D3app4mainFZ5innerMFNaNbZi", "app.main().inner" },
		{ "_D3app__T4sortVAyaa1_3cTHiPFNbkZbZQzMxFZv",
		  "app.sort!(\"<\", bool(uint) nothrow function[int]).sort" },
		{ "_D3Dview", "_D3Dview" },
		{ "_D3app__T1fTPQbZ1fFZv", "_D3app__T1fTPQbZ1fFZv" },
		{ "uv__io_poll", "uv__io_poll" },
	};
	SM_SCOPED(sm_arena) arena = { 0 };
	const char *readable;

	for (size_t i = 0; i < SM_COUNT(cases); i++) {
		assert_ok(sm_demangle(&arena, cases[i][0], &readable));
		assert_string_equal(readable, cases[i][1]);
	}
}

UNIT_TEST(names_of_ada_lose_their_encoding)
{
	static const char *const cases[][2] = {
		{ "_ada_main", "main" },
		{ "shapes__area__2", "shapes.area" },
		{ "shapes__Oadd", "shapes.\"+\"" },
		{ "shapes___elabb", "shapes'Elab_Body" },
		{ "main__workerTK__step.3", "main.worker.step" },
		{ "__gnat_malloc", "__gnat_malloc" },
		{ "Perl__to_utf8", "Perl__to_utf8" },
	};
	SM_SCOPED(sm_arena) arena = { 0 };
	const char *readable;

	for (size_t i = 0; i < SM_COUNT(cases); i++) {
		assert_ok(sm_demangle_ada(&arena, cases[i][0], &readable));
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
	   cmocka_unit_test(names_of_ada_lose_their_encoding),
	   cmocka_unit_test(a_name_that_expands_without_bound_stays_mangled))
