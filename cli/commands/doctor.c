#include "base/json.h"
#include "base/output.h"
#include "base/text.h"
#include "options.h"
#include "pmu/access.h"
#include "record/abilities.h"
#include "verify/checks.h"
#include "verify/workloads.h"

enum { FORMAT_TABLE, FORMAT_JSON, TITLE_WIDTH = 38 };

struct arguments {
	int format;
	const char *output;
	bool verify;
	const char *workload;
};

static const struct cli_option options[] = {
	{ "verify", 0, CLI_FLAG, offsetof(struct arguments, verify), NULL,
	  "also measure small workloads of known behaviour, and exit with 1 if a result is wrong" },
	{ "workload", 0, CLI_TEXT, offsetof(struct arguments, workload), "NAME", NULL },
	{ "format", 0, CLI_CHOICE, offsetof(struct arguments, format), "FORMAT", "how to print it",
	  (const char *const[]){ "table", "json", NULL } },
	{ "output", 'o', CLI_PATH, offsetof(struct arguments, output), "FILE", "write to a file" },
	{ 0 },
};

struct findings {
	struct utsname system;
	struct sm_buf cpu, cpuid, events;
	int paranoid;
	struct sm_abilities abilities;
	struct verify_results verified;
};

static void findings_clear(struct findings *findings)
{
	sm_buf_clear(&findings->cpu);
	sm_buf_clear(&findings->events);
	sm_buf_clear(&findings->cpuid);
	sm_abilities_clear(&findings->abilities);
	verify_results_clear(&findings->verified);
}

static size_t count_outcomes(const struct findings *findings, enum verify_outcome outcome)
{
	size_t count = 0;

	sm_vec_each (result, &findings->verified.list)
		count += result->outcome == outcome;
	return count;
}

static void write_verified(const struct findings *findings, struct sm_buf *out)
{
	static const char *const words[] = {
		[VERIFY_PASSED] = "ok", [VERIFY_FAILED] = "FAIL", [VERIFY_SKIPPED] = "skip"
	};

	sm_buf_printf(out, "\nKnown workloads, measured by stackmeter " SM_VERSION " on CPU %s\n\n",
		      findings->cpuid.size ? findings->cpuid.data : "unknown");
	sm_vec_each (result, &findings->verified.list)
		sm_buf_printf(out, "  %-4s %-*s%s\n", words[result->outcome], TITLE_WIDTH, result->title,
			      result->detail);
	sm_buf_printf(out, "\n%zu passed, %zu failed, %zu skipped.%s\n", count_outcomes(findings, VERIFY_PASSED),
		      count_outcomes(findings, VERIFY_FAILED), count_outcomes(findings, VERIFY_SKIPPED),
		      count_outcomes(findings, VERIFY_FAILED) ? " Distrust what failed. If no other profiler is "
								"running, please report it with all of the above."
							      : "");
}

static void write_verified_json(const struct findings *findings, struct sm_json *json)
{
	static const char *const words[] = {
		[VERIFY_PASSED] = "passed", [VERIFY_FAILED] = "failed", [VERIFY_SKIPPED] = "skipped"
	};

	sm_json_string(json, "version", SM_VERSION);
	sm_json_string(json, "cpuid", findings->cpuid.size ? findings->cpuid.data : NULL);
	sm_json_begin_array(json, "verified");
	sm_vec_each (result, &findings->verified.list) {
		sm_json_begin_line(json);
		sm_json_string(json, "name", result->name);
		sm_json_string(json, "outcome", words[result->outcome]);
		sm_json_string(json, "detail", result->detail);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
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
	if (findings->verified.list.count)
		write_verified(findings, out);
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
		sm_json_begin_line(&json);
		sm_json_string(&json, "name", ability->name);
		sm_json_bool(&json, "available", ability->available);
		sm_json_string(&json, "detail", ability->detail);
		sm_json_string(&json, "remedy", ability->remedy);
		sm_json_end_object(&json);
	}
	sm_json_end_array(&json);
	if (findings->verified.list.count)
		write_verified_json(findings, &json);
	sm_json_end_document(&json);
}

static struct sm_error *doctor(void *untyped, const sm_names *operands, int *status)
{
	const struct arguments *arguments = untyped;
	const struct sm_kernel *kernel = sm_kernel_host();
	SM_SCOPED(findings) findings = { .paranoid = sm_paranoid_level(kernel) };
	SM_AUTO(sm_pmus) *pmus = NULL;
	SM_AUTO(sm_output) *output = NULL;

	if (arguments->workload)
		return verify_run_workload(arguments->workload);
	if (operands->count)
		return sm_error_new(SM_ERROR_USAGE, "doctor takes no argument, but got '%s'", operands->items[0]);
	SM_TRY(sm_pmus_load(kernel, &pmus));
	kernel->uname(&findings.system);
	sm_cpu_id(kernel, &findings.cpuid);
	if (!sm_cpu_info(kernel, "model name", &findings.cpu))
		sm_buf_puts(&findings.cpu, sm_buf_text(&findings.cpuid));
	sm_events_that_work(pmus, &findings.events);
	SM_TRY(sm_abilities_find(pmus, &findings.abilities));
	SM_TRY(sm_output_open(arguments->output, &output));
	if (arguments->verify)
		SM_TRY(verify_all(pmus, &findings.verified));
	*status = count_outcomes(&findings, VERIFY_FAILED) > 0;
	(arguments->format == FORMAT_JSON ? write_json : write_table)(&findings, &output->buf);
	return sm_output_commit(output);
}

const struct cli_command cli_doctor = {
	.name = "doctor",
	.summary = "Say what this machine lets you measure, and how to allow more",
	.usage = "[OPTIONS]",
	.description = "Asks the kernel for each ability as the current user, and prints the command that would grant "
		       "what is missing. It changes nothing."
		       "\n\n"
		       "With --verify it then runs built-in workloads through the recorder and the counters of stat, "
		       "for a few seconds, and compares the results with what the workloads are known to do. Its "
		       "output suits a bug report.",
	.examples = "stackmeter doctor\nstackmeter doctor --verify",
	.groups = (const struct cli_group[]){ { "Output", options, 0 }, { 0 } },
	.arguments_size = sizeof(struct arguments),
	.run = doctor,
};
