#include "base/number.h"
#include "export/report.h"

/* The text of the latest stack, which the next one mostly shares. */
struct folding {
	struct sm_report *report;
	const uint32_t *events;
	size_t event_count;
	struct sm_buf stack;
	sm_row_list path, previous;
	SM_VEC(size_t) lengths; /* of the text through each step of `previous` */
};

static void folding_clear(struct folding *folding)
{
	sm_buf_clear(&folding->stack);
	sm_vec_clear(&folding->path);
	sm_vec_clear(&folding->previous);
	sm_vec_clear(&folding->lengths);
}

static struct sm_error *spell_stack(struct folding *folding, sm_row_id row)
{
	const struct sm_view *view = folding->report->view;
	sm_row_list path = folding->previous;
	size_t shared = 0;

	folding->previous = folding->path;
	folding->path = path;
	SM_TRY(sm_view_path(view, row, &folding->path));
	while (shared < SM_MIN(folding->path.count, folding->previous.count) &&
	       folding->path.items[shared] == folding->previous.items[shared])
		shared++;
	sm_buf_truncate(&folding->stack, shared ? folding->lengths.items[shared - 1] : 0);
	for (folding->lengths.count = shared; shared < folding->path.count; shared++) {
		sm_buf_puts(&folding->stack, shared ? ";" : "");
		sm_report_folded_name(sm_view_label(view, folding->path.items[shared])->name, &folding->stack);
		SM_TRY(sm_vec_push(&folding->lengths, folding->stack.size));
	}
	return sm_buf_check(&folding->stack);
}

static struct sm_error *write_line(struct folding *folding, sm_row_id row, struct sm_output *output)
{
	const struct sm_report *report = folding->report;
	bool has_value = false;

	for (size_t i = 0; i < folding->event_count; i++)
		has_value |= !!sm_view_amount(report->view, row, SM_SELF, folding->events[i]).value;
	if (!has_value)
		return NULL;
	SM_TRY(spell_stack(folding, row));
	sm_buf_add(&output->buf, folding->stack.data, folding->stack.size);
	for (size_t i = 0; i < folding->event_count; i++) {
		sm_buf_putc(&output->buf, ' ');
		sm_number_fixed(&output->buf, sm_view_amount(report->view, row, SM_SELF, folding->events[i]).value,
				report->profile->events.items[folding->events[i]].decimals);
	}
	sm_buf_putc(&output->buf, '\n');
	return sm_output_drain(output);
}

static struct sm_error *write_folded(struct sm_report *report, struct sm_output *output)
{
	SM_SCOPED(folding) folding = { .report = report, .events = &report->main_event, .event_count = 1 };
	SM_AUTO_FREE sm_row_list rows = { 0 };

	if (report->opts->show.count) {
		folding.events = report->events.items;
		folding.event_count = report->events.count;
	}
	if (!report->opts->top && !report->opts->sort) {
		for (sm_row_id row = 1; row < report->view->rows.count; row++)
			SM_TRY(write_line(&folding, row, output));
		return NULL;
	}
	SM_TRY(sm_report_rows(report, report->opts->top, &rows));
	sm_vec_each (row, &rows)
		SM_TRY(write_line(&folding, *row, output));
	return NULL;
}

const struct sm_writer sm_writer_folded = { .name = "folded",
					    .extensions = { ".folded", ".collapsed" },
					    .write = write_folded };
