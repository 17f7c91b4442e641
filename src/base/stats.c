#include "base/stats.h"

#include <math.h>

static double log_gamma(double x)
{
	int sign; /* plain lgamma() writes a global */

	return lgamma_r(x, &sign);
}

/* The regularized incomplete beta function, by its continued fraction (DLMF 8.17.22), for x below the mean. */
static double beta_lower_tail(double a, double b, double x)
{
	double fraction = 1, c = 1, d = 0;

	for (int step = 1; step < 1000; step++) {
		double m = floor(step / 2.0);
		double term = step % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
				       : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));

		d = 1 / (1 + term * d);
		c = 1 + term / c;
		fraction *= c * d;
		if (fabs(c * d - 1) < 1e-15)
			break;
	}
	return exp(a * log(x) + b * log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b)) / (a * fraction);
}

double sm_student_cdf(double t, double freedom)
{
	double a = freedom / 2, x = freedom / (freedom + t * t);
	double outside = x < (a + 1) / (a + 2.5) ? beta_lower_tail(a, 0.5, x) : 1 - beta_lower_tail(0.5, a, 1 - x);

	return t > 0 ? 1 - outside / 2 : outside / 2;
}

static double gamma_cdf(double x, double shape)
{
	double term = exp(shape * log(x) - x - log_gamma(shape + 1)), sum = term;

	for (int n = 1; n < 100000 && term > sum * 1e-16; n++) {
		term *= x / (shape + n);
		sum += term;
	}
	return sum;
}

/* Bisects an increasing function of a positive argument. */
static double invert(double (*cdf)(double, double), double probability, double parameter, double guess)
{
	double low = 0, high = guess;

	for (int i = 0; i < 200 && cdf(high, parameter) < probability; i++)
		high *= 2;
	for (int i = 0; i < 200 && high - low > high * 1e-12; i++) {
		double middle = (low + high) / 2;

		*(cdf(middle, parameter) < probability ? &low : &high) = middle;
	}
	return (low + high) / 2;
}

double sm_student_quantile(double probability, double freedom)
{
	return invert(sm_student_cdf, probability, freedom, 2);
}

double sm_gamma_quantile(double probability, double shape)
{
	return invert(gamma_cdf, probability, shape, shape);
}
