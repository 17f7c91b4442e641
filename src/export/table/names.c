#include "export/table/names.h"

#include <stdio.h>

#include "analysis/overview/roles.h"
#include "base/file.h"
#include "base/text.h"
#include "export/table/grid.h"

enum { ARROW_WIDTH = 3, CALLER_WIDTH = 32, LANDMARK_WIDTH = 24, NEIGHBOURS = 64, NARROWEST = 16 };

static sm_row_id parent_of(const struct sm_view *view, sm_row_id row)
{
	return view->rows.items[row].parent;
}

static void fit_path_in_name(struct sm_buf *out, const char *name, const char *directories, size_t width)
{
	const char *last_slash = strrchr(name, '/');
	SM_SCOPED(sm_buf) shorter = { 0 };

	if (directories && last_slash > directories && sm_text_width(name) > width) {
		sm_buf_printf(&shorter, "%.*s%s", (int)(directories - name), name, directories == name ? "…" : " ");
		sm_buf_puts(&shorter, last_slash + (directories != name));
		if (directories != name && sm_text_width(sm_buf_text(&shorter)) > width && directories - name > 4)
			sm_buf_truncate(&shorter, (size_t)(directories - name));
		name = sm_buf_text(&shorter);
	}
	sm_text_fit_symbol(out, name, width);
}

void sm_fit_function(struct sm_buf *out, const char *name, size_t width)
{
	const char *in_python = sm_starts_with(name, "py::") ? strstr(name, ":/") : NULL;

	fit_path_in_name(out, name, in_python ?: strstr(name, " /"), width);
}

static bool looks_like_file(const char *word)
{
	const char *dot = strrchr(sm_basename(word), '.');

	return *word != '-' && dot && dot != sm_basename(word) && !sm_starts_with(word, "/tmp/cc");
}

void sm_fit_command(struct sm_buf *out, const char *command, size_t width)
{
	SM_AUTO_FREE char *words = strdup(command);
	SM_SCOPED(sm_buf) files = { 0 };
	const char *id = strrchr(command, ' ');
	char *rest = words;

	if (!words || sm_text_width(command) <= width || !id) {
		sm_text_fit(out, command, width);
		return;
	}

	const char *program = sm_basename(strsep(&rest, " "));
	sm_buf_printf(&files, "%s …", program);

	size_t without = files.size;
	for (const char *word; (word = strsep(&rest, " "));)
		if (looks_like_file(word) && !strstr(sm_buf_text(&files), sm_basename(word)))
			sm_buf_printf(&files, " %s", sm_basename(word));

	bool has_files = files.size > without;
	sm_buf_puts(&files, id);
	command += program - words;
	sm_text_fit(out, has_files && sm_text_width(command) > width ? sm_buf_text(&files) : command, width);
}

static void add_name(struct sm_buf *out, const struct sm_view *view, sm_row_id row, size_t width)
{
	const char *name = sm_view_label(view, row)->name;

	if (view->by == SM_BY_PROCESS)
		sm_fit_command(out, name, width);
	else if (view->by == SM_BY_LINE)
		fit_path_in_name(out, name, name, width);
	else
		sm_fit_function(out, name, width);
}

size_t sm_count_repeats(const struct sm_view *view, sm_row_id row, sm_row_id *next)
{
	size_t count = 1;

	/* The outermost frame stays apart: it may be a thread that is named like its function. */
	for (*next = parent_of(view, row);
	     *next && parent_of(view, *next) && view->rows.items[*next].label == view->rows.items[row].label;
	     *next = parent_of(view, *next))
		count++;
	return count;
}

/* Appends the name at *@row once for all its repeats, steps past them, and returns their number. */
static size_t add_repeated(struct sm_buf *out, const struct sm_view *view, sm_row_id *row, size_t width)
{
	sm_row_id first = *row;
	size_t count = sm_count_repeats(view, first, row);
	char mark[32] = "";

	if (count > 1)
		snprintf(mark, sizeof(mark), SM_REPEAT_MARK, count);
	add_name(out, view, first, width - SM_MIN(width / 2, sm_text_width(mark)));
	sm_buf_puts(out, mark);
	return count;
}

/* Appends callers from @row upwards while they fit, and returns the first that does not. */
static sm_row_id add_callers(struct sm_buf *out, const struct sm_view *view, sm_row_id row, size_t room, size_t *shown)
{
	for (*shown = 0; row;) {
		size_t start = out->size;
		sm_row_id next = row;

		sm_buf_puts(out, SM_CALLED_BY);

		size_t count = add_repeated(out, view, &next, CALLER_WIDTH);
		size_t width = sm_text_width(sm_buf_text(out) + (out->failed ? 0 : start));
		if (width > room) {
			sm_buf_truncate(out, start);
			break;
		}
		room -= width;
		*shown += count;
		row = next;
	}
	return row;
}

static bool is_plumbing(const struct sm_view *view, sm_row_id row)
{
	const struct sm_label *label = sm_view_label(view, row);

	return sm_is_library_function(label->module, label->name) ||
	       label->flags & (SM_FRAME_KERNEL | SM_FRAME_INLINED | SM_FRAME_UNKNOWN | SM_FRAME_WAIT);
}

/* If the first @shown callers of @row end in plumbing, the program's own function that called it; else the root. */
static sm_row_id own_caller_or_root(const struct sm_view *view, sm_row_id row, size_t shown)
{
	while (shown--)
		row = parent_of(view, row);

	/* Up to there all is the kernel's, even what has the name of a function elsewhere. */
	for (sm_row_id above = row; above; above = parent_of(view, above))
		row = sm_view_label(view, above)->flags & SM_FRAME_WAIT ? above : row;

	bool seeks_own = is_plumbing(view, row);
	while (parent_of(view, row) && (!seeks_own || is_plumbing(view, row)))
		row = parent_of(view, row);
	return row;
}

/* The caller worth showing past the first @shown. Best is where the path parts from one that looks the same. */
static sm_row_id landmark_of(const struct sm_view *view, const sm_row_list *rows, size_t index, size_t shown)
{
	sm_row_id landmark = own_caller_or_root(view, rows->items[index], shown);
	bool hides_program = parent_of(view, landmark);
	size_t nearest = SIZE_MAX;

	for (size_t i = index - SM_MIN(index, NEIGHBOURS); i < SM_MIN(rows->count, index + NEIGHBOURS); i++) {
		sm_row_id own = rows->items[index], other = rows->items[i];
		size_t same = 0;

		for (; i != index && own && other && view->rows.items[own].label == view->rows.items[other].label;
		     same++) {
			own = parent_of(view, own);
			other = parent_of(view, other);
		}
		/* Within the kernel or a library, a parting says less than the program's own function does. */
		while (own && hides_program && is_plumbing(view, own))
			own = parent_of(view, own);
		if (same > shown && own && same < nearest) {
			nearest = same;
			landmark = own;
		}
	}
	return landmark;
}

static void write_path(const struct sm_view *view, const sm_row_list *rows, size_t index, struct sm_name_space space,
		       struct sm_buf *out)
{
	sm_row_id caller = rows->items[index];
	SM_SCOPED(sm_buf) text = { 0 };
	size_t shown, repeats = add_repeated(&text, view, &caller, space.width - space.column);

	sm_buf_puts(out, sm_buf_text(&text));
	space.column += sm_text_width(sm_buf_text(&text));
	sm_buf_truncate(&text, 0);
	if (add_callers(&text, view, caller, space.width - space.column, &shown)) {
		size_t room = space.width - SM_NAME_INDENT;

		sm_buf_printf(out, "\n%*s", SM_NAME_INDENT - 1, "");
		sm_buf_truncate(&text, 0);
		if (add_callers(&text, view, caller, room, &shown)) {
			sm_buf_truncate(&text, 0);

			sm_row_id next = add_callers(&text, view, caller,
						     room - SM_MIN(room, LANDMARK_WIDTH + 2 * ARROW_WIDTH + 1), &shown);
			sm_row_id landmark = landmark_of(view, rows, index, repeats - 1 + shown);
			sm_buf_puts(&text, landmark == next ? SM_CALLED_BY : SM_CALLED_BY "…" SM_CALLED_BY);
			add_name(&text, view, landmark,
				 SM_MIN(LANDMARK_WIDTH, room - 2 * ARROW_WIDTH - 3) -
					 (parent_of(view, landmark) ? 2 : 0));
			sm_buf_puts(&text, parent_of(view, landmark) ? " …" : "");
		}
	}
	sm_styled(out, space.color, SM_DIM, sm_buf_text(&text));
	out->failed |= text.failed;
}

static void write_flat(const struct sm_view *view, sm_row_id row, struct sm_name_space space, struct sm_buf *out)
{
	const struct sm_label *label = sm_view_label(view, row);
	size_t room = space.width - space.column;
	SM_SCOPED(sm_buf) module = { 0 };

	add_name(out, view, row, room);
	if (view->by != SM_BY_FUNCTION || !*label->module || label->flags & SM_FRAME_UNKNOWN)
		return;
	sm_buf_puts(&module, "  ");
	sm_text_printable(&module, label->flags & SM_FRAME_KERNEL ? "[kernel]" : sm_basename(label->module));
	if (sm_text_width(label->name) + sm_text_width(sm_buf_text(&module)) <= room)
		sm_styled(out, space.color, SM_DIM, sm_buf_text(&module));
}

void sm_write_row_name(const struct sm_view *view, const sm_row_list *rows, size_t index, struct sm_name_space space,
		       struct sm_buf *out)
{
	sm_row_id row = rows->items[index];
	size_t half = (space.width - space.column - ARROW_WIDTH) / 2;

	if (view->by == SM_BY_BRANCH && parent_of(view, row)) {
		add_name(out, view, parent_of(view, row), half);
		sm_buf_puts(out, " → ");
		add_name(out, view, row, half);
	} else if (view->is_tree) {
		write_path(view, rows, index, space, out);
	} else {
		write_flat(view, row, space, out);
	}
}

void sm_write_tree_name(const struct sm_view *view, sm_row_id row, const char *branches, struct sm_name_space space,
			struct sm_buf *out)
{
	size_t room = space.width - space.column, width = sm_text_width(branches);
	size_t most = SM_MIN(room / 2, room - NARROWEST);

	/* Deep in the tree, the outermost branches scroll out to the left. */
	if (width > most) {
		for (; width > most - 1; width--)
			sm_utf8_next(&branches);
		sm_styled(out, space.color, SM_DIM, "…");
		width++;
	}
	sm_styled(out, space.color, SM_DIM, branches);
	add_name(out, view, row, room - width);
}
