#include "analysis/selection.h"

#include "analysis/pattern.h"
#include "base/text.h"

static const char *name_of(const struct sm_profile *profile, sm_frame_id frame)
{
	return sm_profile_string(profile, sm_profile_frame(profile, frame)->name);
}

static bool is_thread(const struct sm_profile *profile, sm_frame_id frame)
{
	return sm_profile_frame(profile, frame)->flags & SM_FRAME_THREAD;
}

static struct sm_error *refuse_unmatched(const struct sm_profile *profile, const char *pattern)
{
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) hint = { 0 };

	for (sm_frame_id id = 0; id < sm_intern_count(&profile->frames); id++)
		if (!is_thread(profile, id))
			SM_TRY(sm_vec_push(&names, name_of(profile, id)));
	sm_text_suggest(&hint, pattern, names.items, names.count);
	return sm_error_new(SM_ERROR_NOT_FOUND, "no function in the profile matches '%s'%s", pattern,
			    sm_buf_text(&hint));
}

/* Threads have no callers. */
static struct sm_error *mark_matches(const struct sm_profile *profile, const char *text, enum sm_match mark,
				     uint8_t *frame_matches)
{
	SM_SCOPED(sm_pattern) pattern = { 0 };
	bool found = false;

	SM_TRY(sm_pattern_make(profile, text, mark != SM_CALLEE, &pattern));
	for (sm_frame_id id = 0; id < sm_intern_count(&profile->frames); id++) {
		if (sm_pattern_matches(&pattern, name_of(profile, id), is_thread(profile, id))) {
			frame_matches[id] |= mark;
			found = true;
		}
	}
	return found || mark != SM_CALLEE ? NULL : refuse_unmatched(profile, text);
}

struct sm_error *sm_selection_make(const struct sm_profile *profile, const struct sm_view_opts *opts,
				   struct sm_selection *selection)
{
	if (!sm_view_selects(opts))
		return NULL;

	uint8_t *frame_matches = selection->frame_matches = calloc(sm_intern_count(&profile->frames) + 1, 1);
	SM_TRY_ALLOC(frame_matches && (selection->path_matches = calloc(profile->tree->count, 1)));
	selection->needed = (opts->focus.count ? SM_FOCUSED : 0) | (opts->callers ? SM_CALLEE : 0);
	sm_vec_each (pattern, &opts->focus)
		SM_TRY(mark_matches(profile, *pattern, SM_FOCUSED, frame_matches));
	sm_vec_each (pattern, &opts->ignore)
		SM_TRY(mark_matches(profile, *pattern, SM_IGNORED, frame_matches));
	if (opts->callers)
		SM_TRY(mark_matches(profile, opts->callers, SM_CALLEE, frame_matches));
	for (sm_node_id id = 1; id < profile->tree->count; id++)
		selection->path_matches[id] = selection->path_matches[sm_tree_parent(profile->tree, id)] |
					      frame_matches[sm_tree_frame(profile->tree, id)];
	return NULL;
}
