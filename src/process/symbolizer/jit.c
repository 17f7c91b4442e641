#include "process/symbolizer/jit.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/proc.h"
#include "object/demangle.h"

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
	int32_t pid = sm_proc_id(module->id.pid);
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

/* NULL past the last. */
static const struct sm_jitdump_path *jitdump_at(struct sm_symbolizer *symbolizer, uint32_t index)
{
	SM_LOCK(&symbolizer->lock);

	return index < sm_intern_count(&symbolizer->jitdumps) ? sm_intern_get(&symbolizer->jitdumps, index) : NULL;
}

static struct sm_error *load_jitdump(struct sm_module *module, const char *recorded)
{
	const struct sm_symbolizer *symbolizer = module->symbolizer;
	char path[PATH_MAX] = "";

	locate(module, recorded, path);
	if (is_local(symbolizer))
		consider(path, "/proc/%d/root%s", sm_proc_id(module->id.pid), recorded);
	if (symbolizer->recording_dir)
		consider(path, "%s/%s", symbolizer->recording_dir, sm_basename(recorded));
	if (*path)
		return sm_module_tolerate(module, sm_jitdump_read(path, &module->jitdump));
	if (!module->perf_map.text.size)
		sm_module_complain(module,
				   "Generated code has no names without %s. Put that file beside the recording.",
				   recorded);
	return NULL;
}

struct sm_error *sm_jit_load(struct sm_module *module)
{
	const struct sm_jitdump_path *dump;

	SM_TRY(load_perf_map(module));
	for (uint32_t i = 0; (dump = jitdump_at(module->symbolizer, i)); i++)
		if (dump->pid == module->id.pid)
			SM_TRY(load_jitdump(module, dump->path));
	if (module->jitdump.codes.count && module->trouble != SM_TROUBLE_OTHER)
		module->trouble = SM_TROUBLE_NONE;
	return NULL;
}

static struct sm_error *readable_name(struct sm_module *module, const struct sm_jit_code *code, const char **name)
{
	*name = code->symbol.name;
	return module->symbolizer->opts.demangle ? sm_demangle(&module->arena, *name, name) : NULL;
}

struct sm_error *sm_jit_symbol(struct sm_module *module, uint64_t address, uint64_t time, struct sm_symbol *symbol,
			       struct sm_resolution *resolution)
{
	const struct sm_jit_code *code =
		sm_jitdump_find(&module->jitdump, address, time, &resolution->from_time, &resolution->to_time);
	bool was_reused = resolution->from_time || resolution->to_time != UINT64_MAX;

	if (!code)
		return NULL;
	if (was_reused && (!module->symbolizer->opts.monotonic_clock || module->jitdump.counts_cycles))
		sm_module_complain(
			module,
			"Process %d reused addresses for generated code, and its jitdump has another clock than the "
			"recording, so some names may be wrong. Record with stackmeter, or with perf record -k mono.",
			module->id.pid);
	*symbol = code->symbol;
	return readable_name(module, code, &symbol->name);
}

struct sm_error *sm_jit_function(struct sm_module *module, uint64_t address, uint64_t time, struct sm_function *out)
{
	enum { TRUSTED_NS = 50000000 };

	if (!module->jitdump.files.count)
		return NULL;
	if (time > module->jitdump_read_until) {
		module->jitdump_read_until = time + TRUSTED_NS;
		SM_TRY(sm_module_tolerate(module, sm_jitdump_read_more(&module->jitdump)));
	}
	out->to_time = module->jitdump_read_until;

	const struct sm_jit_code *code =
		sm_jitdump_find(&module->jitdump, address, time, &out->from_time, &out->to_time);
	if (code)
		*out = (struct sm_function){ code->symbol, code->bytes, code->frames, out->from_time, out->to_time };
	return NULL;
}

struct sm_error *sm_jit_code(struct sm_module *module, uint64_t address, const char *name, struct sm_code *code)
{
	const struct sm_jitdump *dump = &module->jitdump;

	for (const struct sm_range *range = sm_ranges_find(&dump->ranges, address); range;
	     range = sm_ranges_next(&dump->ranges, range, address)) {
		const struct sm_jit_code *found = &dump->codes.items[range->value];
		const char *readable;

		SM_TRY(readable_name(module, found, &readable));
		if (!strcmp(readable, name)) {
			*code = (struct sm_code){ readable,    range->start, range->size,  range->start,
						  found->time, found->bytes, dump->machine };
			break;
		}
	}
	return NULL;
}
