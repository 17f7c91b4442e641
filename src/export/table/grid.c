#include "export/table/grid.h"

#include "base/text.h"

enum { GAP = 2, ROOMY_HEADING = 15, WIDEST_HEADING = 36 };

void sm_styled(struct sm_buf *out, bool color, enum sm_style style, const char *text)
{
	static const char *const codes[] = { [SM_BOLD] = "1", [SM_DIM] = "2", [SM_BAD] = "31", [SM_GOOD] = "36" };

	if (color && style && *text)
		sm_buf_printf(out, "\033[%sm%s\033[0m", codes[style], text);
	else
		sm_buf_puts(out, text);
}

static struct sm_error *take(struct sm_grid *grid, struct sm_buf *buf, const char **text)
{
	SM_TRY(sm_buf_check(buf));
	SM_TRY_ALLOC(*text = sm_arena_strdup(&grid->arena, sm_buf_text(buf)));
	sm_buf_truncate(buf, 0);
	return NULL;
}

struct sm_error *sm_grid_add_column(struct sm_grid *grid, bool is_optional)
{
	struct sm_grid_column column = { .is_optional = is_optional };

	sm_text_fit(&grid->note, sm_buf_text(&grid->text), WIDEST_HEADING);
	sm_buf_truncate(&grid->text, 0);
	SM_TRY(take(grid, &grid->note, &column.heading));
	return sm_vec_push(&grid->columns, column);
}

struct sm_error *sm_grid_add_cell(struct sm_grid *grid, enum sm_style style)
{
	struct sm_grid_column *column = &sm_vec_last(&grid->columns);
	struct sm_grid_cell cell = { .style = style };

	SM_TRY(take(grid, &grid->text, &cell.text));
	SM_TRY(take(grid, &grid->note, &cell.note));
	column->note_width = SM_MAX(column->note_width, *cell.note ? sm_text_width(cell.note) + 1 : 0);
	column->width = SM_MAX(column->width, sm_text_width(cell.text));
	return sm_vec_push(&column->cells, cell);
}

/* Where a heading wider than its cells breaks into two lines; 0 if it does not. */
static size_t break_of(const struct sm_grid_column *column)
{
	size_t length = strlen(column->heading), best = 0;

	if (length <= SM_MAX(column->width + column->note_width, ROOMY_HEADING))
		return 0;
	for (size_t at = 1; at < length; at++)
		if (strchr("_-./: ", column->heading[at - 1]) && SM_MAX(at, length - at) < SM_MAX(best, length - best))
			best = at;
	return best;
}

static size_t width_of(const struct sm_grid_column *column)
{
	size_t split = break_of(column), lower = sm_text_width(column->heading + split);

	return SM_MAX(column->width + column->note_width, SM_MAX(lower, sm_text_width(column->heading) - lower));
}

void sm_grid_fit(struct sm_grid *grid, size_t name_width, struct sm_buf *hidden)
{
	grid->used = GAP;
	sm_vec_each (column, &grid->columns)
		grid->used += GAP + width_of(column);
	for (int all = 0; all < 2; all++) {
		for (size_t i = grid->columns.count; i-- && grid->used + (all ? 0 : name_width) > grid->width;) {
			struct sm_grid_column *column = &grid->columns.items[i];

			if (!column->is_hidden && (all || column->is_optional)) {
				column->is_hidden = true;
				grid->used -= GAP + width_of(column);
			}
		}
	}
	sm_vec_each (column, &grid->columns)
		if (column->is_hidden)
			sm_buf_printf(hidden, "%s%s", hidden->size ? ", " : "", column->heading);
}

void sm_grid_write_headings(const struct sm_grid *grid, const char *name_heading, struct sm_buf *out)
{
	SM_SCOPED(sm_buf) line = { 0 };

	for (int is_lower = 0; is_lower < 2; is_lower++) {
		sm_buf_truncate(&line, 0);
		sm_vec_each (column, &grid->columns) {
			size_t split = break_of(column), lower = sm_text_width(column->heading + split);

			if (column->is_hidden)
				continue;
			sm_buf_repeat(&line, ' ',
				      GAP + width_of(column) -
					      (is_lower ? lower : sm_text_width(column->heading) - lower));
			sm_buf_add(&line, column->heading + (is_lower ? split : 0),
				   is_lower ? strlen(column->heading + split) : split);
		}
		if (is_lower && grid->used + strlen(name_heading) <= grid->width)
			sm_buf_printf(&line, "%*s%s", GAP, "", name_heading);
		while (line.size && line.data[line.size - 1] == ' ')
			sm_buf_truncate(&line, line.size - 1);
		sm_styled(out, grid->color, SM_DIM, sm_buf_text(&line));
		sm_buf_puts(out, line.size ? "\n" : "");
	}
	out->failed |= line.failed;
}

void sm_grid_write_row(const struct sm_grid *grid, size_t row, struct sm_buf *out)
{
	sm_vec_each (column, &grid->columns) {
		const struct sm_grid_cell *cell = &column->cells.items[row];

		if (column->is_hidden)
			continue;
		sm_buf_repeat(out, ' ', GAP + width_of(column) - column->note_width - sm_text_width(cell->text));
		sm_styled(out, grid->color, cell->style, cell->text);
		sm_buf_repeat(out, ' ', column->note_width - sm_text_width(cell->note));
		sm_styled(out, grid->color, SM_DIM, cell->note);
	}
	sm_buf_repeat(out, ' ', GAP);
}

void sm_grid_clear(struct sm_grid *grid)
{
	sm_vec_each (column, &grid->columns)
		sm_vec_clear(&column->cells);
	sm_vec_clear(&grid->columns);
	sm_buf_clear(&grid->text);
	sm_buf_clear(&grid->note);
	sm_arena_clear(&grid->arena);
}
