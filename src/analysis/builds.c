#include "analysis/builds.h"

#include "base/file.h"

struct sm_error *sm_mixed_builds_find(struct sm_mixed_builds *mixed, const struct sm_profile *profile)
{
	for (sm_frame_id id = 0; id < sm_intern_count(&profile->frames); id++) {
		const struct sm_frame *frame = sm_profile_frame(profile, id);
		uint32_t file;

		if (!frame->build && !(frame->flags & SM_FRAME_BY_ADDRESS))
			continue;

		const char *name = sm_basename(sm_profile_string(profile, frame->module));
		SM_TRY(sm_intern(&mixed->files, name, strlen(name), &file));
		if (file == mixed->builds.count)
			SM_TRY(sm_vec_push(&mixed->builds, frame->build));
		else if (mixed->builds.items[file] != frame->build)
			mixed->builds.items[file] = SM_NONE;
	}
	return NULL;
}

bool sm_mixed_builds_have(const struct sm_mixed_builds *mixed, const struct sm_profile *profile,
			  const struct sm_frame *frame)
{
	if (!(frame->flags & SM_FRAME_BY_ADDRESS))
		return false;

	const char *name = sm_basename(sm_profile_string(profile, frame->module));
	return mixed->builds.items[sm_intern_find(&mixed->files, name, strlen(name))] == SM_NONE;
}

void sm_mixed_builds_clear(struct sm_mixed_builds *mixed)
{
	sm_intern_clear(&mixed->files);
	sm_vec_clear(&mixed->builds);
}
