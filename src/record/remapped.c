#include "record/remapped.h"

#include <sys/mman.h>

#include "base/proc.h"
#include "object/elf_file.h"
#include "object/mapped_path.h"
#include "perfdata/encode.h"
#include "perfdata/sideband.h"
#include "record/mapped_file.h"

enum {
	COMPARED = 1024,     /* bytes */
	PATCHED_ONE_IN = 16, /* of them may differ, for breakpoints and relocations */
	EAGER_LOOKS = 8,
	LARGEST_GAP = 2 << 20, /* between segments that are aligned for huge pages */
	MOST_COPIES_OF_DATA = 2,
};

/* libhugetlbfs copies into a file that it has deleted. */
static bool may_be_copy(const char *path)
{
	return sm_is_anonymous(path) || sm_ends_with(path, SM_DELETED);
}

/* Where we may not read the memory, its place in the midst of a loaded binary has to do. */
static bool holds(int pid, uint64_t address, const uint8_t *code, size_t size)
{
	SM_AUTO_CLOSE int memory = sm_maps_open_memory(sm_proc_id(pid));
	uint8_t found[COMPARED];
	size_t differing = 0;

	size = SM_MIN(size, sizeof(found));
	if (pread(memory, found, size, (off_t)address) != (ssize_t)size)
		return true;
	for (size_t i = 0; i < size; i++)
		differing += found[i] != code[i];
	return differing * PATCHED_ONE_IN <= size;
}

static bool load_segment(const struct sm_elf *elf, int index, GElf_Phdr *segment)
{
	return gelf_getphdr(elf->handle, index, segment) && segment->p_type == PT_LOAD;
}

/* What was added to the binary's addresses, going by its @first mapping. Segments may share a page of the file. */
static bool find_bias(const struct sm_elf *elf, const struct sm_maps_entry *first, uint64_t *bias)
{
	GElf_Phdr segment;

	for (int i = 0; i < elf->header.e_phnum; i++) {
		if (load_segment(elf, i, &segment) && !(segment.p_flags & PF_X) == !(first->protection & PROT_EXEC) &&
		    first->offset + (uint64_t)getpagesize() > segment.p_offset &&
		    first->offset < segment.p_offset + segment.p_filesz) {
			*bias = first->start - first->offset - (segment.p_vaddr - segment.p_offset);
			return true;
		}
	}
	return false;
}

static bool is_copy_of(int pid, const struct sm_maps_entry *copy, const struct sm_maps_entry *first,
		       struct sm_maps_entry *original)
{
	struct sm_code_mapping mapping = { pid, first->path, first->start, .file.inode = first->inode };
	SM_AUTO_CLOSE int fd = sm_mapped_file_open(&mapping).fd;
	SM_AUTO(sm_elf) *elf = NULL;
	GElf_Phdr segment;
	uint64_t bias;

	sm_error_free(sm_elf_open(sm_path_of_fd(fd).text, &elf));
	if (!elf || !find_bias(elf, first, &bias))
		return false;
	for (int i = 0; i < elf->header.e_phnum; i++) {
		if (!load_segment(elf, i, &segment) || !(segment.p_flags & PF_X))
			continue;

		uint64_t start = SM_MAX(copy->start, bias + segment.p_vaddr);
		uint64_t end = SM_MIN(copy->end, bias + segment.p_vaddr + segment.p_filesz);
		const uint8_t *code = start < end ? sm_elf_bytes_at(elf, start - bias, end - start) : NULL;
		if (!code || !holds(pid, start, code, end - start))
			continue;
		*original = *first;
		original->start = start;
		original->end = end;
		original->offset = segment.p_offset + (start - bias - segment.p_vaddr);
		original->protection = PROT_READ | PROT_EXEC;
		return true;
	}
	return false;
}

/* What would be left of the binary: the next file below or above @copy, past other copies. Or NULL. */
static const struct sm_maps_entry *neighbour(const struct sm_maps *maps, const struct sm_maps_entry *copy, int step)
{
	const struct sm_maps_entry *last = step < 0 ? maps->entries.items : &sm_vec_last(&maps->entries);
	int copies_of_data = 0;

	for (const struct sm_maps_entry *at = copy; at != last && copies_of_data <= MOST_COPIES_OF_DATA; at += step) {
		const struct sm_maps_entry *next = at + step;

		if ((step < 0 ? at->start - next->end : next->start - at->end) > LARGEST_GAP)
			break;
		if (!sm_is_anonymous(next->path))
			return next->inode && next->inode != copy->inode ? next : NULL;
		copies_of_data += !(next->protection & PROT_EXEC);
	}
	return NULL;
}

bool sm_remapped_find(int pid, const struct sm_maps *maps, const struct sm_maps_entry *copy,
		      struct sm_maps_entry *original)
{
	if (!(copy->protection & PROT_EXEC) || !may_be_copy(copy->path))
		return false;
	for (int step = -1; step <= 1; step += 2) {
		const struct sm_maps_entry *rest = neighbour(maps, copy, step);

		if (rest && is_copy_of(pid, copy, sm_maps_first_of(maps, rest), original))
			return true;
	}
	return false;
}

/* The maps of the process that a run of records last asked about. */
struct look {
	int pid;
	struct sm_maps maps;
};

static void look_clear(struct look *look)
{
	sm_maps_clear(&look->maps);
}

/* Programs copy their code as they start, while JIT compilers map memory all along: so look ever more rarely. */
static struct sm_error *look_at(struct sm_map *looks, int pid, struct look *look)
{
	uint64_t *count;

	if (look->pid == pid)
		return NULL;
	look_clear(look);
	*look = (struct look){ .pid = pid };
	SM_TRY(sm_map_slot(looks, (uint32_t)pid, &count));
	++*count;
	return *count > EAGER_LOOKS && *count & (*count - 1) ? NULL : sm_maps_read(sm_proc_id(pid), &look->maps);
}

/* With the time and ids of @record, which follow its padded path. */
static void put_original(struct sm_buf *out, const struct sm_perf_record *record, const struct sm_perf_mmap *mmap,
			 const struct sm_maps_entry *original)
{
	const uint8_t *trailer = (const uint8_t *)mmap->path + (strlen(mmap->path) + 8) / 8 * 8;
	size_t start = sm_perf_begin_mmap(out, (struct sm_perf_mmap){ mmap->pid, mmap->tid }, original);

	sm_buf_add(out, trailer, (size_t)(record->body.end - trailer));
	sm_perf_end_record(out, start);
}

struct sm_error *sm_remapped_restore(struct sm_map *looks, struct sm_buf *records)
{
	struct sm_cursor cur = sm_cursor_of(records->data, records->size, false);
	const uint8_t *done = cur.at;
	SM_SCOPED(sm_buf) restored = { 0 };
	SM_SCOPED(look) look = { 0 };

	for (struct sm_perf_record record; sm_perf_next_record(&cur, &record);) {
		struct sm_maps_entry original;
		struct sm_perf_mmap mmap;

		if (record.type != PERF_RECORD_MMAP2 || record.misc & PERF_RECORD_MISC_MMAP_DATA ||
		    !sm_perf_decode_mmap(&record, &mmap) || !may_be_copy(mmap.path))
			continue;
		SM_TRY(look_at(looks, mmap.pid, &look));

		const struct sm_maps_entry *copy = sm_maps_find(&look.maps, mmap.start);
		if (!copy || !sm_remapped_find(mmap.pid, &look.maps, copy, &original))
			continue;
		sm_buf_add(&restored, done, (size_t)(cur.at - done));
		done = cur.at;
		put_original(&restored, &record, &mmap, &original);
	}
	if (!restored.size)
		return sm_buf_check(&restored);
	sm_buf_add(&restored, done, (size_t)(cur.end - done));
	SM_TRY(sm_buf_check(&restored));
	sm_buf_truncate(records, 0);
	sm_buf_add(records, restored.data, restored.size);
	return sm_buf_check(records);
}
