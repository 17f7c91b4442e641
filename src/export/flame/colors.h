/* The colours of a static flame graph. web/data/scale.js and web/view/palette.js do the same for the page. */
#pragma once

#include "analysis/metrics.h"

#define SM_RAMP_STOPS 5
/** Frames narrower than this share have no say in a scale's ends. */
#define SM_SCALE_MIN_SHARE 0.01
#define SM_COLOR_BLANK 0xe9ecf0

/** From cool to warm, as 0xRRGGBB. */
extern const uint32_t sm_ramp[SM_RAMP_STOPS];

/** For a tone from -1 to 1. */
uint32_t sm_tone_color(double tone);

/** For a place in struct sm_families. */
uint32_t sm_family_color(unsigned family);

struct sm_color_scale {
	double low, middle, high;
	bool high_is_cool;
};

/** A scale around the value for everything, just wide enough that noise gets no strong colour. */
struct sm_color_scale sm_scale_around(double middle, enum sm_better better);

void sm_scale_reach(struct sm_color_scale *scale, double value);

double sm_scale_tone(const struct sm_color_scale *scale, double value);

/** The value at a stop of the ramp. */
double sm_scale_tick(const struct sm_color_scale *scale, unsigned stop);
