#include "analysis/compare/places.h"

#include <math.h>

static double self_share(const struct sm_view *view, sm_row_id row, uint32_t event)
{
	double all = (double)sm_view_amount(view, SM_ALL, SM_TOTAL, event).value;

	return all > 0 ? (double)sm_view_amount(view, row, SM_SELF, event).value / all : 0;
}

/* An event's change as a share of the program. A metric's relative change counts as far as the row is large. */
static struct sm_ranked rank(const struct sm_comparison *comparison, sm_row_id row, uint32_t index,
			     const struct sm_change *change)
{
	const struct sm_column *column = &comparison->columns.items[index];
	double share = 0, sum = fabs(change->mean[SM_BASE]) + fabs(change->mean[SM_NEW]);

	if (!column->metric)
		share = self_share(comparison->view, row, column->event);
	for (size_t i = 0; column->metric && i < column->metric->input_count; i++)
		if (column->metric->inputs[i].event_count)
			share = fmax(share, self_share(comparison->view, row, *column->metric->inputs[i].events));

	double size = share * fabs(change->change) / sum;
	return (struct sm_ranked){ { change->verdict != SM_UNCLEAR, isfinite(size) ? size : 0 }, row };
}

static bool has_self(const struct sm_view *view, sm_row_id row)
{
	for (uint32_t event = 0; event < view->profile->events.count; event++)
		if (!sm_amount_is_empty(sm_view_amount(view, row, SM_SELF, event)))
			return true;
	return false;
}

static struct sm_ranked rank_by_any(struct sm_comparison *comparison, sm_row_id row)
{
	const struct sm_change *changes = sm_comparison_row(comparison, row, SM_SELF);
	struct sm_ranked best = rank(comparison, row, 0, changes);

	for (uint32_t i = 1; i < comparison->columns.count; i++) {
		struct sm_ranked next = rank(comparison, row, i, &changes[i]);
		int clearer = SM_COMPARE(next.keys[SM_KEY_IS_CLEAR], best.keys[SM_KEY_IS_CLEAR]);

		if (clearer > 0 ||
		    (!clearer && i < comparison->event_columns && next.keys[SM_KEY_SIZE] > best.keys[SM_KEY_SIZE]))
			best = next;
	}
	return best;
}

struct sm_error *sm_rank_changes(struct sm_comparison *comparison, uint32_t column, struct sm_ranking *ranking)
{
	for (sm_row_id row = 1; row < comparison->view->rows.count; row++) {
		struct sm_ranked ranked = { .keys[SM_KEY_SIZE] = -1, .row = row };

		if (has_self(comparison->view, row))
			ranked = column == SM_NONE ? rank_by_any(comparison, row)
						   : rank(comparison, row, column,
							  &sm_comparison_row(comparison, row, SM_SELF)[column]);
		else if (sm_view_label(comparison->view, row)->flags & SM_FRAME_UNSAMPLED)
			continue; /* it was left out, and is not 0 */
		SM_TRY(sm_ranking_add(ranking, ranked));
	}
	sm_ranking_settle(ranking);
	return NULL;
}

struct sm_error *sm_find_places(struct sm_comparison *comparison, size_t top, struct sm_places *places)
{
	for (size_t i = 0; i < comparison->columns.count; i++)
		places[i] = (struct sm_places){ sm_ranking_of_top(top) };
	for (sm_row_id row = 1; row < comparison->view->rows.count; row++) {
		if (!has_self(comparison->view, row))
			continue;

		const struct sm_change *changes = sm_comparison_row(comparison, row, SM_SELF);
		for (uint32_t i = 0; i < comparison->columns.count; i++) {
			if (fabs(changes[i].mean[SM_BASE]) > 0 || fabs(changes[i].mean[SM_NEW]) > 0) {
				places[i].seen++;
				places[i].clear += changes[i].verdict != SM_UNCLEAR;
				SM_TRY(sm_ranking_add(&places[i].ranking, rank(comparison, row, i, &changes[i])));
			}
		}
	}
	for (size_t i = 0; i < comparison->columns.count; i++)
		sm_ranking_settle(&places[i].ranking);
	return NULL;
}
