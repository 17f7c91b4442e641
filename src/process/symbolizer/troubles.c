/* Tells the user, briefly, which modules have no names and why. */
#include "process/symbolizer/jit.h"

#define MAX_NAMED 3
#define MAX_EXPLAINED 5

struct troubled {
	sm_names missing, unchecked, explained, explained_paths;
	struct unmapped {
		sm_names paths;
		const struct sm_module *first;
	} maps[SM_RUNTIME_COUNT]; /* that are missing */
};

static void troubled_clear(struct troubled *troubled)
{
	sm_vec_clear(&troubled->missing);
	for (size_t i = 0; i < SM_COUNT(troubled->maps); i++)
		sm_vec_clear(&troubled->maps[i].paths);
	sm_vec_clear(&troubled->unchecked);
	sm_vec_clear(&troubled->explained);
	sm_vec_clear(&troubled->explained_paths);
}

static struct sm_error *sort_module(struct sm_module *module, struct troubled *troubled)
{
	SM_LOCK(&module->lock);
	const char *path = module->id.path;

	SM_TRY(SM_TAKE(module->failure));

	SM_AUTO(sm_error) *shortcoming = module->dwarf ? sm_dwarf_shortcoming(module->dwarf) : NULL;

	if (shortcoming && sm_error_kind(shortcoming) == SM_ERROR_NOT_FOUND)
		sm_module_complain(module, "%s", sm_error_message(shortcoming));
	else
		SM_TRY(sm_module_tolerate(module, SM_TAKE(shortcoming)));
	if (!module->was_asked || module->trouble == SM_TROUBLE_NONE)
		return NULL;
	if (module->trouble == SM_TROUBLE_UNCHECKED)
		return sm_vec_push(&troubled->unchecked, path);
	if (module->trouble == SM_TROUBLE_MISSING && module->id.kind == SM_MODULE_JIT) {
		struct unmapped *maps = &troubled->maps[sm_symbolizer_runtime(module->symbolizer, module->id.pid)];

		maps->first = maps->first ?: module;
		return sm_vec_push(&maps->paths, path);
	}
	if (module->trouble == SM_TROUBLE_MISSING)
		return sm_vec_push(&troubled->missing, path);
	if (troubled->explained.count < MAX_EXPLAINED || module->id.kind == SM_MODULE_KERNEL)
		return sm_vec_push(&troubled->explained, module->warning ?: path);
	return sm_vec_push(&troubled->explained_paths, path);
}

static struct sm_error *warn_of(struct sm_warnings *warnings, const char *what, const sm_names *paths,
				const char *advice)
{
	SM_SCOPED(sm_buf) list = { 0 };
	size_t distinct = 0;

	for (size_t i = 0; i < paths->count; i++)
		if ((!i || strcmp(paths->items[i], paths->items[i - 1]) != 0) && distinct++ < MAX_NAMED)
			sm_buf_printf(&list, "%s%s", i ? ", " : "", paths->items[i]);
	if (distinct > MAX_NAMED)
		sm_buf_printf(&list, " and %zu more", distinct - MAX_NAMED);
	SM_TRY(sm_buf_check(&list));
	return distinct ? sm_warn(warnings, "%s %s. %s", what, list.data, advice) : NULL;
}

static struct sm_error *warn_of_maps(struct sm_warnings *warnings, const struct unmapped *maps)
{
	SM_SCOPED(sm_buf) advice = { 0 };

	if (!maps->first)
		return NULL;
	sm_jit_put_advice(&advice, maps->first);
	SM_TRY(sm_buf_check(&advice));
	return warn_of(warnings, "Generated code has no names without", &maps->paths, advice.data);
}

static int compare_modules(const void *left, const void *right)
{
	const struct sm_module *a = *(struct sm_module *const *)left, *b = *(struct sm_module *const *)right;

	return strcmp(a->id.path, b->id.path) ?: memcmp(&a->id.build_id, &b->id.build_id, sizeof(a->id.build_id));
}

struct sm_error *sm_symbolizer_warn(struct sm_symbolizer *symbolizer, struct sm_warnings *warnings)
{
	SM_AUTO_FREE SM_VEC(struct sm_module *) modules = { 0 };
	SM_SCOPED(troubled) troubled = { 0 };

	for (struct sm_module *module; (module = sm_symbolizer_module_at(symbolizer, modules.count));)
		SM_TRY(sm_vec_push(&modules, module));
	sm_vec_sort(&modules, compare_modules);
	sm_vec_each (module, &modules)
		SM_TRY(sort_module(*module, &troubled));
	sm_vec_each (text, &troubled.explained)
		SM_TRY(sm_warn(warnings, "%s", *text));
	SM_TRY(warn_of(warnings, "Also damaged, or not the files that were recorded:", &troubled.explained_paths,
		       "Give the recorded binaries with --symfs."));
	SM_TRY(warn_of(warnings, "Not found, so without names:", &troubled.missing,
		       "Copy the recorded files under a folder and give it with --symfs."));
	SM_TRY(warn_of(warnings, "Not used, as the recording is from another machine and has no build id for them:",
		       &troubled.unchecked, "If this machine's files are the same, use --symfs /."));
	for (size_t i = 0; i < SM_COUNT(troubled.maps); i++)
		SM_TRY(warn_of_maps(warnings, &troubled.maps[i]));
	return NULL;
}
