#include "export/table/overview.h"

#include <math.h>

#include "base/text.h"
#include "export/table/names.h"
#include "export/table/overview_lists.h"

#define SEPARATOR " · "
#define WORTH_NAMING 0.02 /* of the time */
#define WORTH_GAINING 0.03

enum { USUAL_LINES = 30, MOST_ROWS = 14, FEWEST_ROWS = 3, MOST_CAUSES = 3, MOST_EVENTS = 8, CANDIDATES = 4 };

/* A line of items that breaks between them. */
struct items {
	const struct sm_screen *screen;
	struct sm_buf line, item;
	enum sm_style style;
};

static void end_line(struct items *items)
{
	if (items->line.size)
		sm_write_wrapped(items->screen->report, items->style, &items->line, items->screen->out);
}

static void end_item(struct items *items)
{
	size_t width = sm_text_width(sm_buf_text(&items->line)) + sm_text_width(SEPARATOR) +
		       sm_text_width(sm_buf_text(&items->item));

	if (width > sm_report_width(items->screen->report))
		end_line(items);
	sm_buf_printf(&items->line, "%s%s", items->line.size ? SEPARATOR : "  ", sm_buf_text(&items->item));
	sm_buf_truncate(&items->item, 0);
}

static void items_clear(struct items *items)
{
	end_line(items);
	sm_buf_clear(&items->line);
	sm_buf_clear(&items->item);
}

static void add_percent(struct sm_buf *out, double share)
{
	sm_buf_printf(out,
		      share > 0 && share < 0.0005   ? "<0.1%%"
		      : share > 0 && share < 0.0095 ? "%.1f%%"
						    : "%.0f%%",
		      100 * share);
}

static void add_part(struct items *items, const char *name, double amount, double whole, bool is_time)
{
	sm_buf_printf(&items->item, "%s ", name);
	if (whole > 0)
		add_percent(&items->item, amount / whole);
	if (is_time && amount > 0) {
		sm_buf_puts(&items->item, whole > 0 ? " (" : "");
		sm_text_quantity(&items->item, round(amount), "ns");
		sm_buf_puts(&items->item, whole > 0 ? ")" : "");
	} else if (whole <= 0) {
		sm_buf_putc(&items->item, '0');
	}
}

static void add_causes(struct items *items, double whole)
{
	const struct sm_overview *overview = items->screen->overview;
	bool is_named[SM_WAIT_CAUSE_COUNT] = { 0 };

	for (size_t named = 0; named < MOST_CAUSES; named++) {
		enum sm_wait_cause most = SM_WAIT_CPU; /* which no blocked thread waits for */

		for (enum sm_wait_cause cause = SM_WAIT_OTHER + 1; cause < SM_WAIT_CAUSE_COUNT; cause++)
			most = !is_named[cause] && overview->blocked_on[cause] > overview->blocked_on[most] ? cause
													    : most;
		if (overview->blocked_on[most] <= WORTH_NAMING * whole)
			return;
		is_named[most] = true;
		sm_buf_printf(&items->item, "%s%s ", named ? ", " : ": ", sm_wait_cause_name(most));
		add_percent(&items->item, overview->blocked_on[most] / whole);
	}
}

static void write_division(const struct sm_screen *screen)
{
	const struct sm_overview *overview = screen->overview;
	SM_SCOPED(items) items = { screen, .style = SM_BOLD };
	double whole = overview->is_time ? screen->waiting_whole : 0;

	if (screen->running_whole > 0 && overview->divides_time &&
	    (overview->knows_kernel || (overview->is_time && overview->has_waiting))) {
		add_part(&items, "user", overview->user, screen->running_whole, overview->is_time);
		end_item(&items);
		if (overview->knows_kernel)
			add_part(&items, "kernel", overview->kernel, screen->running_whole, overview->is_time);
		else
			sm_buf_puts(&items.item, "kernel unknown");
		end_item(&items);
	}
	if (overview->has_waiting) {
		add_part(&items, "waiting", overview->blocked, whole, true);
		add_causes(&items, screen->waiting_whole);
		end_item(&items);
	}
	if (overview->has_ready) {
		add_part(&items, "ready", overview->ready, whole, true);
		sm_buf_puts(&items.item,
			    overview->ready > 5 * WORTH_NAMING * screen->waiting_whole ? ": no CPU was free" : "");
		end_item(&items);
	}
}

static void write_threads(const struct sm_screen *screen)
{
	const struct sm_overview *overview = screen->overview;
	const struct sm_profile *profile = screen->report->profile;
	double busy = (overview->user + overview->kernel) / (double)profile->elapsed_ns;
	SM_SCOPED(items) items = { screen };

	if (overview->is_time && overview->threads > 1) {
		sm_buf_puts(&items.item, "of ");
		sm_text_quantity(&items.item, screen->running_whole, "ns");
		sm_buf_printf(&items.item, " in %zu threads", overview->threads);
		if (profile->elapsed_ns && overview->knows_kernel)
			sm_buf_printf(&items.item, ", which kept %.2g CPUs busy", busy < 10 ? busy : round(busy));
		end_item(&items);
	}
	if (overview->idle > WORTH_NAMING * screen->waiting_whole) {
		sm_buf_puts(&items.item, "left out: ");
		sm_text_quantity(&items.item, overview->idle, "ns");
		sm_buf_puts(&items.item, " of waiting by ");
		if (overview->idle_threads)
			sm_buf_printf(&items.item, "%zu ", overview->idle_threads);
		sm_buf_printf(&items.item, "idle thread%s", overview->idle_threads == 1 ? "" : "s");
		for (enum sm_wait_cause cause = SM_WAIT_OTHER + 1; cause < SM_WAIT_CAUSE_COUNT; cause++)
			if (overview->idle_on[cause] > overview->idle / 2)
				sm_buf_printf(&items.item, " (%s)", sm_wait_cause_name(cause));
		end_item(&items);
	}
	if (!overview->has_waiting && overview->is_time && overview->knows_kernel && profile->elapsed_ns &&
	    busy < 0.8) {
		sm_buf_puts(&items.item, "on a CPU for ");
		add_percent(&items.item, busy);
		sm_buf_puts(&items.item, " of the elapsed time; record with --off-cpu to see the rest");
		end_item(&items);
	}
}

static void write_metrics(struct sm_screen *screen)
{
	struct sm_report *report = screen->report;
	SM_SCOPED(items) items = { screen };

	for (uint32_t i = 0; i < report->metrics->list.count; i++) {
		const struct sm_metric *metric = &report->metrics->list.items[i];
		struct sm_estimate estimate = sm_estimate(report->estimator, SM_ALL, SM_TOTAL, i);
		SM_SCOPED(sm_buf) doubt = { 0 };

		if (!sm_screen_shows_metric(screen, i))
			continue;
		sm_buf_printf(&items.item, "%s ", metric->name);
		sm_format_metric(&items.item, metric, estimate.value);
		sm_describe_doubt(&doubt, estimate, &screen->notes);
		sm_buf_printf(&items.item, "%s%s", doubt.size ? " " : "", sm_buf_text(&doubt));
		if (sm_estimate_flagged(report->estimator, SM_ALL, SM_TOTAL, i) == 1)
			sm_buf_printf(&items.item, " ← %s",
				      metric->verdict && *metric->verdict ? metric->verdict : "past its threshold");
		end_item(&items);
	}
}

static void write_events(const struct sm_screen *screen)
{
	const struct sm_report *report = screen->report;
	SM_SCOPED(items) items = { screen, .style = SM_DIM };
	size_t shown = 0;

	for (uint32_t i = 0; i < report->profile->events.count; i++) {
		const struct sm_event *event = &report->profile->events.items[i];

		if (event->waiting || ++shown > MOST_EVENTS)
			continue;
		sm_text_fit(&items.item, event->name, sm_report_width(report) / 2);
		sm_buf_putc(&items.item, ' ');
		sm_text_quantity(&items.item,
				 sm_event_occurred(event) ? sm_event_real(event, event->total) * event->scale : NAN,
				 event->unit);
		if (strcmp(event->unit, "ns") != 0 && strcmp(event->unit, "count") != 0)
			sm_buf_printf(&items.item, " %s", event->unit);
		if (i == screen->overview->event && event->weight <= SM_WEIGHT_DELTA)
			sm_buf_printf(&items.item, " in %llu sample%s", (unsigned long long)event->samples,
				      event->samples == 1 ? "" : "s");
		end_item(&items);
	}
	if (shown > MOST_EVENTS) {
		sm_buf_printf(&items.item, "%zu more events", shown - MOST_EVENTS);
		end_item(&items);
	}
}

static struct sm_error *write_gain(const struct sm_screen *screen)
{
	struct sm_report *report = screen->report;
	SM_SCOPED(sm_excesses) excesses = { 0 };
	SM_SCOPED(sm_buf) line = { 0 };
	uint32_t index;

	SM_TRY(sm_report_excesses(report, CANDIDATES, &index, &excesses));
	sm_vec_each (excess, &excesses.rows) {
		const struct sm_event *event = &report->profile->events.items[excesses.event];
		const struct sm_metric *metric = &report->metrics->list.items[index];
		const char *name = sm_view_label(report->view, excess->row)->name;
		double share = excess->amount / sm_event_real(event, event->total);

		if (!strcmp(name, screen->overview->group_names.items[0]) || share < WORTH_GAINING ||
		    !sm_screen_shows_metric(screen, index))
			continue;
		sm_buf_puts(&line, "Most to gain: ");
		sm_fit_function(&line, name, sm_report_width(report) / 3);
		sm_buf_printf(&line, ". At the program's %s of ", metric->name);
		sm_format_metric(&line, metric, excesses.typical);
		sm_buf_printf(&line, " it would save %.0f%% of all %s.", 100 * share, event->name);
		sm_write_wrapped(report, SM_BOLD, &line, screen->out);
		break;
	}
	return NULL;
}

static void write_keys(struct sm_screen *screen)
{
	SM_SCOPED(items) items = { screen, .style = SM_DIM };
	const struct {
		bool applies;
		const char *text;
	} keys[] = {
		{ screen->notes.has_interval, "± 95% interval" },
		{ screen->notes.has_few, "few: too few samples" },
		{ screen->notes.has_partial, "partial: much was counted and not sampled" },
		{ screen->notes.has_smeared, "smeared: mixed with its neighbours' counts" },
		{ screen->has_shares, "(n%) of the row goes that way" },
		{ screen->has_cause[SM_WAIT_POLL], "poll: for the network, a pipe or a timer" },
		{ screen->has_cause[SM_WAIT_CONDITION], "condition: for another thread's signal" },
	};

	for (size_t i = 0; i < SM_COUNT(keys); i++) {
		if (keys[i].applies) {
			sm_buf_puts(&items.item, keys[i].text);
			end_item(&items);
		}
	}
}

static void write_command(const struct sm_screen *screen, const char *lead, const char *options, const char *function)
{
	sm_write_command(screen->report, lead, options, function, screen->out);
}

/* A function that only gathers what no other place has is no place to begin. */
static const struct sm_place *place_to_try(const struct sm_overview *overview)
{
	sm_vec_each (place, &overview->running) {
		bool calls_others = false;

		for (const struct sm_place *other = overview->running.items;
		     place->has_callees && other < overview->running.items + overview->running.count; other++)
			for (size_t i = 0; i < other->caller_count; i++)
				calls_others |= other->callers[i].name == place->function;
		if (!calls_others)
			return place;
	}
	return overview->running.count ? overview->running.items : NULL;
}

static void write_next_steps(const struct sm_screen *screen)
{
	enum { LONGEST_NAME = 48 };
	const struct sm_overview *overview = screen->overview;
	const struct sm_profile *profile = screen->report->profile;
	bool waits = sm_screen_leads_with_waiting(screen);
	const struct sm_place *top = waits ? overview->waiting.items : place_to_try(overview);
	const char *function = top ? sm_profile_string(profile, top->function) : "";
	bool is_nameable = *function && *function != '[' && strlen(function) <= LONGEST_NAME;

	if (!top || !screen->report->opts->again.command)
		return;
	if (screen->report->opts->again.needs_cleaning)
		sm_buf_puts(screen->out,
			    "Clean the build first; with --data FILE the recording is kept for more looks.\n");
	if (!waits && (profile->events.items[overview->event].has_accesses ||
		       profile->events.items[overview->event].is_of_accesses))
		write_command(screen, "Try:", "--by data", NULL);
	else if (!waits && sm_screen_shows_processes(screen))
		write_command(screen, "Try:", "--by process", NULL);
	else if (waits && is_nameable)
		write_command(screen, "Try:", "--show " SM_OFF_CPU_NAME " --callers", function);
	else if (waits)
		write_command(screen, "Try:", "--show " SM_OFF_CPU_NAME " --by thread", NULL);
	else if (!is_nameable)
		write_command(screen, "Try:", "--by function", NULL);
	else if (top->has_callees || top->is_script || top->via.name || strcmp(profile->format, "perf.data") != 0)
		write_command(screen, "Try:", "--tree --focus", function);
	else
		write_command(screen, "Try:", screen->report->opts->again.is_kept ? "annotate" : "--by line --focus",
			      function);
	write_command(screen, " or:", waits ? "--show " SM_OFF_CPU_NAME " -o waiting.html" : "-o profile.html", NULL);
}

static struct sm_error *write_screen(struct sm_screen *screen, size_t rows)
{
	sm_write_title(screen->report, screen->out);
	write_division(screen);
	write_threads(screen);
	write_metrics(screen);
	write_events(screen);
	if (sm_screen_shows_processes(screen))
		SM_TRY(sm_screen_write_processes(screen));
	SM_TRY(sm_screen_write_places(screen, rows));
	write_keys(screen);
	sm_buf_putc(screen->out, '\n');
	SM_TRY(write_gain(screen));
	write_next_steps(screen);
	while (screen->out->size > 1 && sm_ends_with(screen->out->data, "\n\n"))
		sm_buf_truncate(screen->out, screen->out->size - 1);
	return sm_buf_check(screen->out);
}

static size_t count_lines(const char *text)
{
	size_t count = 0;

	for (; (text = strchr(text, '\n')); text++)
		count++;
	return count;
}

struct sm_error *sm_overview_write(struct sm_report *report, struct sm_buf *out)
{
	const struct sm_overview *overview = report->overview;
	double running = overview->user + overview->kernel, waiting = overview->blocked + overview->ready;
	size_t lines = report->opts->lines ?: USUAL_LINES,
	       rows = report->opts->lines > USUAL_LINES ? 2 * SM_MOST_PLACES : MOST_ROWS;
	SM_SCOPED(sm_buf) text = { 0 };

	for (;; rows--) {
		struct sm_screen screen = { report, overview, &text, overview->is_time ? running + waiting : running,
					    overview->is_time ? running + waiting : waiting };

		sm_buf_truncate(&text, 0);

		struct sm_error *error = write_screen(&screen, rows);
		sm_buf_clear(&screen.notes.hidden);
		SM_TRY(error);
		if (rows == FEWEST_ROWS || count_lines(sm_buf_text(&text)) <= lines)
			break;
	}
	sm_buf_puts(out, sm_buf_text(&text));
	return sm_buf_check(out);
}
