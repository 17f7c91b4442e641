#include "export/page/formulas.h"

#include <math.h>

#include "analysis/matcher.h"

static void pack_events(struct sm_json *json, const uint32_t *events, size_t count)
{
	sm_json_begin_array(json, NULL);
	for (size_t i = 0; i < count; i++)
		sm_json_unsigned(json, NULL, events[i]);
	sm_json_end_array(json);
}

static struct sm_error *pack_metric(struct sm_json *json, const struct sm_metric *metric)
{
	SM_SCOPED(sm_buf) formula = { 0 };
	bool is_ratio = metric->numerator != SM_NONE;

	sm_program_print(metric->program, &formula);
	sm_json_begin_object(json, NULL);
	sm_pack_metric_info(json, metric);
	sm_json_string(json, "formula", sm_buf_text(&formula));
	sm_json_begin_array(json, "inputs");
	for (size_t i = 0; i < metric->input_count; i++)
		pack_events(json, metric->inputs[i].events, metric->inputs[i].event_count);
	sm_json_end_array(json);
	sm_json_signed(json, "numerator", is_ratio ? (int64_t)metric->numerator : -1);
	sm_json_signed(json, "denominator", is_ratio ? (int64_t)metric->denominator : -1);
	sm_json_bool(json, "wholeRunOnly", metric->whole_run_only);
	sm_json_end_object(json);
	return sm_buf_check(&formula);
}

/* Leaves out a name that is ambiguous. */
static void pack_spelling(struct sm_json *json, struct sm_matcher *matcher, const char *name, uint32_t *events)
{
	size_t count;
	SM_AUTO(sm_error) *error = sm_matcher_find(matcher, name, NULL, events, &count);

	if (error)
		return;
	sm_json_begin_array(json, NULL);
	sm_json_string(json, NULL, name);
	pack_events(json, events, count);
	sm_json_end_array(json);
}

static struct sm_error *pack_aliases(struct sm_json *json, struct sm_matcher *matcher, const char *aliases,
				     uint32_t *events)
{
	static const char *const forms[][2] = { { "", "" },	 { "", ":u" },	   { "", ":k" },
						{ "cpu/", "/" }, { "cpu/", "/u" }, { "cpu/", "/k" } };
	SM_SCOPED(sm_buf) name = { 0 };

	for (size_t length; *aliases; aliases += length + !!aliases[length]) {
		length = strcspn(aliases, ";");
		for (size_t i = 0; i < SM_COUNT(forms); i++) {
			sm_buf_truncate(&name, 0);
			sm_buf_printf(&name, "%s%.*s%s", forms[i][0], (int)length, aliases, forms[i][1]);
			pack_spelling(json, matcher, sm_buf_text(&name), events);
		}
	}
	return sm_buf_check(&name);
}

/* Each event's stored name, its other names with and without a modifier, and the names in the metrics. */
static struct sm_error *pack_spellings(struct sm_json *json, const struct sm_profile *profile,
				       const struct sm_metrics *metrics)
{
	SM_SCOPED(sm_matcher) matcher = sm_matcher_of(profile, metrics->catalog);
	SM_AUTO_FREE uint32_t *events = calloc(profile->events.count + 1, sizeof(*events));

	SM_TRY_ALLOC(events);
	sm_json_begin_array(json, "spellings");
	sm_vec_each (event, &profile->events)
		pack_spelling(json, &matcher, event->name, events);
	pack_spelling(json, &matcher, SM_PERFS_OFF_CPU_NAME, events);
	sm_vec_each (spelling, &matcher.spellings)
		SM_TRY(pack_aliases(json, &matcher, sm_spelling_aliases(spelling->base), events));
	sm_vec_each (metric, &metrics->list)
		for (size_t i = 0; i < metric->input_count; i++)
			pack_spelling(json, &matcher, metric->inputs[i].name, events);
	sm_json_end_array(json);
	return NULL;
}

static void pack_if_known(struct sm_json *json, const char *name, double value)
{
	sm_json_double(json, name, value > 0 ? value : NAN);
}

static void pack_literals(struct sm_json *json, const struct sm_profile *profile)
{
	const struct sm_origin *origin = &profile->origin;

	sm_json_begin_object(json, "literals");
	sm_json_double(json, "#smt_on",
		       origin->cores && origin->cpus_online ? (double)(origin->cpus_online > origin->cores) : NAN);
	pack_if_known(json, "#system_tsc_freq", (double)origin->tsc_hz);
	pack_if_known(json, "#num_cpus", origin->cpus);
	pack_if_known(json, "#num_cpus_online", origin->cpus_online);
	pack_if_known(json, "#num_cores", origin->cores);
	pack_if_known(json, "#num_dies", origin->dies);
	pack_if_known(json, "#num_packages", origin->packages);
	pack_if_known(json, "#slots", origin->slots);
	pack_if_known(json, "duration_time", (double)sm_profile_duration(profile) / 1e9);
	sm_json_double(json, "#has_pmem", NAN);
	sm_json_double(json, "#core_wide", origin->system_wide);
	sm_json_double(json, "#target_cpu", origin->system_wide);
	sm_json_end_object(json);
	sm_json_string(json, "cpuid", origin->cpuid ?: "");
}

struct sm_error *sm_pack_formulas(struct sm_json *json, const struct sm_profile *profile,
				  const struct sm_metrics *metrics)
{
	sm_json_begin_array(json, "metrics");
	sm_vec_each (metric, &metrics->list)
		SM_TRY(pack_metric(json, metric));
	sm_json_end_array(json);
	pack_literals(json, profile);
	return pack_spellings(json, profile, metrics);
}
