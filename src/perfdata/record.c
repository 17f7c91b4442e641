#include "perfdata/record.h"

static struct sm_words take_words(struct sm_cursor *cur, uint64_t count, size_t words_each)
{
	const uint8_t *bytes = sm_cursor_take_array(cur, count, 8 * words_each);

	return (struct sm_words){ .bytes = bytes, .count = bytes ? count * words_each : 0, .swap = cur->swap };
}

static uint64_t word_if(uint64_t present, struct sm_cursor *cur)
{
	return present ? sm_cursor_u64(cur) : 0;
}

void sm_perf_decode_readings(uint64_t read_format, struct sm_cursor *cur, struct sm_perf_readings *readings)
{
	size_t has_id = !!(read_format & PERF_FORMAT_ID), has_lost = !!(read_format & PERF_FORMAT_LOST);
	struct sm_cursor start = *cur;
	uint64_t count = sm_cursor_u64(cur);

	readings->enabled = word_if(read_format & PERF_FORMAT_TOTAL_TIME_ENABLED, cur);
	readings->running = word_if(read_format & PERF_FORMAT_TOTAL_TIME_RUNNING, cur);

	/* A lone value comes before the times, where a group has its count. */
	size_t before_id = read_format & PERF_FORMAT_GROUP ? 1 : (size_t)(cur->at - start.at) / 8;
	if (!(read_format & PERF_FORMAT_GROUP) && !cur->failed) {
		*cur = start;
		count = 1;
	}
	readings->stride = before_id + has_id + has_lost;
	readings->id_offset = has_id ? before_id : 0;
	readings->words = take_words(cur, count, readings->stride);
	readings->count = cur->failed ? 0 : count;
}

static void decode_task(uint64_t fields, struct sm_cursor *cur, struct sm_perf_stamp *stamp)
{
	*stamp = (struct sm_perf_stamp){ .pid = -1, .tid = -1, .cpu = -1 };
	if (fields & PERF_SAMPLE_TID) {
		stamp->pid = (int32_t)sm_cursor_u32(cur);
		stamp->tid = (int32_t)sm_cursor_u32(cur);
	}
	stamp->time = word_if(fields & PERF_SAMPLE_TIME, cur);
}

static void decode_source(uint64_t fields, struct sm_cursor *cur, struct sm_perf_stamp *stamp)
{
	stamp->id = word_if(fields & PERF_SAMPLE_ID, cur);
	stamp->stream_id = word_if(fields & PERF_SAMPLE_STREAM_ID, cur);
	if (fields & PERF_SAMPLE_CPU) {
		stamp->cpu = (int32_t)sm_cursor_u32(cur);
		sm_cursor_u32(cur);
	}
}

static void decode_branches(const struct perf_event_attr *attr, struct sm_cursor *cur, struct sm_perf_sample *sample)
{
	uint64_t count = sm_cursor_u64(cur);

	word_if(attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX, cur);
	sample->branches = take_words(cur, count, 3);
	if (attr->branch_sample_type & SM_BRANCH_COUNTERS)
		take_words(cur, count, 1);
}

static void decode_user_state(const struct perf_event_attr *attr, struct sm_cursor *cur, struct sm_perf_sample *sample)
{
	sample->user_state.at = cur->at;
	sample->regs_abi = word_if(sample->fields & PERF_SAMPLE_REGS_USER, cur);
	if (sample->regs_abi)
		sample->regs = take_words(cur, (uint64_t)__builtin_popcountll(attr->sample_regs_user), 1);
	sample->stack_asked = word_if(sample->fields & PERF_SAMPLE_STACK_USER, cur);
	if (sample->stack_asked) {
		struct sm_cursor copy = sm_cursor_split(cur, sample->stack_asked);
		uint64_t valid = sm_cursor_u64(cur);

		sample->stack = sm_cursor_split(&copy, SM_MIN(valid, sample->stack_asked));
	}
	sample->user_state.end = cur->at;
}

static void decode_aux(const struct perf_event_attr *attr, struct sm_cursor *cur, struct sm_perf_sample *sample)
{
	uint64_t fields = sample->fields;
	uint64_t late =
		PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE;

	word_if(fields & PERF_SAMPLE_TRANSACTION, cur);
	if (word_if(fields & PERF_SAMPLE_REGS_INTR, cur))
		take_words(cur, (uint64_t)__builtin_popcountll(attr->sample_regs_intr), 1);
	take_words(cur, (uint64_t)__builtin_popcountll(fields & late), 1);
	sample->aux = sm_cursor_split(cur, sm_cursor_u64(cur));
}

const uint64_t sm_perf_head_fields[] = { PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,   PERF_SAMPLE_TID,
					 PERF_SAMPLE_TIME,	 PERF_SAMPLE_ADDR, PERF_SAMPLE_ID,
					 PERF_SAMPLE_STREAM_ID,	 PERF_SAMPLE_CPU,  PERF_SAMPLE_PERIOD };

size_t sm_perf_sample_offset(uint64_t fields, uint64_t field)
{
	size_t offset = 0;

	for (size_t i = 0; i < SM_COUNT(sm_perf_head_fields) && sm_perf_head_fields[i] != field; i++)
		offset += fields & sm_perf_head_fields[i] ? sizeof(uint64_t) : 0;
	return offset;
}

bool sm_perf_decode_sample(const struct perf_event_attr *attr, const struct sm_perf_record *record,
			   struct sm_perf_sample *sample)
{
	struct sm_cursor cur = record->body;
	uint64_t fields = attr->sample_type;
	uint64_t identifier = word_if(fields & PERF_SAMPLE_IDENTIFIER, &cur);

	*sample = (struct sm_perf_sample){ .event = sample->event, .misc = record->misc, .fields = fields };
	sample->ip = word_if(fields & PERF_SAMPLE_IP, &cur);
	decode_task(fields, &cur, &sample->stamp);
	sample->addr = word_if(fields & PERF_SAMPLE_ADDR, &cur);
	decode_source(fields, &cur, &sample->stamp);
	if (identifier)
		sample->stamp.id = identifier;
	sample->period = fields & PERF_SAMPLE_PERIOD ? sm_cursor_u64(&cur) : attr->freq ? 0 : attr->sample_period;
	if (fields & PERF_SAMPLE_READ)
		sm_perf_decode_readings(attr->read_format, &cur, &sample->readings);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->callchain = take_words(&cur, sm_cursor_u64(&cur), 1);
	if (fields & PERF_SAMPLE_RAW)
		sample->raw = sm_cursor_split(&cur, sm_cursor_u32(&cur));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		decode_branches(attr, &cur, sample);
	decode_user_state(attr, &cur, sample);
	sample->weight = word_if(fields & PERF_SAMPLE_WEIGHT_TYPE, &cur) &
			 (fields & PERF_SAMPLE_WEIGHT_STRUCT ? UINT32_MAX : UINT64_MAX);
	sample->data_source = word_if(fields & PERF_SAMPLE_DATA_SRC, &cur);
	if (fields & PERF_SAMPLE_AUX)
		decode_aux(attr, &cur, sample);
	return !cur.failed;
}

void sm_perf_decode_trailer(const struct perf_event_attr *attr, const struct sm_perf_record *record,
			    struct sm_perf_stamp *stamp)
{
	uint64_t fields = attr->sample_type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
					       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
	size_t size = 8 * (size_t)__builtin_popcountll(fields);
	struct sm_cursor cur = record->body;

	if (!attr->sample_id_all || size > sm_cursor_left(&cur))
		fields = 0;
	else
		cur.at = cur.end - size;
	decode_task(fields, &cur, stamp);
	decode_source(fields, &cur, stamp);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		stamp->id = sm_cursor_u64(&cur);
}
