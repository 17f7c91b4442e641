#include "import/selfprofile/walk.h"

/* Of two that start together a parent comes first, and its path has the lower number. */
static int compare_starts(const void *left, const void *right)
{
	const struct sm_mm_interval *a = left, *b = right;

	return SM_COMPARE(a->start, b->start) ?: SM_COMPARE(a->path, b->path) ?: SM_COMPARE(a->self, b->self);
}

static int compare_threads(const void *left, const void *right)
{
	const struct sm_mm_interval *a = left, *b = right;

	return a->thread != b->thread ? SM_COMPARE(a->thread, b->thread) : compare_starts(a, b);
}

struct sm_error *sm_mm_walk(const struct sm_mm_file *file, struct sm_mm_summary *summary,
			    struct sm_sample_visitor visitor)
{
	SM_AUTO_FREE SM_VEC(struct sm_sample_frame) frames = { 0 };
	const struct sm_mm_path *paths = summary->paths.items;
	bool has_time = !strcmp(file->metadata.counter, "wall-time");

	sm_vec_sort(&summary->listed, has_time ? compare_starts : compare_threads);
	sm_vec_each (interval, &summary->listed) {
		const struct sm_mm_thread *thread = &summary->threads.items[paths[interval->path].thread];

		frames.count = 0;
		for (const struct sm_mm_path *path = &paths[interval->path]; path->parent != SM_NONE;
		     path = &paths[path->parent])
			SM_TRY(sm_vec_push(&frames,
					   (struct sm_sample_frame){ .symbol = sm_mm_label(file, path->label) }));

		struct sm_sample sample = {
			.event = file->metadata.counter,
			.thread_name = thread->name == SM_NONE ? "" : sm_mm_label(file, thread->name),
			.pid = file->metadata.pid,
			.tid = (int32_t)thread->id,
			.cpu = -1,
			.has_time = has_time,
			.has_period = true,
			.has_call_path = true,
			.time = has_time ? interval->start : 0,
			.period = (uint64_t)SM_MAX(interval->self, 0),
			.frames = frames.items,
			.frame_count = frames.count,
		};
		SM_TRY(visitor.visit(visitor.context, &sample));
	}
	return NULL;
}
