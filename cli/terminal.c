#include "terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>

#include "base/text.h"

enum { BAR_WIDTH = 24, NAME_WIDTH = 40, DEFAULT_WIDTH = 100, NARROWEST = 40, WIDEST = 10000 };

static struct {
	double next_draw;
	bool visible;
} bar;

static bool is_capable(int fd)
{
	const char *term = getenv("TERM");

	return isatty(fd) && !(term && !strcmp(term, "dumb"));
}

void cli_say(const char *kind, const char *format, ...)
{
	SM_SCOPED(sm_buf) message = { 0 };
	char *text;
	va_list args;

	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	if (length >= 0) {
		for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
			sm_text_printable(&message, line);
			sm_buf_puts(&message, rest ? "\n" : "");
		}
		free(text);
	}
	cli_progress_end();
	fprintf(stderr, "stackmeter: %s%s%s\n", kind ? kind : "", kind ? ": " : "",
		length < 0 || message.failed ? "out of memory" : sm_buf_text(&message));
}

void cli_print_warnings(const struct sm_warnings *warnings)
{
	sm_vec_each (text, &warnings->texts)
		cli_say("warning", "%s", *text);
}

void cli_progress(void *unused, const char *name, double fraction)
{
	SM_SCOPED(sm_buf) line = { 0 };
	struct timespec clock;

	(void)unused;
	clock_gettime(CLOCK_MONOTONIC, &clock);

	double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
	if (bar.next_draw == 0)
		bar.next_draw = now + 0.25;
	if (now < bar.next_draw)
		return;
	bar.next_draw = now + 0.1;
	if (!is_capable(STDERR_FILENO))
		return;
	sm_text_fit(&line, name, NAME_WIDTH);
	sm_buf_puts(&line, fraction < 0 ? " …" : " ");
	for (int i = 0; fraction >= 0 && i < BAR_WIDTH; i++)
		sm_buf_puts(&line, i < fraction * BAR_WIDTH ? "█" : "░");
	if (fraction >= 0)
		sm_buf_printf(&line, " %3.0f%%", 100 * SM_MIN(fraction, 1));
	fprintf(stderr, "\r%s\033[K", sm_buf_text(&line));
	bar.visible = true;
}

void cli_progress_end(void)
{
	if (bar.visible)
		fputs("\r\033[K", stderr);
	bar.visible = false;
}

bool cli_is_terminal(const char *path)
{
	return (!path || !strcmp(path, "-")) && isatty(STDOUT_FILENO);
}

bool cli_wants_color(const char *path)
{
	const char *refusal = getenv("NO_COLOR");

	return cli_is_terminal(path) && is_capable(STDOUT_FILENO) && !(refusal && *refusal);
}

const char *const cli_color_choices[] = { "auto", "always", "never", NULL };

bool cli_choose_color(int choice, const char *path)
{
	return choice ? !strcmp(cli_color_choices[choice], "always") : cli_wants_color(path);
}

unsigned cli_width(const char *path)
{
	const char *columns = getenv("COLUMNS");
	unsigned long width = columns ? strtoul(columns, NULL, 10) : 0;
	struct winsize size;

	if (cli_is_terminal(path) && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col)
		width = size.ws_col;
	return width ? (unsigned)SM_MIN(SM_MAX(width, NARROWEST), WIDEST) : DEFAULT_WIDTH;
}
