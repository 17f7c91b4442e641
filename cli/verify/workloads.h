/* Small programs whose behaviour is known, which `doctor --verify` starts as children and measures. */
#pragma once

#include "base/error.h"

#define VERIFY_FAULTS 10000
#define VERIFY_INSTRUCTIONS 64000000

/** The workload "faults" has this many in verify_dense() for each in verify_sparse(). */
#define VERIFY_FAULT_CONTRAST 20

/**
 * Runs one of them:
 *   nothing   starts and ends
 *   counted   causes VERIFY_FAULTS page faults, and runs VERIFY_INSTRUCTIONS in a loop
 *   mixed     misses caches and branches
 *   phases    runs equally many user instructions in verify_fast() and verify_slow(), at very different rates
 *   faults    faults in verify_dense() and verify_sparse() by turns
 *   threads   spends most of its time in threads that are too short to sample
 *   calls     is always below verify_caller(), and mostly pushing, popping, calling or returning
 */
struct sm_error *verify_run_workload(const char *name);
