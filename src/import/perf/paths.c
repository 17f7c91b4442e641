#include "import/perf/paths.h"

#include "base/bytes.h"

struct owner_key {
	const char *name;
	int32_t pid, tid;
	int32_t cpu, is_starting;
};

/* Neighbouring samples share most of their stack, so the last one's nodes are kept, outermost first. */
struct trail {
	struct sm_stack *stack;
	sm_node_id base;			    /* what its outermost frame hangs from */
	const struct sm_space *spaces[2];	    /* the user's and the kernel's */
	uint32_t frames_through[SM_STACK_CAPACITY]; /* of the addresses up to each */
	SM_VEC(sm_frame_id) frames;
	SM_VEC(sm_node_id) nodes;
};

struct sm_paths {
	struct sm_session *session;
	pthread_mutex_t *profile_lock;
	struct sm_resolver *resolver;
	struct sm_stack_reader reader;
	struct sm_intern owner_keys;
	SM_VEC(struct sm_owner) owners;
	struct owner_key last_key;
	uint32_t last_owner;
	sm_frame_id cut_frame;
	struct sm_stack *stack;
	struct trail trail;
};

struct sm_error *sm_paths_new(struct sm_session *session, pthread_mutex_t *profile_lock, struct sm_paths **out)
{
	struct sm_paths *paths = *out = calloc(1, sizeof(*paths));

	SM_TRY_ALLOC(paths);
	paths->session = session;
	paths->profile_lock = profile_lock;
	paths->reader.session = session;
	paths->last_owner = paths->cut_frame = SM_NONE;
	SM_TRY_ALLOC(paths->stack = calloc(1, sizeof(*paths->stack)));
	SM_TRY_ALLOC(paths->trail.stack = calloc(1, sizeof(*paths->stack)));
	return sm_resolver_new(session, profile_lock, &paths->resolver);
}

static struct sm_error *add_owner(struct sm_profile *profile, struct sm_task task, const char *name,
				  struct sm_owner *owner)
{
	sm_frame_id frame;

	SM_TRY(sm_profile_add_named_frame(profile, name, SM_FRAME_THREAD, &frame));
	task.name = sm_profile_frame(profile, frame)->name;
	SM_TRY(sm_profile_add_task(profile, task, &owner->task));
	return sm_tree_child(profile->tree, SM_ROOT, frame, &owner->root);
}

static struct sm_error *new_owner(struct sm_paths *paths, const struct sm_perf_stamp *stamp, bool is_starting,
				  uint64_t moment)
{
	const struct sm_reading *reading = paths->session->reading;
	struct sm_task task = { .pid = stamp->pid,
				.tid = stamp->tid,
				.cpu = reading->opts->by_cpu ? stamp->cpu : -1,
				.is_starting = is_starting };
	char spare[16];
	const char *name = sm_session_thread_name(paths->session, stamp->tid, moment, spare);
	struct sm_owner owner = { .is_kept = sm_filter_keeps(&reading->opts->filter, stamp->pid, stamp->tid, stamp->cpu,
							     name) };

	if (owner.is_kept) {
		SM_LOCK(paths->profile_lock);

		SM_TRY(add_owner(reading->profile, task, name, &owner));
	}
	return sm_vec_push(&paths->owners, owner);
}

struct sm_error *sm_paths_owner(struct sm_paths *paths, const struct sm_perf_sample *sample, uint64_t moment,
				struct sm_owner *owner)
{
	const struct sm_load_opts *opts = paths->session->reading->opts;
	struct owner_key key = {
		.name = sm_machine_thread_name(paths->session->machine, sample->stamp.tid, moment),
		.pid = sample->stamp.pid,
		.tid = sample->stamp.tid,
		.cpu = opts->by_cpu || opts->filter.cpus.count ? sample->stamp.cpu : -1,
		.is_starting = sample->misc & SM_MISC_FIRST_SAMPLE &&
			       sm_perf_is_own_event(&paths->session->file->events.items[sample->event].attr),
	};

	if (paths->last_owner == SM_NONE || memcmp(&key, &paths->last_key, sizeof(key)) != 0) {
		SM_TRY(sm_intern(&paths->owner_keys, &key, sizeof(key), &paths->last_owner));
		paths->last_key = key;
		if (paths->last_owner == paths->owners.count)
			SM_TRY(new_owner(paths, &sample->stamp, key.is_starting, moment));
	}
	*owner = paths->owners.items[paths->last_owner];
	return NULL;
}

static struct sm_error *descend_cut(struct sm_paths *paths, sm_node_id *base)
{
	struct sm_profile *profile = paths->session->reading->profile;

	if (paths->cut_frame == SM_NONE) {
		SM_LOCK(paths->profile_lock);

		SM_TRY(sm_profile_add_named_frame(profile, SM_CUT_FRAME_NAME, SM_FRAME_CUT, &paths->cut_frame));
	}
	return sm_tree_child(profile->tree, *base, paths->cut_frame, base);
}

/* How many addresses the two stacks share, from their outermost on. */
static size_t shared_depth(const struct sm_stack *a, const struct sm_stack *b)
{
	size_t most = SM_MIN(a->count, b->count), size = sizeof(*a->addresses);

	most = sm_bytes_same_before(a->addresses + a->count, b->addresses + b->count, most * size) / size;
	return sm_bytes_same_before(a->kinds + a->count, b->kinds + b->count, most);
}

/* Adds the frames of the stack's address @index to the trail, and leaves room for one of each address inside it. */
static struct sm_error *resolve_one(struct sm_paths *paths, size_t index, uint64_t moment)
{
	struct trail *trail = &paths->trail;
	uint8_t kind = paths->stack->kinds[index];
	const struct sm_resolver_line *line;

	SM_TRY(sm_resolve(paths->resolver, trail->spaces[kind & SM_ADDRESS_KERNEL], paths->stack->addresses[index],
			  kind, moment, &line));
	SM_TRY(sm_vec_reserve(&trail->frames, trail->frames.count + line->count + index));
	for (size_t level = 0; level < line->count; level++)
		trail->frames.items[trail->frames.count++] = sm_resolved_frame(paths->resolver, line, level);
	return NULL;
}

/* Sets the trail's frames for the addresses past the first @depth. */
static struct sm_error *resolve_rest(struct sm_paths *paths, size_t depth, uint64_t moment)
{
	const struct sm_resolver_lines cache = paths->resolver->cache;
	const struct sm_stack *stack = paths->stack;
	struct trail *trail = &paths->trail;
	size_t count = trail->frames.count, left = stack->count - depth;
	uint32_t *through = trail->frames_through + depth;

	SM_TRY(sm_vec_reserve(&trail->frames, count + left));
	for (size_t i = left; i--;)
		__builtin_prefetch(sm_resolver_line(cache, stack->addresses[i]));
	for (size_t i = left; i--; *through++ = (uint32_t)count) {
		const struct sm_resolver_line *line = sm_resolver_line(cache, stack->addresses[i]);
		uint8_t kind = stack->kinds[i];

		if (__builtin_expect(sm_resolver_line_is(line, trail->spaces[kind & SM_ADDRESS_KERNEL],
							 stack->addresses[i], kind) &&
					     line->count == 1,
				     1)) {
			trail->frames.items[count++] = line->frame;
			continue;
		}
		trail->frames.count = count;
		SM_TRY(resolve_one(paths, i, moment));
		count = trail->frames.count;
	}
	trail->frames.count = count;
	if (count > SM_MAX_DEPTH)
		return sm_error_new(SM_ERROR_LIMIT, "%s: a stack has more than %d frames, which is the limit",
				    paths->session->file->name, SM_MAX_DEPTH);
	return sm_vec_reserve(&trail->nodes, count + 1);
}

struct sm_error *sm_paths_node(struct sm_paths *paths, const struct sm_perf_sample *sample, uint64_t moment,
			       sm_node_id root, sm_node_id *node, enum sm_unwind_end *end)
{
	const struct sm_session *session = paths->session;
	const struct sm_space *user = sm_machine_space(session->machine, sample->stamp.pid, moment);
	const struct sm_space *kernel = sm_machine_space(session->machine, SM_KERNEL_PID, moment);
	struct sm_resolver *resolver = paths->resolver;
	struct trail *trail = &paths->trail;
	struct sm_stack *stack = paths->stack;

	SM_TRY(sm_stack_read(&paths->reader, sample, user, stack));
	*end = paths->reader.end;
	if (stack->is_cut)
		SM_TRY(descend_cut(paths, &root));

	bool same_world = root == trail->base && user == trail->spaces[0] &&
			  kernel == trail->spaces[SM_ADDRESS_KERNEL] && moment >= resolver->valid.from &&
			  moment <= resolver->valid.to;
	size_t depth = same_world ? shared_depth(stack, trail->stack) : 0;
	size_t known = depth ? trail->frames_through[depth - 1] : 0;
	if (!depth) {
		trail->base = root;
		trail->spaces[0] = user;
		trail->spaces[SM_ADDRESS_KERNEL] = kernel;
		resolver->valid = (struct sm_resolver_span){ 0, UINT64_MAX };
	}
	trail->frames.count = known;
	SM_TRY(resolve_rest(paths, depth, moment));
	paths->stack = trail->stack;
	trail->stack = stack;

	/* nodes[n] is the node after n frames. */
	sm_node_id *nodes = trail->nodes.items;
	nodes[0] = root;
	if (trail->frames.count > known)
		SM_TRY(sm_tree_descend(session->reading->profile->tree, nodes[known], trail->frames.items + known,
				       trail->frames.count - known, nodes + known + 1));
	*node = nodes[trail->frames.count];
	return NULL;
}

void sm_paths_free(struct sm_paths *paths)
{
	if (!paths)
		return;
	sm_resolver_free(paths->resolver);
	sm_stack_reader_clear(&paths->reader);
	sm_intern_clear(&paths->owner_keys);
	sm_vec_clear(&paths->owners);
	sm_vec_clear(&paths->trail.frames);
	sm_vec_clear(&paths->trail.nodes);
	free(paths->stack);
	free(paths->trail.stack);
	free(paths);
}
