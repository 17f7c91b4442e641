/* Follows one buffer's trace through the code, and yields its edges. */
#pragma once

#include "pt/code.h"

struct sm_pt_flow;

struct sm_pt_edges {
	const struct sm_pt_edge *next, *end;
};

/** The arguments outlive the flow. */
struct sm_error *sm_pt_flow_new(const struct sm_pt_container *container, const struct sm_pt_buffer *buffer,
				struct sm_pt_code *code, struct sm_pt_flow **out);

/**
 * Lends the next edges until it is called again; none at the end. It reads no code after an edge that reaches
 * @horizon or may change the address space, so that the caller can first bring @place up to date.
 */
struct sm_error *sm_pt_flow_next(struct sm_pt_flow *flow, struct sm_pt_place *place, uint64_t horizon,
				 struct sm_pt_edges *edges);

void sm_pt_flow_free(struct sm_pt_flow *flow);
