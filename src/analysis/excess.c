#include "analysis/excess.h"

#include <math.h>

#include "analysis/ranking.h"

enum { CANDIDATES_FOR_A_PLACE = 16 };

static double input_of(const struct sm_view *view, sm_row_id row, enum sm_scope scope,
		       const struct sm_metric_input *input)
{
	double sum = 0;

	for (const uint32_t *event = input->events; event < input->events + input->event_count; event++)
		sum += sm_event_real(&view->profile->events.items[*event],
				     sm_view_amount(view, row, scope, *event).value);
	return sum;
}

static bool is_surely_worse(struct sm_estimate estimate, double typical, bool higher_is_better)
{
	if (estimate.trust == SM_TRUST_SMEARED || estimate.trust == SM_TRUST_FEW)
		return false;
	if (isnan(estimate.low))
		return !isnan(estimate.value);
	return higher_is_better ? estimate.high < typical : estimate.low > typical;
}

struct sm_error *sm_excesses_find(const struct sm_view *view, const struct sm_metrics *metrics,
				  struct sm_estimator *estimator, uint32_t index, uint32_t weight_event, size_t top,
				  struct sm_excesses *excesses)
{
	const struct sm_metric *metric = &metrics->list.items[index];
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(top * CANDIDATES_FOR_A_PLACE);
	bool higher_is_better = metric->better == SM_BETTER_HIGHER, is_ratio = metric->numerator != SM_NONE;
	const struct sm_metric_input by_weight = { .events = &weight_event, .event_count = 1 };
	/* With IPC the cost is cycles, for work done in instructions; with a miss rate it is misses, for accesses. */
	const struct sm_metric_input *cost =
		!is_ratio ? &by_weight : &metric->inputs[higher_is_better ? metric->denominator : metric->numerator];
	const struct sm_metric_input *work =
		!is_ratio ? &by_weight : &metric->inputs[higher_is_better ? metric->numerator : metric->denominator];
	double usual_cost = input_of(view, SM_ALL, SM_TOTAL, cost) / input_of(view, SM_ALL, SM_TOTAL, work);

	excesses->typical = sm_estimate_value(estimator, SM_ALL, SM_TOTAL, index);
	excesses->event = cost->event_count ? cost->events[0] : weight_event;
	for (sm_row_id row = 1; row < view->rows.count && !metric->whole_run_only; row++) {
		double spent = input_of(view, row, SM_SELF, cost), excess;

		if (spent <= 0 || (is_ratio && !sm_ranking_admits(&ranking, spent)))
			continue;
		if (is_ratio)
			excess = spent - usual_cost * input_of(view, row, SM_SELF, work);
		else /* a share of the weight, as top-down metrics are */
			excess = spent * (sm_estimate_value(estimator, row, SM_SELF, index) - excesses->typical) *
				 (higher_is_better ? -1 : 1);
		if (excess > spent * 1e-9)
			SM_TRY(sm_ranking_add(&ranking, (struct sm_ranked){ { excess }, row }));
	}
	sm_ranking_settle(&ranking);
	sm_vec_each (ranked, &ranking.best)
		if (excesses->rows.count < top && is_surely_worse(sm_estimate(estimator, ranked->row, SM_SELF, index),
								  excesses->typical, higher_is_better))
			SM_TRY(sm_vec_push(&excesses->rows, (struct sm_excess){ ranked->row, ranked->keys[0] }));
	return NULL;
}

void sm_excesses_clear(struct sm_excesses *excesses)
{
	sm_vec_clear(&excesses->rows);
}
