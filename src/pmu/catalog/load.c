#include "pmu/catalog/load.h"

#include <errno.h>

#include "pmu/catalog/builtin.h"
#include "pmu/catalog/vendor.h"

static struct sm_error *add_path(struct sm_catalog *catalog, const char *path, size_t length)
{
	while (length > 1 && path[length - 1] == '/')
		length--;

	const char *copy = sm_arena_copy(&catalog->arena, path, length);
	SM_TRY_ALLOC(copy);
	return sm_vec_push(&catalog->paths, copy);
}

static struct sm_error *add_configured_paths(struct sm_catalog *catalog)
{
	const char *config = secure_getenv("XDG_CONFIG_HOME"), *home = secure_getenv("HOME");
	SM_SCOPED(sm_buf) folder = { 0 };

	for (const char *at = secure_getenv("STACKMETER_METRIC_PATH") ?: ""; *(at += strspn(at, ":"));
	     at += strcspn(at, ":"))
		SM_TRY(add_path(catalog, at, strcspn(at, ":")));
	if (config && *config)
		sm_buf_printf(&folder, "%s/stackmeter/metrics", config);
	else if (home)
		sm_buf_printf(&folder, "%s/.config/stackmeter/metrics", home);
	SM_TRY(sm_buf_check(&folder));
	return folder.size && !access(folder.data, F_OK) ? add_path(catalog, folder.data, folder.size) : NULL;
}

struct sm_error *sm_catalog_new(const char *cpuid, const sm_names *paths, struct sm_catalog **out)
{
	SM_AUTO(sm_catalog) *catalog = calloc(1, sizeof(*catalog));

	SM_TRY_ALLOC(catalog);
	catalog->cpu = sm_cpu_identify(cpuid);
	for (size_t i = 0; paths && i < paths->count; i++) {
		if (access(paths->items[i], R_OK))
			return sm_error_system(errno, "cannot read the metrics in %s", paths->items[i]);
		SM_TRY(add_path(catalog, paths->items[i], strlen(paths->items[i])));
	}
	catalog->given_paths = catalog->paths.count;
	SM_TRY(add_configured_paths(catalog));
	SM_TRY(sm_builtin_add_common(catalog));
	SM_TRY(sm_builtin_add_topdown(catalog));
	*out = SM_TAKE(catalog);
	return NULL;
}

static struct sm_error *read_files(struct sm_catalog *catalog, unsigned parts)
{
	SM_AUTO_FREE sm_vendor_files files = { 0 };
	SM_SCOPED(sm_vendor_reader) reader = { .catalog = catalog };

	for (uint32_t i = 0; i < catalog->paths.count; i++) {
		size_t before = files.count + catalog->notes.texts.count;

		SM_TRY(sm_vendor_find(catalog, catalog->paths.items[i], SM_RANK_USER + 1 + i, &files));
		if (i < catalog->given_paths && !catalog->loaded && files.count + catalog->notes.texts.count == before)
			SM_TRY(sm_warn(&catalog->notes, "%s holds no .json files.", catalog->paths.items[i]));
	}
	sm_vec_each (file, &files) {
		reader.file = file;
		if ((file->parts & parts) && !(file->parts & catalog->loaded))
			SM_TRY(sm_vendor_read(&reader));
	}
	return NULL;
}

struct sm_error *sm_catalog_load(struct sm_catalog *catalog, unsigned parts)
{
	if (catalog->closed || !(parts & ~catalog->loaded))
		return NULL;

	struct sm_error *error = read_files(catalog, parts);
	catalog->failed = error;
	catalog->loaded |= error ? 0 : parts;
	return error;
}

struct sm_error *sm_catalog_event(struct sm_catalog *catalog, const char *name, const struct sm_event_def **first)
{
	const struct sm_event_def *known = sm_catalog_loaded_event(catalog, name);

	/* A name that is built in for one core type may be in the vendor's files for the other. */
	if (!known || known->pmu)
		SM_TRY(sm_catalog_load(catalog, SM_CATALOG_EVENTS));
	*first = sm_catalog_loaded_event(catalog, name);
	return NULL;
}
