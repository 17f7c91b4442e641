#include "export/flame/heading.h"

#include "base/number.h"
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

static void begin_option(const char *name, struct sm_buf *out)
{
	sm_buf_printf(out, "%s--%s", out->size ? " " : "", name);
}

static void put_ids(const char *name, const sm_id_ranges *ranges, struct sm_buf *out)
{
	if (ranges->count)
		begin_option(name, out);
	sm_vec_each (range, ranges) {
		sm_buf_printf(out, "%c%d", range == ranges->items ? ' ' : ',', range->first);
		if (range->last != range->first)
			sm_buf_printf(out, "-%d", range->last);
	}
}

static void put_words(const char *name, const sm_names *words, struct sm_buf *out)
{
	sm_vec_each (word, words) {
		begin_option(name, out);
		sm_buf_putc(out, ' ');
		sm_text_shell_word(out, *word);
	}
}

static void put_filter(const struct sm_filter *filter, struct sm_buf *out)
{
	put_ids("pid", &filter->pids, out);
	put_ids("tid", &filter->tids, out);
	put_ids("cpu", &filter->cpus, out);
	put_words("comms", &filter->thread_names, out);
	put_words("touching", &filter->touched, out);
	if (!filter->by_time)
		return;
	begin_option("time ", out);
	if (filter->from_time)
		sm_number_fixed(out, filter->from_time, 9);
	sm_buf_putc(out, ',');
	if (filter->to_time != UINT64_MAX)
		sm_number_fixed(out, filter->to_time, 9);
}

void sm_heading_filters(const struct sm_filter *filter, const struct sm_view_opts *view, struct sm_buf *out)
{
	if (filter)
		put_filter(filter, out);
	put_words("focus", &view->focus, out);
	put_words("ignore", &view->ignore, out);
	put_words("hide", &view->hide, out);
	put_words("only", &view->only, out);
	if (view->fold_kernel)
		begin_option("fold-kernel", out);
}

struct sm_error *sm_heading_note_filters(const struct sm_filter *filter, const struct sm_view_opts *opts,
					 const struct sm_view *view, uint32_t event, struct sm_heading_notes *notes)
{
	const struct sm_profile *profile = view->profile;
	SM_SCOPED(sm_buf) text = { 0 };

	sm_heading_filters(filter, opts, &text);
	if (!text.size)
		return sm_buf_check(&text);

	double whole = event < profile->events.count ? (double)profile->events.items[event].total : 0;
	if (whole > 0 && (opts->focus.count || opts->ignore.count))
		sm_buf_printf(&text, ". The stacks shown have %.1f%% of %s in the %s",
			      100 * (double)sm_view_amount(view, SM_ALL, SM_TOTAL, event).value / whole,
			      profile->events.items[event].name,
			      profile->is_filtered ? "samples read" : "whole profile");
	return sm_buf_check(&text) ?: sm_warn(&notes->plain, "Filtered: %s.", text.data);
}

struct sm_error *sm_heading_note_inversion(const struct sm_view_opts *opts, struct sm_heading_notes *notes)
{
	if (opts->callers)
		return sm_warn(&notes->plain, "Only the stacks with %s, inverted: its callers are below it.",
			       opts->callers);
	return opts->bottom_up
		       ? sm_warn(&notes->plain, "Inverted: the sampled functions are on top, and their callers below.")
		       : NULL;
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
