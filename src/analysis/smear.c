#include "analysis/smear.h"

#include <math.h>

/* A row that is all but never entered anew, such as main, has too few foreign deltas to matter. */
#define ALWAYS_STAYS 0.98

struct sm_error *sm_smear_init(struct sm_smear *smear, const struct sm_view *view)
{
	size_t tasks = sm_intern_count(&view->profile->tasks) + 1;

	smear->view = view;
	SM_TRY_ALLOC(smear->row_transitions = calloc(tasks, sizeof(*smear->row_transitions)));
	SM_TRY_ALLOC(smear->tasks = calloc(tasks, sizeof(*smear->tasks)));
	sm_vec_each (transition, &view->profile->transitions) {
		uint64_t *count;

		SM_TRY(sm_map_slot(&smear->transitions_of_task, sm_key(transition->task, (uint32_t)transition->group),
				   &count));
		*count += transition->count;
	}
	return NULL;
}

static int compare_with_span(const void *key, const void *item)
{
	const struct sm_span *span = item;
	uint32_t leaf = *(const uint32_t *)key;

	return leaf < span->first ? -1 : leaf >= span->end;
}

double sm_smear_persistence(struct sm_smear *smear, sm_row_id row, enum sm_scope scope, uint16_t group)
{
	const struct sm_view *view = smear->view;
	uint64_t transitions = 0, stays = 0;
	size_t span_count, task_count = 0;
	struct sm_span spare;
	const struct sm_span *spans = sm_view_leaves(view, row, scope, &spare, &span_count);

	for (size_t i = 0; i < span_count; i++) {
		for (struct sm_span places = sm_view_transitions(view, spans[i]); places.first < places.end;
		     places.first++) {
			const struct sm_transition *transition = &view->transitions.items[places.first];

			if (transition->group != group || !transition->count)
				continue;
			if (!smear->row_transitions[transition->task])
				smear->tasks[task_count++] = transition->task;
			smear->row_transitions[transition->task] += transition->count;
			transitions += transition->count;
			if (bsearch(&transition->from_node, spans, span_count, sizeof(*spans), compare_with_span))
				stays += transition->count;
		}
	}

	/* By chance alone a sample follows one in the row as often as the row occurs in that thread. */
	uint64_t by_chance = 0; /* in 1/1024ths: whole numbers add up the same in any order */
	for (size_t i = 0; i < task_count; i++) {
		double own = (double)smear->row_transitions[smear->tasks[i]];

		by_chance +=
			(uint64_t)(1024 * own * own /
				   (double)sm_map_get(&smear->transitions_of_task, sm_key(smear->tasks[i], group), 1));
		smear->row_transitions[smear->tasks[i]] = 0;
	}
	if (!transitions)
		return NAN;

	double stay = (double)stays / (double)transitions, share = (double)by_chance / 1024 / (double)transitions;
	if (stay >= ALWAYS_STAYS)
		return stay;
	/* In a system-wide recording a thread's samples follow other threads', whatever its share of its own. */
	return share < ALWAYS_STAYS ? SM_MAX((stay - share) / (1 - share), 0) : stay;
}

void sm_smear_clear(struct sm_smear *smear)
{
	sm_map_clear(&smear->transitions_of_task);
	free(smear->row_transitions);
	free(smear->tasks);
}
