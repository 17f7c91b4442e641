/* Runs the suites named on the command line, or all of them. */
#include <locale.h>

#include "unit.h"

static struct unit_suite *suites;

void unit_register(struct unit_suite *suite)
{
	suite->next = suites;
	suites = suite;
}

int main(int argc, char **argv)
{
	int failed = 0, ran = 0;

	setlocale(LC_CTYPE, "C.UTF-8");
	for (const struct unit_suite *suite = suites; suite; suite = suite->next) {
		bool wanted = argc < 2;

		for (int i = 1; i < argc; i++)
			wanted |= !strcmp(argv[i], suite->name);
		if (wanted)
			failed += _cmocka_run_group_tests(suite->name, suite->tests, suite->count, NULL, NULL);
		ran += wanted;
	}
	return failed || !ran;
}
