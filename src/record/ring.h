/* The buffer in which the kernel leaves one CPU's records. */
#pragma once

#include "perfdata/record.h"
#include "pmu/kernel.h"

struct sm_ring {
	int fd;	       /* of an event that counts nothing; others are redirected to it */
	int mapped_fd; /* `fd`, unless a trace is recorded: its event must own the ring that its area goes with */
	int cpu;
	struct perf_event_mmap_page *page; /* NULL until it is mapped */
	size_t size;			   /* of the data, a power of two */
	bool may_have_overflowed;	   /* since its last record; the kernel says so only with the next one */
};

/** Returns 0 or minus errno. */
int sm_ring_map(const struct sm_kernel *kernel, struct sm_ring *ring, size_t size);
void sm_ring_unmap(const struct sm_kernel *kernel, struct sm_ring *ring);

/** Appends as much of @record as is wanted. */
struct sm_ring_copier {
	void (*copy)(void *context, const struct sm_perf_record *record, struct sm_buf *records);
	void *context;
};

/** Replaces @records by all that the ring holds, and gives the room back to the kernel. @copier may be NULL. */
struct sm_error *sm_ring_take(struct sm_ring *ring, const struct sm_ring_copier *copier, struct sm_buf *records);
