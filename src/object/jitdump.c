#include "object/jitdump.h"

#include <sys/stat.h>

#define MAGIC 0x4a695444
#define FILE_HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
#define FLAG_ARCH_TIMESTAMP 1

enum { CODE_LOAD = 0, CODE_MOVE = 1, UNWINDING_INFO = 4 };

static struct sm_error *add_code(struct sm_jitdump *dump, struct sm_jit_code code)
{
	SM_TRY(sm_vec_push(&dump->codes, code));
	return sm_ranges_add(&dump->ranges, code.symbol.start, code.symbol.size, (uint32_t)dump->codes.count - 1);
}

/* The data is an .eh_frame and then its index, which one function has no need of. */
static struct sm_cursor read_frames(struct sm_cursor record)
{
	uint64_t size = sm_cursor_u64(&record), index_size = sm_cursor_u64(&record);

	sm_cursor_u64(&record); /* how much of it is in the process's memory */
	return sm_cursor_split(&record, size - index_size);
}

static struct sm_error *read_record(struct sm_jitdump *dump, uint32_t type, struct sm_cursor *record,
				    struct sm_jitdump_file *file)
{
	struct sm_jit_code code = { .time = sm_cursor_u64(record) };

	if (type == UNWINDING_INFO)
		file->frames = read_frames(*record);
	if (type != CODE_LOAD && type != CODE_MOVE)
		return NULL;
	sm_cursor_take(record, type == CODE_LOAD ? 16 : 24); /* pid, tid, vma, and where moved code was */
	code.symbol.start = sm_cursor_u64(record);
	code.symbol.size = sm_cursor_u64(record);

	uint64_t number = sm_cursor_u64(record);
	if (type == CODE_LOAD) {
		code.symbol.name = sm_cursor_string(record);
		code.bytes = sm_cursor_left(record) >= code.symbol.size ? record->at : NULL;
		code.frames = file->frames;
		file->frames = (struct sm_cursor){ 0 };
		SM_TRY(sm_map_put(&file->loaded, number, dump->codes.count + 1));
	} else {
		uint64_t place = sm_map_get(&file->loaded, number, 0);

		if (!place)
			return NULL;

		const struct sm_jit_code *before = &dump->codes.items[place - 1];
		code.symbol.name = before->symbol.name;
		code.bytes = code.symbol.size <= before->symbol.size ? before->bytes : NULL;
		code.frames = before->frames;
	}
	return record->failed ? NULL : add_code(dump, code);
}

/* @cur holds what follows the part that has been read. */
static struct sm_error *read_records(struct sm_jitdump *dump, struct sm_jitdump_file *file, struct sm_cursor cur)
{
	while (sm_cursor_left(&cur) >= RECORD_HEADER_SIZE) {
		size_t offset = file->read;
		uint32_t type = sm_cursor_u32(&cur);
		uint32_t size = sm_cursor_u32(&cur);
		struct sm_cursor record = sm_cursor_split(&cur, SM_MAX(size, 8) - 8);

		if (cur.failed)
			break;
		SM_TRY(read_record(dump, type, &record, file));
		file->read = record.failed ? 0 : offset + size;
		if (record.failed)
			return sm_error_new(SM_ERROR_FORMAT, "%s: the record at byte %zu is too short", file->path,
					    offset);
	}
	return NULL;
}

static struct sm_error *read_file(struct sm_jitdump *dump, struct sm_jitdump_file *file)
{
	struct sm_cursor cur = sm_cursor_of(file->mapped.bytes, file->mapped.size, false);
	uint32_t magic = sm_cursor_u32(&cur);

	cur.swap = file->swap = magic != MAGIC;
	sm_cursor_u32(&cur); /* version */

	uint32_t header_size = sm_cursor_u32(&cur);
	dump->machine = (uint16_t)sm_cursor_u32(&cur);
	sm_cursor_take(&cur, 16); /* padding, pid, time */
	dump->counts_cycles |= sm_cursor_u64(&cur) & FLAG_ARCH_TIMESTAMP;
	sm_cursor_take(&cur, (uint64_t)header_size - FILE_HEADER_SIZE);
	if (cur.failed || (cur.swap && magic != __builtin_bswap32(MAGIC)))
		return sm_error_new(SM_ERROR_FORMAT, "%s: it has no jitdump header", file->path);
	file->read = header_size;
	file->size_seen = file->mapped.size;
	return read_records(dump, file, cur);
}

struct sm_error *sm_jitdump_read(const char *path, struct sm_jitdump *dump)
{
	SM_TRY(sm_vec_push(&dump->files, (struct sm_jitdump_file){ 0 }));

	struct sm_jitdump_file *file = &sm_vec_last(&dump->files);
	SM_TRY_ALLOC(file->path = sm_arena_strdup(&dump->arena, path));
	SM_TRY(sm_file_map(path, &file->mapped));

	SM_AUTO(sm_error) *error = read_file(dump, file);
	if (file->mapped.size)
		sm_mapped_release(file->mapped.bytes, file->mapped.bytes + file->mapped.size);
	SM_TRY(sm_ranges_finish(&dump->ranges));
	return SM_TAKE(error);
}

/* A copy, since a mapping for each addition would use up those that a process may have. */
static struct sm_error *read_addition(struct sm_jitdump *dump, struct sm_jitdump_file *file)
{
	SM_SCOPED(sm_mapped) now = { 0 };
	struct stat status;

	if (!file->read || stat(file->path, &status) || (size_t)status.st_size <= file->size_seen)
		return NULL;
	SM_TRY(sm_file_map(file->path, &now));
	file->size_seen = now.size;
	if (now.size <= file->read)
		return NULL;

	const char *copy = sm_arena_copy(&dump->arena, now.bytes + file->read, now.size - file->read);
	SM_TRY_ALLOC(copy);
	return read_records(dump, file, sm_cursor_of(copy, now.size - file->read, file->swap));
}

struct sm_error *sm_jitdump_read_more(struct sm_jitdump *dump)
{
	SM_AUTO(sm_error) *error = NULL;
	size_t count = dump->codes.count;

	sm_vec_each (file, &dump->files)
		error = error ?: read_addition(dump, file);
	if (dump->codes.count > count)
		SM_TRY(sm_ranges_finish(&dump->ranges));
	return SM_TAKE(error);
}

static bool is_later(const struct sm_jit_code *a, const struct sm_jit_code *b)
{
	return a->time != b->time ? a->time > b->time : a > b;
}

const struct sm_jit_code *sm_jitdump_find(const struct sm_jitdump *dump, uint64_t address, uint64_t time,
					  uint64_t *from_time, uint64_t *to_time)
{
	const struct sm_range *last = sm_ranges_find(&dump->ranges, address);
	const struct sm_jit_code *found = NULL;
	uint64_t first_time = UINT64_MAX;

	for (const struct sm_range *range = last; range; range = sm_ranges_next(&dump->ranges, range, address))
		first_time = SM_MIN(first_time, dump->codes.items[range->value].time);
	for (const struct sm_range *range = last; range; range = sm_ranges_next(&dump->ranges, range, address)) {
		const struct sm_jit_code *code = &dump->codes.items[range->value];

		if (code->time > SM_MAX(time, first_time))
			*to_time = SM_MIN(*to_time, code->time - 1);
		else if (!found || is_later(code, found))
			found = code;
	}
	if (found && found->time > first_time)
		*from_time = SM_MAX(*from_time, found->time);
	return found;
}

void sm_jitdump_clear(struct sm_jitdump *dump)
{
	sm_vec_each (file, &dump->files) {
		sm_mapped_clear(&file->mapped);
		sm_map_clear(&file->loaded);
	}
	sm_arena_clear(&dump->arena);
	sm_vec_clear(&dump->files);
	sm_vec_clear(&dump->codes);
	sm_ranges_clear(&dump->ranges);
}
