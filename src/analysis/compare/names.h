/* Names as they stay the same from one build or run to the next. */
#pragma once

#include "analysis/compare/change.h"
#include "base/buf.h"
#include "base/intern.h"

/** Appends @symbol without versions, compiler suffixes, hashes and JIT tiers. Returns whether it is a split-off piece.
 */
bool sm_stable_symbol(const char *symbol, struct sm_buf *out);

/** Whether the first frame of a folded stack is named as only threads are, such as "worker-3". */
bool sm_looks_like_thread(const char *name);

/** Zeroed, it is empty. */
struct sm_thread_names {
	struct sm_intern names;
	SM_VEC(struct sm_thread_name) list;
	struct sm_intern stems;
	sm_names matched; /* by stem */
	struct sm_arena arena;
};

struct sm_error *sm_thread_names_add(struct sm_thread_names *threads, const char *name, enum sm_side side,
				     uint64_t samples);

/** Gives one name to threads that differ only in numbers, and to the main threads of two programs. */
struct sm_error *sm_thread_names_match(struct sm_thread_names *threads);

/** Fits sm_view_opts.rename, with the names as its context. */
void sm_thread_names_rename(void *context, const char *name, uint64_t flags, struct sm_buf *out);

void sm_thread_names_clear(struct sm_thread_names *threads);
