/* From one typed event to the counters that it stands for. */
#pragma once

#include "pmu/terms.h"

/** One event as it was typed: HEAD, HEAD:MODIFIERS or HEAD/TERMS/MODIFIERS. */
struct sm_event_text {
	const char *whole, *head;
	const char *terms;     /* NULL: no slashes */
	const char *modifiers; /* its own and then its group's; "" if none */
};

/** Appends the events that @text stands for, without their modifiers. */
struct sm_error *sm_event_resolve(const struct sm_event_parser *parser, const struct sm_event_text *text);
