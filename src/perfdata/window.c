#include "perfdata/window.h"

/* A record of this size takes longer to copy than a call that reads just its head. */
enum { HEAD_SIZE = 64, WORTH_SKIPPING = HEAD_SIZE + SM_PIECE(6000) };

struct sm_record_window *sm_record_window_new(const struct sm_input *input, bool wants_heads_only)
{
	struct sm_record_window *window = aligned_alloc(_Alignof(struct sm_record_window), sizeof(*window));

	if (window) {
		window->input = input;
		window->wants_heads_only = wants_heads_only;
	}
	return window;
}

static bool skip_large_sample(struct sm_record_window *window, struct sm_perf_record *record)
{
	struct sm_cursor rest = window->rest;
	struct sm_cursor head = sm_cursor_of(window->room, HEAD_SIZE, rest.swap);

	if (sm_cursor_left(&rest) < WORTH_SKIPPING)
		return false;
	sm_record_window_start(window, rest);
	sm_input_copy(window->input, rest.at, sm_cursor_left(&head), window->room);
	*record = (struct sm_perf_record){ .start = window->room };
	record->type = sm_cursor_u32(&head);
	record->misc = sm_cursor_u16(&head);

	size_t size = sm_cursor_u16(&head);
	record->body = head;
	if (record->type != PERF_RECORD_SAMPLE || size < WORTH_SKIPPING || !sm_cursor_take(&rest, size))
		return false;
	window->rest = rest;
	return true;
}

bool sm_record_window_move_on(struct sm_record_window *window, struct sm_perf_record *record)
{
	size_t size = SM_MIN(sm_cursor_left(&window->rest), sizeof(window->room));

	if (window->wants_heads_only && skip_large_sample(window, record))
		return true;
	sm_input_copy(window->input, window->rest.at, size, window->room);
	window->copied = sm_cursor_of(window->room, size, window->rest.swap);
	if (sm_record_window_next_copied(window, record))
		return true;
	/* A trace may not fit. */
	sm_record_window_start(window, window->rest);
	return sm_perf_next_record(&window->rest, record);
}
