/* Sorts names into a few families of code, by module, else package, else first word, to colour a graph by. */
#pragma once

#include "analysis/view.h"

/** The heaviest families get a place each. All others share SM_FAMILY_OTHER; threads are SM_FAMILY_NONE. */
enum { SM_FAMILY_OTHER = 7, SM_FAMILY_NONE };

struct sm_families {
	const char *names[SM_FAMILY_NONE]; /* "" where unused */
	uint8_t *of_label;
	bool are_modules; /* else the input has none, and they go by names */
	struct sm_intern all;
};

/** Weighs the families by @event. @families starts zeroed. */
struct sm_error *sm_families_find(const struct sm_view *view, uint32_t event, struct sm_families *families);

void sm_families_clear(struct sm_families *families);
