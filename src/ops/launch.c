/* Scripts and build tools hide what they will run, so the environment has the switches of every runtime. */
#include "ops/launch.h"

#include "base/file.h"
#include "base/spawn.h"
#include "base/text.h"
#include "object/elf_file.h"

enum { NODE_BAD_OPTION = 9, NODE_PATIENCE_MS = 2000 };

/* Java before 17 has no perf map, and would not start. */
#define FORGIVING_JAVA "-XX:+IgnoreUnrecognizedVMOptions"

static struct sm_error *set_variable(struct sm_launch *launch, const char *name, const char *value)
{
	const char *entry = sm_arena_printf(&launch->arena, "%s=%s", name, value);

	SM_TRY_ALLOC(entry);
	sm_vec_each (each, &launch->environment) {
		if (*each && !strncmp(*each, entry, strlen(name) + 1)) {
			*each = entry;
			return NULL;
		}
	}
	sm_vec_last(&launch->environment) = entry;
	return sm_vec_push(&launch->environment, NULL);
}

/* The user's own options come last, and so have the last word. */
static struct sm_error *add_options(struct sm_launch *launch, const char *name, const char *options)
{
	const char *own = getenv(name);

	if (own && *own)
		SM_TRY_ALLOC(options = sm_arena_printf(&launch->arena, "%s %s", options, own));
	return set_variable(launch, name, options);
}

/* A setting of the user's, also under its @other_name, stands. */
static struct sm_error *set_up_by_value(struct sm_launch *launch, enum sm_runtime runtime, const char *other_name)
{
	struct sm_runtime_switch on = sm_runtime_switch_of(runtime);

	launch->switches_on[runtime] = !getenv(on.variable) && !getenv(other_name);
	if (!launch->switches_on[runtime])
		return NULL;
	if (on.second_variable && !getenv(on.second_variable))
		SM_TRY(set_variable(launch, on.second_variable, on.second_value));
	return set_variable(launch, on.variable, on.value);
}

static struct sm_error *add_arguments(struct sm_launch *launch, const char *options)
{
	char *rest = sm_arena_strdup(&launch->arena, options);

	SM_TRY_ALLOC(rest);
	while (rest)
		SM_TRY(sm_vec_push(&launch->argv, strsep(&rest, " ")));
	return NULL;
}

/*
 * The JVM announces its variable on standard error, so a command that is java itself gets arguments instead. But
 * those would override the user's variables.
 */
static struct sm_error *set_up_java(struct sm_launch *launch, const char *program)
{
	struct sm_runtime_switch on = sm_runtime_switch_of(SM_RUNTIME_JVM);
	char *options = sm_arena_printf(&launch->arena, FORGIVING_JAVA " %s", on.value);

	SM_TRY_ALLOC(options);
	launch->switches_on[SM_RUNTIME_JVM] = true;
	if (strcmp(sm_basename(program), "java") != 0 || getenv(on.variable) || getenv("JDK_JAVA_OPTIONS"))
		return add_options(launch, on.variable, options);
	return add_arguments(launch, options);
}

/* Shells, make, npm and their like are found on PATH, or are scripts. */
static bool may_start_others(const char *program)
{
	SM_AUTO(sm_elf) *elf = NULL;

	if (!strchr(program, '/') || sm_starts_with(program, "/bin/") || sm_starts_with(program, "/usr/bin/"))
		return true;
	sm_error_free(sm_elf_open(program, &elf));
	return !elf;
}

/* The node that the command is likeliest to run, or NULL. */
static const char *likely_node(const char *const *argv)
{
	for (const char *const *word = argv; *word; word++)
		if (sm_runtime_of(*word) == SM_RUNTIME_NODE && (word == argv || !strcmp(sm_basename(word[-1]), "env")))
			return *word;
	return may_start_others(argv[0]) ? "node" : NULL;
}

/*
 * node 10 and earlier do not start with these options in its variable. Any node aborts if it cannot write its map, and
 * prints its log among the program's output if it cannot write that into its current folder.
 */
static struct sm_error *set_up_node(struct sm_launch *launch, const char *const *argv)
{
	struct sm_runtime_switch on = sm_runtime_switch_of(SM_RUNTIME_NODE);
	const char *trial[] = { likely_node(argv), "--version", NULL };
	SM_SCOPED(sm_launch) tried = { 0 };
	bool can_log = !eaccess(".", W_OK);

	if (eaccess("/tmp", W_OK) || (!can_log && sm_runtime_of(argv[0]) != SM_RUNTIME_NODE))
		return NULL;
	sm_vec_each (entry, &launch->environment)
		SM_TRY(sm_vec_push(&tried.environment, *entry));
	SM_TRY(set_variable(&tried, on.variable, on.value));
	if (trial[0] && sm_spawn_quietly(trial, tried.environment.items, NODE_PATIENCE_MS) == NODE_BAD_OPTION)
		return NULL;
	launch->switches_on[SM_RUNTIME_NODE] = true;
	if (can_log)
		return add_options(launch, on.variable, on.value);
	SM_TRY(add_arguments(launch, on.value));
	return add_arguments(launch, SM_NODE_WITHOUT_LOG);
}

struct sm_error *sm_launch_prepare(const char *const *argv, struct sm_launch *launch)
{
	for (char **entry = environ; entry && *entry; entry++)
		SM_TRY(sm_vec_push(&launch->environment, *entry));
	SM_TRY(sm_vec_push(&launch->environment, NULL));
	SM_TRY(sm_vec_push(&launch->argv, argv[0]));
	SM_TRY(set_up_node(launch, argv));
	SM_TRY(set_up_by_value(launch, SM_RUNTIME_PYTHON, "PYTHON_PERF_JIT_SUPPORT"));
	SM_TRY(set_up_by_value(launch, SM_RUNTIME_DOTNET, "COMPlus_PerfMapEnabled"));
	SM_TRY(set_up_java(launch, argv[0]));
	while (*argv++)
		SM_TRY(sm_vec_push(&launch->argv, *argv));
	return NULL;
}

void sm_launch_clear(struct sm_launch *launch)
{
	sm_vec_clear(&launch->argv);
	sm_vec_clear(&launch->environment);
	sm_arena_clear(&launch->arena);
}
