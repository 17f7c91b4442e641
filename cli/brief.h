/* The few warnings that go with a first screen. */
#pragma once

#include "base/warnings.h"

/** What a recording had to say before its report. A zeroed value is empty. */
struct cli_held {
	struct sm_warnings fallbacks; /* said before it began */
	struct sm_warnings troubles;
};

/** Prints them all, and empties it. */
void cli_held_print(struct cli_held *held);

/** Moves at most three into @brief, the fallbacks as one. *@lines is how many they take at @width. */
struct sm_error *cli_brief_warnings(struct cli_held *held, const struct sm_warnings *of_report, unsigned width,
				    struct sm_warnings *brief, unsigned *lines);
