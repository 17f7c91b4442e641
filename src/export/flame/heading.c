#include "export/flame/heading.h"

#include "base/text.h"

const char *sm_heading_title(const struct sm_report *report)
{
	return report->opts->title ?: report->profile->origin.target ?: "Profile";
}

void sm_heading_origin(const struct sm_profile *profile, struct sm_buf *out)
{
	const struct sm_origin *origin = &profile->origin;

	sm_buf_puts(out, profile->format ?: "profile");
	if (origin->target)
		sm_buf_printf(out, " of %.80s", origin->target);
	sm_report_duration(profile, " · ", out);
	if (origin->cpu_model ?: origin->arch)
		sm_buf_printf(out, " · %s", origin->cpu_model ?: origin->arch);
	if (origin->kernel)
		sm_buf_printf(out, " · Linux %s", origin->kernel);
}

const struct sm_event *sm_heading_event(const struct sm_report *report, uint32_t index)
{
	static const struct sm_event none = {
		.name = "samples", .unit = "count", .weight = SM_WEIGHT_SUMMED, .scale = 1
	};

	return report->profile->events.count ? &report->profile->events.items[index] : &none;
}

uint32_t sm_heading_metric(const struct sm_report *report)
{
	if (report->sort_metric != SM_NONE && !report->metrics->list.items[report->sort_metric].whole_run_only)
		return report->sort_metric;
	for (uint32_t i = 0; i < report->metrics->list.count; i++)
		if (!report->metrics->list.items[i].whole_run_only)
			return i;
	return SM_NONE;
}
