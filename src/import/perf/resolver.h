/* Turns run-time addresses into the profile's frames, and remembers them. One per thread. */
#pragma once

#include <pthread.h>

#include "import/perf/session.h"

/** What is known about an address besides its value. */
enum sm_address_kind {
	SM_ADDRESS_KERNEL = 1,
	SM_ADDRESS_FOREIGN = 2, /* of a guest or a hypervisor */
	SM_ADDRESS_RETURN = 4,	/* so the call lies just before it */
	SM_ADDRESS_SAMPLED = 8,
};

/** A place in a module. */
struct sm_site {
	uint32_t first,
		count; /* its frames in the resolver, outermost first: a function and what was inlined into it */
	uint64_t symbol_offset;
	uint64_t from_moment, to_moment; /* when that holds */
};

struct sm_resolver_line {
	uint64_t address;
	const struct sm_space *space;
	uint32_t site, kind;
	sm_frame_id frame; /* the first */
	uint32_t count;
};

struct sm_resolver {
	struct sm_session *session;
	pthread_mutex_t *profile_lock;
	struct sm_resolver_line *lines;
	size_t line_mask;
	struct sm_intern keys;
	SM_VEC(struct sm_site) sites; /* by key */
	SM_VEC(sm_frame_id) frames;
	struct sm_resolver_line latest;	 /* of a site that holds only for a while, and so is kept out of `lines` */
	uint64_t from_moment, to_moment; /* narrowed by each such site; the caller may widen them again */
};

/** @profile_lock guards the profile's frames and strings; NULL if no other thread adds to them. */
struct sm_error *sm_resolver_new(struct sm_session *session, pthread_mutex_t *profile_lock, struct sm_resolver **out);

struct sm_error *sm_resolve_slowly(struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
				   uint32_t kind, uint64_t moment, const struct sm_resolver_line **line);

static inline struct sm_resolver_line *sm_resolver_line(const struct sm_resolver *resolver, uint64_t address)
{
	return &resolver->lines[(address * 0x9e3779b97f4a7c15ULL >> 40) & resolver->line_mask];
}

/** @space is the kernel's for a kernel address. *@line is valid until the next call. */
static inline struct sm_error *sm_resolve(struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
					  uint32_t kind, uint64_t moment, const struct sm_resolver_line **line)
{
	*line = sm_resolver_line(resolver, address);
	if (__builtin_expect((*line)->address == address && (*line)->space == space && (*line)->kind == kind, 1))
		return NULL;
	return sm_resolve_slowly(resolver, space, address, kind, moment, line);
}

/** Names an address that comes with no context, such as either end of a branch: the process's, else the kernel's. */
struct sm_error *sm_resolve_alone(struct sm_resolver *resolver, int32_t pid, uint64_t address, uint64_t moment,
				  const struct sm_resolver_line **line);

void sm_resolver_free(struct sm_resolver *resolver);
SM_DEFINE_AUTO(sm_resolver)
