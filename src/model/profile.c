#include "model/profile.h"

#include <math.h>

#include "base/file.h"

struct sm_error *sm_profile_new(struct sm_profile **out)
{
	SM_AUTO(sm_profile) *profile = calloc(1, sizeof(*profile));
	sm_string_id empty;

	SM_TRY_ALLOC(profile);
	profile->slices_per_block = 1;
	profile->has_call_paths = true;
	SM_TRY(sm_tree_new(&profile->tree));
	SM_TRY(sm_profile_intern(profile, "", 0, &empty));
	*out = SM_TAKE(profile);
	return NULL;
}

struct sm_error *sm_profile_intern(struct sm_profile *profile, const char *text, size_t length, sm_string_id *id)
{
	return sm_intern(&profile->strings, text, strnlen(text, length), id);
}

struct sm_error *sm_profile_keep(struct sm_profile *profile, const char **text)
{
	sm_string_id id;

	if (*text) {
		SM_TRY(sm_intern(&profile->strings, *text, strlen(*text), &id));
		*text = sm_profile_string(profile, id);
	}
	return NULL;
}

struct sm_error *sm_profile_add_frame(struct sm_profile *profile, struct sm_frame frame, sm_frame_id *id)
{
	return sm_intern(&profile->frames, &frame, sizeof(frame), id);
}

struct sm_error *sm_profile_add_named_frame(struct sm_profile *profile, const char *name, uint64_t flags,
					    sm_frame_id *id)
{
	struct sm_frame frame = { .flags = flags };

	SM_TRY(sm_profile_intern(profile, name, strlen(name), &frame.name));
	return sm_profile_add_frame(profile, frame, id);
}

struct sm_error *sm_profile_copy_build(struct sm_profile *into, const struct sm_profile *from, const char *otherwise,
				       struct sm_frame *frame)
{
	const char *build = frame->build ? sm_profile_string(from, frame->build) : otherwise;

	return build ? sm_profile_intern(into, build, strlen(build), &frame->build) : NULL;
}

void sm_name_unknown_frame(struct sm_buf *out, const char *module)
{
	const char *name = module && *module ? sm_basename(module) : "unknown";

	sm_buf_printf(out, *name == '[' ? "%s" : "[%s]", name);
}

struct sm_error *sm_profile_add_task(struct sm_profile *profile, struct sm_task task, uint32_t *id)
{
	return sm_intern(&profile->tasks, &task, sizeof(task), id);
}

static const char *unit_of(const struct sm_event *event)
{
	enum { TYPE_SOFTWARE = 1, CONFIG_TASK_CLOCK = 1 };

	if (event->has_encoding)
		return event->type == TYPE_SOFTWARE && event->config <= CONFIG_TASK_CLOCK ? "ns" : "count";

	/* With no period printed, the values are numbers of samples. */
	bool is_clock = strstr(event->name, "cpu-clock") || strstr(event->name, "task-clock") ||
			sm_is_waiting_name(event->name);
	return is_clock && !event->period_missing ? "ns" : "count";
}

struct sm_error *sm_profile_add_event(struct sm_profile *profile, struct sm_event event, uint32_t *index)
{
	if (profile->events.count == SM_MAX_EVENTS)
		return sm_error_new(SM_ERROR_LIMIT, "more than %d events, which is the limit", SM_MAX_EVENTS);
	if (!event.unit)
		event.unit = unit_of(&event);
	if (event.scale == 0)
		event.scale = 1;
	event.waiting = strcmp(event.unit, "ns") != 0		? SM_NOT_WAITING
			: !strcmp(event.name, SM_OFF_CPU_NAME)	? SM_BLOCKED
			: !strcmp(event.name, SM_RUNQUEUE_NAME) ? SM_READY
								: SM_NOT_WAITING;
	SM_TRY(sm_profile_keep(profile, &event.name));
	SM_TRY(sm_profile_keep(profile, &event.unit));
	*index = (uint32_t)profile->events.count;
	return sm_vec_push(&profile->events, event);
}

void sm_profile_drop_event(struct sm_profile *profile, uint32_t index)
{
	size_t kept = 0;

	memmove(profile->events.items + index, profile->events.items + index + 1,
		(--profile->events.count - index) * sizeof(*profile->events.items));
	sm_vec_each (cell, &profile->cells) {
		if (cell->event == index)
			continue;
		cell->event -= cell->event > index;
		profile->cells.items[kept++] = *cell;
	}
	profile->cells.count = kept;
}

uint32_t sm_profile_find_event(const struct sm_profile *profile, const char *name)
{
	for (uint32_t i = 0; i < profile->events.count; i++)
		if (!strcmp(profile->events.items[i].name, name))
			return i;
	return SM_NONE;
}

static struct sm_error *take_contents(struct sm_profile *profile, struct sm_tally *tally)
{
	if (!profile->cells.items) {
		profile->cells.items = SM_TAKE(tally->cells.items);
		profile->cells.count = tally->cells.count;
		profile->cells.capacity = tally->cells.capacity;
	}
	SM_TRY(sm_vec_reserve(&profile->cells, profile->cells.count + tally->cells.count));
	SM_TRY(sm_vec_reserve(&profile->transitions, profile->transitions.count + tally->transitions.count));
	sm_vec_each (cell, &tally->cells)
		SM_TRY(sm_vec_push(&profile->cells, *cell));
	sm_vec_each (transition, &tally->transitions)
		SM_TRY(sm_vec_push(&profile->transitions, *transition));
	sm_tally_clear(tally);
	return NULL;
}

struct sm_error *sm_profile_adopt(struct sm_profile *profile, struct sm_tally *tallies, size_t count)
{
	uint64_t first = UINT64_MAX, last = 0, samples = 0;

	for (struct sm_tally *tally = tallies; tally < tallies + count; tally++) {
		SM_TRY(sm_tally_flush(tally));
		samples += tally->timed_samples;
		if (tally->timed) {
			first = SM_MIN(first, tally->first_time);
			last = SM_MAX(last, tally->last_time);
		}
	}
	for (struct sm_tally *tally = tallies; tally < tallies + count; tally++) {
		if (first <= last) {
			tally->timed_samples = samples;
			SM_TRY(sm_tally_cover(tally, first, last));
			profile->start_time = sm_tally_settle(tally);
			profile->slice_ns = sm_tally_slice_ns(tally);
			profile->slices = (uint32_t)((last - profile->start_time) / profile->slice_ns + 1);
			profile->slices_per_block = 1U << (tally->block_shift - tally->slice_shift);
			profile->first_time = first;
			profile->duration_ns = last - first;
			sm_vec_each (cell, &tally->cells)
				cell->slice = SM_MIN(cell->slice, profile->slices - 1);
		}
		SM_TRY(take_contents(profile, tally));
	}
	return NULL;
}

struct sm_error *sm_profile_finish(struct sm_profile *profile)
{
	sm_vec_each (event, &profile->events)
		event->samples = event->total = 0;
	sm_vec_each (cell, &profile->cells) {
		struct sm_event *event = &profile->events.items[cell->event];

		event->samples += cell->samples;
		if (__builtin_add_overflow(event->total, cell->value, &event->total))
			return sm_error_new(SM_ERROR_LIMIT, "the values of %s add up to more than 64 bits",
					    event->name);
	}
	return NULL;
}

double sm_process_lifetime(const struct sm_process *process)
{
	return process->start && process->end >= process->start ? (double)(process->end - process->start) : NAN;
}

void sm_process_name(const struct sm_profile *profile, const struct sm_process *process, struct sm_buf *out)
{
	sm_string_id name = process->command ?: process->name;

	sm_buf_puts(out, name ? sm_profile_string(profile, name) : "[unknown]");
	if (process->pid >= 0)
		sm_buf_printf(out, " (%d)", process->pid);
}

void sm_profile_free(struct sm_profile *profile)
{
	if (!profile)
		return;
	sm_vec_clear(&profile->events);
	sm_intern_clear(&profile->strings);
	sm_intern_clear(&profile->frames);
	sm_intern_clear(&profile->tasks);
	sm_tree_free(profile->tree);
	sm_vec_clear(&profile->cells);
	sm_vec_clear(&profile->transitions);
	sm_vec_clear(&profile->processes);
	sm_vec_clear(&profile->branch_sums);
	sm_table_clear(&profile->extra);
	sm_table_clear(&profile->artifacts);
	sm_warnings_clear(&profile->warnings);
	free(profile);
}
