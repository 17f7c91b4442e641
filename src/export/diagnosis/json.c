#include <math.h>

#include "base/json.h"
#include "export/diagnosis/wording.h"

static void write_share(struct sm_json *json, const char *key, struct sm_share share)
{
	sm_json_begin_object(json, key);
	sm_json_double(json, "value", share.value);
	sm_json_double(json, "low", share.low);
	sm_json_double(json, "high", share.high);
	sm_json_end_object(json);
}

static void begin_suspect(struct sm_json *json, const struct sm_suspect *suspect)
{
	sm_json_begin_line(json);
	sm_json_strings(json, "frames", &suspect->frames);
	sm_json_string(json, "function", suspect->function);
	sm_json_string(json, "file", suspect->file);
	sm_json_if_known(json, "line", suspect->file, suspect->line);
	write_share(json, "time", suspect->time);
	sm_json_begin_object(json, "metrics");
	for (enum sm_topdown node = 0; node <= SM_TMA_STORES && !suspect->is_inferred; node++)
		if (!isnan(suspect->shares[node].value))
			write_share(json, sm_topdown_nodes[node].name, suspect->shares[node]);
	sm_json_end_object(json);
}

static struct sm_error *write_finding(struct sm_json *json, const struct sm_diagnosis_report *report,
				      const struct sm_suspect *finding)
{
	const char *names[SM_BOTTLENECK_NAMES];
	SM_SCOPED(sm_buf) text = { 0 };

	begin_suspect(json, finding);
	sm_json_double(json, "share", finding->stake.value);
	sm_json_double(json, "low", finding->stake.low);
	sm_json_double(json, "high", finding->stake.high);
	sm_json_bool(json, "inferred", finding->is_inferred);
	sm_json_string_array(json, "bottleneck", names, sm_suspect_bottleneck(finding, names));
	sm_json_string(json, "via", finding->via);
	sm_json_string(json, "data", finding->data);
	sm_json_string(json, "advice", sm_suspect_advice(finding));
	sm_finding_command(report, finding, &text);
	sm_json_string(json, "confirm", sm_buf_text(&text));
	sm_json_end_object(json);
	return sm_buf_check(&text);
}

struct sm_error *sm_diagnosis_write_json(const struct sm_diagnosis_report *report, struct sm_buf *out)
{
	const struct sm_diagnosis *diagnosis = report->diagnosis;
	const struct sm_suspect *suspects = diagnosis->suspects.items;
	struct sm_json json = { out };

	sm_json_begin_object(&json, NULL);
	sm_json_unsigned(&json, "schema", 1);
	sm_json_string(&json, "target", diagnosis->profile->origin.target);
	sm_json_if_known(&json, "elapsed", diagnosis->profile->elapsed_ns, diagnosis->profile->elapsed_ns);
	sm_json_unsigned(&json, "runs", diagnosis->runs);
	sm_json_bool(&json, "too_short", diagnosis->is_too_short);
	sm_json_strings(&json, "warnings", &diagnosis->warnings.texts);
	sm_json_begin_array(&json, "findings");
	for (size_t i = 0; i < sm_findings_shown(report); i++)
		SM_TRY(write_finding(&json, report, &suspects[i]));
	sm_json_end_array(&json);
	sm_json_begin_array(&json, "others");
	for (size_t i = diagnosis->finding_count; i < diagnosis->suspects.count; i++) {
		if (suspects[i].activity != SM_IN_CODE)
			continue;
		begin_suspect(&json, &suspects[i]);
		sm_json_end_object(&json);
	}
	sm_json_end_array(&json);
	sm_json_end_document(&json);
	return NULL;
}
