#include "perfdata/sideband.h"

#include <string.h>
#include <sys/mman.h>

static void decode_identity(const struct sm_perf_record *record, struct sm_cursor identity, struct sm_perf_mmap *mmap)
{
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = sm_cursor_u8(&identity);

		if (sm_cursor_take(&identity, 3) && size <= SM_BUILD_ID_MAX) {
			memcpy(mmap->build_id.bytes, identity.at, size);
			mmap->build_id.size = size;
		}
		return;
	}
	sm_cursor_u64(&identity); /* the device */
	mmap->inode = sm_cursor_u64(&identity);
	mmap->generation_at = identity.at;
	mmap->generation = sm_cursor_u64(&identity);
}

bool sm_perf_decode_mmap(const struct sm_perf_record *record, struct sm_perf_mmap *mmap)
{
	enum { IDENTITY_SIZE = 24 };
	struct sm_cursor cur = record->body;

	*mmap = (struct sm_perf_mmap){ .pid = (int32_t)sm_cursor_u32(&cur) };
	mmap->tid = (int32_t)sm_cursor_u32(&cur);
	mmap->start = sm_cursor_u64(&cur);
	mmap->size = sm_cursor_u64(&cur);
	mmap->file_offset = sm_cursor_u64(&cur);
	if (record->type == PERF_RECORD_MMAP2) {
		decode_identity(record, sm_cursor_split(&cur, IDENTITY_SIZE), mmap);
		mmap->is_inaccessible = sm_cursor_u32(&cur) == PROT_NONE;
		mmap->is_shared = sm_cursor_u32(&cur) & MAP_SHARED;
	}
	mmap->path = sm_cursor_string(&cur);
	return !cur.failed;
}

bool sm_perf_decode_comm(const struct sm_perf_record *record, struct sm_perf_comm *comm)
{
	struct sm_cursor cur = record->body;

	comm->pid = (int32_t)sm_cursor_u32(&cur);
	comm->tid = (int32_t)sm_cursor_u32(&cur);
	comm->name = sm_cursor_string(&cur);
	comm->is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	return !cur.failed;
}

bool sm_perf_decode_task(const struct sm_perf_record *record, struct sm_perf_task *task)
{
	struct sm_cursor cur = record->body;

	task->pid = (int32_t)sm_cursor_u32(&cur);
	task->parent_pid = (int32_t)sm_cursor_u32(&cur);
	task->tid = (int32_t)sm_cursor_u32(&cur);
	task->parent_tid = (int32_t)sm_cursor_u32(&cur);

	bool has_ids = !cur.failed;
	task->time = sm_cursor_u64(&cur);
	return has_ids;
}

bool sm_perf_decode_ksymbol(const struct sm_perf_record *record, struct sm_perf_ksymbol *symbol)
{
	struct sm_cursor cur = record->body;

	symbol->address = sm_cursor_u64(&cur);
	symbol->size = sm_cursor_u32(&cur);
	sm_cursor_u16(&cur); /* its kind */
	symbol->is_removed = sm_cursor_u16(&cur) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	symbol->name = sm_cursor_string(&cur);
	return !cur.failed;
}

uint32_t sm_perf_find_auxtrace_info(struct sm_cursor records, struct sm_cursor *info)
{
	struct sm_perf_record record;

	while (sm_perf_next_record(&records, &record) && record.type != PERF_RECORD_SAMPLE) {
		if (record.type != SM_RECORD_AUXTRACE_INFO)
			continue;
		*info = record.body;

		uint32_t type = sm_cursor_u32(info);
		sm_cursor_u32(info);
		return type;
	}
	return 0;
}

bool sm_perf_decode_auxtrace(const struct sm_perf_record *record, struct sm_perf_auxtrace_place *place)
{
	struct sm_cursor cur = record->body;

	sm_cursor_take(&cur, 3 * sizeof(uint64_t) + sizeof(uint32_t));
	place->tid = (int32_t)sm_cursor_u32(&cur);
	place->cpu = (int32_t)sm_cursor_u32(&cur);
	return !cur.failed;
}
