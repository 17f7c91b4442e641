#include "pt/flow.h"

#ifdef SM_HAVE_LIBIPT
#include "pt/packets.h"

enum {
	BATCH = 128,
	CAPACITY = 2 * BATCH,
	RETURNS = 64, /* as many as the CPU keeps for compressing returns */
};

enum state {
	LOST,	  /* after a gap: where the code is, is unknown */
	DISABLED, /* the code is outside the trace */
	WALKING,
	FINISHED,
};

struct run {
	uint64_t start;
	uint32_t instructions;
};

struct sm_pt_flow {
	struct sm_pt_packets packets;
	struct sm_pt_code *code;
	struct sm_pt_cue cue; /* waits for the walk to reach it */
	enum state state;
	uint64_t ip;
	unsigned bits;
	uint8_t flags;
	bool aborting, overflowed;
	bool missed_calls; /* since the last sync point, in code that is missing */
	struct run run;

	uint64_t returns[RETURNS];
	unsigned return_top, return_count;

	/* Direct branches leave no packet. They are certain, and get their time, once a later packet fits the walk. */
	size_t count, certain;
	struct run certain_run;
	uint64_t certain_time;
	uint64_t uncertain_steps, loop_mark;
	bool must_yield;
	struct sm_pt_edge edges[CAPACITY + 2];
};

struct sm_error *sm_pt_flow_new(const struct sm_pt_container *container, const struct sm_pt_buffer *buffer,
				struct sm_pt_code *code, struct sm_pt_flow **out)
{
	struct sm_pt_flow *flow = calloc(1, sizeof(*flow));

	SM_TRY_ALLOC(flow);
	sm_pt_packets_init(&flow->packets, container, buffer);
	flow->code = code;
	flow->bits = 64;
	*out = flow;
	return NULL;
}

static inline void set_edge(struct sm_pt_flow *flow, enum sm_pt_kind kind, uint64_t from, uint8_t size, uint64_t to)
{
	flow->edges[flow->count] = (struct sm_pt_edge){
		.start = flow->run.start,
		.from = from,
		.to = to,
		.time = flow->certain_time,
		.instructions = flow->run.instructions,
		.kind = kind,
		.flags = flow->flags,
		.size = size,
		.bits = (uint8_t)flow->bits,
	};
}

static inline void add_edge(struct sm_pt_flow *flow, enum sm_pt_kind kind, uint64_t from, uint8_t size, uint64_t to)
{
	set_edge(flow, kind, from, size, to);
	flow->count++;
	flow->flags &= ~SM_PT_NEW_TRANSACTION;
	flow->run = (struct run){ .start = to };
	flow->ip = to;
}

static inline void confirm_at(struct sm_pt_flow *flow, uint64_t time)
{
	/* Edges are made with the time of the last packet, which seldom differs from that of the next. */
	for (size_t i = flow->certain; time != flow->certain_time && i < flow->count; i++)
		flow->edges[i].time = time;
	flow->certain = flow->count;
	flow->certain_run.start = flow->run.start;
	flow->certain_run.instructions = flow->run.instructions;
	flow->certain_time = time;
	flow->uncertain_steps = flow->loop_mark = 0;
}

static inline void confirm(struct sm_pt_flow *flow)
{
	confirm_at(flow, flow->packets.time);
}

static void add_far_edge(struct sm_pt_flow *flow, enum sm_pt_kind kind, uint64_t from, uint8_t size, uint64_t to)
{
	add_edge(flow, kind, from, size, to);
	confirm(flow);
	flow->state = to ? WALKING : DISABLED;
	flow->aborting = flow->overflowed = false;
	flow->must_yield = true;
}

/* @until: the trace is known to be complete up to that time. */
static void add_gap(struct sm_pt_flow *flow, enum sm_pt_gap gap, uint64_t until)
{
	uint64_t address = flow->state == WALKING ? flow->ip : 0;

	flow->count = flow->certain;
	flow->run = flow->certain_run;
	flow->flags = 0;
	add_edge(flow, SM_PT_GAP, address, gap, 0);
	confirm_at(flow, SM_MAX(flow->certain_time, until));
	flow->state = LOST;
	flow->return_count = 0;
	flow->must_yield = true;
}

/* Decoding resumes at the next sync point, which may be the cue that the walk failed to reach. */
static void give_up(struct sm_pt_flow *flow, enum sm_pt_gap gap)
{
	add_gap(flow, gap, 0);
	if (flow->cue.type != SM_PT_CUE_SYNC) {
		flow->cue.type = SM_PT_CUE_NONE;
		sm_pt_packets_skip_span(&flow->packets);
	}
}

static void fail(struct sm_pt_flow *flow, int status)
{
	give_up(flow, sm_pt_packets_blame(&flow->packets, status));
}

static void set_transaction(struct sm_pt_flow *flow, const struct sm_pt_cue *cue)
{
	if (!cue->in_transaction)
		flow->flags &= ~SM_PT_IN_TRANSACTION;
	else
		flow->flags |= SM_PT_IN_TRANSACTION | (cue->at ? SM_PT_NEW_TRANSACTION : 0);
	flow->aborting = cue->aborted;
}

/* Takes the cue, which needs no walking or has been reached. */
static void take_cue(struct sm_pt_flow *flow)
{
	struct sm_pt_cue cue = flow->cue;

	flow->cue.type = SM_PT_CUE_NONE;
	switch (cue.type) {
	case SM_PT_CUE_SYNC:
		flow->missed_calls = false;
		if (flow->state == WALKING && cue.at) {
			confirm(flow);
			break;
		}
		if (flow->state == WALKING || (flow->state == DISABLED && cue.at))
			add_gap(flow, SM_PT_GAP_MISMATCH, 0);
		if (cue.at)
			add_far_edge(flow, flow->overflowed ? SM_PT_BEGIN : SM_PT_SYNC, 0, 0, cue.at);
		else
			flow->state = DISABLED;
		break;
	case SM_PT_CUE_ENABLE:
		if (flow->state == WALKING && cue.to != flow->ip)
			add_gap(flow, SM_PT_GAP_MISMATCH, 0);
		add_far_edge(flow, SM_PT_BEGIN, 0, 0, cue.to);
		break;
	case SM_PT_CUE_INTERRUPT:
		if (flow->state == WALKING)
			add_far_edge(flow, flow->aborting ? SM_PT_ABORT : SM_PT_INTERRUPT, cue.at, 0, cue.to);
		else if (cue.to)
			add_far_edge(flow, SM_PT_SYNC, 0, 0, cue.to);
		break;
	case SM_PT_CUE_TRANSACTION:
		set_transaction(flow, &cue);
		if (cue.at && flow->state == WALKING)
			confirm(flow);
		break;
	case SM_PT_CUE_OVERFLOW:
		add_gap(flow, SM_PT_GAP_OVERFLOW, 0);
		flow->overflowed = true;
		if (cue.to)
			add_far_edge(flow, SM_PT_BEGIN, 0, 0, cue.to);
		break;
	case SM_PT_CUE_GAP:
		/* Code that was running when the data ended ran on unseen, however late the data was copied. */
		add_gap(flow, cue.gap, flow->state != WALKING || flow->packets.span.time ? cue.time : 0);
		break;
	case SM_PT_CUE_END:
		flow->state = FINISHED;
		flow->must_yield = true;
		break;
	default:
		break;
	}
}

static bool cue_is_ahead(const struct sm_pt_flow *flow)
{
	return flow->state == WALKING &&
	       (flow->cue.type == SM_PT_CUE_DISABLE || (flow->cue.at && flow->cue.at != flow->ip));
}

/*
 * Passes over a branch in code that is missing. A target is no place to resume, as the CPU may write it after the
 * outcomes of later branches, unless it leaves the kernel.
 */
static void pass_over(struct sm_pt_flow *flow, bool in_kernel)
{
	uint64_t target = 0;
	int taken, status = sm_pt_packets_taken(&flow->packets, &taken);

	if (status == -pte_bad_query)
		status = sm_pt_packets_target(&flow->packets, &target);
	if (status < 0)
		fail(flow, status);
	else if (target && in_kernel && !sm_pt_is_kernel(target))
		add_far_edge(flow, SM_PT_SYNC, 0, 0, target);
	else if (target)
		flow->ip = target;
}

static void lack_code(struct sm_pt_flow *flow, struct sm_pt_place *place)
{
	uint64_t address = flow->ip;

	if (place->image)
		place->image->misses++;
	add_gap(flow, place->image ? SM_PT_GAP_NO_CODE : SM_PT_GAP_UNMAPPED, 0);
	flow->ip = address;
	flow->missed_calls = true;
}

/* Walks up to the cue if that is at one of the block's instructions. */
static bool reach_cue(struct sm_pt_flow *flow, const struct sm_pt_block *block)
{
	uint64_t address = flow->ip;

	for (unsigned i = 0; i < block->count; address += block->sizes[i++]) {
		if (address == flow->cue.at) {
			flow->run.instructions += i;
			flow->ip = address;
			return true;
		}
	}
	return false;
}

static inline void push_return(struct sm_pt_flow *flow, uint64_t address)
{
	flow->returns[flow->return_top++ % RETURNS] = address;
	flow->return_count += flow->return_count < RETURNS;
}

static inline uint64_t pop_return(struct sm_pt_flow *flow)
{
	if (!flow->return_count)
		return 0;
	flow->return_count--;
	return flow->returns[--flow->return_top % RETURNS];
}

static inline uint64_t direct_target(const struct sm_pt_flow *flow, const struct sm_pt_block *block, uint64_t end)
{
	uint64_t target = end + (uint64_t)(int64_t)block->displacement;

	return flow->bits == 64 ? target : (uint32_t)target;
}

/* Without a packet nothing can differ the second time round, so meeting an address again means an endless loop. */
static inline bool loops(struct sm_pt_flow *flow)
{
	if (flow->ip == flow->loop_mark)
		return true;
	flow->uncertain_steps++;
	if (!(flow->uncertain_steps & (flow->uncertain_steps - 1)))
		flow->loop_mark = flow->ip;
	return false;
}

static inline void follow_direct(struct sm_pt_flow *flow, const struct sm_pt_block *block, uint64_t end)
{
	/* A call to the next instruction only reads its own address, and the CPU does not count it. */
	if (block->kind == SM_PT_CALL && block->displacement)
		push_return(flow, end);
	add_edge(flow, block->kind, end - block->last_size, block->last_size, direct_target(flow, block, end));
	if (loops(flow))
		give_up(flow, SM_PT_GAP_MISMATCH);
}

static inline void follow_indirect(struct sm_pt_flow *flow, const struct sm_pt_block *block, uint64_t end)
{
	uint64_t target = 0;
	int status = -pte_bad_query, taken;

	if (block->kind == SM_PT_RETURN) {
		target = pop_return(flow);
		status = sm_pt_packets_taken(&flow->packets, &taken);
		if (!status && (!taken || !target)) {
			if (taken && flow->missed_calls)
				add_gap(flow, SM_PT_GAP_NO_CODE, 0);
			else
				give_up(flow, SM_PT_GAP_MISMATCH);
			return;
		}
	}
	if (status == -pte_bad_query)
		status = sm_pt_packets_target(&flow->packets, &target);
	if (status < 0) {
		fail(flow, status);
	} else if (block->kind >= SM_PT_FAR_CALL || !target) {
		add_far_edge(flow, block->kind, end - block->last_size, block->last_size, target);
	} else {
		if (block->kind == SM_PT_CALL)
			push_return(flow, end);
		add_edge(flow, block->kind, end - block->last_size, block->last_size, target);
		confirm(flow);
	}
}

/* Half of all edges, and the outcome is as good as random, so nothing here branches on it. */
static inline struct sm_pt_block **follow_conditional(struct sm_pt_flow *flow, struct sm_pt_block *block, uint64_t end)
{
	int taken, status = sm_pt_packets_taken(&flow->packets, &taken);

	if (status < 0) {
		fail(flow, status);
		return NULL;
	}

	uint64_t if_taken = -(uint64_t)taken, target = direct_target(flow, block, end);
	set_edge(flow, SM_PT_CONDITIONAL, end - block->last_size, block->last_size, target);
	flow->count += (size_t)taken;
	flow->flags &= (uint8_t) ~(if_taken & SM_PT_NEW_TRANSACTION);
	flow->ip = (target & if_taken) | (end & ~if_taken);
	flow->run.start = (target & if_taken) | (flow->run.start & ~if_taken);
	flow->run.instructions &= (uint32_t)~if_taken;
	confirm(flow);
	return &block->next[taken];
}

/* Runs a block. Returns where the next one is remembered, if the code alone says which that is. */
static inline __attribute__((always_inline)) struct sm_pt_block **run_block(struct sm_pt_flow *flow,
									    struct sm_pt_block *block)
{
	uint64_t end = flow->ip + block->size;

	flow->run.instructions += block->count;
	if (block->exit == SM_PT_BY_OUTCOME)
		return follow_conditional(flow, block, end);
	if (block->exit == SM_PT_INDIRECT) {
		follow_indirect(flow, block, end);
		return NULL;
	}
	if (block->exit == SM_PT_DIRECT) {
		follow_direct(flow, block, end);
		return &block->next[1];
	}
	flow->ip = end;
	return &block->next[0];
}

/* Runs a block while a cue waits, so that there are no outcomes to be had. */
static void approach_cue(struct sm_pt_flow *flow, struct sm_pt_block *block)
{
	const struct sm_pt_cue *cue = &flow->cue;
	uint64_t end = flow->ip + block->size;
	bool branches = block->exit != SM_PT_FALLS_THROUGH;
	bool needs_packet = branches && block->exit != SM_PT_DIRECT;

	if (cue->type != SM_PT_CUE_DISABLE && reach_cue(flow, block))
		return;
	if (cue->type == SM_PT_CUE_DISABLE && branches &&
	    (block->exit == SM_PT_INDIRECT || cue->to == direct_target(flow, block, end) ||
	     (needs_packet && cue->to == end))) {
		flow->run.instructions += block->count;
		flow->cue.type = SM_PT_CUE_NONE;
		add_far_edge(flow, block->kind, end - block->last_size, block->last_size, 0);
	} else if (needs_packet) {
		give_up(flow, SM_PT_GAP_MISMATCH);
	} else {
		run_block(flow, block);
	}
}

static inline bool batch_is_done(const struct sm_pt_flow *flow, uint64_t horizon)
{
	if (!(flow->must_yield | (flow->count >= BATCH) | (flow->certain_time >= horizon)))
		return false;
	return flow->count != flow->certain ? flow->count >= CAPACITY : flow->count || flow->must_yield;
}

/* Runs blocks until a cue needs attention or the batch is done. */
static struct sm_error *walk(struct sm_pt_flow *flow, struct sm_pt_place *place, uint64_t horizon)
{
	struct sm_pt_block **link = NULL, *block;

	if (!flow->packets.bits_address || flow->packets.bits_address == flow->ip) {
		flow->bits = flow->packets.bits;
		flow->packets.bits_address = 0;
	}
	do {
		if (!sm_pt_place_has(place, flow->ip))
			link = NULL;
		block = link ? *link : NULL;
		if (!block) {
			SM_TRY(sm_pt_code_block(flow->code, place, flow->ip, flow->bits, &block));
			if (!block) {
				lack_code(flow, place);
				break;
			}
			if (link)
				*link = block;
		}
		if (flow->cue.type) {
			approach_cue(flow, block);
			break;
		}
		link = run_block(flow, block);
	} while (!sm_pt_packets_have_cue(&flow->packets) && !batch_is_done(flow, horizon));
	return NULL;
}

struct sm_error *sm_pt_flow_next(struct sm_pt_flow *flow, struct sm_pt_place *place, uint64_t horizon,
				 struct sm_pt_edges *edges)
{
	flow->count = flow->certain = 0;
	flow->must_yield = flow->state == FINISHED;
	while (!batch_is_done(flow, horizon)) {
		if (!flow->cue.type)
			SM_TRY(sm_pt_packets_cue(&flow->packets, &flow->cue));
		if (flow->cue.type && !cue_is_ahead(flow))
			take_cue(flow);
		else if (flow->state == WALKING)
			SM_TRY(walk(flow, place, horizon));
		else if (flow->state == LOST)
			pass_over(flow, sm_pt_is_kernel(flow->ip));
		else
			give_up(flow, SM_PT_GAP_DAMAGED);
	}
	/* A chain of direct branches that fills the batch is taken on trust. */
	if (flow->certain < flow->count)
		flow->certain_run = flow->run;
	*edges = (struct sm_pt_edges){ flow->edges, flow->edges + flow->count };
	return NULL;
}

void sm_pt_flow_free(struct sm_pt_flow *flow)
{
	if (flow)
		sm_pt_packets_clear(&flow->packets);
	free(flow);
}
#endif
