#include "perfdata/notes.h"

#include "perfdata/encode.h"

enum { LEAST_WORDS = 5 }; /* that perf expects of a reading */

static size_t begin(struct sm_buf *out, int32_t kind, const uint64_t *words, size_t count, const char *text)
{
	size_t start = sm_perf_begin_record(out, PERF_RECORD_READ, 0);

	sm_put32(out, (uint32_t)kind); /* in place of a pid and a tid */
	sm_put32(out, (uint32_t)kind);
	sm_buf_add(out, words, count * sizeof(*words));
	sm_perf_put_name(out, text);
	return start;
}

size_t sm_perf_begin_run_note(struct sm_buf *out, const struct sm_run_note *note)
{
	uint64_t words[] = { note->start, note->end, note->cpu_ns, note->user_ns, note->kernel_ns, note->wait_grain };

	return begin(out, SM_RUN_NOTE_ID, words, SM_COUNT(words), note->target);
}

size_t sm_perf_begin_command_note(struct sm_buf *out, const struct sm_command_note *note)
{
	uint64_t words[LEAST_WORDS] = { (uint32_t)note->pid, note->time };

	return begin(out, SM_COMMAND_NOTE_ID, words, SM_COUNT(words), note->command);
}

static bool decode(const struct sm_perf_record *record, int32_t kind, uint64_t *words, size_t count, const char **text)
{
	struct sm_cursor cur = record->body;

	if (record->type != PERF_RECORD_READ ||
	    sm_cursor_u64(&cur) != ((uint64_t)(uint32_t)kind << 32 | (uint32_t)kind))
		return false;
	for (size_t i = 0; i < count; i++)
		words[i] = sm_cursor_u64(&cur);
	*text = sm_cursor_string(&cur);
	return !cur.failed;
}

bool sm_perf_decode_run_note(const struct sm_perf_record *record, struct sm_run_note *note)
{
	const char *target;
	uint64_t words[6];

	if (!decode(record, SM_RUN_NOTE_ID, words, SM_COUNT(words), &target))
		return false;
	*note = (struct sm_run_note){ words[0], words[1], words[2], words[3], words[4], words[5], target };
	return true;
}

bool sm_perf_decode_command_note(const struct sm_perf_record *record, struct sm_command_note *note)
{
	uint64_t words[LEAST_WORDS];
	const char *command;

	if (!decode(record, SM_COMMAND_NOTE_ID, words, SM_COUNT(words), &command))
		return false;
	*note = (struct sm_command_note){ (int32_t)words[0], words[1], command };
	return true;
}
