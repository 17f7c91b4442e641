/* Which counters to open, and in which groups, for some events and metrics. */
#pragma once

#include "pmu/catalog/formula.h"
#include "pmu/count/host.h"
#include "pmu/count/plan_opts.h"

/** One name in a formula: the sum of these places in the plan's events. */
struct sm_plan_input {
	const uint32_t *events;
	size_t event_count;
	bool is_unseen; /* it happens only in the kernel, which is not counted */
};

struct sm_plan_metric {
	struct sm_formula formula; /* its name, and in `def` its text, unit, scale and core type */
	const struct sm_plan_input *inputs;
	const struct sm_plan_metric *threshold; /* or NULL */
};

struct sm_plan {
	const struct sm_host *host;  /* borrowed */
	struct sm_event_list events; /* to open; an event that two groups need is there twice */
	SM_VEC(uint32_t) shown;	     /* each event once, those that were asked for first and in their order */
	SM_VEC(struct sm_plan_metric) metrics;
	bool reads_often; /* top-down counters lose precision unless they are read every second or so */
	struct sm_warnings warnings;
};

/**
 * Nothing stays open: the kernel is only asked what it accepts. An event that cannot be counted is an error that says
 * what can. Without the privilege to count in the kernel, events become ":u" ones. Definitions stay in @host.
 */
struct sm_error *sm_plan_new(struct sm_host *host, const struct sm_plan_opts *opts, struct sm_plan **out);

void sm_plan_free(struct sm_plan *plan);
SM_DEFINE_AUTO(sm_plan)

/**
 * Appends what a recording needs for the metrics of @opts, in perf's syntax: single events, and "{slots,...}" where
 * only a group will do. Events that sample on their own are preferred. The texts last as long as @host. Waiting is no
 * event to open, so *@needs_waiting says if a formula has it.
 */
struct sm_error *sm_plan_recording(struct sm_host *host, const struct sm_plan_opts *opts, struct sm_warnings *warnings,
				   sm_names *texts, bool *needs_waiting);
