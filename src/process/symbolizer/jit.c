/* Finds what a runtime wrote about the code that it generated. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "process/symbolizer/module.h"

/* The pid that a running process knows itself by, or 0. */
static int32_t inner_pid(int32_t pid)
{
	SM_SCOPED(sm_buf) status = { 0 };
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	sm_error_free(sm_file_read(path, &status));

	const char *line = strstr(sm_buf_text(&status), "\nNSpid:\t");
	return line ? (int32_t)strtol(memrchr(line, '\t', strcspn(line + 1, "\n") + 1), NULL, 10) : 0;
}

/* Keeps in @found the first path that exists. */
SM_PRINTF(2, 3) static void consider(char found[PATH_MAX], const char *format, ...)
{
	va_list args;

	if (*found)
		return;
	va_start(args, format);
	if (vsnprintf(found, PATH_MAX, format, args) >= PATH_MAX || access(found, R_OK))
		*found = 0;
	va_end(args);
}

/* These files carry no id, and pids repeat, so this machine's own serve only its own recordings. */
static bool is_local(const struct sm_symbolizer *symbolizer)
{
	return (!symbolizer->other_host && !symbolizer->other_kernel) || (symbolizer->opts.symfs && !*symbolizer->root);
}

static void locate(const struct sm_module *module, const char *path, char found[PATH_MAX])
{
	const struct sm_symbolizer *symbolizer = module->symbolizer;

	if (symbolizer->bundle)
		consider(found, "%s/%s", symbolizer->bundle, sm_basename(path));
	if (*symbolizer->root) {
		consider(found, "%s%s", symbolizer->root, path);
		consider(found, "%s/%s", symbolizer->root, sm_basename(path));
	}
	if (is_local(symbolizer))
		consider(found, "%s", path);
}

static struct sm_error *load_perf_map(struct sm_module *module)
{
	struct sm_perf_map *map = &module->perf_map;
	int32_t pid = module->id.pid;
	char path[PATH_MAX] = "";

	locate(module, module->id.path, path);
	if (is_local(module->symbolizer))
		consider(path, "/proc/%d/root/tmp/perf-%d.map", pid, inner_pid(pid));
	if (!*path) {
		module->trouble = access(module->id.path, R_OK) ? SM_TROUBLE_MISSING : SM_TROUBLE_UNCHECKED;
		return NULL;
	}
	SM_TRY(sm_module_tolerate(module, sm_perf_map_read(path, map)));
	if (map->bad_lines)
		sm_module_complain(
			module,
			"%s:%zu: not 'START SIZE NAME'; %zu such %s skipped, so some generated code may have no name.",
			path, map->first_bad_line, map->bad_lines, map->bad_lines == 1 ? "line was" : "lines were");
	return NULL;
}

struct sm_error *sm_jit_load(struct sm_module *module)
{
	return load_perf_map(module);
}
