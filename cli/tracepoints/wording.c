#include "tracepoints/wording.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tracepoints/traceevent.h"

/* A batch takes a fraction of a second. */
enum { MOST_CPU_SECONDS = 5 };

static bool can_be_worded(const struct cli_hits *hits, const struct cli_hit *hit)
{
	return hit->raw && !hits->formats.items[hit->format].has_failed;
}

/* Each text is written at once, so that the parent can tell which hit a crash came from. */
_Noreturn static void word_in_child(const struct cli_hits *hits, size_t first, int out)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGPROF };
	struct cli_traceevent *library = cli_traceevent_new(hits);
	int nowhere = open("/dev/null", O_WRONLY);

	out = fcntl(out, F_DUPFD, STDERR_FILENO + 1);
	dup2(nowhere, STDOUT_FILENO);
	dup2(nowhere, STDERR_FILENO);
	prctl(PR_SET_DUMPABLE, 0);
	for (size_t i = 0; i < SM_COUNT(fatal); i++)
		signal(fatal[i], SIG_DFL);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = MOST_CPU_SECONDS }, NULL);
	for (const struct cli_hit *hit = hits->list.items + first; hit < hits->list.items + hits->list.count; hit++) {
		const char *text = can_be_worded(hits, hit) ? cli_traceevent_word(library, hit) : hit->plain;

		if (!text || write(out, text, strlen(text) + 1) != (ssize_t)strlen(text) + 1)
			break;
	}
	_exit(0);
}

/* Appends the texts from hit *@done on, as far as a child gets, and counts them. */
static struct sm_error *run_child(const struct cli_hits *hits, size_t *done, struct sm_buf *texts)
{
	SM_AUTO_CLOSE int file = memfd_create("tracepoints", MFD_CLOEXEC);
	pid_t child = file < 0 ? -1 : fork();
	size_t whole = texts->size;
	char part[1 << 16];

	if (child < 0)
		return sm_error_system(errno, "cannot start the process that words tracepoints");
	if (!child)
		word_in_child(hits, *done, file);
	while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
	for (ssize_t got, at = 0; (got = pread(file, part, sizeof(part), at)) > 0; at += got)
		sm_buf_add(texts, part, (size_t)got);
	SM_TRY(sm_buf_check(texts));
	for (const char *end;
	     *done < hits->list.count && (end = memchr(sm_buf_text(texts) + whole, 0, texts->size - whole)); ++*done)
		whole = (size_t)(end + 1 - texts->data);
	sm_buf_truncate(texts, whole);
	return NULL;
}

struct sm_error *cli_hits_word(struct cli_hits *hits, struct sm_buf *texts, struct sm_warnings *warnings)
{
	for (size_t done = 0; done < hits->list.count;) {
		const struct cli_hit *hit = &hits->list.items[done];

		if (!can_be_worded(hits, hit)) {
			sm_buf_add(texts, hit->plain, strlen(hit->plain) + 1);
			done++;
			continue;
		}
		SM_TRY(run_child(hits, &done, texts));
		if (done == hits->list.count)
			break;

		struct cli_hit_format *format = &hits->formats.items[hits->list.items[done].format];
		format->has_failed = true;
		SM_TRY(sm_warn(warnings,
			       "The fields of %s:%s are shown as plain values, as " CLI_TRACEEVENT_FAILURE ".",
			       format->system, format->name));
	}
	hits->list.count = hits->bytes = 0;
	sm_arena_clear(&hits->hit_arena);
	return sm_buf_check(texts);
}
