/* Mutexes that are released by scope. */
#pragma once

#include <pthread.h>

static inline void sm_unlock_at(pthread_mutex_t *const *lock)
{
	if (*lock)
		pthread_mutex_unlock(*lock);
}

/** Holds @mutex, unless it is NULL, to the end of the scope. */
#define SM_LOCK(mutex)                                                           \
	__attribute__((cleanup(sm_unlock_at))) pthread_mutex_t *held_ = (mutex); \
	if (held_)                                                               \
	pthread_mutex_lock(held_)
