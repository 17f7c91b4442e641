/* One small rule for each code address, worked out once from a binary's call frame information. */
#pragma once

#include "base/intern.h"
#include "process/space.h"
#include "unwind/expression.h"
#include "unwind/known.h"

/** Where the caller's value of one register is. */
struct sm_saved {
	uint8_t number;
	bool is_value;		    /* what follows gives the value itself, and not the address that it is saved at */
	int32_t offset;		    /* from the frame's address, if there is no expression */
	struct sm_expression where; /* usually empty */
};

enum sm_rule_kind {
	SM_RULE_DESCRIBED,
	SM_RULE_OUTERMOST,
	SM_RULE_UNDESCRIBED, /* generated code, or a gap in the binary's tables */
	SM_RULE_NO_BINARY,
};

struct sm_rule {
	enum sm_rule_kind kind;
	bool is_signal_frame; /* so the caller was interrupted, and made no call */
	bool is_simple;	      /* it needs only sp and fp, and the caller's fp and return address are on the stack */
	uint8_t cfa_register, saved_count;
	uint8_t linking_count; /* `saved` starts with fp and the return address: how many of these two it has */
	int32_t cfa_offset;
	struct sm_expression cfa; /* usually empty */
	struct sm_saved saved[];
};

/** One per thread. */
struct sm_rules;

struct sm_error *sm_rules_new(const struct sm_architecture *architecture, struct sm_known_rules *known,
			      struct sm_rules **out);

/** *@rule lives as long as the known rules; it is NULL if nothing is mapped at @address. */
struct sm_error *sm_rules_find(struct sm_rules *rules, const struct sm_space *space, uint64_t address,
			       const struct sm_rule **rule);

void sm_rules_free(struct sm_rules *rules);
