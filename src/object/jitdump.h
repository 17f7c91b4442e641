/* A runtime's log of the code that it generated and moved, with the time of each. */
#pragma once

#include "base/cursor.h"
#include "base/file.h"
#include "object/symbols.h"

struct sm_jit_code {
	struct sm_symbol symbol;
	const uint8_t *bytes;
	uint64_t time;
	struct sm_cursor frames; /* its unwind rules, in the format of .eh_frame; often empty */
};

struct sm_jitdump_file {
	const char *path;
	struct sm_mapped mapped;
	size_t read; /* up to the end of its last whole record; 0 after a fault */
	size_t size_seen;
	bool swap;
	struct sm_map loaded;	 /* from the runtime's number for a piece of code to its place in `codes`, plus one */
	struct sm_cursor frames; /* for the next code that is loaded */
};

/** A zeroed value is empty. */
struct sm_jitdump {
	SM_VEC(struct sm_jitdump_file) files;
	struct sm_arena arena;
	SM_VEC(struct sm_jit_code) codes;
	struct sm_ranges ranges; /* a value is a place in `codes` */
	uint16_t machine;	 /* as ELF numbers them */
	bool counts_cycles;	 /* its times are the CPU's timestamp counter, not CLOCK_MONOTONIC */
};

/** Adds a file. After an SM_ERROR_FORMAT, what came before the fault is there. A cut last record is no fault. */
struct sm_error *sm_jitdump_read(const char *path, struct sm_jitdump *dump);

/** Adds what a running process has written to its files since. Names, bytes and frames stay where they are. */
struct sm_error *sm_jitdump_read_more(struct sm_jitdump *dump);

/**
 * The code that was at @address at @time, or NULL. For a time before any code was there, it is the first that came.
 * Narrows the span from *@from_time to *@to_time to the times that get this same answer.
 */
const struct sm_jit_code *sm_jitdump_find(const struct sm_jitdump *dump, uint64_t address, uint64_t time,
					  uint64_t *from_time, uint64_t *to_time);

void sm_jitdump_clear(struct sm_jitdump *dump);
