#include "record/existing.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"
#include "base/text.h"
#include "object/build_id.h"
#include "object/elf_file.h"
#include "perfdata/encode.h"
#include "record/remapped.h"

/* The symbol that starts the kernel comes early in the list, and reading all of it takes long. */
enum { KALLSYMS_HEAD = 128 << 10 };

static const struct sm_kernel *kernel_of(const struct sm_existing *existing)
{
	return existing->request->pmus->kernel;
}

static struct sm_error *emit(const struct sm_existing *existing, struct sm_buf *record, int pid, int tid)
{
	sm_record_end(existing->plan, record, 0, existing->id, (struct sm_thread_id){ pid, tid });
	SM_TRY(sm_buf_check(record));
	sm_buf_add(existing->records, record->data, record->size);
	return sm_buf_check(existing->records);
}

static void begin(struct sm_buf *record, uint32_t type, uint16_t misc, int pid, int tid)
{
	sm_perf_begin_record(record, type, misc);
	sm_put32(record, (uint32_t)pid);
	sm_put32(record, (uint32_t)tid);
}

static struct sm_error *map_kernel_code(const struct sm_existing *existing, const char *name, uint64_t start,
					uint64_t size, uint64_t offset)
{
	SM_SCOPED(sm_buf) record = { 0 };

	begin(&record, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, -1, 0);
	sm_put64(&record, start);
	sm_put64(&record, size);
	sm_put64(&record, offset);
	sm_perf_put_name(&record, name);
	return emit(existing, &record, -1, 0);
}

static struct sm_error *note_kernel_id(const struct sm_existing *existing, const char *name, struct sm_build_id id)
{
	return id.size ? sm_perf_writer_add_build_id(existing->writer, name, &id, PERF_RECORD_MISC_KERNEL) : NULL;
}

static struct sm_error *describe_modules(const struct sm_existing *existing)
{
	SM_SCOPED(sm_buf) modules = { 0 };

	kernel_of(existing)->read_file("/proc/modules", SIZE_MAX, &modules);
	for (char *rest = modules.data, *line; (line = strsep(&rest, "\n"));) {
		const char *module = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;
		uint64_t start = address ? strtoull(address, NULL, 16) : 0;
		char name[80];

		if (!start)
			continue;
		snprintf(name, sizeof(name), "[%s]", module);
		SM_TRY(map_kernel_code(existing, name, start, strtoull(line, NULL, 10), 0));
		SM_TRY(note_kernel_id(existing, name, sm_build_id_of_kernel_module(module)));
	}
	return NULL;
}

static uint64_t address_before(const char *symbols, const char *ending)
{
	const char *at = strstr(symbols, ending);

	while (at && at > symbols && at[-1] != '\n')
		at--;
	return at ? strtoull(at, NULL, 16) : 0;
}

/* The kernel proper is mapped to the end of the address space; modules then replace their parts of that. */
static struct sm_error *describe_kernel(const struct sm_existing *existing)
{
	SM_SCOPED(sm_buf) symbols = { 0 };

	kernel_of(existing)->read_file("/proc/kallsyms", KALLSYMS_HEAD, &symbols);

	uint64_t text = address_before(sm_buf_text(&symbols), " _text\n");
	uint64_t start = text ? text : address_before(sm_buf_text(&symbols), " _stext\n");
	SM_TRY(map_kernel_code(existing, text || !start ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]_stext", start,
			       UINT64_MAX - start, start));
	SM_TRY(note_kernel_id(existing, "[kernel.kallsyms]", sm_build_id_of_kernel()));
	return describe_modules(existing);
}

static struct sm_error *name_thread(const struct sm_existing *existing, int pid, int tid, const char *name)
{
	SM_SCOPED(sm_buf) record = { 0 };
	char short_name[16]; /* all that the kernel, and perf, have room for */

	snprintf(short_name, sizeof(short_name), "%.15s", name);
	begin(&record, PERF_RECORD_COMM, 0, pid, tid);
	sm_perf_put_name(&record, short_name);
	return emit(existing, &record, pid, tid);
}

static struct sm_error *describe_mapping(const struct sm_existing *existing, int pid, const struct sm_maps_entry *entry)
{
	struct sm_code_mapping mapping = { pid,
					   entry->path,
					   entry->start,
					   .file.inode = entry->inode,
					   .is_old = true,
					   .is_data = !(entry->protection & PROT_EXEC) };
	SM_SCOPED(sm_buf) record = { 0 };

	if (mapping.is_data && !existing->plan->tracking.mmap_data)
		return NULL;
	if (!mapping.is_data || !entry->offset)
		SM_TRY(sm_binaries_note(existing->binaries, existing->writer, &mapping));
	sm_perf_begin_mmap(
		&record,
		(struct sm_perf_mmap){ pid, pid, .build_id = mapping.id, .generation = mapping.file.generation },
		entry);
	return emit(existing, &record, pid, pid);
}

/* It has inherited the events only if its creator had them by then, and there is no telling. */
static struct sm_error *check_known(const struct sm_existing *existing, int pid, int tid)
{
	const struct sm_target *target = existing->request->target;

	if (!target->whole_processes)
		return NULL;
	sm_vec_each (thread, &target->threads)
		if (thread->tid == tid)
			return NULL;
	return sm_warn(existing->request->notes,
		       "process %d started threads while it was being attached to, and they may be missing", pid);
}

static struct sm_error *describe_process(const struct sm_existing *existing, struct sm_proc_entry process)
{
	const struct sm_kernel *kernel = kernel_of(existing);
	SM_AUTO_FREE sm_proc_entries threads = { 0 };
	SM_SCOPED(sm_buf) name = { 0 };
	SM_SCOPED(sm_maps) maps = { 0 };
	char path[64];

	SM_TRY(sm_file_optional(sm_proc_threads(process.shown, &threads)));
	sm_vec_each (thread, &threads) {
		SM_TRY(check_known(existing, process.id, thread->id));
		if (sm_kernel_text(kernel, &name, "/proc/%d/task/%d/comm", process.shown, thread->shown))
			SM_TRY(name_thread(existing, process.id, thread->id, sm_buf_text(&name)));

		/* The first thread has no maps once it has ended. */
		snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", process.shown, thread->shown);
		if (!maps.text.size && kernel->read_file(path, SIZE_MAX, &maps.text) == -EACCES)
			SM_TRY(sm_warn(existing->request->notes,
				       "the memory maps of some processes are not yours to read, so their functions "
				       "will have no names; sudo avoids that"));
	}
	SM_TRY(sm_commands_note(existing->commands, process.id, 0, false));
	SM_TRY(sm_maps_parse(&maps));
	/* Readers treat the assemblies of .NET apart, once they know that they are its. */
	sm_vec_each (entry, &maps.entries)
		if (sm_runtime_of(entry->path) == SM_RUNTIME_DOTNET)
			SM_TRY(describe_mapping(existing, process.id, entry));
	sm_vec_each (entry, &maps.entries) {
		struct sm_maps_entry original;

		SM_TRY(describe_mapping(existing, process.id, entry));
		if (sm_remapped_find(process.id, &maps, entry, &original))
			SM_TRY(describe_mapping(existing, process.id, &original));
	}
	return NULL;
}

static struct sm_error *describe_all_processes(const struct sm_existing *existing)
{
	SM_AUTO_FREE sm_proc_entries processes = { 0 };

	SM_TRY(sm_proc_processes(&processes));
	sm_vec_each (process, &processes)
		SM_TRY(describe_process(existing, *process));
	return name_thread(existing, 0, 0, "swapper");
}

struct sm_error *sm_existing_describe(const struct sm_existing *existing)
{
	const struct sm_target *target = existing->request->target;
	struct sm_build_id vdso = sm_elf_vdso_build_id();
	int described = 0;

	existing->binaries->began = sm_wall_time_ns();
	if (target->kind == SM_TARGET_COMMAND)
		existing->binaries->jits.not_before = sm_proc_started(sm_proc_id(target->threads.items[0].pid));
	if (!existing->plan->user_only)
		SM_TRY(describe_kernel(existing));
	if (vdso.size)
		SM_TRY(sm_perf_writer_add_build_id(existing->writer, "[vdso]", &vdso, PERF_RECORD_MISC_USER));
	if (target->kind == SM_TARGET_CPUS)
		return describe_all_processes(existing);
	/* Events start in the midst of the exec, just before the kernel gives the command its name. */
	if (target->kind == SM_TARGET_COMMAND && existing->request->program)
		return name_thread(existing, target->threads.items[0].pid, target->threads.items[0].tid,
				   sm_basename(existing->request->program));
	sm_vec_each (thread, &target->threads) {
		if (target->kind == SM_TARGET_THREADS && thread->pid != described)
			SM_TRY(describe_process(existing, (struct sm_proc_entry){ thread->pid, thread->shown_pid }));
		described = thread->pid;
	}
	return NULL;
}

struct sm_error *sm_existing_waits(const struct sm_evlist *evlist, struct sm_buf *records)
{
	uint64_t id = sm_evlist_id(evlist, sm_helper_event(evlist, SM_HELPER_SWITCHES));

	sm_vec_each (account, &evlist->ledger.accounts) {
		int state = account->ended_in_round ? 0 : sm_proc_state(sm_proc_id(account->tid));

		if (!state || !strchr("SDTt", state))
			continue;

		/* If it has run since, the kernel's own record of its leaving comes later and replaces this one. */
		size_t start = sm_perf_begin_record(records, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT);
		sm_perf_put_trailer(
			records, &evlist->plan->tracking,
			&(struct sm_perf_stamp){ account->pid, account->tid, 0, evlist->enabled_at, id, id });
		sm_perf_end_record(records, start);
	}
	return sm_buf_check(records);
}
