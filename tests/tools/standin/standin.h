/*
 * A stand-in for the kernel's side of perf events, loaded with LD_PRELOAD. tests/cli/standin.py writes the folder that
 * $STANDIN names: `root` has the files of /sys and /proc, `script` the counters and samples, and `log` gets the opens.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { MOST_FDS = 4096 };

struct event {
	bool is_open, is_enabled, has_played;
	struct perf_event_attr attr;
	int pid, cpu, leader, output;
	uint64_t id, value, enabled, running;
	struct perf_event_mmap_page *page;
	char *aux;
	bool traces, overwrites, was_read;
	uint64_t traced; /* bytes so far */
};

/** By descriptor. */
extern struct event events[MOST_FDS];

/** A file in the folder that $STANDIN names. */
FILE *open_own(const char *name, const char *mode);

/** What follows "@word " on the first line of the script from *@line on that starts so; or NULL. */
const char *script_next(size_t *line, const char *word);

/** Reads "TYPE:CONFIG" at *@text and says whether that is @attr's. */
bool script_names(const char **text, const struct perf_event_attr *attr);

/** Lays out what read() gives for @fd, and returns the number of words. */
size_t put_reading(int fd, uint64_t *words);

/** Writes the script's samples and records into the ring buffers, once. */
void play_script(void);
