/* Tells the user's own functions from the libraries, the runtime and the kernel below them. */
#pragma once

#include "model/profile.h"

enum sm_role {
	SM_ROLE_NONE, /* no code, such as a thread's name */
	SM_ROLE_KERNEL,
	SM_ROLE_LIBRARY, /* what every program has: the C library, an allocator, a language's standard library */
	SM_ROLE_NATIVE,	 /* the user's, unless a script called it */
	SM_ROLE_SCRIPT,	 /* the user's, in Python, JavaScript, Java or the like */
};

/** By frame. Free it with free(). */
struct sm_error *sm_roles_find(const struct sm_profile *profile, uint8_t **roles);

/** Whether the frame is in a shared library of the system. */
bool sm_frame_is_installed(const struct sm_profile *profile, const struct sm_frame *frame);

/** Whether a function of native code has SM_ROLE_LIBRARY. @module is a path, or empty. */
bool sm_is_library_function(const char *module, const char *name);

/** A stack as the user knows it. Functions go by their names' strings. */
struct sm_own_stack {
	SM_VEC(sm_string_id) functions; /* innermost first, each once. With none of the user's, the innermost frame. */
	sm_string_id via;		/* what the first of those had called, or 0 */
	sm_string_id in_program;	/* the innermost that is not installed, or 0 */
	enum sm_wait_cause cause;
	bool is_script;
};

struct sm_error *sm_own_stack_of(const struct sm_profile *profile, const uint8_t *roles, sm_node_id node,
				 struct sm_own_stack *stack);

static inline void sm_own_stack_clear(struct sm_own_stack *stack)
{
	sm_vec_clear(&stack->functions);
}
