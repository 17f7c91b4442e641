#include "record/aux.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "perfdata/encode.h"
#include "record/intel_pt.h"
#include "record/memory.h"

enum {
	USUAL_AREA = 4 << 20,
	SMALL_AREA = 128 << 10, /* what any user can lock beside a small ring; twice the largest sample */
	UNUSED_END = 4096,	/* an area whose last bytes are all zero has not been filled yet */
	IDS_IN_A_RECORD = 2000,
};

static void unmap_areas(struct sm_aux *aux)
{
	sm_vec_each (area, &aux->areas)
		if (area->bytes)
			aux->evlist->kernel->unmap((void *)SM_TAKE(area->bytes), aux->size);
}

static int map_areas(struct sm_aux *aux)
{
	const struct sm_evlist *evlist = aux->evlist;

	for (size_t i = 0; i < evlist->rings.count; i++) {
		const struct sm_ring *ring = &evlist->rings.items[i];
		struct perf_event_mmap_page *page = ring->page;
		void *at;

		if (ring->mapped_fd == ring->fd) /* no trace is open on this CPU */
			continue;
		page->aux_offset = ring->size + (size_t)getpagesize();
		page->aux_size = aux->size;
		/* In an area that we cannot write to, the CPU overwrites the oldest trace instead of stopping. */
		int result = evlist->kernel->map(ring->mapped_fd, aux->size, page->aux_offset,
						 evlist->plan->tracing == SM_TRACE_ALL, &at);
		if (result) {
			unmap_areas(aux);
			return result;
		}
		aux->areas.items[i].bytes = at;
	}
	return 0;
}

static struct sm_error *open_areas(struct sm_aux *aux)
{
	const struct sm_record_request *request = aux->evlist->request;
	uint64_t asked = request->opts->aux_size ? request->opts->aux_size : request->opts->snapshot_size;
	size_t wanted = aux->evlist->plan->tracing == SM_TRACE_IN_SAMPLES ? SMALL_AREA
			: asked						  ? (size_t)getpagesize()
									  : USUAL_AREA;
	int result;

	while (wanted < asked)
		wanted *= 2;
	SM_TRY(sm_vec_resize(&aux->areas, aux->evlist->rings.count));
	for (aux->size = wanted; (result = map_areas(aux)); aux->size /= 2)
		if ((result != -EPERM && result != -ENOMEM) || aux->size <= SMALL_AREA)
			return sm_error_system(
				-result,
				"cannot lock %zu KiB of memory for each CPU's trace; raise 'ulimit -l' or "
				"kernel.perf_event_mlock_kb",
				aux->size >> 10);
	if (aux->size == wanted)
		return NULL;
	return sm_warn(request->notes,
		       "the limit on locked memory leaves %zu KiB for each CPU's trace; if some gets lost, raise "
		       "'ulimit -l' or "
		       "kernel.perf_event_mlock_kb",
		       aux->size >> 10);
}

/* The kernel reports a patch only to events that watch whoever made it, so these watch whole CPUs. */
static struct sm_error *watch_pokes(struct sm_aux *aux)
{
	const struct sm_evlist *evlist = aux->evlist;
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = SM_RECORD_STAMP,
					.sample_id_all = 1,
					.text_poke = 1 };

	sm_vec_each (ring, &evlist->rings) {
		uint64_t id;

		SM_TRY(sm_vec_push(&aux->poke_fds, -1));

		int fd = sm_vec_last(&aux->poke_fds) = evlist->kernel->open(&attr, -1, ring->cpu, -1, 0);
		if (fd < 0 || evlist->kernel->ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&id) ||
		    evlist->kernel->ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)ring->fd))
			return sm_warn(evlist->request->notes,
				       "the kernel's patches to its own code cannot be recorded "
				       "(that needs Linux 5.9), so code "
				       "that it changes meanwhile will not decode");
		SM_TRY(sm_perf_writer_add_id(aux->writer, SM_TRACE_EVENT, id));
	}
	return NULL;
}

/* perf finds the buffer of a sample's trace by this. */
static void put_id_index(const struct sm_evlist *evlist, struct sm_buf *out)
{
	size_t planned = evlist->plan->events.specs.count, left = 0, start = 0, count = 0;

	sm_vec_each (event_fd, &evlist->list)
		left += event_fd->event < planned && event_fd->fd >= 0;
	sm_vec_each (event_fd, &evlist->list) {
		if (event_fd->event >= planned || event_fd->fd < 0)
			continue;
		if (!count) {
			count = SM_MIN(left, IDS_IN_A_RECORD);
			left -= count;
			start = sm_perf_begin_record(out, SM_RECORD_ID_INDEX, 0);
			sm_put64(out, count);
		}
		sm_put64(out, event_fd->id);
		sm_put64(out, event_fd->ring);
		sm_put64(out, (uint64_t)evlist->rings.items[event_fd->ring].cpu);
		sm_put64(out, UINT64_MAX);
		if (!--count)
			sm_perf_end_record(out, start);
	}
}

static struct sm_error *describe(struct sm_aux *aux)
{
	const struct sm_evlist *evlist = aux->evlist;
	uint64_t info[SM_PT_INFO_COUNT] = {
		[SM_PT_SWITCH_SOURCE] =
			evlist->request->target->kind == SM_TARGET_CPUS ? SM_PT_SWITCH_CPU_WIDE : SM_PT_SWITCH_PER_TASK,
		[SM_PT_SNAPSHOT] = evlist->plan->tracing == SM_TRACE_SNAPSHOTS,
		[SM_PT_PER_CPU] = 1,
	};
	SM_SCOPED(sm_buf) out = { 0 };

	sm_intel_pt_describe(evlist->request->pmus, sm_evlist_spec(evlist, SM_TRACE_EVENT)->pmu,
			     evlist->rings.items[0].page, info);
	if (!info[SM_PT_HAS_TIME_ZERO])
		SM_TRY(sm_warn(
			evlist->request->notes,
			"the kernel's clock is not the TSC, so the trace cannot be lined up with samples or threads"));

	size_t start = sm_perf_begin_record(&out, SM_RECORD_TIME_CONV, 0);
	sm_buf_add(&out, &info[SM_PT_TIME_SHIFT], 3 * sizeof(*info));
	sm_perf_end_record(&out, start);
	put_id_index(evlist, &out);
	start = sm_perf_begin_record(&out, SM_RECORD_AUXTRACE_INFO, 0);
	sm_put32(&out, SM_AUXTRACE_INTEL_PT);
	sm_put32(&out, 0);
	sm_buf_add(&out, info, sizeof(info));
	sm_perf_end_record(&out, start);
	SM_TRY(sm_buf_check(&out));
	return sm_perf_writer_add(aux->writer, out.data, out.size);
}

/* Arm's counter may have under 64 bits, which the longer form of TIME_CONV describes. */
static struct sm_error *describe_spe(struct sm_aux *aux)
{
	const struct sm_evlist *evlist = aux->evlist;
	const struct perf_event_mmap_page *page = evlist->rings.items[0].page;
	SM_SCOPED(sm_buf) out = { 0 };
	size_t start = sm_perf_begin_record(&out, SM_RECORD_TIME_CONV, 0), fields = out.size;
	uint32_t version;

	do {
		version = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);

		const uint64_t words[] = { page->time_shift, page->time_mult, page->time_zero, page->time_cycles,
					   page->time_mask };
		sm_buf_truncate(&out, fields);
		sm_buf_add(&out, words, sizeof(words));
		sm_buf_add(&out, (const uint8_t[]){ page->cap_user_time_zero, page->cap_user_time_short }, 2);
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (version & 1 || version != __atomic_load_n(&page->lock, __ATOMIC_RELAXED));
	sm_perf_end_record(&out, start);
	put_id_index(evlist, &out);
	start = sm_perf_begin_record(&out, SM_RECORD_AUXTRACE_INFO, 0);
	sm_put32(&out, SM_AUXTRACE_ARM_SPE);
	sm_put32(&out, 0);
	sm_put64(&out, sm_evlist_spec(evlist, SM_TRACE_EVENT)->attr.type);
	sm_put64(&out, true); /* a buffer for each CPU */
	sm_perf_end_record(&out, start);
	SM_TRY(sm_buf_check(&out));
	return sm_perf_writer_add(aux->writer, out.data, out.size);
}

struct sm_error *sm_aux_open(struct sm_evlist *evlist, struct sm_perf_writer *writer, struct sm_aux *aux)
{
	*aux = (struct sm_aux){ .evlist = evlist, .writer = writer };
	if (!evlist->plan->tracing)
		return NULL;
	SM_TRY(open_areas(aux));
	/* Without this feature perf takes no notice of a trace, even of one inside samples. */
	SM_TRY(sm_perf_writer_set_feature(writer, SM_FEATURE_AUXTRACE, &(uint64_t){ 0 }, sizeof(uint64_t)));
	if (sm_spe_is(sm_evlist_spec(evlist, SM_TRACE_EVENT)))
		return describe_spe(aux);
	if (evlist->request->opts->kcore && !sm_evlist_spec(evlist, SM_TRACE_EVENT)->attr.exclude_kernel)
		SM_TRY(watch_pokes(aux));
	return describe(aux);
}

/* Writes the @size bytes before @head. */
static struct sm_error *write_trace(struct sm_aux *aux, size_t ring, uint64_t head, size_t size, uint64_t offset)
{
	const uint8_t *bytes = aux->areas.items[ring].bytes;
	size_t start = (head - size) & (aux->size - 1), before_wrap = SM_MIN(size, aux->size - start);
	struct sm_perf_auxtrace trace = {
		.offset = offset,
		.reference = sm_intel_pt_reference(),
		.index = (uint32_t)ring,
		.tid = -1,
		.cpu = aux->evlist->rings.items[ring].cpu,
		.parts = { bytes + start, bytes },
		.sizes = { before_wrap, size - before_wrap },
	};

	return size ? sm_perf_writer_add_auxtrace(aux->writer, &trace) : NULL;
}

static void switch_trace(const struct sm_evlist *evlist, size_t ring, unsigned long request)
{
	sm_vec_each (event_fd, &evlist->list)
		if (evlist->enabled && event_fd->event == SM_TRACE_EVENT && event_fd->ring == ring && event_fd->fd >= 0)
			evlist->kernel->ioctl(event_fd->fd, request, 0);
}

struct sm_error *sm_aux_drain(struct sm_aux *aux)
{
	for (size_t i = 0; aux->evlist->plan->tracing == SM_TRACE_ALL && i < aux->areas.count; i++) {
		struct perf_event_mmap_page *page = aux->evlist->rings.items[i].page;
		uint64_t head = __atomic_load_n(&page->aux_head, __ATOMIC_ACQUIRE);
		size_t size = SM_MIN(head - page->aux_tail, aux->size);

		if (!size || !aux->areas.items[i].bytes)
			continue;
		SM_TRY(write_trace(aux, i, head, size, head - size));
		__atomic_store_n(&page->aux_tail, head, __ATOMIC_RELEASE);
		/* The kernel disables a trace whose area is full. */
		switch_trace(aux->evlist, i, PERF_EVENT_IOC_ENABLE);
	}
	return NULL;
}

static struct sm_error *snapshot_area(struct sm_aux *aux, size_t ring)
{
	struct sm_aux_area *area = &aux->areas.items[ring];
	uint64_t head =
		__atomic_load_n(&aux->evlist->rings.items[ring].page->aux_head, __ATOMIC_ACQUIRE) & (aux->size - 1);
	uint64_t asked = aux->evlist->request->opts->snapshot_size;

	/* Here the head is only a place in the area, which does not tell whether the trace has been round it. */
	for (size_t at = SM_MAX(head, aux->size - UNUSED_END); !area->has_wrapped && at < aux->size; at++)
		area->has_wrapped = area->bytes[at];

	size_t size = SM_MIN(area->has_wrapped ? aux->size : head, asked ? asked : aux->size);
	area->written += size;
	return write_trace(aux, ring, head, size, area->written - size);
}

struct sm_error *sm_aux_snapshot(struct sm_aux *aux)
{
	struct sm_error *error = NULL;

	if (aux->evlist->plan->tracing != SM_TRACE_SNAPSHOTS)
		return NULL;
	/* Stopping the trace makes the CPU write out what it holds, and keeps the area still. */
	for (size_t i = 0; i < aux->areas.count; i++)
		switch_trace(aux->evlist, i, PERF_EVENT_IOC_DISABLE);
	for (size_t i = 0; i < aux->areas.count; i++) {
		if (!error && aux->areas.items[i].bytes)
			error = snapshot_area(aux, i);
		switch_trace(aux->evlist, i, PERF_EVENT_IOC_ENABLE);
	}
	aux->snapshots++;
	return error;
}

void sm_aux_clear(struct sm_aux *aux)
{
	unmap_areas(aux);
	sm_vec_each (fd, &aux->poke_fds)
		sm_kernel_close(aux->evlist->kernel, fd);
	sm_vec_clear(&aux->areas);
	sm_vec_clear(&aux->poke_fds);
}
