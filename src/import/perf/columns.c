#include "import/perf/columns.h"

#include "pmu/events.h"

struct sm_event sm_column_of(const struct sm_perf_event *event, const struct sm_event_facts *facts)
{
	const struct perf_event_attr *attr = &event->attr;

	if (sm_perf_is_perfs_off_cpu(event)) /* most of its samples are sums that a BPF program made */
		return (struct sm_event){ SM_OFF_CPU_NAME, "ns", SM_WEIGHT_SUMMED };
	if (sm_perf_waiting(event))
		return (struct sm_event){ sm_perf_waiting(event) == SM_READY ? SM_RUNQUEUE_NAME : SM_OFF_CPU_NAME,
					  "ns" };
	return (struct sm_event){
		.name = event->name,
		.unit = attr->freq && !(attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)) ? "count" : NULL,
		.weight = facts->was_read ? SM_WEIGHT_DELTA : SM_WEIGHT_PERIOD,
		.group = (uint16_t)facts->leader,
		.period_missing = attr->freq && !(attr->sample_type & (PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ)),
		.has_encoding = true,
		.type = attr->type,
		.config = attr->config,
		.config1 = attr->config1,
		.config2 = attr->config2,
		.exclude_user = attr->exclude_user,
		.exclude_kernel = attr->exclude_kernel,
		.precise = attr->precise_ip,
		.rate = attr->sample_period,
		.by_frequency = attr->freq,
		/* A clock turns its frequency into a fixed period. */
		.follows_phases =
			attr->freq && !facts->was_read && !sm_perf_is_own_event(attr) && !sm_event_is_clock(attr),
		.first_period = sm_perf_is_own_event(attr) ? attr->sig_data & SM_OWN_EVENT_PERIOD
				: attr->freq		   ? 0
							   : attr->sample_period,
	};
}

/* How much of the run one of the file's events saw: 1 unless it had to share its counter. */
static struct sm_error *coverage_of(const struct sm_session *session, const struct sm_perf_counters *counters,
				    uint32_t event, double *coverage)
{
	const struct sm_event_facts *facts = &counters->events.items[event];
	const struct perf_event_attr *leader = &session->file->header.events.items[facts->leader].attr;
	/* On a hybrid CPU a counter also stands still while its thread is on the other kind of core. */
	bool is_hybrid = session->file->features[SM_FEATURE_HYBRID_TOPOLOGY].at ||
			 (leader->type == PERF_TYPE_HARDWARE && leader->config >> 32);
	double scale = 1;

	if (facts->was_read && (counters->per_cpu || !is_hybrid))
		SM_TRY(sm_perf_counters_scale(counters, facts->leader, &scale));
	*coverage = 1 / scale;
	return NULL;
}

static bool counts_the_same(const struct sm_event *column, const struct perf_event_attr *attr)
{
	return column->type == attr->type && column->config == attr->config && column->config1 == attr->config1;
}

struct copies {
	double coverage; /* of those that count the same thing, added up */
	unsigned count;
};

static struct sm_error *settle(struct sm_profile *profile, struct sm_event *column, struct copies copies)
{
	if (column->period_missing)
		SM_TRY(sm_warn(&profile->warnings,
			       "%s was sampled by frequency with no periods stored, so each sample counts 1 and ratios "
			       "with it mean little. "
			       "Record without --no-period.",
			       column->name));
	if (column->has_counted) {
		double ratio =
			column->counted.running ? (double)column->counted.enabled / (double)column->counted.running : 1;

		column->scale = ratio > 1.001 ? ratio : 1;
		return NULL;
	}
	column->scale = 1 / copies.coverage;
	if (copies.count > 1)
		return sm_warn(&profile->warnings,
			       "%s was recorded %u times over. Its total adds them up, and metrics correct for that. "
			       "Give each a name of its own (name=) to keep them apart.",
			       column->name, copies.count);
	return NULL;
}

struct sm_error *sm_columns_add(struct sm_session *session, const struct sm_perf_counters *counters)
{
	struct sm_profile *profile = session->reading->profile;
	SM_AUTO_FREE SM_VEC(struct copies) copies = { 0 };

	for (uint32_t i = 0; i < session->file->header.events.count; i++) {
		const struct sm_perf_event *event = &session->file->header.events.items[i];
		bool synthesized = i >= counters->events.count;
		struct sm_event_facts facts = synthesized ? (struct sm_event_facts){ 0 } : counters->events.items[i];
		uint32_t index = sm_profile_find_event(profile, event->name);
		double coverage = 1;

		if (!sm_perf_is_counter(event)) {
			SM_TRY(sm_vec_push(&session->columns, SM_NONE));
			continue;
		}
		if (index == SM_NONE) {
			struct sm_event column = sm_column_of(event, &facts);

			if (i == sm_trace_exact_event(session->trace))
				column.weight = SM_WEIGHT_EXACT;
			column.wait_grain = sm_perf_waiting(event) == SM_BLOCKED ? session->run.wait_grain : 0;
			SM_TRY(sm_error_prefix(sm_profile_add_event(profile, column, &index), "%s",
					       session->file->header.name));
			SM_TRY(sm_vec_resize(&copies, profile->events.count));
		}
		SM_TRY(sm_vec_push(&session->columns, index));

		struct sm_event *column = &profile->events.items[index];
		column->has_counted |= facts.has_counted;
		column->counted.value += facts.counted.value;
		column->counted.enabled += facts.counted.enabled;
		column->counted.running += facts.counted.running;
		if (!synthesized)
			SM_TRY(coverage_of(session, counters, i, &coverage));
		if (column->waiting || counts_the_same(column, &event->attr)) {
			copies.items[index].coverage += coverage;
			copies.items[index].count++;
		}
	}
	for (size_t i = 0; i < copies.count; i++)
		SM_TRY(settle(profile, &profile->events.items[i], copies.items[i]));
	return NULL;
}
