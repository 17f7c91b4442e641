/* What the files that parse events share. */
#pragma once

#include "pmu/events.h"

struct sm_event_parser {
	const struct sm_pmus *pmus;
	const struct sm_event_resolver *resolver;
	struct sm_event_list *list;
};

/** One event as it was typed: HEAD, HEAD:MODIFIERS or HEAD/TERMS/MODIFIERS. */
struct sm_event_text {
	const char *whole, *head;
	const char *terms;     /* NULL: no slashes */
	const char *modifiers; /* its own and then its group's; "" if none */
};

/** Appends the events that @text stands for, without their modifiers. */
struct sm_error *sm_event_resolve(const struct sm_event_parser *parser, const struct sm_event_text *text);

/** Applies a list of terms to @spec. Those of @spec's unit, and the names of its events, count if @of_unit. */
struct sm_error *sm_terms_apply(const struct sm_event_parser *parser, const char *text, bool of_unit,
				struct sm_event_spec *spec);

/** Encodes the event @name of @spec's unit, from sysfs or else the resolver. */
struct sm_error *sm_terms_of_name(const struct sm_event_parser *parser, const char *name, bool ask_resolver,
				  struct sm_event_spec *spec, bool *found);

/** Decimal or 0x. */
bool sm_parse_term_number(const char *text, uint64_t *value);

/** rNNN. */
bool sm_parse_raw_event(const char *text, uint64_t *config);

/** Each as system:name. */
struct sm_error *sm_tracepoint_names(const struct sm_kernel *kernel, const char *tracefs, struct sm_arena *arena,
				     sm_names *names);

SM_NEVER_NULL struct sm_error *sm_unknown_event(const struct sm_pmus *pmus, const char *name);
