#include "export/page/samples.h"

#include "analysis/coverage.h"

#define DATA_MARK "\001"

enum { FIELDS = 6, TRANSITION_FIELDS = 4 };

struct page_cell {
	struct sm_cell cell;
	uint64_t missing; /* as sm_coverage_missing() gives it */
};

struct page_transition {
	uint64_t group, task, from, count;
};

struct sample_packer {
	const struct sm_view *view;
	uint32_t *task_places; /* among those listed; SM_NONE for any other */
	uint32_t task_count;
	SM_VEC(sm_row_id) leaf_rows;
	struct sm_coverage coverage;
	SM_VEC(struct page_cell) cells;		    /* of one row */
	SM_VEC(struct page_transition) transitions; /* likewise */
	struct sm_buf fields[FIELDS];
};

static void sample_packer_clear(struct sample_packer *state)
{
	free(state->task_places);
	sm_coverage_clear(&state->coverage);
	sm_vec_clear(&state->leaf_rows);
	sm_vec_clear(&state->cells);
	sm_vec_clear(&state->transitions);
	for (size_t i = 0; i < FIELDS; i++)
		sm_buf_clear(&state->fields[i]);
}

static int compare_tasks(const void *left, const void *right, void *profile)
{
	const struct sm_task *a = sm_profile_task(profile, *(const uint32_t *)left);
	const struct sm_task *b = sm_profile_task(profile, *(const uint32_t *)right);

	return SM_COMPARE(a->tid, b->tid)
		       ?: strcmp(sm_profile_string(profile, a->name), sm_profile_string(profile, b->name))
		       ?: SM_COMPARE(a->pid, b->pid);
}

/* A thread's waiting counts that which the view's filters dropped too, as its error is judged against all of it. */
static struct sm_error *pack_waited(const struct sample_packer *state, struct sm_json *json)
{
	const struct sm_profile *profile = state->view->profile;
	uint32_t event = sm_profile_find_event(profile, SM_OFF_CPU_NAME);
	SM_AUTO_FREE uint64_t *waited = calloc(state->task_count + 1, sizeof(*waited));

	SM_TRY_ALLOC(waited);
	for (size_t i = 0; event != SM_NONE && i < profile->cells.count; i++) {
		const struct sm_cell *cell = &profile->cells.items[i];

		if (cell->event == event && state->task_places[cell->task] != SM_NONE)
			waited[state->task_places[cell->task]] += cell->value;
	}
	sm_json_begin_array(json, "taskWaits");
	for (uint32_t task = 0; task < state->task_count; task++)
		sm_json_unsigned(json, NULL, waited[task]);
	sm_json_end_array(json);
	return NULL;
}

/* Lists the threads that have cells, in an order that does not depend on how the input was read. */
static struct sm_error *pack_tasks(struct sample_packer *state, struct sm_json *json)
{
	const struct sm_profile *profile = state->view->profile;
	uint32_t count = sm_intern_count(&profile->tasks);
	SM_AUTO_FREE SM_VEC(uint32_t) used = { 0 };

	SM_TRY_ALLOC(state->task_places = calloc(count + 1, sizeof(*state->task_places)));
	sm_vec_each (cell, &state->view->cells)
		state->task_places[cell->task] = 1;
	for (uint32_t task = 0; task < count; task++) {
		if (state->task_places[task])
			SM_TRY(sm_vec_push(&used, task));
		state->task_places[task] = SM_NONE;
	}
	sm_vec_sort_with(&used, compare_tasks, (void *)profile);
	sm_json_begin_array(json, "tasks");
	sm_vec_each (id, &used) {
		const struct sm_task *task = sm_profile_task(profile, *id);

		if (id == used.items || compare_tasks(id - 1, id, (void *)profile)) {
			sm_json_begin_object(json, NULL);
			sm_json_string(json, "name", sm_profile_string(profile, task->name));
			sm_json_signed(json, "tid", task->tid);
			sm_json_signed(json, "pid", task->pid);
			sm_json_end_object(json);
			state->task_count++;
		}
		state->task_places[*id] = state->task_count - 1;
	}
	sm_json_end_array(json);
	return NULL;
}

static void pack_fields(struct sample_packer *state, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sm_buf_varint(&state->fields[i], values[i]);
}

static struct sm_error *move_fields(struct sample_packer *state, struct sm_buf *out)
{
	for (size_t i = 0; i < FIELDS; i++) {
		SM_TRY(sm_buf_check(&state->fields[i]));
		sm_buf_add(out, sm_buf_text(&state->fields[i]), state->fields[i].size);
		sm_buf_truncate(&state->fields[i], 0);
	}
	return NULL;
}

static int compare_cells(const void *left, const void *right)
{
	const struct sm_cell *a = left, *b = right;

	return SM_COMPARE(a->event, b->event) ?: SM_COMPARE(a->slice, b->slice) ?: SM_COMPARE(a->task, b->task);
}

/* Collects a row's own cells, and notes which of the view's leaves belong to the row. */
static struct sm_error *gather_cells(struct sample_packer *state, sm_row_id row)
{
	struct sm_span spare;
	size_t count;
	const struct sm_span *spans = sm_view_leaves(state->view, row, SM_SELF, &spare, &count);

	state->cells.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct sm_span places = sm_view_cells(state->view, spans[i]);

		SM_TRY(sm_vec_resize(&state->leaf_rows, SM_MAX(state->leaf_rows.count, spans[i].end)));
		for (uint32_t leaf = spans[i].first; leaf < spans[i].end; leaf++)
			state->leaf_rows.items[leaf] = row;
		for (uint32_t at = places.first; at < places.end; at++) {
			struct sm_cell cell = state->view->cells.items[at];
			uint64_t missing = sm_coverage_missing(&state->coverage, &cell);

			cell.task = state->task_places[cell.task];
			SM_TRY(sm_vec_push(&state->cells, (struct page_cell){ cell, missing }));
		}
	}
	if (state->cells.count > 1)
		sm_vec_sort(&state->cells, compare_cells);
	return NULL;
}

/* Merges cells with one key, and returns how many are left. A slice is stored less that of the event's previous cell.
 */
static size_t pack_gathered(struct sample_packer *state)
{
	const struct page_cell *cells = state->cells.items;
	struct sm_cell previous = { 0 };
	size_t count = 0;

	for (size_t at = 0; at < state->cells.count; count++) {
		struct sm_cell sum = cells[at].cell;
		uint64_t missing = cells[at++].missing;

		for (; at < state->cells.count && !compare_cells(&sum, &cells[at].cell); at++) {
			sum.samples += cells[at].cell.samples;
			sum.value += cells[at].cell.value;
			missing += cells[at].missing;
		}

		uint32_t step = sum.slice - (sum.event == previous.event ? previous.slice : 0);
		pack_fields(state, (uint64_t[]){ sum.event, sum.task, step, sum.samples, sum.value, missing }, FIELDS);
		previous = sum;
	}
	return count;
}

static int compare_transitions(const void *left, const void *right)
{
	const struct page_transition *a = left, *b = right;

	return SM_COMPARE(a->group, b->group) ?: SM_COMPARE(a->task, b->task) ?: SM_COMPARE(a->from, b->from);
}

/* So that they do not depend on how the input was shared among threads. */
static void merge_transitions(struct sample_packer *state)
{
	struct page_transition *items = state->transitions.items;
	size_t kept = 0;

	sm_vec_sort(&state->transitions, compare_transitions);
	sm_vec_each (transition, &state->transitions) {
		if (kept && !compare_transitions(&items[kept - 1], transition))
			items[kept - 1].count += transition->count;
		else
			items[kept++] = *transition;
	}
	state->transitions.count = kept;
}

static struct sm_error *pack_transitions(struct sample_packer *state, sm_row_id row)
{
	struct sm_span spare;
	size_t span_count;
	const struct sm_span *spans = sm_view_leaves(state->view, row, SM_SELF, &spare, &span_count);

	for (size_t i = 0; i < span_count; i++) {
		struct sm_span places = sm_view_transitions(state->view, spans[i]);

		for (uint32_t at = places.first; at < places.end; at++) {
			const struct sm_transition *transition = &state->view->transitions.items[at];
			sm_row_id from = transition->from_node == SM_NONE
						 ? (sm_row_id)state->view->rows.count
						 : state->leaf_rows.items[transition->from_node];

			SM_TRY(sm_vec_push(&state->transitions,
					   (struct page_transition){ transition->group,
								     state->task_places[transition->task], from,
								     transition->count }));
		}
	}
	merge_transitions(state);
	sm_vec_each (each, &state->transitions)
		pack_fields(state, (uint64_t[]){ each->group, each->task, each->from, each->count }, TRANSITION_FIELDS);
	return NULL;
}

/* Counts those that the view's filters dropped too, as smear is judged against all that a thread did. */
static struct sm_error *pack_task_transitions(struct sample_packer *state, struct sm_json *json)
{
	sm_vec_each (transition, &state->view->profile->transitions) {
		struct page_transition item = { transition->group, state->task_places[transition->task], 0,
						transition->count };

		if (item.task == SM_NONE)
			continue;
		if (state->transitions.count && !compare_transitions(&sm_vec_last(&state->transitions), &item))
			sm_vec_last(&state->transitions).count += item.count;
		else
			SM_TRY(sm_vec_push(&state->transitions, item));
	}
	merge_transitions(state);
	sm_json_begin_array(json, "taskTransitions");
	sm_vec_each (sum, &state->transitions) {
		sm_json_begin_array(json, NULL);
		sm_json_unsigned(json, NULL, sum->group);
		sm_json_unsigned(json, NULL, sum->task);
		sm_json_unsigned(json, NULL, sum->count);
		sm_json_end_array(json);
	}
	sm_json_end_array(json);
	return NULL;
}

void sm_mark_data(void *context, const char *name, uint64_t flags, struct sm_buf *out)
{
	(void)context;
	sm_buf_puts(out, flags & SM_FRAME_DATA ? DATA_MARK : "");
	sm_buf_puts(out, name);
}

/* Each row of data, with the row of @calls that touched it. The other rows of the two views are the same, in order. */
static struct sm_error *pack_data(struct sample_packer *state, const struct sm_view *calls, struct sm_packer *packer)
{
	const struct sm_view *view = state->view;
	SM_AUTO_FREE sm_row_id *twins = calloc(view ? view->rows.count : 1, sizeof(*twins));
	sm_row_id next = 1;

	SM_TRY_ALLOC(twins);
	sm_json_begin_array(&packer->json, "data");
	for (sm_row_id row = 1; view && row < view->rows.count; row++) {
		const struct sm_label *label = sm_view_label(view, row);
		bool is_data = label->flags & SM_FRAME_DATA;
		bool has_twin =
			!is_data && next < calls->rows.count && !strcmp(label->name, sm_view_label(calls, next)->name);

		twins[row] = has_twin ? next++ : twins[view->rows.items[row].parent];
		if (!is_data)
			continue;
		SM_TRY(gather_cells(state, row));
		sm_json_begin_array(&packer->json, NULL);
		sm_json_string(&packer->json, NULL, label->name + strlen(DATA_MARK));
		sm_json_unsigned(&packer->json, NULL, twins[row]);
		sm_json_end_array(&packer->json);
		sm_buf_varint(&packer->columns, pack_gathered(state));
	}
	sm_json_end_array(&packer->json);
	return move_fields(state, &packer->columns);
}

struct sm_error *sm_pack_samples(struct sm_packer *packer, const struct sm_view *view, const struct sm_view *with_data)
{
	SM_SCOPED(sample_packer) state = { .view = view };
	size_t transitions = 0;

	SM_TRY(sm_coverage_init(&state.coverage, view->profile, SM_POOL_BY_THREAD_NAME));
	SM_TRY(pack_tasks(&state, &packer->json));
	SM_TRY(pack_waited(&state, &packer->json));
	SM_TRY(pack_task_transitions(&state, &packer->json));
	for (sm_row_id row = 0; row < view->rows.count; row++) {
		bool has_cells = sm_view_ends_stacks(view, row);

		SM_TRY(has_cells ? gather_cells(&state, row) : NULL);
		sm_buf_varint(&packer->columns, has_cells ? pack_gathered(&state) : 0);
	}
	SM_TRY(move_fields(&state, &packer->columns));
	for (sm_row_id row = 0; row < view->rows.count; row++) {
		state.transitions.count = 0;
		if (view->transitions.count && sm_view_ends_stacks(view, row))
			SM_TRY(pack_transitions(&state, row));
		sm_buf_varint(&packer->columns, state.transitions.count);
		transitions += state.transitions.count;
	}
	sm_json_unsigned(&packer->json, "transitions", transitions);
	SM_TRY(move_fields(&state, &packer->columns));
	state.view = with_data;
	return pack_data(&state, view, packer);
}
