#include <stackmeter/meter.h>

#include "api/boundary.h"
#include "api/wording.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "pmu/count/host.h"
#include "pmu/known.h"

/* The keys are those of perf's metric files. */
static struct sm_error *add_metric(struct sm_json *json, const struct sm_metric_def *metric)
{
	SM_SCOPED(sm_buf) scale_unit = { 0 };

	sm_number_double(&scale_unit, metric->scale);
	sm_buf_puts(&scale_unit, metric->unit);
	sm_json_begin_object(json, NULL);
	sm_json_string(json, "MetricName", metric->name);
	sm_json_string(json, "MetricGroup", metric->groups);
	sm_json_string(json, "PMU", metric->pmu ?: "cpu");
	sm_json_string(json, "MetricExpr", metric->expr);
	sm_json_string(json, "MetricThreshold", metric->threshold ?: "");
	sm_json_string(json, "ScaleUnit", sm_buf_text(&scale_unit));
	sm_json_string(json, "Compat", "");
	sm_json_string(json, "BriefDescription", metric->description);
	sm_json_string(json, "PublicDescription", metric->details ?: metric->description);
	sm_json_end_object(json);
	return sm_buf_check(&scale_unit);
}

static void add_event(struct sm_json *json, const char *name, const char *description)
{
	sm_json_begin_object(json, NULL);
	sm_json_string(json, "name", name);
	sm_json_string(json, "desc", description);
	sm_json_end_object(json);
}

static bool belongs_to(const struct sm_known_event *event, const struct sm_pmu *pmu)
{
	if (!strcmp(event->kind, "pmu"))
		return sm_starts_with(event->name, pmu->name) && event->name[strlen(pmu->name)] == '/';
	if (!strcmp(event->kind, "hardware") || !strcmp(event->kind, "cache"))
		return pmu->is_core;
	return !strcmp(event->kind, pmu->name);
}

static struct sm_error *add_pmu(struct sm_json *json, const struct sm_host *host, const struct sm_pmu *pmu,
				const struct sm_known_events *known)
{
	SM_SCOPED(sm_buf) terms = { 0 };

	sm_json_begin_object(json, NULL);
	sm_json_string(json, "name", pmu->name);
	sm_json_begin_array(json, "events");
	sm_vec_each (event, &known->list)
		if (belongs_to(event, pmu))
			add_event(json, event->name, event->description);
	sm_vec_each (event, &host->catalog->events) {
		sm_buf_truncate(&terms, 0);
		SM_TRY(host->resolver.find(host->resolver.context, pmu, (*event)->name, &terms));
		if (terms.size && !strcmp(terms.data, (*event)->terms))
			add_event(json, (*event)->name, (*event)->description);
	}
	sm_json_end_array(json);
	sm_json_end_object(json);
	return NULL;
}

struct sm_error *sm_meter_catalog(const char *const *metric_paths, char **json)
{
	SM_API_LOCALE;
	SM_SCOPED(sm_arena) arena = { 0 };
	SM_SCOPED(sm_known_events) known = { 0 };
	SM_SCOPED(sm_buf) text = { 0 };
	SM_AUTO(sm_host) *host = NULL;
	struct sm_json out = { .out = &text };
	sm_names paths;

	SM_TRY(sm_api_keep_list(&arena, metric_paths, &paths));
	SM_API_TRY(sm_host_new(sm_kernel_host(), &paths, &host));
	SM_API_TRY(sm_catalog_load(host->catalog, SM_CATALOG_METRICS | SM_CATALOG_EVENTS));
	SM_TRY(sm_events_known(host->pmus, true, &known));
	sm_json_begin_object(&out, NULL);
	sm_json_begin_array(&out, "metrics");
	sm_vec_each (metric, &host->catalog->metrics)
		if (sm_catalog_leads(host->catalog, *metric))
			SM_TRY(add_metric(&out, *metric));
	sm_json_end_array(&out);
	sm_json_begin_array(&out, "pmus");
	sm_vec_each (pmu, &host->pmus->list)
		SM_TRY(add_pmu(&out, host, pmu, &known));
	sm_json_end_array(&out);
	sm_json_end_object(&out);
	SM_TRY(sm_buf_check(&text));
	*json = SM_TAKE(text.data);
	return NULL;
}
