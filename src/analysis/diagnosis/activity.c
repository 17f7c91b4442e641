#include "analysis/diagnosis/activity.h"

#include "analysis/pattern.h"
#include "base/file.h"
#include "base/text.h"

static bool is_allocator(const char *name, const char *module)
{
	static const char *const words[] = { "malloc",	     "calloc",		"realloc",	  "memalign",
					     "operator new", "operator delete", "_int_free",	  "libc_free",
					     "tcache_",	     "__rust_alloc",	"__rust_dealloc", NULL };

	return sm_mentions_any(name, words, strstr) || !strcmp(name, "free") || !strcmp(name, "cfree") ||
	       strstr(sm_basename(module), "malloc");
}

static enum sm_activity activity_in(const struct sm_profile *profile, const struct sm_frame *frame)
{
	static const char *const faults[] = { "page_fault", "mem_abort", "handle_mm_fault", NULL };
	static const char *const locks[] = { "mutex_",	"Mutex",     "mutex::",	     "lll_lock",
					     "rwlock_", "spin_lock", "runtime.lock", NULL };
	const char *name = sm_profile_string(profile, frame->name);

	if (frame->flags & SM_FRAME_UNSAMPLED)
		return SM_IN_UNSAMPLED;
	if (frame->flags & SM_FRAME_KERNEL)
		return sm_mentions_any(name, faults, strstr) ? SM_IN_FAULTS : SM_IN_KERNEL;
	return sm_mentions_any(name, locks, strstr)			       ? SM_IN_LOCKS
	       : is_allocator(name, sm_profile_string(profile, frame->module)) ? SM_IN_ALLOCATOR
									       : SM_IN_CODE;
}

/* A hidden function is charged to its caller, as a library's is. */
static struct sm_error *apply_patterns(struct sm_activities *activities)
{
	const struct sm_profile *profile = activities->profile;
	SM_SCOPED(sm_hiding) hiding = { 0 };

	SM_TRY(sm_roles_find(profile, &activities->roles));
	SM_TRY(sm_hiding_make(profile, activities->patterns, &hiding));
	for (sm_frame_id id = 0; id < sm_intern_count(&profile->frames); id++)
		if (activities->roles[id] > SM_ROLE_LIBRARY &&
		    sm_hiding_hides(&hiding, sm_profile_string(profile, sm_profile_frame(profile, id)->name)))
			activities->roles[id] = SM_ROLE_LIBRARY;
	return sm_selection_make(profile, activities->patterns, &activities->selection);
}

static struct sm_error *examine(struct sm_activities *activities, sm_node_id node, struct sm_doing *doing)
{
	const struct sm_profile *profile = activities->profile;
	SM_SCOPED(sm_own_stack) own = { 0 };

	if (!activities->roles)
		SM_TRY(apply_patterns(activities));
	SM_TRY(sm_own_stack_of(profile, activities->roles, node, &own));
	*doing = (struct sm_doing){ own.functions.count ? own.functions.items[0] : 0, SM_NONE, .cause = own.cause };
	for (; node; node = sm_tree_parent(profile->tree, node)) {
		sm_frame_id id = sm_tree_frame(profile->tree, node);
		const struct sm_frame *frame = sm_profile_frame(profile, id);
		const char *name = sm_profile_string(profile, frame->name);

		if (frame->name == doing->function && doing->frame == SM_NONE)
			doing->frame = id;
		if (doing->frame != SM_NONE && activities->roles[id] >= SM_ROLE_NATIVE)
			break;
		if (activities->roles[id] == SM_ROLE_NONE)
			continue;
		doing->activity = SM_MAX(doing->activity, activity_in(profile, frame));
		doing->is_contended |= strstr(name, "futex") || strstr(name, "lll_lock_wa") ||
				       strstr(name, "lockSlow") ||
				       (strstr(name, "spin_lock") && !(frame->flags & SM_FRAME_KERNEL));
	}
	return NULL;
}

struct sm_error *sm_activity_of(struct sm_activities *activities, const struct sm_cell *cell, struct sm_doing *doing)
{
	enum sm_waiting waiting = activities->profile->events.items[cell->event].waiting;
	uint64_t *place;

	SM_TRY(sm_map_slot(&activities->places, cell->node, &place));
	if (!*place) {
		SM_TRY(examine(activities, cell->node, doing));
		SM_TRY(sm_vec_push(&activities->known, *doing));
		*place = activities->known.count;
	}
	*doing = activities->known.items[*place - 1];
	if (!sm_selection_keeps(&activities->selection, cell->node)) {
		*doing = (struct sm_doing){ 0, SM_NONE, SM_LEFT_OUT };
	} else if (waiting == SM_READY) {
		*doing = (struct sm_doing){ 0, SM_NONE, SM_IN_QUEUE };
	} else if (waiting) {
		doing->is_contended = doing->cause == SM_WAIT_LOCK;
		doing->activity = doing->is_contended ? SM_IN_LOCKS : SM_IN_WAIT;
	}
	doing->cause = doing->activity == SM_IN_WAIT ? doing->cause : SM_WAIT_OTHER;
	return NULL;
}

void sm_activities_clear(struct sm_activities *activities)
{
	free(activities->roles);
	sm_selection_clear(&activities->selection);
	sm_map_clear(&activities->places);
	sm_vec_clear(&activities->known);
}
