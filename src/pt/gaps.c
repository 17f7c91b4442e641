#include "pt/gaps.h"

#include <inttypes.h>

#define NS_PER_SECOND 1000000000

static const struct {
	const char *cause, *remedy;
} kinds[SM_PT_GAP_COUNT] = {
	[SM_PT_GAP_OVERFLOW] = { "the CPU's trace buffer overflowed", " Fewer timing packets (no cyc, a larger "
								      "mtc_period) make overflows rarer." },
	[SM_PT_GAP_LOST] = { "trace data was lost", " A larger trace buffer, as in --mmap-pages ,64M, loses less." },
	[SM_PT_GAP_DAMAGED] = { "the trace is damaged", "" },
	[SM_PT_GAP_MISMATCH] = { "the trace does not match the code",
				 " A mismatch means damage, or a binary other than the one that ran." },
	[SM_PT_GAP_NO_CODE] = { "the code is missing", "" },
	[SM_PT_GAP_UNMAPPED] = { "nothing is mapped at the traced address",
				 " An unmapped address means damage, or that the record of a mapping was lost." },
};

struct sm_error *sm_pt_gaps_add(struct sm_pt_gaps *gaps, const struct sm_pt_edge *edge, int32_t cpu, int32_t tid)
{
	if (edge->gap == SM_PT_GAP_EXPECTED)
		return NULL;
	gaps->counts[edge->gap]++;
	if (gaps->notes.count == gaps->max_notes)
		return NULL;
	return sm_vec_push(&gaps->notes, (struct sm_pt_gap_note){ edge->time, edge->from, cpu, tid, edge->gap });
}

static struct sm_error *warn_of_one(const struct sm_pt_gap_note *note, struct sm_warnings *warnings)
{
	SM_SCOPED(sm_buf) place = { 0 };

	if (note->time)
		sm_buf_printf(&place, " at %" PRIu64 ".%09" PRIu64 " s", note->time / NS_PER_SECOND,
			      note->time % NS_PER_SECOND);
	if (note->cpu >= 0)
		sm_buf_printf(&place, " on CPU %d", note->cpu);
	if (note->tid >= 0)
		sm_buf_printf(&place, " in thread %d", note->tid);
	if (note->address)
		sm_buf_printf(&place, " near 0x%" PRIx64, note->address);
	SM_TRY(sm_buf_check(&place));
	return sm_warn(warnings, "Trace error%s: %s.", sm_buf_text(&place), kinds[note->gap].cause);
}

struct sm_error *sm_pt_gaps_warn(const struct sm_pt_gaps *gaps, bool counted, struct sm_warnings *warnings)
{
	SM_SCOPED(sm_buf) causes = { 0 };
	SM_SCOPED(sm_buf) remedies = { 0 };
	uint64_t total = 0;

	sm_vec_each (note, &gaps->notes)
		SM_TRY(warn_of_one(note, warnings));
	for (size_t gap = 0; gap < SM_PT_GAP_COUNT; gap++) {
		if (!gaps->counts[gap])
			continue;
		sm_buf_printf(&causes, "%s%" PRIu64 " where %s", total ? ", " : "", gaps->counts[gap],
			      kinds[gap].cause);
		sm_buf_puts(&remedies, kinds[gap].remedy);
		total += gaps->counts[gap];
	}
	SM_TRY(sm_buf_check(&causes));
	SM_TRY(sm_buf_check(&remedies));
	if (!total)
		return NULL;
	return sm_warn(warnings, "The trace has %" PRIu64 " gap%s: %s. Stacks start anew after a gap%s.%s", total,
		       total == 1 ? "" : "s", causes.data,
		       counted ? ", and instructions inside one are not counted" : "", sm_buf_text(&remedies));
}

void sm_pt_gaps_clear(struct sm_pt_gaps *gaps)
{
	sm_vec_clear(&gaps->notes);
}
