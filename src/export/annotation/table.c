/* For each copy of a function: its hottest lines, then its source and instructions in the order of their addresses. */
#include "analysis/ranking.h"
#include "base/file.h"
#include "base/text.h"
#include "export/annotation/writers.h"
#include "export/table/grid.h"
#include "export/table/sheet.h"

enum { HOT_LINES = 5, MOST_BODIES = 5, SHORT_BODY = 120, CONTEXT = 4, TEXT_WIDTH = 44 };

struct listing {
	const struct sm_annotated *annotated;
	const struct sm_body *body;
	struct sm_buf *out;
	struct sm_grid grid;
	uint32_t *hottest; /* by line: its instruction with the largest count */
	struct sm_buf text, printable;
};

static void listing_clear(struct listing *listing)
{
	sm_grid_clear(&listing->grid);
	free(listing->hottest);
	listing->out->failed |= listing->text.failed || listing->printable.failed;
	sm_buf_clear(&listing->text);
	sm_buf_clear(&listing->printable);
}

static uint64_t heat_of(const struct sm_report *report, sm_row_id row)
{
	return row ? sm_view_amount(report->view, row, SM_TOTAL, report->main_event).value : 0;
}

/* The grid has the rows of the body's subtree, in order. */
static struct sm_error *fill_grid(struct listing *listing, struct sm_sheet_notes *notes)
{
	struct sm_report *report = listing->annotated->report;
	SM_AUTO_FREE sm_row_list rows = { 0 };
	sm_row_id first = listing->body->row;

	for (sm_row_id row = first; row < report->view->rows.items[first].end; row++)
		SM_TRY(sm_vec_push(&rows, row));
	SM_TRY(sm_sheet_add_columns(&(struct sm_sheet){ report, rows, SM_TOTAL, .notes = notes, .whole = first },
				    &listing->grid));
	sm_buf_truncate(&notes->hidden, 0);
	sm_grid_fit(&listing->grid, TEXT_WIDTH, &notes->hidden);
	return NULL;
}

/* Writes the numbers of @row, if it is not 0, and `text`, which it empties. Source is never cut short. */
static void write_row(struct listing *listing, sm_row_id row, enum sm_style style)
{
	const struct sm_grid *grid = &listing->grid;

	if (row)
		sm_grid_write_row(grid, row - listing->body->row, listing->out);
	else
		sm_buf_repeat(listing->out, ' ', grid->used);
	sm_buf_truncate(&listing->printable, 0);
	sm_text_printable(&listing->printable, sm_buf_text(&listing->text));
	sm_styled(listing->out, grid->color, style, sm_buf_text(&listing->printable));
	sm_buf_putc(listing->out, '\n');
	sm_buf_truncate(&listing->text, 0);
}

static void describe_line(struct listing *listing, const struct sm_source_line *line)
{
	struct sm_buf *text = &listing->text;

	if (line->file)
		sm_buf_printf(text, "%s:%u", sm_basename(line->file), line->number);
	else
		sm_buf_puts(text, "(no line)");
	if (line->text) {
		sm_buf_printf(text, "  %s", line->text + strspn(line->text, " "));
	} else if (line->file && strcmp(line->function, listing->body->name) != 0) {
		sm_buf_puts(text, "  in ");
		sm_text_fit_symbol(text, line->function, TEXT_WIDTH);
	}
}

static bool has_lines(const struct sm_body *body)
{
	return body->lines.count > 1 || body->lines.items[0].file;
}

static struct sm_error *write_hot_lines(struct listing *listing)
{
	const struct sm_body *body = listing->body;
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(HOT_LINES);

	sm_grid_write_headings(&listing->grid, has_lines(body) ? "hottest lines" : "", listing->out);
	sm_buf_puts(&listing->text, "(all of it)");
	write_row(listing, body->row, SM_DIM);
	for (uint32_t i = 0; has_lines(body) && i < body->lines.count; i++)
		if (body->lines.items[i].row)
			SM_TRY(sm_ranking_add(&ranking,
					      (struct sm_ranked){ { (double)heat_of(listing->annotated->report,
										    body->lines.items[i].row) },
								  i }));
	sm_ranking_settle(&ranking);
	sm_vec_each (ranked, &ranking.best) {
		describe_line(listing, &body->lines.items[ranked->row]);
		write_row(listing, body->lines.items[ranked->row].row, SM_PLAIN);
	}
	return NULL;
}

static struct sm_error *find_hottest_instructions(struct listing *listing)
{
	const struct sm_report *report = listing->annotated->report;
	const struct sm_instruction *instructions = listing->body->instructions.items;

	SM_TRY_ALLOC(listing->hottest = calloc(listing->body->lines.count, sizeof(*listing->hottest)));
	for (uint32_t i = 0; i < listing->body->instructions.count; i++) {
		uint32_t *best = &listing->hottest[instructions[i].line];

		if (instructions[*best].line != instructions[i].line ||
		    (instructions[i].row && !instructions[*best].row) ||
		    heat_of(report, instructions[i].row) > heat_of(report, instructions[*best].row))
			*best = i;
	}
	return NULL;
}

static bool is_shown(const struct listing *listing, size_t index)
{
	const struct sm_body *body = listing->body;

	if (!body->instructions.items[index].text)
		return body->instructions.items[index].row || body->instructions.items[index].branch.count;
	if (listing->annotated->everything || body->instructions.count <= SHORT_BODY)
		return true;
	for (size_t i = index - SM_MIN(index, CONTEXT); i <= index + CONTEXT && i < body->instructions.count; i++)
		if (body->instructions.items[i].row || body->instructions.items[i].branch.count)
			return true;
	return false;
}

/* The end of the run of shown instructions of one line, or of hidden ones, that starts at @first. */
static size_t run_end(const struct listing *listing, size_t first)
{
	const struct sm_instruction *instructions = listing->body->instructions.items;
	bool shown = is_shown(listing, first);
	size_t end = first + 1;

	while (end < listing->body->instructions.count && is_shown(listing, end) == shown &&
	       (!shown || instructions[end].line == instructions[first].line))
		end++;
	return end;
}

static void add_remarks(struct sm_buf *text, const struct sm_instruction *instruction)
{
	const struct sm_branch_sum *branch = &instruction->branch;

	if (instruction->data)
		sm_buf_printf(text, "  # %s", instruction->data);
	if ((double)instruction->data_samples < 0.9 * (double)instruction->all_data_samples)
		sm_buf_printf(text, " (%.0f%%)",
			      100 * (double)instruction->data_samples / (double)instruction->all_data_samples);
	if (!branch->count)
		return;
	sm_buf_puts(text, "  # taken ");
	sm_text_quantity(text, (double)branch->count, "");
	if (branch->judged) {
		sm_buf_puts(text, ", mispredicted ");
		sm_text_quantity(text, (double)branch->mispredicted, "");
	}
}

/* The blocks that end in @instruction, without the rarest. */
static void write_blocks(struct listing *listing, const struct sm_instruction *instruction)
{
	enum { RAREST_ONE_IN = 100 };

	sm_vec_each (block, &listing->body->blocks) {
		if (block->last != instruction->offset || !block->timed ||
		    block->count * RAREST_ONE_IN < instruction->branch.count)
			continue;
		sm_buf_printf(&listing->text, "    └ from %llx: %.1f cycles, ",
			      (unsigned long long)sm_body_instruction(listing->body, block->first)->address,
			      (double)block->cycles / (double)block->timed);
		sm_text_quantity(&listing->text, (double)block->count, "");
		sm_buf_puts(&listing->text, block->count == 1 ? " time" : " times");
		write_row(listing, 0, SM_PLAIN);
	}
}

/* A compiler scatters a line's instructions. Its numbers go with the run that has its hottest one. */
static void write_run(struct listing *listing, size_t first, size_t end)
{
	const struct sm_instruction *instructions = listing->body->instructions.items;
	const struct sm_source_line *line = &listing->body->lines.items[instructions[first].line];
	size_t hottest = listing->hottest[instructions[first].line];

	if (has_lines(listing->body)) {
		describe_line(listing, line);
		write_row(listing, hottest >= first && hottest < end ? line->row : 0, SM_BOLD);
	}
	for (size_t i = first; i < end; i++) {
		sm_buf_printf(&listing->text, "  %llx  %s", (unsigned long long)instructions[i].address,
			      instructions[i].text ?: "?");
		add_remarks(&listing->text, &instructions[i]);
		write_row(listing, instructions[i].row, instructions[i].row ? SM_PLAIN : SM_DIM);
		if (instructions[i].branch.count)
			write_blocks(listing, &instructions[i]);
	}
}

static void write_title(struct listing *listing)
{
	const struct sm_report *report = listing->annotated->report;
	const struct sm_body *body = listing->body;
	double share = 100 * (double)heat_of(report, body->row) /
		       (double)SM_MAX(sm_view_amount(report->view, SM_ALL, SM_TOTAL, report->main_event).value, 1);

	sm_text_fit_symbol(&listing->text, body->name, sm_report_width(report));
	if (body->host) {
		sm_buf_puts(&listing->text, ", inlined into ");
		sm_text_fit_symbol(&listing->text, body->host, sm_report_width(report));
	}
	sm_buf_printf(&listing->text, " · %s · %.1f%% of %s", sm_basename(body->module), share,
		      report->profile->events.items[report->main_event].name);
	if (report->profile->elapsed_ns)
		sm_report_duration(report->profile, " · ", &listing->text);
	sm_write_wrapped(report, SM_BOLD, &listing->text, listing->out);
}

static struct sm_error *write_body(const struct sm_annotated *annotated, const struct sm_body *body,
				   struct sm_sheet_notes *notes, struct sm_output *output)
{
	SM_SCOPED(listing) listing = { annotated, body, &output->buf,
				       .grid = sm_grid_make(annotated->report->opts->color,
							    sm_report_width(annotated->report)) };

	SM_TRY(fill_grid(&listing, notes));
	SM_TRY(find_hottest_instructions(&listing));
	write_title(&listing);
	SM_TRY(write_hot_lines(&listing));
	sm_buf_putc(listing.out, '\n');
	sm_grid_write_headings(&listing.grid, has_lines(body) ? "source and instructions" : "instructions",
			       listing.out);
	for (size_t first = 0, end; first < body->instructions.count; first = end) {
		end = run_end(&listing, first);
		if (is_shown(&listing, first)) {
			write_run(&listing, first, end);
		} else if (body->instructions.items[first].text) {
			sm_buf_printf(&listing.text, "  ⋮ %zu without samples (--all)", end - first);
			write_row(&listing, 0, SM_DIM);
		}
		SM_TRY(sm_output_drain(output));
	}
	return NULL;
}

struct sm_error *sm_annotated_write_table(const struct sm_annotated *annotated, struct sm_output *output)
{
	struct sm_sheet_notes notes = { 0 };
	SM_SCOPED(sm_buf) skid = { 0 };
	struct sm_error *error = NULL;
	size_t count = 0;

	sm_vec_each (body, &annotated->annotation.bodies) {
		if (error || !body->row || (++count > MOST_BODIES && !annotated->everything))
			continue;
		sm_buf_puts(&output->buf, count > 1 ? "\n" : "");
		error = write_body(annotated, body, &notes, output);
	}
	if (count > MOST_BODIES && !annotated->everything)
		sm_buf_printf(&output->buf, "\nCopies with fewer samples: %zu more (--all).\n", count - MOST_BODIES);
	sm_sheet_write_notes(annotated->report, &notes, &output->buf);
	sm_buf_clear(&notes.hidden);
	sm_buf_puts(&skid, annotated->skid.data ?: "");
	sm_write_wrapped(annotated->report, SM_DIM, &skid, &output->buf);
	return error ?: sm_buf_check(&output->buf);
}
