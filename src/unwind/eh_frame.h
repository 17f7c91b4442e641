/*
 * Reads the plain entries of .eh_frame, which are nearly all of them, with no allocation. With some linkers' output
 * libdw reads and keeps every entry, which is a third of a report's time. It still handles whatever is declined here.
 */
#pragma once

#include "object/frame_index.h"
#include "unwind/expression.h"

/** The row of the unwind table for one address. */
struct sm_frame_row {
	uint64_t cfa_register;
	int64_t cfa_offset;
	struct sm_cursor cfa_expression;    /* if not empty, in place of those two */
	uint64_t saved, undefined;	    /* a bit for each register */
	int32_t offsets[SM_REGISTER_COUNT]; /* of those that are saved, from the frame's address */
};

enum sm_eh_answer { SM_EH_DECLINED, SM_EH_NO_ENTRY, SM_EH_FOUND };

#define SM_EH_MOST_OPS 16

/** Decodes an expression such as a PLT's into @ops. Returns their number, or 0 if it declines. */
size_t sm_eh_frame_ops(struct sm_cursor expression, Dwarf_Op ops[static SM_EH_MOST_OPS]);

/** Finds the row for @address. Declines an entry that has the return address in another register than @link. */
enum sm_eh_answer sm_eh_frame_row(const struct sm_frame_index *eh_frame, uint64_t address, unsigned link,
				  struct sm_frame_row *row);

/** The same for the address @into a piece of generated code. Its @frames are laid out as if they followed it. */
bool sm_eh_frame_generated_row(struct sm_cursor frames, uint64_t code_size, uint64_t into, unsigned link,
			       struct sm_frame_row *row);
