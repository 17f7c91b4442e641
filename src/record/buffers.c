#include "record/buffers.h"

#include <errno.h>

#include "pmu/access.h"
#include "record/stack_plan.h"

enum {
	USUAL_BUFFER = 2 << 20,
	STACK_BUFFER = 16 << 20,
	ALL_BUFFERS = 256 << 20,
	SMALL_BUFFER = 512 << 10, /* what the kernel grants any user for each CPU */
	BIRTH_BUFFER = 64 << 10,
};

/* These events watch this thread: one that watched another would stop waking us when that ends. */
struct sm_error *sm_buffers_open(const struct sm_record_request *request, struct sm_event_spec owner,
				 bool wakes_at_once, sm_rings *rings)
{
	owner.name = "events";
	owner.attr.inherit = owner.attr.enable_on_exec = 0;
	owner.attr.watermark = owner.attr.wakeup_watermark = wakes_at_once;
	sm_vec_each (cpu, &request->target->cpus) {
		SM_TRY(sm_vec_push(rings, (struct sm_ring){ .fd = -1, .cpu = *cpu }));

		struct sm_ring *ring = &sm_vec_last(rings);
		ring->fd = ring->mapped_fd = request->pmus->kernel->open(&owner.attr, 0, *cpu, -1, 0);
		if (ring->fd < 0)
			return sm_event_explain(request->pmus, &owner, 0, -ring->fd);
	}
	return NULL;
}

static int map_rings(const struct sm_kernel *kernel, sm_rings *rings, size_t size)
{
	int result = 0;

	sm_vec_each (ring, rings)
		result = result ? result : sm_ring_map(kernel, ring, size);
	sm_vec_each (ring, rings)
		if (result)
			sm_ring_unmap(kernel, ring);
	return result;
}

static size_t wanted_buffer(const struct sm_record_plan *plan, uint64_t asked, size_t cpus)
{
	size_t size = plan->copies_stacks ? STACK_BUFFER : USUAL_BUFFER;

	/* A trace needs the lockable memory more. */
	if (!plan->copies_stacks && (plan->tracing == SM_TRACE_ALL || plan->tracing == SM_TRACE_SNAPSHOTS))
		size = SMALL_BUFFER / 2;
	if (!asked) {
		while (size > SMALL_BUFFER && size * cpus > ALL_BUFFERS)
			size /= 2;
		return size;
	}
	for (size = (size_t)getpagesize(); size < asked;)
		size *= 2;
	return size;
}

struct sm_error *sm_buffers_map(const struct sm_record_request *request, const struct sm_record_plan *plan,
				sm_rings *rings, sm_rings *birth_rings)
{
	static const char advice[] = "raise 'ulimit -l' or kernel.perf_event_mlock_kb";
	size_t wanted = wanted_buffer(plan, request->opts->buffer_size, rings->count);
	size_t size = wanted, page = (size_t)getpagesize(), least = page;
	int result = map_rings(request->pmus->kernel, birth_rings, SM_MAX(page, BIRTH_BUFFER));

	sm_vec_each (spec, &plan->events.specs)
		while (least < 4 * ((size_t)sm_plan_least_copy(plan, spec) + spec->attr.aux_sample_size))
			least *= 2;
	if (wanted < least)
		return sm_error_new(SM_ERROR_USAGE, "--mmap-pages: samples of this size need at least %zu pages",
				    least / page);
	for (bool again = !result; again; size /= again ? 2 : 1) {
		result = map_rings(request->pmus->kernel, rings, size);
		again = (result == -EPERM || result == -ENOMEM) && size > least;
	}
	if (result)
		return sm_error_system(-result, "cannot lock even %zu KiB of memory for each CPU's samples; %s",
				       size >> 10, advice);
	if (size == wanted || (size >= SMALL_BUFFER / 2 && !request->opts->buffer_size))
		return NULL;
	return sm_warn(request->notes,
		       "the limit on locked memory leaves %zu KiB for each CPU's samples; if some get lost, %s",
		       size >> 10, advice);
}

struct sm_error *sm_buffers_for_switches(const struct sm_record_request *request, struct sm_event_spec owner,
					 struct sm_record_plan *plan, sm_rings *rings)
{
	enum { LARGEST = 4 << 20, SMALLEST = 256 << 10, IN_ALL = 64 << 20, FEWEST_COPIES = 32 };
	const struct sm_kernel *kernel = request->pmus->kernel;
	size_t size = LARGEST;

	SM_TRY(sm_buffers_open(request, owner, false, rings));
	while (size >= SMALLEST &&
	       ((size > SMALLEST && size * rings->count > IN_ALL) || map_rings(kernel, rings, size)))
		size /= 2;
	if (size < SMALLEST)
		sm_buffers_close(kernel, rings);
	plan->switch_stacks.sample_stack_user = (uint32_t)SM_MIN(size / FEWEST_COPIES, SM_LARGEST_STACK_COPY);
	return NULL;
}

void sm_buffers_close(const struct sm_kernel *kernel, sm_rings *rings)
{
	sm_vec_each (ring, rings) {
		sm_ring_unmap(kernel, ring);
		sm_kernel_close(kernel, &ring->fd);
	}
	sm_vec_clear(rings);
}
