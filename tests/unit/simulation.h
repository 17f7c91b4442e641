/* Seeded random numbers, and profiles made of simulated samples. */
#pragma once

#include <math.h>
#include <stdio.h>

#include "base/hash.h"
#include "model/profile.h"
#include "unit.h"

struct random {
	uint64_t state;
};

/** Above 0 and below 1. */
static inline double random_uniform(struct random *random)
{
	return ((double)(sm_hash_pair(++random->state, 1) >> 11) + 0.5) / 0x1p53;
}

static inline double random_exponential(struct random *random, double mean)
{
	return -mean * log(random_uniform(random));
}

static inline double random_normal(struct random *random)
{
	double radius = sqrt(random_exponential(random, 2));

	return radius * cos(2 * M_PI * random_uniform(random));
}

/** A factor with mean 1 whose logarithm has this deviation. */
static inline double random_factor(struct random *random, double deviation)
{
	return exp(deviation * random_normal(random) - deviation * deviation / 2);
}

static inline uint64_t random_poisson(struct random *random, double mean)
{
	uint64_t count = 0;

	if (mean > 50)
		return (uint64_t)llround(mean + sqrt(mean) * random_normal(random));
	for (; (mean -= random_exponential(random, 1)) > 0; count++)
		;
	return count;
}

enum { SIMULATED_TIME, SIMULATED_FAULTS };

/** It has the two events above, and task 0. */
static inline struct sm_profile *simulated_profile(enum sm_weight weight)
{
	struct sm_profile *profile;
	uint32_t index;

	assert_ok(sm_profile_new(&profile));
	assert_ok(sm_profile_add_event(profile, (struct sm_event){ .name = "cpu-clock", .weight = weight }, &index));
	assert_ok(sm_profile_add_event(profile, (struct sm_event){ .name = "page-faults", .weight = weight }, &index));
	assert_ok(sm_profile_add_task(profile, (struct sm_task){ -1, -1, -1 }, &index));
	return profile;
}

static inline sm_node_id simulated_function(struct sm_profile *profile, sm_node_id caller, unsigned number)
{
	char name[16];
	sm_frame_id frame;
	sm_node_id node;

	snprintf(name, sizeof(name), "f%u", number);
	assert_ok(sm_profile_add_named_frame(profile, name, 0, &frame));
	assert_ok(sm_tree_child(profile->tree, caller, frame, &node));
	return node;
}
