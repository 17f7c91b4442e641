/* Composing records and features, in this machine's byte order. */
#pragma once

#include "base/buf.h"
#include "base/maps.h"
#include "perfdata/sideband.h"

static inline void sm_put32(struct sm_buf *out, uint32_t value)
{
	sm_buf_add(out, &value, sizeof(value));
}

static inline void sm_put64(struct sm_buf *out, uint64_t value)
{
	sm_buf_add(out, &value, sizeof(value));
}

/** Overwrites a word of a record that lies in a buffer of ours, although the decoder lends it as constant. */
static inline void sm_perf_patch(const uint8_t *at, uint64_t word)
{
	memcpy((uint8_t *)at, &word, sizeof(word));
}

static inline void sm_perf_patch_misc(const struct sm_perf_record *record, unsigned misc)
{
	memcpy((uint8_t *)record->start + offsetof(struct perf_event_header, misc), &(uint16_t){ (uint16_t)misc },
	       sizeof(uint16_t));
}

/** A feature's string: a 32-bit length, then padded text. */
void sm_perf_put_string(struct sm_buf *out, const char *text);

/** A record's string: the text, and from one to eight NULs. */
void sm_perf_put_name(struct sm_buf *out, const char *text);

/** The trailer that sm_perf_decode_trailer() reads. */
void sm_perf_put_trailer(struct sm_buf *out, const struct perf_event_attr *attr, const struct sm_perf_stamp *stamp);

/** Those of a sample's @fields that come before its counters and stacks. It gets @id for each kind of id. */
void sm_perf_put_sample_head(struct sm_buf *out, uint64_t fields, const struct sm_perf_sample *sample, uint64_t id);

/** Appends a record's header, and returns where it starts for sm_perf_end_record(). */
size_t sm_perf_begin_record(struct sm_buf *out, uint32_t type, uint16_t misc);

/** Begins a PERF_RECORD_MMAP2 of @entry, up to its trailer. @whose gives the ids, and a build id or a generation. */
size_t sm_perf_begin_mmap(struct sm_buf *out, struct sm_perf_mmap whose, const struct sm_maps_entry *entry);

/** Pads the record to 8 bytes and sets its size. One that is too long for the format is taken back: false. */
bool sm_perf_end_record(struct sm_buf *out, size_t start);
