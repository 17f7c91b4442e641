/* Why an event has no samples, from what it counted. */
#pragma once

#include "base/warnings.h"
#include "model/event.h"

/** Warns of the events that never ran, and of those that counted and were never sampled: once for each cause. */
struct sm_error *sm_silence_warn(const struct sm_event *events, size_t count, struct sm_warnings *warnings);
