/* Answers questions about a process's code by reading it, and remembers the answers. One per thread. */
#pragma once

#include "unwind/deduce.h"
#include "unwind/rules.h"

struct sm_inspector;

/** A process at one time. */
struct sm_moment {
	const struct sm_space *space;
	uint64_t time;
};

struct sm_inspection {
	struct sm_deduction deduction;
	const struct sm_rule *announced; /* by the runtime that generated the code, or NULL */
	bool is_readable, is_go;
	bool is_python_trampoline; /* by its name */
};

/** What a word that may be a return address turns out to be. */
enum sm_return {
	SM_RETURN_NO_CODE,
	SM_RETURN_NO_CALL,    /* code, but no call ends there */
	SM_RETURN_OTHER_CALL, /* of a function that does not lead to the callee */
	SM_RETURN_UNREADABLE, /* code whose bytes are not at hand */
	SM_RETURN_TRAMPOLINE, /* likewise, but generated code that calls CPython's interpreter */
	SM_RETURN_FITS,
};

/** @rules must outlive it. */
struct sm_error *sm_inspector_new(const struct sm_architecture *architecture, struct sm_rules *rules,
				  struct sm_inspector **out);

struct sm_error *sm_inspect(struct sm_inspector *inspector, struct sm_moment moment, struct sm_pc pc,
			    struct sm_inspection *inspection);

/** Whether the code at @callee can return to @address. With a @callee at 0, any call fits. */
struct sm_error *sm_inspect_return(struct sm_inspector *inspector, struct sm_moment moment, uint64_t address,
				   struct sm_pc callee, enum sm_return *verdict);

/** Where the call goes that ends at @address in a file; 0 if there is none, or that is not fixed. */
struct sm_error *sm_inspect_call_target(struct sm_inspector *inspector, struct sm_moment moment, uint64_t address,
					uint64_t *target);

/** As sm_deduce_fixed_frame(), for 0 or 1 @words. */
struct sm_error *sm_inspector_small_frame(struct sm_inspector *inspector, unsigned words, bool saves_fp,
					  const struct sm_rule **rule);

void sm_inspector_free(struct sm_inspector *inspector);
