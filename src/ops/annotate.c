#include "ops/annotate.h"

#include "base/text.h"

const char *const sm_annotate_formats[] = { "table", "json", NULL };

struct sm_error *sm_annotate(const struct sm_report_job *job, const char *function, struct sm_annotated *annotated,
			     struct sm_warnings *warnings)
{
	struct sm_annotation *annotation = &annotated->annotation;
	struct sm_load_opts load = job->load;

	*annotation = (struct sm_annotation){ .wanted = function, .symfs = load.symfs };
	annotated->opts = (struct sm_report_opts){
		.metrics = job->opts.metrics,
		.show = job->opts.show,
		.color = job->opts.color,
		.width = job->opts.width,
		.without_waiting = true,
		.prefers_latency = true,
	};
	load.detail = SM_DETAIL_ADDRESS;
	load.by_branch = load.timeline = false;
	load.data_rows = SM_DATA_NAMES;
	load.may_lack_data = true;
	load.visit_symbolizer = sm_annotation_collect;
	load.symbolizer_context = annotation;
	SM_TRY(sm_load(job->inputs.items, job->inputs.count, &load, &annotated->profile));

	struct sm_profile *profile = annotated->profile;
	SM_AUTO(sm_error) *error = sm_annotation_regroup(annotation, profile)
					   ?: sm_report_new(profile, &annotated->opts, &annotated->report);
	sm_vec_each (text, &annotation->warnings.texts)
		SM_TRY(sm_warn(&profile->warnings, "%s", *text));
	sm_vec_each (text, &profile->warnings.texts)
		SM_TRY(sm_warn(warnings, "%s", *text));

	const struct sm_report *report = annotated->report;
	if (!report)
		return SM_TAKE(error);
	sm_annotation_bind(annotation, report->view, report->main_event);
	sm_annotation_skid_note(profile, report->events.items, report->events.count, &annotated->skid);
	return sm_buf_check(&annotated->skid);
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
