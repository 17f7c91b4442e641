#include <math.h>

#include "base/number.h"
#include "base/output.h"
#include "base/text.h"
#include "expr/program.h"
#include "options.h"
#include "pmu/count/host.h"
#include "terminal.h"

struct arguments {
	sm_names values, source_counts, metrics;
	const char *cpuid;
};

struct setting {
	const char *name;
	double value;
	const char *formula; /* a metric's */
	enum { UNLINKED, LINKING, LINKED } state;
	uint32_t step;
};
typedef SM_VEC(struct setting) setting_list;

struct evaluation {
	setting_list values, source_counts;
	double literals[SM_LITERAL_COUNT];
	const char *cpuid;
	struct sm_host *host; /* loaded when the formula asks about the machine */
	struct sm_linker linker;
	struct sm_warnings warnings;
	struct sm_arena arena;
};

static const struct cli_option options[] = {
	{ "set", 0, CLI_REPEATED, offsetof(struct arguments, values), "NAME=VALUE",
	  "give an event or a #literal a value" },
	{ "metric", 'm', CLI_REPEATED, offsetof(struct arguments, metrics), "NAME=FORMULA",
	  "define a metric that the formula may name" },
	{ "source-count", 0, CLI_REPEATED, offsetof(struct arguments, source_counts), "NAME=COUNT",
	  "say how many PMUs an event sums (default: 1)" },
	{ "cpuid", 0, CLI_TEXT, offsetof(struct arguments, cpuid), "ID",
	  "the CPU for strcmp_cpuid_str(), such as GenuineIntel-6-8F-4" },
	{ 0 },
};

static void evaluation_clear(struct evaluation *evaluation)
{
	sm_vec_clear(&evaluation->values);
	sm_vec_clear(&evaluation->source_counts);
	sm_host_free(evaluation->host);
	sm_linker_clear(&evaluation->linker);
	sm_warnings_clear(&evaluation->warnings);
	sm_arena_clear(&evaluation->arena);
}

static struct setting *find_setting(const setting_list *settings, const char *name)
{
	for (size_t i = settings->count; i-- > 0;)
		if (!strcmp(settings->items[i].name, name))
			return &settings->items[i];
	return NULL;
}

/* Takes what precedes @equals, without the escapes that the name would have in a formula. */
static struct sm_error *read_name(struct sm_arena *arena, const char *text, const char *equals, const char **out)
{
	if (!equals || equals == text)
		return sm_error_new(SM_ERROR_USAGE, "'%s' needs a name, '=' and a value", text);

	char *name = sm_arena_alloc(arena, (size_t)(equals - text) + 1), *to = name;
	SM_TRY_ALLOC(name);
	for (text += strspn(text, " "); text < equals; text++)
		if (*text != '\\')
			*to++ = *text;
	while (to > name && to[-1] == ' ')
		*--to = '\0';
	*out = name;
	return NULL;
}

static struct sm_error *read_numbers(struct evaluation *evaluation, const sm_names *texts, setting_list *settings)
{
	sm_vec_each (text, texts) {
		const char *equals = strrchr(*text, '=');
		struct setting setting = { 0 };
		enum sm_literal literal;
		char *end;

		SM_TRY(read_name(&evaluation->arena, *text, equals, &setting.name));
		setting.value = strtod(equals + 1, &end);
		if (end == equals + 1 || end[strspn(end, " ")])
			return sm_error_new(SM_ERROR_USAGE, "in '%s', '%s' is not a number", *text, equals + 1);
		if (*setting.name != '#') {
			SM_TRY(sm_vec_push(settings, setting));
			continue;
		}
		SM_TRY(sm_literal_find(setting.name, &literal));
		evaluation->literals[literal] = setting.value;
	}
	return NULL;
}

static struct sm_error *read_metrics(struct evaluation *evaluation, const sm_names *texts)
{
	sm_vec_each (text, texts) {
		const char *equals = strchr(*text, '=');
		struct setting setting = { 0 };

		SM_TRY(read_name(&evaluation->arena, *text, equals, &setting.name));
		setting.formula = equals + 1;
		SM_TRY(sm_vec_push(&evaluation->values, setting));
	}
	return NULL;
}

static struct sm_error *link_formula(struct sm_linker *linker, const char *text, uint32_t *step)
{
	SM_SCOPED(sm_expr) expr = { 0 };

	SM_TRY(sm_expr_parse(text, &expr));
	return sm_link_expr(linker, &expr, step);
}

static struct sm_error *link_metric(struct sm_linker *linker, struct setting *metric, uint32_t *step)
{
	if (metric->state == LINKING)
		return sm_error_new(SM_ERROR_USAGE, "a cycle of metrics that refer to each other, through '%s'",
				    metric->name);
	if (metric->state == UNLINKED) {
		metric->state = LINKING;
		SM_TRY(sm_error_prefix(link_formula(linker, metric->formula, &metric->step), "metric '%s'",
				       metric->name));
		metric->state = LINKED;
	}
	*step = metric->step;
	return NULL;
}

static struct sm_error *link_unset(struct evaluation *evaluation, const char *name, uint32_t *step)
{
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) hint = { 0 };

	if (evaluation->warnings.texts.count < 10) {
		sm_vec_each (setting, &evaluation->values)
			SM_TRY(sm_vec_push(&names, setting->name));
		sm_text_suggest(&hint, name, names.items, names.count);
		SM_TRY(sm_warn(&evaluation->warnings, "'%s' has no --set value, so it is NaN%s", name,
			       sm_buf_text(&hint)));
	}
	return sm_link_number(&evaluation->linker, NAN, step);
}

static struct sm_error *link_machine_fact(struct evaluation *evaluation, const struct sm_expr_node *leaf,
					  uint32_t *step)
{
	if (!evaluation->host)
		SM_TRY(sm_host_new(sm_kernel_host(), NULL, &evaluation->host));
	if (leaf->op == SM_OP_CPUID) {
		struct sm_cpu_model cpu = sm_cpu_identify(evaluation->cpuid ?: evaluation->host->catalog->cpu.id);

		return sm_link_number(&evaluation->linker, sm_cpu_matches(&cpu, leaf->name), step);
	}

	double *value = &evaluation->literals[leaf->literal];
	if (isnan(*value))
		*value = sm_host_literal(evaluation->host, leaf->literal);
	return isnan(*value) ? link_unset(evaluation, leaf->name, step)
			     : sm_link_number(&evaluation->linker, *value, step);
}

static struct sm_error *resolve(struct sm_linker *linker, const struct sm_expr *expr, const struct sm_expr_node *leaf,
				uint32_t *step)
{
	struct evaluation *evaluation = linker->context;
	struct setting *setting = find_setting(&evaluation->values, leaf->name);
	const struct setting *sources = find_setting(&evaluation->source_counts, leaf->name);

	(void)expr;
	if (leaf->op == SM_OP_CPUID || leaf->op == SM_OP_LITERAL)
		return link_machine_fact(evaluation, leaf, step);
	if (leaf->op == SM_OP_HAS_EVENT)
		return sm_link_number(linker, setting != NULL, step);
	if (!setting)
		return link_unset(evaluation, leaf->name, step);
	if (leaf->op != SM_OP_NAME)
		return sm_link_number(linker, sources ? sources->value : 1, step);
	return setting->formula ? link_metric(linker, setting, step) : sm_link_number(linker, setting->value, step);
}

static struct sm_error *print_value(double value)
{
	SM_AUTO(sm_output) *output = NULL;

	SM_TRY(sm_output_open(NULL, &output));
	sm_number_double(&output->buf, value);
	sm_buf_putc(&output->buf, '\n');
	return sm_output_commit(output);
}

static struct sm_error *run(void *untyped, const sm_names *operands, int *status)
{
	const struct arguments *arguments = untyped;
	SM_SCOPED(evaluation) evaluation = { .cpuid = arguments->cpuid,
					     .linker = { .resolve = resolve, .context = &evaluation } };
	struct sm_program program;
	uint32_t step = 0;

	(void)status;
	if (operands->count != 1)
		return sm_error_new(SM_ERROR_USAGE,
				    "eval takes one formula, in quotes: stackmeter eval 'a / 2' --set a=7");
	for (size_t i = 0; i < SM_LITERAL_COUNT; i++)
		evaluation.literals[i] = i == SM_LITERAL_CORE_WIDE || i == SM_LITERAL_TARGET_CPU ? 0 : NAN;
	SM_TRY(sm_error_prefix(read_numbers(&evaluation, &arguments->values, &evaluation.values), "--set"));
	SM_TRY(sm_error_prefix(read_numbers(&evaluation, &arguments->source_counts, &evaluation.source_counts),
			       "--source-count"));
	SM_TRY(sm_error_prefix(read_metrics(&evaluation, &arguments->metrics), "--metric"));
	SM_TRY(link_formula(&evaluation.linker, operands->items[0], &step));
	SM_TRY(sm_link_finish(&evaluation.linker, step, &evaluation.arena, &program));
	cli_print_warnings(&evaluation.warnings);
	return print_value(sm_program_run(&program, NULL));
}

const struct cli_command cli_eval = {
	.name = "eval",
	.summary = "Print the value of one metric formula",
	.usage = "FORMULA [--set NAME=VALUE]...",
	.description = "Evaluates a formula in perf's metric language and prints its value in full precision, or nan. "
		       "A name with no value is NaN. Literals and the CPU are this machine's unless they are set.",
	.examples = "stackmeter eval 'instructions / cycles' --set instructions=3e6 --set cycles=2e6\n"
		    "stackmeter eval 'page\\-faults / 2 if #smt_on else 0' --set page-faults=10 --set '#smt_on=1'",
	.groups = (const struct cli_group[]){ { "Options", options, 0 }, { 0 } },
	.arguments_size = sizeof(struct arguments),
	.takes_formula = true,
	.run = run,
};
