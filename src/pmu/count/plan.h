/* Which counters to open, and in which groups, for some events and metrics. */
#pragma once

#include "pmu/catalog/formula.h"
#include "pmu/count/host.h"

/** Everything is borrowed. With no events and no metrics: the usual counters that this machine has. */
struct sm_plan_opts {
	sm_names events;      /* in perf's syntax */
	sm_names definitions; /* NAME=FORMULA */
	sm_names selected;    /* one metric or group each */
	const char *pmu;      /* metrics of this core type only; or NULL */
	bool system_wide;     /* CPUs will be counted, not threads */
	bool some_cpus;	      /* but not all of them */
	bool detailed;	      /* add the data caches' events, as far as the CPU has them */
	bool thresholds;      /* also count what only a threshold needs */
	bool default_metrics; /* if none is asked for, add those that the events allow */
};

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
 * only a group will do. Events that sample on their own are preferred. The texts last as long as @host.
 */
struct sm_error *sm_plan_recording(struct sm_host *host, const struct sm_plan_opts *opts, struct sm_warnings *warnings,
				   sm_names *texts);
