#include "process/machine.h"

#include "base/hash.h"
#include "base/intern.h"

/* How a process or a thread is from `time` on. */
struct state {
	uint64_t time;
	const struct sm_space *space; /* of a process */
	const char *name;	      /* of a thread */
	int32_t pid;		      /* likewise */
	uint64_t birth;		      /* likewise */
};

typedef SM_VEC(struct state) history;

enum subject { PROCESS, THREAD };

struct sm_machine {
	struct sm_map history_of; /* by subject and id, counted from 1 */
	SM_VEC(history) histories;
	struct sm_intern names;
	struct sm_arena arena;
};

static const struct sm_space empty_space;
static const struct state unknown = { .space = &empty_space, .pid = -1 };

struct sm_error *sm_machine_new(struct sm_machine **out)
{
	SM_TRY_ALLOC(*out = calloc(1, sizeof(**out)));
	return NULL;
}

static const struct state *state_at(const struct sm_machine *machine, enum subject subject, int32_t id, uint64_t time)
{
	uint64_t number = sm_map_get(&machine->history_of, sm_key(subject, (uint32_t)id), 0);

	if (!number)
		return &unknown;

	const history *states = &machine->histories.items[number - 1];
	size_t low = 0, high = states->count;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (states->items[middle].time <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &states->items[low - 1] : &unknown;
}

static struct sm_error *change(struct sm_machine *machine, enum subject subject, int32_t id, struct state state)
{
	uint64_t *number;

	SM_TRY(sm_map_slot(&machine->history_of, sm_key(subject, (uint32_t)id), &number));
	if (!*number) {
		SM_TRY(sm_vec_resize(&machine->histories, machine->histories.count + 1));
		*number = machine->histories.count;
	}

	history *states = &machine->histories.items[*number - 1];
	if (states->count && sm_vec_last(states).time == state.time)
		states->count--;
	return sm_vec_push(states, state);
}

struct sm_error *sm_machine_map(struct sm_machine *machine, uint64_t time, int32_t pid, struct sm_mapping mapping)
{
	const struct sm_space *before = sm_machine_space(machine, pid, time), *after;

	SM_TRY(sm_space_map(&machine->arena, before, mapping, &after));
	return after == before ? NULL : change(machine, PROCESS, pid, (struct state){ .time = time, .space = after });
}

struct sm_error *sm_machine_fork(struct sm_machine *machine, uint64_t time, struct sm_fork fork)
{
	const char *name = sm_machine_thread_name(machine, fork.parent_tid, time);

	/* A fork that perf made up for a running thread says nothing new about its name or its maps. */
	if (!fork.copies_maps && sm_machine_thread_name(machine, fork.tid, time))
		return NULL;
	SM_TRY(change(machine, THREAD, fork.tid,
		      (struct state){ .time = time, .name = name, .pid = fork.pid, .birth = time }));
	if (fork.pid == fork.parent_pid || !fork.copies_maps)
		return NULL;
	return change(machine, PROCESS, fork.pid,
		      (struct state){ .time = time, .space = sm_machine_space(machine, fork.parent_pid, time) });
}

struct sm_error *sm_machine_name(struct sm_machine *machine, uint64_t time, int32_t pid, int32_t tid, const char *name,
				 bool is_exec)
{
	uint32_t id;

	SM_TRY(sm_intern(&machine->names, name, strlen(name), &id));
	SM_TRY(change(machine, THREAD, tid,
		      (struct state){ .time = time,
				      .name = sm_intern_get(&machine->names, id),
				      .pid = pid,
				      .birth = sm_machine_birth(machine, tid, time) }));
	if (!is_exec)
		return NULL;

	struct sm_space *space = sm_arena_alloc(&machine->arena, sizeof(*space));
	SM_TRY_ALLOC(space);
	space->before_exec = sm_machine_space(machine, pid, time)->root;
	return change(machine, PROCESS, pid, (struct state){ .time = time, .space = space });
}

const struct sm_space *sm_machine_space(const struct sm_machine *machine, int32_t pid, uint64_t time)
{
	return state_at(machine, PROCESS, pid, time)->space;
}

const char *sm_machine_thread_name(const struct sm_machine *machine, int32_t tid, uint64_t time)
{
	return state_at(machine, THREAD, tid, time)->name;
}

const char *sm_machine_thread(const struct sm_machine *machine, int32_t tid, uint64_t time, uint64_t *birth)
{
	const struct state *state = state_at(machine, THREAD, tid, time);

	*birth = state->birth;
	return state->name;
}

int32_t sm_machine_pid(const struct sm_machine *machine, int32_t tid, uint64_t time)
{
	return state_at(machine, THREAD, tid, time)->pid;
}

uint64_t sm_machine_birth(const struct sm_machine *machine, int32_t tid, uint64_t time)
{
	return state_at(machine, THREAD, tid, time)->birth;
}

void sm_machine_free(struct sm_machine *machine)
{
	if (!machine)
		return;
	sm_vec_each (states, &machine->histories)
		sm_vec_clear(states);
	sm_vec_clear(&machine->histories);
	sm_map_clear(&machine->history_of);
	sm_intern_clear(&machine->names);
	sm_arena_clear(&machine->arena);
	free(machine);
}
