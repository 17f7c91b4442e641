/* The records of a perf.data, decoded in place. */
#pragma once

#include "base/cursor.h"
#include "perfdata/format.h"

struct sm_perf_record {
	uint32_t type;
	uint16_t misc;
	const uint8_t *start;	  /* its header */
	struct sm_cursor body;	  /* after the header, trailer included */
	struct sm_cursor payload; /* AUXTRACE and TRACING_DATA: the bytes that follow */
};

/** 64-bit words, which may be unaligned and of the other byte order. */
struct sm_words {
	const uint8_t *bytes;
	size_t count;
	bool swap;
};

static inline uint64_t sm_word(const struct sm_words *words, size_t index)
{
	uint64_t word = sm_load64(words->bytes + index * 8);

	return words->swap ? __builtin_bswap64(word) : word;
}

/** Who and when. Ids are -1 and the time is 0 where they were not recorded. */
struct sm_perf_stamp {
	int32_t pid, tid, cpu;
	uint64_t time, id, stream_id;
};

/** The readings of PERF_SAMPLE_READ or PERF_RECORD_READ: running totals. */
struct sm_perf_readings {
	struct sm_words words;
	size_t count;		  /* 0: none */
	size_t stride, id_offset; /* in words; id_offset is 0 if there are no ids */
	uint64_t enabled, running;
};

static inline uint64_t sm_perf_reading_value(const struct sm_perf_readings *readings, size_t index)
{
	return sm_word(&readings->words, index * readings->stride);
}

static inline uint64_t sm_perf_reading_id(const struct sm_perf_readings *readings, size_t index)
{
	return readings->id_offset ? sm_word(&readings->words, index * readings->stride + readings->id_offset) : 0;
}

struct sm_perf_sample {
	uint32_t event; /* index into the file's events */
	uint16_t misc;
	uint64_t fields; /* PERF_SAMPLE_* bits of what is present */
	struct sm_perf_stamp stamp;
	uint64_t ip, addr;
	uint64_t period; /* the attr's if the sample has none; 0 if that is unknown too */
	struct sm_perf_readings readings;
	struct sm_words callchain; /* newest first, with context markers */
	struct sm_cursor raw;
	struct sm_words branches; /* newest first; three words each: from, to, flags as in perf_branch_entry */
	uint64_t regs_abi;
	struct sm_words regs;	/* user registers, by the attr's mask */
	struct sm_cursor stack; /* the valid part of the user stack's copy */
	uint64_t stack_asked;	/* the size of the whole copy */
	struct {
		const uint8_t *at, *end;
	} user_state;	      /* where the registers and the copy lie in the record */
	uint64_t weight;      /* the first, where there are several */
	uint64_t data_source; /* as perf_mem_data_src */
	struct sm_cursor aux;
};

/** Reads the next record from @records. False at the end, or with `failed` set if what is left is no whole record. */
static inline bool sm_perf_next_record(struct sm_cursor *records, struct sm_perf_record *record)
{
	struct sm_cursor cur = { records->at, records->end, records->swap };
	const uint8_t *start = cur.at;
	uint32_t type = sm_cursor_u32(&cur);
	uint16_t misc = sm_cursor_u16(&cur);
	const uint8_t *body = sm_cursor_take(&cur, (uint64_t)sm_cursor_u16(&cur) - sizeof(struct perf_event_header));
	const uint8_t *body_end = cur.at;

	/* Old versions of simpleperf count the tracing data as part of the record, where perf has only its size. */
	if (body && (type == SM_RECORD_AUXTRACE || (type == SM_RECORD_TRACING_DATA && body_end - body <= 8))) {
		struct sm_cursor sizes = { body, body_end, cur.swap };

		sm_cursor_take(&cur, type == SM_RECORD_AUXTRACE ? sm_cursor_u64(&sizes) : sm_cursor_u32(&sizes));
	}
	if (cur.failed) {
		*record = (struct sm_perf_record){ .start = start };
		records->failed = records->at != records->end;
		return false;
	}
	*record = (struct sm_perf_record){
		type, misc, start, { body, body_end, cur.swap }, { body_end, cur.at, cur.swap }
	};
	records->at = cur.at;
	return true;
}

/** Decodes a sample's body as @attr lays it out; `event` is left alone. False if it is too short. */
bool sm_perf_decode_sample(const struct perf_event_attr *attr, const struct sm_perf_record *record,
			   struct sm_perf_sample *sample);

/** The fields of one word each that a sample starts with, in their order. */
extern const uint64_t sm_perf_head_fields[9];

/** Where @field, one of the PERF_SAMPLE_* bits up to READ, lies or would lie in a sample's body that has @fields. */
size_t sm_perf_sample_offset(uint64_t fields, uint64_t field);

/** Decodes readings at @cur, which is `failed` afterwards if they do not fit. */
void sm_perf_decode_readings(uint64_t read_format, struct sm_cursor *cur, struct sm_perf_readings *readings);

/** Decodes the trailer of a kernel record that is no sample. */
void sm_perf_decode_trailer(const struct perf_event_attr *attr, const struct sm_perf_record *record,
			    struct sm_perf_stamp *stamp);
