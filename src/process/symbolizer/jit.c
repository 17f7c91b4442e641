#include "process/symbolizer/jit.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/proc.h"
#include "object/demangle.h"

#define SAME_START_NS 1000000000 /* allows for corrections of the clock */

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

/* Among the files that the user has put with the recording. */
static void locate_given(const struct sm_module *module, const char *path, char found[PATH_MAX])
{
	const struct sm_symbolizer *symbolizer = module->symbolizer;

	if (symbolizer->bundle)
		consider(found, "%s/%s", symbolizer->bundle, sm_basename(path));
	if (*symbolizer->root) {
		consider(found, "%s%s", symbolizer->root, path);
		consider(found, "%s/%s", symbolizer->root, sm_basename(path));
	}
}

/* Among the copies that our recorder made. */
static void locate_kept(const struct sm_module *module, const char *name, char found[PATH_MAX])
{
	sm_vec_each (cache, &module->symbolizer->caches) {
		SM_SCOPED(sm_buf) entry = { 0 };

		if (!module->id.build_id.size)
			return;
		sm_build_id_cache_entry(&entry, *cache, &module->id.build_id);
		consider(found, "%s/%s", sm_buf_text(&entry), name);
	}
}

/* The process as /proc shows it, or 0 if it has ended or another one has its pid by now. */
static int running_process(const struct sm_module *module)
{
	int shown = is_local(module->symbolizer) ? sm_proc_id(module->id.pid) : 0;
	uint64_t now = sm_proc_started(shown), then = sm_generated_code_started(&module->id.build_id);

	return now && (!then || now < then + SAME_START_NS) ? shown : 0;
}

static void forget_if_stale(const struct sm_module *module, char found[PATH_MAX])
{
	struct stat status;

	if (!stat(found, &status) && sm_generated_code_is_stale(&module->id.build_id, sm_timespec_ns(status.st_mtim)))
		*found = 0;
}

/* Where the process writes it, which may be in a container. */
static void locate_original_map(const struct sm_module *module, char found[PATH_MAX])
{
	int shown = running_process(module), inner = sm_proc_inner_id(shown);

	if (inner)
		consider(found, "/proc/%d/root/tmp/perf-%d.map", shown, inner);
	forget_if_stale(module, found);
	if (is_local(module->symbolizer))
		consider(found, "%s", module->id.path);
	forget_if_stale(module, found);
}

/*
 * The original may have grown by names that were still in a buffer when it was copied, and by later code at the same
 * addresses. So its rest goes first, where it only fills gaps. One that starts differently is another process's.
 */
static struct sm_error *join_if_grown(const char *original, const char *copy, struct sm_buf *text)
{
	SM_SCOPED(sm_mapped) now = { 0 };
	SM_SCOPED(sm_mapped) then = { 0 };

	SM_TRY(sm_file_optional(sm_file_map(original, &now)));
	SM_TRY(sm_file_optional(sm_file_map(copy, &then)));
	if (now.size <= then.size || now.size > UINT32_MAX ||
	    (then.size && memcmp(now.bytes, then.bytes, then.size) != 0))
		return NULL;

	const uint8_t *first = then.size ? memrchr(now.bytes, '\n', then.size) : NULL;
	const uint8_t *last = memrchr(now.bytes, '\n', now.size);
	first = first ? first + 1 : now.bytes;
	if (last)
		sm_buf_add(text, first, (size_t)(last + 1 - first));
	sm_buf_add(text, now.bytes, (size_t)(first - now.bytes));
	return sm_buf_check(text);
}

static struct sm_error *load_perf_map(struct sm_module *module)
{
	struct sm_perf_map *map = &module->perf_map;
	char path[PATH_MAX] = "", original[PATH_MAX] = "";

	locate_given(module, module->id.path, path);
	if (!*path)
		locate_original_map(module, original);
	/* A JVM writes its whole map anew whenever it is asked to. */
	if (!*original || sm_symbolizer_runtime(module->symbolizer, module->id.pid) != SM_RUNTIME_JVM ||
	    !running_process(module))
		locate_kept(module, sm_basename(module->id.path), path);
	if (*path && *original)
		SM_TRY(join_if_grown(original, path, &map->text));
	consider(path, "%s", original);
	if (!*path) {
		module->trouble = is_local(module->symbolizer) || access(module->id.path, R_OK) ? SM_TROUBLE_MISSING
												: SM_TROUBLE_UNCHECKED;
		return NULL;
	}
	SM_TRY(sm_module_tolerate(module, map->text.size ? sm_perf_map_parse(map) : sm_perf_map_read(path, map)));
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
	char path[PATH_MAX] = "", kept_as[32];

	snprintf(kept_as, sizeof(kept_as), "jit-%d.dump", module->id.pid);
	locate_given(module, kept_as, path);
	locate_given(module, recorded, path);
	locate_kept(module, kept_as, path);
	consider(path, "/proc/%d/root%s", running_process(module), recorded);
	if (is_local(symbolizer))
		consider(path, "%s", recorded);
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

void sm_jit_put_advice(struct sm_buf *out, const struct sm_module *module)
{
	enum sm_runtime runtime = sm_symbolizer_runtime(module->symbolizer, module->id.pid);
	bool is_running = running_process(module);

	sm_buf_printf(out, "To name it, ");
	sm_runtime_put_step(out, runtime, module->id.pid, is_running);
	sm_buf_puts(out, runtime == SM_RUNTIME_JVM && is_running ? ", and report again." : ", and record again.");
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
