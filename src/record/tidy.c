#include "record/tidy.h"

#include "base/clock.h"
#include "base/proc.h"
#include "object/build_id.h"
#include "perfdata/record.h"

enum { UNKNOWN_BASE = 1, STARTSTACK_FIELD = 28 };
enum { X86_REGISTERS = 20, X86_SP = 7, ARM64_SP = 31 }; /* among those recorded for unwinding */

/* The records are in a buffer of ours, although the decoder lends them as constant. */
static void store(const uint8_t *at, uint64_t word)
{
	memcpy((uint8_t *)at, &word, sizeof(word));
}

static uint64_t stored_id(const struct sm_tidier *tidier, uint64_t id)
{
	const struct sm_feed *feed = sm_feed_of_id(tidier->feeds, id);

	return feed ? feed->stored_id : id;
}

/*
 * An inherited group reads totals for each thread, which perf before 6.12 takes for one series that jumps back and
 * forth. Adding the changes up under each id gives series that every reader understands.
 */
static struct sm_error *merge_readings(struct sm_tidier *tidier, const struct sm_perf_sample *sample)
{
	const struct sm_perf_readings *readings = &sample->readings;
	uint64_t *place;

	SM_TRY(sm_map_slot(&tidier->streams, sample->stamp.stream_id, &place));
	if (!*place) {
		*place = tidier->last_readings.count + 1;
		SM_TRY(sm_vec_resize(&tidier->last_readings, *place - 1 + readings->count));
	}

	uint64_t *last = &tidier->last_readings.items[*place - 1];
	for (size_t i = 0; i < readings->count; i++) {
		uint64_t value = sm_perf_reading_value(readings, i);
		uint64_t id = stored_id(tidier, sm_perf_reading_id(readings, i));
		struct sm_feed *series = sm_feed_of_id(tidier->feeds, id);
		const uint8_t *words = readings->words.bytes + i * readings->stride * sizeof(uint64_t);

		if (!series)
			continue;
		/* Top-down counts are derived from fractions, and can step back a little. */
		series->sampled += value - SM_MIN(value, last[i]);
		last[i] = SM_MAX(value, last[i]);
		store(words, series->sampled);
		store(words + readings->id_offset * sizeof(uint64_t), id);
	}
	return NULL;
}

/* Where the first thread's stack begins. Above that lie arguments and the environment, which may hold secrets. */
static struct sm_error *find_stack_base(struct sm_tidier *tidier, int pid, uint64_t *base)
{
	SM_SCOPED(sm_buf) stat = { 0 };
	uint64_t *known;

	SM_TRY(sm_map_slot(&tidier->stack_bases, (uint32_t)pid, &known));
	if (!*known) {
		sm_kernel_text(tidier->feeds->kernel, &stat, "/proc/%d/stat", sm_proc_id(pid));

		const char *at = strrchr(sm_buf_text(&stat), ')'); /* the end of field 2 */
		for (int field = 2; at && field < STARTSTACK_FIELD; field++)
			at = strchr(at + 1, ' ');
		*known = SM_MAX(at ? strtoull(at, NULL, 10) : 0, UNKNOWN_BASE);
	}
	*base = *known;
	return NULL;
}

/* The process may have run another program since. A true base holds argc, and then a pointer to above it. */
static bool is_process_base(const uint8_t *copy, uint64_t address)
{
	return sm_load64(copy) < 1 << 20 && sm_load64(copy + 8) - address < 1 << 24;
}

/* On x86-64 glibc ends another thread's stack with its descriptor, which has its own address twice, and the tid. */
static size_t below_thread_descriptor(const struct sm_perf_sample *sample, uint64_t sp)
{
	enum { ALIGNMENT = 64, SELF_AT = 16, TID_AT = 0x2d0 };
	const uint8_t *copy = sample->stack.at;
	size_t size = sm_cursor_left(&sample->stack);

	for (size_t at = -sp % ALIGNMENT; at + TID_AT + sizeof(uint32_t) <= size; at += ALIGNMENT)
		if (sm_load64(copy + at) == sp + at && sm_load64(copy + at + SELF_AT) == sp + at &&
		    sm_load32(copy + at + TID_AT) == (uint32_t)sample->stamp.tid)
			return at;
	return size;
}

/* The kernel copies on until it meets memory that is not mapped, which is often well past the stack. */
static struct sm_error *used_stack(struct sm_tidier *tidier, const struct sm_perf_sample *sample, size_t *used)
{
	bool is_x86 = sample->regs.count == X86_REGISTERS;
	size_t sp_index = is_x86 ? X86_SP : ARM64_SP;
	uint64_t base;

	*used = sm_cursor_left(&sample->stack);
	if (sample->regs.count <= sp_index)
		return NULL;
	SM_TRY(find_stack_base(tidier, sample->stamp.pid, &base));

	uint64_t sp = sm_word(&sample->regs, sp_index), depth = base - sp;
	if (depth < *used && *used - depth >= 16 && is_process_base(sample->stack.at + depth, base))
		*used = depth + 16;
	else if (is_x86)
		*used = below_thread_descriptor(sample, sp);
	return NULL;
}

/* Returns the record's new size in *@size. */
static struct sm_error *trim_stack(struct sm_tidier *tidier, const struct sm_perf_record *record,
				   const struct sm_perf_sample *sample, size_t *size)
{
	const uint8_t *copy = sample->stack.at, *rest = copy + sample->stack_asked + sizeof(uint64_t);
	size_t used;

	SM_TRY(used_stack(tidier, sample, &used));

	size_t kept = SM_MAX((used + 7) & ~(size_t)7, 8);
	store(copy - sizeof(uint64_t), kept);
	store(copy + kept, used);
	memmove((uint8_t *)copy + kept + sizeof(uint64_t), rest, (size_t)(record->body.end - rest));
	*size -= sample->stack_asked - kept;
	return NULL;
}

static struct sm_error *tidy_sample(struct sm_tidier *tidier, const struct sm_perf_record *record, size_t *size)
{
	struct sm_feed *feed = sm_feed_of_id(tidier->feeds, sm_load64(record->body.at));
	const struct perf_event_attr *attr = feed ? &sm_feeds_spec(tidier->feeds, feed->event)->attr : NULL;
	struct sm_perf_sample sample = { 0 };

	tidier->samples++;
	if (!feed || !sm_perf_decode_sample(attr, record, &sample))
		return NULL;
	store(record->body.at, feed->stored_id);
	tidier->binaries->kernel_samples += (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	SM_TRY(sm_map_put(&tidier->binaries->sampled_pids, (uint32_t)sample.stamp.pid, 1));

	bool is_original = sample.stamp.stream_id == feed->id;
	feed->samples += is_original;
	if (is_original && feed->period) { /* the kernel goes on reporting the period that a clock was opened with */
		int words_before = __builtin_popcountll(attr->sample_type & (SM_RECORD_STAMP | PERF_SAMPLE_IP));

		store(record->body.at + (size_t)words_before * sizeof(uint64_t), feed->period);
	}
	if (sample.readings.count)
		SM_TRY(merge_readings(tidier, &sample));
	return sample.stack_asked ? trim_stack(tidier, record, &sample, size) : NULL;
}

/* The time of day at which the kernel wrote a record, or 0 if it is on a clock that we cannot read. */
static uint64_t wall_time_of(const struct sm_tidier *tidier, const struct sm_perf_record *record)
{
	const struct perf_event_attr *tracking = &tidier->feeds->plan->tracking;
	struct sm_perf_stamp stamp = { 0 };
	uint64_t now = sm_monotonic_ns();

	sm_perf_decode_trailer(tracking, record, &stamp);
	return tracking->use_clockid && stamp.time ? sm_wall_time_ns() - (now - SM_MIN(stamp.time, now)) : 0;
}

static struct sm_error *note_mapping(struct sm_tidier *tidier, const struct sm_perf_record *record)
{
	struct sm_cursor cur = record->body;
	struct sm_code_mapping mapping = { .pid = (int)sm_cursor_u32(&cur) };

	sm_cursor_take(&cur, 4 + 3 * 8); /* tid, start, size, offset */

	const uint8_t *identity = sm_cursor_take(&cur, 24);
	sm_cursor_take(&cur, 8); /* protection, flags */
	mapping.path = sm_cursor_string(&cur);
	if (cur.failed || (record->misc & PERF_RECORD_MISC_MMAP_DATA))
		return NULL;
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		mapping.id = sm_build_id_of_bytes(identity + 4, identity[0]);
	else
		mapping.file = (struct sm_file_identity){ sm_load64(identity + 8), sm_load64(identity + 16),
							  wall_time_of(tidier, record) };
	SM_TRY(sm_binaries_note(tidier->binaries, tidier->writer, &mapping));
	if (sm_is_fingerprint(mapping.file.generation))
		store(identity + 16, mapping.file.generation);
	return NULL;
}

static void rename_id(const struct sm_tidier *tidier, const uint8_t *at)
{
	store(at, stored_id(tidier, sm_load64(at)));
}

static struct sm_error *tidy_other(struct sm_tidier *tidier, const struct sm_perf_record *record)
{
	const uint8_t *body = record->body.at;

	rename_id(tidier, record->body.end - sizeof(uint64_t));
	switch (record->type) {
	case PERF_RECORD_MMAP2:
		return note_mapping(tidier, record);
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		return tidier->stack_bases.count ? sm_map_put(&tidier->stack_bases, sm_load32(body), 0) : NULL;
	case PERF_RECORD_LOST:
		rename_id(tidier, body);
		tidier->lost += sm_load64(body + 8);
		return NULL;
	case PERF_RECORD_LOST_SAMPLES:
		tidier->discarded += sm_load64(body);
		return NULL;
	case PERF_RECORD_AUX:
		tidier->traces_cut += !!(sm_load64(body + 16) & PERF_AUX_FLAG_TRUNCATED);
		tidier->traces_with_gaps += !!(sm_load64(body + 16) & PERF_AUX_FLAG_PARTIAL);
		return NULL;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		rename_id(tidier, body + 8);
		tidier->throttles += record->type == PERF_RECORD_THROTTLE;
		return NULL;
	default:
		return NULL;
	}
}

struct sm_error *sm_tidy_records(struct sm_tidier *tidier, struct sm_buf *records)
{
	struct sm_cursor cur = sm_cursor_of(records->data, records->size, false);
	size_t kept = 0;

	for (struct sm_perf_record record; sm_perf_next_record(&cur, &record);) {
		size_t size = (size_t)(cur.at - record.start);
		char *to = records->data + kept;

		SM_TRY(record.type == PERF_RECORD_SAMPLE ? tidy_sample(tidier, &record, &size)
							 : tidy_other(tidier, &record));
		if (to != (const char *)record.start)
			memmove(to, record.start, size);
		memcpy(to + offsetof(struct perf_event_header, size), &(uint16_t){ (uint16_t)size }, sizeof(uint16_t));
		kept += size;
	}
	sm_buf_truncate(records, kept);
	return NULL;
}

void sm_tidier_clear(struct sm_tidier *tidier)
{
	sm_map_clear(&tidier->streams);
	sm_map_clear(&tidier->stack_bases);
	sm_vec_clear(&tidier->last_readings);
}
