/* Which files a path stands for: one file, a folder of them, a kernel's pmu-events tree or Intel's perfmon. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/text.h"
#include "pmu/catalog/vendor.h"

enum { DEEPEST_FOLDER = 4, BOTH_PARTS = SM_CATALOG_METRICS | SM_CATALOG_EVENTS };
enum { MAP_PATTERN, MAP_VERSION, MAP_FILE, MAP_TYPE, MAP_CORE_TYPE, MAP_MODEL, MAP_ROLE, MAP_COLUMNS };

struct search {
	struct sm_catalog *catalog;
	uint32_t rank;
	sm_vendor_files *files;
};

static mode_t type_of(const char *path)
{
	struct stat status;

	return path && !stat(path, &status) ? status.st_mode & S_IFMT : 0;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static struct sm_error *list_folder(struct sm_arena *arena, const char *folder, sm_names *paths)
{
	SM_AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort);
	struct sm_error *error = count < 0 ? sm_error_system(errno, "cannot read %s", folder) : NULL;

	for (int i = 0; i < count; i++) {
		const char *path = sm_arena_printf(arena, "%s/%s", folder, entries[i]->d_name);

		free(entries[i]);
		if (!error)
			error = path ? sm_vec_push(paths, path) : sm_error_no_memory();
	}
	return error;
}

struct sm_error *sm_vendor_list(struct sm_arena *arena, const char *folder, sm_names *paths)
{
	SM_AUTO_FREE sm_names all = { 0 };

	SM_TRY(list_folder(arena, folder, &all));
	sm_vec_each (path, &all)
		if (sm_groups_contain(".json;.json.gz;.json.zst", strcasestr(strrchr(*path, '/'), ".json") ?: "") &&
		    type_of(*path) == S_IFREG)
			SM_TRY(sm_vec_push(paths, *path));
	return NULL;
}

static struct sm_error *add_file(const struct search *search, struct sm_vendor_file file)
{
	file.rank = search->rank;
	return sm_vec_push(search->files, file);
}

static struct sm_error *add_files_in(const struct search *search, const char *folder, struct sm_vendor_file file)
{
	SM_AUTO_FREE sm_names paths = { 0 };

	SM_TRY(sm_vendor_list(&search->catalog->arena, folder, &paths));
	sm_vec_each (path, &paths) {
		file.path = *path;
		SM_TRY(add_file(search, file));
	}
	return NULL;
}

static const char *pmu_of_role(const char *role)
{
	if (!*role)
		return NULL;
	return !strcasecmp(role, "Core") ? "cpu_core" : !strcasecmp(role, "Atom") ? "cpu_atom" : "cpu_lowpower";
}

/* A checkout may be partial. What is absent then shows as the events that metrics lack. */
static struct sm_error *add_perfmon_row(const struct search *search, const char *path, const char *const *row)
{
	struct sm_vendor_file file = { .path = path, .pmu = pmu_of_role(row[MAP_ROLE]), .parts = SM_CATALOG_EVENTS };

	if (!strcasecmp(row[MAP_TYPE], "metrics")) {
		/* The map never names the files in perf's format, which lie one folder down. */
		const char *in_perf_format =
			sm_arena_printf(&search->catalog->arena, "%.*s/perf", (int)(strrchr(path, '/') - path), path);

		file.parts = SM_CATALOG_METRICS;
		if (type_of(in_perf_format) == S_IFDIR)
			SM_TRY(add_files_in(search, in_perf_format, file));
	} else if (!sm_groups_contain("core;hybridcore;uncore;uncore experimental", row[MAP_TYPE])) {
		return NULL;
	}
	return type_of(path) == S_IFREG ? add_file(search, file) : NULL;
}

static struct sm_error *follow_map(const struct search *search, const char *folder, const char *map)
{
	struct sm_catalog *catalog = search->catalog;
	SM_SCOPED(sm_buf) content = { 0 };
	size_t before = search->files->count;

	SM_TRY(sm_vendor_slurp(map, &content));
	for (char *line, *rest = content.data; (line = strsep(&rest, "\r\n"));) {
		const char *row[MAP_COLUMNS];

		for (size_t i = 0; i < MAP_COLUMNS; i++)
			row[i] = strsep(&line, ",") ?: "";
		if (!*row[MAP_FILE] || *row[MAP_PATTERN] == '#' || !sm_cpu_matches(&catalog->cpu, row[MAP_PATTERN]))
			continue;

		const char *path =
			sm_arena_printf(&catalog->arena, "%s/%s", folder, row[MAP_FILE] + (*row[MAP_FILE] == '/'));
		SM_TRY_ALLOC(path);
		if (type_of(path) == S_IFDIR) /* the kernel's layout, where the first match is the one */
			return add_files_in(search, path,
					    (struct sm_vendor_file){ .shared = folder, .parts = BOTH_PARTS });
		SM_TRY(add_perfmon_row(search, path, row));
	}
	if (search->files->count > before)
		return NULL;
	return sm_warn(&catalog->notes,
		       "%s has no files for the measured CPU (%s). Name a file or a CPU's own folder to use it anyway.",
		       folder, *catalog->cpu.id ? catalog->cpu.id : "unknown");
}

static struct sm_error *search_folder(const struct search *search, const char *folder, unsigned depth)
{
	static const char *const ways_to_architectures[] = { "", "/arch", "/pmu-events/arch",
							     "/tools/perf/pmu-events/arch" };
	struct sm_arena *arena = &search->catalog->arena;
	const char *map = sm_arena_printf(arena, "%s/mapfile.csv", folder);
	SM_AUTO_FREE sm_names paths = { 0 };

	if (type_of(map) == S_IFREG)
		return follow_map(search, folder, map);
	for (size_t i = 0; i < SM_COUNT(ways_to_architectures); i++) {
		const char *architecture =
			sm_arena_printf(arena, "%s%s/%s", folder, ways_to_architectures[i],
					search->catalog->cpu.vendor == SM_VENDOR_ARM ? "arm64" : "x86");

		SM_TRY_ALLOC(architecture);
		map = sm_arena_printf(arena, "%s/mapfile.csv", architecture);
		if (type_of(map) == S_IFREG)
			return follow_map(search, architecture, map);
	}
	SM_TRY(add_files_in(search, folder, (struct sm_vendor_file){ .parts = BOTH_PARTS }));
	SM_TRY(list_folder(arena, folder, &paths));
	sm_vec_each (path, &paths)
		if (depth < DEEPEST_FOLDER && type_of(*path) == S_IFDIR)
			SM_TRY(search_folder(search, *path, depth + 1));
	return NULL;
}

struct sm_error *sm_vendor_find(struct sm_catalog *catalog, const char *path, uint32_t rank, sm_vendor_files *files)
{
	struct search search = { catalog, rank, files };

	if (type_of(path) == S_IFDIR)
		return search_folder(&search, path, 0);
	return add_file(&search, (struct sm_vendor_file){ .path = path, .parts = BOTH_PARTS, .named = true });
}
