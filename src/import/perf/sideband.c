#include "import/perf/sideband.h"

#include "base/text.h"
#include "import/perf/dating.h"
#include "import/perf/scan.h"
#include "perfdata/sideband.h"

#define KERNEL_NAME "[kernel.kallsyms]"

struct replay {
	struct sm_session *session;
	struct sm_intern paths; /* of the file's binaries */
	SM_VEC(struct sm_build_id) build_ids;
	struct sm_build_id kernel_build_id;
	struct sm_dating dating;
	uint64_t moment;
};

static void replay_clear(struct replay *replay)
{
	sm_intern_clear(&replay->paths);
	sm_vec_clear(&replay->build_ids);
}

struct sm_error *sm_sideband_keep(struct sm_sideband *sideband, const struct sm_perf_record *record,
				  struct sm_placed original)
{
	const char *copy = sm_arena_copy(&sideband->copies, record->start, (size_t)(record->body.end - record->start));

	SM_TRY_ALLOC(copy);
	return sm_vec_push(&sideband->records,
			   (struct sm_sideband_record){ { (const uint8_t *)copy, original.moment }, original.start });
}

struct sm_error *sm_sideband_take(struct sm_sideband *sideband, struct sm_sideband *later)
{
	sm_arena_take(&sideband->copies, &later->copies);
	sm_vec_each (kept, &later->records) {
		kept->number = sideband->records.count;
		SM_TRY(sm_vec_push(&sideband->records, *kept));
	}
	return NULL;
}

static struct sm_error *index_binaries(struct replay *replay)
{
	sm_vec_each (binary, &replay->session->file->binaries) {
		uint32_t id;

		SM_TRY(sm_intern(&replay->paths, binary->path, strlen(binary->path), &id));
		SM_TRY(sm_vec_resize(&replay->build_ids, sm_intern_count(&replay->paths)));
		replay->build_ids.items[id] = binary->build_id;
		if (binary->is_kernel && (!strcmp(binary->path, KERNEL_NAME) || strstr(binary->path, "vmlinux")))
			replay->kernel_build_id = binary->build_id;
	}
	return NULL;
}

static bool is_anonymous(const char *path)
{
	static const char *const starts[] = { "//anon",	 "/dev/zero", "/anon_hugepage", "/SYSV",
					      "/memfd:", "[heap]",    "[stack",		"[anon" };

	for (size_t i = 0; i < SM_COUNT(starts); i++)
		if (sm_starts_with(path, starts[i]))
			return true;
	return !*path;
}

static bool is_jitdump(const char *path)
{
	return sm_starts_with(sm_basename(path), "jit-") && sm_ends_with(path, ".dump");
}

/* The kernel's own bounds are useless in old recordings, so it answers for all that no module covers. */
static struct sm_error *map_kernel(struct replay *replay, struct sm_module_id id, uint64_t anchor)
{
	const char *symbol = sm_starts_with(id.path, KERNEL_NAME) ? id.path + strlen(KERNEL_NAME) : "";

	if (replay->session->kernel)
		return NULL;
	id.kind = SM_MODULE_KERNEL;
	id.path = KERNEL_NAME;
	id.anchor_symbol = *symbol ? symbol : NULL;
	id.anchor_address = anchor;
	if (!id.build_id.size)
		id.build_id = replay->kernel_build_id;
	return sm_symbolizer_module(replay->session->symbolizer, &id, &replay->session->kernel);
}

static struct sm_error *apply_map(struct replay *replay, const struct sm_perf_record *record, struct sm_perf_mmap mmap)
{
	struct sm_session *session = replay->session;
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

	uint32_t known = sm_intern_find(&replay->paths, id.path, strlen(id.path));
	if (!id.build_id.size && known != SM_NONE && !sm_is_fingerprint(id.file.generation))
		id.build_id = replay->build_ids.items[known];
	if (mode == PERF_RECORD_MISC_KERNEL || id.pid == SM_KERNEL_PID) {
		if (sm_starts_with(id.path, KERNEL_NAME) || strstr(id.path, "vmlinux"))
			return map_kernel(replay, id, mmap.file_offset);
		if (*id.path != '[' && *id.path != '/') /* code that kallsyms names too, such as entry trampolines */
			return NULL;
		id.kind = SM_MODULE_KERNEL_MODULE;
		id.pid = SM_KERNEL_PID;

	} else if (is_jitdump(id.path)) {
		return sm_symbolizer_add_jitdump(session->symbolizer, id.pid, id.path);
	} else if (is_anonymous(id.path)) {
		if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
			return NULL;
		id = (struct sm_module_id){ .kind = SM_MODULE_JIT, .pid = id.pid };
	} else {
		mapping.bias = mapping.start - (strcmp(id.path, "[vdso]") ? mmap.file_offset : 0);
		/* A mapping with no inode may have been written by a converter, whose times are not this machine's. */
		id.file.mapped_by =
			sm_dating_latest(replay->dating, session->timed && id.file.inode ? replay->moment : 0);
	}
	SM_TRY(sm_symbolizer_module(session->symbolizer, &id, &mapping.module));
	return sm_machine_map(session->machine, replay->moment, id.pid, mapping);
}

static struct sm_error *apply_fork(struct replay *replay, const struct sm_perf_record *record, struct sm_perf_task task)
{
	struct sm_fork fork = { .pid = task.pid,
				.parent_pid = task.parent_pid,
				.tid = task.tid,
				.parent_tid = task.parent_tid,
				.copies_maps = !(record->misc & PERF_RECORD_MISC_FORK_EXEC) };

	if (fork.copies_maps && replay->moment)
		SM_TRY(sm_map_put(&replay->session->started, (uint32_t)fork.tid, true));
	return sm_machine_fork(replay->session->machine, replay->moment, fork);
}

static struct sm_error *apply(struct replay *replay, const struct sm_sideband_record *kept)
{
	struct sm_session *session = replay->session;
	struct sm_perf_record record;
	struct sm_perf_mmap mmap;
	struct sm_perf_comm comm;
	struct sm_perf_task task;
	struct sm_perf_ksymbol symbol;

	sm_session_record(session, kept->copy.start, &record);
	replay->moment = kept->copy.moment;
	if ((record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) &&
	    sm_perf_decode_mmap(&record, &mmap))
		return apply_map(replay, &record, mmap);
	if (record.type == PERF_RECORD_COMM && sm_perf_decode_comm(&record, &comm))
		return sm_machine_name(session->machine, replay->moment, comm.pid, comm.tid, comm.name, comm.is_exec);
	if (record.type == PERF_RECORD_FORK && sm_perf_decode_task(&record, &task))
		return apply_fork(replay, &record, task);
	if (record.type == PERF_RECORD_KSYMBOL && sm_perf_decode_ksymbol(&record, &symbol))
		return symbol.is_removed ? NULL
					 : sm_symbolizer_add_kernel_symbol(session->symbolizer, symbol.address,
									   symbol.size, symbol.name);
	sm_losses_note_unreadable(session, &session->losses, kept->original);
	return NULL;
}

static int by_moment(const void *a, const void *b)
{
	const struct sm_sideband_record *x = a, *y = b;

	return x->copy.moment != y->copy.moment ? SM_COMPARE(x->copy.moment, y->copy.moment)
						: SM_COMPARE(x->number, y->number);
}

struct sm_error *sm_sideband_apply(struct sm_sideband *sideband, struct sm_session *session)
{
	SM_SCOPED(replay) replay = { .session = session };

	SM_TRY(index_binaries(&replay));
	sm_vec_sort(&sideband->records, by_moment);
	replay.dating = sm_dating_of(
		session->file, session->reading->input,
		session->timed && sideband->records.count ? sm_vec_last(&sideband->records).copy.moment : 0);
	sm_vec_each (kept, &sideband->records)
		SM_TRY(apply(&replay, kept));
	return NULL;
}

void sm_sideband_clear(struct sm_sideband *sideband)
{
	sm_vec_clear(&sideband->records);
	sm_arena_clear(&sideband->copies);
}
