/* Copies of tracepoints' hits and formats, which wait to be worded. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "model/sample.h"

struct cli_hit_format {
	const char *system, *name, *text;
	struct sm_traced_kernel kernel;
	bool has_failed;
};

struct cli_hit {
	size_t format;
	const char *plain; /* stands in if it cannot be worded */
	void *raw;	   /* NULL if it lacks some field */
	size_t size;
	struct sm_sample_frame *symbols;
	size_t symbol_count;
};

struct cli_hits {
	SM_VEC(struct cli_hit_format) formats;
	SM_VEC(struct cli_hit) list;
	struct sm_arena format_arena, hit_arena;
	size_t bytes; /* roughly, in `hit_arena` */
};

struct sm_error *cli_hits_add_format(struct cli_hits *hits, const struct sm_tracepoint *tracepoint);

struct sm_error *cli_hits_add(struct cli_hits *hits, size_t format, const struct sm_sample_hit *hit, const char *plain);

void cli_hits_clear(struct cli_hits *hits);
