#include "export/report.h"

#include <math.h>

#include "base/parallel.h"
#include "base/text.h"

bool sm_report_shows(const struct sm_report *report, size_t event)
{
	sm_vec_each (shown, &report->events)
		if (*shown == event)
			return true;
	return false;
}

static void lead_with_accesses(struct sm_report *report)
{
	const struct sm_event *events = report->profile->events.items;
	uint32_t latency = sm_profile_find_event(report->profile, SM_LATENCY_NAME);
	bool is_by_data = sm_by_data_rows(report->opts->view.by);

	sm_vec_each (event, &report->events)
		if (is_by_data && !events[report->main_event].has_accesses && events[*event].has_accesses)
			report->main_event = *event;
	if ((is_by_data || report->opts->prefers_latency) && events[report->main_event].has_accesses &&
	    latency != SM_NONE && events[latency].is_of_accesses)
		report->main_event = latency;
}

static struct sm_error *choose_events(struct sm_report *report, uint32_t *matches)
{
	size_t count;

	sm_vec_each (name, &report->opts->show) {
		SM_TRY(sm_error_prefix(sm_match_events(report->profile, *name, matches, &count), "--show"));
		for (size_t i = 0; i < count; i++)
			if (!sm_report_shows(report, matches[i]))
				SM_TRY(sm_vec_push(&report->events, matches[i]));
	}
	for (uint32_t event = 0; !report->opts->show.count && event < report->profile->events.count; event++)
		if (!report->opts->without_waiting || !report->profile->events.items[event].waiting)
			SM_TRY(sm_vec_push(&report->events, event));
	report->main_event = report->events.count ? report->events.items[0] : 0;
	for (size_t i = report->events.count; i--;)
		if (sm_event_occurred(&report->profile->events.items[report->events.items[i]]))
			report->main_event = report->events.items[i];
	for (size_t i = report->events.count; i-- && !report->opts->show.count;)
		if (report->profile->events.items[i].is_default && sm_event_occurred(&report->profile->events.items[i]))
			report->main_event = (uint32_t)i;
	if (!report->opts->show.count && report->events.count)
		lead_with_accesses(report);
	return NULL;
}

/* perf's --sort says what a row is, with a list of keys. */
static const char *view_meant_by(const char *keys)
{
	static const char *const perfs[][2] = {
		{ "sym", "function" }, { "symbol", "function" }, { "pid", "process" },
		{ "tid", "thread" },   { "dso", "module" },	 { "srcline", "line" }
	};
	const char *comma = strrchr(keys, ','), *key = comma ? comma + 1 : keys;

	for (size_t i = 0; i < SM_COUNT(perfs); i++)
		if (!strcmp(key, perfs[i][0]))
			return perfs[i][1];
	for (enum sm_by by = 0; sm_by_name(by); by++)
		if (!strcmp(key, sm_by_name(by)))
			return key;
	return NULL;
}

static struct sm_error *refuse_sort_key(const struct sm_report *report, const char *key, const struct sm_error *cause)
{
	const char *view = view_meant_by(key);
	SM_SCOPED(sm_buf) metrics = { 0 };

	if (view)
		return sm_error_new(SM_ERROR_USAGE, "--sort takes an event or a metric; for rows by %s use --by %s",
				    view, view);
	sm_vec_each (metric, &report->metrics->list)
		sm_buf_printf(&metrics, "%s%s", metrics.size ? ", " : "\nThe metrics shown are: ", metric->name);
	return sm_error_new(SM_ERROR_NOT_FOUND, "--sort: %s%s", sm_error_message(cause), sm_buf_text(&metrics));
}

static struct sm_error *choose_order(struct sm_report *report, uint32_t *matches)
{
	const char *key = report->opts->sort;
	char sign = key && (*key == '+' || *key == '-') ? *key++ : 0;
	size_t count;

	report->sort_metric = key ? sm_metrics_find(report->metrics, key) : SM_NONE;
	report->ascending = sign == '+';
	if (report->sort_metric != SM_NONE) {
		/* The worst come first. */
		report->ascending |=
			!sign && report->metrics->list.items[report->sort_metric].better == SM_BETTER_HIGHER;
	} else if (key) {
		SM_AUTO(sm_error) *error = sm_match_events(report->profile, key, matches, &count);

		if (error)
			return refuse_sort_key(report, key, error);
		report->main_event = matches[0];
	}
	return NULL;
}

struct sm_view_opts sm_report_function_opts(const struct sm_report *report)
{
	struct sm_view_opts opts = report->opts->view;

	opts.by = SM_BY_FUNCTION;
	opts.self_only = !report->profile->extra.columns.count;
	return opts;
}

/* In a large tree the heaviest paths rarely hold much, so the screen will want the functions too. */
static struct sm_error *make_view(void *context, unsigned is_functions)
{
	struct sm_report *report = context;
	struct sm_view_opts opts = is_functions ? sm_report_function_opts(report) : report->opts->view;

	return sm_view_new(report->profile, &opts, is_functions ? &report->functions : &report->view);
}

static struct sm_error *make_overview(struct sm_report *report)
{
	SM_TRY(sm_overview_new(report->profile, report->main_event, (struct sm_time_visitor){ 0 }, &report->overview));
	return sm_view_new(
		report->profile,
		&(struct sm_view_opts){ SM_BY_FUNCTION, .self_only = true, .groups = &report->overview->groups },
		&report->view);
}

/* The default metrics are all of time on a CPU, and say nothing beside waiting alone, or of data. */
static struct sm_error *bind_metrics(struct sm_report *report)
{
	struct sm_metric_opts opts = report->opts->metrics;

	opts.no_defaults = report->opts->show.count && !report->opts->sort;
	sm_vec_each (event, &report->events)
		opts.no_defaults &= !!report->profile->events.items[*event].waiting;
	opts.no_defaults |= sm_by_data_rows(report->opts->view.by) && !report->opts->sort;
	return sm_metrics_bind(report->profile, &opts, &report->metrics);
}

/* Both views have their rows in the order of their names. */
static struct sm_error *find_callers(struct sm_report *report)
{
	struct sm_view_opts opts = report->opts->view;
	sm_row_id there = 1;

	opts.by = SM_BY_PATH;
	opts.bottom_up = true;
	SM_TRY(sm_view_new(report->profile, &opts, &report->callers));
	SM_TRY_ALLOC(report->callers_of = calloc(report->view->rows.count + 1, sizeof(*report->callers_of)));
	for (sm_row_id row = 1; row < report->view->rows.count && there < report->callers->rows.count;) {
		int order = strcmp(sm_view_label(report->view, row)->name, sm_view_label(report->callers, there)->name);

		report->callers_of[row] = order ? 0 : there;
		row += order <= 0;
		there = order < 0 ? there : report->callers->rows.items[there].end;
	}
	return report->view->by == SM_BY_CACHELINE ? sm_sharing_find(report->profile, &report->sharing) : NULL;
}

/* As when the focus is on what was waited for. */
static void lead_with_waiting_if_alone(struct sm_report *report)
{
	sm_vec_each (event, &report->events)
		if (report->profile->events.items[*event].waiting &&
		    sm_amount_is_empty(sm_view_amount(report->view, SM_ALL, SM_TOTAL, report->main_event)))
			report->main_event = *event;
}

struct sm_error *sm_report_new(struct sm_profile *profile, const struct sm_report_opts *opts, struct sm_report **out)
{
	SM_AUTO(sm_report) *report = calloc(1, sizeof(*report));
	SM_AUTO_FREE uint32_t *matches = calloc(profile->events.count + 1, sizeof(*matches));

	SM_TRY_ALLOC(report && matches);
	report->opts = opts;
	report->profile = profile;
	SM_TRY(choose_events(report, matches));
	SM_TRY(bind_metrics(report));
	SM_TRY(choose_order(report, matches));
	/* The labels of a self-profile are all the user's own, and have columns that no first screen has. */
	if (opts->overview && !profile->extra.columns.count && profile->cells.count)
		SM_TRY(make_overview(report));
	else
		SM_TRY(sm_parallel(1 + sm_view_wants_only_heavy(profile, &opts->view), make_view, report));
	if (profile->cells.count && !report->view->cells.count)
		SM_TRY(sm_warn(&profile->warnings, "No stack is left by --focus and --ignore."));
	else if (profile->cells.count && report->view->hides_all)
		SM_TRY(sm_warn(&profile->warnings, "No function is left by --hide and --only."));
	SM_TRY(sm_view_check_threads(profile, &opts->view));
	if (sm_by_data_rows(opts->view.by))
		SM_TRY(find_callers(report));
	if (opts->view.focus.count && !opts->sort && !opts->show.count)
		lead_with_waiting_if_alone(report);
	SM_TRY(sm_estimator_new(report->view, report->metrics, &report->estimator));
	*out = SM_TAKE(report);
	return NULL;
}

enum sm_scope sm_report_scope(const struct sm_report *report)
{
	return report->opts->sort_by_total || report->opts->tree || report->view->is_inverted ? SM_TOTAL : SM_SELF;
}

/* By a metric: rows with enough samples, then those with few, then those with no value. */
struct sm_ranked sm_report_rank(struct sm_report *report, sm_row_id row)
{
	enum sm_scope scope = sm_report_scope(report);
	double amount = (double)sm_view_amount(report->view, row, scope, report->main_event).value;
	double direction = report->ascending ? -1 : 1;

	if (report->sort_metric == SM_NONE) {
		struct sm_span spare;
		size_t spans;

		sm_view_leaves(report->view, row, scope, &spare, &spans);
		return (struct sm_ranked){
			{ spans ? direction * amount : -INFINITY,
			  sm_report_omits_totals(report->opts)
				  ? 0
				  : (double)sm_view_amount(report->view, row, SM_TOTAL, report->main_event).value },
			row
		};
	}

	double value = sm_estimate_value(report->estimator, row, scope, report->sort_metric);
	if (isnan(value))
		return (struct sm_ranked){ { 0, amount }, row };

	bool has_enough = sm_estimate_samples(report->estimator, row, scope, report->sort_metric) >= SM_FEW_SAMPLES;
	return (struct sm_ranked){ { 1 + has_enough, direction * value, amount }, row };
}

struct sm_error *sm_report_rows(struct sm_report *report, size_t top, sm_row_list *rows)
{
	const struct sm_view *view = report->view;
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(top);
	bool is_plain = report->sort_metric == SM_NONE && !report->ascending;
	enum sm_scope scope = sm_report_scope(report);

	for (sm_row_id row = 1; row < view->rows.count; row++) {
		if (view->by == SM_BY_BRANCH && view->rows.items[row].end != row + 1)
			continue;
		if (sm_report_omits_totals(report->opts) && !sm_view_ends_stacks(view, row))
			continue;
		if (!is_plain ||
		    sm_ranking_admits(&ranking, (double)sm_view_amount(view, row, scope, report->main_event).value))
			SM_TRY(sm_ranking_add(&ranking, sm_report_rank(report, row)));
	}
	sm_ranking_settle(&ranking);
	rows->count = 0;
	sm_vec_each (ranked, &ranking.best)
		SM_TRY(sm_vec_push(rows, ranked->row));
	return NULL;
}

/* What a metric that is no ratio, such as a top-down one, is taken to be a share of, if it was recorded. */
static struct sm_error *find_cost_event(const struct sm_report *report, uint32_t *event)
{
	static const char *const names[] = { "slots", "cycles", "cpu-clock", "task-clock" };
	SM_AUTO_FREE uint32_t *matches = calloc(report->profile->events.count + 1, sizeof(*matches));
	size_t count;

	SM_TRY_ALLOC(matches);
	for (size_t i = SM_COUNT(names); i--;) {
		SM_AUTO(sm_error) *absent = sm_match_events(report->profile, names[i], matches, &count);

		if (!absent && report->profile->events.items[matches[0]].samples)
			*event = matches[0];
	}
	return NULL;
}

struct sm_error *sm_report_excesses(const struct sm_report *report, size_t top, uint32_t *metric,
				    struct sm_excesses *excesses)
{
	uint32_t cost_event = report->main_event;

	*metric = report->sort_metric != SM_NONE ? report->sort_metric : 0;
	if (!report->metrics->list.count)
		return NULL;
	/* Of metrics with thresholds, such as the top-down ones, the bottleneck is the one to explain. */
	for (uint32_t i = (uint32_t)report->metrics->list.count; report->sort_metric == SM_NONE && i--;)
		if (sm_estimate_flagged(report->estimator, SM_ALL, SM_TOTAL, i) == 1 &&
		    report->metrics->list.items[i].better != SM_BETTER_HIGHER)
			*metric = i;
	SM_TRY(find_cost_event(report, &cost_event));
	return sm_excesses_find(report->view, report->metrics, report->estimator, *metric, cost_event, top, excesses);
}

void sm_report_subject(const struct sm_report *report, struct sm_buf *out)
{
	const char *title = report->opts->title, *target = report->profile->origin.target;

	if (title && target)
		sm_buf_printf(out, "%s: %s", title, target);
	else
		sm_buf_puts(out, title ?: target ?: "profile");
}

void sm_report_duration(const struct sm_profile *profile, const char *before, struct sm_buf *out)
{
	if (!sm_profile_duration(profile))
		return;
	sm_buf_puts(out, before);
	sm_text_quantity(out, (double)sm_profile_duration(profile), "ns");
	sm_buf_puts(out, profile->elapsed_ns ? " elapsed" : " of samples");
}

void sm_report_free(struct sm_report *report)
{
	if (!report)
		return;
	sm_estimator_free(report->estimator);
	sm_metrics_free(report->metrics);
	sm_view_free(report->view);
	sm_view_free(report->callers);
	free(report->callers_of);
	sm_sharing_clear(&report->sharing);
	sm_view_free(report->functions);
	sm_overview_free(report->overview);
	sm_vec_clear(&report->events);
	free(report);
}

const int64_t *sm_report_extra(const struct sm_report *report, sm_row_id row)
{
	bool applies = report->view->by == SM_BY_FUNCTION && report->view->cells.count == report->profile->cells.count;

	return applies ? sm_table_find(&report->profile->extra, sm_view_label(report->view, row)->name) : NULL;
}

void sm_report_folded_name(const char *name, struct sm_buf *out)
{
	size_t start = out->size;

	sm_text_printable(out, name);
	for (char *at = out->data + start; !out->failed && (at = strchr(at, ';'));)
		*at = ':';
}
