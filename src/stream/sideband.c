#include "stream/sideband.h"

#include <stdio.h>

#include "object/mapped_path.h"
#include "stream/processes.h"

enum { DRIFT_ONE_IN = 1000 }; /* twice what NTP may slew the time of day by */

/* Nanoseconds since 1970 that are no earlier than the record of @time, which may be 0; or 0 if unknown. */
static uint64_t latest_wall_time(struct sm_dating dating, uint64_t time)
{
	if (!dating.wall_time || !time)
		return dating.wall_time;
	if (time >= dating.time)
		return dating.wall_time + (time - dating.time) + (time - dating.time) / DRIFT_ONE_IN;

	uint64_t earlier = (dating.time - time) - (dating.time - time) / DRIFT_ONE_IN;
	return earlier < dating.wall_time ? dating.wall_time - earlier : 0;
}

static bool is_generated(const struct sm_stream *stream, const struct sm_perf_mmap *mmap)
{
	if (mmap->build_id.size || sm_is_fingerprint(mmap->generation)) /* a binary, even if only in memory */
		return false;
	/* .NET's precompiled code has no symbols but those in the jitdump. */
	return sm_is_anonymous(mmap->path) || sm_is_memory_file(mmap->path) ||
	       (sm_ends_with(mmap->path, ".dll") &&
		sm_symbolizer_runtime(stream->symbolizer, mmap->pid) == SM_RUNTIME_DOTNET);
}

/* Of size 0 if the header lists none. */
static struct sm_build_id listed_id(const struct sm_stream *stream, const char *path)
{
	uint32_t known = sm_intern_find(&stream->binaries, path, strlen(path));

	return known == SM_NONE ? (struct sm_build_id){ 0 } : stream->build_ids.items[known];
}

static struct sm_module_id generated_code_of(const struct sm_stream *stream, int32_t pid)
{
	char name[32];

	snprintf(name, sizeof(name), SM_GENERATED_CODE_NAME, pid);
	return (struct sm_module_id){ .kind = SM_MODULE_JIT, .pid = pid, .build_id = listed_id(stream, name) };
}

/* The kernel's own bounds are useless in old recordings, so it answers for all that no module covers. */
static struct sm_error *map_kernel(struct sm_stream *stream, struct sm_module_id id, uint64_t anchor)
{
	const char *symbol = sm_starts_with(id.path, SM_KERNEL_NAME) ? id.path + strlen(SM_KERNEL_NAME) : "";

	if (stream->kernel)
		return NULL;
	id.kind = SM_MODULE_KERNEL;
	id.path = SM_KERNEL_NAME;
	id.anchor_symbol = *symbol ? symbol : NULL;
	id.anchor_address = anchor;
	if (!id.build_id.size)
		id.build_id = stream->kernel_build_id;
	return sm_symbolizer_module(stream->symbolizer, &id, &stream->kernel);
}

static enum sm_memory memory_of(const struct sm_perf_mmap *mmap)
{
	return sm_starts_with(mmap->path, "[heap]")   ? SM_MEMORY_HEAP
	       : sm_starts_with(mmap->path, "[stack") ? SM_MEMORY_STACK
	       : mmap->is_inaccessible		      ? SM_MEMORY_RESERVED
						      : SM_MEMORY_ANONYMOUS;
}

/* @mapping has a module unless it is anonymous. */
static struct sm_error *map_data(struct sm_stream *stream, const struct sm_perf_record *record,
				 const struct sm_perf_mmap *mmap, struct sm_mapping mapping, uint64_t time)
{
	mapping.is_shared = mmap->is_shared;
	mapping.memory = !mapping.module			     ? memory_of(mmap)
			 : record->misc & PERF_RECORD_MISC_MMAP_DATA ? SM_MEMORY_FILE
								     : SM_MEMORY_CODE;
	return stream->data_machine ? sm_machine_map(stream->data_machine, time, mmap->pid, mapping) : NULL;
}

static struct sm_error *apply_map(struct sm_stream *stream, const struct sm_perf_record *record,
				  struct sm_perf_mmap mmap, uint64_t time)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return NULL;

	struct sm_module_id id = { .pid = mmap.pid,
				   .start = mmap.start,
				   .path = mmap.path,
				   .build_id = mmap.build_id,
				   .file = { mmap.inode, mmap.generation } };
	struct sm_mapping mapping = { .start = mmap.start };
	if (__builtin_add_overflow(mmap.start, mmap.size, &mapping.end))
		mapping.end = UINT64_MAX;

	if (!id.build_id.size && !sm_is_fingerprint(id.file.generation))
		id.build_id = listed_id(stream, id.path);
	if (mode == PERF_RECORD_MISC_KERNEL || id.pid == SM_KERNEL_PID) {
		if (sm_starts_with(id.path, SM_KERNEL_NAME) || strstr(id.path, "vmlinux"))
			return map_kernel(stream, id, mmap.file_offset);
		if (*id.path != '[' && *id.path != '/') /* code that kallsyms names too, such as entry trampolines */
			return NULL;
		id.kind = SM_MODULE_KERNEL_MODULE;
		id.pid = SM_KERNEL_PID;
	} else if (sm_is_jitdump(id.path)) {
		return sm_symbolizer_add_jitdump(stream->symbolizer, id.pid, id.path);
	} else if (is_generated(stream, &mmap)) {
		SM_TRY(map_data(stream, record, &mmap, mapping, time));
		if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
			return NULL;
		id = generated_code_of(stream, id.pid);
	} else {
		SM_TRY(sm_symbolizer_note_runtime(stream->symbolizer, id.pid, sm_runtime_of(id.path)));
		mapping.bias = mapping.start - (strcmp(id.path, "[vdso]") ? mmap.file_offset : 0);
		/* A mapping with no inode may have been written by a converter, whose times are not this machine's. */
		id.file.mapped_by = latest_wall_time(stream->dating, stream->timed && id.file.inode ? time : 0);
	}
	SM_TRY(sm_symbolizer_module(stream->symbolizer, &id, &mapping.module));
	if (id.kind == SM_MODULE_FILE)
		SM_TRY(map_data(stream, record, &mmap, mapping, time));
	/* A stray return address that lands in a file of data must not make a binary of it. */
	if (id.kind == SM_MODULE_FILE && record->misc & PERF_RECORD_MISC_MMAP_DATA)
		return NULL;
	return sm_machine_map(stream->machine, time, id.pid, mapping);
}

static struct sm_error *apply_fork(struct sm_stream *stream, const struct sm_perf_record *record,
				   struct sm_perf_task task, uint64_t time)
{
	struct sm_fork fork = { .pid = task.pid,
				.parent_pid = task.parent_pid,
				.tid = task.tid,
				.parent_tid = task.parent_tid,
				.copies_maps = !(record->misc & PERF_RECORD_MISC_FORK_EXEC) };

	if (fork.copies_maps && time) {
		SM_TRY(sm_map_put(&stream->started, (uint32_t)fork.tid, true));
		SM_TRY(sm_processes_fork(stream, &task, time));
	}
	if (stream->data_machine)
		SM_TRY(sm_machine_fork(stream->data_machine, time, fork));
	return sm_machine_fork(stream->machine, time, fork);
}

static struct sm_error *apply_name(struct sm_stream *stream, const struct sm_perf_comm *comm, uint64_t time)
{
	SM_TRY(sm_processes_name(stream, comm, time));
	if (stream->data_machine)
		SM_TRY(sm_machine_name(stream->data_machine, time, comm->pid, comm->tid, comm->name, comm->is_exec));
	return sm_machine_name(stream->machine, time, comm->pid, comm->tid, comm->name, comm->is_exec);
}

bool sm_is_sideband(uint32_t record_type)
{
	return record_type == PERF_RECORD_MMAP || record_type == PERF_RECORD_MMAP2 || record_type == PERF_RECORD_COMM ||
	       record_type == PERF_RECORD_FORK || record_type == PERF_RECORD_EXIT ||
	       record_type == PERF_RECORD_KSYMBOL || record_type == PERF_RECORD_LOST ||
	       record_type == PERF_RECORD_LOST_SAMPLES || record_type == PERF_RECORD_THROTTLE;
}

struct sm_error *sm_sideband_apply(struct sm_stream *stream, const struct sm_perf_record *record, uint64_t time,
				   uint64_t position)
{
	struct sm_cursor body = record->body;
	struct sm_perf_mmap mmap;
	struct sm_perf_comm comm;
	struct sm_perf_task task;
	struct sm_perf_ksymbol symbol;

	if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	    sm_perf_decode_mmap(record, &mmap))
		return apply_map(stream, record, mmap, time);
	if (record->type == PERF_RECORD_COMM && sm_perf_decode_comm(record, &comm))
		return apply_name(stream, &comm, time);
	if (record->type == PERF_RECORD_FORK && sm_perf_decode_task(record, &task))
		return apply_fork(stream, record, task, time);
	if (record->type == PERF_RECORD_KSYMBOL && sm_perf_decode_ksymbol(record, &symbol))
		return symbol.is_removed ? NULL
					 : sm_symbolizer_add_kernel_symbol(stream->symbolizer, symbol.address,
									   symbol.size, symbol.name);
	if (record->type == PERF_RECORD_EXIT && sm_perf_decode_task(record, &task)) {
		sm_processes_exit(stream, &task, time);
	} else if (record->type == PERF_RECORD_LOST) {
		sm_cursor_u64(&body); /* the event's id */
		stream->losses.lost_records += sm_cursor_u64(&body);
	} else if (record->type == PERF_RECORD_LOST_SAMPLES) {
		stream->losses.lost_samples += record->misc & SM_MISC_LOST_TO_FILTER ? 0 : sm_cursor_u64(&body);
	} else if (record->type == PERF_RECORD_THROTTLE) {
		stream->losses.throttles++;
	} else {
		sm_stream_note_unreadable(stream, position);
	}
	return NULL;
}
