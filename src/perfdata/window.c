#include "perfdata/window.h"

struct sm_window *sm_window_new(const struct sm_input *input)
{
	struct sm_window *window = aligned_alloc(_Alignof(struct sm_window), sizeof(*window));

	if (window)
		window->input = input;
	return window;
}

bool sm_window_move_on(struct sm_window *window, struct sm_perf_record *record)
{
	size_t size = SM_MIN(sm_cursor_left(&window->rest), sizeof(window->room));

	sm_input_copy(window->input, window->rest.at, size, window->room);
	window->copied = sm_cursor_of(window->room, size, window->rest.swap);
	if (sm_perf_next_record(&window->copied, record)) {
		window->rest.at += window->copied.at - record->start;
		return true;
	}
	/* A trace may not fit. */
	sm_window_start(window, window->rest);
	return sm_perf_next_record(&window->rest, record);
}
