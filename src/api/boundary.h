/* What every public function does with its caller's arguments and locale. */
#pragma once

#include <locale.h>

#include "analysis/view.h"
#include "base/arena.h"
#include "base/vec.h"

/** Copies sized options, of any version or NULL, over the zeroed @known. */
struct sm_error *sm_api_options(void *known, size_t known_size, const void *given);

/** Refuses bits above @last_known. */
struct sm_error *sm_api_flags(uint64_t flags, uint64_t last_known);

/** Replaces *@text, unless NULL, with a copy. */
struct sm_error *sm_api_keep(struct sm_arena *arena, const char **text);

/** Copies a NULL-terminated list. @names lies in @arena and must neither grow nor be cleared. */
struct sm_error *sm_api_keep_list(struct sm_arena *arena, const char *const *list, sm_names *names);

/** Puts the working directory before each relative path. */
struct sm_error *sm_api_make_absolute(struct sm_arena *arena, sm_names *paths);

/** Lends a row's names from the root down, as a NULL-terminated list that @names holds. */
struct sm_error *sm_api_frames(const struct sm_view *view, sm_row_id row, sm_names *names, const char *const **frames);

/** NULL when out of memory. */
void *sm_api_array(struct sm_arena *arena, size_t count, size_t item_size);

locale_t sm_api_enter_locale(void);
void sm_api_leave_locale(const locale_t *previous);

/** Until the end of the scope, this thread reads and writes numbers with a point, whatever the caller's locale. */
#define SM_API_LOCALE __attribute__((cleanup(sm_api_leave_locale), unused)) locale_t caller_ = sm_api_enter_locale()
