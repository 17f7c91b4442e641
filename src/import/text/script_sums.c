#include "import/text/script_sums.h"

/* Transitions cost memory, so past this many samples they are kept only for events that seem to lead a group. */
#define SAMPLES_OF_DOUBT 4096

/*
 * A group prints one block for each counter that moved, all with one time and stack. Events that sample on their own
 * coincide too, but not nearly always, or else with one fixed period.
 */
struct sm_script_event {
	uint64_t samples, without_period;
	uint32_t leader;    /* the event that it first followed, or SM_NONE */
	uint64_t following; /* its samples that followed that one */
	uint64_t first_period;
	bool period_varies;
	uint32_t members; /* events that seem to follow it */
	bool is_member;
};

static bool seems_member(const struct sm_script_sums *sums, const struct sm_script_event *event)
{
	return event->leader != SM_NONE && event->following * 10 >= event->samples * 9 && !event->without_period &&
	       (event->period_varies || sums->events.items[event->leader].period_varies);
}

static struct sm_error *find_event(struct sm_script_sums *sums, struct sm_slice name, uint32_t *index)
{
	if (sm_slice_empty(name)) {
		name = sm_slice_of(SM_UNNAMED_EVENT, strlen(SM_UNNAMED_EVENT));
		sums->has_unnamed = true;
	}
	SM_TRY(sm_intern(&sums->event_names, name.at, sm_slice_size(name), index));
	if (*index == SM_MAX_EVENTS)
		return sm_error_new(SM_ERROR_LIMIT, "more than %d events, which is the limit", SM_MAX_EVENTS);
	if (*index == sums->events.count)
		SM_TRY(sm_vec_push(&sums->events, (struct sm_script_event){ .leader = SM_NONE }));
	return NULL;
}

static struct sm_error *find_task(struct sm_script_sums *sums, const struct sm_script_header *header, uint32_t *id)
{
	struct sm_task task = { header->pid, header->tid, sums->reading->opts->by_cpu ? header->cpu : -1 };
	uint32_t key;

	SM_TRY(sm_intern(&sums->thread_names, header->comm.at, sm_slice_size(header->comm), &task.name));
	SM_TRY(sm_intern(&sums->task_keys, &task, sizeof(task), &key));
	if (key < sums->tasks.count) {
		*id = sums->tasks.items[key];
		return NULL;
	}

	SM_LOCK(sums->profile_lock);
	SM_TRY(sm_profile_intern(sums->reading->profile, header->comm.at, sm_slice_size(header->comm), &task.name));
	SM_TRY(sm_profile_add_task(sums->reading->profile, task, id));
	return sm_vec_push(&sums->tasks, *id);
}

static struct sm_error *note_transition(struct sm_script_sums *sums, const struct sm_cell *cell, int32_t tid)
{
	uint64_t *last;

	if (!sums->events.items[cell->event].members && sums->samples > SAMPLES_OF_DOUBT)
		return NULL;
	SM_TRY(sm_map_slot(&sums->last_places, sm_key(cell->event, (uint32_t)tid), &last));

	struct sm_transition transition = { .node = cell->node,
					    .from_node = (uint32_t)(*last >> 32),
					    .task = cell->task,
					    .from_task = (uint32_t)*last,
					    .group = cell->event + 1,
					    .count = 1 };
	*last = sm_key(cell->node, cell->task);
	return transition.from_node == SM_ROOT ? NULL : sm_tally_add_transition(&sums->tally, transition);
}

static struct sm_error *follow_groups(struct sm_script_sums *sums, const struct sm_cell *cell,
				      const struct sm_script_header *header)
{
	struct sm_script_event *event = &sums->events.items[cell->event];
	bool follows = header->fields & SM_FIELD_TIME && header->time == sums->burst.time &&
		       cell->node == sums->burst.node && cell->task == sums->burst.task &&
		       cell->event != sums->burst.leader && cell->event != sums->burst.latest;

	if (!event->samples++)
		event->first_period = cell->value;
	event->period_varies |= cell->value != event->first_period;
	event->without_period += !header->has_period;
	sums->samples++;
	sums->burst.latest = cell->event;
	if (follows && event->leader == SM_NONE)
		event->leader = sums->burst.leader;
	event->following += follows && event->leader == sums->burst.leader;
	if (event->is_member != seems_member(sums, event)) {
		event->is_member = !event->is_member;
		sums->events.items[event->leader].members += event->is_member ? 1 : -1;
	}
	if (follows)
		return NULL;
	sums->burst.time = header->time;
	sums->burst.node = cell->node;
	sums->burst.task = cell->task;
	sums->burst.leader = cell->event;
	return note_transition(sums, cell, header->tid);
}

struct sm_error *sm_script_sums_add(struct sm_script_sums *sums, const struct sm_script_sample *sample)
{
	const struct sm_script_header *header = &sample->header;
	struct sm_cell cell = { .node = sample->node, .samples = 1, .value = header->has_period ? header->period : 1 };

	SM_TRY(find_event(sums, header->event, &cell.event));
	if (sample->is_filtered_out) {
		sums->reading->filtered_out++;
		return NULL;
	}
	SM_TRY(find_task(sums, header, &cell.task));
	SM_TRY(follow_groups(sums, &cell, header));
	if (header->fields & SM_FIELD_TIME)
		return sm_tally_add_at(&sums->tally, cell, header->time);
	return sm_tally_add(&sums->tally, cell);
}

static struct sm_error *add_event(struct sm_script_sums *sums, uint32_t index)
{
	const struct sm_script_event *found = &sums->events.items[index];
	struct sm_profile *profile = sums->reading->profile;
	struct sm_event event = { .name = sm_intern_get(&sums->event_names, index),
				  .period_missing = found->without_period };

	if (found->is_member || found->members) {
		event.weight = SM_WEIGHT_DELTA;
		event.group = (uint16_t)((found->is_member ? found->leader : index) + 1);
	}
	return sm_profile_add_event(profile, event, &index);
}

static struct sm_error *warn_of_gaps(const struct sm_script_sums *sums)
{
	struct sm_profile *profile = sums->reading->profile;
	const char *name = sums->reading->input->name;
	SM_SCOPED(sm_buf) missing = { 0 };

	sm_vec_each (event, &profile->events)
		if (event->period_missing)
			sm_buf_printf(&missing, "%s%s", missing.size ? ", " : "", event->name);
	SM_TRY(sm_buf_check(&missing));
	if (missing.size)
		SM_TRY(sm_warn(&profile->warnings,
			       "%s: no period is printed for %s, so each sample counts 1 and ratios between events may "
			       "be wrong. Read the perf.data itself, or print it with 'perf script -F +period'.",
			       name, missing.data));
	if (sums->has_unnamed)
		SM_TRY(sm_warn(&profile->warnings,
			       "%s: the samples name no event, so all are added up as \"" SM_UNNAMED_EVENT
			       "\". If several events were recorded, print them with 'perf script -F +event'.",
			       name));
	return NULL;
}

struct sm_error *sm_script_sums_finish(struct sm_script_sums *sums)
{
	size_t kept = 0;

	for (uint32_t index = 0; index < sums->events.count; index++)
		SM_TRY(add_event(sums, index));
	sm_vec_each (transition, &sums->tally.transitions)
		if (sums->events.items[transition->group - 1].members)
			sums->tally.transitions.items[kept++] = *transition;
	sums->tally.transitions.count = kept;
	SM_TRY(sm_profile_adopt(sums->reading->profile, &sums->tally, 1));
	return warn_of_gaps(sums);
}

void sm_script_sums_clear(struct sm_script_sums *sums)
{
	sm_tally_clear(&sums->tally);
	sm_intern_clear(&sums->thread_names);
	sm_intern_clear(&sums->task_keys);
	sm_vec_clear(&sums->tasks);
	sm_intern_clear(&sums->event_names);
	sm_vec_clear(&sums->events);
	sm_map_clear(&sums->last_places);
}
