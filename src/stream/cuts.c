#include "stream/cuts.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "model/profile.h"

/* One that starts with a space follows the name of the module at fault. */
static const char *const advice[SM_UNWIND_END_COUNT] = {
	[SM_UNWIND_OUT_OF_STACK] = "the copy of the stack ran out. Record a larger one: --call-graph dwarf,65528",
	[SM_UNWIND_OUT_OF_LARGEST_STACK] = "they are deeper than the largest copy that the kernel makes. "
					   "Build with -fno-omit-frame-pointer and record with --call-graph fp",
	[SM_UNWIND_SHORT_COPY] =
		"the kernel stopped copying at a page of the stack that was not in memory, so no size helps. "
		"Build with -fno-omit-frame-pointer and record with --call-graph fp",
	[SM_UNWIND_NO_STACK] = "the kernel had no stack to copy, as during exec or a fault on the stack itself. "
			       "No option helps",
	[SM_UNWIND_NO_RULES] = " has code with no usable unwind rules, and reading it gave no sure caller. "
			       "Build it with -fasynchronous-unwind-tables, and give its assembly .cfi directives",
	[SM_UNWIND_NO_BINARY] = " is missing, and its unwind tables with it. Point --symfs at the recorded binaries",
	[SM_UNWIND_GENERATED] = "generated code keeps no frame pointer and has no unwind rules. "
				"Have the runtime keep frame pointers, or write a jitdump",
	[SM_UNWIND_OTHER_STACK] =
		"they run on a stack of their own, as a signal handler or Go's runtime may, and their "
		"callers are on another that is not copied. "
		"Build with -fno-omit-frame-pointer and record with --call-graph fp",
	[SM_UNWIND_NO_CODE] = "unwinding reached an address at which the recording has no code, as when records "
			      "were lost or a stack was being switched",
	[SM_UNWIND_SMALL_BUFFERS] = "the copy of the stack ran out, and by default it is as large as the "
				    "buffers allow at this rate. "
				    "Raise 'ulimit -l' or --mmap-pages, or lower -F",
	[SM_UNWIND_SKIPPED] = "unwinding could not keep up with the samples. Record with a lower -F",
	[SM_UNWIND_UNSUPPORTED] = "only x86 and 64-bit Arm stacks can be unwound. Record with --call-graph fp",
};

struct sm_error *sm_cuts_merge(struct sm_cuts *cuts, const struct sm_cuts *more)
{
	for (size_t end = 0; end < SM_UNWIND_END_COUNT; end++) {
		struct sm_map_entry entry;
		uint64_t *count;

		cuts->stacks[end] += more->stacks[end];
		for (size_t position = 0; sm_map_next(&more->by_module[end], &position, &entry);) {
			SM_TRY(sm_map_slot(&cuts->by_module[end], entry.key, &count));
			*count += entry.value;
		}
	}
	return NULL;
}

static const char *most_at_fault(const struct sm_map *by_module)
{
	const char *worst = "a binary";
	struct sm_map_entry entry;
	uint64_t most = 0;

	for (size_t position = 0; sm_map_next(by_module, &position, &entry);) {
		const char *name = sm_basename(sm_module_path((const struct sm_module *)(uintptr_t)entry.key));

		if (entry.value > most || (entry.value == most && strcmp(name, worst) < 0)) {
			most = entry.value;
			worst = name;
		}
	}
	return worst;
}

struct sm_error *sm_cuts_warn(const struct sm_cuts *cuts, struct sm_warnings *warnings)
{
	enum { FEW_STACKS = 20, NOTABLE_PERCENT = 5 };
	uint64_t stacks = 0;

	for (size_t end = 0; end < SM_UNWIND_END_COUNT; end++)
		stacks += cuts->stacks[end];
	for (size_t end = 0; end < SM_UNWIND_END_COUNT; end++) {
		/* Every program has a few, from its start. */
		uint64_t least_percent = end == SM_UNWIND_NO_STACK ? 5 : 1, count = cuts->stacks[end];

		if (!count || !advice[end] || 100 * count < least_percent * stacks)
			continue;

		bool names_module = *advice[end] == ' ';
		SM_TRY(sm_warn(warnings,
			       "%" PRIu64 " of %" PRIu64 " stacks were cut short and are shown under " SM_CUT_FRAME_NAME
			       ": %s%s%s.",
			       count, stacks, names_module && cuts->by_module[end].count > 1 ? "above all, " : "",
			       names_module ? most_at_fault(&cuts->by_module[end]) : "", advice[end]));
		if (count < FEW_STACKS || 100 * count < NOTABLE_PERCENT * stacks)
			sm_warnings_set_aside(warnings);
	}
	return NULL;
}

void sm_cuts_clear(struct sm_cuts *cuts)
{
	for (size_t end = 0; end < SM_UNWIND_END_COUNT; end++)
		sm_map_clear(&cuts->by_module[end]);
}
