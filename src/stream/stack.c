#include "stream/stack.h"

static uint8_t kind_of_mode(unsigned misc)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (mode == PERF_RECORD_MISC_KERNEL)
		return SM_ADDRESS_KERNEL;
	return mode > PERF_RECORD_MISC_USER ? SM_ADDRESS_FOREIGN : 0;
}

static void push(struct sm_stack *stack, uint64_t address, unsigned kind)
{
	if (stack->count < SM_STACK_CAPACITY) {
		stack->addresses[stack->count] = address;
		stack->kinds[stack->count++] = (uint8_t)kind;
	}
}

static struct sm_words deferred_chain(const struct sm_stream *stream, int32_t tid, uint64_t cookie)
{
	const uint8_t *start =
		(const uint8_t *)(uintptr_t)sm_map_get(&stream->deferred, sm_hash_pair(cookie, (uint32_t)tid), 0);
	struct sm_perf_record record;

	if (!start)
		return (struct sm_words){ 0 };
	sm_perf_record_at(stream->opts.header, start, &record);
	sm_cursor_u64(&record.body);

	uint64_t count = sm_cursor_u64(&record.body);
	const uint8_t *bytes = sm_cursor_take_array(&record.body, count, 8);
	return (struct sm_words){ .bytes = bytes, .count = bytes ? count : 0, .swap = stream->opts.header->swap };
}

/* How many words from @first on come before a marker. */
static size_t unmarked(const struct sm_words *chain, size_t first)
{
	enum { AT_ONCE = 8 };
	uint64_t top_bit = chain->swap ? 0x80 : 1ULL << 63; /* which markers have, and user addresses lack */
	size_t end = first;

	for (; end + AT_ONCE <= chain->count; end += AT_ONCE) {
		uint64_t bits = 0;

#pragma GCC unroll 8
		for (size_t i = 0; i < AT_ONCE; i++)
			bits |= sm_load64(chain->bytes + 8 * (end + i));
		if (bits & top_bit)
			break;
	}
	while (end < chain->count && sm_word(chain, end) < (uint64_t)PERF_CONTEXT_MAX)
		end++;
	return end - first;
}

/* The first address is where its context was interrupted; the others are return addresses. */
static void add_context(struct sm_words words, uint8_t kind, struct sm_stack *stack)
{
	uint64_t *addresses = memcpy(stack->addresses + stack->count, words.bytes, 8 * words.count);

	for (size_t i = 0; words.swap && i < words.count; i++)
		addresses[i] = __builtin_bswap64(addresses[i]);
	memset(stack->kinds + stack->count, kind | SM_ADDRESS_RETURN, words.count);
	stack->kinds[stack->count] = kind;
	stack->count += words.count;
}

static void add_chain(const struct sm_stream *stream, const struct sm_perf_sample *sample, struct sm_words chain,
		      uint8_t kind, struct sm_stack *stack)
{
	chain.count = SM_MIN(chain.count, SM_STACK_CAPACITY - stack->count);
	for (size_t i = 0; i < chain.count;) {
		uint64_t word = sm_word(&chain, i);
		size_t taken = 1;

		if (word < (uint64_t)PERF_CONTEXT_MAX) {
			taken = unmarked(&chain, i);
			add_context((struct sm_words){ chain.bytes + 8 * i, taken, chain.swap }, kind, stack);
		} else if (word == SM_CONTEXT_USER_DEFERRED) {
			if (sample && i + 1 < chain.count)
				add_chain(stream, NULL,
					  deferred_chain(stream, sample->stamp.tid, sm_word(&chain, i + 1)), 0, stack);
			return;
		} else {
			kind = word == (uint64_t)PERF_CONTEXT_KERNEL ? SM_ADDRESS_KERNEL
			       : word == (uint64_t)PERF_CONTEXT_USER ? 0
								     : SM_ADDRESS_FOREIGN;
		}
		i += taken;
	}
}

static void insert(struct sm_stack *stack, size_t at, uint64_t address, uint8_t kind)
{
	size_t moved = SM_MIN(stack->count, SM_STACK_CAPACITY - 1) - at;

	memmove(stack->addresses + at + 1, stack->addresses + at, moved * sizeof(*stack->addresses));
	memmove(stack->kinds + at + 1, stack->kinds + at, moved);
	stack->addresses[at] = address;
	stack->kinds[at] = kind;
	stack->count = at + moved + 1;
}

/* A chain normally starts at the sample's address. A precise sample's lies earlier, and a chain may lack the kernel. */
static void start_at_sample(const struct sm_perf_sample *sample, struct sm_stack *stack)
{
	uint8_t kind = kind_of_mode(sample->misc);

	if (!(sample->fields & PERF_SAMPLE_IP) || (stack->count && stack->addresses[0] == sample->ip))
		return;
	if (!stack->count || (kind == SM_ADDRESS_KERNEL && !stack->kinds[0]))
		insert(stack, 0, sample->ip, kind);
	else if (sample->misc & PERF_RECORD_MISC_EXACT_IP && stack->kinds[0] == kind)
		stack->addresses[0] = sample->ip;
}

static size_t kernel_frames(const struct sm_stack *stack)
{
	size_t count = 0;

	while (count < stack->count && stack->kinds[count] & SM_ADDRESS_KERNEL)
		count++;
	return count;
}

/* In call-stack mode the branch records are the calls that have not returned. */
static void add_branch_calls(const struct sm_perf_sample *sample, struct sm_stack *stack)
{
	size_t kernel = kernel_frames(stack);

	if (stack->count > kernel)
		stack->count = kernel + 1;
	else
		push(stack, sm_word(&sample->branches, 1), 0);
	for (size_t i = 0; i < sample->branches.count; i += 3)
		push(stack, sm_word(&sample->branches, i), 0);
}

static struct sm_error *add_unwound(struct sm_stack_reader *reader, const struct sm_unwind_start *start,
				    struct sm_stack *stack)
{
	struct sm_unwound unwound;
	size_t kernel = kernel_frames(stack);

	SM_TRY(sm_unwind(reader->unwinder, start, &unwound));
	/* The kernel's own walk along frame pointers may have got further. */
	if (unwound.end != SM_UNWIND_WHOLE && stack->count > kernel + SM_MAX(unwound.count, 1))
		return NULL;
	if (unwound.count)
		stack->count = kernel;
	for (size_t i = 0; i < unwound.count; i++)
		push(stack, unwound.frames[i].address, unwound.frames[i].is_return ? SM_ADDRESS_RETURN : 0);
	reader->cut.end = unwound.end;
	stack->is_cut = unwound.end != SM_UNWIND_WHOLE;
	return NULL;
}

static struct sm_error *use_registers(struct sm_stack_reader *reader, const struct sm_perf_sample *sample,
				      const struct sm_space *space, struct sm_stack *stack)
{
	const struct sm_stream *stream = reader->stream;
	const struct perf_event_attr *attr = &stream->opts.header->events.items[sample->event].attr;
	struct sm_unwind_start start = { space, sample, attr->sample_regs_user,
					 SM_MAX(attr->sample_stack_user, (uint32_t)sample->stack_asked),
					 sample->stamp.time };
	size_t kernel = kernel_frames(stack);
	uint64_t caller;

	if (!reader->unwinder)
		SM_TRY(sm_unwinder_new(stream->opts.profile->origin.arch, start.register_mask, stream->known_rules,
				       &reader->unwinder));
	if (sample->fields & PERF_SAMPLE_STACK_USER)
		return add_unwound(reader, &start, stack);
	if (stack->count == kernel)
		return NULL;
	SM_TRY(sm_unwind_leaf_caller(reader->unwinder, &start, stack->addresses[kernel], &caller));
	if (caller && (stack->count == kernel + 1 || stack->addresses[kernel + 1] != caller))
		insert(stack, kernel + 1, caller, SM_ADDRESS_RETURN);
	return NULL;
}

static const struct sm_module *outermost_module(const struct sm_space *space, const struct sm_stack *stack)
{
	size_t last = stack->count - 1;
	const struct sm_mapping *mapping =
		sm_space_find(space, stack->addresses[last] - !!(stack->kinds[last] & SM_ADDRESS_RETURN));

	return mapping ? mapping->module : NULL;
}

static inline void read_chain(struct sm_stack_reader *reader, const struct sm_perf_sample *sample,
			      struct sm_words chain, struct sm_stack *stack)
{
	stack->count = 0;
	stack->is_cut = false;
	reader->cut = (struct sm_cut){ SM_UNWIND_WHOLE };
	add_chain(reader->stream, sample, chain, kind_of_mode(sample->misc), stack);
	start_at_sample(sample, stack);
}

struct sm_error *sm_stack_read(struct sm_stack_reader *reader, const struct sm_perf_sample *sample,
			       const struct sm_space *space, struct sm_stack *stack)
{
	const struct perf_event_attr *attr = &reader->stream->opts.header->events.items[sample->event].attr;

	read_chain(reader, sample, sample->callchain, stack);
	if (sample->branches.count && attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		add_branch_calls(sample, stack);
	else if (sample->regs.count && sample->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))
		SM_TRY(use_registers(reader, sample, space, stack));
	if (sample->misc & SM_MISC_UNWIND_END && sm_perf_was_unwound(attr)) {
		unsigned end = (sample->misc & SM_MISC_UNWIND_END) >> SM_MISC_UNWIND_END_SHIFT;

		reader->cut.end = end < SM_UNWIND_END_COUNT ? end : SM_UNWIND_NO_RULES;
		stack->is_cut = true;
	}
	if (stack->is_cut && stack->count)
		reader->cut.module = outermost_module(space, stack);
	stack->kinds[0] |= SM_ADDRESS_SAMPLED;
	return NULL;
}

void sm_stack_read_leaf(struct sm_stack_reader *reader, const struct sm_perf_sample *sample, struct sm_stack *stack)
{
	enum { MARKERS_AND_ONE_ADDRESS = 4 };
	struct sm_words start = sample->callchain;

	start.count = SM_MIN(start.count, MARKERS_AND_ONE_ADDRESS);
	read_chain(reader, sample, start, stack);
	stack->count = SM_MIN(stack->count, 1);
	stack->kinds[0] |= SM_ADDRESS_SAMPLED;
}

void sm_stack_reader_clear(struct sm_stack_reader *reader)
{
	sm_unwinder_free(SM_TAKE(reader->unwinder));
}
