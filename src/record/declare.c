#include "record/declare.h"

#include "record/wait_samples.h"
#include "record/wait_stacks.h"
#include "stream/chain_sink.h"

typedef SM_VEC(uint64_t) id_list;

/* The tracking event is stored as part of the first one, so that readers list no dummy among the events. */
static struct perf_event_attr stored_attr(const struct sm_record_plan *plan, size_t event)
{
	const struct sm_event_spec *spec = &plan->events.specs.items[event];
	const struct perf_event_attr *tracking = &plan->tracking;
	struct perf_event_attr attr = spec->attr;

	attr.sig_data = SM_OWN_EVENT_MARK | (attr.freq ? 0 : SM_MIN(attr.sample_period, SM_OWN_EVENT_PERIOD));
	if (spec->steered_frequency) { /* as it was asked for, and as the periods of its samples vary */
		attr.freq = 1;
		attr.sample_freq = spec->steered_frequency;
	}
	if (event == plan->fault_event)
		attr.sample_type = plan->early_faults.sample_type;
	if (spec->sample_read) {
		attr.inherit = 0; /* as its readings are no longer one series for each thread */
		sm_vec_each (member, &plan->events.specs) {
			if (member->leader != spec->leader || member->only_read)
				continue;
			/* perf prints a member's share of a sample by the member's own description. */
			attr.sample_type = member->attr.sample_type;
			attr.branch_sample_type = member->attr.branch_sample_type;
			attr.sample_regs_user = member->attr.sample_regs_user;
			attr.sample_stack_user = member->attr.sample_stack_user;
			attr.exclude_callchain_user = member->attr.exclude_callchain_user;
		}
	}
	if (!event) {
		attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
		attr.mmap_data = tracking->mmap_data;
		attr.context_switch = tracking->context_switch;
		attr.ksymbol = tracking->ksymbol;
		attr.build_id = tracking->build_id;
	}
	return attr;
}

static struct sm_error *add_event(struct sm_perf_header *header, struct perf_event_attr attr, const char *name,
				  const uint64_t *ids, size_t id_count)
{
	uint32_t index;

	SM_TRY(sm_perf_add_event(header, &attr, name, &index));
	for (size_t i = 0; i < id_count; i++) {
		SM_TRY(sm_map_put(&header->event_of_id, ids[i], index));
		SM_TRY(sm_vec_push(&header->events.items[index].ids, ids[i]));
	}
	return NULL;
}

static struct sm_error *list_ids(const struct sm_evlist *evlist, size_t event, id_list *ids)
{
	ids->count = 0;
	sm_vec_each (event_fd, &evlist->list)
		if (event_fd->event == event ||
		    (!event && (event_fd->event == sm_helper_event(evlist, SM_HELPER_TRACKING) ||
				event_fd->event == sm_helper_event(evlist, SM_HELPER_SWITCHES))))
			SM_TRY(sm_vec_push(ids, event_fd->id));
	return NULL;
}

static struct sm_error *declare_waiting(const struct sm_evlist *evlist, struct sm_perf_header *raw,
					struct sm_perf_header *stored)
{
	SM_AUTO_FREE id_list ids = { 0 };

	SM_TRY(list_ids(evlist, sm_helper_event(evlist, SM_HELPER_SWITCH_STACKS), &ids));
	if (ids.count)
		SM_TRY(add_event(raw, evlist->helpers[SM_HELPER_SWITCH_STACKS].attr, NULL, ids.items, ids.count));
	SM_TRY(add_event(raw, sm_blocked_attr(evlist->plan), NULL, &(uint64_t){ SM_LOOK_ID }, 1));
	for (enum sm_waiting kind = SM_BLOCKED; kind <= SM_READY; kind++)
		SM_TRY(add_event(stored, sm_wait_samples_attr(evlist->plan, kind),
				 kind == SM_BLOCKED ? SM_OFF_CPU_NAME : SM_RUNQUEUE_NAME,
				 &(uint64_t){ sm_wait_samples_id(kind) }, 1));
	return NULL;
}

struct sm_error *sm_declare_events(const struct sm_evlist *evlist, struct sm_perf_header *raw,
				   struct sm_perf_header *stored, struct sm_perf_writer *writer)
{
	SM_AUTO_FREE id_list ids = { 0 };

	for (size_t event = 0; event < evlist->plan->events.specs.count; event++) {
		struct perf_event_attr attr = stored_attr(evlist->plan, event);

		SM_TRY(list_ids(evlist, event, &ids));
		SM_TRY(add_event(raw, attr, NULL, ids.items, ids.count));
		SM_TRY(add_event(stored, sm_chain_sink_attr(attr), sm_evlist_spec(evlist, event)->name, ids.items,
				 ids.count));
	}
	if (evlist->plan->waits)
		SM_TRY(declare_waiting(evlist, raw, stored));
	sm_vec_each (event, &stored->events)
		SM_TRY(sm_perf_writer_add_event(writer, &event->attr, event->name, event->ids.items, event->ids.count));
	return NULL;
}
