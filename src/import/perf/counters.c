#include "import/perf/counters.h"

/* Returns the group's first event. */
static uint32_t note_members(struct sm_perf_counters *counters, const struct sm_session *session, const uint8_t *start)
{
	struct sm_perf_record record;
	struct sm_perf_sample sample;

	sm_perf_record_at(&session->file->header, start, &record);
	sm_perf_sample(&session->file->header, &record, &sample);

	uint32_t leader = sm_reading_event(&session->file->header, &sample, 0);
	leader = leader == SM_NONE ? sample.event : leader;
	for (size_t i = 0; i < sample.readings.count; i++) {
		uint32_t event = sm_reading_event(&session->file->header, &sample, i);

		if (event != SM_NONE) {
			counters->events.items[event].was_read = true;
			counters->events.items[event].leader = leader;
		}
	}
	return leader;
}

struct sm_error *sm_perf_counters_note(struct sm_perf_counters *counters, const struct sm_session *session,
				       const struct sm_counter_run *run, struct sm_placed *before)
{
	uint32_t id;

	SM_TRY(sm_intern(&counters->keys, &run->key, sizeof(run->key), &id));
	if (id < counters->runs.count) {
		*before = counters->runs.items[id].last;
		sm_counter_run_extend(&counters->runs.items[id], run);
		return NULL;
	}
	*before = (struct sm_placed){ 0 };
	SM_TRY(sm_vec_push(&counters->runs, *run));
	sm_vec_last(&counters->runs).leader = note_members(counters, session, run->first.start);
	return NULL;
}

static struct sm_error *note_remainder(struct sm_session *session, const struct sm_perf_record *record,
				       const struct sm_perf_sample *read)
{
	if (!read->readings.count)
		return NULL;
	return sm_vec_push(
		&session->remainders,
		(struct sm_remainder){ read->event, read->stamp.pid, read->stamp.tid,
				       (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
				       sm_perf_reading_value(&read->readings, 0), .first_time = read->readings.running,
				       .last_time = read->readings.enabled });
}

struct sm_error *sm_perf_counters_note_total(struct sm_perf_counters *counters, struct sm_session *session,
					     const struct sm_perf_record *record)
{
	const struct sm_perf_file *file = session->file;
	struct sm_cursor cur = record->body;
	struct sm_perf_sample read = { 0 };

	int32_t pid = (int32_t)sm_cursor_u32(&cur), tid = (int32_t)sm_cursor_u32(&cur);
	if (pid == tid && (pid == SM_RUN_NOTE_ID || pid == SM_COMMAND_NOTE_ID))
		return sm_vec_push(&session->notes, record->start);
	if (pid != tid || (pid != SM_COUNTED_TOTAL_ID && pid != SM_UNSAMPLED_ID))
		return NULL;
	sm_perf_stamp(&file->header, record, &read.stamp);
	read.event = sm_perf_event_of_id(&file->header, read.stamp.id);
	if (read.event == SM_NONE)
		read.event = 0;
	sm_perf_decode_readings(file->header.events.items[read.event].attr.read_format, &cur, &read.readings);
	if (pid == SM_UNSAMPLED_ID)
		return note_remainder(session, record, &read);
	for (size_t i = 0; i < read.readings.count; i++) {
		uint32_t event = sm_reading_event(&file->header, &read, i);

		if (event == SM_NONE)
			continue;

		struct sm_event_facts *facts = &counters->events.items[event];
		facts->has_counted = true;
		facts->counted.value += sm_perf_reading_value(&read.readings, i);
		facts->counted.enabled += read.readings.enabled;
		facts->counted.running += read.readings.running;
	}
	return NULL;
}

/*
 * A thread's counter on one CPU is "enabled" while the thread runs on any, so its enabled time counts once and its
 * running times add up. What followed the last sample on each CPU is not seen, and is allowed for.
 */
struct sm_error *sm_perf_counters_scale(const struct sm_perf_counters *counters, uint32_t leader, double *scale)
{
	SM_SCOPED(sm_map) enabled_of_owner = { 0 };
	double enabled = 0, running = 0, samples = 0, counted_on = 0;

	sm_vec_each (run, &counters->runs) {
		uint64_t owner = counters->per_cpu ? (uint64_t)(run - counters->runs.items) : (uint32_t)run->tid,
			 *longest;

		if (run->leader != leader)
			continue;
		SM_TRY(sm_map_slot(&enabled_of_owner, owner, &longest));
		if (run->enabled > *longest) {
			enabled += (double)(run->enabled - *longest);
			*longest = run->enabled;
		}
		running += (double)run->running;
		samples += (double)run->samples;
		counted_on++;
	}

	double unseen = samples > 0 && !counters->per_cpu ? 2 * counted_on * running / samples : 0;
	*scale = running > 0 && enabled > 1.01 * running + unseen ? enabled / running : 1;
	return NULL;
}

void sm_perf_counters_clear(struct sm_perf_counters *counters)
{
	sm_intern_clear(&counters->keys);
	sm_vec_clear(&counters->runs);
	sm_vec_clear(&counters->events);
}
