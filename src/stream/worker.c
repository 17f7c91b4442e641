#include "stream/worker.h"

#include <stdio.h>

#include "base/bytes.h"
#include "perfdata/access.h"
#include "stream/processes.h"

struct owner_key {
	const char *name;
	int32_t pid, tid;
	int32_t cpu, is_starting;
	uint64_t birth;
};

/* What the machine says of a thread at a time. A trace gives long runs of samples in which neither changes. */
struct thread_state {
	int32_t pid, tid;
	uint64_t time;
	const struct sm_space *spaces[2]; /* the user's, and at SM_ADDRESS_KERNEL the kernel's; NULL at first */
	const char *name;
	uint64_t birth;
};

struct sm_worker {
	struct sm_stream *stream;
	bool wants_stacks;
	struct sm_resolver *resolver;
	struct sm_stack_reader reader;
	struct sm_data_namer namer;
	struct thread_state thread;
	struct sm_intern owner_keys;
	SM_VEC(struct sm_owner) owners;
	struct owner_key last_key;
	uint32_t last_owner;
	sm_frame_id cut_frame;
	const struct sm_space *named_in[2]; /* the spaces of the previous stack */
	struct sm_stack *spare_stack;
	struct sm_stream_sample sample;
};

struct sm_error *sm_worker_new(struct sm_stream *stream, bool wants_stacks, struct sm_worker **out)
{
	struct sm_worker *worker = *out = calloc(1, sizeof(*worker));

	SM_TRY_ALLOC(worker);
	worker->reader.stream = worker->stream = stream;
	worker->wants_stacks = wants_stacks;
	worker->last_owner = worker->cut_frame = SM_NONE;
	SM_TRY_ALLOC(worker->spare_stack = calloc(1, sizeof(struct sm_stack)));
	SM_TRY_ALLOC(worker->sample.stack = calloc(1, sizeof(struct sm_stack)));
	SM_TRY_ALLOC(worker->sample.addresses = calloc(SM_STACK_CAPACITY, sizeof(struct sm_named_address)));
	return sm_resolver_new(stream, &worker->resolver);
}

static void find_thread(struct sm_worker *worker, const struct sm_perf_stamp *stamp, uint64_t time)
{
	const struct sm_machine *machine = worker->stream->machine;
	struct thread_state *thread = &worker->thread;

	/* Until all side-band records are known, one may come between two samples of the same time. */
	if (worker->stream->knows_sideband && thread->spaces[0] && thread->time == time && thread->pid == stamp->pid &&
	    thread->tid == stamp->tid)
		return;
	*thread = (struct thread_state){ stamp->pid, stamp->tid, time };
	thread->spaces[0] = sm_machine_space(machine, stamp->pid, time);
	thread->spaces[SM_ADDRESS_KERNEL] = sm_machine_space(machine, SM_KERNEL_PID, time);
	thread->name = sm_machine_thread(machine, stamp->tid, time, &thread->birth);
}

static struct sm_error *add_owner(struct sm_worker *worker, const struct owner_key *key)
{
	const struct sm_stream_opts *opts = &worker->stream->opts;
	char number[16];

	snprintf(number, sizeof(number), ":%d", key->tid);

	const char *name = key->name ?: key->tid ? number : "swapper";
	struct sm_owner owner = {
		.number = (uint32_t)worker->owners.count,
		.is_kept = sm_filter_keeps(&opts->filter, key->pid, key->tid, key->cpu, name),
		.task = { key->pid, key->tid, opts->by_cpu ? key->cpu : -1, .is_starting = key->is_starting,
			  .process = sm_process_at(worker->stream, key->pid, worker->thread.time) },
	};
	if (owner.is_kept) {
		SM_LOCK(&worker->stream->lock);

		SM_TRY(sm_profile_intern(opts->profile, name, strlen(name), &owner.task.name));
	}
	return sm_vec_push(&worker->owners, owner);
}

struct sm_error *sm_worker_owner(struct sm_worker *worker, const struct sm_perf_stamp *stamp, uint64_t time,
				 bool is_starting, struct sm_owner *owner)
{
	const struct sm_stream_opts *opts = &worker->stream->opts;

	find_thread(worker, stamp, time);

	struct owner_key key = { worker->thread.name, stamp->pid,
				 stamp->tid,	      opts->by_cpu || opts->filter.cpus.count ? stamp->cpu : -1,
				 is_starting,	      worker->thread.birth };
	if (worker->last_owner == SM_NONE || memcmp(&key, &worker->last_key, sizeof(key)) != 0) {
		SM_TRY(sm_intern(&worker->owner_keys, &key, sizeof(key), &worker->last_owner));
		worker->last_key = key;
		if (worker->last_owner == worker->owners.count)
			SM_TRY(add_owner(worker, &key));
	}
	*owner = worker->owners.items[worker->last_owner];
	return NULL;
}

static struct sm_error *add_cut_frame(struct sm_worker *worker)
{
	if (worker->cut_frame == SM_NONE) {
		SM_LOCK(&worker->stream->lock);

		SM_TRY(sm_profile_add_named_frame(worker->stream->opts.profile, SM_CUT_FRAME_NAME, SM_FRAME_CUT,
						  &worker->cut_frame));
	}
	return sm_vec_push(&worker->sample.frames, worker->cut_frame);
}

/* How many addresses the two stacks share, from their outermost on. */
static size_t shared_depth(const struct sm_stack *a, const struct sm_stack *b)
{
	size_t most = SM_MIN(a->count, b->count), size = sizeof(*a->addresses);

	most = sm_bytes_same_before(a->addresses + a->count, b->addresses + b->count, most * size) / size;
	return sm_bytes_same_before(a->kinds + a->count, b->kinds + b->count, most);
}

/* Adds the frames of the stack's address @index, and leaves room for one frame for each address still to come. */
static struct sm_error *name_address(struct sm_worker *worker, size_t index, const struct sm_resolved **resolved)
{
	struct sm_stream_sample *sample = &worker->sample;
	uint8_t kind = sample->stack->kinds[index];

	SM_TRY(sm_resolve(worker->resolver, worker->named_in[kind & SM_ADDRESS_KERNEL], sample->stack->addresses[index],
			  kind, worker->thread.time, resolved));
	SM_TRY(sm_vec_reserve(&sample->frames, sample->frames.count + (*resolved)->count + index));
	for (size_t level = 0; level < (*resolved)->count; level++)
		sample->frames.items[sample->frames.count++] = sm_resolved_frame(worker->resolver, *resolved, level);
	return NULL;
}

/* Most of a report's time is spent in this loop, so the usual case is done in place: one frame, from the cache. */
static struct sm_error *name_unshared(struct sm_worker *worker)
{
	const struct sm_resolver_cache cache = worker->resolver->cache;
	struct sm_stream_sample *sample = &worker->sample;
	const struct sm_stack *stack = sample->stack;
	struct sm_named_address *named = sample->addresses + sample->shared_addresses;
	size_t count = sample->frames.count, left = stack->count - sample->shared_addresses;

	SM_TRY(sm_vec_reserve(&sample->frames, count + left));
	for (size_t i = left; i--;)
		__builtin_prefetch(sm_resolver_slot(cache, stack->addresses[i]));
	for (size_t i = left; i--;) {
		const struct sm_resolved *resolved = sm_resolver_slot(cache, stack->addresses[i]), *slowly;
		uint8_t kind = stack->kinds[i];
		bool is_cached =
			sm_resolved_is(resolved, worker->named_in[kind & SM_ADDRESS_KERNEL], stack->addresses[i], kind);

		if (__builtin_expect(is_cached && resolved->count == 1, 1)) {
			sample->frames.items[count++] = resolved->frame;
		} else {
			sample->frames.count = count;
			SM_TRY(name_address(worker, i, &slowly));
			count = sample->frames.count;
			resolved = slowly;
		}
		*named++ = (struct sm_named_address){ (uint32_t)count, resolved->symbol_offset };
	}
	sample->frames.count = count;
	return NULL;
}

/* Neighbouring samples share most of their stack, so the previous one's outer frames are kept. */
static struct sm_error *name_stack(struct sm_worker *worker, const struct sm_perf_sample *raw)
{
	const struct thread_state *thread = &worker->thread;
	struct sm_resolver_span *valid = &worker->resolver->valid;
	struct sm_stream_sample *sample = &worker->sample;
	struct sm_stack *stack = worker->spare_stack, *previous = sample->stack;

	if (worker->stream->opts.without_callers && !sample->waiting && !raw->regs.count &&
	    raw->fields & PERF_SAMPLE_IP &&
	    worker->stream->opts.header->events.items[raw->event].attr.type != PERF_TYPE_TRACEPOINT)
		sm_stack_read_leaf(&worker->reader, raw, stack);
	else
		SM_TRY(sm_stack_read(&worker->reader, raw, thread->spaces[0], stack));
	sample->stack = stack;
	worker->spare_stack = previous;
	sample->cut = worker->reader.cut;

	bool names_hold = !memcmp(worker->named_in, thread->spaces, sizeof(thread->spaces)) &&
			  thread->time >= valid->from && thread->time <= valid->to;
	size_t depth = names_hold && stack->is_cut == previous->is_cut ? shared_depth(stack, previous) : 0;
	sample->shared_addresses = depth;
	sample->frames.count = sample->shared_frames = depth ? sample->addresses[depth - 1].frames_through : 0;
	if (!depth) {
		memcpy(worker->named_in, thread->spaces, sizeof(thread->spaces));
		*valid = (struct sm_resolver_span){ 0, UINT64_MAX };
		if (stack->is_cut)
			SM_TRY(add_cut_frame(worker));
	}
	return name_unshared(worker);
}

/* perf 6.16 and later write the two ids of a wait in either order. */
static struct sm_perf_stamp stamp_of_wait(const struct sm_stream *stream, struct sm_perf_stamp stamp, uint64_t time)
{
	if (sm_machine_pid(stream->machine, stamp.pid, time) != stamp.tid)
		return stamp;
	return (struct sm_perf_stamp){ stamp.tid, stamp.pid, stamp.cpu, stamp.time };
}

static bool is_in_time(const struct sm_filter *filter, const struct sm_perf_sample *raw, bool is_wait)
{
	uint64_t end = raw->stamp.time, start = is_wait ? end - SM_MIN(end, raw->period) : end;

	return !filter->by_time || (end >= filter->from_time && start <= filter->to_time);
}

struct sm_code_site sm_worker_site(const struct sm_worker *worker, uint64_t address)
{
	const struct sm_mapping *mapping =
		sm_space_find(worker->thread.spaces[address >> 63 ? SM_ADDRESS_KERNEL : 0], address);

	if (mapping)
		return (struct sm_code_site){ mapping->module, address - mapping->bias };
	return (struct sm_code_site){ address >> 63 ? worker->stream->kernel : NULL, address };
}

static struct sm_error *take_access(struct sm_worker *worker, const struct perf_event_attr *attr,
				    const struct sm_perf_sample *raw)
{
	const struct sm_stream *stream = worker->stream;
	struct sm_stream_sample *sample = &worker->sample;

	sample->data = NULL;
	sample->is_access = sm_perf_may_access(attr) && sm_perf_access(raw, &sample->access);
	if (!sample->is_access || !sample->is_kept || !sample->access.address || !stream->data_machine)
		return NULL;
	SM_TRY(sm_data_name(&worker->namer, sm_machine_space(stream->data_machine, raw->stamp.pid, worker->thread.time),
			    sample->access.address, stream->kernel,
			    sm_perf_names_instruction(attr, raw) ? sm_worker_site(worker, raw->ip)
								 : (struct sm_code_site){ 0 },
			    &sample->datum));
	sample->data = sm_intern_get(&worker->namer.names, sample->datum.name);
	return NULL;
}

struct sm_error *sm_worker_take(struct sm_worker *worker, const struct sm_perf_sample *raw, uint64_t time,
				const struct sm_stream_sample **out)
{
	const struct sm_stream *stream = worker->stream;
	const struct sm_perf_event *event = &stream->opts.header->events.items[raw->event];
	struct sm_stream_sample *sample = &worker->sample;
	bool is_starting = raw->misc & SM_MISC_FIRST_SAMPLE && sm_perf_is_own_event(&event->attr);

	*out = sample;
	sample->waiting = sm_perf_waiting(event);

	struct sm_perf_stamp stamp = sample->waiting ? stamp_of_wait(stream, raw->stamp, time) : raw->stamp;
	SM_TRY(sm_weigh(&sample->weights, stream, raw, time));
	SM_TRY(sm_worker_owner(worker, &stamp, time, is_starting, &sample->owner));
	sample->is_kept = sample->owner.is_kept && is_in_time(&stream->opts.filter, raw, sample->waiting);
	SM_TRY(take_access(worker, &event->attr, raw));
	if (stream->opts.filter.touched.count)
		sample->is_kept &= sample->is_access &&
				   sm_filter_keeps_access(&stream->opts.filter, &sample->access, sample->data);
	sample->has_stack =
		worker->wants_stacks && (sample->is_kept || (sample->owner.is_kept && stream->names_earlier_stacks &&
							     raw->stamp.time < stream->opts.filter.from_time));
	return sample->has_stack ? name_stack(worker, raw) : NULL;
}

struct sm_error *sm_worker_resolve(struct sm_worker *worker, uint64_t address, const struct sm_resolved **out)
{
	uint32_t kind = address >> 63 ? SM_ADDRESS_KERNEL : 0;

	return sm_resolve(worker->resolver, worker->thread.spaces[kind], address, kind, worker->thread.time, out);
}

void sm_worker_free(struct sm_worker *worker)
{
	if (!worker)
		return;
	sm_resolver_free(worker->resolver);
	sm_data_namer_clear(&worker->namer);
	sm_stack_reader_clear(&worker->reader);
	sm_intern_clear(&worker->owner_keys);
	sm_vec_clear(&worker->owners);
	sm_weights_clear(&worker->sample.weights);
	sm_vec_clear(&worker->sample.frames);
	free(worker->sample.addresses);
	free(worker->sample.stack);
	free(worker->spare_stack);
	free(worker);
}
