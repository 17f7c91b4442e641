#include "unwind/paths.h"

enum { MOST_STEPS = 12000, VISITED = 1 << 15, MOST_WAITING = 192 };

struct sm_explorer {
	const struct sm_architecture *architecture;
	struct sm_decoder *decoder;

	const struct sm_text *text;
	struct sm_pc goal; /* at 0 if that is a return */
	struct sm_paths result;
	uint16_t last_root;
	uint32_t search, steps;
	size_t waiting_count;
	struct sm_path path, jump, waiting[MOST_WAITING];
	struct {
		uint32_t address, search;
	} visited[VISITED];
};

static const struct sm_value unknown;

struct sm_error *sm_explorer_new(const struct sm_architecture *architecture, struct sm_decoder *decoder,
				 struct sm_explorer **out)
{
	SM_TRY_ALLOC(*out = calloc(1, sizeof(**out)));
	(*out)->architecture = architecture;
	(*out)->decoder = decoder;
	return NULL;
}

bool sm_value_distance(struct sm_value a, struct sm_value b, int64_t *distance)
{
	*distance = (int64_t)a.offsets[a.loads] - b.offsets[b.loads];
	return a.root && a.root == b.root && a.loads == b.loads &&
	       !memcmp(a.offsets, b.offsets, a.loads * sizeof(*a.offsets));
}

struct sm_value sm_value_plus(struct sm_value value, int64_t offset)
{
	int32_t *last = &value.offsets[value.loads];

	return __builtin_add_overflow(*last, offset, last) ? unknown : value;
}

struct sm_value sm_value_load(struct sm_value address)
{
	if (address.loads == SM_MOST_LOADS)
		return unknown;
	address.loads++;
	address.is_on_first_stack = false;
	return address;
}

static struct sm_slot *slot_at(struct sm_path *path, struct sm_value address)
{
	for (struct sm_slot *slot = path->slots; slot < path->slots + path->slot_count; slot++)
		if (sm_value_equal(slot->address, address))
			return slot;
	return NULL;
}

static struct sm_value load(struct sm_path *path, struct sm_value address)
{
	const struct sm_slot *slot = slot_at(path, address);

	return slot ? slot->value : sm_value_load(address);
}

/* Registers are saved before all else, so the first slots are those that matter. */
static void store(struct sm_path *path, struct sm_value address, struct sm_value value)
{
	struct sm_slot *slot = slot_at(path, address);

	if (slot)
		slot->value = value;
	else if (address.is_on_first_stack && value.root && path->slot_count < SM_MOST_SLOTS)
		path->slots[path->slot_count++] = (struct sm_slot){ address, value };
}

static void apply(struct sm_explorer *explorer, struct sm_effect effect)
{
	struct sm_path *path = &explorer->path;
	struct sm_value spare = unknown, *reg = effect.reg == SM_NO_REGISTER ? &spare : &path->registers[effect.reg];
	struct sm_value address =
		effect.base == SM_NO_REGISTER ? unknown : sm_value_plus(path->registers[effect.base], effect.offset);

	if (effect.kind == SM_EFFECT_SET)
		*reg = address;
	else if (effect.kind == SM_EFFECT_SHIFT)
		*reg = (struct sm_value){ .root = ++explorer->last_root,
					  .is_on_first_stack = address.is_on_first_stack };
	else if (effect.kind == SM_EFFECT_LOAD)
		*reg = load(path, address);
	else
		store(path, address, *reg);
}

static void forget(struct sm_path *path, uint64_t registers)
{
	for (; registers; registers &= registers - 1)
		path->registers[__builtin_ctzll(registers)] = unknown;
}

static void pass_call(struct sm_explorer *explorer)
{
	const struct sm_architecture *architecture = explorer->architecture;

	forget(&explorer->path,
	       ((1ULL << architecture->pc) - 1) & ~(architecture->preserved | 1ULL << architecture->sp));
}

static bool is_new(struct sm_explorer *explorer, uint64_t address)
{
	size_t at = (uint32_t)address * 40503U % VISITED;

	for (; explorer->visited[at].search == explorer->search; at = (at + 1) % VISITED)
		if (explorer->visited[at].address == (uint32_t)address)
			return false;
	explorer->visited[at].address = (uint32_t)address;
	explorer->visited[at].search = explorer->search;
	return true;
}

static void put_off(struct sm_explorer *explorer, uint64_t address)
{
	if (explorer->waiting_count == MOST_WAITING) {
		explorer->result.gave_up = true;
		return;
	}
	explorer->waiting[explorer->waiting_count] = explorer->path;
	explorer->waiting[explorer->waiting_count++].address = address;
}

/* A call may never return, and then what follows it is other code. So paths with fewer calls go first. */
static void resume(struct sm_explorer *explorer)
{
	struct sm_path *last = &explorer->waiting[--explorer->waiting_count], *best = last;

	for (struct sm_path *path = explorer->waiting; path < last; path++)
		if (path->calls < best->calls)
			best = path;
	explorer->path = *best;
	if (best != last)
		*best = *last;
}

static bool has_stack_of_start(const struct sm_explorer *explorer, const struct sm_path *path)
{
	return sm_value_equal(path->registers[explorer->architecture->sp],
			      sm_value_at_start(explorer->architecture->sp));
}

static void leave(struct sm_explorer *explorer, bool is_return, bool is_sure)
{
	const struct sm_architecture *architecture = explorer->architecture;
	struct sm_path *path = &explorer->path;
	struct sm_paths *result = &explorer->result;

	result->has_tail_call |= !is_return && has_stack_of_start(explorer, path);
	path->registers[architecture->pc] = sm_architecture_has_link_register(architecture)
						    ? path->registers[architecture->link]
						    : load(path, path->registers[architecture->sp]);
	if (is_sure && !explorer->goal.address &&
	    (path->registers[architecture->pc].root || !path->registers[architecture->sp].is_on_first_stack)) {
		result->found = path;
	} else if (!is_sure &&
		   (!result->jump || (explorer->goal.address && has_stack_of_start(explorer, result->jump)))) {
		explorer->jump = *path;
		result->jump = &explorer->jump;
	}
}

/* False where the path ends or has to wait. */
static bool advance(struct sm_explorer *explorer)
{
	struct sm_path *path = &explorer->path;
	const struct sm_operation *instruction = sm_decode(explorer->decoder, explorer->text, path->address);
	uint64_t target = path->address + (uint64_t)instruction->distance;

	for (size_t i = 0; i < instruction->effect_count; i++)
		apply(explorer, instruction->effects[i]);
	forget(path, instruction->clobbered);
	path->address += instruction->size;
	switch (instruction->flow) {
	case SM_FLOW_CALL:
		pass_call(explorer);
		path->calls++;
		if (explorer->goal.is_return && path->address == explorer->goal.address)
			explorer->result.found = path;
		else if (path->address != explorer->text->function_end)
			put_off(explorer, path->address);
		return false;
	case SM_FLOW_BRANCH:
		put_off(explorer, target);
		return true;
	case SM_FLOW_JUMP:
		path->address = target;
		if (instruction->is_direct && sm_text_holds(explorer->text, target))
			return true;
		path->target = instruction->through == SM_NO_REGISTER ? unknown : path->registers[instruction->through];
		leave(explorer, false, instruction->is_linked);
		return false;
	case SM_FLOW_RETURN:
		leave(explorer, true, true);
		return false;
	default:
		return instruction->flow == SM_FLOW_NEXT &&
		       !(instruction->is_padding && path->calls && path->address == explorer->text->function_end);
	}
}

static struct sm_paths explore(struct sm_explorer *explorer, const struct sm_text *text, struct sm_pc from,
			       struct sm_pc goal)
{
	struct sm_paths *result = &explorer->result;
	struct sm_path *path = &explorer->path;

	explorer->text = text;
	explorer->goal = goal;
	explorer->last_root = SM_REGISTER_COUNT;
	explorer->waiting_count = explorer->steps = 0;
	explorer->search++;
	*result = (struct sm_paths){ 0 };
	path->calls = path->slot_count = 0;
	for (unsigned number = 0; number < SM_REGISTER_COUNT; number++)
		path->registers[number] = sm_value_at_start(number);
	path->registers[explorer->architecture->sp].is_on_first_stack = true;
	path->registers[explorer->architecture->fp].is_on_first_stack = !goal.address;
	if (from.is_return)
		pass_call(explorer);
	if (!from.is_return || from.address != text->function_end)
		put_off(explorer, from.address);
	while (explorer->waiting_count && !result->found && explorer->steps < MOST_STEPS) {
		resume(explorer);
		do
			if (path->address == goal.address && !goal.is_return)
				result->found = path;
		while (!result->found && is_new(explorer, path->address) && ++explorer->steps < MOST_STEPS &&
		       advance(explorer));
	}
	result->gave_up |= explorer->steps == MOST_STEPS;
	return *result;
}

struct sm_paths sm_explore_to_return(struct sm_explorer *explorer, const struct sm_text *text, struct sm_pc from)
{
	return explore(explorer, text, from, (struct sm_pc){ 0, true });
}

struct sm_paths sm_explore_from_start(struct sm_explorer *explorer, const struct sm_text *text, uint64_t start,
				      struct sm_pc goal)
{
	return explore(explorer, text, (struct sm_pc){ start, false }, goal);
}

void sm_explorer_free(struct sm_explorer *explorer)
{
	free(explorer);
}
