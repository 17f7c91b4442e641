#include "pmu/catalog/topdown.h"

#include <math.h>

#define FAIR_SHARE 0.25 /* of each of the four, in a program that has no bottleneck */
#define LARGE_SHARE 0.35
#define CLEAR_LEAD 0.10
#define CLEAR_RATIO 1.5

/* clang-format off */
#define NODE(name, parent, limit, description, verdict) { #name, parent, description, #name " > " #limit, verdict }
const struct sm_topdown_node sm_topdown_nodes[SM_TMA_COUNT] = {
	[SM_TMA_BAD_SPECULATION] = NODE(tma_bad_speculation, SM_TMA_NONE, 0.15,
		"Share of issue slots lost to mispredicted branches and machine clears",
		"bad speculation: work is thrown away after mispredicted branches"),
	[SM_TMA_FRONTEND] = NODE(tma_frontend_bound, SM_TMA_NONE, 0.15,
		"Share of issue slots left empty because no instruction was ready",
		"front-end bound: the core waits for instructions to be fetched and decoded"),
	[SM_TMA_BACKEND] = NODE(tma_backend_bound, SM_TMA_NONE, 0.2,
		"Share of issue slots stalled on memory or execution units",
		"back-end bound: the core waits for memory or execution units"),
	[SM_TMA_RETIRING] = NODE(tma_retiring, SM_TMA_NONE, 0.7,
		"Share of issue slots that did useful work",
		"mostly retiring: only fewer instructions will make it faster"),
	[SM_TMA_SMT_CONTENTION] = { "tma_smt_contention", SM_TMA_NONE,
		"Share of issue slots that went to the core's other thread" },
	[SM_TMA_FETCH_LATENCY] = NODE(tma_fetch_latency, SM_TMA_FRONTEND, 0.1,
		"Share of issue slots lost in cycles when the front end delivered nothing",
		"fetch latency: code misses the instruction cache or TLB"),
	[SM_TMA_FETCH_BANDWIDTH] = NODE(tma_fetch_bandwidth, SM_TMA_FRONTEND, 0.2,
		"Share of issue slots lost in cycles when the front end delivered too little",
		"fetch bandwidth: the decoders cannot keep up"),
	[SM_TMA_MISPREDICTS] = NODE(tma_branch_mispredicts, SM_TMA_BAD_SPECULATION, 0.1,
		"Share of issue slots lost to mispredicted branches",
		"mispredicted branches: the CPU cannot guess where they go"),
	[SM_TMA_CLEARS] = NODE(tma_machine_clears, SM_TMA_BAD_SPECULATION, 0.1,
		"Share of issue slots lost to other restarts of the pipeline",
		"machine clears: the pipeline restarts, as when another core writes what it read"),
	[SM_TMA_MEMORY] = NODE(tma_memory_bound, SM_TMA_BACKEND, 0.2,
		"Share of issue slots stalled on loads and stores",
		"memory bound: the core waits for data"),
	[SM_TMA_CORE] = NODE(tma_core_bound, SM_TMA_BACKEND, 0.1,
		"Share of issue slots stalled on execution units and on earlier results",
		"core bound: instructions wait for each other or for a busy unit"),
	[SM_TMA_HEAVY] = NODE(tma_heavy_operations, SM_TMA_RETIRING, 0.1,
		"Share of issue slots that retired microcode or instructions of several operations",
		"heavy operations: instructions expand into many operations"),
	[SM_TMA_LIGHT] = NODE(tma_light_operations, SM_TMA_RETIRING, 0.6,
		"Share of issue slots that retired simple instructions",
		"light operations: only fewer instructions will make it faster"),
	[SM_TMA_L1] = NODE(tma_l1_bound, SM_TMA_MEMORY, 0.1,
		"Share of cycles stalled on loads that did not miss L1",
		"L1: loads wait for each other, for the TLB or for earlier stores"),
	[SM_TMA_L2] = NODE(tma_l2_bound, SM_TMA_MEMORY, 0.05,
		"Share of cycles stalled on loads that L2 served", "L2: the data does not fit L1"),
	[SM_TMA_L3] = NODE(tma_l3_bound, SM_TMA_MEMORY, 0.05,
		"Share of cycles stalled on loads that L3 or another core served",
		"L3: the data does not fit L2, or other cores write it"),
	[SM_TMA_DRAM] = NODE(tma_dram_bound, SM_TMA_MEMORY, 0.1,
		"Share of cycles stalled on loads that missed the caches", "DRAM: the data is in no cache"),
	[SM_TMA_STORES] = NODE(tma_store_bound, SM_TMA_MEMORY, 0.2,
		"Share of cycles stalled on a full store buffer", "stores: the store buffer is full"),
	[SM_TMA_MISPREDICTS_PART] = { "tma_mispredicts_part", SM_TMA_MISPREDICTS,
		"The part of bad speculation that is mispredicted branches" },
	[SM_TMA_MEMORY_PART] = { "tma_memory_part", SM_TMA_MEMORY, "The part of back-end stalls that is memory's" },
	[SM_TMA_MEMORY_STALLS] = { "tma_memory_stalls", SM_TMA_MEMORY, "Share of cycles stalled on loads or stores" },
	[SM_TMA_TWO_PORTS] = { "tma_two_ports", SM_TMA_CORE, "Share of cycles in which two operations executed" },
	[SM_TMA_CORE_STALLS] = { "tma_core_stalls", SM_TMA_CORE,
		"Share of cycles in which one operation executed, or none with no load pending" },
};
/* clang-format on */

enum sm_topdown sm_topdown_find(const char *name)
{
	enum sm_topdown node = 0;

	while (node < SM_TMA_COUNT && strcmp(sm_topdown_nodes[node].name, name) != 0)
		node++;
	return node;
}

/* The largest child, and in *@rival the most that any other has or could have; NaN if no other is known. */
static enum sm_topdown largest_child(const struct sm_share *shares, enum sm_topdown parent, struct sm_share *rival)
{
	enum sm_topdown end = parent == SM_TMA_NONE ? SM_TMA_RETIRING : SM_TMA_MISPREDICTS_PART, largest = SM_TMA_NONE;

	*rival = (struct sm_share){ NAN, NAN, NAN };
	for (enum sm_topdown node = 0; node < end; node++)
		if (sm_topdown_nodes[node].parent == parent && shares[node].value >= 0 &&
		    (largest == SM_TMA_NONE || shares[node].value > shares[largest].value))
			largest = node;
	for (enum sm_topdown node = 0; node < end; node++) {
		if (sm_topdown_nodes[node].parent != parent || node == largest || isnan(shares[node].value))
			continue;
		rival->value = fmax(rival->value, shares[node].value);
		rival->high = fmax(rival->high, isnan(shares[node].high) ? INFINITY : shares[node].high);
	}
	return largest;
}

enum sm_topdown sm_topdown_bottleneck(const struct sm_share shares[SM_TMA_COUNT])
{
	struct sm_share rival;
	enum sm_topdown node = largest_child(shares, SM_TMA_NONE, &rival);

	if (node == SM_TMA_NONE)
		return node;

	struct sm_share share = shares[node];
	return share.low > LARGE_SHARE || (share.low > FAIR_SHARE && share.low > rival.high &&
					   share.value >= rival.value + CLEAR_LEAD)
		       ? node
		       : SM_TMA_NONE;
}

struct sm_share sm_share_product(struct sm_share a, struct sm_share b)
{
	double value = a.value * b.value;

	return (struct sm_share){ value,
				  fmax(0, value - hypot((a.value - a.low) * b.value, (b.value - b.low) * a.value)),
				  fmin(1, value + hypot((a.high - a.value) * b.value, (b.high - b.value) * a.value)) };
}

/* Its sibling follows each child that has a part. */
static void divide(struct sm_share *shares, enum sm_topdown parent, struct sm_share whole)
{
	enum sm_topdown node = sm_topdown_part_of(parent);

	if (node == SM_TMA_NONE || isnan(shares[node].value) || isnan(whole.value))
		return;

	struct sm_share part = shares[node], rest = { 1 - part.value, 1 - part.high, 1 - part.low };
	shares[sm_topdown_nodes[node].parent] = sm_share_product(whole, part);
	shares[sm_topdown_nodes[node].parent + 1] = sm_share_product(whole, rest);
}

static struct sm_share difference(struct sm_share whole, struct sm_share part)
{
	double value = fmax(0, whole.value - part.value);

	return (struct sm_share){ value, fmax(0, value - hypot(whole.value - whole.low, part.high - part.value)),
				  fmin(1, value + hypot(whole.high - whole.value, part.value - part.low)) };
}

enum sm_topdown sm_topdown_first_child(enum sm_topdown parent)
{
	enum sm_topdown node = 0;

	while (node < SM_TMA_COUNT && sm_topdown_nodes[node].parent != parent)
		node++;
	return node;
}

/* Both ends of the interval take each term's worst case, as the terms come from different runs. */
static struct sm_share memory_part_of_terms(const struct sm_share *shares)
{
	struct sm_share memory = shares[SM_TMA_MEMORY_STALLS], core = shares[SM_TMA_CORE_STALLS];
	struct sm_share narrow = sm_share_product(shares[SM_TMA_RETIRING], shares[SM_TMA_TWO_PORTS]);

	return (struct sm_share){ memory.value / (memory.value + core.value + narrow.value),
				  memory.low / (memory.low + core.high + narrow.high),
				  memory.high / (memory.high + core.low + narrow.low) };
}

void sm_topdown_complete(struct sm_share shares[SM_TMA_COUNT])
{
	struct sm_share rest = { 1, 1, 1 };
	bool is_known = isnan(shares[SM_TMA_BACKEND].value);

	for (enum sm_topdown node = 0; node <= SM_TMA_RETIRING; node++) {
		is_known &= node == SM_TMA_BACKEND || !isnan(shares[node].value);
		rest = node == SM_TMA_BACKEND ? rest : difference(rest, shares[node]);
	}
	shares[SM_TMA_BACKEND] = is_known ? rest : shares[SM_TMA_BACKEND];
	if (isnan(shares[SM_TMA_MEMORY_PART].value))
		shares[SM_TMA_MEMORY_PART] = memory_part_of_terms(shares);
	for (enum sm_topdown parent = 0; parent <= SM_TMA_RETIRING; parent++) {
		struct sm_share *children = &shares[sm_topdown_first_child(parent)];

		divide(shares, parent, shares[parent]);
		if (isnan(children[1].value) && !isnan(children[0].value + shares[parent].value))
			children[1] = difference(shares[parent], children[0]);
	}
}

enum sm_topdown sm_topdown_narrow(const struct sm_share measured[SM_TMA_COUNT], enum sm_topdown parent)
{
	struct sm_share shares[SM_TMA_COUNT], rival;

	/* The parent's error is the same in both children, and says nothing about which is larger. */
	memcpy(shares, measured, sizeof(shares));
	divide(shares, parent, (struct sm_share){ 1, 1, 1 });

	enum sm_topdown node = largest_child(shares, parent, &rival);
	return node != SM_TMA_NONE && shares[node].low > rival.high && shares[node].value >= CLEAR_RATIO * rival.value
		       ? node
		       : SM_TMA_NONE;
}
