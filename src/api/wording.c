#include "api/wording.h"

#include <ctype.h>

#include "base/text.h"

/* Flags whose option has the same name, with underscores. */
static const char *const namesakes[] = {
	"--aux-sample",
	"--bottom-up",
	"--bundle",
	"--by",
	"--call-graph",
	"--callers",
	"--columns",
	"--comms",
	"--duration",
	"--fail-on",
	"--fail-on-inconclusive",
	"--focus",
	"--format",
	"--hide",
	"--ignore",
	"--itrace",
	"--kallsyms",
	"--kcore",
	"--mem",
	"--merge-threads",
	"--mmap-pages",
	"--off-cpu",
	"--only",
	"--pid",
	"--sampling",
	"--show",
	"--snapshot",
	"--sort",
	"--source",
	"--symfs",
	"--tid",
	"--time",
	"--tree",
};

/* A short flag comes with the words around it, which tell it from another program's or from a piece of a name. */
static const char *const phrases[][2] = {
	{ "'stackmeter report --by function' lists", "a report by function lists" },
	{ "use 'stackmeter report'", "load it as a profile" },
	{ "quote it, or the shell takes > and < for itself", "it needs a name, > or <, and a number" },
	{ "with --base and --new, or use 'stackmeter compare'", "on each side" },
	{ "as in -o profile.html; in a terminal, use 'stackmeter annotate'", "so write HTML or annotate a function" },
	{ "--metric-path", "a metric path" },
	{ "--no-itrace", "turning `itrace` off" },
	{ "--no-runtime-setup", "`runtime_setup` off" },
	{ "--snapshot=e", "`snapshot`" },
	{ "such as -m", "such as" },
	{ "-m defines", "`formulas` defines" },
	{ "with -m", "in `formulas`" },
	{ "-M selects", "`metrics` selects" },
	{ "-M frontend_cycles_idle,backend_cycles_idle", "frontend_cycles_idle,backend_cycles_idle" },
	{ "first in -e", "first in `events`" },
	{ "-e intel_pt", "the event intel_pt" },
	{ "as in -e", "such as" },
	{ "a frequency (-F)", "a `frequency`" },
	{ "(-F)", "(`frequency`)" },
	{ "(-c)", "(`period`)" },
	{ "a period (-c)", "a `period`" },
	{ "(-F or -c)", "(`frequency` or `period`)" },
	{ "raise -F", "raise `frequency`" },
	{ "lower -F", "lower `frequency`" },
	{ "raise -c", "raise `period`" },
	{ "Record with -g", "Record with a `call_graph`" },
	{ "-b or -j", "`branch_filter`" },
	{ "record with -b", "record with a `branch_filter`" },
	{ "timestamps (-T, and tsc=1)", "timestamps (tsc=1)" },
	{ "record with --sample-cpu or -a", "record with stackmeter, which keeps them" },
	{ "add -a", "measure all CPUs" },
	{ "also -a", "also that all CPUs are measured" },
	{ "attach with -p", "attach with `pid`" },
	{ "-p and -t cannot be combined with -a", "`pid` and `tid` cannot be combined with all CPUs" },
	{ "after --, or -p PID, or -a", "or a `pid`, or measure all CPUs" },
	{ "give -o another name", "write to another path" },
	{ "as --overwrite", "as perf's overwrite mode" },
	{ "without --overwrite", "without that mode" },
	{ "without --no-period", "with the samples' periods" },
};

static bool starts_with_words(const char *text, const char *words)
{
	size_t length = strlen(words);

	return sm_starts_with(text, words) && !isalnum((uint8_t)text[length]) && text[length] != '-';
}

/* Appends the wording for what @text starts with, and returns the length of that; 0 if there is none. */
static size_t reword_start(struct sm_buf *out, const char *text)
{
	for (size_t i = 0; i < SM_COUNT(phrases); i++) {
		if (starts_with_words(text, phrases[i][0])) {
			sm_buf_puts(out, phrases[i][1]);
			return strlen(phrases[i][0]);
		}
	}
	for (size_t i = 0; i < SM_COUNT(namesakes); i++) {
		if (starts_with_words(text, namesakes[i])) {
			sm_buf_putc(out, '`');
			for (const char *at = namesakes[i] + 2; *at; at++)
				sm_buf_putc(out, *at == '-' ? '_' : *at);
			sm_buf_putc(out, '`');
			return strlen(namesakes[i]);
		}
	}
	return 0;
}

void sm_api_reword(struct sm_buf *out, const char *message)
{
	for (const char *at = message; *at;) {
		size_t length = at == message || strchr(" \n(", at[-1]) ? reword_start(out, at) : 0;

		if (length)
			at += length;
		else
			sm_buf_putc(out, *at++);
	}
}

struct sm_error *sm_api_error(struct sm_error *error)
{
	SM_SCOPED(sm_buf) message = { 0 };

	if (error)
		sm_api_reword(&message, sm_error_message(error));
	return message.size && !message.failed ? sm_error_reword(error, message.data) : error;
}

struct sm_error *sm_api_warnings(const struct sm_warnings *warnings, struct sm_warnings *reworded)
{
	sm_vec_each (text, &warnings->texts) {
		SM_SCOPED(sm_buf) message = { 0 };

		sm_api_reword(&message, *text);
		SM_TRY(sm_buf_check(&message));
		SM_TRY(sm_warn(reworded, "%s", sm_buf_text(&message)));
	}
	return NULL;
}
