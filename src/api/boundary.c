#include "api/boundary.h"

#include <stackmeter/stackmeter.h>

const char *sm_version(void)
{
	return SM_VERSION;
}

struct sm_error *sm_api_options(void *known, size_t known_size, const void *given)
{
	size_t size;

	if (!given)
		return NULL;
	memcpy(&size, given, sizeof(size));
	if (size < sizeof(size) || size % sizeof(size))
		return sm_error_new(SM_ERROR_USAGE, "set the options' size to their sizeof");
	for (size_t at = known_size; at < size; at++)
		if (((const char *)given)[at])
			return sm_error_new(SM_ERROR_UNSUPPORTED, "an option is newer than this library, " SM_VERSION);
	memcpy(known, given, SM_MIN(size, known_size));
	return NULL;
}

struct sm_error *sm_api_flags(uint64_t flags, uint64_t last_known)
{
	return flags < last_known * 2
		       ? NULL
		       : sm_error_new(SM_ERROR_UNSUPPORTED, "a flag is newer than this library, " SM_VERSION);
}

struct sm_error *sm_api_keep(struct sm_arena *arena, const char **text)
{
	if (*text)
		SM_TRY_ALLOC(*text = sm_arena_strdup(arena, *text));
	return NULL;
}

void *sm_api_array(struct sm_arena *arena, size_t count, size_t item_size)
{
	size_t size;

	return __builtin_mul_overflow(count + 1, item_size, &size) ? NULL : sm_arena_alloc(arena, size);
}

struct sm_error *sm_api_keep_list(struct sm_arena *arena, const char *const *list, sm_names *names)
{
	size_t count = 0;

	while (list && list[count])
		count++;
	SM_TRY_ALLOC(names->items = sm_api_array(arena, count, sizeof(*names->items)));
	for (names->count = 0; names->count < count; names->count++)
		SM_TRY_ALLOC(names->items[names->count] = sm_arena_strdup(arena, list[names->count]));
	return NULL;
}

struct sm_error *sm_api_make_absolute(struct sm_arena *arena, sm_names *paths)
{
	SM_AUTO_FREE char *here = getcwd(NULL, 0);

	sm_vec_each (path, paths)
		if (here && **path != '/' && strcmp(*path, "-") != 0)
			SM_TRY_ALLOC(*path = sm_arena_printf(arena, "%s/%s", here, *path));
	return NULL;
}

struct sm_error *sm_api_frames(const struct sm_view *view, sm_row_id row, sm_names *names, const char *const **frames)
{
	SM_AUTO_FREE sm_row_list path = { 0 };

	names->count = 0;
	if (row != SM_ALL)
		SM_TRY(sm_view_path(view, row, &path));
	sm_vec_each (step, &path)
		SM_TRY(sm_vec_push(names, sm_view_label(view, *step)->name));
	SM_TRY(sm_vec_push(names, NULL));
	*frames = names->items;
	return NULL;
}

locale_t sm_api_enter_locale(void)
{
	locale_t ours = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL) ?: newlocale(LC_CTYPE_MASK, "C", NULL);

	return ours ? uselocale(ours) : NULL;
}

void sm_api_leave_locale(const locale_t *previous)
{
	if (*previous)
		freelocale(uselocale(*previous));
}
