#include "ops/annotate.h"

#include "base/text.h"

const char *const sm_annotate_formats[] = { "table", "json", NULL };

struct annotations {
	struct sm_annotated *items;
	size_t count;
};

static struct sm_error *collect_all(void *context, struct sm_symbolizer *symbolizer, const struct sm_profile *profile)
{
	sm_vec_each (annotated, (struct annotations *)context)
		SM_TRY(sm_annotation_collect(&annotated->annotation, symbolizer, profile));
	return NULL;
}

static void prepare(const struct sm_report_job *job, const char *function, struct sm_annotated *annotated)
{
	annotated->annotation = sm_annotation_of(function, job->load.symfs);
	annotated->opts = (struct sm_report_opts){
		.metrics = job->opts.metrics,
		.show = job->opts.show,
		.color = job->opts.color,
		.width = job->opts.width,
		.without_waiting = true,
		.prefers_latency = true,
	};
}

static struct sm_error *load_code(const struct sm_report_job *job, struct annotations *all, struct sm_profile **profile)
{
	struct sm_load_opts load = job->load;

	load.detail = SM_DETAIL_ADDRESS;
	load.by_branch = load.timeline = false;
	load.data_rows = SM_DATA_NAMES;
	load.may_lack_data = true;
	load.visit_symbolizer = collect_all;
	load.symbolizer_context = all;
	return sm_load(job->inputs.items, job->inputs.count, &load, profile);
}

/* Regroups the profile. */
static struct sm_error *bind_rows(struct sm_annotated *annotated, struct sm_profile *profile)
{
	SM_TRY(sm_annotation_regroup(&annotated->annotation, profile));
	SM_TRY(sm_report_new(profile, &annotated->opts, &annotated->report));

	const struct sm_report *report = annotated->report;
	sm_annotation_bind(&annotated->annotation, report->view, report->main_event);
	sm_annotation_skid_note(profile, report->events.items, report->events.count, &annotated->skid);
	return sm_buf_check(&annotated->skid);
}

struct sm_error *sm_annotate(const struct sm_report_job *job, const char *function, struct sm_annotated *annotated,
			     struct sm_warnings *warnings)
{
	prepare(job, function, annotated);
	SM_TRY(load_code(job, &(struct annotations){ annotated, 1 }, &annotated->profile));

	struct sm_profile *profile = annotated->profile;
	SM_AUTO(sm_error) *error = bind_rows(annotated, profile);
	sm_vec_each (text, &annotated->annotation.warnings.texts)
		SM_TRY(sm_warn(&profile->warnings, "%s", *text));
	sm_vec_each (text, &profile->warnings.texts)
		SM_TRY(sm_warn(warnings, "%s", *text));
	return SM_TAKE(error);
}

static void annotations_clear(struct annotations *all)
{
	sm_vec_each (annotated, all)
		sm_annotated_clear(annotated);
	free(all->items);
}

/* Leaves the profile as it was, but for its warnings, which become this function's. */
static struct sm_error *visit_one(struct sm_annotated *annotated, struct sm_profile *profile,
				  struct sm_error *(*visit)(void *, const struct sm_annotated *), void *context)
{
	SM_AUTO_FREE SM_VEC(struct sm_cell) cells = { 0 };
	SM_AUTO_FREE SM_VEC(struct sm_transition) transitions = { 0 };

	sm_vec_each (cell, &profile->cells)
		SM_TRY(sm_vec_push(&cells, *cell));
	sm_vec_each (transition, &profile->transitions)
		SM_TRY(sm_vec_push(&transitions, *transition));

	SM_AUTO(sm_error) *lack = bind_rows(annotated, profile);
	sm_warnings_clear(&profile->warnings);
	sm_vec_each (text, &annotated->annotation.warnings.texts)
		SM_TRY(sm_warn(&profile->warnings, "%s", *text));
	SM_TRY(!lack ? visit(context, annotated) : sm_error_kind(lack) == SM_ERROR_NOT_FOUND ? NULL : SM_TAKE(lack));
	sm_report_free(SM_TAKE(annotated->report));
	if (annotated->annotation.call_tree) {
		sm_tree_free(profile->tree);
		profile->tree = SM_TAKE(annotated->annotation.call_tree);
	}
	for (size_t i = 0; i < cells.count; i++)
		profile->cells.items[i] = cells.items[i];
	for (size_t i = 0; i < transitions.count; i++)
		profile->transitions.items[i] = transitions.items[i];
	return NULL;
}

struct sm_error *sm_annotate_each(const struct sm_report_job *job, const sm_names *functions,
				  struct sm_error *(*visit)(void *context, const struct sm_annotated *annotated),
				  void *context)
{
	SM_AUTO(sm_profile) *profile = NULL;
	SM_SCOPED(annotations) all = { calloc(functions->count + 1, sizeof(*all.items)) };

	SM_TRY_ALLOC(all.items);
	sm_vec_each (function, functions)
		prepare(job, *function, &all.items[all.count++]);
	SM_TRY(load_code(job, &all, &profile));
	sm_vec_each (annotated, &all)
		SM_TRY(visit_one(annotated, profile, visit, context));
	return NULL;
}

struct sm_error *sm_annotate_format(const char *format, const char *path, bool *is_json)
{
	int chosen = path && sm_ends_with(path, ".json");

	if (format)
		SM_TRY(sm_error_prefix(sm_text_choose(sm_annotate_formats, format, &chosen), "--format"));
	*is_json = chosen;
	return NULL;
}

struct sm_error *sm_annotated_write(const struct sm_annotated *annotated, bool is_json, struct sm_output *output)
{
	return (is_json ? sm_annotated_write_json : sm_annotated_write_table)(annotated, output)
		       ?: sm_output_commit(output);
}

void sm_annotated_clear(struct sm_annotated *annotated)
{
	sm_buf_clear(&annotated->skid);
	sm_report_free(annotated->report);
	sm_profile_free(annotated->profile);
	sm_annotation_clear(&annotated->annotation);
}
