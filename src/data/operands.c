#include "data/operands.h"

#include "data/globals.h"

enum { REGISTERS = 32, LARGEST_FUNCTION = 1 << 17, MOST_VISITS_EACH = 64, MOST_SEEDS = 1 << 22, PAGE = 4096 };

struct state {
	struct sm_referent of[REGISTERS];
};

struct step {
	uint64_t address;
	struct sm_operation operation;
	uint32_t block;	     /* if one starts here, counted from 1 */
	uint32_t first_seed; /* likewise */
};

/* A pointer that DWARF puts in a register at one step. */
struct seed {
	uint32_t next; /* counted from 1 */
	uint8_t reg;
	struct sm_referent referent;
};

struct block {
	size_t first;
	bool is_reached, is_due;
	struct state entry;
};

struct flow {
	const struct sm_architecture *architecture;
	struct sm_binary *binary;
	struct sm_dwarf *dwarf;
	struct sm_x86_decoder *x86;
	SM_VEC(struct step) steps;
	SM_VEC(struct seed) seeds;
	SM_VEC(struct block) blocks;
	sm_locals locals;
};

static void flow_clear(struct flow *flow)
{
	sm_x86_decoder_free(flow->x86);
	sm_vec_clear(&flow->steps);
	sm_vec_clear(&flow->seeds);
	sm_vec_clear(&flow->blocks);
	sm_vec_clear(&flow->locals);
}

/* The first at or after @address. */
static size_t step_at(const struct flow *flow, uint64_t address)
{
	size_t low = 0;

	for (size_t high = flow->steps.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (flow->steps.items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct step *target_of(const struct flow *flow, const struct step *step)
{
	uint64_t address = step->address + (uint64_t)step->operation.distance;
	size_t index = step_at(flow, address);
	bool jumps = step->operation.flow == SM_FLOW_JUMP || step->operation.flow == SM_FLOW_BRANCH;

	return jumps && step->operation.is_direct && index < flow->steps.count &&
			       flow->steps.items[index].address == address
		       ? &flow->steps.items[index]
		       : NULL;
}

static bool falls_through(const struct step *step)
{
	return step->operation.flow <= SM_FLOW_CALL || step->operation.flow == SM_FLOW_BRANCH;
}

static struct sm_error *decode(struct flow *flow, const uint8_t *bytes, const struct sm_symbol *function)
{
	for (uint64_t at = 0; at < function->size; at += sm_vec_last(&flow->steps).operation.size) {
		size_t left = function->size - at;

		SM_TRY(sm_vec_push(&flow->steps, (struct step){ function->start + at,
								flow->x86 ? sm_x86_decode(flow->x86, bytes + at, left)
									  : sm_arm64_decode(bytes + at, left) }));
	}
	sm_vec_each (step, &flow->steps) {
		struct step *target = target_of(flow, step);

		step->block |= step == flow->steps.items || !falls_through(step - 1);
		if (target)
			target->block = true;
	}
	sm_vec_each (step, &flow->steps) {
		if (step->block)
			SM_TRY(sm_vec_push(&flow->blocks, (struct block){ (size_t)(step - flow->steps.items) }));
		step->block = step->block ? (uint32_t)flow->blocks.count : 0;
	}
	return NULL;
}

/* What the word at @offset in a @holder points to. */
static struct sm_error *follow_pointer(struct flow *flow, const struct sm_type *holder, uint64_t offset,
				       const char *name, struct sm_referent *out)
{
	const struct sm_type *part = sm_type_holds(holder, offset) ? sm_type_part(holder, &offset, NULL, &name) : NULL;
	const struct sm_type *pointee = NULL;

	if (part && part->kind == SM_TYPE_POINTER && !offset)
		SM_TRY(sm_type_pointee(sm_dwarf_types(flow->dwarf), part, &pointee));
	*out = pointee && pointee->size ? (struct sm_referent){ SM_REFERS_TO_TYPE, .type = pointee, .pointer = name }
					: (struct sm_referent){ 0 };
	return NULL;
}

static struct sm_error *sow(struct flow *flow, const struct sm_local *local)
{
	struct seed seed = { .reg = (uint8_t)local->reg };

	SM_TRY(follow_pointer(flow, local->type, local->part, local->name, &seed.referent));
	seed.referent.offset = (int64_t) - (uint64_t)local->offset;
	for (size_t i = step_at(flow, local->start); seed.referent.kind && flow->seeds.count < MOST_SEEDS &&
						     i < flow->steps.count && flow->steps.items[i].address < local->end;
	     i++) {
		seed.next = flow->steps.items[i].first_seed;
		SM_TRY(sm_vec_push(&flow->seeds, seed));
		flow->steps.items[i].first_seed = (uint32_t)flow->seeds.count;
	}
	return NULL;
}

/*
 * Several variables may share a register: a pointer to a struct, one to its first member, and a cast to bytes. The
 * largest type says most. What is known to be a variable's address, or the frame's, stays.
 */
static void apply_seeds(const struct flow *flow, const struct step *step, struct state *state)
{
	for (uint32_t at = step->first_seed; at; at = flow->seeds.items[at - 1].next) {
		const struct seed *seed = &flow->seeds.items[at - 1];
		struct sm_referent *held = &state->of[seed->reg];

		if (held->kind == SM_REFERS_TO_TYPE && held->type == seed->referent.type)
			held->pointer = held->pointer ?: seed->referent.pointer;
		else if (held->kind == SM_REFERS_TO_TYPE
				 ? held->type->size < seed->referent.type->size
				 : held->kind != SM_REFERS_TO_ADDRESS && held->kind != SM_REFERS_TO_FRAME)
			*held = seed->referent;
	}
}

static struct sm_referent constant(int64_t value)
{
	return (struct sm_referent){ .is_number = true, .offset = value };
}

static struct sm_referent held_by(const struct state *state, unsigned reg)
{
	struct sm_referent held = reg < REGISTERS	  ? state->of[reg]
				  : reg == SM_SOME_NUMBER ? (struct sm_referent){ 0 }
							  : constant(0);

	return held.kind || held.is_number ? held : (struct sm_referent){ .is_number = true, .stride = 1 };
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

static struct sm_referent moved(struct sm_referent referent, int64_t by)
{
	if ((referent.kind || referent.is_number) && referent.kind != SM_REFERS_TO_ANOTHER)
		referent.offset = (int64_t)((uint64_t)referent.offset + (uint64_t)by);
	return referent;
}

static struct sm_referent scaled(struct sm_referent number, uint64_t factor)
{
	if (number.kind || factor > INT32_MAX || number.stride > INT32_MAX)
		return factor == 1 ? number : (struct sm_referent){ .is_number = true, .stride = 1 };
	number.offset = (int64_t)((uint64_t)number.offset * factor);
	number.stride *= factor;
	return number;
}

/* Compilers multiply by the size of a struct in steps, as in 2 * i + i. */
static struct sm_referent plus(struct sm_referent base, struct sm_referent number, bool subtracts)
{
	bool are_akin = base.symbol && base.symbol == number.symbol && (!subtracts || base.stride > number.stride);

	base.symbol = are_akin || !number.stride		 ? base.symbol
		      : !base.stride && !base.kind && !subtracts ? number.symbol
								 : 0;
	base.stride = !are_akin	  ? common_divisor(base.stride, number.stride)
		      : subtracts ? base.stride - number.stride
				  : base.stride + number.stride;
	return moved(base, subtracts ? (int64_t) - (uint64_t)number.offset : number.offset);
}

static struct sm_referent index_of(const struct state *state, struct sm_register_sum sum)
{
	struct sm_referent index = held_by(state, sum.index), factor = held_by(state, sum.factor);

	if (sum.has_factor)
		index = !factor.kind && !factor.stride ? scaled(index, (uint64_t)factor.offset)
			: !index.kind && !index.stride ? scaled(factor, (uint64_t)index.offset)
						       : scaled(index, UINT64_MAX);
	return scaled(index, (uint64_t)llabs(sum.scale));
}

static struct sm_referent evaluate(const struct flow *flow, const struct step *step, const struct state *state,
				   struct sm_register_sum sum)
{
	struct sm_referent base = held_by(state, sum.base), index = index_of(state, sum);

	if (sum.base == SM_OWN_PAGE)
		return (struct sm_referent){ SM_REFERS_TO_ADDRESS,
					     .offset =
						     (int64_t)((step->address / PAGE + (uint64_t)sum.offset) * PAGE) };
	if (sum.base == SM_OWN_ADDRESS)
		base = (struct sm_referent){ SM_REFERS_TO_ADDRESS, .offset = (int64_t)step->address };
	/* Only a program with a fixed place has its variables' addresses in its code. */
	if (sum.base == SM_NO_REGISTER && flow->binary->code->header.e_type == ET_EXEC &&
	    sm_global_section(flow->binary, (uint64_t)sum.offset))
		base = (struct sm_referent){ SM_REFERS_TO_ADDRESS };
	if (sum.scale < 0 && index.kind)
		return (struct sm_referent){ SM_REFERS_TO_ANOTHER };
	if (base.kind && index.kind)
		return (struct sm_referent){ 0 };
	return moved(index.kind ? plus(index, base, false) : plus(base, index, sum.scale < 0), sum.offset);
}

/*
 * Brings the offset into the type. An index must step over whole structs, or over the elements of an array in one.
 * Any other, and an offset outside a lone struct, means that the pointer was cast to something else.
 */
static struct sm_referent settled(struct sm_referent referent)
{
	if (referent.kind != SM_REFERS_TO_TYPE)
		return referent;

	int64_t size = (int64_t)SM_MIN(referent.type->size, INT32_MAX);
	bool is_inside = referent.offset >= 0 && sm_type_holds(referent.type, (uint64_t)referent.offset);
	if (referent.type->kind != SM_TYPE_STRUCT || (referent.stride && referent.stride % (uint64_t)size == 0)) {
		referent.offset = is_inside ? referent.offset : (referent.offset % size + size) % size;
		return referent;
	}
	return is_inside && (!referent.stride ||
			     sm_type_has_array(referent.type, (uint64_t)referent.offset, referent.stride))
		       ? referent
		       : (struct sm_referent){ 0 };
}

static struct sm_error *load_local(struct flow *flow, const struct step *step, const struct state *state,
				   int64_t offset, struct sm_referent *out)
{
	sm_vec_each (local, &flow->locals) {
		struct sm_referent base = local->place == SM_AT_CFA ? (struct sm_referent){ SM_REFERS_TO_FRAME }
								    : held_by(state, local->reg);
		uint64_t within = (uint64_t)offset - (uint64_t)base.offset - (uint64_t)local->offset;

		if (base.kind == SM_REFERS_TO_FRAME && !base.stride && within < local->type->size &&
		    step->address - local->start < local->end - local->start)
			return follow_pointer(flow, local->type, within, local->name, out);
	}
	return NULL;
}

static struct sm_error *load(struct flow *flow, const struct step *step, const struct state *state,
			     struct sm_referent from, struct sm_referent *out)
{
	struct sm_global_data global;

	*out = (struct sm_referent){ 0 };
	from = settled(from);
	if (from.kind == SM_REFERS_TO_TYPE)
		return follow_pointer(flow, from.type, (uint64_t)from.offset, NULL, out);
	if (from.kind == SM_REFERS_TO_FRAME)
		return load_local(flow, step, state, from.offset, out);
	if (from.kind != SM_REFERS_TO_ADDRESS || !flow->dwarf)
		return NULL;
	SM_TRY(sm_global_find(flow->binary, flow->dwarf, (uint64_t)from.offset, &global));
	return global.type ? follow_pointer(flow, global.type, (uint64_t)from.offset - global.start, global.name, out)
			   : NULL;
}

/* A pointer that goes on by whole elements stays where it was in one. */
static struct sm_referent advanced(struct sm_referent referent, const struct sm_effect *effect)
{
	if (referent.kind != SM_REFERS_TO_TYPE || effect->reg != effect->base || effect->offset <= 0 ||
	    (uint64_t)effect->offset % referent.type->size)
		return moved(referent, effect->offset);
	referent.stride = common_divisor(referent.stride, (uint64_t)effect->offset);
	return referent;
}

static struct sm_error *execute(struct flow *flow, const struct step *step, struct state *state)
{
	const struct sm_operation *operation = &step->operation;
	struct sm_referent sum = evaluate(flow, step, state, operation->sum), results[SM_COUNT(operation->effects)];
	struct sm_referent accessed = operation->accessed.exists ? evaluate(flow, step, state, operation->accessed)
								 : (struct sm_referent){ 0 };
	uint64_t lost = operation->flow == SM_FLOW_CALL
				? ~(flow->architecture->preserved | 1ULL << flow->architecture->sp)
				: operation->clobbered;

	for (size_t i = 0; i < operation->effect_count; i++) {
		const struct sm_effect *effect = &operation->effects[i];

		results[i] = effect->kind == SM_EFFECT_SET ? advanced(held_by(state, effect->base), effect)
							   : (struct sm_referent){ 0 };
		if (effect->kind == SM_EFFECT_LOAD) /* the second is that of a pair */
			SM_TRY(load(flow, step, state, moved(accessed, effect->offset - operation->effects->offset),
				    &results[i]));
	}
	bool adds_pointer = operation->adds_loaded && !held_by(state, operation->summed_into).kind;
	if (adds_pointer) {
		SM_TRY(load(flow, step, state, accessed, &sum));
		sum = sum.kind ? plus(sum, held_by(state, operation->summed_into), false) : sum;
	}
	/* arm64's load with an offset in a register has no effect listed. */
	struct sm_referent loaded = { 0 };
	if (!flow->x86 && operation->accessed.index != SM_NO_REGISTER && operation->accessed_size == sizeof(uint64_t))
		SM_TRY(load(flow, step, state, accessed, &loaded));
	for (unsigned reg = 0; reg < REGISTERS; reg++)
		if (lost >> reg & 1)
			state->of[reg] = loaded;
	for (size_t i = 0; i < operation->effect_count; i++)
		if (operation->effects[i].kind != SM_EFFECT_STORE && operation->effects[i].reg < REGISTERS)
			state->of[operation->effects[i].reg] = results[i];
	if ((operation->sum.exists || adds_pointer) && operation->summed_into < REGISTERS)
		state->of[operation->summed_into] = sum;
	return NULL;
}

static bool meet(struct sm_referent *known, struct sm_referent other)
{
	struct sm_referent before = *known;
	uint64_t distance =
		(uint64_t)SM_MAX(known->offset, other.offset) - (uint64_t)SM_MIN(known->offset, other.offset);

	if (known->kind == SM_REFERS_TO_ANOTHER || other.kind == SM_REFERS_TO_ANOTHER) {
		*known = (struct sm_referent){ SM_REFERS_TO_ANOTHER };
	} else if (known->kind != other.kind || known->type != other.type || known->is_number != other.is_number ||
		   (known->kind && distance && (!known->type || distance % known->type->size))) {
		*known = (struct sm_referent){ 0 };
	} else {
		known->stride = common_divisor(common_divisor(known->stride, other.stride), distance);
		known->pointer = known->pointer == other.pointer ? other.pointer : NULL;
	}
	known->symbol = 0;
	return known->kind != before.kind || known->is_number != before.is_number || known->stride != before.stride ||
	       known->pointer != before.pointer;
}

/* Gives each number that has none a name for its unknown multiple. */
static void name_numbers(const struct flow *flow, const struct step *step, struct state *state)
{
	for (unsigned reg = 0; reg < REGISTERS; reg++) {
		if (state->of[reg].kind || state->of[reg].symbol)
			continue;
		state->of[reg] = held_by(state, reg);
		state->of[reg].symbol =
			state->of[reg].stride ? (uint32_t)(step - flow->steps.items) * REGISTERS + reg + 1 : 0;
	}
}

static void reach(struct flow *flow, const struct step *step, const struct state *state)
{
	struct block *block = &flow->blocks.items[step->block - 1];

	block->is_due |= !block->is_reached;
	if (!block->is_reached)
		block->entry = *state;
	block->is_reached = true;
	for (unsigned reg = 0; reg < REGISTERS; reg++)
		block->is_due |= meet(&block->entry.of[reg], state->of[reg]);
}

/* With @touches it lists them, and else it passes on what it finds to the blocks that follow. */
static struct sm_error *visit(struct flow *flow, const struct block *block, sm_touches *touches)
{
	const struct step *step = &flow->steps.items[block->first], *end = flow->steps.items + flow->steps.count;
	struct state state = block->entry;

	for (; step < end; step++) {
		const struct sm_operation *operation = &step->operation;
		const struct step *target = target_of(flow, step);

		apply_seeds(flow, step, &state);
		name_numbers(flow, step, &state);
		if (touches && operation->accessed.exists)
			SM_TRY(sm_vec_push(touches, (struct sm_touch){ step->address, operation->accessed_size,
								       settled(evaluate(flow, step, &state,
											operation->accessed)) }));
		SM_TRY(execute(flow, step, &state));
		if (!touches && target)
			reach(flow, target, &state);
		/* A switch may go to any block. */
		if (!touches && operation->flow == SM_FLOW_JUMP && !operation->is_direct && !operation->is_linked)
			for (size_t i = 1; i < flow->blocks.count; i++)
				reach(flow, &flow->steps.items[flow->blocks.items[i].first], &state);
		if (step + 1 < end && step[1].block) {
			if (!touches && falls_through(step))
				reach(flow, step + 1, &state);
			break;
		}
	}
	return NULL;
}

/* Each visit can only take knowledge away, so this ends. Blocks that nothing leads to, such as handlers, know nothing.
 */
static struct sm_error *propagate(struct flow *flow, bool *has_ended)
{
	*has_ended = false;
	for (unsigned round = 0; !*has_ended && round < MOST_VISITS_EACH; round++) {
		*has_ended = true;
		sm_vec_each (block, &flow->blocks) {
			if (!block->is_due)
				continue;
			block->is_due = *has_ended = false;
			SM_TRY(visit(flow, block, NULL));
		}
		sm_vec_each (block, &flow->blocks) {
			if (*has_ended && !block->is_reached && !flow->steps.items[block->first].operation.is_padding)
				block->is_reached = block->is_due = true;
		}
		sm_vec_each (block, &flow->blocks)
			*has_ended &= !block->is_due;
	}
	return NULL;
}

static struct sm_error *take_locals(struct flow *flow, uint64_t address)
{
	size_t kept = 0;

	SM_TRY(sm_dwarf_locals(flow->dwarf, address, &flow->locals));
	sm_vec_each (local, &flow->locals) {
		if (local->place == SM_IN_REGISTER)
			SM_TRY(sow(flow, local));
		else
			flow->locals.items[kept++] = *local;
	}
	flow->locals.count = kept;
	return NULL;
}

struct sm_error *sm_operands_find(struct sm_binary *binary, struct sm_dwarf *dwarf, const struct sm_symbol *function,
				  sm_touches *touches)
{
	unsigned machine = binary->code ? binary->code->header.e_machine : EM_NONE;
	const uint8_t *bytes = machine ? sm_elf_bytes_at(binary->code, function->start, function->size) : NULL;
	SM_SCOPED(flow) flow = { sm_architecture_find(machine == EM_X86_64 ? "x86_64" : "aarch64", 0), binary, dwarf };
	bool has_ended;

	if (!bytes || !function->size || function->size > LARGEST_FUNCTION ||
	    (machine != EM_X86_64 && machine != EM_AARCH64))
		return NULL;
	if (machine == EM_X86_64)
		SM_TRY(sm_x86_decoder_new(flow.architecture, &flow.x86));
	SM_TRY(decode(&flow, bytes, function));
	if (dwarf)
		SM_TRY(take_locals(&flow, function->start));

	struct state entry = { 0 };
	if (!function->name || !strstr(function->name, ".cold")) /* which is entered with a frame in place */
		entry.of[flow.architecture->sp] =
			(struct sm_referent){ SM_REFERS_TO_FRAME, .offset = flow.x86 ? -(int64_t)sizeof(uint64_t) : 0 };
	reach(&flow, flow.steps.items, &entry);
	SM_TRY(propagate(&flow, &has_ended));
	sm_vec_each (block, &flow.blocks)
		SM_TRY(has_ended ? visit(&flow, block, touches) : NULL);
	return NULL;
}
