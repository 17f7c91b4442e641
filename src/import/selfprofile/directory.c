#include "import/selfprofile/directory.h"

#include <dirent.h>
#include <errno.h>

#include "base/text.h"

#define EXTENSION ".mm_profdata"

static int is_profile(const struct dirent *entry)
{
	const char *name = entry->d_name;

	return name[0] != '.' && (sm_ends_with(name, EXTENSION) || sm_ends_with(name, EXTENSION ".zst") ||
				  sm_ends_with(name, EXTENSION ".gz"));
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

/* rustc writes CRATE-PID.mm_profdata, and the region API PROGRAM-PID.COUNTER.mm_profdata with no dash in COUNTER. */
static size_t crate_length(const char *name)
{
	size_t stem = (size_t)(strstr(name, EXTENSION) - name);
	const char *dash = memrchr(name, '-', stem);
	size_t digits = dash ? strspn(dash + 1, "0123456789") : 0;

	return digits && strchr("._", dash[1 + digits]) ? (size_t)(dash - name) : stem;
}

static struct sm_error *add_entry(struct sm_selfprofile_list *list, const char *directory, const char *name)
{
	struct sm_selfprofile_entry entry = {
		.path = sm_arena_printf(&list->arena, "%s%s%s", directory, sm_ends_with(directory, "/") ? "" : "/",
					name),
		.crate = sm_arena_copy(&list->arena, name, crate_length(name)),
	};

	SM_TRY_ALLOC(entry.path && entry.crate);
	return sm_vec_push(&list->entries, entry);
}

struct sm_error *sm_selfprofile_list_directory(struct sm_selfprofile_list *list, const char *directory)
{
	SM_AUTO_FREE struct dirent **found = NULL;
	struct sm_error *error = NULL;
	int count = scandir(directory, &found, is_profile, compare_names);

	if (count < 0)
		return sm_error_system(errno, "%s", directory);
	for (int i = 0; i < count; i++) {
		if (!error)
			error = add_entry(list, directory, found[i]->d_name);
		free(found[i]);
	}
	return error;
}

struct sm_error *sm_selfprofile_open_entry(const char *path, struct sm_input **out)
{
	SM_AUTO_CLOSE int fd = -1;

	SM_TRY(sm_file_open_regular(path, &fd));
	return sm_input_open(path, out);
}

void sm_selfprofile_list_clear(struct sm_selfprofile_list *list)
{
	sm_vec_clear(&list->entries);
	sm_arena_clear(&list->arena);
}
