#include "analysis/estimate.h"

#include <math.h>

#include "analysis/coverage.h"
#include "analysis/smear.h"
#include "analysis/wait_error.h"
#include "base/stats.h"

enum { T_STEPS = 64 }; /* for each degree of freedom */

/* One input of a metric in one row. */
struct input {
	double value;	  /* in its unit, corrected for multiplexing */
	uint64_t samples; /* its own, or its leader's */
	enum sm_weight weight;
	uint32_t event;	  /* its first */
	bool could_occur; /* it had a counter */
};

struct sm_estimator {
	const struct sm_view *view;
	const struct sm_metrics *metrics;
	struct sm_smear smear;
	struct sm_coverage coverage;
	struct sm_wait_error wait_error;
	struct input *inputs;
	double *values;
	bool absent_is_rare;

	/* Kept for the latest row and scope. */
	sm_row_id row;
	enum sm_scope scope;
	uint64_t (*blocks)[SM_MAX_BLOCKS]; /* by event */
	uint64_t *missing;		   /* by event: what may belong here of the counts that were not sampled */
	bool has_blocks, is_complete;
	uint32_t persistence_group;
	double persistence;

	double t_quantiles[SM_MAX_BLOCKS * T_STEPS + 2]; /* filled on demand */
	double poisson_low[SM_FEW_SAMPLES], poisson_high[SM_FEW_SAMPLES];
};

struct sm_error *sm_estimator_new(const struct sm_view *view, const struct sm_metrics *metrics,
				  struct sm_estimator **out)
{
	SM_AUTO(sm_estimator) *estimator = calloc(1, sizeof(*estimator));
	size_t inputs = 1;

	SM_TRY_ALLOC(estimator);
	sm_vec_each (metric, &metrics->list)
		inputs += metric->input_count + (metric->threshold ? metric->threshold->input_count : 0);
	estimator->view = view;
	estimator->metrics = metrics;
	estimator->row = SM_NONE;
	SM_TRY_ALLOC(estimator->inputs = calloc(inputs, sizeof(*estimator->inputs)));
	SM_TRY_ALLOC(estimator->values = calloc(inputs, sizeof(*estimator->values)));
	SM_TRY_ALLOC(estimator->blocks = calloc(view->profile->events.count + 1, sizeof(*estimator->blocks)));
	SM_TRY_ALLOC(estimator->missing = calloc(view->profile->events.count + 1, sizeof(*estimator->missing)));
	SM_TRY(sm_coverage_init(&estimator->coverage, view->profile, SM_POOL_BY_THREAD_NAME));
	SM_TRY(sm_wait_error_init(&estimator->wait_error, view->profile));
	SM_TRY(sm_smear_init(&estimator->smear, view));
	for (int n = 0; n < SM_FEW_SAMPLES; n++) {
		estimator->poisson_low[n] = n ? sm_gamma_quantile(0.025, n) : 0;
		estimator->poisson_high[n] = sm_gamma_quantile(0.975, n + 1);
	}
	*out = SM_TAKE(estimator);
	return NULL;
}

static double corrected(const struct sm_event *event, uint64_t stored)
{
	return sm_event_real(event, stored) * event->scale;
}

/* A member of a group is read at every sample of its leader, also when it did not move. */
static uint64_t samples_of(const struct sm_view *view, sm_row_id row, enum sm_scope scope, const struct sm_event *event,
			   uint64_t own)
{
	for (uint32_t i = 0; event->weight == SM_WEIGHT_DELTA && i < view->profile->events.count; i++) {
		const struct sm_event *other = &view->profile->events.items[i];

		if (other != event && other->weight == SM_WEIGHT_DELTA && other->group == event->group &&
		    other->samples >= event->samples) {
			uint64_t samples = sm_view_amount(view, row, scope, i).samples;

			own = SM_MAX(own, samples);
		}
	}
	return own;
}

/* Waits are timed, so none is 0, and a few may be sure. They count as the samples that would be as sure. */
static void weigh_waiting(struct input *input, double error)
{
	if (error > 0)
		input->samples = (uint64_t)fmin(ceil(1 / (error * error)), UINT32_MAX);
	else
		input->weight = SM_WEIGHT_EXACT;
}

/* Fills `inputs` and `values`, and evaluates. An input with no samples is unknown, not 0. */
static double evaluate(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope,
		       const struct sm_metric *metric)
{
	const struct sm_view *view = estimator->view;

	for (size_t i = 0; i < metric->input_count; i++) {
		struct input *input = &estimator->inputs[i];

		*input = (struct input){ .weight = SM_WEIGHT_EXACT };
		for (size_t j = metric->inputs[i].event_count; j--;) {
			uint32_t index = metric->inputs[i].events[j];
			const struct sm_event *event = &view->profile->events.items[index];
			struct sm_amount amount = sm_view_amount(view, row, scope, index);

			input->value += corrected(event, amount.value);
			input->samples += samples_of(view, row, scope, event, amount.samples);
			input->weight = event->period_missing ? SM_WEIGHT_SUMMED : event->weight;
			input->event = index;
			input->could_occur |= event->samples || (event->has_counted && event->counted.running);
			if (event->waiting && event->weight == SM_WEIGHT_PERIOD)
				weigh_waiting(input, sm_estimate_wait_error(estimator, row, scope, index) /
							     (double)SM_MAX(amount.value, 1));
		}
		estimator->values[i] = input->samples || input->value > 0 || input->weight == SM_WEIGHT_EXACT ||
						       (estimator->absent_is_rare && input->could_occur)
					       ? input->value
					       : NAN;
	}
	return metric->whole_run_only && row != SM_ALL ? NAN : sm_metric_evaluate(metric, estimator->values);
}

double sm_estimate_value(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope, uint32_t metric)
{
	return evaluate(estimator, row, scope, &estimator->metrics->list.items[metric]);
}

static uint64_t fewest_samples(const struct sm_estimator *estimator, const struct sm_metric *metric)
{
	uint64_t fewest = UINT64_MAX;

	for (size_t i = 0; i < metric->input_count; i++)
		if (estimator->inputs[i].weight <= SM_WEIGHT_DELTA)
			fewest = SM_MIN(fewest, estimator->inputs[i].samples);
	return fewest;
}

uint64_t sm_estimate_samples(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope, uint32_t metric)
{
	sm_estimate_value(estimator, row, scope, metric);
	return fewest_samples(estimator, &estimator->metrics->list.items[metric]);
}

double sm_estimate_flagged(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope, uint32_t metric)
{
	const struct sm_metric *threshold = estimator->metrics->list.items[metric].threshold;
	double verdict = threshold ? evaluate(estimator, row, scope, threshold) : NAN;

	return isnan(verdict) ? verdict : (double)(verdict != 0);
}

static void fold_blocks(struct sm_estimator *estimator)
{
	const struct sm_view *view = estimator->view;
	uint32_t slices_per_block = view->profile->slices_per_block;
	struct sm_span spare;
	size_t count;

	if (estimator->has_blocks)
		return;
	estimator->has_blocks = true;
	memset(estimator->blocks, 0, view->profile->events.count * sizeof(*estimator->blocks));
	memset(estimator->missing, 0, view->profile->events.count * sizeof(*estimator->missing));
	estimator->is_complete = sm_by_is_of_tasks(view->by) && view->by != SM_BY_CPU;
	for (const struct sm_span *span = sm_view_leaves(view, estimator->row, estimator->scope, &spare, &count);
	     count--; span++) {
		for (struct sm_span places = sm_view_cells(view, *span); places.first < places.end; places.first++) {
			const struct sm_cell *cell = &view->cells.items[places.first];

			estimator->blocks[cell->event][SM_MIN(cell->slice / slices_per_block, SM_MAX_BLOCKS - 1)] +=
				cell->value;
			if (!estimator->coverage.pools.count)
				continue;
			estimator->missing[cell->event] += sm_coverage_missing(&estimator->coverage, cell);
			estimator->is_complete |= sm_cell_is_unsampled(view->profile, cell);
		}
	}
}

static bool is_partial(struct sm_estimator *estimator, const struct sm_metric *metric)
{
	if (!estimator->coverage.pools.count)
		return false;
	fold_blocks(estimator);
	for (size_t i = 0; i < metric->input_count && !estimator->is_complete; i++) {
		double missing = 0;

		for (size_t j = 0; j < metric->inputs[i].event_count; j++) {
			uint32_t event = metric->inputs[i].events[j];

			missing += corrected(&estimator->view->profile->events.items[event], estimator->missing[event]);
		}
		if (missing > SM_MOST_MISSING * estimator->inputs[i].value)
			return true;
	}
	return false;
}

static double block_of(const struct sm_estimator *estimator, const struct sm_metric_input *input, size_t block)
{
	double sum = 0;

	for (size_t j = 0; j < input->event_count; j++)
		sum += corrected(&estimator->view->profile->events.items[input->events[j]],
				 estimator->blocks[input->events[j]][block]);
	return sum;
}

static double t_quantile(struct sm_estimator *estimator, double freedom)
{
	size_t step = (size_t)(freedom * T_STEPS);
	double *known = &estimator->t_quantiles[step];

	for (size_t i = 0; i < 2; i++)
		if (known[i] == 0)
			known[i] = sm_student_quantile(0.975, (double)(step + i) / T_STEPS);
	return known[0] + (known[1] - known[0]) * (freedom * T_STEPS - (double)step);
}

/* How much the metric changes when one input grows by a small part of itself, for each whole such part. */
static double sensitivity(struct sm_estimator *estimator, const struct sm_metric *metric, size_t input, double value)
{
	const double step = 1e-6;
	double kept = estimator->values[input];

	if (metric->numerator != SM_NONE)
		return input == metric->numerator ? value : -value;
	estimator->values[input] = kept * (1 + step);

	double above = sm_metric_evaluate(metric, estimator->values);
	estimator->values[input] = kept * (1 - step);

	double below = sm_metric_evaluate(metric, estimator->values);
	estimator->values[input] = kept;
	return (above - below) / (2 * step);
}

/* The input whose blocks say when the row was running: the one most like a denominator. */
static size_t reference_input(struct sm_estimator *estimator, const struct sm_metric *metric, double value)
{
	double least = INFINITY;
	size_t best = 0;

	if (metric->denominator != SM_NONE)
		return metric->denominator;
	for (size_t i = 0; i < metric->input_count; i++) {
		double slope = estimator->inputs[i].value > 0 ? sensitivity(estimator, metric, i, value) : INFINITY;

		if (slope < least) {
			least = slope;
			best = i;
		}
	}
	return best;
}

/* The delta method over blocks of time. For one input over another it is the usual ratio estimator. */
static void bound_by_blocks(struct sm_estimator *estimator, const struct sm_metric *metric,
			    struct sm_estimate *estimate)
{
	size_t reference = reference_input(estimator, metric, estimate->value);
	double shares[SM_MAX_BLOCKS], residuals[SM_MAX_BLOCKS] = { 0 };
	double squares = 0, fourths = 0, variance = 0, untimed_variance = 0, degree = 0, value = estimate->value;
	bool is_product = value > 0, is_timed = estimator->view->profile->slices;

	fold_blocks(estimator);
	for (size_t block = 0; block < SM_MAX_BLOCKS; block++) {
		shares[block] =
			block_of(estimator, &metric->inputs[reference], block) / estimator->inputs[reference].value;
		squares += shares[block] * shares[block];
		fourths += pow(shares[block], 4);
	}

	double blocks = 1 / squares;
	if (is_timed && !(blocks >= 2))
		return;
	for (size_t i = 0; i < metric->input_count; i++) {
		const struct input *input = &estimator->inputs[i];
		double slope = input->value > 0 ? sensitivity(estimator, metric, i, value) : 0;

		for (size_t block = 0; slope != 0 && block < SM_MAX_BLOCKS; block++)
			residuals[block] +=
				slope * (block_of(estimator, &metric->inputs[i], block) / input->value - shares[block]);
		untimed_variance +=
			input->samples && input->weight != SM_WEIGHT_EXACT ? slope * slope / (double)input->samples : 0;
		degree += slope;
		is_product &= fabs(slope) <= value * 1.001;
	}
	for (size_t block = 0; block < SM_MAX_BLOCKS; block++)
		variance += residuals[block] * residuals[block];

	/* Large blocks have large residuals, so a few of them decide the variance (Satterthwaite). */
	double freedom = fmax(1, fmin(blocks - 1, squares * squares / fourths));
	/* A formula that grows with the row's size also has the error of that size. */
	double size_variance = degree * degree / (double)SM_MAX(estimator->inputs[reference].samples, 1);
	double half = is_timed ? t_quantile(estimator, freedom) * sqrt(variance * blocks / (blocks - 1) + size_variance)
			       : SM_NORMAL_95 * sqrt(untimed_variance);
	estimate->low = is_product ? value * exp(-half / value) : value - half;
	estimate->high = is_product ? value * exp(half / value) : value + half;
}

/* What one sample of an input weighs: in this row if it has any, else in the whole profile. */
static double period_of(const struct sm_estimator *estimator, const struct input *input)
{
	const struct sm_event *event = &estimator->view->profile->events.items[input->event];

	if (input->samples)
		return input->value / (double)input->samples;
	return event->samples ? corrected(event, event->total) / (double)event->samples : NAN;
}

/* Exact Poisson limits for a rare numerator. False if it is not rare. */
static bool bound_rare_ratio(struct sm_estimator *estimator, const struct sm_metric *metric,
			     struct sm_estimate *estimate)
{
	if (metric->numerator == SM_NONE)
		return false;

	const struct input *top = &estimator->inputs[metric->numerator],
			   *bottom = &estimator->inputs[metric->denominator];
	bool is_sampled = top->weight == SM_WEIGHT_PERIOD;
	if (is_sampled ? top->samples >= SM_FEW_SAMPLES
		       : top->value > 0 || top->weight != SM_WEIGHT_DELTA || !top->samples)
		return false;

	uint64_t count = is_sampled ? top->samples : 0;
	estimator->values[metric->numerator] = is_sampled ? period_of(estimator, top) : 1;

	double each = sm_metric_evaluate(metric, estimator->values);
	double low = each * estimator->poisson_low[count], high = each * estimator->poisson_high[count];
	if (bottom->weight == SM_WEIGHT_PERIOD && bottom->samples && bottom->samples < SM_FEW_SAMPLES) {
		low *= (double)bottom->samples / estimator->poisson_high[bottom->samples];
		high *= (double)bottom->samples / estimator->poisson_low[bottom->samples];
	}
	estimate->low = each < 0 ? high : low;
	estimate->high = each < 0 ? low : high;
	return true;
}

static double persistence_of(struct sm_estimator *estimator, const struct sm_metric *metric)
{
	double least = NAN;

	for (size_t i = 0; i < metric->input_count && estimator->row != SM_ALL; i++) {
		for (size_t j = 0; j < metric->inputs[i].event_count; j++) {
			const struct sm_event *event =
				&estimator->view->profile->events.items[metric->inputs[i].events[j]];

			if (event->weight != SM_WEIGHT_DELTA)
				continue;
			if (estimator->persistence_group != event->group)
				estimator->persistence = sm_smear_persistence(&estimator->smear, estimator->row,
									      estimator->scope, event->group);
			estimator->persistence_group = event->group;
			least = fmin(least, estimator->persistence);
		}
	}
	return least;
}

/* Whether an input was counted here and never sampled, so that there is no sampling error to go by. */
static bool has_only_counts(const struct sm_estimator *estimator, const struct sm_metric *metric)
{
	for (const struct input *input = estimator->inputs; input < estimator->inputs + metric->input_count; input++)
		if (input->weight <= SM_WEIGHT_DELTA && !input->samples && input->value > 0)
			return true;
	return false;
}

static void turn_to(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope)
{
	if (row == estimator->row && scope == estimator->scope)
		return;
	estimator->row = row;
	estimator->scope = scope;
	estimator->has_blocks = false;
	estimator->persistence_group = SM_NONE;
}

struct sm_estimate sm_estimate(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope, uint32_t index)
{
	const struct sm_metric *metric = &estimator->metrics->list.items[index];
	struct sm_estimate estimate = { evaluate(estimator, row, scope, metric), NAN, NAN, SM_TRUST_UNKNOWN, NAN };
	uint64_t samples = fewest_samples(estimator, metric);

	for (size_t i = 0; i < metric->input_count; i++)
		if (estimator->inputs[i].weight == SM_WEIGHT_SUMMED)
			return estimate;
	if (metric->whole_run_only && row != SM_ALL)
		return estimate;
	estimate.trust = samples < SM_FEW_SAMPLES ? SM_TRUST_FEW : SM_TRUST_OK;
	if (samples == UINT64_MAX)
		return estimate;
	turn_to(estimator, row, scope);
	estimate.persistence = persistence_of(estimator, metric);
	if (estimate.persistence < SM_SMEAR_PERSISTENCE) {
		estimate.trust = samples < SM_FEW_SAMPLES ? SM_TRUST_FEW : SM_TRUST_SMEARED;
		return estimate;
	}
	estimate.is_partial = estimate.trust == SM_TRUST_OK && is_partial(estimator, metric);
	if (estimate.is_partial || has_only_counts(estimator, metric)) {
		estimate.trust = SM_TRUST_FEW;
		return estimate;
	}
	if (!bound_rare_ratio(estimator, metric, &estimate) && !isnan(estimate.value))
		bound_by_blocks(estimator, metric, &estimate);
	if (!isfinite(estimate.low) || !isfinite(estimate.high)) {
		estimate.low = estimate.high = NAN;
		estimate.trust = SM_TRUST_FEW;
	}
	return estimate;
}

/* How far the metric moves if its rare inputs are as large as their samples allow. */
static double reach_of_rare_inputs(struct sm_estimator *estimator, const struct sm_metric *metric, double value)
{
	double squares = 0;

	for (size_t i = 0; i < metric->input_count; i++) {
		const struct input *input = &estimator->inputs[i];
		const struct sm_event *event = &estimator->view->profile->events.items[input->event];

		if (input->samples >= SM_FEW_SAMPLES)
			continue;
		estimator->values[i] = event->samples
					       ? period_of(estimator, input) * estimator->poisson_high[input->samples]
					       : (double)event->counted.value * event->scale;

		double change = sm_metric_evaluate(metric, estimator->values) - value;
		squares += change * change;
		estimator->values[i] = input->value;
	}
	return sqrt(squares);
}

/*
 * Counters take turns at each tick, which can fall in step with a program's phases. Blocks of time do not show that,
 * so this is the least error that so many turns allow.
 */
static double reach_of_turns(struct sm_estimator *estimator, sm_row_id row, const struct sm_metric *metric,
			     double value)
{
	enum { TURN_NS = 4000000 };
	const struct sm_profile *profile = estimator->view->profile;
	double part = (double)sm_view_amount(estimator->view, row, SM_SELF, 0).value /
		      (double)SM_MAX(profile->events.items->total, 1);
	double turns = fmax(1, part * (double)profile->cpu_time.total_ns / TURN_NS), variance = 0;

	for (size_t i = 0; i < metric->input_count && profile->cpu_time.total_ns; i++) {
		const struct input *input = &estimator->inputs[i];
		double slope = input->value > 0 ? sensitivity(estimator, metric, i, value) : 0;

		variance += slope * slope * fmax(0, profile->events.items[input->event].scale - 1) / turns;
	}
	return SM_NORMAL_95 * sqrt(variance);
}

struct sm_share sm_estimate_share(struct sm_estimator *estimator, sm_row_id row, uint32_t index)
{
	const struct sm_metric *metric = &estimator->metrics->list.items[index];

	estimator->absent_is_rare = true;

	struct sm_estimate estimate = { evaluate(estimator, row, SM_SELF, metric), NAN, NAN };
	estimator->absent_is_rare = false;
	turn_to(estimator, row, SM_SELF);
	if (isnan(estimate.value) || persistence_of(estimator, metric) < SM_SMEAR_PERSISTENCE)
		return (struct sm_share){ NAN, NAN, NAN };
	if (estimate.value == 0 && metric->numerator != SM_NONE)
		estimate.low = estimate.high = 0;
	else
		bound_by_blocks(estimator, metric, &estimate);

	double reach = reach_of_rare_inputs(estimator, metric, estimate.value);
	if (!isfinite(estimate.low) || !isfinite(estimate.high) || !isfinite(reach))
		return (struct sm_share){ estimate.value, 0, 1 };

	double least = reach_of_turns(estimator, row, metric, estimate.value);
	estimate.low = fmin(estimate.low, estimate.value - least);
	estimate.high = fmax(estimate.high, estimate.value + least);
	return (struct sm_share){ fmin(fmax(estimate.value, 0), 1), fmin(fmax(estimate.low - reach, 0), 1),
				  fmax(fmin(estimate.high + reach, 1), 0) };
}

double sm_estimate_wait_error(struct sm_estimator *estimator, sm_row_id row, enum sm_scope scope, uint32_t event)
{
	return sm_wait_error_of_row(&estimator->wait_error, estimator->view, row, scope, event);
}

const char *sm_trust_name(enum sm_trust trust)
{
	static const char *const names[] = { NULL, "ok", "few", "smeared" };

	return names[trust];
}

void sm_estimator_free(struct sm_estimator *estimator)
{
	if (!estimator)
		return;
	sm_smear_clear(&estimator->smear);
	sm_wait_error_clear(&estimator->wait_error);
	free(estimator->inputs);
	free(estimator->values);
	free(estimator->blocks);
	free(estimator->missing);
	sm_coverage_clear(&estimator->coverage);
	free(estimator);
}
