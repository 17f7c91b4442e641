#include "analysis/compare/change.h"

#include <math.h>

#include "base/stats.h"

#define NORMAL_975 1.959964
#define POWER 0.8

double sm_change_relative(const struct sm_change *change, double amount)
{
	return change->mean[SM_BASE] != 0 && change->mean[SM_NEW] != 0 ? amount / fabs(change->mean[SM_BASE]) : NAN;
}

/* Fieller's: the ratios r at which the interval of new - r * base holds 0. At r = 1 that is the change's own. */
struct sm_relative_interval sm_change_relative_interval(const struct sm_change *change, bool is_signed)
{
	struct sm_relative_interval plain = { sm_change_relative(change, change->low),
					      sm_change_relative(change, change->high) };

	if (is_signed || !(plain.low < plain.high) || change->mean[SM_BASE] < 0 || change->mean[SM_NEW] < 0)
		return plain;

	/* In units of the base, with each side's margin squared. */
	double ratio = change->mean[SM_NEW] / change->mean[SM_BASE], margin = (plain.high - plain.low) / 2;
	double base = margin * margin * change->base_part, new = margin *margin - base;
	double far = ratio + sqrt(fmax(0, ratio * ratio * base + (1 - base) * new));

	return (struct sm_relative_interval){ fmax(0, (ratio * ratio - new) / far) - 1,
					      base < 1 ? far / (1 - base) - 1 : INFINITY };
}

static enum sm_verdict direction(double change)
{
	if (change > 0)
		return SM_HIGHER;
	return change < 0 ? SM_LOWER : SM_UNCLEAR;
}

struct sm_change sm_change_untested(double base, double new, double sampling_variance)
{
	double margin = NORMAL_975 * sqrt(sampling_variance);

	return (struct sm_change){ .mean = { base, new },
				   .change = new - base,
				   .low = new - base - margin,
				   .high = new - base + margin,
				   .deviation = NAN,
				   .level = NAN };
}

struct sm_change sm_change_exact(double base, double new)
{
	struct sm_change change = sm_change_untested(base, new, 0);

	change.verdict = direction(change.change);
	change.is_exact = !isnan(change.change);
	return change;
}

/* Rounding the degrees of freedom down widens the interval a little. */
static double quantile_975(struct sm_change_tester *tester, double freedom)
{
	size_t most = SM_COUNT(tester->quantiles) - 1, whole = freedom < (double)most ? (size_t)(freedom + 1e-9) : most;

	if (!tester->quantiles[whole])
		tester->quantiles[whole] = sm_student_quantile(0.975, (double)SM_MAX(whole, 1));
	return tester->quantiles[whole];
}

/* Welch's interval, as a change often changes the noise too. */
static double margin_95(struct sm_change_tester *tester, const struct sm_spread sides[2], double least,
			double *base_part)
{
	double sum = 0, weights = 0;

	for (const struct sm_spread *side = sides; side < sides + 2; side++) {
		double part = fmax(side->variance, least) / side->runs;

		sum += part;
		weights += part * part / (side->runs - 1);
	}
	*base_part = sum > 0 ? fmax(sides[SM_BASE].variance, least) / sides[SM_BASE].runs / sum : 0;
	return sum > 0 ? quantile_975(tester, sum * sum / weights) * sqrt(sum) : 0;
}

struct sm_change sm_change_test(struct sm_change_tester *tester, const struct sm_spread sides[2], double least_variance,
				double level)
{
	const struct sm_spread *base = &sides[SM_BASE], *new = &sides[SM_NEW];
	struct sm_change change = sm_change_untested(base->mean, new->mean, NAN);
	double freedom = base->runs + new->runs - 2;
	double pooled = (base->variance * (base->runs - 1) + new->variance *(new->runs - 1)) / freedom;

	if (!isfinite(pooled + change.change + least_variance))
		return change;
	pooled = fmax(pooled, least_variance);

	double margin = margin_95(tester, sides, least_variance, &change.base_part);
	change.low = change.change - margin;
	change.high = change.change + margin;
	change.deviation = sqrt(pooled);
	change.level = level;

	/* If nothing changed, both sides have one variance, so the test pools them. */
	double error = sqrt(pooled / base->runs + pooled / new->runs);
	if (fabs(change.change) > margin &&
	    (error == 0 || 2 * sm_student_cdf(-fabs(change.change) / error, freedom) < level))
		change.verdict = direction(change.change);
	return change;
}

unsigned sm_change_runs_needed(const struct sm_change *change)
{
	if (!(change->deviation > 0 && change->level > 0))
		return 0;
	for (unsigned runs = 2; runs <= SM_MOST_RUNS_NEEDED; runs += runs < 20 ? 1 : runs < 100 ? 5 : 50) {
		double freedom = 2.0 * runs - 2, expected = fabs(change->change) / change->deviation * sqrt(runs / 2.0);

		if (sm_student_cdf(expected - sm_student_quantile(1 - change->level / 2, freedom), freedom) >= POWER)
			return runs;
	}
	return 0;
}

const char *sm_verdict_name(enum sm_verdict verdict)
{
	static const char *const names[] = { "unclear", "higher", "lower" };

	return names[verdict];
}
