#include "export/annotation/writers.h"

static struct sm_error *load(const struct sm_report_opts *opts, struct sm_annotation *annotation,
			     struct sm_profile **profile)
{
	struct sm_load_opts detailed = *opts->load;

	detailed.detail = SM_DETAIL_ADDRESS;
	detailed.by_branch = detailed.timeline = false;
	detailed.visit_symbolizer = sm_annotation_collect;
	detailed.symbolizer_context = annotation;
	return sm_load(opts->inputs.items, opts->inputs.count, &detailed, profile);
}

struct sm_error *sm_annotate(const struct sm_report_opts *opts, const struct sm_annotate_opts *annotate,
			     struct sm_output *output, struct sm_warnings *warnings)
{
	SM_SCOPED(sm_annotation) annotation = sm_annotation_of(annotate->function, opts->load->symfs);
	struct sm_report_opts plain = {
		.metrics = opts->metrics, .show = opts->show, .color = opts->color, .width = opts->width
	};
	SM_AUTO(sm_profile) *profile = NULL;
	SM_AUTO(sm_report) *report = NULL;
	SM_SCOPED(sm_buf) skid = { 0 };

	SM_TRY(load(opts, &annotation, &profile));

	/* If the function is not found, these may say why. */
	SM_AUTO(sm_error) *error =
		sm_annotation_regroup(&annotation, profile) ?: sm_report_new(profile, &plain, &report);
	sm_vec_each (text, &annotation.warnings.texts)
		SM_TRY(sm_warn(&profile->warnings, "%s", *text));
	sm_vec_each (text, &profile->warnings.texts)
		SM_TRY(sm_warn(warnings, "%s", *text));
	if (!report)
		return SM_TAKE(error);

	sm_annotation_bind(&annotation, report->view, report->main_event);
	sm_annotation_skid_note(profile, report->events.items, report->events.count, &skid);
	SM_TRY(sm_buf_check(&skid));

	struct sm_annotated annotated = { report, &annotation, annotate, skid.data };
	return annotate->json ? sm_annotated_write_json(&annotated, output)
			      : sm_annotated_write_table(&annotated, output);
}
