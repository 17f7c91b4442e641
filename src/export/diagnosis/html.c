/* The profile's page, with the findings in it and a colour for each bottleneck. */
#include "export/diagnosis/wording.h"
#include "export/page/profile.h"

static void put_text(struct sm_json *json, const char *key, struct sm_buf *text)
{
	sm_json_string(json, key, sm_buf_text(text));
	json->out->failed |= text->failed;
	sm_buf_truncate(text, 0);
}

static bool is_of_waiting(const struct sm_suspect *finding)
{
	return finding->activity == SM_IN_WAIT || finding->activity == SM_IN_QUEUE ||
	       (finding->activity == SM_IN_LOCKS && finding->is_contended);
}

static void pack_finding(const struct sm_diagnosis_report *report, const struct sm_suspect *finding,
			 struct sm_json *json)
{
	SM_SCOPED(sm_buf) text = { 0 };

	sm_json_begin_object(json, NULL);
	sm_json_string(json, "function", finding->function);
	sm_json_string(json, "event",
		       !is_of_waiting(finding)		  ? NULL
		       : finding->activity == SM_IN_QUEUE ? SM_RUNQUEUE_NAME
							  : SM_OFF_CPU_NAME);
	sm_suspect_title(finding, &text);
	put_text(json, "bottleneck", &text);
	sm_finding_heading(report->diagnosis, finding, &text);
	put_text(json, "heading", &text);
	sm_json_begin_array(json, "lines");
	for (const struct sm_finding_line *line = sm_finding_lines; line->write; line++) {
		line->write(report, finding, &text);
		if (!text.size)
			continue;
		sm_json_begin_object(json, NULL);
		sm_json_string(json, "label", line->label);
		sm_json_bool(json, "isCode", line->is_code);
		put_text(json, "text", &text);
		sm_json_end_object(json);
	}
	sm_json_end_array(json);
	sm_json_end_object(json);
}

static bool waits_for(const struct sm_suspect *finding, enum sm_wait_cause cause)
{
	return finding->activity == SM_IN_WAIT	  ? finding->cause == cause
	       : finding->activity == SM_IN_LOCKS ? cause == SM_WAIT_LOCK
						  : finding->activity == SM_IN_QUEUE && cause == SM_WAIT_CPU;
}

/* Counted from 1; 0 for none. @wait is the frame that says what was waited for, or NULL on a CPU. */
static uint8_t finding_of(const struct sm_diagnosis_report *report, const struct sm_label *label,
			  const struct sm_label *wait)
{
	for (size_t i = 0; i < sm_findings_shown(report) && !(label->flags & SM_FRAME_THREAD); i++) {
		const struct sm_suspect *finding = &report->diagnosis->suspects.items[i];

		if (finding->function && !strcmp(finding->function, label->name) &&
		    (wait ? waits_for(finding, sm_wait_cause_of_frame(wait->name)) : finding->activity != SM_IN_WAIT))
			return (uint8_t)(i + 1);
	}
	return 0;
}

/* A library's or the kernel's frame belongs to the finding of the function that it works for. */
static void own_running(const struct sm_diagnosis_report *report, const struct sm_view *view, sm_row_id row,
			uint8_t *owners)
{
	const struct sm_label *label = sm_view_label(view, row);
	uint8_t inherited = owners[view->rows.items[row].parent];

	owners[row] = finding_of(report, label, NULL);
	if (!owners[row] && inherited &&
	    (label->flags & SM_FRAME_KERNEL || sm_is_library_function(label->module, label->name)))
		owners[row] = inherited;
}

/* A function may wait for several things, so a finding has only the frames on the way to its own kind of wait. */
static void own_waiting(const struct sm_diagnosis_report *report, const struct sm_view *view, sm_row_id row,
			uint8_t *owners)
{
	const struct sm_row *rows = view->rows.items;
	const struct sm_label *wait = sm_view_label(view, row);
	sm_row_id top = row;
	uint8_t owner = 0;

	while (wait->flags & SM_FRAME_WAIT && !owner && (top = rows[top].parent) != SM_ALL)
		owner = finding_of(report, sm_view_label(view, top), wait);
	if (!owner)
		return;
	memset(owners + row, owner, rows[row].end - row);
	while (row != top) {
		row = rows[row].parent;
		owners[row] = owners[row] ? SM_MIN(owners[row], owner) : owner;
	}
}

static struct sm_error *pack_owners(const struct sm_diagnosis_report *report, const struct sm_view *view,
				    bool of_waiting, struct sm_buf *out)
{
	SM_AUTO_FREE uint8_t *owners = calloc(view->rows.count, 1);

	SM_TRY_ALLOC(owners);
	for (sm_row_id row = 1; row < view->rows.count; row++)
		(of_waiting ? own_waiting : own_running)(report, view, row, owners);
	sm_buf_add(out, owners, view->rows.count);
	return NULL;
}

static void pack_diagnosis(const struct sm_diagnosis_report *report, struct sm_json *json)
{
	const struct sm_diagnosis *diagnosis = report->diagnosis;
	SM_SCOPED(sm_buf) text = { 0 };

	sm_json_begin_object(json, "diagnosis");
	sm_json_begin_array(json, "findings");
	for (size_t i = 0; i < sm_findings_shown(report); i++)
		pack_finding(report, &diagnosis->suspects.items[i], json);
	sm_json_end_array(json);
	sm_json_begin_array(json, "remarks");
	sm_diagnosis_remark(report, &text);
	put_text(json, NULL, &text);
	for (size_t i = diagnosis->finding_count; i < diagnosis->suspects.count; i++) {
		sm_cleared_sentence(diagnosis, &diagnosis->suspects.items[i], &text);
		put_text(json, NULL, &text);
	}
	sm_json_end_array(json);
	sm_json_strings(json, "warnings", &diagnosis->warnings.texts);
	sm_json_end_object(json);
}

struct sm_error *sm_diagnosis_write_html(const struct sm_diagnosis_report *report, const char *plain,
					 struct sm_output *output)
{
	struct sm_report_opts opts = { report->diagnosis->patterns, .filter = report->filter };
	SM_AUTO(sm_report) *calls = NULL;
	SM_SCOPED(sm_packer) packer = { 0 };

	opts.view.hides_data = true;
	SM_TRY(sm_report_new(report->diagnosis->profile, &opts, &calls));
	SM_TRY(sm_pack_profile(&packer, calls));
	pack_diagnosis(report, &packer.json);
	SM_TRY(pack_owners(report, calls->view, false, &packer.columns));
	SM_TRY(pack_owners(report, calls->view, true, &packer.columns));
	sm_buf_puts(&packer.plain, plain);
	return sm_packer_write(&packer, output);
}
