#include "figures.h"

#include <math.h>
#include <stdio.h>

#include "base/proc.h"

static size_t input_count(const struct sm_plan_metric *metric)
{
	return metric ? metric->formula.program.input_count : 0;
}

static struct sm_error *add_place(struct stat_figures *figures, int cpu, int thread)
{
	const struct sm_plan *plan = figures->plan;
	SM_SCOPED(sm_buf) name = { 0 };

	SM_TRY(sm_vec_push(&figures->places, (struct stat_place){ .cpu = cpu, .thread = thread }));

	struct stat_place *place = &sm_vec_last(&figures->places);
	if (thread >= 0 && sm_kernel_text(plan->host->pmus->kernel, &name, "/proc/%d/comm", sm_proc_id(thread)))
		snprintf(place->name, sizeof(place->name), "%s", sm_buf_text(&name));
	SM_TRY(sm_vec_resize(&place->events, plan->shown.count));
	SM_TRY(sm_vec_resize(&place->metrics, plan->metrics.count));
	for (size_t i = 0; i < plan->metrics.count; i++) {
		const struct sm_plan_metric *metric = &plan->metrics.items[i];

		SM_TRY(sm_vec_resize(&place->metrics.items[i].inputs,
				     input_count(metric) + input_count(metric->threshold) + 1));
	}
	return NULL;
}

struct sm_error *stat_figures_prepare(struct stat_figures *figures, const struct sm_counters *counters)
{
	if (figures->places.count)
		return NULL;
	SM_TRY(add_place(figures, -1, -1));
	for (size_t i = 0; figures->split == STAT_SPLIT_CPU && i < counters->cpus.count; i++)
		SM_TRY(add_place(figures, counters->cpus.items[i], -1));
	for (size_t i = 0; figures->split == STAT_SPLIT_THREAD && i < counters->threads.count; i++)
		SM_TRY(add_place(figures, -1, counters->threads.items[i]));
	return NULL;
}

static double next_mean(double mean, double value, unsigned runs)
{
	return runs == 1 ? value : mean + (value - mean) / runs;
}

static void add_value(struct stat_spread *spread, double value, unsigned runs)
{
	double before = spread->mean;

	spread->mean = next_mean(before, value, runs);
	spread->squares = runs == 1 ? 0 : spread->squares + (value - before) * (value - spread->mean);
}

static void add_event(struct stat_event *event, struct sm_event_reading reading, unsigned runs)
{
	if (runs == 1)
		event->raw = (struct sm_count){ 0 };
	event->present = reading.present;
	event->raw.value += reading.raw.value;
	event->raw.enabled += reading.raw.enabled;
	event->raw.running += reading.raw.running;
	event->share = next_mean(event->share, reading.share, runs);
	add_value(&event->scaled, reading.scaled, runs);
}

/* A ratio over several runs is one of mean counts, not a mean of ratios. */
static double evaluate_on_means(const struct sm_window *window, const struct sm_plan_metric *metric, double *means,
				unsigned runs)
{
	for (size_t i = 0; i < input_count(metric); i++)
		means[i] = next_mean(means[i], sm_window_input(window, &metric->inputs[i]), runs);
	return metric ? sm_program_run_strictly(&metric->formula.program, means) : NAN;
}

static void add_metric(struct stat_metric *figure, const struct sm_window *window, const struct sm_plan_metric *metric,
		       unsigned runs)
{
	double verdict = evaluate_on_means(window, metric->threshold, figure->inputs.items + input_count(metric), runs);

	figure->present = sm_window_has_metric(window, metric);
	figure->value = evaluate_on_means(window, metric, figure->inputs.items, runs);
	figure->flagged = isnan(verdict) || isnan(figure->value) ? NAN : (double)(verdict != 0);
	add_value(&figure->each_run, sm_window_metric(window, metric), runs);
}

void stat_figures_add(struct stat_figures *figures, struct sm_window window)
{
	const struct sm_plan *plan = figures->plan;
	unsigned runs = ++figures->runs;

	add_value(&figures->seconds, window.seconds, runs);
	add_value(&figures->user_seconds, window.user_seconds, runs);
	add_value(&figures->system_seconds, window.system_seconds, runs);
	for (size_t at = 0; at < figures->places.count; at++) {
		struct stat_place *place = &figures->places.items[at];

		window.cpu = place->cpu < 0 ? SM_EVERY : at - 1;
		window.thread = place->thread < 0 ? SM_EVERY : at - 1;
		if (at) /* the kernel gives these only for the whole command */
			window.user_seconds = window.system_seconds = NAN;
		for (size_t i = 0; i < plan->shown.count; i++)
			add_event(&place->events.items[i], sm_window_event(&window, plan->shown.items[i]), runs);
		for (size_t i = 0; i < plan->metrics.count; i++)
			add_metric(&place->metrics.items[i], &window, &plan->metrics.items[i], runs);
	}
}

double stat_deviation(const struct stat_figures *figures, struct stat_spread spread)
{
	return figures->runs > 1 ? sqrt(spread.squares / (figures->runs - 1)) : NAN;
}

void stat_figures_clear(struct stat_figures *figures)
{
	sm_vec_each (place, &figures->places) {
		sm_vec_each (metric, &place->metrics)
			sm_vec_clear(&metric->inputs);
		sm_vec_clear(&place->events);
		sm_vec_clear(&place->metrics);
	}
	sm_vec_clear(&figures->places);
}
