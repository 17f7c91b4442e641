/* A runtime's list of generated code: lines of "START SIZE NAME". */
#pragma once

#include "base/buf.h"
#include "object/symbols.h"

/** A zeroed value is empty. */
struct sm_perf_map {
	struct sm_buf text;
	struct sm_ranges ranges; /* a value is the place of the name in `text` */
	size_t bad_lines, first_bad_line;
};

struct sm_error *sm_perf_map_read(const char *path, struct sm_perf_map *map);

/** Likewise, with `text` already filled. */
struct sm_error *sm_perf_map_parse(struct sm_perf_map *map);

/** Where entries overlap, the later one wins: its code replaced the other's. */
struct sm_symbol sm_perf_map_find(const struct sm_perf_map *map, uint64_t address);

/** The same, as a range or NULL, in bounded time: false if over @most entries hold @address. */
bool sm_perf_map_range(const struct sm_perf_map *map, uint64_t address, size_t most, const struct sm_range **latest);

void sm_perf_map_clear(struct sm_perf_map *map);
