#include "record/evlist.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "perfdata/record.h"
#include "pmu/access.h"
#include "record/periods.h"
#include "record/stack_plan.h"

static bool is_leader(const struct sm_evlist *evlist, size_t event)
{
	return sm_evlist_spec(evlist, event)->leader == event;
}

static void describe_helpers(struct sm_evlist *evlist)
{
	const struct sm_record_plan *plan = evlist->plan;
	const struct sm_target *target = evlist->request->target;
	struct sm_event_spec *helpers = evlist->helpers;
	bool needs_time = plan->waits;

	sm_vec_each (spec, &plan->events.specs)
		needs_time |= sm_event_is_on_core(spec);
	for (enum sm_helper helper = 0; helper < SM_HELPER_COUNT; helper++) {
		bool is_needed =
			helper == SM_HELPER_TRACKING || plan->attaches || (helper == SM_HELPER_TIME && needs_time);

		helpers[helper] = (struct sm_event_spec){ .name = is_needed ? "events" : NULL,
							  .leader = (uint32_t)sm_helper_event(evlist, helper),
							  .attr = { .size = sizeof(struct perf_event_attr),
								    .type = PERF_TYPE_SOFTWARE,
								    .config = PERF_COUNT_SW_DUMMY,
								    .read_format = plan->tracking.read_format,
								    .disabled = 1,
								    .enable_on_exec = target->enable_on_exec,
								    .inherit = target->inherit,
								    .exclude_kernel = 1,
								    .use_clockid = plan->tracking.use_clockid,
								    .clockid = plan->tracking.clockid } };
	}
	helpers[SM_HELPER_EARLY_FAULTS].name =
		plan->fault_event == SM_NONE ? NULL : plan->events.specs.items[plan->fault_event].name;
	helpers[SM_HELPER_EARLY_FAULTS].attr = plan->early_faults;
	helpers[SM_HELPER_TRACKING].attr = plan->tracking;
	helpers[SM_HELPER_SWITCHES].name = plan->waits ? "context switches" : NULL;
	helpers[SM_HELPER_SWITCHES].attr.context_switch = helpers[SM_HELPER_SWITCHES].attr.sample_id_all = 1;
	helpers[SM_HELPER_SWITCHES].attr.sample_type = SM_RECORD_STAMP;
	helpers[SM_HELPER_SWITCH_STACKS].name = evlist->switch_rings.count ? "context-switches" : NULL;
	helpers[SM_HELPER_SWITCH_STACKS].attr = plan->switch_stacks;
	helpers[SM_HELPER_ATTACHED_TIME].attr.inherit = 0;
	helpers[SM_HELPER_BIRTHS].attr.task = 1;
	helpers[SM_HELPER_BIRTHS].attr.enable_on_exec = 0;
}

uint64_t sm_evlist_random_period(struct sm_evlist *evlist, const struct sm_event_spec *spec, uint64_t period)
{
	return sm_period_near(evlist->request->pmus, spec, period, sm_hash_u64(++evlist->random));
}

static bool runs_on(const struct sm_event_spec *spec, int cpu)
{
	const struct sm_pmu *pmu = spec->only_on ? spec->only_on : spec->pmu;

	return spec->name && (!pmu || !pmu->cpus.count || sm_cpus_has(&pmu->cpus, cpu));
}

/* Does nothing until the descriptor's ring is mapped. */
static int redirect_event_fd(const struct sm_evlist *evlist, const struct sm_event_fd *event_fd)
{
	const struct sm_event_spec *spec = sm_evlist_spec(evlist, event_fd->event);
	const sm_rings *rings = spec == &evlist->helpers[SM_HELPER_BIRTHS]	    ? &evlist->birth_rings
				: spec == &evlist->helpers[SM_HELPER_SWITCH_STACKS] ? &evlist->switch_rings
										    : &evlist->rings;
	const struct sm_ring *ring = &rings->items[event_fd->ring];

	if (!ring->page || (!spec->attr.sample_period && !spec->attr.task && !spec->attr.context_switch))
		return 0;
	return evlist->kernel->ioctl(event_fd->fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)ring->fd);
}

static int connect_event_fd(struct sm_evlist *evlist, struct sm_event_fd *event_fd, bool is_late)
{
	struct sm_counted *counted = sm_evlist_counted(evlist, event_fd->event, event_fd->ring);
	int result = evlist->kernel->ioctl(event_fd->fd, PERF_EVENT_IOC_ID, (unsigned long)&event_fd->id);

	if (!counted->first_id)
		counted->first_id = event_fd->id;
	event_fd->stored_id = is_late ? counted->first_id : event_fd->id;
	return result ? result : redirect_event_fd(evlist, event_fd);
}

struct opening {
	int tid;
	bool is_late; /* only for what does not inherit */
	int errnum;   /* of the first failure, */
	size_t event; /* and its event */
};

/* Opens those members of the group of @leader that belong on the CPU of @ring. */
static struct sm_error *open_group(struct sm_evlist *evlist, uint32_t leader, uint32_t ring, struct opening *opening)
{
	struct sm_group_place place = { opening->tid, evlist->rings.items[ring].cpu,
					evlist->request->target->open_flags };
	size_t first = evlist->list.count, end = sm_helper_event(evlist, SM_HELPER_COUNT), failed = 0;
	SM_AUTO_FREE SM_VEC(struct perf_event_attr) attrs = { 0 };
	SM_AUTO_FREE SM_VEC(int) fds = { 0 };

	for (uint32_t event = leader; event < end && sm_evlist_spec(evlist, event)->leader == leader; event++) {
		const struct sm_event_spec *spec = sm_evlist_spec(evlist, event);
		bool is_inherited = spec->attr.inherit || sm_evlist_spec(evlist, leader)->no_inherit;
		struct perf_event_attr attr = spec->attr;

		if (!runs_on(spec, place.cpu) || (opening->is_late && is_inherited))
			continue;
		attr.enable_on_exec &= !opening->is_late;
		if (spec->steered_frequency)
			attr.sample_period = sm_evlist_random_period(evlist, spec, attr.sample_period);
		SM_TRY(sm_vec_push(&attrs, attr));
		SM_TRY(sm_vec_push(&fds, -1));
		SM_TRY(sm_vec_push(&evlist->list, (struct sm_event_fd){ -1, opening->tid, event, ring,
									.period = attr.sample_period }));
	}
	if (!attrs.count)
		return NULL;
	/* A process may map its code before it joins the cgroup, so all are tracked. */
	if ((place.flags & PERF_FLAG_PID_CGROUP) && leader == sm_helper_event(evlist, SM_HELPER_TRACKING))
		place = (struct sm_group_place){ .tid = -1, .cpu = place.cpu };
	opening->errnum = -sm_group_open(evlist->kernel, attrs.items, attrs.count, place, fds.items, &failed);
	opening->event = evlist->list.items[first + failed].event;
	if (opening->errnum)
		evlist->list.count = first;
	for (size_t i = first; i < evlist->list.count; i++)
		evlist->list.items[i].fd = fds.items[i - first];
	for (size_t i = first; i < evlist->list.count && !opening->errnum; i++) {
		opening->errnum = -connect_event_fd(evlist, &evlist->list.items[i], opening->is_late);
		SM_TRY(sm_map_put(&evlist->by_id, evlist->list.items[i].id, i + 1));
	}
	return NULL;
}

/* All of a thread's descriptors or none. */
static struct sm_error *open_thread(struct sm_evlist *evlist, struct opening *opening)
{
	size_t first = evlist->list.count;

	for (uint32_t ring = 0; ring < evlist->rings.count; ring++)
		for (uint32_t event = 0; !opening->errnum && event < sm_helper_event(evlist, SM_HELPER_COUNT); event++)
			if (is_leader(evlist, event))
				SM_TRY(open_group(evlist, event, ring, opening));
	if (!opening->errnum)
		return sm_map_put(&evlist->attached, (uint32_t)opening->tid,
				  sm_key((uint32_t)first, (uint32_t)evlist->list.count));
	for (size_t i = first; i < evlist->list.count; i++)
		sm_kernel_close(evlist->kernel, &evlist->list.items[i].fd);
	return NULL;
}

/*
 * The rings are mapped through the trace's events, as its areas will be. Mapped through a redirected event, an area
 * takes that event off its ring when it is unmapped, and upsets the reference counts of newer kernels.
 */
static struct sm_error *map_through_trace(struct sm_evlist *evlist)
{
	int result = 0;

	sm_vec_each (event_fd, &evlist->list)
		if (event_fd->event == SM_TRACE_EVENT && event_fd->fd >= 0)
			evlist->rings.items[event_fd->ring].mapped_fd = event_fd->fd;
	SM_TRY(sm_buffers_map(evlist->request, evlist->plan, &evlist->rings, &evlist->birth_rings));
	sm_vec_each (ring, &evlist->rings)
		if (!result && ring->mapped_fd != ring->fd)
			result = evlist->kernel->ioctl(ring->fd, PERF_EVENT_IOC_SET_OUTPUT,
						       (unsigned long)ring->mapped_fd);
	sm_vec_each (event_fd, &evlist->list)
		if (!result && event_fd->fd >= 0 && event_fd->fd != evlist->rings.items[event_fd->ring].mapped_fd)
			result = redirect_event_fd(evlist, event_fd);
	return result ? sm_error_system(-result, "cannot send records to the buffers of the trace") : NULL;
}

static void switch_event_fd(const struct sm_evlist *evlist, const struct sm_event_fd *event_fd, bool on)
{
	if (event_fd->fd >= 0 && is_leader(evlist, event_fd->event))
		evlist->kernel->ioctl(event_fd->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void sm_evlist_switch_helper(const struct sm_evlist *evlist, enum sm_helper helper, bool on)
{
	sm_vec_each (event_fd, &evlist->list)
		if (event_fd->event == sm_helper_event(evlist, helper))
			switch_event_fd(evlist, event_fd, on);
}

struct sm_error *sm_evlist_open(const struct sm_record_request *request, struct sm_record_plan *plan,
				struct sm_evlist *evlist)
{
	const struct sm_target *target = request->target;
	size_t opened = 0;

	*evlist = (struct sm_evlist){ .request = request,
				      .plan = plan,
				      .kernel = request->pmus->kernel,
				      .ledger = sm_ledger_of(plan),
				      .random = sm_monotonic_ns() };
	describe_helpers(evlist);
	SM_TRY(sm_buffers_open(request, evlist->helpers[SM_HELPER_TIME], false, &evlist->rings));
	if (plan->attaches)
		SM_TRY(sm_buffers_open(request, evlist->helpers[SM_HELPER_TIME], true, &evlist->birth_rings));
	if (!plan->tracing) {
		SM_TRY(sm_buffers_map(evlist->request, evlist->plan, &evlist->rings, &evlist->birth_rings));
		sm_plan_fit_copies(request, plan, evlist->rings.items[0].size);
		if (plan->switch_stacks.sample_period)
			SM_TRY(sm_buffers_for_switches(request, evlist->helpers[SM_HELPER_TIME], plan,
						       &evlist->switch_rings));
		describe_helpers(evlist); /* again, as one is the twin of a planned event */
	}
	SM_TRY(sm_vec_resize(&evlist->counted, sm_helper_event(evlist, SM_HELPER_COUNT) * evlist->rings.count));
	sm_vec_each (thread, &target->threads) {
		struct opening opening = { .tid = thread->tid };

		SM_TRY(open_thread(evlist, &opening));
		if (opening.errnum == ENOENT && (target->open_flags & PERF_FLAG_PID_CGROUP) &&
		    !sm_event_probe(request->pmus, sm_evlist_spec(evlist, opening.event)))
			return sm_error_new(SM_ERROR_UNSUPPORTED,
					    "the perf_event controller is not active in that cgroup");
		if (opening.errnum && opening.errnum != ESRCH)
			return sm_event_explain(request->pmus, sm_evlist_spec(evlist, opening.event), thread->pid,
						opening.errnum);
		opened += !opening.errnum;
		if (!opening.errnum && target->kind != SM_TARGET_CPUS && !plan->tracing)
			SM_TRY(sm_ledger_account(&evlist->ledger, *thread, thread->tid, 0, &(uint32_t){ 0 }));
	}
	sm_evlist_switch_helper(evlist, SM_HELPER_BIRTHS, true);
	evlist->enabled = target->enable_on_exec;
	evlist->enabled_at = evlist->enabled ? 0 : UINT64_MAX;
	if (!opened)
		return sm_error_new(SM_ERROR_NOT_FOUND, "the process ended before recording began");
	return plan->tracing ? map_through_trace(evlist) : NULL;
}

void sm_evlist_switch(struct sm_evlist *evlist, bool on)
{
	evlist->enabled = on;
	evlist->enabled_at = on ? sm_plan_now(evlist->plan) : evlist->enabled_at;
	sm_vec_each (event_fd, &evlist->list)
		if (!sm_evlist_spec(evlist, event_fd->event)->attr.task)
			switch_event_fd(evlist, event_fd, on);
}

struct sm_error *sm_evlist_attach(struct sm_evlist *evlist, struct sm_thread_id thread, int parent_tid)
{
	struct opening opening = { .tid = thread.tid, .is_late = true };
	size_t first = evlist->list.count;

	if (sm_map_get(&evlist->attached, (uint32_t)thread.tid, 0))
		return NULL;
	if (evlist->ledger.accounts.count)
		SM_TRY(sm_ledger_account(&evlist->ledger, thread, parent_tid, sm_monotonic_ns(), &(uint32_t){ 0 }));
	SM_TRY(open_thread(evlist, &opening));
	evlist->late_threads++;
	evlist->missed_threads += !!opening.errnum;
	for (size_t i = first; evlist->enabled && i < evlist->list.count; i++)
		switch_event_fd(evlist, &evlist->list.items[i], true);
	return NULL;
}

/* Whether it is read through its leader, whose reading has all the group's members. */
static bool is_read_with_leader(const struct sm_evlist *evlist, size_t event)
{
	return sm_evlist_spec(evlist, event)->sample_read && !is_leader(evlist, event);
}

/* @readings lie in @words, and have no count if the descriptor cannot be read. */
static struct sm_error *read_event_fd(const struct sm_evlist *evlist, const struct sm_event_fd *event_fd,
				      struct sm_buf *words, struct sm_perf_readings *readings)
{
	sm_buf_truncate(words, 0);
	sm_buf_repeat(words, 0, (3 + 3 * sm_helper_event(evlist, SM_HELPER_COUNT)) * sizeof(uint64_t));
	SM_TRY(sm_buf_check(words));

	ssize_t got = sm_kernel_read_counts(evlist->kernel, event_fd->fd, words->data, words->size);
	struct sm_cursor cur = sm_cursor_of(words->data, (size_t)SM_MAX(got, 0), false);
	sm_perf_decode_readings(sm_evlist_spec(evlist, event_fd->event)->attr.read_format, &cur, readings);
	return NULL;
}

struct sm_error *sm_evlist_peek(const struct sm_evlist *evlist, size_t event, struct sm_count *count)
{
	size_t read = is_read_with_leader(evlist, event) ? sm_evlist_spec(evlist, event)->leader : event;
	SM_SCOPED(sm_buf) words = { 0 };
	struct sm_perf_readings readings;

	*count = (struct sm_count){ 0 };
	sm_vec_each (event_fd, &evlist->list) {
		if (event_fd->event != read || event_fd->fd < 0)
			continue;
		SM_TRY(read_event_fd(evlist, event_fd, &words, &readings));
		if (readings.count <= event - read)
			continue;
		count->value += sm_perf_reading_value(&readings, event - read);
		count->running += readings.running;
	}
	return NULL;
}

static struct sm_error *settle_event_fd(struct sm_evlist *evlist, struct sm_event_fd *event_fd)
{
	const struct sm_event_spec *spec = sm_evlist_spec(evlist, event_fd->event);
	uint32_t account = sm_ledger_find(&evlist->ledger, event_fd->tid);
	SM_SCOPED(sm_buf) words = { 0 };
	struct sm_perf_readings readings;

	if (event_fd->fd < 0 || is_read_with_leader(evlist, event_fd->event))
		return NULL;
	SM_TRY(read_event_fd(evlist, event_fd, &words, &readings));
	if (!readings.count && spec->attr.pinned)
		return sm_warn(evlist->request->notes,
			       "%s is pinned and lost its counter to other pinned events, so it stopped early",
			       spec->name);
	if (!readings.count)
		return sm_warn(evlist->request->notes, "the count of %s could not be read, so its samples go unchecked",
			       spec->name);
	for (size_t i = 0; i < readings.count; i++) {
		struct sm_counted *counted = sm_evlist_counted(evlist, event_fd->event + i, event_fd->ring);
		uint64_t value = sm_perf_reading_value(&readings, i);

		counted->value += value;
		counted->running += readings.running;
		if (spec->attr.read_format & PERF_FORMAT_LOST)
			counted->lost += sm_word(&readings.words, (i + 1) * readings.stride - 1);
		if (account != SM_NONE && event_fd->event < evlist->plan->events.specs.count)
			sm_ledger_entry(&evlist->ledger, evlist->ledger.accounts.items[account].ancestor,
					event_fd->event + i)
				->family_count += value;
	}
	return NULL;
}

struct sm_error *sm_evlist_detach(struct sm_evlist *evlist, int tid)
{
	uint64_t range = sm_map_get(&evlist->attached, (uint32_t)tid, 0);

	for (size_t i = range >> 32; i < (uint32_t)range; i++) {
		struct sm_event_fd *event_fd = &evlist->list.items[i];

		if (sm_evlist_spec(evlist, event_fd->event)->attr.inherit)
			continue;
		SM_TRY(settle_event_fd(evlist, event_fd));
		sm_kernel_close(evlist->kernel, &event_fd->fd);
	}
	return sm_map_put(&evlist->attached, (uint32_t)tid, 0);
}

struct sm_error *sm_evlist_settle(struct sm_evlist *evlist)
{
	sm_vec_each (event_fd, &evlist->list)
		SM_TRY(settle_event_fd(evlist, event_fd));
	sm_vec_each (event_fd, &evlist->list)
		sm_kernel_close(evlist->kernel, &event_fd->fd);
	return NULL;
}

uint64_t sm_evlist_samples(const struct sm_evlist *evlist, size_t event)
{
	uint64_t samples = 0;

	for (size_t ring = 0; ring < evlist->rings.count; ring++)
		samples += sm_evlist_counted(evlist, event, ring)->samples;
	return samples;
}

uint64_t sm_evlist_id(const struct sm_evlist *evlist, size_t event)
{
	for (size_t ring = 0; ring < evlist->rings.count; ring++)
		if (sm_evlist_counted(evlist, event, ring)->first_id)
			return sm_evlist_counted(evlist, event, ring)->first_id;
	return 0;
}

struct sm_count sm_evlist_total(const struct sm_evlist *evlist, size_t event)
{
	const struct sm_event_spec *spec = sm_evlist_spec(evlist, event);
	bool is_attached = evlist->plan->attaches && !spec->attr.inherit;
	size_t clock = sm_helper_event(evlist, is_attached ? SM_HELPER_ATTACHED_TIME : SM_HELPER_TIME);
	struct sm_count total = { 0 };

	for (size_t ring = 0; ring < evlist->rings.count; ring++) {
		const struct sm_counted *counted = sm_evlist_counted(evlist, event, ring);

		total.value += counted->value;
		total.running += counted->running;
		total.enabled += counted->first_id ? sm_evlist_counted(evlist, clock, ring)->running : 0;
	}

	/* Descriptors are switched one by one, so their times differ a little even when none waited for a counter. */
	bool takes_turns = (spec->only_on || sm_event_is_on_core(spec)) && !spec->no_inherit;
	if (!takes_turns || total.enabled < total.running + total.running / 200)
		total.enabled = total.running;
	return total;
}

void sm_evlist_clear(struct sm_evlist *evlist)
{
	sm_vec_each (event_fd, &evlist->list)
		sm_kernel_close(evlist->kernel, &event_fd->fd);
	sm_buffers_close(evlist->kernel, &evlist->rings);
	sm_buffers_close(evlist->kernel, &evlist->birth_rings);
	sm_buffers_close(evlist->kernel, &evlist->switch_rings);
	sm_vec_clear(&evlist->list);
	sm_vec_clear(&evlist->counted);
	sm_map_clear(&evlist->by_id);
	sm_map_clear(&evlist->attached);
	sm_ledger_clear(&evlist->ledger);
}
