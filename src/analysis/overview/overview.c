#include "analysis/overview/overview.h"

#include <linux/perf_event.h>

#include "analysis/matcher.h"
#include "analysis/overview/idle.h"
#include "analysis/wait_error.h"
#include "base/memory.h"
#include "base/text.h"

#define TYPICAL_NS_A_SAMPLE 1e6 /* to rank threads by, where the event is no measure of time */

/* A node's group, and what the path down to it has. */
enum { GROUP = 0x1f, HAS_SCRIPT = 0x20, HAS_OWN = 0x40, HAS_USER = 0x80 };
_Static_assert((int)SM_MOST_PLACES < GROUP, "a byte holds a node's group");

struct maker {
	const struct sm_profile *profile;
	struct sm_overview *overview;
	struct sm_time_visitor visitor;
	double *factors; /* by event: from a stored value to an amount on a CPU; 0 unless it leads */
	double *cpu_ns;	 /* likewise, to a rough time */
	uint8_t *roles;
	uint32_t *hashes;
	struct sm_idleness idleness;
	struct sm_stack_sample running, waiting;
};

static void maker_clear(struct maker *maker)
{
	free(maker->factors);
	free(maker->cpu_ns);
	free(maker->roles);
	free(maker->hashes);
	sm_idleness_clear(&maker->idleness);
	sm_stack_sample_clear(&maker->running);
	sm_stack_sample_clear(&maker->waiting);
}

/* Samples of switches are there to give the waiting, and say nothing of time on a CPU. */
static bool can_lead(const struct sm_profile *profile, uint32_t event)
{
	const struct sm_event *each = &profile->events.items[event];
	bool is_of_switches =
		sm_starts_with(each->name, "sched:") || (each->has_encoding && each->type == PERF_TYPE_SOFTWARE &&
							 each->config == PERF_COUNT_SW_CONTEXT_SWITCHES);

	return !each->waiting && !(is_of_switches && sm_profile_find_event(profile, SM_OFF_CPU_NAME) != SM_NONE);
}

static uint32_t find_leader(const struct sm_profile *profile, uint32_t main_event)
{
	if (main_event < profile->events.count && can_lead(profile, main_event))
		return main_event;
	for (uint32_t event = 0; event < profile->events.count; event++)
		if (can_lead(profile, event))
			return event;
	return SM_NONE;
}

static double kernel_part(const struct sm_cpu_time *time)
{
	return time->kernel_ns ? (double)time->kernel_ns / ((double)time->kernel_ns + (double)time->user_ns) : 0;
}

/* Cycles, of every core type, become time by the run's mean frequency. */
static struct sm_error *find_factors(struct maker *maker)
{
	const struct sm_profile *profile = maker->profile;
	struct sm_overview *overview = maker->overview;
	const struct sm_event *events = profile->events.items, *leader = &events[overview->event];
	SM_AUTO_FREE uint32_t *cycles = calloc(profile->events.count, sizeof(*cycles));
	double counted = 0, ns = (double)profile->cpu_time.total_ns;
	bool is_cycles = false;
	size_t count = 0;

	SM_TRY_ALLOC(cycles);
	sm_error_free(sm_match_events(profile, "cycles", cycles, &count));
	for (size_t i = 0; i < count; i++)
		is_cycles |= cycles[i] == overview->event;
	if (!is_cycles) {
		cycles[0] = overview->event;
		count = 1;
	}
	for (size_t i = 0; i < count; i++)
		counted += events[cycles[i]].has_counted
				   ? (double)events[cycles[i]].counted.value * events[cycles[i]].scale
				   : 0;
	ns *= leader->exclude_kernel ? 1 - kernel_part(&profile->cpu_time) : 1;

	bool converts = is_cycles && ns > 0 && counted > 0 && !leader->exclude_user;
	overview->is_time = converts || !strcmp(leader->unit, "ns");
	overview->divides_time = overview->is_time || is_cycles;
	for (size_t i = 0; i < count; i++) {
		const struct sm_event *event = &events[cycles[i]];

		maker->factors[cycles[i]] = sm_event_real(event, 1) * event->scale * (converts ? ns / counted : 1);
		maker->cpu_ns[cycles[i]] = overview->is_time ? maker->factors[cycles[i]]
							     : TYPICAL_NS_A_SAMPLE * (double)event->samples /
								       (double)SM_MAX(event->total, 1);
	}
	return NULL;
}

struct sm_error *sm_running_time_factors(const struct sm_profile *profile, double *factors)
{
	enum { MOST_TRIED = 8 };
	SM_AUTO_FREE double *unused = calloc(profile->events.count + 1, sizeof(*unused));
	struct sm_overview overview = { 0 };
	struct maker maker = { profile, &overview, .factors = factors, .cpu_ns = unused };

	SM_TRY_ALLOC(unused);
	for (; overview.event < SM_MIN(profile->events.count, MOST_TRIED); overview.event++) {
		SM_TRY(can_lead(profile, overview.event) ? find_factors(&maker) : NULL);
		if (overview.is_time)
			return NULL;
		memset(factors, 0, profile->events.count * sizeof(*factors));
	}
	return NULL;
}

static uint64_t leaf_flags(const struct sm_profile *profile, const struct sm_cell *cell)
{
	return cell->node ? sm_profile_frame(profile, sm_tree_frame(profile->tree, cell->node))->flags : 0;
}

/* A clock goes on sampling a CPU that has nothing to do. Outside a PID namespace other threads have that id too. */
static bool is_running(const struct maker *maker, const struct sm_cell *cell)
{
	const struct sm_task *task = sm_profile_task(maker->profile, cell->task);

	return maker->factors[cell->event] > 0 && cell->value &&
	       !(!task->tid && maker->overview->is_time && leaf_flags(maker->profile, cell) & SM_FRAME_KERNEL);
}

static struct sm_error *visit(const struct maker *maker, const struct sm_cell *cell, double amount)
{
	return maker->visitor.take ? maker->visitor.take(maker->visitor.context, cell, amount) : NULL;
}

static struct sm_error *add_wait(struct maker *maker, const struct sm_cell *cell, double *counted, double *idle)
{
	struct sm_overview *overview = maker->overview;
	const struct sm_event *event = &maker->profile->events.items[cell->event];
	double amount = sm_event_real(event, cell->value);

	if (sm_idleness_is_idle(&maker->idleness, cell)) {
		overview->idle += amount;
		overview->idle_on[sm_idleness_cause(&maker->idleness, cell)] += amount;
		*idle += amount;
		return NULL;
	}
	*counted += amount;
	SM_TRY(visit(maker, cell, amount));
	if (event->waiting == SM_READY) {
		overview->ready += amount;
		return NULL;
	}
	overview->blocked += amount;
	overview->blocked_on[sm_idleness_cause(&maker->idleness, cell)] += amount;
	return sm_stack_sample_add(&maker->waiting, cell->node, maker->hashes[cell->node], cell->value);
}

static struct sm_error *divide(struct maker *maker)
{
	const struct sm_profile *profile = maker->profile;
	struct sm_overview *overview = maker->overview;
	SM_AUTO_FREE struct {
		double counted, idle;
	} *threads = calloc(maker->idleness.threads.count + 1, sizeof(*threads));
	SM_AUTO_FREE double *of_process = calloc(profile->processes.count + 1, sizeof(*of_process));

	SM_TRY_ALLOC(threads && of_process);
	sm_vec_each (cell, &profile->cells) {
		__auto_type thread = &threads[maker->idleness.thread_of_task[cell->task]];
		double amount = maker->factors[cell->event] * (double)cell->value;

		if (profile->events.items[cell->event].waiting && (overview->has_waiting || overview->has_ready))
			SM_TRY(add_wait(maker, cell, &thread->counted, &thread->idle));
		if (!is_running(maker, cell))
			continue;

		uint64_t flags = leaf_flags(profile, cell);
		double in_kernel = flags & SM_FRAME_KERNEL ? 1
				   : flags & SM_FRAME_UNSAMPLED && !profile->events.items[cell->event].exclude_kernel
					   ? kernel_part(&profile->cpu_time)
					   : 0;
		overview->kernel += in_kernel * amount;
		overview->user += (1 - in_kernel) * amount;
		thread->counted += maker->cpu_ns[cell->event] * (double)cell->value;
		of_process[sm_profile_task(profile, cell->task)->process] += amount;
		SM_TRY(visit(maker, cell, amount));
		SM_TRY(sm_stack_sample_add(&maker->running, cell->node, maker->hashes[cell->node], cell->value));
	}
	for (size_t i = 0; i < maker->idleness.threads.count; i++) {
		overview->idle_threads += threads[i].idle > threads[i].counted;
		overview->threads += threads[i].counted > 0 && threads[i].idle <= threads[i].counted;
	}
	for (uint32_t process = 1; process <= profile->processes.count; process++)
		if (of_process[process] > 0)
			SM_TRY(sm_vec_push(&overview->processes,
					   (struct sm_busy_process){ process, of_process[process] }));
	return NULL;
}

/* Without privilege, the kernel's time is what the whole has beyond the samples. */
static void settle_kernel(const struct maker *maker)
{
	const struct sm_profile *profile = maker->profile;
	struct sm_overview *overview = maker->overview;
	const struct sm_event *leader = &profile->events.items[overview->event];
	double total = (double)profile->cpu_time.total_ns;

	overview->knows_kernel = overview->kernel > 0 || (leader->has_encoding && !leader->exclude_kernel);
	if (leader->has_encoding && leader->type == PERF_TYPE_TRACEPOINT) /* which are all in the kernel */
		overview->knows_kernel = false;
	if (overview->knows_kernel || !leader->exclude_kernel || !overview->is_time || total <= 0 ||
	    profile->is_filtered)
		return;
	overview->knows_kernel = true;
	overview->kernel = overview->unplaced_kernel = !strcmp(leader->unit, "ns")
							       ? SM_MAX(total - overview->user, 0.0)
							       : total * kernel_part(&profile->cpu_time);
}

/* The same choice as that of sm_own_stack_of(), for all nodes in one pass from the root. */
static struct sm_error *group_nodes(const struct maker *maker, const bool *is_chosen, bool rolls_up)
{
	const struct sm_profile *profile = maker->profile;
	struct sm_overview *overview = maker->overview;
	uint32_t frames = sm_intern_count(&profile->frames), count = profile->tree->count;
	SM_AUTO_FREE uint8_t *of_frame = calloc(frames + 1, 1); /* GROUP where a stack goes on to its caller's */
	uint8_t *states = overview->groups.of_node = sm_calloc_table(count, 1);

	SM_TRY_ALLOC(of_frame && states);
	for (sm_frame_id id = 0; id < frames; id++) {
		sm_string_id name = sm_profile_frame(profile, id)->name;

		of_frame[id] = rolls_up && !is_chosen[name] ? GROUP : 0;
		for (size_t i = 0; is_chosen[name] && i < overview->running.count; i++)
			of_frame[id] = overview->running.items[i].function == name ? (uint8_t)(i + 1) : of_frame[id];
	}
	for (sm_node_id id = 1; id < count; id++) {
		sm_frame_id frame = sm_tree_frame(profile->tree, id);
		unsigned state = states[sm_tree_parent(profile->tree, id)], role = maker->roles[frame],
			 group = of_frame[frame];

		if (role == SM_ROLE_SCRIPT || (role == SM_ROLE_NATIVE && !(state & HAS_SCRIPT))) {
			group = group != GROUP ? group : state & HAS_OWN ? state & GROUP : 0;
			state = (state & ~GROUP) | group | HAS_OWN | (role == SM_ROLE_SCRIPT ? HAS_SCRIPT : 0);
		} else if (role && !(state & HAS_OWN) && (role != SM_ROLE_KERNEL || !(state & HAS_USER))) {
			group = group != GROUP ? group : role == SM_ROLE_KERNEL || state & HAS_USER ? state & GROUP : 0;
			state = group | (role != SM_ROLE_KERNEL ? HAS_USER : 0);
		}
		states[id] = (uint8_t)state;
	}
	for (sm_node_id id = 1; id < count; id++)
		states[id] &= GROUP;
	return NULL;
}

static struct sm_error *place_running(struct maker *maker)
{
	const struct sm_profile *profile = maker->profile;
	struct sm_overview *overview = maker->overview;
	SM_AUTO_FREE bool *is_chosen = calloc(sm_intern_count(&profile->strings), sizeof(bool));
	bool rolls_up;

	SM_TRY_ALLOC(is_chosen);
	SM_TRY(sm_stack_sample_draw(&maker->running, profile, maker->roles));
	SM_TRY(sm_hot_places_choose(&maker->running, profile, is_chosen, &rolls_up, &overview->running));
	SM_TRY(group_nodes(maker, is_chosen, rolls_up));
	SM_TRY(sm_vec_push(&overview->group_names, "[the rest]"));
	sm_vec_each (place, &overview->running) {
		SM_TRY(sm_vec_push(&overview->group_names, sm_profile_string(profile, place->function)));
		SM_TRY(sm_place_describe(&maker->running, profile, rolls_up ? is_chosen : NULL, place));
		place->amount = 0;
	}
	overview->groups.names = overview->group_names;
	sm_vec_each (cell, &profile->cells) {
		unsigned group = overview->groups.of_node[cell->node];

		if (group && is_running(maker, cell))
			overview->running.items[group - 1].amount += maker->factors[cell->event] * (double)cell->value;
	}
	sm_hot_places_sort(&overview->running, profile);
	return NULL;
}

static struct sm_error *find_waiting_place(struct maker *maker, struct sm_map *places, sm_node_id node, uint64_t *found)
{
	SM_SCOPED(sm_own_stack) own = { 0 };
	uint64_t *place;

	SM_TRY(sm_own_stack_of(maker->profile, maker->roles, node, &own));

	sm_string_id function = own.functions.count ? own.functions.items[0] : 0;
	SM_TRY(sm_map_slot(places, sm_key(function, own.cause), &place));
	if (!*place) {
		SM_TRY(sm_vec_push(&maker->overview->waiting, (struct sm_place){ function, own.cause }));
		*place = maker->overview->waiting.count;
	}
	*found = *place;
	return NULL;
}

static bool is_shown_waiting(const struct maker *maker, const struct sm_cell *cell)
{
	return maker->profile->events.items[cell->event].waiting == SM_BLOCKED &&
	       !sm_idleness_is_idle(&maker->idleness, cell);
}

/* @of_node has each node's place as it was numbered before they were sorted, which @places gives for their names. */
static struct sm_error *find_errors(struct maker *maker, const struct sm_map *of_node, const struct sm_map *places)
{
	SM_SCOPED(sm_wait_error) error = { 0 };

	SM_TRY(sm_wait_error_init(&error, maker->profile));
	sm_vec_each (place, &maker->overview->waiting) {
		uint64_t number = sm_map_get(places, sm_key(place->function, place->cause), 0);

		sm_vec_each (cell, &maker->profile->cells)
			if (cell->event == error.event && sm_map_get(of_node, cell->node, 0) == number &&
			    is_shown_waiting(maker, cell))
				sm_wait_error_add(&error, cell);
		place->error = sm_wait_error_take(&error);
	}
	return NULL;
}

static struct sm_error *place_waiting(struct maker *maker)
{
	const struct sm_profile *profile = maker->profile;
	sm_hot_places *waiting = &maker->overview->waiting;
	SM_SCOPED(sm_map) of_node = { 0 };
	SM_SCOPED(sm_map) places = { 0 };
	uint64_t *found;

	sm_vec_each (cell, &profile->cells) {
		if (!is_shown_waiting(maker, cell))
			continue;
		SM_TRY(sm_map_slot(&of_node, cell->node, &found));
		if (!*found)
			SM_TRY(find_waiting_place(maker, &places, cell->node, found));
		waiting->items[*found - 1].amount += sm_event_real(&profile->events.items[cell->event], cell->value);
	}
	sm_hot_places_sort(waiting, profile);
	waiting->count = SM_MIN(waiting->count, SM_MOST_PLACES);
	SM_TRY(sm_stack_sample_draw(&maker->waiting, profile, maker->roles));
	sm_vec_each (place, waiting)
		SM_TRY(sm_place_describe(&maker->waiting, profile, NULL, place));
	return find_errors(maker, &of_node, &places);
}

static int busiest_first(const void *a, const void *b)
{
	const struct sm_busy_process *x = a, *y = b;

	return SM_COMPARE(y->amount, x->amount) ?: SM_COMPARE(x->process, y->process);
}

struct sm_error *sm_overview_new(const struct sm_profile *profile, uint32_t main_event, struct sm_time_visitor visitor,
				 struct sm_overview **out)
{
	SM_AUTO(sm_overview) *overview = calloc(1, sizeof(*overview));
	SM_SCOPED(maker) maker = { profile, overview, visitor, calloc(profile->events.count + 1, sizeof(double)),
				   calloc(profile->events.count + 1, sizeof(double)) };

	SM_TRY_ALLOC(overview && maker.factors && maker.cpu_ns);
	overview->event = find_leader(profile, main_event);
	sm_vec_each (event, &profile->events) {
		/* In a sum of files of which only some have it, it divides no whole. */
		if (overview->event != SM_NONE && event->inputs < profile->events.items[overview->event].inputs)
			continue;
		overview->has_waiting |= event->waiting == SM_BLOCKED;
		overview->has_ready |= event->waiting == SM_READY;
	}
	if (overview->event != SM_NONE)
		SM_TRY(find_factors(&maker));
	SM_TRY(sm_roles_find(profile, &maker.roles));
	SM_TRY(sm_hash_paths(profile, &maker.hashes));
	SM_TRY(sm_idleness_init(&maker.idleness, profile, maker.cpu_ns));
	SM_TRY(divide(&maker));
	free(SM_TAKE(maker.hashes));
	if (overview->event != SM_NONE)
		settle_kernel(&maker);
	sm_vec_sort(&overview->processes, busiest_first);
	SM_TRY(place_running(&maker));
	if (overview->has_waiting)
		SM_TRY(place_waiting(&maker));
	*out = SM_TAKE(overview);
	return NULL;
}

void sm_overview_free(struct sm_overview *overview)
{
	if (!overview)
		return;
	sm_vec_clear(&overview->running);
	sm_vec_clear(&overview->waiting);
	sm_vec_clear(&overview->processes);
	sm_vec_clear(&overview->group_names);
	free(overview->groups.of_node);
	free(overview);
}
