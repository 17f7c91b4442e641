/* The top-down tree, which has the same names on every CPU, and the rule that finds a bottleneck in it. */
#pragma once

#include "pmu/catalog/catalog.h"

enum sm_topdown {
	SM_TMA_BAD_SPECULATION,
	SM_TMA_FRONTEND,
	SM_TMA_BACKEND,
	SM_TMA_RETIRING,
	SM_TMA_SMT_CONTENTION,
	SM_TMA_FETCH_LATENCY,
	SM_TMA_FETCH_BANDWIDTH,
	SM_TMA_MISPREDICTS,
	SM_TMA_CLEARS,
	SM_TMA_MEMORY,
	SM_TMA_CORE,
	SM_TMA_HEAVY,
	SM_TMA_LIGHT,
	SM_TMA_L1,
	SM_TMA_L2,
	SM_TMA_L3,
	SM_TMA_DRAM,
	SM_TMA_STORES,
	/* No nodes: on some CPUs a child is this part of its parent, which takes fewer events to measure. */
	SM_TMA_MISPREDICTS_PART,
	SM_TMA_MEMORY_PART,
	/* The terms of that part as shares of cycles, for a CPU that cannot count them all in one run. */
	SM_TMA_MEMORY_STALLS,
	SM_TMA_TWO_PORTS,
	SM_TMA_CORE_STALLS,
	SM_TMA_COUNT,
	SM_TMA_NONE = SM_TMA_COUNT,
};

#define SM_MOSTLY_RETIRING 0.6

struct sm_topdown_node {
	const char *name; /* of its metric */
	enum sm_topdown parent;
	const char *description, *threshold;
	const char *verdict; /* a few words, a colon, and what they mean */
};

extern const struct sm_topdown_node sm_topdown_nodes[SM_TMA_COUNT];

static inline bool sm_topdown_is_part(enum sm_topdown node)
{
	return node >= SM_TMA_MISPREDICTS_PART;
}

/** The part that divides @parent, or SM_TMA_NONE. Its parent in the table is the child that it is the part of. */
static inline enum sm_topdown sm_topdown_part_of(enum sm_topdown parent)
{
	return parent == SM_TMA_BAD_SPECULATION ? SM_TMA_MISPREDICTS_PART
	       : parent == SM_TMA_BACKEND	? SM_TMA_MEMORY_PART
						: SM_TMA_NONE;
}

/** A part of some whole, with its 95% interval. All are NaN if it is unknown. */
struct sm_share {
	double value, low, high;
};

/** Of two whose errors are independent. */
struct sm_share sm_share_product(struct sm_share a, struct sm_share b);

/** Below level 1 there are two, and the second follows it. */
enum sm_topdown sm_topdown_first_child(enum sm_topdown parent);

/** Sets what follows from the others: the back end, a second child, and both children from their part. */
void sm_topdown_complete(struct sm_share shares[SM_TMA_COUNT]);

/** SM_TMA_NONE if no metric of the tree has this name. */
enum sm_topdown sm_topdown_find(const char *name);

/** The loss of level 1 that stands out beyond doubt, or SM_TMA_NONE. Retiring is no loss. */
enum sm_topdown sm_topdown_bottleneck(const struct sm_share shares[SM_TMA_COUNT]);

/** The child of @parent that stands out among the others, or SM_TMA_NONE. */
enum sm_topdown sm_topdown_narrow(const struct sm_share shares[SM_TMA_COUNT], enum sm_topdown parent);
