/* One line for each row, scope and column, which pivots well. */
#include <math.h>

#include "analysis/compare/places.h"
#include "base/number.h"
#include "base/text.h"
#include "export/diff/compared.h"

struct sheet {
	struct sm_compared *diff;
	struct sm_output *output;
	struct sm_comparison *comparison;
	const char *crate; /* NULL if there are none */
	struct sm_buf frames;
};

static void sheet_clear(struct sheet *sheet)
{
	sm_buf_clear(&sheet->frames);
}

static void write_cells(struct sheet *sheet, const char *scope, const char *name, struct sm_change change)
{
	struct sm_buf *out = &sheet->output->buf;
	const char *texts[] = { sheet->crate, sm_buf_text(&sheet->frames), scope, name };
	double numbers[] = { change.mean[SM_BASE], change.mean[SM_NEW],
			     change.change,	   sm_change_relative(&change, change.change),
			     change.low,	   change.high };

	for (size_t i = !sheet->crate; i < SM_COUNT(texts); i++) {
		sm_text_csv_cell(out, texts[i]);
		sm_buf_putc(out, ',');
	}
	for (size_t i = 0; i < SM_COUNT(numbers); i++) {
		if (isfinite(numbers[i]))
			sm_number_double(out, numbers[i]);
		sm_buf_putc(out, ',');
	}
	sm_buf_puts(out, sm_verdict_name(change.verdict));
}

static void write_line(struct sheet *sheet, const char *scope, const char *name, struct sm_change change)
{
	write_cells(sheet, scope, name, change);
	sm_buf_puts(&sheet->output->buf, sheet->diff->gates.count ? ",,,\n" : "\n");
}

static void write_gate(struct sheet *sheet, const struct sm_gate *gate)
{
	const char *texts[] = { sm_gate_outcome_name(gate->outcome), gate->reason ?: "", gate->remedy ?: "" };
	struct sm_buf *out = &sheet->output->buf;

	sm_buf_truncate(&sheet->frames, 0);
	sm_buf_puts(&sheet->frames, gate->function ?: "");
	write_cells(sheet, "gate", gate->text, gate->change);
	for (size_t i = 0; i < SM_COUNT(texts); i++) {
		sm_buf_putc(out, ',');
		sm_text_csv_cell(out, texts[i]);
	}
	sm_buf_putc(out, '\n');
}

static void write_scope(struct sheet *sheet, sm_row_id row, enum sm_scope scope)
{
	const struct sm_change *changes = sm_comparison_row(sheet->comparison, row, scope);

	for (size_t i = 0; i < sheet->comparison->columns.count; i++)
		write_line(sheet, scope == SM_SELF ? "self" : "total", sheet->comparison->columns.items[i].name,
			   changes[i]);
}

static struct sm_error *write_row(struct sheet *sheet, sm_row_id row, sm_row_list *path)
{
	const struct sm_view *view = sheet->comparison->view;
	const struct sm_table *extra = &sheet->comparison->runs->extra;
	const char *name = sm_view_label(view, row)->name;

	SM_TRY(sm_view_path(view, row, path));
	sm_buf_truncate(&sheet->frames, 0);
	sm_vec_each (step, path) {
		if (step != path->items)
			sm_buf_putc(&sheet->frames, ';');
		sm_buf_puts(&sheet->frames, sm_view_label(view, *step)->name);
	}
	write_scope(sheet, row, SM_SELF);
	write_scope(sheet, row, SM_TOTAL);
	for (size_t i = 0; i < extra->columns.count && view->by == SM_BY_FUNCTION && sm_table_find(extra, name); i++)
		write_line(sheet, "extra", extra->columns.items[i].name,
			   sm_comparison_extra(sheet->comparison, name, i));
	SM_TRY(sm_buf_check(&sheet->frames));
	return sm_output_drain(sheet->output);
}

static struct sm_error *write_comparison(struct sheet *sheet, struct sm_comparison *comparison, const char *crate)
{
	const struct sm_table *artifacts = &comparison->runs->artifacts;
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(sheet->diff->opts->top);
	SM_AUTO_FREE sm_row_list path = { 0 };

	sheet->comparison = comparison;
	sheet->crate = crate;
	sm_buf_truncate(&sheet->frames, 0);
	write_scope(sheet, SM_ALL, SM_TOTAL);
	if (comparison->has_elapsed)
		write_line(sheet, "total", SM_ELAPSED_NAME, sm_comparison_elapsed(comparison));
	for (uint32_t row = 0; row < sm_intern_count(&artifacts->rows); row++) {
		const char *name = sm_intern_get(&artifacts->rows, row);

		write_line(sheet, "artifact", name, sm_comparison_artifact(comparison, name));
	}
	SM_TRY(sm_rank_changes(comparison, sm_diff_sort_column(sheet->diff, comparison), &ranking));
	sm_vec_each (ranked, &ranking.best)
		SM_TRY(write_row(sheet, ranked->row, &path));
	return NULL;
}

static struct sm_error *write_csv(struct sm_compared *diff, struct sm_output *output)
{
	SM_SCOPED(sheet) sheet = { .diff = diff, .output = output };

	sm_buf_printf(&output->buf, "%sframes,scope,name,base,new,change,relative,low,high,verdict%s\n",
		      diff->parts.count ? "crate," : "", diff->gates.count ? ",outcome,reason,remedy" : "");
	SM_TRY(write_comparison(&sheet, diff->comparison, diff->parts.count ? "" : NULL));
	sm_vec_each (part, &diff->parts)
		SM_TRY(write_comparison(&sheet, part->comparison, part->name));
	sheet.crate = diff->parts.count ? "" : NULL;
	sm_vec_each (gate, &diff->gates)
		write_gate(&sheet, gate);
	return sm_buf_check(&sheet.frames);
}

const struct sm_diff_writer sm_diff_writer_csv = { .name = "csv", .extensions = { ".csv" }, .write = write_csv };
