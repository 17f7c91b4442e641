#include "region/settings.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "region/processor.h"

static struct sm_error *copy_options(const struct sm_regions_opts *given, struct sm_regions_opts *opts)
{
	if (given->size < sizeof(*opts))
		return sm_error_new(SM_ERROR_USAGE, "set sm_regions_opts.size to sizeof(struct sm_regions_opts)");

	bool unknown = given->flags & ~(uint64_t)SM_REGIONS_SUBTRACT_OVERHEAD;
	for (size_t at = sizeof(*opts); at < given->size; at++)
		unknown |= ((const char *)given)[at] != 0;
	if (unknown)
		return sm_error_new(SM_ERROR_UNSUPPORTED, "sm_regions_opts sets an option that needs a newer library");
	*opts = *given;
	return NULL;
}

struct sm_error *sm_region_settings(const struct sm_regions_opts *given, struct sm_regions_opts *opts)
{
	const char *directory = secure_getenv("STACKMETER_REGION_OUTPUT");
	const char *counters = secure_getenv("STACKMETER_REGION_COUNTERS");
	const char *subtract = secure_getenv("STACKMETER_REGION_SUBTRACT");

	*opts = (struct sm_regions_opts){ .size = sizeof(*opts) };
	if (given)
		SM_TRY(copy_options(given, opts));
	directory = directory ?: opts->directory;
	opts->directory = directory && *directory ? directory : NULL;
	if (counters && *counters)
		opts->counters = counters;
	if (!subtract || !*subtract)
		return NULL;
	if (strcmp(subtract, "0") != 0 && strcmp(subtract, "1") != 0)
		return sm_error_new(SM_ERROR_USAGE, "STACKMETER_REGION_SUBTRACT is '%s'; it must be 1 or 0", subtract);
	opts->flags &= ~(uint64_t)SM_REGIONS_SUBTRACT_OVERHEAD;
	opts->flags |= *subtract == '1' ? SM_REGIONS_SUBTRACT_OVERHEAD : 0;
	return NULL;
}

/* The result is absolute, as a child may start its files after the process has moved. */
static struct sm_error *make_directory(const char *name, struct sm_arena *arena, const char **absolute)
{
	char *path = sm_arena_printf(arena, "%s/", name);

	SM_TRY_ALLOC(path);
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(path, 0777) && errno != EEXIST)
			return sm_error_system(errno, "cannot make the directory %s", path);
		*slash = '/';
	}

	SM_AUTO_FREE char *resolved = realpath(path, NULL);
	if (!resolved)
		return sm_error_system(errno, "cannot write regions into %s", name);
	SM_TRY_ALLOC(*absolute = sm_arena_strdup(arena, resolved));
	return NULL;
}

/* Each argument is followed by a space, as in rustc's files. */
static const char *command_line(struct sm_arena *arena)
{
	SM_SCOPED(sm_buf) line = { 0 };

	sm_error_free(sm_file_read("/proc/self/cmdline", &line));
	for (size_t at = 0; at < line.size; at++)
		if (!line.data[at])
			line.data[at] = ' ';
	return sm_arena_strdup(arena, line.size ? line.data : program_invocation_name);
}

struct sm_error *sm_region_run_init(struct sm_region_run *run, const struct sm_regions_opts *opts,
				    const struct sm_event_resolver *resolver)
{
	struct sm_region_counters *counters = &run->counters;
	struct sm_arena *arena = &counters->parsed.arena;
	struct sm_region_machine machine = { .kernel = sm_kernel_host(), .resolver = resolver };
	bool counts_instructions = false;

	*run = (struct sm_region_run){ .subtracts = opts->flags & SM_REGIONS_SUBTRACT_OVERHEAD };
	SM_TRY(sm_region_counters_init(counters, machine, opts->counters ?: ""));
	for (uint32_t i = 0; i < counters->event_count; i++)
		counts_instructions |= sm_counts_instructions(&counters->events[i].spec.attr);
	if (counts_instructions)
		SM_TRY(sm_check_spec_lock_map(machine.kernel, &counters->warnings));
	SM_TRY(make_directory(opts->directory, arena, &run->directory));
	run->name = sm_arena_strdup(arena, opts->name && *opts->name ? opts->name : program_invocation_short_name);
	run->command = command_line(arena);
	SM_TRY_ALLOC(run->name && run->command);
	run->start_time = sm_wall_time_ns();
	return NULL;
}
