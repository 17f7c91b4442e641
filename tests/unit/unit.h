/* What every file of C tests includes. Each ends with UNIT_SUITE. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

struct unit_suite {
	const char *name;
	const struct CMUnitTest *tests;
	size_t count;
	struct unit_suite *next;
};

void unit_register(struct unit_suite *suite);

/** UNIT_SUITE("tree", cmocka_unit_test(a), cmocka_unit_test(b)) */
#define UNIT_SUITE(suite_name, ...)                                                            \
	__attribute__((constructor)) static void register_suite(void)                          \
	{                                                                                      \
		static const struct CMUnitTest tests[] = { __VA_ARGS__ };                      \
		static struct unit_suite suite = { suite_name, tests, SM_COUNT(tests), NULL }; \
		unit_register(&suite);                                                         \
	}

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call)                                           \
	do {                                                      \
		struct sm_error *error_ = (call);                 \
		if (error_) {                                     \
			fail_msg("%s", sm_error_message(error_)); \
			abort();                                  \
		}                                                 \
	} while (0)

/** The call fails, with @text in its message. */
#define assert_error(call, text)                                                                               \
	do {                                                                                                   \
		struct sm_error *error_ = (call);                                                              \
		if (!error_ || !strstr(sm_error_message(error_), text))                                        \
			fail_msg("wanted '%s', got: %s", text, error_ ? sm_error_message(error_) : "success"); \
		sm_error_free(error_);                                                                         \
	} while (0)
