#include "tui/pager.h"

#include <wchar.h>

#include "base/text.h"
#include "base/vec.h"
#include "tui/screen.h"

struct piece {
	const char *start;
	size_t length;
};

typedef SM_VEC(struct piece) piece_list;

/* Where a line that starts at @text must end: at its newline, or at the last space that fits. */
static const char *break_after(const char *text)
{
	const char *at = text, *space = NULL;

	for (int width = 0; *at && *at != '\n';) {
		const char *next = at;
		int columns = wcwidth((wchar_t)sm_utf8_next(&next));

		width += columns < 0 ? 4 : columns;
		if (width > COLS && at > text)
			return space ?: at;
		if (*at == ' ' && width > COLS / 2)
			space = next;
		at = next;
	}
	return at;
}

static struct sm_error *wrap(const char *text, piece_list *pieces)
{
	pieces->count = 0;
	while (*text) {
		const char *end = break_after(text);

		SM_TRY(sm_vec_push(pieces, (struct piece){ text, (size_t)(end - text) }));
		text = end + (*end == '\n');
	}
	return NULL;
}

static void draw_page(const char *title, const piece_list *pieces, size_t top)
{
	SM_SCOPED(sm_buf) line = { 0 };

	erase();
	cli_screen_bar(0, A_REVERSE, title);
	for (int y = 1; y < LINES - 1 && top < pieces->count; y++, top++) {
		const struct piece *piece = &pieces->items[top];

		sm_buf_truncate(&line, 0);
		sm_buf_add(&line, piece->start, piece->length);
		cli_screen_put(y, 0, COLS, A_NORMAL, sm_buf_text(&line));
	}
	cli_screen_bar(LINES - 1, A_DIM, top < pieces->count ? "↑↓ scroll  q back  (more below)" : "↑↓ scroll  q back");
}

struct sm_error *cli_page(const char *title, const char *text)
{
	SM_AUTO_FREE piece_list pieces = { 0 };
	size_t top = 0;

	SM_TRY(wrap(text, &pieces));
	for (int key = 0; key != 'q' && key != CLI_KEY_ESCAPE && key != CLI_KEY(KEY_LEFT) && key != CLI_KEY_CLOSED;
	     key = cli_screen_key()) {
		size_t page = (size_t)SM_MAX(1, LINES - 2);

		if (key == CLI_KEY(KEY_RESIZE))
			SM_TRY(wrap(text, &pieces));
		cli_screen_move(key, &top, pieces.count, page);
		top = SM_MIN(top, pieces.count > page ? pieces.count - page : 0);
		draw_page(title, &pieces, top);
	}
	return NULL;
}
