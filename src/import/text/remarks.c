#include "import/text/remarks.h"

#include <inttypes.h>
#include <strings.h>

enum { MOST_QUOTED = 5 };

/* Perl, in which the stackcollapse scripts are written, ends a warning with " at SCRIPT line 12, <> line 345." */
static bool is_from_perl(struct sm_slice line)
{
	return sm_slice_ends(sm_take_last_word(&line), ".") && sm_slice_is(sm_take_last_word(&line), "line") &&
	       sm_slice_find(line, " at ");
}

bool sm_is_tool_message(struct sm_slice line)
{
	static const char *const openings[] = { "warning:", "warn:",   "error:", "info:",   "note:",   "[warning]",
						"[warn]",   "[error]", "[info]", "py-spy>", "libbpf:", "dtrace:" };
	struct sm_slice rest = line, first = sm_take_word(&rest);

	for (size_t i = 0; i < SM_COUNT(openings); i++)
		if (sm_slice_size(first) == strlen(openings[i]) &&
		    !strncasecmp(first.at, openings[i], strlen(openings[i])))
			return true;
	return sm_slice_starts(line, "Possibly lost ") ||
	       (sm_slice_is(first, "Lost") && sm_slice_ends(line, " events")) || is_from_perl(line);
}

struct sm_slice sm_skip_line_noise(struct sm_slice line)
{
	for (line = sm_slice_skip_bom(line); sm_slice_starts(line, "^C");)
		line.at += 2;
	return line;
}

struct sm_error *sm_remarks_add(struct sm_remarks *remarks, uint64_t number, struct sm_slice line)
{
	if (++remarks->count > MOST_QUOTED)
		return NULL;

	SM_AUTO(sm_error) *quote = sm_line_error(line, "left out, as it is not a stack with a value");
	return sm_warn(&remarks->reading->profile->warnings, "%s: line %" PRIu64 ": %s.", remarks->reading->input->name,
		       number, sm_error_message(quote));
}

struct sm_error *sm_remarks_finish(const struct sm_remarks *remarks)
{
	if (remarks->count <= MOST_QUOTED)
		return NULL;
	return sm_warn(&remarks->reading->profile->warnings, "%s: %" PRIu64 " such lines were left out in all.",
		       remarks->reading->input->name, remarks->count);
}

struct sm_error *sm_warn_of_cut_stacks(struct sm_reading *reading, uint64_t number)
{
	return sm_warn(&reading->profile->warnings,
		       "%s: the text is cut short at line %" PRIu64 "; what came before it was read. Write the stacks "
		       "again for the rest.",
		       reading->input->name, number);
}
