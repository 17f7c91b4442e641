#include "record/weighing.h"

#include "perfdata/encode.h"

/* One of a sample's weights. */
struct weight {
	size_t event;
	uint64_t value;
	bool is_first; /* of its thread on this CPU */
};

static struct sm_error *enter_weight(struct sm_weigher *weigher, const struct sm_event_fd *event_fd,
				     const struct sm_perf_stamp *stamp, struct weight weight)
{
	struct sm_ledger *ledger = &weigher->evlist->ledger;
	uint32_t account;

	sm_evlist_counted(weigher->evlist, weight.event, event_fd->ring)->samples += !!weight.value;
	if (!ledger->accounts.count)
		return NULL;
	SM_TRY(sm_ledger_account(ledger, (struct sm_thread_id){ stamp->pid, stamp->tid }, event_fd->tid, stamp->time,
				 &account));

	struct sm_entry *entry = sm_ledger_entry(ledger, account, weight.event);
	entry->sampled += weight.value;
	entry->period = weight.value;
	entry->first_samples += weight.is_first;
	return NULL;
}

/*
 * An inherited group reads totals for each thread, which perf before 6.12 takes for one series that jumps back and
 * forth. Adding the changes up under each id gives series that every reader understands.
 */
static struct sm_error *weigh_readings(struct sm_weigher *weigher, const struct sm_event_fd *event_fd,
				       const struct sm_perf_sample *sample)
{
	const struct sm_perf_readings *readings = &sample->readings;
	uint64_t *place;

	SM_TRY(sm_map_slot(&weigher->streams, sample->stamp.stream_id, &place));

	bool is_first = !*place;
	if (is_first) {
		*place = weigher->last_readings.count + 1;
		SM_TRY(sm_vec_resize(&weigher->last_readings, *place - 1 + readings->count));
	}

	uint64_t *last = &weigher->last_readings.items[*place - 1];
	for (size_t i = 0; i < readings->count; i++) {
		uint64_t value = sm_perf_reading_value(readings, i);
		uint64_t id = sm_evlist_stored_id(weigher->evlist, sm_perf_reading_id(readings, i));
		struct sm_event_fd *series = sm_evlist_find(weigher->evlist, id);
		const uint8_t *words = readings->words.bytes + i * readings->stride * sizeof(uint64_t);

		if (!series)
			continue;

		/* Top-down counts are derived from fractions, and can step back a little. */
		struct weight weight = { series->event, value - SM_MIN(value, last[i]), is_first };
		series->sampled += weight.value;
		last[i] = SM_MAX(value, last[i]);
		sm_perf_patch(words, series->sampled);
		sm_perf_patch(words + readings->id_offset * sizeof(uint64_t), id);
		SM_TRY(enter_weight(weigher, event_fd, &sample->stamp, weight));
	}
	return NULL;
}

/* The kernel goes on reporting the period that a clock was opened with. */
static uint64_t true_period(const struct sm_event_spec *spec, const struct sm_event_fd *event_fd,
			    const struct sm_perf_sample *sample)
{
	return sm_event_is_clock(&spec->attr) && sample->stamp.stream_id == event_fd->id ? event_fd->period
											 : sample->period;
}

static void store_period(const struct sm_perf_record *record, const struct sm_perf_sample *sample, uint64_t period)
{
	if (sample->fields & PERF_SAMPLE_PERIOD)
		sm_perf_patch(record->body.at + sm_perf_sample_offset(sample->fields, PERF_SAMPLE_PERIOD), period);
}

/*
 * In frequency mode a software event reports the period that follows the sample. Charging either that or the one before
 * moves events across the edges of phases, in opposite directions, so a sample gets half of each.
 */
static struct sm_error *weigh_period(struct sm_weigher *weigher, const struct sm_event_fd *event_fd, uint32_t event,
				     const struct sm_perf_record *record, const struct sm_perf_sample *sample)
{
	const struct sm_event_spec *spec = sm_evlist_spec(weigher->evlist, event_fd->event);
	struct weight weight = { event, true_period(spec, event_fd, sample) };
	uint64_t *owed; /* by the stream's previous sample, counted from 1 */

	SM_TRY(sm_map_slot(&weigher->streams, sample->stamp.stream_id, &owed));
	weight.is_first = !*owed;

	uint64_t later_half = spec->attr.freq ? weight.value / 2 : 0;
	if (!weight.is_first)
		weight.value += *owed - 1 - later_half;
	*owed = later_half + 1;
	store_period(record, sample, weight.value);
	if (weight.is_first && weigher->evlist->ledger.accounts.count)
		sm_perf_patch_misc(record, record->misc | SM_MISC_FIRST_SAMPLE);
	return enter_weight(weigher, event_fd, &sample->stamp, weight);
}

/*
 * Page faults are sampled twice over. The planned event has a fixed period, which is unbiased but says little of a
 * program with few faults. So its samples give way to those of a twin in frequency mode, until the twin has stepped
 * over enough faults for its bias to matter.
 */
static struct sm_error *weigh_fault(struct sm_weigher *weigher, const struct sm_event_fd *event_fd,
				    const struct sm_perf_record *record, struct sm_perf_sample *sample, bool *is_kept)
{
	enum { PERIODS_STEPPED_OVER = 64 };
	struct sm_evlist *evlist = weigher->evlist;
	bool is_twin = event_fd->event == sm_helper_event(evlist, SM_HELPER_EARLY_FAULTS);
	bool is_early = !evlist->early_faults_end || sample->stamp.time <= evlist->early_faults_end;
	uint32_t event = evlist->plan->fault_event;

	*is_kept = is_twin == is_early;
	if (!*is_kept)
		return is_twin ? NULL : sm_map_put(&weigher->streams, sample->stamp.stream_id, 1);
	if (is_twin) {
		weigher->faults_stepped_over += sample->period - 1;
		evlist->has_many_faults = weigher->faults_stepped_over >
					  PERIODS_STEPPED_OVER * sm_evlist_spec(evlist, event)->attr.sample_period;
		sm_perf_patch(record->body.at, sm_evlist_counted(evlist, event, event_fd->ring)->first_id);
	} else {
		/* The kernel would sample every fault if asked for the period, so the address has held its place. */
		size_t address = sm_perf_sample_offset(sample->fields, PERF_SAMPLE_ADDR),
		       next = address + sizeof(uint64_t);
		uint8_t *body = (uint8_t *)record->body.at;

		memmove(body + address, body + next, sm_perf_sample_offset(sample->fields, PERF_SAMPLE_PERIOD) - next);
		sample->fields ^= PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD;
		sample->period = event_fd->period;
	}
	return weigh_period(weigher, event_fd, event, record, sample);
}

struct sm_error *sm_weigh_recorded(struct sm_weigher *weigher, const struct sm_event_fd *event_fd,
				   const struct sm_perf_record *record, struct sm_perf_sample *sample, bool *is_kept)
{
	const struct sm_evlist *evlist = weigher->evlist;

	*is_kept = true;
	if (event_fd->event == evlist->plan->fault_event ||
	    event_fd->event == sm_helper_event(evlist, SM_HELPER_EARLY_FAULTS))
		return weigh_fault(weigher, event_fd, record, sample, is_kept);
	if (!sample->readings.count)
		return weigh_period(weigher, event_fd, event_fd->event, record, sample);
	store_period(record, sample, true_period(sm_evlist_spec(evlist, event_fd->event), event_fd, sample));
	return weigh_readings(weigher, event_fd, sample);
}

void sm_weigher_clear(struct sm_weigher *weigher)
{
	sm_map_clear(&weigher->streams);
	sm_vec_clear(&weigher->last_readings);
}
