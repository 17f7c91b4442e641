#include "export/flame/colors.h"

#include <math.h>

#define MIN_REACH 0.25

/* Blue against orange, and the Okabe-Ito hues, stay apart under every common colour blindness. */
const uint32_t sm_ramp[SM_RAMP_STOPS] = { 0x4f97d7, 0xa3c9e9, 0xefe9da, 0xf8bd7f, 0xec7a35 };
static const uint32_t family_colors[] = {
	0xf5c26b, 0x94cdf0, 0x86d1b6, 0xe5b1cf, 0xf0e68c, 0xf0a37c, 0x93aee0, 0xd9d3c5,
};

uint32_t sm_tone_color(double tone)
{
	double place = (tone + 1) * 2;
	unsigned stop = SM_MIN((unsigned)place, SM_RAMP_STOPS - 2);
	uint32_t color = 0;

	for (unsigned shift = 0; shift < 24; shift += 8) {
		double from = sm_ramp[stop] >> shift & 0xff, to = sm_ramp[stop + 1] >> shift & 0xff;

		color |= (uint32_t)lround(from + (to - from) * (place - stop)) << shift;
	}
	return color;
}

uint32_t sm_family_color(unsigned family)
{
	return family < SM_COUNT(family_colors) ? family_colors[family] : SM_COLOR_BLANK;
}

struct sm_color_scale sm_scale_around(double middle, enum sm_better better)
{
	if (!isfinite(middle))
		middle = 0;

	double reach = fabs(middle) * MIN_REACH;
	return (struct sm_color_scale){ middle - reach, middle, middle + reach, better == SM_BETTER_HIGHER };
}

void sm_scale_reach(struct sm_color_scale *scale, double value)
{
	scale->low = fmin(scale->low, value);
	scale->high = fmax(scale->high, value);
}

/* Above its middle the scale is logarithmic, as rates have long tails. */
double sm_scale_tone(const struct sm_color_scale *scale, double value)
{
	double middle = scale->middle, place = 0;

	if (value < middle)
		place = (value - middle) / (middle - scale->low);
	else if (value > middle && middle > 0)
		place = log(value / middle) / log(scale->high / middle);
	else if (value > middle)
		place = (value - middle) / (scale->high - middle);
	return fmax(-1, fmin(1, place)) * (scale->high_is_cool ? -1 : 1);
}

double sm_scale_tick(const struct sm_color_scale *scale, unsigned stop)
{
	double low = scale->low, middle = scale->middle, high = scale->high;
	double ticks[SM_RAMP_STOPS] = { low, (low + middle) / 2, middle,
					middle > 0 ? sqrt(middle * high) : (middle + high) / 2, high };

	return ticks[scale->high_is_cool ? SM_RAMP_STOPS - 1 - stop : stop];
}
