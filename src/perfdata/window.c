#include "perfdata/window.h"

/* A record of this size takes longer to copy than a call that reads just its header. */
enum { WORTH_SKIPPING = SM_PIECE(6000) };

struct sm_record_window *sm_record_window_new(const struct sm_input *input, bool wants_no_samples)
{
	struct sm_record_window *window = aligned_alloc(_Alignof(struct sm_record_window), sizeof(*window));

	if (window) {
		window->input = input;
		window->wants_no_samples = wants_no_samples;
	}
	return window;
}

static bool skip_large_sample(struct sm_record_window *window, struct sm_perf_record *record)
{
	struct sm_cursor header = sm_cursor_of(window->room, sizeof(struct perf_event_header), window->rest.swap);
	struct sm_cursor rest = window->rest;

	if (sm_cursor_left(&rest) < WORTH_SKIPPING)
		return false;
	sm_record_window_start(window, rest);
	sm_input_copy(window->input, rest.at, sm_cursor_left(&header), window->room);
	*record = (struct sm_perf_record){ .start = rest.at };
	record->type = sm_cursor_u32(&header);
	record->misc = sm_cursor_u16(&header);
	record->body = sm_cursor_split(&rest, sm_cursor_u16(&header));
	if (record->type != PERF_RECORD_SAMPLE || sm_cursor_left(&record->body) < WORTH_SKIPPING)
		return false;
	record->body.at += sizeof(struct perf_event_header);
	window->rest = rest;
	return true;
}

bool sm_record_window_move_on(struct sm_record_window *window, struct sm_perf_record *record)
{
	size_t size = SM_MIN(sm_cursor_left(&window->rest), sizeof(window->room));

	if (window->wants_no_samples && skip_large_sample(window, record))
		return true;
	sm_input_copy(window->input, window->rest.at, size, window->room);
	window->copied = sm_cursor_of(window->room, size, window->rest.swap);
	if (sm_record_window_next_copied(window, record))
		return true;
	/* A trace may not fit. */
	sm_record_window_start(window, window->rest);
	return sm_perf_next_record(&window->rest, record);
}
