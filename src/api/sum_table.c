#include "api/sum_table.h"

#include "pprof/notes.h"

_Static_assert(SM_SUM_BLOCKS == SM_MAX_BLOCKS, "the public header holds this number");

typedef SM_VEC(sm_string_id) string_ids;

/* A name nearly always comes with the same module and flags, which saves looking its frame up again. */
struct latest_frame {
	uint32_t module;
	uint8_t flags;
	bool exists;
	sm_frame_id id;
};

struct table_reader {
	const struct sm_sum_table *table;
	struct sm_profile *profile;
	string_ids names, modules, threads; /* by place in the table's lists */
	struct latest_frame *latest;	    /* by place in `names` */
	sm_node_id root;
	size_t next_frame;
	SM_VEC(sm_frame_id) path;
	SM_VEC(sm_node_id) nodes;
};

static void table_reader_clear(struct table_reader *reader)
{
	sm_vec_clear(&reader->names);
	sm_vec_clear(&reader->modules);
	sm_vec_clear(&reader->threads);
	free(reader->latest);
	sm_vec_clear(&reader->path);
	sm_vec_clear(&reader->nodes);
}

static struct sm_error *check_index(const char *what, size_t index, size_t count)
{
	return index < count ? NULL : sm_error_new(SM_ERROR_USAGE, "it has no %s %zu", what, index);
}

static struct sm_error *intern_list(struct sm_profile *profile, const char *const *list, string_ids *ids)
{
	for (sm_string_id id; list && *list; list++) {
		SM_TRY(sm_profile_intern(profile, *list, strlen(*list), &id));
		SM_TRY(sm_vec_push(ids, id));
	}
	return NULL;
}

static struct sm_error *add_root(struct sm_profile *profile, const char *name, uint64_t flags, sm_node_id *node)
{
	sm_frame_id frame;

	SM_TRY(sm_profile_add_named_frame(profile, name, flags, &frame));
	return sm_tree_child(profile->tree, SM_ROOT, frame, node);
}

static struct sm_error *add_task(struct sm_profile *profile, sm_string_id name, uint32_t *task)
{
	return sm_profile_add_task(profile, (struct sm_task){ .pid = -1, .tid = -1, .cpu = -1, .name = name }, task);
}

static struct sm_error *take_frame(struct table_reader *reader, sm_frame_id *id)
{
	const struct sm_sum_table *table = reader->table;
	size_t at = reader->next_frame++;

	SM_TRY(check_index("frame", at, table->frame_count));

	uint32_t name = table->frame_names[at], module = table->frame_modules[at];
	SM_TRY(check_index("name", name, reader->names.count));
	SM_TRY(check_index("module", module, reader->modules.count));

	struct latest_frame *latest = &reader->latest[name];
	if (!latest->exists || latest->module != module || latest->flags != table->frame_flags[at]) {
		*latest = (struct latest_frame){ module, table->frame_flags[at], .exists = true };
		SM_TRY(sm_profile_add_frame(reader->profile,
					    (struct sm_frame){ .name = reader->names.items[name],
							       .module = reader->modules.items[module],
							       .flags = latest->flags },
					    &latest->id));
	}
	*id = latest->id;
	return NULL;
}

static struct sm_error *take_path(struct table_reader *reader, size_t depth, sm_node_id *node)
{
	if (depth > SM_MAX_DEPTH)
		return sm_error_new(SM_ERROR_LIMIT, "it has a path deeper than the limit of %d", SM_MAX_DEPTH);
	SM_TRY(sm_vec_resize(&reader->path, depth));
	SM_TRY(sm_vec_resize(&reader->nodes, depth));
	sm_vec_each (frame, &reader->path)
		SM_TRY(take_frame(reader, frame));
	SM_TRY(sm_tree_descend(reader->profile->tree, reader->root, reader->path.items, depth, reader->nodes.items));
	*node = depth ? sm_vec_last(&reader->nodes) : reader->root;
	return NULL;
}

/* The name of the thread whose path was just taken. */
static sm_string_id latest_thread(const struct table_reader *reader)
{
	size_t first = reader->next_frame - reader->path.count;
	bool is_named = reader->path.count && reader->table->frame_flags[first] & SM_FRAME_THREAD;
	size_t name = is_named ? reader->table->frame_names[first] : reader->names.count;
	const string_ids *list = reader->threads.count ? &reader->threads : &reader->names;

	return name < list->count ? list->items[name] : 0;
}

/* Row N becomes cell N. */
static struct sm_error *add_row(struct table_reader *reader, size_t row)
{
	const struct sm_sum_table *table = reader->table;
	struct sm_cell cell = { .event = table->row_events[row],
				.slice = table->block ? (uint32_t)table->block - 1 : 0,
				.samples = table->row_samples[row],
				.value = table->row_values[row] };

	SM_TRY(check_index("event", cell.event, reader->profile->events.count));
	SM_TRY(take_path(reader, table->row_depths[row], &cell.node));
	SM_TRY(add_task(reader->profile, latest_thread(reader), &cell.task));
	return sm_vec_push(&reader->profile->cells, cell);
}

static struct sm_error *add_transition(struct sm_profile *profile, uint32_t row, uint32_t source, uint64_t count)
{
	struct sm_cell from = { 0 };

	SM_TRY(check_index("row", row, profile->cells.count));
	if (source < profile->cells.count) {
		from = profile->cells.items[source];
	} else {
		SM_TRY(add_root(profile, "[unknown]", 0, &from.node));
		SM_TRY(add_task(profile, 0, &from.task));
	}

	struct sm_cell to = profile->cells.items[row];
	return sm_vec_push(&profile->transitions,
			   (struct sm_transition){ to.node, from.node, to.task, from.task,
						   profile->events.items[to.event].group, count });
}

struct sm_error *sm_sum_table_read(const struct sm_sum_table *table, struct sm_profile *profile)
{
	SM_SCOPED(table_reader) reader = { .table = table, .profile = profile, .root = SM_ROOT };

	if (!table->description)
		return sm_error_new(SM_ERROR_USAGE, "it has no description");
	if (table->block > SM_SUM_BLOCKS)
		return sm_error_new(SM_ERROR_USAGE, "its block is above %d", SM_SUM_BLOCKS);
	SM_TRY(sm_pprof_read_notes(table->description, profile));
	profile->slices = (uint32_t)table->block;
	SM_TRY(intern_list(profile, table->names, &reader.names));
	SM_TRY(intern_list(profile, table->modules, &reader.modules));
	SM_TRY(intern_list(profile, table->threads, &reader.threads));
	if (reader.threads.count && reader.threads.count != reader.names.count + 1)
		return sm_error_new(SM_ERROR_USAGE, "its list of threads must be one longer than that of names");
	SM_TRY_ALLOC(reader.latest = calloc(reader.names.count + 1, sizeof(*reader.latest)));
	if (table->root)
		SM_TRY(add_root(profile, table->root, SM_FRAME_GROUP, &reader.root));
	for (size_t row = 0; row < table->row_count; row++)
		SM_TRY(add_row(&reader, row));
	for (size_t i = 0; i < table->transition_count; i++)
		SM_TRY(add_transition(profile, table->transition_rows[i], table->transition_sources[i],
				      table->transition_counts[i]));
	return sm_profile_finish(profile);
}
