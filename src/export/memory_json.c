#include "export/memory_json.h"

enum { MOST_PATHS = 5 };

static struct sm_error *write_paths(struct sm_json *json, const struct sm_report *report, sm_row_id top)
{
	const struct sm_view *view = report->callers;
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(MOST_PATHS);
	struct sm_span spare;
	size_t leaves;

	for (sm_row_id row = top + 1; top && row < view->rows.items[top].end; row++)
		if (sm_view_leaves(view, row, SM_SELF, &spare, &leaves) && leaves)
			SM_TRY(sm_ranking_add(
				&ranking,
				(struct sm_ranked){
					{ (double)sm_view_amount(view, row, SM_SELF, report->main_event).value },
					row }));
	sm_ranking_settle(&ranking);
	sm_json_begin_array(json, "paths");
	sm_vec_each (ranked, &ranking.best) {
		sm_json_begin_object(json, NULL);
		sm_json_begin_array(json, "frames");
		for (sm_row_id row = ranked->row; row != top; row = view->rows.items[row].parent)
			sm_json_string(json, NULL, sm_view_label(view, row)->name);
		sm_json_end_array(json);
		sm_json_begin_object(json, "events");
		sm_vec_each (index, &report->events) {
			const struct sm_event *event = &report->profile->events.items[*index];

			sm_json_fixed(json, event->name, sm_view_amount(view, ranked->row, SM_SELF, *index).value,
				      event->decimals);
		}
		sm_json_end_object(json);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
	return NULL;
}

static void write_user(struct sm_json *json, const struct sm_profile *profile, const struct sm_line_user *user)
{
	const struct sm_frame *place = user->place;

	sm_json_begin_object(json, NULL);
	sm_json_string(json, "data", sm_profile_string(profile, user->data));
	sm_json_unsigned(json, "offset", user->offset);
	sm_json_string(json, "thread", sm_profile_string(profile, user->task->name));
	sm_json_signed(json, "tid", user->task->tid);
	sm_json_string(json, "function", place ? sm_profile_string(profile, place->name) : NULL);
	sm_json_string(json, "file", place && place->line ? sm_profile_string(profile, place->file) : NULL);
	sm_json_if_known(json, "line", place && place->line, place ? place->line : 0);
	sm_json_unsigned(json, "loads", user->loads);
	sm_json_unsigned(json, "stores", user->stores);
	sm_json_unsigned(json, "contended", user->contended);
	sm_json_end_object(json);
}

struct sm_error *sm_json_memory_row(struct sm_json *json, const struct sm_report *report, sm_row_id row)
{
	const struct sm_contended_line *line =
		sm_sharing_line(&report->sharing, sm_view_label(report->view, row)->name);
	SM_SCOPED(sm_buf) advice = { 0 };

	SM_TRY(write_paths(json, report, report->callers_of[row]));
	if (!line)
		return NULL;
	sm_sharing_advise(report->profile, line, &advice);
	sm_json_begin_object(json, "sharing");
	sm_json_string(json, "kind", sm_sharing_name(line->kind));
	sm_json_string(json, "advice", sm_buf_text(&advice));
	sm_json_begin_array(json, "accesses");
	for (size_t i = 0; i < line->user_count; i++)
		write_user(json, report->profile, &line->users[i]);
	sm_json_end_array(json);
	sm_json_end_object(json);
	return sm_buf_check(&advice);
}
