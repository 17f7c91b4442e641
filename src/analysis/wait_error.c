#include "analysis/wait_error.h"

#include <math.h>

struct sm_error *sm_wait_error_init(struct sm_wait_error *error, const struct sm_profile *profile)
{
	uint32_t event = sm_profile_find_event(profile, SM_OFF_CPU_NAME), tasks = sm_intern_count(&profile->tasks) + 1;

	*error = (struct sm_wait_error){ profile, SM_NONE };
	if (event == SM_NONE || !profile->events.items[event].wait_grain)
		return NULL;
	SM_TRY_ALLOC(error->of_task = calloc(tasks, sizeof(*error->of_task)));
	SM_TRY_ALLOC(error->part_of_task = calloc(tasks, sizeof(*error->part_of_task)));
	SM_TRY(sm_vec_reserve(&error->tasks, tasks));
	sm_vec_each (cell, &profile->cells)
		error->of_task[cell->task] += cell->event == event ? cell->value : 0;
	error->event = event;
	return NULL;
}

void sm_wait_error_add(struct sm_wait_error *error, const struct sm_cell *cell)
{
	if (cell->event != error->event || sm_amount_is_empty((struct sm_amount){ cell->value, cell->samples }))
		return;

	struct sm_amount *part = &error->part_of_task[cell->task];
	if (sm_amount_is_empty(*part) && error->tasks.count < error->tasks.capacity)
		error->tasks.items[error->tasks.count++] = cell->task;
	part->value += cell->value;
	part->samples += cell->samples;
}

double sm_wait_error_take(struct sm_wait_error *error)
{
	double variance = 0;

	sm_vec_each (task, &error->tasks) {
		double grain = (double)error->profile->events.items[error->event].wait_grain;
		struct sm_amount *part = &error->part_of_task[*task];

		/* Each stack adds at most a grain's error, however long its own wait was. */
		variance += grain * fmin((double)part->value, grain * (double)SM_MAX(part->samples, 1)) *
			    (1 - (double)part->value / (double)SM_MAX(error->of_task[*task], 1));
		*part = (struct sm_amount){ 0 };
	}
	error->tasks.count = 0;
	return sqrt(variance);
}

double sm_wait_error_of_row(struct sm_wait_error *error, const struct sm_view *view, sm_row_id row, enum sm_scope scope,
			    uint32_t event)
{
	struct sm_span spare;
	size_t count;

	if (event != error->event)
		return 0;
	for (const struct sm_span *span = sm_view_leaves(view, row, scope, &spare, &count); count--; span++)
		for (struct sm_span cells = sm_view_cells(view, *span); cells.first < cells.end; cells.first++)
			sm_wait_error_add(error, &view->cells.items[cells.first]);
	return sm_wait_error_take(error);
}

void sm_wait_error_clear(struct sm_wait_error *error)
{
	free(error->of_task);
	free(error->part_of_task);
	sm_vec_clear(&error->tasks);
}
