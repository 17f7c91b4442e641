/*
 * Turns the call chains of `perf script` text into paths of the tree.
 *
 * A chain is a list of entries, one for each address: a frame's line, its source line, and the frames inlined there.
 * Each distinct entry is parsed once. A chain mostly ends in the same text as the previous one of its thread, and that
 * shared part, which holds the outer callers, is skipped.
 */
#pragma once

#include "base/buf.h"
#include "base/hash.h"
#include "base/lock.h"
#include "import/text/chunks.h"
#include "import/text/script_frame.h"
#include "import/text/script_layout.h"

struct sm_stack_frame {
	uint64_t address, symbol_offset;
	sm_frame_id id;
};

struct sm_stack_entry {
	struct sm_slice text; /* valid only while its chain is being read */
	uint64_t hash;
	uint32_t first, count; /* its frames in sm_script_stack.frames, innermost first */
	uint32_t lines;
	uint32_t depth, total_lines; /* the frames and lines of this entry and of all its callers */
	size_t from_end;	     /* bytes from its start to the chain's end */
};

/** The previous call chain of a recorded thread. */
struct sm_script_chain {
	struct sm_slice text;		       /* empty if the next chain cannot be compared with it */
	SM_VEC(struct sm_stack_entry) entries; /* outermost first */
	SM_VEC(sm_frame_id) path;	       /* their frames, likewise */
	SM_VEC(sm_node_id) nodes;	       /* the node of each of the first `nodes_valid` frames, below `root` */
	size_t nodes_valid;
	sm_node_id root;
};

/** Threads that ran at once take turns in the text, so a chain is kept for each tid modulo this. */
#define SM_SCRIPT_CHAINS 61

/** One for each worker. */
struct sm_script_stack {
	struct sm_profile *profile;
	pthread_mutex_t *profile_lock;
	const struct sm_load_opts *opts;
	enum sm_script_shape shape;

	struct sm_map known; /* from the hash of an entry's text to its first frame and their count */
	SM_VEC(struct sm_stack_frame) frames;
	SM_VEC(struct sm_script_frame) parsed;
	struct sm_buf name, joined;
	struct sm_intern thread_names;
	SM_VEC(sm_node_id) thread_nodes;

	const char *empty_line;			/* the next one in the chunk, or the chunk's end */
	bool ends_plainly;			/* `empty_line` is one, and no frame follows it, so it ends a chain */
	SM_VEC(struct sm_stack_entry) unshared; /* the entries of the chain in hand that the previous one lacks */
	struct sm_script_chain chains[SM_SCRIPT_CHAINS], *chain; /* and the one that was read last */
};

static inline struct sm_script_stack sm_script_stack_of(const struct sm_reading *reading, pthread_mutex_t *profile_lock,
							enum sm_script_shape shape)
{
	return (struct sm_script_stack){ reading->profile, profile_lock, reading->opts, shape };
}

/** Call before each chunk, as the text of the previous one is gone. */
void sm_script_stack_start(struct sm_script_stack *stack);

/** Consumes the frame lines that start @chunk. Without any, *@has_chain is false and the one frame is in @header. */
struct sm_error *sm_script_stack_read(struct sm_script_stack *stack, struct sm_text_chunk *chunk,
				      const struct sm_script_header *header, bool *has_chain);

/** The tree's node for the chain that was read last, under its thread. If it @is_cut, its outer frames are missing. */
struct sm_error *sm_script_stack_node(struct sm_script_stack *stack, struct sm_slice thread_name, bool is_cut,
				      sm_node_id *node);

void sm_script_stack_clear(struct sm_script_stack *stack);
