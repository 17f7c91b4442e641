/* A file that the user named: regular, a pipe, standard input or a directory; plain, gzip or zstd. */
#pragma once

#include "base/file.h"

/** How much of the start a reader can look at to recognise its format. */
#define SM_INPUT_HEAD (256 << 10)

/** Compressed data may expand to SM_EXPANSION_FREE bytes plus SM_EXPANSION_RATIO times its size. */
#define SM_EXPANSION_FREE ((uint64_t)256 << 20)
#define SM_EXPANSION_RATIO 4096

struct sm_input {
	const char *path; /* as given; borrowed */
	const char *name; /* for messages */
	bool is_directory;
	const uint8_t *head; /* the first SM_INPUT_HEAD bytes after decompression, or all if there are fewer */
	size_t head_size;
	uint64_t stored_size; /* 0 for a pipe */
	uint64_t stored_read; /* how much of that was consumed */
	struct sm_input_state *state;
};

/** "-" is standard input. */
struct sm_error *sm_input_open(const char *path, struct sm_input **out);

/** Reads on from the very start, head included. *@got is short of @size only at the end. */
struct sm_error *sm_input_read(struct sm_input *input, void *into, size_t size, size_t *got);

/** Whether sm_input_map() costs nothing, as the input is a plain regular file. */
bool sm_input_is_mappable(const struct sm_input *input);

/**
 * Lends all the content until @input is freed. A pipe or compressed input goes through a temporary file first.
 * Not to be mixed with sm_input_read().
 */
struct sm_error *sm_input_map(struct sm_input *input, struct sm_mapped *content);

/** sm_input_map() for text. A line of over @longest bytes is refused at once, where it might else fill the disk. */
struct sm_error *sm_input_map_lines(struct sm_input *input, size_t longest, struct sm_mapped *content);

/** Copies mapped bytes. Those of a plain @input come straight from the file, and their pages stay out of memory. */
void sm_input_copy(const struct sm_input *input, const uint8_t *from, size_t size, void *into);

/** Whether compressed data stopped before its end mark. Known once everything was read. */
bool sm_input_was_cut(const struct sm_input *input);

/** The refusal for compressed data that expanded past the limit, else NULL. */
struct sm_error *sm_expansion_check(const char *name, uint64_t stored, uint64_t expanded);

void sm_input_free(struct sm_input *input);
SM_DEFINE_AUTO(sm_input)
