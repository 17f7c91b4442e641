/* The frame that Linux puts below a signal handler. Many trampolines have no rules, so it is known by its content. */
#pragma once

#include "unwind/walk.h"

/** If a handler has just "returned" to such a frame, goes on to the interrupted code. */
bool sm_step_over_signal(struct sm_walk *walk);
