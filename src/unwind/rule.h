/* How to get from a frame to its caller's. */
#pragma once

#include "base/intern.h"
#include "unwind/eh_frame.h"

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
	SM_RULE_UNDESCRIBED, /* a gap in the binary's tables */
	SM_RULE_GENERATED,   /* what is at this address depends on the time */
	SM_RULE_NO_BINARY,
};

struct sm_rule {
	enum sm_rule_kind kind;
	bool is_signal_frame; /* so the caller was interrupted, and made no call */
	bool is_simple;	      /* it needs only sp and fp, and the caller's fp and return address are on the stack */
	uint8_t cfa_register, saved_count;
	uint8_t linking_count; /* `saved` starts with fp and the return address: how many of these two it has */
	int32_t cfa_offset;
	uint32_t lost; /* a bit for each preserved register that was overwritten, and saved nowhere that is known */
	struct sm_expression cfa; /* usually empty */
	struct sm_saved saved[];
};

/** Zero all of it first: rules are told apart by their bytes. */
union sm_rule_draft {
	struct sm_rule rule;
	char room[sizeof(struct sm_rule) + SM_REGISTER_COUNT * sizeof(struct sm_saved)];
};

extern const struct sm_rule sm_rule_outermost;

/** Where rules live. Most addresses share a few. */
struct sm_rule_store {
	const struct sm_architecture *architecture;
	struct sm_intern rules;
	struct sm_arena arena;
};

struct sm_error *sm_rule_store_expression(struct sm_rule_store *store, const Dwarf_Op *ops, size_t count,
					  struct sm_expression *expression);

struct sm_error *sm_rule_store_draft(struct sm_rule_store *store, struct sm_rule *rule, const struct sm_rule **out);

/** Leaves *@out alone if the row has an expression that takes libdw. */
struct sm_error *sm_rule_store_row(struct sm_rule_store *store, const struct sm_frame_row *row,
				   const struct sm_rule **out);

/** NULL if the rule does not restore that register. */
const struct sm_saved *sm_rule_saved(const struct sm_rule *rule, unsigned number);

void sm_rule_store_clear(struct sm_rule_store *store);
