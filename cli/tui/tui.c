/* The terminal browser's tabs and keys. */
#include "tui/tui.h"

#include <limits.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/flame/heading.h"
#include "export/table/overview.h"
#include "ops/annotate.h"
#include "terminal.h"
#include "tui/bookmark.h"
#include "tui/draw.h"
#include "tui/pager.h"
#include "tui/screen.h"

static const char help[] = "Views\n"
			   "  1 2 3, Tab   tree, functions, callers\n"
			   "  0  p         in top: the summary; pause or go on\n"
			   "  c            the callers of this function\n"
			   "  b            the callers of every function (bottom-up)\n"
			   "  a            annotate this function: its source and instructions\n"
			   "  w            the recording's warnings\n"
			   "\n"
			   "Moving\n"
			   "  ↑ ↓ j k      a line; also PgUp, PgDn, Home, End, g, G\n"
			   "  → ← l h      open, close; Enter does either\n"
			   "  e  E  C      open the heaviest path below; open all below; close all\n"
			   "  / n N        search in any letter case; next match; previous match\n"
			   "\n"
			   "Columns\n"
			   "  > < s        sort by the next or the previous column\n"
			   "  r            reverse the order\n"
			   "  x            metrics of self or of total (callees included)\n"
			   "\n"
			   "Ranges are 95% intervals. Doubtful figures sort last:\n"
			   "  ?1.23        too few samples\n"
			   "  <1.23        no samples of the event, so only an upper limit\n"
			   "  ~1.23        smeared: visits were shorter than the sampling period\n"
			   "\n"
			   "  q            quit\n";

struct browser {
	const struct sm_report_job *job;
	struct sm_report *report;
	struct cli_pane *panes[CLI_PANE_KINDS];
	enum cli_pane_kind kind, previous;
	struct sm_buf search, message;
	bool is_typing;

	const struct cli_live *live; /* or NULL. With one, there is no `job`, and `report` is the browser's own. */
	struct cli_bookmark bookmarks[CLI_PANE_KINDS];
	bool shows_summary, is_paused, has_ended;
};

static void browser_clear(struct browser *browser)
{
	for (size_t i = 0; i < CLI_PANE_KINDS; i++) {
		cli_pane_free(browser->panes[i]);
		cli_bookmark_clear(&browser->bookmarks[i]);
	}
	if (browser->live)
		sm_report_free(browser->report);
	sm_buf_clear(&browser->search);
	sm_buf_clear(&browser->message);
}

static void draw_tabs(const struct browser *browser)
{
	static const char *const names[] = { " 1 Tree ", " 2 Functions ", " 3 Callers " };
	const char *function = browser->shows_summary ? "" : sm_buf_text(&browser->panes[browser->kind]->function);
	size_t warnings = browser->report->profile->warnings.texts.count;
	SM_SCOPED(sm_buf) text = { 0 };
	int x = 0;

	if (browser->live)
		x = cli_screen_put(0, x, COLS, browser->shows_summary ? A_REVERSE | A_BOLD : A_NORMAL, " 0 Summary ");
	for (size_t i = 0; i < CLI_PANE_KINDS; i++)
		x = cli_screen_put(0, x, COLS,
				   i == browser->kind && !browser->shows_summary ? A_REVERSE | A_BOLD : A_NORMAL,
				   names[i]);
	if (browser->is_paused || browser->has_ended)
		x = cli_screen_put(0, x, COLS, A_BOLD, browser->has_ended ? " It has ended." : " Paused (p)");
	if (warnings) {
		sm_buf_printf(&text, " %zu warning%s (w)", warnings, warnings == 1 ? "" : "s");
		x = cli_screen_put(0, x, COLS, A_BOLD | COLOR_PAIR(CLI_INK_WORSE), sm_buf_text(&text));
		sm_buf_truncate(&text, 0);
	}
	sm_buf_printf(&text, "%s%s", *function ? "callers of " : "",
		      *function ? function : sm_heading_title(browser->report));
	cli_screen_put(0, x + 2, COLS, A_DIM, sm_buf_text(&text));
}

static struct sm_error *draw_summary(const struct browser *browser)
{
	struct sm_report report = *browser->report;
	struct sm_report_opts opts = *report.opts;
	SM_SCOPED(sm_buf) text = { 0 };

	report.opts = &opts;
	opts.width = (unsigned)COLS;
	opts.lines = (unsigned)SM_MAX(LINES - 3, 1);
	if (report.overview)
		SM_TRY(sm_overview_write(&report, &text));
	else
		sm_buf_puts(&text, "Nothing has run lately.");

	char *rest = text.data;
	for (int y = 2; rest && y < LINES - 1; y++)
		cli_screen_put(y, 0, COLS, A_NORMAL, strsep(&rest, "\n"));
	cli_screen_bar(LINES - 1, A_DIM, "1 tree  2 functions  3 callers  p pause  w warnings  ? help  q quit");
	return NULL;
}

static struct sm_error *draw(struct browser *browser)
{
	erase();
	draw_tabs(browser);
	if (browser->shows_summary)
		return draw_summary(browser);
	cli_draw_pane(browser->panes[browser->kind], sm_buf_text(&browser->search));
	if (browser->is_typing) {
		cli_screen_bar(LINES - 1, A_BOLD, "Search:");
		cli_screen_put(LINES - 1, 8, COLS, A_NORMAL, sm_buf_text(&browser->search));
	} else if (browser->message.size) {
		cli_screen_bar(LINES - 1, A_BOLD, sm_buf_text(&browser->message));
	} else {
		cli_screen_bar(LINES - 1, A_DIM,
			       browser->live
				       ? "→← open/close  <> sort  / search  c callers  p pause  ? help  q quit"
				       : "→← open/close  <> sort  / search  c callers  a annotate  ? help  q quit");
	}
	curs_set(browser->is_typing);
	return NULL;
}

/* With @renew, makes the pane anew for @function. */
static struct sm_error *switch_to(struct browser *browser, enum cli_pane_kind kind, bool renew, const char *function)
{
	if (renew || !browser->panes[kind]) {
		SM_AUTO(cli_pane) *pane = NULL;

		SM_TRY(renew ? cli_pane_new(browser->report, kind, function, &pane)
			     : cli_bookmark_open(&browser->bookmarks[kind], browser->report, kind, &pane));
		cli_pane_free(browser->panes[kind]);
		browser->panes[kind] = SM_TAKE(pane);
	}
	if (kind != browser->kind)
		browser->previous = browser->kind;
	browser->kind = kind;
	browser->shows_summary = false;
	return NULL;
}

static struct sm_error *current_function(const struct browser *browser, const char **name)
{
	const struct cli_pane *pane = browser->panes[browser->kind];
	const struct sm_view *view = pane->report->view;
	sm_row_id row = cli_pane_row(pane);

	if (row == SM_ALL || (!view->is_tree && view->by != SM_BY_FUNCTION) ||
	    (sm_view_label(view, row)->flags & SM_FRAME_THREAD))
		return sm_error_new(SM_ERROR_USAGE, "Move to a function first.");
	*name = sm_view_label(view, row)->name;
	return NULL;
}

static struct sm_error *show_callers(struct browser *browser)
{
	const char *function = NULL;

	SM_TRY(current_function(browser, &function));
	return switch_to(browser, CLI_CALLERS, true, function);
}

/* Lines and instructions are not in the profile, so this reads the files again. */
static struct sm_error *show_annotation(const struct browser *browser)
{
	struct sm_report_job job = *browser->job;
	const char *function = NULL;
	SM_SCOPED(sm_annotated) annotated = { 0 };
	SM_AUTO(sm_output) *output = NULL;
	SM_SCOPED(sm_warnings) warnings = { 0 };

	SM_TRY(current_function(browser, &function));
	sm_vec_each (input, &job.inputs)
		if (!strcmp(*input, "-"))
			return sm_error_new(SM_ERROR_USAGE, "To annotate, give the recording as a file.");
	cli_screen_bar(LINES - 1, A_BOLD, "Annotating…");
	refresh();
	job.load.progress = NULL;
	job.opts.color = false;
	job.opts.width = (unsigned)COLS;
	SM_TRY(sm_output_in_memory(&output));
	SM_TRY(sm_annotate(&job, function, &annotated, &warnings));
	SM_TRY(sm_annotated_write_table(&annotated, output));
	sm_vec_each (warning, &warnings.texts)
		sm_buf_printf(&output->buf, "\nWarning: %s\n", *warning);
	return cli_page(function, sm_buf_text(&output->buf));
}

static struct sm_error *show_warnings(const struct browser *browser)
{
	SM_SCOPED(sm_buf) text = { 0 };

	sm_vec_each (warning, &browser->report->profile->warnings.texts)
		sm_buf_printf(&text, "%s\n\n", *warning);
	return cli_page("Warnings", text.size ? text.data : "There are none.");
}

static struct sm_error *find(struct browser *browser, bool backwards)
{
	const char *text = sm_buf_text(&browser->search);
	size_t place = 0, count = 0;

	if (!*text)
		return NULL;
	SM_TRY(cli_pane_find(browser->panes[browser->kind], text, backwards, &place, &count));
	if (count)
		sm_buf_printf(&browser->message, "Match %zu of %zu for '%s'; n goes to the next", place, count, text);
	else
		sm_buf_printf(&browser->message, "No match for '%s'", text);
	return NULL;
}

static struct sm_error *type(struct browser *browser, int key)
{
	struct sm_buf *search = &browser->search;
	char bytes[MB_LEN_MAX];

	browser->is_typing = key != '\n' && key != CLI_KEY_ESCAPE;
	if (key == '\n')
		return find(browser, false);
	if (key == CLI_KEY_ESCAPE) {
		sm_buf_truncate(search, 0);
	} else if (key == '\b' && search->size) {
		size_t size = search->size - 1;

		while (size && (search->data[size] & 0xc0) == 0x80)
			size--;
		sm_buf_truncate(search, size);
	} else if (key >= ' ') {
		size_t size = wcrtomb(bytes, (wchar_t)key, &(mbstate_t){ 0 });

		sm_buf_add(search, bytes, size <= sizeof(bytes) ? size : 0);
	}
	return sm_buf_check(search);
}

static struct sm_error *fold(struct cli_pane *pane, int key)
{
	const struct sm_row *rows = pane->report->view->rows.items;
	sm_row_id row = cli_pane_row(pane);
	bool is_open = pane->is_open[row] && cli_pane_has_children(pane, row);

	pane->was_folded = true;
	if (key == 'e') {
		cli_pane_open_hot_path(pane, row);
	} else if (key == 'E') {
		memset(pane->is_open + row, true, rows[row].end - row);
	} else if (key == 'C') {
		memset(pane->is_open, false, pane->report->view->rows.count);
		row = SM_ALL;
	} else if (key == 'l' && is_open) {
		pane->cursor += pane->cursor + 1 < pane->lines.count;
		return NULL;
	} else if (key == 'h' && !is_open) {
		row = rows[row].parent ?: row;
	} else {
		pane->is_open[row] = !is_open;
	}
	return cli_pane_show(pane, row);
}

static struct sm_error *reorder(struct cli_pane *pane, int key)
{
	size_t choices = pane->columns.count + 1;

	if (key == 'r')
		pane->ascending = !pane->ascending;
	else if (key == 'x')
		cli_pane_flip_scope(pane);
	else
		cli_pane_sort_by(pane, (pane->sort + (key == '<' ? choices - 1 : 1)) % choices);
	return cli_pane_show(pane, pane->report->view->is_tree || key == 'x' ? cli_pane_row(pane) : SM_ALL);
}

/* The keys that need no pane. */
static struct sm_error *navigate(struct browser *browser, int key)
{
	switch (key) {
	case '0':
		browser->shows_summary = browser->live;
		return NULL;
	case '1':
	case '2':
	case '3':
		return switch_to(browser, (enum cli_pane_kind)(key - '1'), false, NULL);
	case '\t':
		if (browser->live && !browser->shows_summary && browser->kind == CLI_CALLERS)
			return navigate(browser, '0');
		return switch_to(browser, browser->shows_summary ? CLI_TREE : (browser->kind + 1) % CLI_PANE_KINDS,
				 false, NULL);
	case 'b':
		return switch_to(browser, CLI_CALLERS, true, NULL);
	case 'p':
		browser->is_paused = browser->live && !browser->is_paused;
		return NULL;
	case 'w':
		return show_warnings(browser);
	case '?':
		return cli_page("Keys", help);
	default:
		return NULL;
	}
}

static struct sm_error *press(struct browser *browser, int key)
{
	struct cli_pane *pane = browser->panes[browser->kind];

	if (browser->shows_summary)
		return navigate(browser, key);
	if (key == CLI_KEY(KEY_LEFT) || key == CLI_KEY(KEY_RIGHT))
		key = key == CLI_KEY(KEY_LEFT) ? 'h' : 'l';
	if (cli_screen_move(key, &pane->cursor, pane->lines.count, cli_draw_rows(pane)) || key <= 0 || key > '~')
		return NULL;
	if (key == 'c' || (key == '\n' && !pane->report->view->is_tree))
		return show_callers(browser);
	if (strchr("hl\neEC", key))
		return fold(pane, key);
	if (strchr("<>srx", key))
		return reorder(pane, key);
	switch (key) {
	case CLI_KEY_ESCAPE:
		sm_buf_truncate(&browser->search, 0);
		return browser->kind == CLI_CALLERS ? switch_to(browser, browser->previous, false, NULL) : NULL;
	case '/':
		sm_buf_truncate(&browser->search, 0);
		browser->is_typing = true;
		return NULL;
	case 'n':
	case 'N':
		return find(browser, key == 'N');
	case 'a':
		return browser->live ? sm_error_new(SM_ERROR_USAGE, "To annotate, record with 'stackmeter run --tui'.")
				     : show_annotation(browser);
	default:
		return navigate(browser, key);
	}
}

/* A key's error is shown in the status line, and browsing goes on. */
static struct sm_error *tell(struct browser *browser, const struct sm_error *error)
{
	const char *message = sm_error_message(error);

	if (strchr(message, '\n') || (int)sm_text_width(message) > COLS)
		return cli_page("That did not work", message);
	sm_buf_puts(&browser->message, message);
	return NULL;
}

static struct sm_error *look_again(struct browser *browser)
{
	for (size_t i = 0; i < CLI_PANE_KINDS; i++)
		SM_TRY(cli_bookmark_take(&browser->bookmarks[i], &browser->panes[i]));
	sm_report_free(SM_TAKE(browser->report));
	SM_TRY(browser->live->look(browser->live->context, &browser->report, &browser->has_ended));
	return browser->shows_summary ? NULL : switch_to(browser, browser->kind, false, NULL);
}

static int next_key(const struct browser *browser, uint64_t looked_at)
{
	if (!browser->live || browser->is_paused || browser->has_ended)
		return cli_screen_key();

	uint64_t passed_ms = (sm_monotonic_ns() - looked_at) / 1000000;
	return cli_screen_key_within((int)(browser->live->interval_ms - SM_MIN(passed_ms, browser->live->interval_ms)));
}

static struct sm_error *follow_keys(struct browser *browser)
{
	SM_SCOPED(cli_screen) screen = { 0 };
	uint64_t looked_at = sm_monotonic_ns();

	SM_TRY(cli_screen_open(&screen, cli_wants_color(NULL)));
	for (;;) {
		SM_TRY(draw(browser));

		int key = next_key(browser, looked_at);
		if (key == CLI_KEY_CLOSED || (key == 'q' && !browser->is_typing))
			return NULL;
		if (key == CLI_KEY_NONE && browser->live) {
			SM_TRY(look_again(browser));
			looked_at = sm_monotonic_ns();
			continue;
		}
		sm_buf_truncate(&browser->message, 0);

		SM_AUTO(sm_error) *error = browser->is_typing ? type(browser, key) : press(browser, key);
		if (error)
			SM_TRY(tell(browser, error));
	}
}

struct sm_error *cli_browse(const struct sm_report_job *job, struct sm_report *report)
{
	SM_SCOPED(browser) browser = { .job = job, .report = report };
	enum cli_pane_kind start = report->view->is_inverted ? CLI_CALLERS : CLI_TREE;

	SM_TRY(switch_to(&browser, report->view->is_tree ? start : CLI_FUNCTIONS, false, NULL));
	return follow_keys(&browser);
}

struct sm_error *cli_browse_live(const struct cli_live *live)
{
	SM_SCOPED(browser) browser = { .live = live, .shows_summary = true };

	SM_TRY(look_again(&browser));
	return follow_keys(&browser);
}
