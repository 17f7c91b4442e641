/* Works out unwind rules from machine code alone. They are candidates: the caller that one gives has to be checked. */
#pragma once

#include "unwind/paths.h"
#include "unwind/rule.h"

struct sm_deduction {
	const struct sm_rule *rules[3]; /* the likeliest first; the rest are NULL */
	bool is_certain;		/* the first rule is right, whatever it gives */
	bool is_outermost;
	bool may_be_outermost; /* it never returns, and has made a call without setting up a frame */
	bool is_frameless;
	bool has_frame_record; /* the frame pointer points at the caller's, and the return address follows */
	bool has_switched;     /* it has moved to another stack, and will return on the old one */
};

struct sm_deducer {
	struct sm_decoder *decoder;
	struct sm_explorer *explorer;
	struct sm_rule_store store;
};

struct sm_error *sm_deduce(struct sm_deducer *deducer, const struct sm_text *text, struct sm_pc pc,
			   struct sm_deduction *deduction);

/** The rule of an x86 frame of @words below its return address, in which the lowest may hold the frame pointer. */
struct sm_error *sm_deduce_fixed_frame(struct sm_rule_store *store, unsigned words, bool saves_fp,
				       const struct sm_rule **rule);
