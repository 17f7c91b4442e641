#include "base/json.h"
#include "base/output.h"
#include "base/text.h"
#include "options.h"
#include "pmu/access.h"
#include "record/abilities.h"

enum { FORMAT_TABLE, FORMAT_JSON, TITLE_WIDTH = 38 };

struct arguments {
	int format;
	const char *output;
};

static const struct cli_option options[] = {
	{ "format", 0, CLI_CHOICE, offsetof(struct arguments, format), "FORMAT", "how to print it",
	  (const char *const[]){ "table", "json", NULL } },
	{ "output", 'o', CLI_PATH, offsetof(struct arguments, output), "FILE", "write to a file" },
	{ 0 },
};

struct findings {
	struct utsname system;
	struct sm_buf cpu, events;
	int paranoid;
	struct sm_abilities abilities;
};

static void findings_clear(struct findings *findings)
{
	sm_buf_clear(&findings->cpu);
	sm_buf_clear(&findings->events);
	sm_abilities_clear(&findings->abilities);
}

static void write_table(const struct findings *findings, struct sm_buf *out)
{
	sm_buf_printf(out, "Linux %s on %s, ", findings->system.release, findings->system.machine);
	sm_text_printable(out, findings->cpu.size ? findings->cpu.data : "unknown CPU");
	if (findings->paranoid != INT32_MAX)
		sm_buf_printf(out, "\nUser %u, with kernel.perf_event_paranoid=%d", geteuid(), findings->paranoid);
	sm_buf_puts(out, "\n\n");
	sm_vec_each (ability, &findings->abilities.list) {
		sm_buf_printf(out, "  %-4s %-*s%s\n", ability->available ? "yes" : "no",
			      *ability->detail ? TITLE_WIDTH : 0, ability->title, ability->detail);
		if (ability->remedy)
			sm_buf_printf(out, "         to allow it: %s\n", ability->remedy);
	}
	if (findings->events.size)
		sm_buf_printf(out, "\nEvents that work: %s. 'stackmeter list' has more.\n", findings->events.data);
}

static void write_json(const struct findings *findings, struct sm_buf *out)
{
	struct sm_json json = { .out = out };

	sm_json_begin_object(&json, NULL);
	sm_json_unsigned(&json, "schema", 1);
	sm_json_string(&json, "kernel", findings->system.release);
	sm_json_string(&json, "arch", findings->system.machine);
	sm_json_string(&json, "cpu", findings->cpu.size ? findings->cpu.data : NULL);
	sm_json_begin_array(&json, "checks");
	sm_vec_each (ability, &findings->abilities.list) {
		json.break_line = true;
		sm_json_begin_object(&json, NULL);
		sm_json_string(&json, "name", ability->name);
		sm_json_bool(&json, "available", ability->available);
		sm_json_string(&json, "detail", ability->detail);
		sm_json_string(&json, "remedy", ability->remedy);
		sm_json_end_object(&json);
	}
	sm_json_end_array(&json);
	sm_json_end_object(&json);
	sm_buf_putc(out, '\n');
}

static struct sm_error *doctor(void *untyped, const sm_names *operands, int *status)
{
	const struct arguments *arguments = untyped;
	const struct sm_kernel *kernel = sm_kernel_host();
	SM_SCOPED(findings) findings = { .paranoid = sm_paranoid_level(kernel) };
	SM_AUTO(sm_pmus) *pmus = NULL;
	SM_AUTO(sm_output) *output = NULL;

	(void)status;
	if (operands->count)
		return sm_error_new(SM_ERROR_USAGE, "doctor takes no argument, but got '%s'", operands->items[0]);
	SM_TRY(sm_pmus_load(kernel, &pmus));
	kernel->uname(&findings.system);
	if (!sm_cpu_info(kernel, "model name", &findings.cpu))
		sm_cpu_id(kernel, &findings.cpu);
	sm_events_that_work(pmus, &findings.events);
	SM_TRY(sm_abilities_find(pmus, &findings.abilities));
	SM_TRY(sm_output_open(arguments->output, &output));
	(arguments->format == FORMAT_JSON ? write_json : write_table)(&findings, &output->buf);
	return sm_output_commit(output);
}

const struct cli_command cli_doctor = {
	.name = "doctor",
	.summary = "Say what this machine lets you measure, and how to allow more",
	.usage = "[OPTIONS]",
	.description = "Asks the kernel for each ability as the current user, and prints the command that would grant "
		       "what is missing. It changes nothing.",
	.groups = (const struct cli_group[]){ { "Output", options, 0 }, { 0 } },
	.arguments_size = sizeof(struct arguments),
	.run = doctor,
};
