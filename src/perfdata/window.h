/*
 * Walks mapped records through a small copy of them. Mapping pages in and releasing them again costs more than copying,
 * and each release interrupts the other threads.
 */
#pragma once

#include "base/input.h"
#include "perfdata/record.h"

/** Twice the largest record, and a fraction of a core's cache. */
#define SM_WINDOW_SIZE SM_PIECE(128 << 10)

struct sm_record_window {
	const struct sm_input *input;
	bool wants_heads_only;	 /* a large sample may then end after its id and time */
	struct sm_cursor rest;	 /* mapped; `failed` at something that is no record */
	const uint8_t *original; /* where the latest record is mapped */
	struct sm_cursor copied; /* the start of `rest` */
	_Alignas(64) uint8_t room[SM_WINDOW_SIZE];
};

/** NULL if memory ran out. Release it with free(). */
struct sm_record_window *sm_record_window_new(const struct sm_input *input, bool wants_heads_only);

static inline void sm_record_window_start(struct sm_record_window *window, struct sm_cursor records)
{
	window->rest = records;
	window->copied = sm_cursor_of(window->room, 0, records.swap);
}

/** The next record, if the copy holds all of it. */
static inline bool sm_record_window_next_copied(struct sm_record_window *window, struct sm_perf_record *record)
{
	if (!sm_perf_next_record(&window->copied, record))
		return false;
	window->rest.at += window->copied.at - record->start;
	return true;
}

bool sm_record_window_move_on(struct sm_record_window *window, struct sm_perf_record *record);

/** As sm_perf_next_record(). @record is valid until the next call. */
static inline bool sm_record_window_next(struct sm_record_window *window, struct sm_perf_record *record)
{
	window->original = window->rest.at;
	return sm_record_window_next_copied(window, record) || sm_record_window_move_on(window, record);
}
