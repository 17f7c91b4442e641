#include "base/number.h"
#include "export/report.h"

struct step {
	sm_row_id row;
	size_t length; /* of the text through it */
};

/* The text of the latest stack, which the next one mostly shares. */
struct folding {
	struct sm_report *report;
	const uint32_t *events;
	size_t event_count;
	struct sm_buf names; /* each label's after a semicolon */
	SM_VEC(size_t) name_starts;
	struct sm_buf stack;
	SM_VEC(struct step) steps;
	sm_row_list unshared;
};

static void folding_clear(struct folding *folding)
{
	sm_buf_clear(&folding->names);
	sm_vec_clear(&folding->name_starts);
	sm_buf_clear(&folding->stack);
	sm_vec_clear(&folding->steps);
	sm_vec_clear(&folding->unshared);
}

static struct sm_error *spell_names(struct folding *folding)
{
	sm_vec_each (label, &folding->report->view->labels) {
		SM_TRY(sm_vec_push(&folding->name_starts, folding->names.size));
		sm_buf_putc(&folding->names, ';');
		sm_report_folded_name(label->name, &folding->names);
	}
	return sm_vec_push(&folding->name_starts, folding->names.size) ?: sm_buf_check(&folding->names);
}

static struct sm_error *spell_stack(struct folding *folding, sm_row_id row)
{
	const struct sm_row *rows = folding->report->view->rows.items;
	__auto_type steps = &folding->steps;

	while (steps->count && (row < sm_vec_last(steps).row || row >= rows[sm_vec_last(steps).row].end))
		steps->count--;
	for (sm_row_id shared = steps->count ? sm_vec_last(steps).row : SM_ALL; row != shared; row = rows[row].parent)
		SM_TRY(sm_vec_push(&folding->unshared, row));
	sm_buf_truncate(&folding->stack, steps->count ? sm_vec_last(steps).length : 0);
	for (; folding->unshared.count; folding->unshared.count--) {
		const size_t *name = &folding->name_starts.items[rows[sm_vec_last(&folding->unshared)].label];

		sm_buf_add(&folding->stack, folding->names.data + name[0], name[1] - name[0]);
		SM_TRY(sm_vec_push(steps, (struct step){ sm_vec_last(&folding->unshared), folding->stack.size }));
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
	sm_buf_add(&output->buf, folding->stack.data + 1, folding->stack.size - 1);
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

	SM_TRY(spell_names(&folding));
	if (report->opts->show.count) {
		folding.events = report->events.items;
		folding.event_count = report->events.count;
	}
	if (!report->opts->top && !report->opts->sort) {
		for (sm_row_id row = 1; row < report->view->rows.count; row++)
			SM_TRY(sm_view_ends_stacks(report->view, row) ? write_line(&folding, row, output) : NULL);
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
