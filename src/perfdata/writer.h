/* Writes a perf.data: a file or a stream, plain or compressed. */
#pragma once

#include "base/buf.h"
#include "base/build_id.h"
#include "perfdata/format.h"

struct sm_perf_writer;

struct sm_perf_writer_opts {
	const char *path; /* borrowed. "-", a pipe or a device gets the stream format. */
	int zstd_level;	  /* 0: plain */
};

/**
 * The file is private to its owner. An existing one stays in place until sm_perf_writer_publish() or
 * sm_perf_writer_finish(), and is then kept as PATH.old. Freeing the writer before either leaves no trace.
 */
struct sm_error *sm_perf_writer_open(const struct sm_perf_writer_opts *opts, struct sm_perf_writer **out);

bool sm_perf_writer_is_stream(const struct sm_perf_writer *writer);

/** Declares an event, before the first record. Everything is copied. The names become SM_FEATURE_EVENT_DESC. */
struct sm_error *sm_perf_writer_add_event(struct sm_perf_writer *writer, const struct perf_event_attr *attr,
					  const char *name, const uint64_t *ids, size_t id_count);

/** Gives event number @event one more id. Not for a stream that has records, as it could not say so. */
struct sm_error *sm_perf_writer_add_id(struct sm_perf_writer *writer, size_t event, uint64_t id);

/** Sets a feature's bytes. A stream takes only those set before its first record. */
struct sm_error *sm_perf_writer_set_feature(struct sm_perf_writer *writer, enum sm_perf_feature feature,
					    const void *bytes, size_t size);

/** Notes a binary's build id, at any time. @cpumode is PERF_RECORD_MISC_USER or _KERNEL. */
struct sm_error *sm_perf_writer_add_build_id(struct sm_perf_writer *writer, const char *path,
					     const struct sm_build_id *id, uint16_t cpumode);

/** Appends whole records, none of them AUXTRACE. They are buffered. */
struct sm_error *sm_perf_writer_add(struct sm_perf_writer *writer, const void *records, size_t size);

struct sm_perf_auxtrace {
	uint64_t offset, reference;
	uint32_t index;
	int32_t tid, cpu;
	const void *parts[2]; /* the trace, in two pieces where it wraps around its buffer */
	size_t sizes[2];
};

/** Appends an AUXTRACE record with its trace, padded to 8 bytes, and lists it in SM_FEATURE_AUXTRACE. */
struct sm_error *sm_perf_writer_add_auxtrace(struct sm_perf_writer *writer, const struct sm_perf_auxtrace *trace);

/** Writes out what is buffered. */
struct sm_error *sm_perf_writer_flush(struct sm_perf_writer *writer);

/** Puts the unfinished file under its name, so that what was flushed survives this process being killed. */
struct sm_error *sm_perf_writer_publish(struct sm_perf_writer *writer);

/**
 * Completes the file. If it is published and a write failed, now or earlier, its last records make way for the
 * features, so that it can be read; the result is then that write's error.
 */
struct sm_error *sm_perf_writer_finish(struct sm_perf_writer *writer);

/** Bytes written so far. */
uint64_t sm_perf_writer_size(const struct sm_perf_writer *writer);

void sm_perf_writer_free(struct sm_perf_writer *writer);
SM_DEFINE_AUTO(sm_perf_writer)
