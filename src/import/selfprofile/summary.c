#include "import/selfprofile/summary.h"

/* No sum can overflow while all lengths and integers together stay below this. */
#define MAX_SUM (INT64_MAX / 2)

static struct sm_error *add_path(struct sm_mm_summary *summary, struct sm_mm_path path, uint64_t hash, uint32_t *index)
{
	if (summary->paths.count == SM_NONE)
		return sm_error_new(SM_ERROR_LIMIT, "more than %u call paths, which is the limit", SM_NONE);
	*index = (uint32_t)summary->paths.count;
	SM_TRY(sm_map_put(&summary->paths_by_hash, hash, *index));
	return sm_vec_push(&summary->paths, path);
}

static inline uint64_t root_hash(uint32_t thread)
{
	return sm_key(1, thread);
}

/* The region API ends each run of a thread's events with the thread's name, so going backwards it comes first. */
static struct sm_error *find_thread(struct sm_mm_summary *summary, const struct sm_mm_file *file,
				    const struct sm_mm_event *event, struct sm_mm_thread **out)
{
	uint32_t index = (uint32_t)sm_map_get(&summary->threads_by_id, event->thread, summary->threads.count);

	if (index == summary->threads.count) {
		bool named = event->kind == SM_MM_KIND_THREAD_NAME;
		struct sm_mm_thread thread = {
			.id = event->thread,
			.name = named ? event->label : SM_NONE,
			.kept = sm_filter_keeps(summary->filter, file->metadata.pid, (int32_t)event->thread, -1,
						named ? sm_mm_label(file, event->label) : ""),
			.first = UINT64_MAX,
		};

		SM_TRY(add_path(summary, (struct sm_mm_path){ SM_NONE, SM_NONE, index }, root_hash(thread.id),
				&thread.root));
		SM_TRY(sm_vec_push(&summary->threads, thread));
		SM_TRY(sm_map_put(&summary->threads_by_id, event->thread, index));
	}
	*out = &summary->threads.items[index];
	return NULL;
}

static uint32_t path_index(const struct sm_mm_summary *summary, uint64_t hash)
{
	return (uint32_t)sm_map_get(&summary->paths_by_hash, hash, SM_NONE);
}

/* Paths go by 64-bit hashes so that no lookup waits for the one before, and their cache misses overlap. */
static struct sm_error *apply_charges(struct sm_mm_summary *summary)
{
	uint64_t number = summary->intervals - summary->charges.count;

	sm_vec_each (charge, &summary->charges)
		__builtin_prefetch(
			&summary->paths_by_hash.entries[sm_hash_u64(charge->path) & summary->paths_by_hash.mask]);
	sm_vec_each (charge, &summary->charges) {
		charge->index = path_index(summary, charge->path);
		if (charge->index == SM_NONE) {
			uint32_t parent = path_index(summary, charge->parent);
			struct sm_mm_path path = { parent, charge->label, summary->paths.items[parent].thread };

			SM_TRY(add_path(summary, path, charge->path, &charge->index));
		}
		__builtin_prefetch(&summary->paths.items[charge->index]);
	}
	sm_vec_each (charge, &summary->charges) {
		struct sm_mm_path *path = &summary->paths.items[charge->index];
		uint32_t enclosing =
			charge->enclosing == charge->parent ? path->parent : path_index(summary, charge->enclosing);

		path->self += charge->length;
		path->intervals++;
		summary->paths.items[enclosing].self -= charge->length;
		if (summary->lists_intervals)
			summary->listed.items[number++].path = charge->index;
	}
	summary->charges.count = 0;
	return NULL;
}

static inline bool encloses(const struct sm_mm_open_interval *outer, const struct sm_mm_event *event)
{
	return outer->start <= event->start && event->end <= outer->end &&
	       (!event->depth || outer->depth < event->depth);
}

static inline void add_to_columns(int64_t *columns, enum sm_mm_kind kind, int64_t length)
{
	columns[SM_MM_TOTAL] += kind == SM_MM_KIND_HASHING ? 0 : length;
	if (kind == SM_MM_KIND_BLOCKED) {
		columns[SM_MM_BLOCKED] += length;
	} else if (kind == SM_MM_KIND_LOAD) {
		columns[SM_MM_INCR_LOAD] += length;
	} else if (kind == SM_MM_KIND_HASHING) {
		columns[SM_MM_INCR_HASHING] += length;
	} else {
		columns[SM_MM_INVOCATIONS]++;
		columns[SM_MM_CACHE_MISSES] += kind == SM_MM_KIND_QUERY;
	}
}

static inline void take_from(struct sm_mm_summary *summary, const struct sm_mm_open_interval *outer, int64_t length)
{
	if (summary->lists_intervals)
		summary->listed.items[outer->number].self -= length;
	if (outer->kind == SM_MM_KIND_LOAD)
		summary->rows.items[outer->label].columns[SM_MM_INCR_LOAD] -= length;
	else if (outer->kind == SM_MM_KIND_HASHING)
		summary->rows.items[outer->label].columns[SM_MM_INCR_HASHING] -= length;
}

static inline struct sm_error *add_interval(struct sm_mm_summary *summary, struct sm_mm_thread *thread,
					    const struct sm_mm_event *event)
{
	int64_t length = (int64_t)(event->end - event->start);
	uint64_t enclosing = root_hash(thread->id);

	while (thread->stack.count && !encloses(&sm_vec_last(&thread->stack), event))
		thread->stack.count--;
	if (thread->stack.count) {
		enclosing = sm_vec_last(&thread->stack).path;
		take_from(summary, &sm_vec_last(&thread->stack), length);
	}

	bool too_deep = thread->stack.count >= SM_MM_MAX_DEPTH;
	uint64_t parent = too_deep ? thread->stack.items[SM_MM_MAX_DEPTH - 2].path : enclosing;
	uint64_t path = sm_hash_pair(parent, event->label) | UINT64_C(1) << 63; /* unlike any root */

	summary->too_deep |= too_deep;
	summary->charges.items[summary->charges.count++] =
		(struct sm_mm_charge){ path, parent, enclosing, length, event->label };
	if (summary->lists_intervals)
		SM_TRY(sm_vec_push(&summary->listed, (struct sm_mm_interval){ event->start, length, 0, thread->id }));
	summary->rows.items[event->label].has_interval = true;
	add_to_columns(summary->rows.items[event->label].columns, event->kind, length);
	thread->first = SM_MIN(thread->first, event->start);
	thread->last = SM_MAX(thread->last, event->end);
	SM_TRY(sm_vec_reserve(&thread->stack, thread->stack.count + 1));
	thread->stack.items[thread->stack.count++] = (struct sm_mm_open_interval){
		event->start, event->end, summary->intervals++, path, event->label, event->depth, event->kind,
	};
	return NULL;
}

static void add_point(struct sm_mm_row *row, uint32_t thread, const struct sm_mm_event *event)
{
	bool is_integer = event->end == SM_MM_INTEGER;

	if (is_integer && event->kind == SM_MM_KIND_ARTIFACT_SIZE) {
		row->artifact_bytes += (int64_t)event->start;
		row->has_artifact = true;
	} else if (is_integer && event->kind == SM_MM_KIND_CACHE_HIT_COUNT) {
		row->columns[SM_MM_CACHE_HITS] += (int64_t)event->start;
		row->has_hit_count = true;
		row->hit_thread = thread + 1;
	} else if (!is_integer && event->kind == SM_MM_KIND_CACHE_HIT) {
		/* A count, which rustc writes at the end, already includes the single hits. */
		row->columns[SM_MM_CACHE_HITS] += !row->has_hit_count;
		row->hit_thread = thread + 1;
	}
}

static struct sm_error *add_batch(struct sm_mm_summary *summary, const struct sm_mm_file *file, size_t count,
				  uint64_t *sum)
{
	struct sm_mm_thread *thread = NULL;

	SM_TRY(sm_vec_resize(&summary->rows, sm_intern_count(&file->labels)));
	SM_TRY(sm_vec_reserve(&summary->charges, count));
	while (count--) {
		const struct sm_mm_event *event = &file->events[count];

		if (event->kind == SM_MM_KIND_WARNING && !sm_mm_is_interval(event)) {
			SM_TRY(sm_vec_push(&summary->warnings, event->label));
			continue;
		}
		if (!thread || thread->id != event->thread)
			SM_TRY(find_thread(summary, file, event, &thread));
		if (!thread->kept) {
			summary->filtered_out += sm_mm_is_interval(event);
		} else if (sm_mm_is_interval(event)) {
			*sum += event->end - event->start;
			SM_TRY(add_interval(summary, thread, event));
		} else {
			*sum += event->end == SM_MM_INTEGER ? event->start : 1;
			add_point(&summary->rows.items[event->label], (uint32_t)(thread - summary->threads.items),
				  event);
		}
	}
	return apply_charges(summary);
}

/* Intervals are stored as they end, so going backwards a parent comes before its children. */
struct sm_error *sm_mm_summarise(struct sm_mm_file *file, const struct sm_filter *filter, bool lists_intervals,
				 struct sm_mm_summary *summary)
{
	uint64_t sum = 0;

	*summary = (struct sm_mm_summary){ .filter = filter, .lists_intervals = lists_intervals };
	for (uint64_t left = file->event_count; left;) {
		size_t count = SM_MIN(left, SM_MM_BATCH);

		left -= count;
		SM_TRY(sm_mm_file_decode(file, left, count));
		SM_TRY(add_batch(summary, file, count, &sum));
		if (sum > MAX_SUM)
			return sm_error_new(SM_ERROR_LIMIT, "%s: its values add up to more than 62 bits", file->name);
	}
	summary->kinds_lost = !file->strings.data.count;
	return NULL;
}

void sm_mm_summary_clear(struct sm_mm_summary *summary)
{
	sm_vec_each (thread, &summary->threads)
		sm_vec_clear(&thread->stack);
	sm_vec_clear(&summary->threads);
	sm_vec_clear(&summary->paths);
	sm_vec_clear(&summary->rows);
	sm_vec_clear(&summary->warnings);
	sm_vec_clear(&summary->listed);
	sm_vec_clear(&summary->charges);
	sm_map_clear(&summary->threads_by_id);
	sm_map_clear(&summary->paths_by_hash);
}
