/* What a user asks to have counted. */
#pragma once

#include "base/vec.h"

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
