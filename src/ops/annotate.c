#include "ops/annotate.h"

struct sm_error *sm_annotate(const struct sm_report_job *job, const char *function, struct sm_annotated *annotated,
			     struct sm_warnings *warnings)
{
	struct sm_annotation *annotation = &annotated->annotation;
	struct sm_load_opts load = job->load;

	*annotation = (struct sm_annotation){ .wanted = function, .symfs = load.symfs };
	annotated->opts = (struct sm_report_opts){
		.metrics = job->opts.metrics, .show = job->opts.show, .color = job->opts.color, .width = job->opts.width
	};
	load.detail = SM_DETAIL_ADDRESS;
	load.by_branch = load.timeline = false;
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

void sm_annotated_clear(struct sm_annotated *annotated)
{
	sm_buf_clear(&annotated->skid);
	sm_report_free(annotated->report);
	sm_profile_free(annotated->profile);
	sm_annotation_clear(&annotated->annotation);
}
