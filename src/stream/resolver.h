/* Turns run-time addresses into the profile's frames, and remembers them. One per thread. */
#pragma once

#include "stream/stream.h"

/** What is known about an address besides its value. */
enum sm_address_kind {
	SM_ADDRESS_KERNEL = 1,
	SM_ADDRESS_FOREIGN = 2, /* of a guest or a hypervisor */
	SM_ADDRESS_RETURN = 4,	/* so the call lies just before it */
	SM_ADDRESS_SAMPLED = 8,
};

/** An address and the frames that it stands for, outermost first: a function, then those inlined into it there. */
struct sm_resolved {
	uint64_t address;
	const void *space; /* the address space; in `sites`, the module, and `address` is then relative to that */
	sm_frame_id frame; /* the outermost */
	uint32_t inlined;  /* where the other frames start in the resolver's `inlined` */
	uint32_t symbol_offset;
	uint16_t count;	   /* of frames */
	uint8_t kind;	   /* enum sm_address_kind */
	bool is_temporary; /* it is JIT code, and other code had this address at another time */
};

struct sm_resolver_cache {
	struct sm_resolved *lines;
	size_t mask;
};

struct sm_resolver_span {
	uint64_t from, to; /* times, both included */
};

struct sm_resolver {
	struct sm_stream *stream;
	struct sm_resolver_cache cache; /* recent run-time addresses, direct-mapped */
	struct sm_resolved *sites;	/* a hash table of addresses whose symbol is not enough to name them */
	size_t site_mask, site_count;
	struct sm_map span_of_site; /* for each temporary site, its place in `spans`, counted from 1 */
	SM_VEC(struct sm_resolver_span) spans;
	struct sm_intern locations; /* the frames that this thread has added, so that it finds them without the lock */
	SM_VEC(sm_frame_id) frame_of_location, inlined;
	struct sm_resolved latest; /* the latest temporary result, which `cache` must not keep */
	/* When all temporary results since the caller last reset this are true. Stacks can be reused only within it. */
	struct sm_resolver_span valid;
};

static inline sm_frame_id sm_resolved_frame(const struct sm_resolver *resolver, const struct sm_resolved *line,
					    size_t level)
{
	return level ? resolver->inlined.items[line->inlined + level - 1] : line->frame;
}

struct sm_error *sm_resolver_new(struct sm_stream *stream, struct sm_resolver **out);

struct sm_error *sm_resolve_slowly(struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
				   uint32_t kind, uint64_t time, const struct sm_resolved **line);

static inline struct sm_resolved *sm_resolver_slot(struct sm_resolver_cache cache, uint64_t address)
{
	return &cache.lines[(address * 0x9e3779b97f4a7c15ULL >> 40) & cache.mask];
}

static inline bool sm_resolved_is(const struct sm_resolved *line, const struct sm_space *space, uint64_t address,
				  uint32_t kind)
{
	return line->address == address && line->space == space && line->kind == kind;
}

/** @space is the kernel's for a kernel address. *@line is valid until the next call. */
static inline struct sm_error *sm_resolve(struct sm_resolver *resolver, const struct sm_space *space, uint64_t address,
					  uint32_t kind, uint64_t time, const struct sm_resolved **line)
{
	*line = sm_resolver_slot(resolver->cache, address);
	if (__builtin_expect(sm_resolved_is(*line, space, address, kind), 1))
		return NULL;
	return sm_resolve_slowly(resolver, space, address, kind, time, line);
}

void sm_resolver_free(struct sm_resolver *resolver);
SM_DEFINE_AUTO(sm_resolver)
