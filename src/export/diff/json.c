#include "base/json.h"

#include "analysis/compare/places.h"
#include "export/diff/compared.h"

#define SCHEMA 1

struct document {
	struct sm_compared *diff;
	struct sm_output *output;
	struct sm_json json;
};

static void write_change(struct sm_json *json, const struct sm_change *change)
{
	sm_json_double(json, "base", change->mean[SM_BASE]);
	sm_json_double(json, "new", change->mean[SM_NEW]);
	sm_json_double(json, "change", change->change);
	sm_json_double(json, "relative", sm_change_relative(change, change->change));
	sm_json_double(json, "low", change->low);
	sm_json_double(json, "high", change->high);
	sm_json_string(json, "verdict", sm_verdict_name(change->verdict));
	if (change->is_partial)
		sm_json_bool(json, "partial", true);
	if (change->is_exact)
		sm_json_bool(json, "exact", true);
}

static void write_named_change(struct sm_json *json, const char *name, struct sm_change change)
{
	sm_json_begin_object(json, name);
	write_change(json, &change);
	sm_json_end_object(json);
}

static void begin_entry(struct sm_json *json, const char *key, const char *name)
{
	sm_json_begin_line(json);
	sm_json_string(json, key, name);
}

static void write_column(struct sm_json *json, const struct sm_column *column, struct sm_change change)
{
	unsigned needed = change.verdict == SM_UNCLEAR ? sm_change_runs_needed(&change) : 0;

	begin_entry(json, "name", column->name);
	sm_json_string(json, column->metric ? "expr" : "unit", column->metric ? column->metric->expr : column->unit);
	write_change(json, &change);
	if (needed)
		sm_json_unsigned(json, "runs_needed", needed);
	sm_json_end_object(json);
}

static void write_columns(struct sm_json *json, struct sm_comparison *comparison, bool metrics)
{
	const struct sm_change *changes = sm_comparison_row(comparison, SM_ALL, SM_TOTAL);

	sm_json_begin_array(json, metrics ? "metrics" : "events");
	for (size_t i = 0; i < comparison->columns.count; i++)
		if (metrics == (comparison->columns.items[i].metric != NULL))
			write_column(json, &comparison->columns.items[i], changes[i]);
	if (!metrics && comparison->has_elapsed)
		write_column(json, sm_comparison_column(comparison, SM_ELAPSED_COLUMN),
			     sm_comparison_elapsed(comparison));
	sm_json_end_array(json);
}

static void write_scope(struct sm_json *json, struct sm_comparison *comparison, sm_row_id row, enum sm_scope scope)
{
	const struct sm_change *changes = sm_comparison_row(comparison, row, scope);

	sm_json_begin_object(json, scope == SM_SELF ? "self" : "total");
	for (size_t i = 0; i < comparison->columns.count; i++)
		write_named_change(json, comparison->columns.items[i].name, changes[i]);
	sm_json_end_object(json);
}

static void write_extra(struct sm_json *json, struct sm_comparison *comparison, const char *name)
{
	const struct sm_table *extra = &comparison->runs->extra;

	if (comparison->view->by != SM_BY_FUNCTION || !sm_table_find(extra, name))
		return;
	sm_json_begin_object(json, "extra");
	for (size_t i = 0; i < extra->columns.count; i++)
		write_named_change(json, extra->columns.items[i].name, sm_comparison_extra(comparison, name, i));
	sm_json_end_object(json);
}

static struct sm_error *write_rows(struct document *document, struct sm_comparison *comparison)
{
	static const char *const presences[] = { "both", "new", "vanished" };
	const struct sm_compared *diff = document->diff;
	struct sm_json *json = &document->json;
	SM_SCOPED(sm_ranking) ranking = sm_ranking_of_top(diff->opts->top);
	SM_AUTO_FREE sm_row_list path = { 0 };

	SM_TRY(sm_rank_changes(comparison, sm_diff_sort_column(diff, comparison), &ranking));
	sm_json_begin_array(json, "rows");
	sm_vec_each (ranked, &ranking.best) {
		SM_TRY(sm_view_path(comparison->view, ranked->row, &path));
		sm_json_begin_line(json);
		sm_json_begin_array(json, "frames");
		sm_vec_each (row, &path)
			sm_json_string(json, NULL, sm_view_label(comparison->view, *row)->name);
		sm_json_end_array(json);
		write_scope(json, comparison, ranked->row, SM_SELF);
		write_scope(json, comparison, ranked->row, SM_TOTAL);
		sm_json_string(json, "presence", presences[sm_comparison_presence(comparison)]);
		write_extra(json, comparison, sm_view_label(comparison->view, ranked->row)->name);
		sm_json_end_object(json);
		SM_TRY(sm_output_drain(document->output));
	}
	sm_json_end_array(json);
	return NULL;
}

static void write_artifacts(struct sm_json *json, struct sm_comparison *comparison)
{
	const struct sm_table *artifacts = &comparison->runs->artifacts;

	sm_json_begin_array(json, "artifacts");
	for (uint32_t row = 0; row < sm_intern_count(&artifacts->rows); row++) {
		const char *name = sm_intern_get(&artifacts->rows, row);
		struct sm_change change = sm_comparison_artifact(comparison, name);

		begin_entry(json, "name", name);
		write_change(json, &change);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

static struct sm_error *write_comparison(struct document *document, struct sm_comparison *comparison)
{
	struct sm_json *json = &document->json;

	write_columns(json, comparison, false);
	write_columns(json, comparison, true);
	if (comparison->runs->extra.columns.count)
		write_artifacts(json, comparison);
	sm_json_string(json, "by", sm_by_name(comparison->view->by));
	return write_rows(document, comparison);
}

static void write_gates(struct sm_json *json, const struct sm_compared *diff)
{
	sm_json_begin_array(json, "gates");
	sm_vec_each (gate, &diff->gates) {
		begin_entry(json, "limit", gate->text);
		sm_json_bool(json, "failed", gate->outcome == SM_GATE_FAILED);
		sm_json_string(json, "outcome", sm_gate_outcome_name(gate->outcome));
		sm_json_string(json, "reason", gate->reason);
		sm_json_string(json, "remedy", gate->remedy);
		write_change(json, &gate->change);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
}

static struct sm_error *write_json(struct sm_compared *diff, struct sm_output *output)
{
	struct document document = { diff, output, { .out = &output->buf } };
	struct sm_json *json = &document.json;

	sm_json_begin_object(json, NULL);
	sm_json_unsigned(json, "schema", SCHEMA);
	for (enum sm_side side = SM_BASE; side <= SM_NEW; side++) {
		sm_json_begin_object(json, side == SM_BASE ? "base" : "new");
		sm_json_string(json, "name", diff->titles[side]);
		sm_json_unsigned(json, "runs", diff->runs->count[side]);
		sm_json_end_object(json);
	}
	sm_json_strings(json, "warnings", &diff->runs->profile->warnings.texts);
	write_gates(json, diff);
	SM_TRY(write_comparison(&document, diff->comparison));
	if (diff->parts.count) {
		sm_json_begin_array(json, "crates");
		sm_vec_each (part, &diff->parts) {
			begin_entry(json, "name", part->name);
			SM_TRY(write_comparison(&document, part->comparison));
			sm_json_end_object(json);
		}
		sm_json_end_array(json);
	}
	sm_json_end_document(json);
	return NULL;
}

const struct sm_diff_writer sm_diff_writer_json = { .name = "json", .extensions = { ".json" }, .write = write_json };
