/* One line of folded stacks: frames joined by semicolons, then one or more numbers. */
#pragma once

#include "import/text/slice.h"

/** Digits after the point that are kept. */
#define SM_FOLDED_DECIMALS 9

/** `digits` times ten to the `exponent`. */
struct sm_folded_number {
	uint64_t digits;
	int exponent;
};

/** Empty lines, comments and prompts. */
bool sm_folded_is_filler(struct sm_slice line);

/** Frames joined by semicolons and then a number, which a line of no other kind is likely to have. */
bool sm_folded_is_clear_stack(struct sm_slice line);

/** Whether @line, which is no filler, is a message and not a stack, whole or damaged. */
bool sm_folded_is_remark(struct sm_slice line);

/** Whether @line has three or more plain words before its numbers, as a message has and few names do. */
bool sm_folded_is_sentence(struct sm_slice line);

/** Takes the last word off @line if it is a number, such as 12, 0.5 or 1e+06, with a space before it. */
bool sm_folded_take_number(struct sm_slice *line, struct sm_folded_number *number);

/** Takes up to @most numbers off @line, and says how many. */
size_t sm_folded_take_numbers(struct sm_slice *line, size_t most);

/** Whether the last word of @stack, which is not all of it, is a number, be it one with a sign or commas. */
bool sm_folded_ends_like_value(struct sm_slice stack);

/** Whether @text, a line without its numbers, could be a title in plain words rather than one frame's name. */
bool sm_folded_is_prose(struct sm_slice text);

/** The number times ten to the @decimals, rounded. False if that needs over 64 bits. */
bool sm_folded_scale(struct sm_folded_number number, unsigned decimals, uint64_t *value);

/** Says why @line does not end in a number. */
SM_NEVER_NULL struct sm_error *sm_folded_line_error(struct sm_slice line);

/** The sm_frame_flag bits that a frame's name implies, as with the suffixes _[k], _[j] and _[i]. */
uint64_t sm_folded_frame_flags(struct sm_slice name);
