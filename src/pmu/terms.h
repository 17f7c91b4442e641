/* What stands between the slashes of pmu/terms/. */
#pragma once

#include "pmu/spec.h"

/** Knows more names than sysfs does. */
struct sm_event_resolver {
	/**
	 * Appends the terms of @name on @pmu, such as "event=0xc0,umask=1", or nothing if it has no such event. It is
	 * asked about each unit in turn, and only for names that are neither generic nor in sysfs.
	 */
	struct sm_error *(*find)(void *context, const struct sm_pmu *pmu, const char *name, struct sm_buf *terms);
	void *context;
};

struct sm_event_parser {
	const struct sm_pmus *pmus;
	const struct sm_event_resolver *resolver;
	struct sm_event_list *list;
};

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
