/* Unwinds a recording's samples with our rule cache and with libdwfl, and prints how many stacks agree. */
#include <elfutils/libdwfl.h>
#include <stdio.h>

#include "import/perf/open.h"
#include "import/perf/order.h"
#include "unwind/registers.h"
#include "unwind/unwinder.h"

struct check {
	struct sm_session *session;
	struct sm_unwinder *unwinder;
	const struct sm_architecture *architecture;
	struct sm_registers registers;
	struct sm_stack_copy stack;
	struct sm_unwound ours;
	Dwfl *dwfl;
	const struct sm_space *space; /* that `dwfl` describes */
	size_t depth;
	bool differs;
	unsigned long stacks, equal, frames;
};

static pid_t next_thread(Dwfl *dwfl, void *check, void **thread_argument)
{
	(void)dwfl;
	if (*thread_argument)
		return 0;
	*thread_argument = check;
	return 1;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	(void)dwfl;
	return sm_stack_copy_read(&((struct check *)context)->stack, address, word);
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	struct check *check = context;
	const struct sm_architecture *architecture = check->architecture;

	dwfl_thread_state_register_pc(thread, check->registers.values[architecture->pc]);
	return dwfl_thread_state_registers(thread, 0, SM_MAX(architecture->sp, architecture->link) + 1,
					   check->registers.values);
}

static int compare_frame(Dwfl_Frame *frame, void *context)
{
	struct check *check = context;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, NULL) || check->depth == check->ours.count)
		return DWARF_CB_ABORT;
	check->differs |= check->ours.frames[check->depth++].address != pc;
	return DWARF_CB_OK;
}

static int find_nothing(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *file,
			const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc, (void)found;
	return -1;
}

/* Tells libdwfl of the binaries on this stack. In those of the tests, an address is its file offset plus the load base.
 */
static void report_binaries(struct check *check, const struct sm_space *space)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_nothing };
	static const Dwfl_Thread_Callbacks thread = { .next_thread = next_thread,
						      .memory_read = read_memory,
						      .set_initial_registers = set_registers };

	if (space != check->space) {
		dwfl_end(check->dwfl);
		check->dwfl = dwfl_begin(&callbacks);
		check->space = space;
	}
	for (size_t i = 0; i < check->ours.count; i++) {
		const struct sm_mapping *mapping = sm_space_find(space, check->ours.frames[i].address);
		const char *path = mapping ? sm_module_binary(mapping->module) : NULL;

		if (path && !dwfl_addrmodule(check->dwfl, check->ours.frames[i].address)) {
			dwfl_report_begin_add(check->dwfl);
			dwfl_report_elf(check->dwfl, path, path, -1, mapping->bias, true);
			dwfl_report_end(check->dwfl, NULL, NULL);
		}
	}
	if (dwfl_pid(check->dwfl) < 0)
		dwfl_attach_state(check->dwfl, NULL, 1, &thread, check);
}

static struct sm_error *check_sample(void *context, const struct sm_perf_sample *sample, uint64_t time)
{
	struct check *check = context;
	struct sm_unwind_start start = {
		sm_machine_space(check->session->stream->machine, sample->stamp.pid, time), sample,
		check->session->file->header.events.items[sample->event].attr.sample_regs_user
	};

	SM_TRY(sm_unwind(check->unwinder, &start, &check->ours));
	if (check->ours.count < 2)
		return NULL;
	sm_registers_of_sample(check->architecture, sample, start.register_mask, &check->registers);
	check->stack = (struct sm_stack_copy){ check->registers.values[check->architecture->sp], sample->stack };
	check->depth = check->differs = 0;
	report_binaries(check, start.space);
	dwfl_getthread_frames(check->dwfl, 1, compare_frame, check);
	check->stacks++;
	check->equal += !check->differs && check->depth == check->ours.count;
	check->frames += check->depth;
	return NULL;
}

static struct sm_error *run(const char *path, struct check *check)
{
	SM_AUTO(sm_input) *input = NULL;
	SM_AUTO(sm_profile) *profile = NULL;
	SM_AUTO(sm_session) *session = NULL;

	SM_TRY(sm_input_open(path, &input));
	SM_TRY(sm_profile_new(&profile));

	struct sm_reading reading = { input, &(struct sm_load_opts){ .no_inline = true }, profile };
	SM_TRY(sm_session_open(&reading, true, &session));
	check->session = session;
	check->architecture = sm_architecture_find(profile->origin.arch, 0);

	struct sm_error *error =
		sm_unwinder_new(profile->origin.arch, 0, session->stream->known_rules, &check->unwinder)
			?: sm_session_in_order(session, (struct sm_sink){ check_sample, check }, NULL);
	sm_unwinder_free(check->unwinder);
	return error;
}

int main(int argc, char **argv)
{
	struct check check = { 0 };
	SM_AUTO(sm_error) *error =
		argc == 2 ? run(argv[1], &check) : sm_error_new(SM_ERROR_USAGE, "usage: dwfl_stacks FILE");

	dwfl_end(check.dwfl);
	if (error)
		fprintf(stderr, "%s\n", sm_error_message(error));
	else
		printf("%lu %lu %lu\n", check.stacks, check.equal, check.frames);
	return !!error;
}
