#include "analysis/overview/roles.h"

#include "object/mapped_path.h"

static bool starts_with_any(const char *text, const char *const *starts)
{
	while (*starts && !sm_starts_with(text, *starts))
		starts++;
	return *starts;
}

static bool is_standard_name(const char *name)
{
	static const char *const starts[] = { "std::", "__gnu_cxx::", "core::", "alloc::", NULL };
	const char *space = strchr(name, ' ');

	/* A template's name begins with the type that it returns. */
	return starts_with_any(name + (*name == '<'), starts) ||
	       (space && space < strchrnul(name, '<') && space < strchrnul(name, ':') &&
		starts_with_any(space + 1, starts));
}

static bool is_basic_module(const char *path)
{
	static const char *const starts[] = { "libc.so",    "libc-",	   "ld-",	  "libm.so",	 "libm-",
					      "libpthread", "libdl",	   "librt",	  "libgcc_s",	 "libstdc++",
					      "libc++",	    "libjemalloc", "libtcmalloc", "libmimalloc", "libgomp",
					      "libomp",	    "[vdso]",	   NULL };

	return starts_with_any(sm_basename(path), starts);
}

/* For programs that are linked statically, and inputs that name no modules. */
static bool is_basic_name(const char *name)
{
	static const char *const starts[] = { "__libc_",   "__GI_",	"_int_",	"__mem",	   "__str",
					      "__pthread", "pthread_",	"__lll_",	"__futex",	   "futex_",
					      "_IO_",	   "_dl_",	"__gthread",	"runtime.",	   "runtime/",
					      "syscall.",  "internal/", "sync.",	"time.Sleep",	   "os.(*File)",
					      "__rust_",   "__rdl_",	"operator new", "operator delete", NULL };
	static const char *const names[] = { "_start",	 "start_thread", "clone",   "clone3",  "__clone",
					     "__clone3", "malloc",	 "calloc",  "realloc", "free",
					     "cfree",	 "memcpy",	 "memmove", "memset" };

	for (size_t i = 0; i < SM_COUNT(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return starts_with_any(name, starts) || sm_ends_with(name, "@plt") || is_standard_name(name);
}

bool sm_is_library_function(const char *module, const char *name)
{
	return is_basic_module(module) || is_basic_name(name);
}

/* The parts of a runtime that its perf map names beside the user's functions. */
static bool is_runtimes_own(const char *name)
{
	static const char *const starts[] = { "Builtin:", "BytecodeHandler:", "Stub:",	      "Handler:",
					      "RegExp",	  "Interpreter",      "StubRoutines", "I2C/C2I",
					      "vtable",	  "itable",	      "stub<",	      NULL };
	static const char *const parts[] = { " node:", "<frozen ", " java.", " jdk.", " sun.", "[System.", NULL };

	for (const char *const *part = parts; *part; part++)
		if (strstr(name, *part) &&
		    (**part != ' ' || strstr(name, *part) == strchr(name, ' ') || (*part)[1] == 'n'))
			return true;
	if (sm_starts_with(name, "py::"))
		return strstr(name, "/lib/python3") && !strstr(name, "-packages/");
	return starts_with_any(name, starts);
}

static enum sm_role role_of(const struct sm_profile *profile, const struct sm_frame *frame, const bool *has_names)
{
	const char *name = sm_profile_string(profile, frame->name);

	if (frame->flags &
	    (SM_FRAME_THREAD | SM_FRAME_GROUP | SM_FRAME_CUT | SM_FRAME_WAIT | SM_FRAME_DATA | SM_FRAME_BYTES))
		return SM_ROLE_NONE;
	if (frame->flags & (SM_FRAME_KERNEL | SM_FRAME_UNSAMPLED))
		return frame->flags & SM_FRAME_UNSAMPLED ? SM_ROLE_LIBRARY : SM_ROLE_KERNEL;
	if (frame->flags & SM_FRAME_JIT || sm_starts_with(name, "py::"))
		return frame->flags & SM_FRAME_UNKNOWN || is_runtimes_own(name) ? SM_ROLE_LIBRARY : SM_ROLE_SCRIPT;
	if (sm_is_library_function(sm_profile_string(profile, frame->module), name))
		return SM_ROLE_LIBRARY;
	/* A caller with a name says more than an address does. */
	return frame->flags & SM_FRAME_UNKNOWN && (has_names[frame->module] || !frame->module) ? SM_ROLE_LIBRARY
											       : SM_ROLE_NATIVE;
}

struct sm_error *sm_roles_find(const struct sm_profile *profile, uint8_t **roles)
{
	SM_AUTO_FREE bool *has_names = calloc(sm_intern_count(&profile->strings), sizeof(bool)); /* by module */
	uint32_t count = sm_intern_count(&profile->frames);

	SM_TRY_ALLOC(has_names && (*roles = malloc(count + 1)));
	for (sm_frame_id id = 0; id < count; id++) {
		const struct sm_frame *frame = sm_profile_frame(profile, id);

		has_names[frame->module] |=
			!(frame->flags & SM_FRAME_UNKNOWN) && !is_basic_name(sm_profile_string(profile, frame->name));
	}
	for (sm_frame_id id = 0; id < count; id++)
		(*roles)[id] = (uint8_t)role_of(profile, sm_profile_frame(profile, id), has_names);
	return NULL;
}

bool sm_frame_is_installed(const struct sm_profile *profile, const struct sm_frame *frame)
{
	const char *path = sm_profile_string(profile, frame->module);

	return sm_is_packaged(path) && strstr(sm_basename(path), ".so");
}

static struct sm_error *add_once(struct sm_own_stack *stack, sm_string_id name)
{
	enum { MOST_FUNCTIONS = 256 };

	sm_vec_each (known, &stack->functions)
		if (*known == name)
			return NULL;
	return stack->functions.count < MOST_FUNCTIONS ? sm_vec_push(&stack->functions, name) : NULL;
}

/* The kernel's outermost frames are the same for every system call and every fault. */
static bool says_why_in_kernel(const char *name)
{
	return strstr(name, "_sys_") || strstr(name, "page_fault") || strstr(name, "mem_abort");
}

static struct sm_error *add_all_of_role(const struct sm_profile *profile, const uint8_t *roles, sm_node_id node,
					enum sm_role role, struct sm_own_stack *stack)
{
	for (; node; node = sm_tree_parent(profile->tree, node))
		if (roles[sm_tree_frame(profile->tree, node)] == role)
			SM_TRY(add_once(stack, sm_profile_frame(profile, sm_tree_frame(profile->tree, node))->name));
	return NULL;
}

struct sm_error *sm_own_stack_of(const struct sm_profile *profile, const uint8_t *roles, sm_node_id node,
				 struct sm_own_stack *stack)
{
	sm_string_id in_kernel = 0, called = 0;
	sm_node_id leaf = node;
	size_t scripts_above = 0;

	for (sm_node_id at = node; at; at = sm_tree_parent(profile->tree, at))
		scripts_above += roles[sm_tree_frame(profile->tree, at)] == SM_ROLE_SCRIPT;
	*stack = (struct sm_own_stack){ stack->functions, .is_script = scripts_above };
	stack->functions.count = 0;
	for (; node; node = sm_tree_parent(profile->tree, node)) {
		const struct sm_frame *frame = sm_profile_frame(profile, sm_tree_frame(profile->tree, node));
		enum sm_role role = roles[sm_tree_frame(profile->tree, node)];

		if (frame->flags & SM_FRAME_WAIT)
			stack->cause = stack->cause ?: sm_wait_cause_of_frame(sm_profile_string(profile, frame->name));
		scripts_above -= role == SM_ROLE_SCRIPT;
		if (role == SM_ROLE_SCRIPT || (role == SM_ROLE_NATIVE && !scripts_above)) {
			SM_TRY(add_once(stack, frame->name));
			if (!stack->in_program && !sm_frame_is_installed(profile, frame))
				stack->in_program = frame->name;
			continue;
		}
		if (stack->functions.count)
			continue;
		role = role == SM_ROLE_NATIVE ? SM_ROLE_LIBRARY : role;
		if (role == SM_ROLE_KERNEL && says_why_in_kernel(sm_profile_string(profile, frame->name)))
			in_kernel = frame->name;
		/* Between a script and its work lies the interpreter. Native code knows the function that it called. */
		if (role == SM_ROLE_LIBRARY && !(called && frame->flags & SM_FRAME_UNKNOWN) &&
		    (!stack->is_script || (!called && !(frame->flags & SM_FRAME_INLINED))))
			called = frame->name;
	}
	if (stack->functions.count) {
		stack->via = called ?: in_kernel;
		return NULL;
	}
	SM_TRY(add_all_of_role(profile, roles, leaf, SM_ROLE_LIBRARY, stack));
	return stack->functions.count ? NULL : add_all_of_role(profile, roles, leaf, SM_ROLE_KERNEL, stack);
}
