/* Running one function on several threads. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/** The CPUs that this process may use, at least 1. */
unsigned sm_cpus_available(void);

/**
 * Calls @work once for each worker number below @workers, at the same time where threads can be had, and returns the
 * error of the lowest one that failed. Worker 0 runs on the calling thread. No worker may wait for another to start.
 */
struct sm_error *sm_parallel(unsigned workers, struct sm_error *(*work)(void *context, unsigned worker), void *context);

/** pthread_create(), for a thread that leaves all signals to the caller's threads. */
int sm_thread_start(pthread_t *thread, void *(*run_thread)(void *), void *context);
