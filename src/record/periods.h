/*
 * Sampling periods that follow a rate without following the program's phases.
 *
 * The kernel's frequency mode fits each period to the phase before it, which charges one phase with another's events.
 * So hardware events and clocks get fixed periods instead, which the recorder changes seldom and at random.
 */
#pragma once

#include "pmu/events.h"

/** The kernel lengthens a shorter period of a clock to this. */
#define SM_SHORTEST_TIMER_NS 10000

/** The period at which @spec would sample @frequency times a second in a typical program. */
uint64_t sm_period_typical(const struct sm_event_spec *spec, uint64_t frequency);

/**
 * The period for an event that was seen to happen @rate times a second. It stays near enough to the typical one that a
 * busier phase, or a new thread, does not flood the buffers.
 */
uint64_t sm_period_for_rate(const struct sm_event_spec *spec, double rate);

/** A prime within an eighth of @period, chosen by @random, which is unlikely to stay in step with a loop. */
uint64_t sm_period_near(const struct sm_pmus *pmus, const struct sm_event_spec *spec, uint64_t period, uint64_t random);
