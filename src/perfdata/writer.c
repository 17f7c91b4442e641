#include "perfdata/writer.h"

#include <errno.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/vec.h"
#include "perfdata/compress.h"
#include "perfdata/destination.h"
#include "perfdata/encode.h"

enum {
	FLUSH_SIZE = 256 << 10,
	BUILD_ID_FIELD = 24,
};

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t magic, size, attr_size;
	struct section attrs, data, event_types;
	uint64_t features[SM_FEATURE_COUNT / 64];
};

struct event {
	struct perf_event_attr attr;
	const char *name;
	SM_VEC(uint64_t) ids;
};

struct sm_perf_writer {
	struct sm_perf_destination to;
	SM_VEC(struct event) events;
	struct sm_buf features[SM_FEATURE_COUNT];
	bool has_feature[SM_FEATURE_COUNT];
	SM_VEC(struct section) auxtraces;
	struct sm_buf pending;
	struct sm_perf_compressor compressor;
	bool started, gained_ids;
	struct file_header header;
	uint64_t size;		  /* of all that was written whole */
	struct sm_error *failure; /* of a write */
	struct sm_arena arena;
};

struct sm_error *sm_perf_writer_open(const struct sm_perf_writer_opts *opts, struct sm_perf_writer **out)
{
	SM_AUTO(sm_perf_writer) *writer = calloc(1, sizeof(*writer));

	SM_TRY_ALLOC(writer);
	SM_TRY(sm_perf_destination_open(opts->path, &writer->to));
	if (opts->zstd_level)
		SM_TRY(sm_perf_compressor_start(&writer->compressor, opts->zstd_level));
	*out = SM_TAKE(writer);
	return NULL;
}

bool sm_perf_writer_is_stream(const struct sm_perf_writer *writer)
{
	return writer->to.is_stream;
}

uint64_t sm_perf_writer_size(const struct sm_perf_writer *writer)
{
	return writer->size;
}

struct sm_error *sm_perf_writer_add_event(struct sm_perf_writer *writer, const struct perf_event_attr *attr,
					  const char *name, const uint64_t *ids, size_t id_count)
{
	struct event event = { .attr = *attr, .name = sm_arena_strdup(&writer->arena, name) };

	SM_TRY_ALLOC(event.name);
	event.attr.size = sizeof(event.attr);
	SM_TRY(sm_vec_push(&writer->events, event));
	for (size_t i = 0; i < id_count; i++)
		SM_TRY(sm_perf_writer_add_id(writer, writer->events.count - 1, ids[i]));
	return NULL;
}

struct sm_error *sm_perf_writer_add_id(struct sm_perf_writer *writer, size_t event, uint64_t id)
{
	writer->gained_ids = writer->started;
	return sm_vec_push(&writer->events.items[event].ids, id);
}

static struct sm_buf *begin_feature(struct sm_perf_writer *writer, enum sm_perf_feature feature)
{
	writer->has_feature[feature] = true;
	sm_buf_truncate(&writer->features[feature], 0);
	return &writer->features[feature];
}

struct sm_error *sm_perf_writer_set_feature(struct sm_perf_writer *writer, enum sm_perf_feature feature,
					    const void *bytes, size_t size)
{
	sm_buf_add(begin_feature(writer, feature), bytes, size);
	return sm_buf_check(&writer->features[feature]);
}

static void put_ids(struct sm_buf *out, const struct event *event)
{
	sm_vec_each (id, &event->ids)
		sm_put64(out, *id);
}

/* The features that follow from what was written. */
static void derive_features(struct sm_perf_writer *writer)
{
	struct sm_buf *out = begin_feature(writer, SM_FEATURE_EVENT_DESC);

	sm_put32(out, (uint32_t)writer->events.count);
	sm_put32(out, sizeof(struct perf_event_attr));
	sm_vec_each (event, &writer->events) {
		sm_buf_add(out, &event->attr, sizeof(event->attr));
		sm_put32(out, (uint32_t)event->ids.count);
		sm_perf_put_string(out, event->name);
		put_ids(out, event);
	}
	if (writer->compressor.zstd)
		sm_perf_compressor_describe(&writer->compressor, writer->size,
					    begin_feature(writer, SM_FEATURE_COMPRESSED));
	if (writer->auxtraces.count) {
		out = begin_feature(writer, SM_FEATURE_AUXTRACE);
		sm_put64(out, writer->auxtraces.count);
		sm_buf_add(out, writer->auxtraces.items, writer->auxtraces.count * sizeof(struct section));
	}
}

static struct sm_error *failure(const struct sm_perf_writer *writer)
{
	return writer->failure ? sm_error_system(sm_error_errno(writer->failure), "cannot write %s", writer->to.name)
			       : NULL;
}

/* Nothing is written after a failure, so that the file has no hole. */
static struct sm_error *emit(struct sm_perf_writer *writer, const void *bytes, size_t size)
{
	if (!writer->failure)
		writer->failure = sm_file_write_all(writer->to.fd, writer->to.name, bytes, size);
	if (!writer->failure)
		writer->size += size;
	return failure(writer);
}

/* Appends the ids and then the table of attrs, for a place at @offset in the file. */
static void put_attrs(struct sm_perf_writer *writer, struct sm_buf *out, uint64_t offset)
{
	uint64_t ids_at = offset + out->size;

	sm_vec_each (event, &writer->events)
		put_ids(out, event);
	writer->header.attrs = (struct section){ offset + out->size, writer->events.count * writer->header.attr_size };
	sm_vec_each (event, &writer->events) {
		sm_buf_add(out, &event->attr, sizeof(event->attr));
		sm_put64(out, ids_at);
		sm_put64(out, event->ids.count * 8);
		ids_at += event->ids.count * 8;
	}
}

static void put_file_start(struct sm_perf_writer *writer, struct sm_buf *out)
{
	writer->header = (struct file_header){ .magic = SM_PERF_MAGIC,
					       .size = SM_PERF_FILE_HEADER_SIZE,
					       .attr_size = sizeof(struct perf_event_attr) + sizeof(struct section) };
	sm_buf_repeat(out, 0, sizeof(writer->header));
	put_attrs(writer, out, 0);
	writer->header.data.offset = out->size;
	if (!out->failed)
		memcpy(out->data, &writer->header, sizeof(writer->header));
}

static void put_tracing_record(struct sm_buf *out, const struct sm_buf *tracing)
{
	size_t start = sm_perf_begin_record(out, SM_RECORD_TRACING_DATA, 0), padding = -tracing->size % 8;

	sm_put32(out, (uint32_t)(tracing->size + padding));
	sm_perf_end_record(out, start);
	sm_buf_add(out, tracing->data, tracing->size);
	sm_buf_repeat(out, 0, padding);
}

static void put_feature_records(struct sm_perf_writer *writer, struct sm_buf *out)
{
	derive_features(writer);
	for (unsigned feature = SM_FEATURE_HOSTNAME; feature < SM_FEATURE_COUNT; feature++) {
		if (!writer->has_feature[feature])
			continue;

		size_t start = sm_perf_begin_record(out, SM_RECORD_FEATURE, 0);
		sm_put64(out, feature);
		sm_buf_add(out, sm_buf_text(&writer->features[feature]), writer->features[feature].size);
		sm_perf_end_record(out, start);
	}
	if (writer->has_feature[SM_FEATURE_TRACING_DATA])
		put_tracing_record(out, &writer->features[SM_FEATURE_TRACING_DATA]);
}

static struct sm_error *put_stream_start(struct sm_perf_writer *writer, struct sm_buf *out)
{
	enum { UPDATE_NAME = 2 };

	sm_put64(out, SM_PERF_MAGIC);
	sm_put64(out, SM_PERF_PIPE_HEADER_SIZE);
	sm_vec_each (event, &writer->events) {
		size_t start = sm_perf_begin_record(out, SM_RECORD_HEADER_ATTR, 0);

		sm_buf_add(out, &event->attr, sizeof(event->attr));
		put_ids(out, event);
		if (!sm_perf_end_record(out, start))
			return sm_error_new(SM_ERROR_LIMIT,
					    "%s is open %zu times, more than a stream can describe; write to a file",
					    event->name, event->ids.count);
	}
	put_feature_records(writer, out);
	/* The feature with the names is left out when it is too long for a record. */
	sm_vec_each (event, &writer->events) {
		if (!event->ids.count)
			continue;

		size_t start = sm_perf_begin_record(out, SM_RECORD_EVENT_UPDATE, 0);
		sm_put64(out, UPDATE_NAME);
		sm_put64(out, event->ids.items[0]);
		sm_perf_put_name(out, event->name);
		sm_perf_end_record(out, start);
	}
	return NULL;
}

static struct sm_error *start(struct sm_perf_writer *writer)
{
	SM_SCOPED(sm_buf) out = { 0 };

	if (writer->started)
		return failure(writer);
	writer->started = true;
	if (writer->to.is_stream)
		SM_TRY(put_stream_start(writer, &out));
	else
		put_file_start(writer, &out);
	SM_TRY(sm_buf_check(&out));
	return emit(writer, out.data, out.size);
}

struct sm_error *sm_perf_writer_flush(struct sm_perf_writer *writer)
{
	const struct sm_buf *ready = writer->compressor.zstd ? &writer->compressor.packed : &writer->pending;

	SM_TRY(start(writer));
	SM_TRY(sm_buf_check(&writer->pending));
	if (writer->compressor.zstd)
		SM_TRY(sm_perf_compress(&writer->compressor, &writer->pending));

	struct sm_error *error = emit(writer, ready->data, ready->size);
	sm_buf_truncate(&writer->pending, 0);
	return error;
}

struct sm_error *sm_perf_writer_add(struct sm_perf_writer *writer, const void *records, size_t size)
{
	SM_TRY(start(writer));
	if (size)
		sm_buf_add(&writer->pending, records, size);
	return writer->pending.size < FLUSH_SIZE ? sm_buf_check(&writer->pending) : sm_perf_writer_flush(writer);
}

struct sm_error *sm_perf_writer_add_build_id(struct sm_perf_writer *writer, const char *path,
					     const struct sm_build_id *id, uint16_t cpumode)
{
	bool is_stream = writer->to.is_stream;
	struct sm_buf *out = is_stream ? &writer->pending : &writer->features[SM_FEATURE_BUILD_ID];
	size_t at = sm_perf_begin_record(out, is_stream ? SM_RECORD_BUILD_ID : 0, cpumode | SM_MISC_BUILD_ID_SIZE);
	uint8_t field[BUILD_ID_FIELD] = { [SM_BUILD_ID_MAX] = id->size };

	memcpy(field, id->bytes, SM_BUILD_ID_MAX);
	sm_put32(out, (uint32_t)-1); /* of the host, not of a guest */
	sm_buf_add(out, field, sizeof(field));
	sm_perf_put_name(out, path);
	sm_perf_end_record(out, at);
	writer->has_feature[SM_FEATURE_BUILD_ID] = !is_stream;
	return sm_buf_check(out);
}

struct sm_error *sm_perf_writer_add_auxtrace(struct sm_perf_writer *writer, const struct sm_perf_auxtrace *trace)
{
	size_t size = trace->sizes[0] + trace->sizes[1], padding = -size % 8;
	SM_SCOPED(sm_buf) record = { 0 };

	sm_perf_begin_record(&record, SM_RECORD_AUXTRACE, 0);
	sm_put64(&record, size + padding);
	sm_put64(&record, trace->offset);
	sm_put64(&record, trace->reference);
	sm_put32(&record, trace->index);
	sm_put32(&record, (uint32_t)trace->tid);
	sm_put32(&record, (uint32_t)trace->cpu);
	sm_perf_end_record(&record, 0);
	SM_TRY(sm_buf_check(&record));
	SM_TRY(sm_perf_writer_flush(writer));
	SM_TRY(sm_vec_push(&writer->auxtraces, (struct section){ writer->size, record.size }));
	SM_TRY(emit(writer, record.data, record.size));
	SM_TRY(emit(writer, trace->parts[0], trace->sizes[0]));
	SM_TRY(emit(writer, trace->parts[1], trace->sizes[1]));
	return emit(writer, (const char[8]){ 0 }, padding);
}

struct sm_error *sm_perf_writer_publish(struct sm_perf_writer *writer)
{
	SM_TRY(sm_perf_writer_flush(writer));
	return sm_perf_destination_publish(&writer->to);
}

/* Composes all that follows the data section, for a place at @offset, and completes the header. */
static struct sm_error *put_file_end(struct sm_perf_writer *writer, uint64_t offset, struct sm_buf *out)
{
	uint64_t at = offset;

	sm_buf_truncate(out, 0);
	derive_features(writer);
	writer->header.data.size = offset - writer->header.data.offset;
	for (unsigned feature = 0; feature < SM_FEATURE_COUNT; feature++)
		at += writer->has_feature[feature] * sizeof(struct section);
	for (unsigned feature = 0; feature < SM_FEATURE_COUNT; feature++) {
		if (!writer->has_feature[feature])
			continue;
		SM_TRY(sm_buf_check(&writer->features[feature]));
		writer->header.features[feature / 64] |= 1ULL << feature % 64;
		sm_put64(out, at);
		sm_put64(out, writer->features[feature].size);
		at += writer->features[feature].size;
	}
	for (unsigned feature = 0; feature < SM_FEATURE_COUNT; feature++)
		sm_buf_add(out, sm_buf_text(&writer->features[feature]), writer->features[feature].size);
	if (writer->gained_ids) { /* newer versions of perf want the table itself to stay before the data */
		struct section attrs = writer->header.attrs;
		size_t table_size = attrs.size;

		put_attrs(writer, out, offset);
		writer->header.attrs = attrs;
		SM_TRY(sm_buf_check(out));
		if (pwrite(writer->to.fd, out->data + out->size - table_size, table_size, (off_t)attrs.offset) < 0)
			return sm_error_system(errno, "cannot write %s", writer->to.name);
		sm_buf_truncate(out, out->size - table_size);
	}
	return sm_buf_check(out);
}

static struct sm_error *write_at(const struct sm_perf_writer *writer, uint64_t offset, const void *bytes, size_t size)
{
	if (lseek(writer->to.fd, (off_t)offset, SEEK_SET) < 0)
		return sm_error_system(errno, "cannot write %s", writer->to.name);
	return sm_file_write_all(writer->to.fd, writer->to.name, bytes, size);
}

/* Gives up records at the end until @room bytes are free, in space that the file already has. */
static struct sm_error *make_room(struct sm_perf_writer *writer, size_t room)
{
	SM_SCOPED(sm_mapped) file = { 0 };
	uint64_t first = writer->header.data.offset;
	struct sm_perf_record record;

	SM_TRY(sm_file_map_fd(writer->to.fd, writer->to.name, &file));
	writer->size = first;
	if (file.size > first + room) {
		struct sm_cursor records = sm_cursor_of(file.bytes + first, file.size - first - room, false);

		while (sm_perf_next_record(&records, &record))
			writer->size = (uint64_t)(records.at - file.bytes);
	}
	while (writer->auxtraces.count && sm_vec_last(&writer->auxtraces).offset >= writer->size)
		writer->auxtraces.count--;
	writer->has_feature[SM_FEATURE_AUXTRACE] = false;
	return NULL;
}

static struct sm_error *finish_file(struct sm_perf_writer *writer)
{
	SM_SCOPED(sm_buf) end = { 0 };

	SM_TRY(put_file_end(writer, writer->size, &end));
	if (!writer->failure)
		writer->failure = write_at(writer, writer->size, end.data, end.size);
	if (writer->failure && writer->to.draft.target)
		return failure(writer);
	if (writer->failure) {
		SM_TRY(make_room(writer, end.size));
		SM_TRY(put_file_end(writer, writer->size, &end));
		SM_TRY(write_at(writer, writer->size, end.data, end.size));
	}
	writer->size += end.size;
	SM_TRY(write_at(writer, 0, &writer->header, sizeof(writer->header)));
	if (writer->failure)
		(void)!ftruncate(writer->to.fd, (off_t)writer->size);
	SM_TRY(sm_perf_destination_publish(&writer->to));
	return failure(writer);
}

struct sm_error *sm_perf_writer_finish(struct sm_perf_writer *writer)
{
	struct sm_error *error = sm_perf_writer_flush(writer);

	if (writer->to.is_stream || (error && !writer->failure))
		return error;
	sm_error_free(error);
	return finish_file(writer);
}

void sm_perf_writer_free(struct sm_perf_writer *writer)
{
	if (!writer)
		return;
	sm_perf_destination_clear(&writer->to);
	sm_vec_each (event, &writer->events)
		sm_vec_clear(&event->ids);
	sm_vec_clear(&writer->events);
	for (size_t feature = 0; feature < SM_FEATURE_COUNT; feature++)
		sm_buf_clear(&writer->features[feature]);
	sm_vec_clear(&writer->auxtraces);
	sm_buf_clear(&writer->pending);
	sm_perf_compressor_clear(&writer->compressor);
	sm_error_free(writer->failure);
	sm_arena_clear(&writer->arena);
	free(writer);
}
