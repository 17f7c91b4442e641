#include "analysis/ranking.h"

static int best_first(const void *a, const void *b)
{
	const struct sm_ranked *x = a, *y = b;

	for (size_t i = 0; i < SM_COUNT(x->keys); i++)
		if (x->keys[i] != y->keys[i])
			return SM_COMPARE(y->keys[i], x->keys[i]);
	return SM_COMPARE(x->row, y->row);
}

void sm_ranking_settle(struct sm_ranking *ranking)
{
	sm_vec_sort(&ranking->best, best_first);
	if (ranking->top && ranking->best.count >= ranking->top) {
		ranking->best.count = ranking->top;
		ranking->cutoff = sm_vec_last(&ranking->best);
		ranking->has_cutoff = true;
	}
}

struct sm_error *sm_ranking_add(struct sm_ranking *ranking, struct sm_ranked ranked)
{
	if (ranking->has_cutoff && best_first(&ranked, &ranking->cutoff) > 0)
		return NULL;
	SM_TRY(sm_vec_push(&ranking->best, ranked));
	if (ranking->top && ranking->best.count / 2 > ranking->top)
		sm_ranking_settle(ranking);
	return NULL;
}

void sm_ranking_clear(struct sm_ranking *ranking)
{
	sm_vec_clear(&ranking->best);
}
