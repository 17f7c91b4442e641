/* Intel's own metric schema, whose formulas name events and constants through aliases. */
#include <ctype.h>

#include "base/text.h"
#include "expr/expr.h"
#include "pmu/catalog/vendor.h"

static const struct {
	const char *name, *formula;
} translations[] = {
	{ "PERF_METRICS.RETIRING", "topdown\\-retiring" },
	{ "PERF_METRICS.BAD_SPECULATION", "topdown\\-bad\\-spec" },
	{ "PERF_METRICS.FRONTEND_BOUND", "topdown\\-fe\\-bound" },
	{ "PERF_METRICS.BACKEND_BOUND", "topdown\\-be\\-bound" },
	{ "PERF_METRICS.HEAVY_OPERATIONS", "topdown\\-heavy\\-ops" },
	{ "PERF_METRICS.BRANCH_MISPREDICTS", "topdown\\-br\\-mispredict" },
	{ "PERF_METRICS.FETCH_LATENCY", "topdown\\-fetch\\-lat" },
	{ "PERF_METRICS.MEMORY_BOUND", "topdown\\-mem\\-bound" },
	{ "TOPDOWN.SLOTS:perf_metrics", "slots" },
	{ "TOPDOWN.SLOTS:percore", "TOPDOWN.SLOTS.SUMMED_BY_CORE" }, /* which nothing provides */
	{ "SYSTEM_TSC_FREQ", "#system_tsc_freq" },
	{ "SOCKET_COUNT", "#num_packages" },
	{ "HYPERTHREADING_ON", "#smt_on" },
	{ "THREADS_PER_CORE", "(2 if #smt_on else 1)" },
	{ "CORES_PER_SOCKET", "(#num_cores / #num_packages)" },
	{ "CHAS_PER_SOCKET", "source_count(UNC_CHA_CLOCKTICKS)" },
	{ "system.sockets[0].cpus.count * system.socket_count", "#num_cpus_online" },
	{ "DURATIONTIMEINSECONDS", "duration_time" },
	{ "DURATIONTIMEINMILLISECONDS", "(duration_time * 1000)" },
};

static bool translate_known(const char *name, size_t length, struct sm_buf *out)
{
	for (size_t i = 0; i < SM_COUNT(translations); i++) {
		if (strlen(translations[i].name) == length && !strncasecmp(translations[i].name, name, length)) {
			sm_buf_puts(out, translations[i].formula);
			return true;
		}
	}
	return false;
}

static void translate_suffix(const char *suffix, struct sm_buf *terms, const char **modifiers)
{
	static const char letters[] = "ceiu", *const names[] = { "cmask", "edge", "inv", "umask" };
	const char *letter = *suffix && isdigit((uint8_t)suffix[1]) ? strchr(letters, *suffix) : NULL;

	if (sm_groups_contain("SUP;USER;retire_latency", suffix)) {
		*modifiers = toupper((uint8_t)*suffix) == 'S' ? "k" : toupper((uint8_t)*suffix) == 'U' ? "u" : "R";
		return;
	}
	sm_buf_puts(terms, terms->size ? "," : "");
	if (letter)
		sm_buf_printf(terms, "%s=%s", names[letter - letters], suffix + 1);
	else if (sm_starts_with(suffix, "eq") && isdigit((uint8_t)suffix[2]))
		sm_buf_printf(terms, "eq=%s", suffix + 2);
	else if (sm_starts_with(suffix, "ocr_msr_val="))
		sm_buf_printf(terms, "offcore_rsp%s", strchr(suffix, '='));
	else if (sm_starts_with(suffix, "filter1="))
		sm_buf_printf(terms, "config1=%#llx", strtoull(strchr(suffix, '=') + 1, NULL, 0) << 32);
	else
		sm_buf_puts(terms, suffix);
}

static void translate_event(const char *name, struct sm_buf *out)
{
	SM_SCOPED(sm_buf) terms = { 0 }, event = { 0 };
	SM_AUTO_FREE char *copy = strdup(name);
	char *rest = copy;
	const char *base = strsep(&rest, ":"), *modifiers = "";
	bool one_unit = false;

	for (const char *suffix; (suffix = strsep(&rest, ":"));) {
		if (!strcmp(suffix, "one_unit"))
			one_unit = true;
		else
			translate_suffix(suffix, &terms, &modifiers);
	}
	sm_expr_escape(&event, base ?: "");
	if (terms.size) {
		sm_buf_putc(&event, '@');
		sm_expr_escape(&event, sm_buf_text(&terms));
	}
	sm_buf_printf(&event, "%s%s", terms.size ? "@" : *modifiers ? ":" : "", modifiers);
	if (one_unit)
		sm_buf_printf(out, "(%s / source_count(%s))", sm_buf_text(&event), sm_buf_text(&event));
	else
		sm_buf_puts(out, sm_buf_text(&event));
	out->failed |= !copy || terms.failed || event.failed;
}

/* The @key of the element of @entry's @list that has this alias, or NULL. */
static const char *aliased(json_object *entry, const char *list, const char *key, const char *alias, size_t length)
{
	json_object *items;

	if (!json_object_object_get_ex(entry, list, &items) || !json_object_is_type(items, json_type_array))
		return NULL;
	for (size_t i = 0; i < json_object_array_length(items); i++) {
		json_object *item = json_object_array_get_idx(items, i);
		const char *its = sm_vendor_field(item, "Alias");

		if (its && strlen(its) == length && !memcmp(its, alias, length))
			return sm_vendor_field(item, key);
	}
	return NULL;
}

/* Thresholds call metrics by their legacy names, which @names maps to the real ones. */
static void translate_word(json_object *entry, json_object *names, const char *word, size_t length, struct sm_buf *out)
{
	const char *event = aliased(entry, "Events", "Name", word, length);
	const char *name = event ?: aliased(entry, "Constants", "Name", word, length);
	const char *legacy = aliased(entry, "ThresholdMetrics", "Value", word, length);

	if (legacy)
		sm_expr_escape(out, sm_vendor_field(names, legacy) ?: legacy);
	else if (name ? translate_known(name, strlen(name), out) : translate_known(word, length, out))
		return;
	else if (event)
		translate_event(event, out);
	else
		sm_buf_add(out, name ?: word, name ? strlen(name) : length);
}

static const char *translate_formula(struct sm_vendor_reader *reader, json_object *entry, json_object *names)
{
	SM_SCOPED(sm_buf) out = { 0 };

	for (const char *at = sm_vendor_field(entry, "Formula") ?: ""; *at && out.size <= SM_EXPR_MAX_LENGTH;) {
		size_t length = 0;

		while (isalnum((uint8_t)at[length]) || at[length] == '_' || at[length] == '.')
			length++;
		if (length)
			translate_word(entry, names, at, length, &out);
		else if (!sm_starts_with(at, " =") && !sm_starts_with(at, "&&") && !sm_starts_with(at, "||"))
			sm_buf_putc(&out, *at); /* some files have "> =", and doubled logical operators */
		at += length ?: 1;
	}
	reader->out_of_memory |= out.failed;
	return sm_vendor_keep(reader, out.data);
}

static const char *groups_of(struct sm_vendor_reader *reader, json_object *entry)
{
	const char *parent = sm_vendor_field(entry, "ParentCategory"), *level = sm_vendor_field(entry, "Level");
	SM_SCOPED(sm_buf) groups = { 0 };

	sm_buf_puts(&groups, sm_vendor_field(entry, "MetricGroup") ?: "");
	if (parent && level)
		sm_buf_printf(&groups, "%sTopdownL%s;%s_group", groups.size ? ";" : "", level, parent);
	reader->out_of_memory |= groups.failed;
	return sm_vendor_keep(reader, groups.data);
}

static struct sm_error *add_metric(struct sm_vendor_reader *reader, json_object *entry, json_object *names)
{
	const char *unit = sm_vendor_field(entry, "UnitOfMeasure");
	json_object *threshold = NULL;

	json_object_object_get_ex(entry, "Threshold", &threshold);

	struct sm_metric_def metric = {
		.name = sm_vendor_keep(reader, sm_vendor_field(entry, "MetricName")),
		.expr = translate_formula(reader, entry, names),
		.description = sm_vendor_keep(reader, sm_vendor_field(entry, "BriefDescription")),
		.unit = unit && !strcmp(unit, "percent") ? "%" : sm_vendor_keep(reader, unit),
		.groups = groups_of(reader, entry),
		.threshold = translate_formula(reader, threshold, names),
		.pmu = reader->file->pmu,
		.file = reader->file->path,
		.rank = reader->file->rank,
	};
	if (!metric.name || !metric.expr)
		return sm_error_new(SM_ERROR_FORMAT, "a metric needs both MetricName and Formula");
	return sm_catalog_add_metric(reader->catalog, metric);
}

struct sm_error *sm_vendor_add_intel_metrics(struct sm_vendor_reader *reader, json_object *entries)
{
	size_t count = json_object_array_length(entries);
	json_object *names = json_object_new_object();
	struct sm_error *error = NULL;

	SM_TRY_ALLOC(names);
	for (size_t i = 0; i < count; i++) {
		json_object *entry = json_object_array_get_idx(entries, i);
		const char *legacy = sm_vendor_field(entry, "LegacyName");

		if (legacy &&
		    json_object_object_add(names, legacy, json_object_get(json_object_object_get(entry, "MetricName"))))
			reader->out_of_memory = true;
	}
	for (size_t i = 0; i < count && !error; i++)
		error = sm_error_prefix(add_metric(reader, json_object_array_get_idx(entries, i), names), "metric %zu",
					i + 1);
	json_object_put(names);
	return error;
}
