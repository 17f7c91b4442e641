#include <math.h>

#include "base/stats.h"
#include "unit.h"

/* Expected values are those of printed tables (NIST/SEMATECH handbook, 1.3.6.7). */
UNIT_TEST(student_quantiles_match_the_tables)
{
	assert_true(fabs(sm_student_quantile(0.975, 1) - 12.706) < 1e-3);
	assert_true(fabs(sm_student_quantile(0.975, 4) - 2.776) < 1e-3);
	assert_true(fabs(sm_student_quantile(0.975, 31) - 2.040) < 1e-3);
	assert_true(fabs(sm_student_quantile(0.999, 10) - 4.143) < 2e-3);
	assert_true(fabs(sm_student_cdf(-1.372, 10) - 0.1) < 1e-4);
	assert_true(sm_student_cdf(0, 10) == 0.5);
}

/* Half the chi-square quantiles with twice the shape as degrees of freedom. */
UNIT_TEST(gamma_quantiles_match_the_tables)
{
	assert_true(fabs(sm_gamma_quantile(0.975, 1) - 7.378 / 2) < 1e-3);
	assert_true(fabs(sm_gamma_quantile(0.025, 5) - 3.247 / 2) < 1e-3);
	assert_true(fabs(sm_gamma_quantile(0.975, 10) - 34.170 / 2) < 1e-3);
}

UNIT_SUITE("stats", cmocka_unit_test(student_quantiles_match_the_tables),
	   cmocka_unit_test(gamma_quantiles_match_the_tables))
