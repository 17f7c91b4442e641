/*
 * Turns the call chains of `perf script` text into paths of the tree.
 *
 * A chain is a run of entries: a frame's line with its source line and the frames inlined at its address. Each distinct
 * entry is parsed once, and the outer entries that a chain shares with the thread's last are not looked at again.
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
	struct sm_slice text; /* until it is looked up */
	uint64_t hash;
	uint32_t first, count; /* in `frames`, innermost first */
	uint32_t lines;
	uint32_t depth, total_lines; /* with all the entries outside it */
	size_t from_end;	     /* bytes from its start to the chain's end */
};

/** The latest chain of some of the recorded threads. */
struct sm_script_trail {
	struct sm_slice text;		       /* if the next may share it */
	SM_VEC(struct sm_stack_entry) entries; /* outermost first */
	SM_VEC(sm_frame_id) path;
	SM_VEC(sm_node_id) nodes;
	size_t nodes_valid;
	sm_node_id root;
};

/** Samples come in time order, so those of the threads that ran at once take turns. */
#define SM_SCRIPT_TRAILS 61

/** One for each worker. Set the first four fields and zero the rest. */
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

	const char *empty_line; /* the next one in the chunk, or its end */
	bool ends_plainly;	/* that is an empty line, and no frame follows it */
	SM_VEC(struct sm_stack_entry) fresh;
	struct sm_script_trail trails[SM_SCRIPT_TRAILS], *trail; /* the latest */
};

/** Call before each chunk. */
void sm_script_stack_start(struct sm_script_stack *stack);

/** Consumes the frame lines that start @chunk. If there are none, the chain is the frame in @header. */
struct sm_error *sm_script_stack_read(struct sm_script_stack *stack, struct sm_text_chunk *chunk,
				      const struct sm_script_header *header, bool *has_chain);

/** The node of the chain that was read last. @is_cut: its outer frames are missing. */
struct sm_error *sm_script_stack_node(struct sm_script_stack *stack, struct sm_slice thread_name, bool is_cut,
				      sm_node_id *node);

void sm_script_stack_clear(struct sm_script_stack *stack);
