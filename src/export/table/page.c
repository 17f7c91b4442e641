#include "export/table/page.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

#define GAP 2
#define LEAST_ROOM 24
#define MARKDOWN_ROOM 100

static void note_failure(struct sm_page *page, struct sm_error *error)
{
	page->out->failed |= error || page->texts.failed;
	sm_error_free(error);
}

static void put_markdown_text(struct sm_buf *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("\\`*_[]<>|~&#!$", *text))
			sm_buf_putc(out, '\\');
		sm_buf_putc(out, *text);
		if (*text == '@') /* a zero-width space, so that nobody is notified */
			sm_buf_puts(out, "&#8203;");
	}
}

/* A code span needs a longer fence than any run of backticks in it. */
static void put_markdown_code(struct sm_buf *out, const char *text)
{
	size_t fence = 1;

	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		fence = SM_MAX(fence, strspn(at, "`") + 1);
	sm_buf_repeat(out, '`', fence);
	sm_buf_repeat(out, ' ', fence > 1);
	for (size_t backslashes = 0; *text; text++) {
		if (*text == '|')
			sm_buf_repeat(out, '\\', 1 + backslashes % 2);
		backslashes = *text == '\\' ? backslashes + 1 : 0;
		sm_buf_putc(out, *text);
	}
	sm_buf_repeat(out, ' ', fence > 1);
	sm_buf_repeat(out, '`', fence);
}

static void put_wrapped(const struct sm_page *page, enum sm_style style, size_t indent, char *text)
{
	size_t used = 0, room = page->width - indent;

	for (char *word; (word = strsep(&text, " "));) {
		size_t width = sm_text_width(word);
		bool fits = used && used + 1 + width <= room;

		if (used)
			sm_buf_putc(page->out, fits ? ' ' : '\n');
		sm_buf_repeat(page->out, ' ', fits ? 0 : indent);
		used = fits ? used + 1 + width : width;
		sm_styled(page->out, page->color, style, word);
	}
}

SM_PRINTF(4, 0)
static void put_paragraph(struct sm_page *page, const char *marker, enum sm_style style, const char *format,
			  va_list arguments)
{
	SM_SCOPED(sm_buf) printable = { 0 };
	SM_AUTO_FREE char *text = NULL;

	if (vasprintf(&text, format, arguments) < 0) {
		text = NULL;
		page->out->failed = true;
		return;
	}
	sm_text_printable(&printable, text);
	page->out->failed |= printable.failed;
	if (page->is_markdown) {
		sm_buf_puts(page->out, marker);
		put_markdown_text(page->out, sm_buf_text(&printable));
		sm_buf_puts(page->out, "\n\n");
		return;
	}
	put_wrapped(page, style, 0, printable.data);
	sm_buf_putc(page->out, '\n');
}

void sm_page_heading(struct sm_page *page, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	put_paragraph(page, "#### ", SM_BOLD, format, arguments);
	va_end(arguments);
}

void sm_page_sentence(struct sm_page *page, enum sm_style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	put_paragraph(page, "", style, format, arguments);
	va_end(arguments);
}

void sm_page_item(struct sm_page *page, const char *label, const char *text, bool is_code)
{
	enum { INDENT = 3 };
	SM_SCOPED(sm_buf) line = { 0 };

	if (page->is_markdown)
		sm_buf_printf(page->out, "- %s", label);
	else
		sm_buf_puts(&line, label);
	sm_text_printable(&line, text);
	page->out->failed |= line.failed;
	if (page->is_markdown)
		(is_code ? put_markdown_code : put_markdown_text)(page->out, sm_buf_text(&line));
	else if (is_code) /* which is to be copied as one line */
		sm_buf_printf(page->out, "%*s%s", INDENT, "", sm_buf_text(&line));
	else if (line.size)
		put_wrapped(page, SM_PLAIN, INDENT, line.data);
	sm_buf_putc(page->out, '\n');
}

static size_t start_text(struct sm_page *page)
{
	sm_buf_putc(&page->texts, '\0');
	return page->texts.size;
}

struct sm_buf *sm_page_cell(struct sm_page *page, enum sm_style style)
{
	note_failure(page, sm_vec_push(&page->cells, (struct sm_page_cell){ start_text(page), style }));
	return &page->texts;
}

void sm_page_column(struct sm_page *page, const char *title, enum sm_page_kind kind)
{
	note_failure(page, sm_vec_push(&page->columns, (struct sm_page_column){ kind }));
	sm_buf_puts(sm_page_cell(page, SM_DIM), title);
}

struct sm_buf *sm_page_last_cell(struct sm_page *page, size_t line)
{
	size_t text = start_text(page), cell = (line + 2) * page->columns.count - 1;

	if (cell < page->cells.count)
		page->cells.items[cell].text = text;
	return &page->texts;
}

static const char *text_of(const struct sm_page *page, size_t cell)
{
	return page->texts.data + page->cells.items[cell].text;
}

static bool measure(struct sm_page *page)
{
	note_failure(page, NULL);
	for (size_t i = 0; i < page->cells.count && !page->out->failed; i++) {
		struct sm_page_column *column = &page->columns.items[i % page->columns.count];

		column->width = SM_MAX(column->width, sm_text_width(text_of(page, i)));
	}
	return !page->out->failed;
}

size_t sm_page_room(struct sm_page *page)
{
	size_t used = 0;

	if (page->is_markdown || !measure(page))
		return MARKDOWN_ROOM;
	for (size_t i = 0; i + 1 < page->columns.count; i++)
		used += page->columns.items[i].width + GAP;
	return used + LEAST_ROOM < page->width ? page->width - used : LEAST_ROOM;
}

static void put_terminal_cell(const struct sm_page *page, size_t cell)
{
	size_t place = cell % page->columns.count;
	const struct sm_page_column *column = &page->columns.items[place];
	size_t padding = column->width - sm_text_width(text_of(page, cell));
	struct sm_buf *out = page->out;

	sm_buf_repeat(out, ' ', column->kind == SM_PAGE_NUMBER ? padding : 0);
	sm_styled(out, page->color, page->cells.items[cell].style, text_of(page, cell));
	sm_buf_repeat(out, ' ', GAP + (column->kind == SM_PAGE_NUMBER ? 0 : padding));
	if (place + 1 < page->columns.count)
		return;
	while (out->size && out->data[out->size - 1] == ' ')
		sm_buf_truncate(out, out->size - 1);
	sm_buf_putc(out, '\n');
}

static void put_markdown_cell(const struct sm_page *page, size_t cell)
{
	size_t place = cell % page->columns.count;
	enum sm_style style = page->cells.items[cell].style;
	const char *text = text_of(page, cell), *stress = *text && (style == SM_GOOD || style == SM_BAD) ? "**" : "";

	sm_buf_printf(page->out, "| %s", stress);
	if (page->columns.items[place].kind == SM_PAGE_NAME && style != SM_DIM && *text)
		put_markdown_code(page->out, text);
	else
		put_markdown_text(page->out, text);
	sm_buf_printf(page->out, "%s %s", stress, place + 1 < page->columns.count ? "" : "|\n");
	if (cell + 1 == page->columns.count) {
		sm_vec_each (column, &page->columns)
			sm_buf_puts(page->out, column->kind == SM_PAGE_NUMBER ? "|---:" : "|:---");
		sm_buf_puts(page->out, "|\n");
	}
}

void sm_page_end_table(struct sm_page *page)
{
	bool is_whole = measure(page);

	for (size_t cell = 0; is_whole && cell < page->cells.count; cell++)
		(page->is_markdown ? put_markdown_cell : put_terminal_cell)(page, cell);
	sm_buf_putc(page->out, '\n');
	page->columns.count = page->cells.count = 0;
	sm_buf_truncate(&page->texts, 0);
}

void sm_page_clear(struct sm_page *page)
{
	sm_vec_clear(&page->columns);
	sm_vec_clear(&page->cells);
	sm_buf_clear(&page->texts);
}
