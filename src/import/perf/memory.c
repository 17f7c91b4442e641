#include "import/perf/memory.h"

#include "perfdata/access.h"

bool sm_session_may_access(const struct sm_session *session)
{
	sm_vec_each (event, &session->file->header.events)
		if (sm_perf_is_counter(event) && sm_perf_may_access(&event->attr))
			return true;
	return false;
}

struct sm_error *sm_refuse_lack_of_accesses(const char *name)
{
	return sm_error_new(SM_ERROR_USAGE,
			    "%s has no data addresses. Record with 'stackmeter record --mem -- ./app', or with "
			    "'perf mem record'.",
			    name);
}

/* Like counters that are read with each sample: one that was no hitm adds a known 0. */
static struct sm_error *add_column(struct sm_session *session, const char *name, uint32_t *column)
{
	struct sm_profile *profile = session->reading->profile;

	if (sm_profile_find_event(profile, name) != SM_NONE)
		return NULL;
	SM_TRY(sm_profile_add_event(profile,
				    (struct sm_event){ name, "count", SM_WEIGHT_DELTA, .is_of_accesses = true,
						       .group = (uint16_t)session->file->header.events.count },
				    column));
	++*column;
	return NULL;
}

struct sm_error *sm_memory_begin(struct sm_session *session, struct sm_access_columns *columns)
{
	if (!sm_session_may_access(session))
		return sm_load_needs_accesses(session->reading->opts)
			       ? sm_refuse_lack_of_accesses(session->file->header.name)
			       : NULL;
	session->reading->profile->data_rows = session->reading->opts->data_rows;
	return add_column(session, SM_LATENCY_NAME, &columns->latency)
		       ?: add_column(session, SM_HITM_NAME, &columns->hitm);
}

struct sm_error *sm_memory_finish(struct sm_session *session, const struct sm_tree_sink *sinks, size_t count)
{
	struct sm_reading *reading = session->reading;
	struct sm_profile *profile = reading->profile;
	struct sm_accesses all = { sinks->accesses.columns };
	bool has_any = false;

	for (const struct sm_tree_sink *sink = sinks; sink < sinks + count; sink++) {
		struct sm_map_entry entry;

		for (size_t at = 0; sm_map_next(&sink->accesses.events, &at, &entry);)
			has_any = profile->events.items[entry.key].has_accesses = true;
		all.has_address |= sink->accesses.has_address;
		all.has_level |= sink->accesses.has_level;
		all.has_latency |= sink->accesses.has_latency;
		all.knows_hitm |= sink->accesses.knows_hitm;
	}
	if (all.columns.hitm && !all.knows_hitm)
		sm_profile_drop_event(profile, all.columns.hitm - 1);
	if (all.columns.latency && !all.has_latency)
		sm_profile_drop_event(profile, all.columns.latency - 1);
	if (reading->opts->may_lack_data || !profile->data_rows || reading->filtered_out || !profile->cells.count)
		return NULL;
	if (profile->data_rows == SM_DATA_LEVELS ? !has_any : !all.has_address)
		return sm_refuse_lack_of_accesses(session->file->header.name);
	if (profile->data_rows != SM_DATA_LEVELS || all.has_level)
		return NULL;
	return sm_warn(&profile->warnings,
		       "These samples do not say which level served them. Page faults never do; that "
		       "takes PEBS, IBS or SPE.");
}
