/* Tells the user where the trace could not be followed. */
#pragma once

#include "pt/container.h"
#include "pt/edge.h"

struct sm_pt_gap_note {
	uint64_t time, address;
	int32_t cpu, tid;
	enum sm_pt_gap gap;
};

struct sm_pt_gaps {
	size_t max_notes; /* how many are listed one by one */
	uint64_t counts[SM_PT_GAP_COUNT];
	SM_VEC(struct sm_pt_gap_note) notes;
};

struct sm_error *sm_pt_gaps_add(struct sm_pt_gaps *gaps, const struct sm_pt_edge *edge, int32_t cpu, int32_t tid);

/** @counted: instructions were counted, and the counts are short if there were gaps. */
struct sm_error *sm_pt_gaps_warn(const struct sm_pt_gaps *gaps, bool counted, struct sm_warnings *warnings);

void sm_pt_gaps_clear(struct sm_pt_gaps *gaps);
