/* One JSON file, and the metrics of perf's format. */
#include <math.h>

#include "base/text.h"
#include "pmu/catalog/vendor.h"

static void put_json(json_object **object)
{
	json_object_put(*object);
}

#define AUTO_JSON __attribute__((cleanup(put_json))) json_object

static struct sm_error *parse_file(const char *path, json_object **out)
{
	SM_SCOPED(sm_buf) content = { 0 };
	SM_TRY(sm_vendor_slurp(path, &content));

	const char *text = sm_buf_text(&content);
	json_tokener *tokener = json_tokener_new();
	SM_TRY_ALLOC(tokener);

	AUTO_JSON *document = json_tokener_parse_ex(tokener, text, (int)content.size + 1);
	enum json_tokener_error result = json_tokener_get_error(tokener);
	size_t end = SM_MIN(json_tokener_get_parse_end(tokener), content.size), line = 1;
	json_tokener_free(tokener);
	if (result == json_tokener_success && end == content.size) {
		*out = SM_TAKE(document);
		return NULL;
	}
	for (size_t i = 0; i < end; i++)
		line += text[i] == '\n';
	return sm_error_new(SM_ERROR_FORMAT, "%s: line %zu: this is not JSON: %s", path, line,
			    result == json_tokener_success ? "more follows the end" : json_tokener_error_desc(result));
}

static size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static struct sm_error *load_standard(struct sm_vendor_reader *reader)
{
	SM_AUTO_FREE sm_names paths = { 0 };
	char key[SM_FOLDED_SIZE];

	json_object_put(reader->standard);
	SM_TRY_ALLOC(reader->standard = json_object_new_object());
	reader->standard_folder = reader->file->shared;
	SM_TRY(sm_vendor_list(&reader->catalog->arena, reader->standard_folder, &paths));
	sm_vec_each (path, &paths) {
		AUTO_JSON *document = NULL;

		SM_TRY(parse_file(*path, &document));
		for (size_t i = 0; i < length_of(document); i++) {
			json_object *entry = json_object_array_get_idx(document, i);
			const char *name = sm_vendor_field(entry, "EventName") ?: sm_vendor_field(entry, "MetricName");

			if (name)
				SM_TRY_ALLOC(!json_object_object_add(reader->standard, sm_fold_name(name, key),
								     json_object_get(entry)));
		}
	}
	return NULL;
}

/* Gives @entry the fields that it lacks from the architecture-wide entry called @name. */
static struct sm_error *inherit(struct sm_vendor_reader *reader, json_object *entry, const char *name)
{
	json_object *standard = NULL;
	char lowered[SM_FOLDED_SIZE];

	if (reader->file->shared && reader->standard_folder != reader->file->shared)
		SM_TRY(load_standard(reader));
	if (!reader->file->shared ||
	    !json_object_object_get_ex(reader->standard, sm_fold_name(name, lowered), &standard))
		return sm_warn(&reader->catalog->notes,
			       "%s refers to architecture-wide definitions that were not found. Name the whole "
			       "pmu-events tree.",
			       reader->file->path);
	json_object_object_foreach(standard, key, value)
	{
		if (!json_object_object_get_ex(entry, key, NULL))
			SM_TRY_ALLOC(!json_object_object_add(entry, key, json_object_get(value)));
	}
	return NULL;
}

static enum sm_grouping grouping_of(const char *constraint)
{
	if (!constraint)
		return SM_GROUP_ALWAYS;
	if (strcasestr(constraint, "NMI"))
		return SM_GROUP_UNLESS_WATCHDOG;
	if (strcasestr(constraint, "SMT"))
		return SM_GROUP_UNLESS_SMT;
	return strcasecmp(constraint, "NO_GROUP_EVENTS") ? SM_GROUP_ALWAYS : SM_GROUP_NEVER;
}

static const char *core_type_in(const char *formula)
{
	bool core = formula && strstr(formula, "cpu_core@"), atom = formula && strstr(formula, "cpu_atom@");

	return core == atom ? NULL : core ? "cpu_core" : "cpu_atom";
}

/* Intel's files for hybrid CPUs have no Unit, and are for P-cores throughout. */
static const char *core_type_of_file(json_object *entries)
{
	const char *only = NULL;

	for (size_t i = 0; i < length_of(entries); i++) {
		json_object *entry = json_object_array_get_idx(entries, i);
		const char *type = core_type_in(sm_vendor_field(entry, "MetricExpr"));

		if (sm_vendor_field(entry, "Unit") || (only && type && strcmp(only, type) != 0))
			return NULL;
		only = only ?: type;
	}
	return only;
}

static struct sm_error *add_metric(struct sm_vendor_reader *reader, json_object *entry, const char *file_pmu)
{
#define KEPT(key) sm_vendor_keep(reader, sm_vendor_field(entry, key))
	const char *unit = KEPT("Unit");
	struct sm_metric_def metric = {
		.name = KEPT("MetricName"),
		.expr = KEPT("MetricExpr"),
		.description = KEPT("BriefDescription"),
		.details = KEPT("PublicDescription"),
		.unit = KEPT("ScaleUnit"),
		.groups = KEPT("MetricGroup"),
		.ungrouped_in = KEPT("MetricgroupNoGroup") ?: KEPT("MetricGroupnoGroup"),
		.threshold = KEPT("MetricThreshold"),
		.grouping = grouping_of(sm_vendor_field(entry, "MetricConstraint")),
		.file = reader->file->path,
		.rank = reader->file->rank,
	};
#undef KEPT

	if (!metric.name || !metric.expr)
		return sm_error_new(SM_ERROR_FORMAT, "a metric needs both MetricName and MetricExpr");
	metric.pmu = unit && sm_starts_with(unit, "cpu_") ? unit : file_pmu ?: core_type_in(metric.expr);
	if (metric.unit) {
		char *end;
		double scale = strtod(metric.unit, &end);

		if (isfinite(scale)) {
			metric.scale = scale;
			metric.unit = end + strspn(end, " ");
		}
	}
	return sm_catalog_add_metric(reader->catalog, metric);
}

static struct sm_error *add_entry(struct sm_vendor_reader *reader, json_object *entry, const char *file_pmu,
				  size_t *known)
{
	const char *standard = sm_vendor_field(entry, "ArchStdEvent");

	if (standard)
		SM_TRY(inherit(reader, entry, standard));

	bool is_metric = sm_vendor_field(entry, "MetricName") || sm_vendor_field(entry, "MetricExpr");
	bool is_event = sm_vendor_field(entry, "EventName");
	*known += is_metric || is_event || standard;
	if (is_event)
		SM_TRY(sm_vendor_add_event(reader, entry));
	/* Old kernels' files give some events a formula without a name, which is no metric. */
	return is_metric && (!is_event || sm_vendor_field(entry, "MetricName")) ? add_metric(reader, entry, file_pmu)
										: NULL;
}

struct sm_error *sm_vendor_read(struct sm_vendor_reader *reader)
{
	const char *path = reader->file->path;
	AUTO_JSON *document = NULL;
	json_object *entries = NULL, *intel_metrics = NULL;

	SM_TRY(parse_file(path, &document));
	if (!json_object_object_get_ex(document, "Events", &entries))
		entries = document;
	json_object_object_get_ex(document, "Metrics", &intel_metrics);

	const char *file_pmu = reader->file->pmu ?: core_type_of_file(entries);
	size_t known = length_of(intel_metrics);
	for (size_t i = 0; i < length_of(entries); i++)
		SM_TRY(sm_error_prefix(add_entry(reader, json_object_array_get_idx(entries, i), file_pmu, &known),
				       "%s: entry %zu", path, i + 1));
	if (length_of(intel_metrics))
		SM_TRY(sm_error_prefix(sm_vendor_add_intel_metrics(reader, intel_metrics), "%s", path));
	if (!known && reader->file->named)
		return sm_error_new(SM_ERROR_FORMAT,
				    "%s: no metrics or events here; expected an array of objects with MetricName and "
				    "MetricExpr, or with EventName",
				    path);
	return reader->out_of_memory ? sm_error_no_memory() : NULL;
}
