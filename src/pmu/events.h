/* Events in perf's syntax, turned into what perf_event_open takes. */
#pragma once

#include "pmu/generic.h"
#include "pmu/terms.h"

/**
 * Appends the events of @text: names, rNNN, pmu/terms/, system:tracepoint, mem:ADDRESS[/LENGTH][:rwx], modifiers and
 * {groups}, separated by commas. A group over several core types becomes one group for each. @resolver may be NULL.
 * An unknown name is SM_ERROR_NOT_FOUND. After an error the list has the events that it had before.
 */
struct sm_error *sm_events_parse(const struct sm_pmus *pmus, const struct sm_event_resolver *resolver, const char *text,
				 struct sm_event_list *list);

/** Makes the events from @first on a group, or one for each unit that they use, as braces do. */
struct sm_error *sm_events_group(const struct sm_pmus *pmus, struct sm_event_list *list, size_t first);

/** Makes an event of @list count in user space only, and adds "u" to its name as perf does. */
struct sm_error *sm_event_restrict_to_user(struct sm_event_list *list, struct sm_event_spec *spec);
