/* Turns run-time addresses into the profile's frames, and remembers them. One per thread. */
#pragma once

#include "base/lock.h"
#include "import/perf/session.h"

/** What is known about an address besides its value. */
enum sm_address_kind {
	SM_ADDRESS_KERNEL = 1,
	SM_ADDRESS_FOREIGN = 2, /* of a guest or a hypervisor */
	SM_ADDRESS_RETURN = 4,	/* so the call lies just before it */
	SM_ADDRESS_SAMPLED = 8,
};

/** An address and its frames, outermost first: a function and what was inlined into it. */
struct sm_resolver_line {
	uint64_t address;
	const void *space; /* or, in the table of sites, the module */
	sm_frame_id frame; /* the first */
	uint32_t inlined;  /* where the others are in the resolver */
	uint32_t symbol_offset;
	uint16_t count;
	uint8_t kind;
	bool is_passing; /* it holds only for a while, as generated code gets replaced */
};

struct sm_resolver_lines {
	struct sm_resolver_line *lines;
	size_t mask;
};

struct sm_resolver_span {
	uint64_t from, to; /* moments, both included */
};

struct sm_resolver {
	struct sm_session *session;
	pthread_mutex_t *profile_lock;
	struct sm_resolver_lines cache; /* recent run-time addresses */
	struct sm_resolver_line *sites; /* the places in modules whose symbol does not tell all */
	size_t site_mask, site_count;
	struct sm_map spans_of_passing;
	SM_VEC(struct sm_resolver_span) spans;
	struct sm_intern locations; /* most sites repeat a function that is known, which saves the lock */
	SM_VEC(sm_frame_id) frame_of_location, inlined;
	struct sm_resolver_line latest; /* a passing one, kept out of `cache` */
	struct sm_resolver_span valid;	/* narrowed by each passing line; the caller may widen it again */
};

static inline sm_frame_id sm_resolved_frame(const struct sm_resolver *resolver, const struct sm_resolver_line *line,
					    size_t level)
{
	return level ? resolver->inlined.items[line->inlined + level - 1] : line->frame;
}

/** @profile_lock guards the profile's frames and strings; NULL if no other thread adds to them. */
struct sm_error *sm_resolver_new(struct sm_session *session, pthread_mutex_t *profile_lock, struct sm_resolver **out);

struct sm_error *sm_resolve_slowly(struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
				   uint32_t kind, uint64_t moment, const struct sm_resolver_line **line);

static inline struct sm_resolver_line *sm_resolver_line(struct sm_resolver_lines cache, uint64_t address)
{
	return &cache.lines[(address * 0x9e3779b97f4a7c15ULL >> 40) & cache.mask];
}

static inline bool sm_resolver_line_is(const struct sm_resolver_line *line, const struct sm_space *space,
				       uint64_t address, uint32_t kind)
{
	return line->address == address && line->space == space && line->kind == kind;
}

/** @space is the kernel's for a kernel address. *@line is valid until the next call. */
static inline struct sm_error *sm_resolve(struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
					  uint32_t kind, uint64_t moment, const struct sm_resolver_line **line)
{
	*line = sm_resolver_line(resolver->cache, address);
	if (__builtin_expect(sm_resolver_line_is(*line, space, address, kind), 1))
		return NULL;
	return sm_resolve_slowly(resolver, space, address, kind, moment, line);
}

/** Names an address that comes with no context, such as either end of a branch: the process's, else the kernel's. */
struct sm_error *sm_resolve_alone(struct sm_resolver *resolver, int32_t pid, uint64_t address, uint64_t moment,
				  const struct sm_resolver_line **line);

void sm_resolver_free(struct sm_resolver *resolver);
SM_DEFINE_AUTO(sm_resolver)
