/* Lets a second thread walk the later half of a large recording while the first pass is busy with the earlier one. */
#pragma once

#include "base/vec.h"
#include "perfdata/record.h"

struct sm_skimmed {
	struct sm_cursor records;
	size_t first_notable, notable_count;
};

/** Start with `{ .rest = ... }`. */
struct sm_skim {
	struct sm_cursor rest; /* afterwards, where it stopped; `failed` if at something that is no record */
	SM_VEC(struct sm_skimmed) chunks;
	SM_VEC(const uint8_t *) notable; /* the records that are no samples */
};

/** The next chunk's end lies at the first record from here on. @done bytes came before. */
const uint8_t *sm_chunk_limit(const struct sm_cursor *records, uint64_t done);

/** Hints that the records after @record, which @rest follows, will be walked. */
static inline void sm_fetch_headers(const struct sm_perf_record *record, const struct sm_cursor *rest)
{
	enum { AHEAD = 4096 };

	/* Each header leads to the next, so waiting for them one by one would take most of the time. */
	if (sm_cursor_left(rest) > AHEAD && rest->at - record->start < AHEAD / 2)
		for (const uint8_t *line = record->start; line < rest->at; line += 64)
			__builtin_prefetch(line + AHEAD);
}

/** Where a record seems to start in the second half of @records, or NULL. Only walking up to it can tell for sure. */
const uint8_t *sm_guess_middle(struct sm_cursor records);

/** Walks `rest` to its end. */
struct sm_error *sm_skim_run(struct sm_skim *skim);

void sm_skim_clear(struct sm_skim *skim);
