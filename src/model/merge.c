#include "model/merge.h"

#include "base/text.h"

/* For each string, frame, task, node and event of the source, its number in the sum. */
struct renumbering {
	uint32_t *strings, *frames, *tasks, *nodes, *events;
	uint64_t *factors; /* by event: what brings its values to the sum's decimals */
	uint16_t *groups;  /* by event */
};

static void renumbering_clear(struct renumbering *to)
{
	free(to->strings);
	free(to->frames);
	free(to->tasks);
	free(to->nodes);
	free(to->events);
	free(to->factors);
	free(to->groups);
}

static struct sm_error *too_large(const struct sm_event *event)
{
	return sm_error_new(SM_ERROR_LIMIT, "the values of %s add up to more than 64 bits", event->name);
}

static struct sm_error *merge_names(struct sm_profile *into, const struct sm_profile *from, const char *name,
				    struct renumbering *to)
{
	for (uint32_t id = 0; id < sm_intern_count(&from->strings); id++)
		SM_TRY(sm_profile_intern(into, sm_profile_string(from, id), from->strings.entries.items[id].size,
					 &to->strings[id]));
	for (uint32_t id = 0; id < sm_intern_count(&from->frames); id++) {
		struct sm_frame frame = *sm_profile_frame(from, id);

		frame.name = to->strings[frame.name];
		frame.module = to->strings[frame.module];
		frame.file = to->strings[frame.file];
		SM_TRY(sm_profile_copy_build(into, from, frame.flags & SM_FRAME_BY_ADDRESS ? name : NULL, &frame));
		SM_TRY(sm_profile_add_frame(into, frame, &to->frames[id]));
	}
	for (uint32_t id = 0; id < sm_intern_count(&from->tasks); id++) {
		struct sm_task task = *sm_profile_task(from, id);

		task.name = to->strings[task.name];
		task.process += task.process ? (uint32_t)into->processes.count : 0;
		SM_TRY(sm_profile_add_task(into, task, &to->tasks[id]));
	}
	sm_vec_each (process, &from->processes)
		SM_TRY(sm_vec_push(&into->processes,
				   (struct sm_process){ process->pid, to->strings[process->name],
							to->strings[process->command], process->start, process->end }));
	for (sm_node_id id = 1; id < from->tree->count; id++)
		SM_TRY(sm_tree_child(into->tree, to->nodes[sm_tree_parent(from->tree, id)],
				     to->frames[sm_tree_frame(from->tree, id)], &to->nodes[id]));
	return NULL;
}

static struct sm_error *add_decimal(struct sm_profile *profile, uint32_t index)
{
	struct sm_event *event = &profile->events.items[index];

	event->decimals++;
	if (__builtin_mul_overflow(event->total, 10, &event->total))
		return too_large(event);
	sm_vec_each (cell, &profile->cells)
		cell->value *= cell->event == index ? 10 : 1;
	return NULL;
}

static struct sm_error *add_to_event(struct sm_profile *into, uint32_t index, const struct sm_event *part,
				     uint64_t *factor)
{
	struct sm_event *sum = &into->events.items[index];
	uint64_t total;

	if (strcmp(sum->unit, part->unit) != 0)
		return sm_error_new(SM_ERROR_USAGE, "its %s is in %s and cannot be added to earlier ones in %s",
				    part->name, part->unit, sum->unit);
	while (sum->decimals < part->decimals)
		SM_TRY(add_decimal(into, index));
	for (unsigned i = part->decimals; i < sum->decimals; i++)
		*factor *= 10;
	if (__builtin_mul_overflow(part->total, *factor, &total) ||
	    __builtin_add_overflow(sum->total, total, &sum->total))
		return too_large(sum);
	if (sum->scale != part->scale && sum->total)
		sum->scale += (part->scale - sum->scale) * (double)total / (double)sum->total;

	/* Of two ways to weigh, the one that claims less holds for the sum. */
	if (sum->weight != part->weight && part->samples)
		sum->weight = sum->weight >= SM_WEIGHT_SUMMED || part->weight >= SM_WEIGHT_SUMMED ? SM_WEIGHT_SUMMED
												  : SM_WEIGHT_DELTA;
	sum->wait_grain = SM_MAX(sum->wait_grain, part->wait_grain);
	sum->has_accesses |= part->has_accesses;
	sum->period_missing |= part->period_missing;
	sum->follows_phases |= part->follows_phases;
	sum->has_counted &= part->has_counted;
	sum->counted.value += part->counted.value;
	sum->counted.enabled += part->counted.enabled;
	sum->counted.running += part->counted.running;
	return NULL;
}

static bool is_increase_of(const char *name, const char *whole)
{
	return sm_starts_with(name, whole) && !strcmp(name + strlen(whole), SM_INCREASE);
}

/* Where only some inputs have stacks that fell, all that the others have is an increase. */
static struct sm_error *find_sum(struct sm_profile *into, const struct sm_profile *from, const char *name,
				 uint32_t *index)
{
	*index = sm_profile_find_event(into, name);
	for (uint32_t i = 0; *index == SM_NONE && i < into->events.count; i++) {
		struct sm_event *sum = &into->events.items[i];
		bool renames = is_increase_of(name, sum->name);

		if ((!renames && !is_increase_of(sum->name, name)) || sm_profile_find_event(from, sum->name) != SM_NONE)
			continue;
		*index = i;
		if (renames) {
			sum->name = name;
			SM_TRY(sm_profile_keep(into, &sum->name));
		}
	}
	return NULL;
}

/* A group is renamed after the first of its events in the sum. */
static struct sm_error *merge_events(struct sm_profile *into, const struct sm_profile *from, struct renumbering *to)
{
	for (uint32_t i = 0; i < from->events.count; i++) {
		const struct sm_event *part = &from->events.items[i];
		uint32_t first = 0;

		to->factors[i] = 1;
		SM_TRY(find_sum(into, from, part->name, &to->events[i]));

		bool is_new = to->events[i] == SM_NONE;
		if (is_new)
			SM_TRY(sm_profile_add_event(into, *part, &to->events[i]));

		struct sm_event *sum = &into->events.items[to->events[i]];
		while (first < i && (from->events.items[first].weight != SM_WEIGHT_DELTA ||
				     from->events.items[first].group != part->group))
			first++;
		if (is_new || sum->weight != SM_WEIGHT_DELTA)
			sum->group = first < i ? to->groups[first] : (uint16_t)to->events[i];
		to->groups[i] = sum->group;
		sum->inputs = is_new ? 1 : sum->inputs + 1;
		if (!is_new)
			SM_TRY(add_to_event(into, to->events[i], part, &to->factors[i]));
	}
	return NULL;
}

static struct sm_error *merge_cells(struct sm_profile *into, const struct sm_profile *from,
				    const struct renumbering *to, size_t count)
{
	uint32_t blocks = (from->slices + from->slices_per_block - 1) / from->slices_per_block;

	/*
	 * Blocks are laid out first, so that a timeline's finer slices leave the intervals as they are. An event's runs
	 * follow each other, while events that were recorded in separate runs lie side by side.
	 */
	sm_vec_each (cell, &from->cells) {
		size_t index = into->events.items[to->events[cell->event]].inputs - 1;
		size_t block = cell->slice / from->slices_per_block;

		if (count != SM_KEEP_BLOCKS)
			block = (index * SM_MAX_BLOCKS + (blocks ? block * SM_MAX_BLOCKS / blocks : 0)) / count;
		SM_TRY(sm_vec_push(&into->cells,
				   (struct sm_cell){ to->nodes[cell->node], to->tasks[cell->task],
						     to->events[cell->event], (uint32_t)block, cell->samples,
						     cell->value * to->factors[cell->event] }));
	}
	sm_vec_each (transition, &from->transitions) {
		uint32_t event = 0;

		while (event + 1 < from->events.count && (from->events.items[event].weight != SM_WEIGHT_DELTA ||
							  from->events.items[event].group != transition->group))
			event++;
		SM_TRY(sm_vec_push(&into->transitions, (struct sm_transition){ to->nodes[transition->node],
									       to->nodes[transition->from_node],
									       to->tasks[transition->task],
									       to->tasks[transition->from_task],
									       to->groups[event], transition->count }));
	}
	into->slices = SM_MAX(into->slices, blocks && count != SM_KEEP_BLOCKS ? SM_MAX_BLOCKS : blocks);
	into->duration_ns += from->duration_ns;
	return NULL;
}

/* What the inputs do not agree on is unknown. */
static struct sm_error *merge_origin(struct sm_profile *into, const struct sm_profile *from, bool is_first)
{
	struct sm_origin *sum = &into->origin, part = from->origin;
	const char **sum_texts[] = { &sum->hostname,  &sum->kernel,  &sum->arch,  &sum->cpuid,
				     &sum->cpu_model, &sum->command, &sum->target };
	const char *part_texts[] = { part.hostname,  part.kernel,  part.arch,  part.cpuid,
				     part.cpu_model, part.command, part.target };
	uint32_t *sum_numbers[] = {
		&sum->cpus, &sum->cpus_online, &sum->cores, &sum->dies, &sum->packages, &sum->slots
	};
	uint32_t part_numbers[] = { part.cpus, part.cpus_online, part.cores, part.dies, part.packages, part.slots };

	if (is_first) {
		*sum = part;
		into->format = from->format;
		into->data_rows = from->data_rows;
		into->has_call_paths = false;
		into->was_checked = true;
	}
	for (size_t i = 0; i < SM_COUNT(sum_texts); i++) {
		if (!*sum_texts[i] || !part_texts[i] || strcmp(*sum_texts[i], part_texts[i]) != 0)
			*sum_texts[i] = NULL;
		SM_TRY(sm_profile_keep(into, sum_texts[i]));
	}
	for (size_t i = 0; i < SM_COUNT(sum_numbers); i++)
		if (*sum_numbers[i] != part_numbers[i])
			*sum_numbers[i] = 0;
	sum->tsc_hz = sum->tsc_hz == part.tsc_hz ? part.tsc_hz : 0;
	sum->system_wide &= part.system_wide;
	into->has_call_paths |= from->has_call_paths;
	into->was_checked &= from->was_checked;
	into->paths_are_traced |= from->paths_are_traced;
	return NULL;
}

/* A sum of which a part is unknown is unknown. */
static void merge_times(struct sm_profile *into, const struct sm_profile *from, bool is_first)
{
	struct sm_cpu_time *sum = &into->cpu_time, part = from->cpu_time;

	into->elapsed_ns = from->elapsed_ns && (is_first || into->elapsed_ns) ? into->elapsed_ns + from->elapsed_ns : 0;
	if (part.total_ns && (is_first || sum->total_ns))
		*sum = (struct sm_cpu_time){ sum->total_ns + part.total_ns, sum->user_ns + part.user_ns,
					     sum->kernel_ns + part.kernel_ns };
	else
		*sum = (struct sm_cpu_time){ 0 };
	into->is_filtered |= from->is_filtered;
}

struct sm_error *sm_profile_merge_table(struct sm_profile *profile, struct sm_table *into, const struct sm_table *from)
{
	SM_TRY(sm_table_merge(into, from));
	sm_vec_each (column, &into->columns)
		SM_TRY(sm_profile_keep(profile, &column->name));
	return NULL;
}

struct sm_error *sm_profile_merge(struct sm_profile *into, const struct sm_profile *from, const char *name,
				  size_t index, size_t count)
{
	SM_SCOPED(renumbering) to = {
		.strings = calloc(sm_intern_count(&from->strings), sizeof(uint32_t)),
		.frames = calloc(sm_intern_count(&from->frames) + 1, sizeof(uint32_t)),
		.tasks = calloc(sm_intern_count(&from->tasks) + 1, sizeof(uint32_t)),
		.nodes = calloc(from->tree->count, sizeof(uint32_t)),
		.events = calloc(from->events.count + 1, sizeof(uint32_t)),
		.factors = calloc(from->events.count + 1, sizeof(uint64_t)),
		.groups = calloc(from->events.count + 1, sizeof(uint16_t)),
	};

	SM_TRY_ALLOC(to.strings && to.frames && to.tasks && to.nodes && to.events && to.factors && to.groups);
	SM_TRY(merge_origin(into, from, !index));
	merge_times(into, from, !index);
	SM_TRY(merge_names(into, from, name, &to));
	SM_TRY(merge_events(into, from, &to));
	SM_TRY(merge_cells(into, from, &to, count));
	/* The tables belong to the first event; another counter's would mix units and count invocations twice. */
	if (from->events.count && !to.events[0]) {
		SM_TRY(sm_profile_merge_table(into, &into->extra, &from->extra));
		SM_TRY(sm_profile_merge_table(into, &into->artifacts, &from->artifacts));
	}
	sm_vec_each (text, &from->warnings.texts) {
		bool is_named = !strncmp(*text, name, strlen(name));

		SM_TRY(sm_warn(&into->warnings, "%s%s%s", is_named ? "" : name, is_named ? "" : ": ", *text));
	}
	return NULL;
}
