/* One buffer's packets as answers and cues, through libipt's query decoder. It knows nothing of code. */
#pragma once

#include <intel-pt.h>

#include "pt/edge.h"
#include "pt/spans.h"

enum sm_pt_cue_type {
	SM_PT_CUE_NONE,	       /* next come the outcomes of branches */
	SM_PT_CUE_SYNC,	       /* a sync point was written at `at`, or while tracing was off if that is 0 */
	SM_PT_CUE_ENABLE,      /* at `to` */
	SM_PT_CUE_DISABLE,     /* by a branch, which went to `to` if that is not 0 */
	SM_PT_CUE_INTERRUPT,   /* from `at` to `to`, which is 0 if tracing stops */
	SM_PT_CUE_TRANSACTION, /* one begins, ends or aborts at `at` */
	SM_PT_CUE_OVERFLOW,    /* tracing resumes at `to`, or is off if that is 0 */
	SM_PT_CUE_GAP,	       /* the packets stop making sense, or stop */
	SM_PT_CUE_END,
};

/** Something other than a branch's outcome that happened next. */
struct sm_pt_cue {
	enum sm_pt_cue_type type;
	uint64_t at, to;
	bool in_transaction, aborted;
	enum sm_pt_gap gap;
	uint64_t time; /* for a gap: until when the trace before it is complete, or 0 */
};

struct sm_pt_packets {
	struct sm_pt_spans spans;
	struct sm_pt_span span;
	struct pt_config config;
	struct pt_query_decoder *decoder; /* NULL between spans */
	int status;
	bool ending_told;
	struct sm_pt_cue queued; /* read early, to be told next */
	uint64_t tsc, time;
	unsigned bits; /* of the code at `bits_address`, or from now on if that is 0 */
	uint64_t bits_address;
};

void sm_pt_packets_init(struct sm_pt_packets *packets, const struct sm_pt_container *container,
			const struct sm_pt_buffer *buffer);

/** Whether sm_pt_packets_cue() has to be called before the next outcome is asked for. */
static inline bool sm_pt_packets_have_cue(const struct sm_pt_packets *packets)
{
	return packets->status & (pts_event_pending | pts_eos) || packets->queued.type;
}

struct sm_error *sm_pt_packets_cue(struct sm_pt_packets *packets, struct sm_pt_cue *cue);

/** Gives up the current span. The next cue comes from its end. */
void sm_pt_packets_skip_span(struct sm_pt_packets *packets);

int sm_pt_packets_set_time(struct sm_pt_packets *packets, uint64_t tsc);

/** Takes the result of a query, and updates `time`. Returns 0 or a negative pt_error_code. */
static inline int sm_pt_packets_answered(struct sm_pt_packets *packets, int status)
{
	uint64_t tsc;

	if (status < 0)
		return status;
	packets->status = status;
	if (pt_qry_time(packets->decoder, &tsc, NULL, NULL) < 0 || tsc <= packets->tsc)
		return 0;
	return sm_pt_packets_set_time(packets, tsc);
}

static inline int sm_pt_packets_taken(struct sm_pt_packets *packets, int *taken)
{
	return sm_pt_packets_answered(packets, pt_qry_cond_branch(packets->decoder, taken));
}

static inline int sm_pt_packets_target(struct sm_pt_packets *packets, uint64_t *target)
{
	int status = pt_qry_indirect_branch(packets->decoder, target);

	return sm_pt_packets_answered(packets, status >= 0 && status & pts_ip_suppressed ? -pte_noip : status);
}

/** The kind of gap that a failed query leaves. */
enum sm_pt_gap sm_pt_packets_blame(const struct sm_pt_packets *packets, int status);

void sm_pt_packets_clear(struct sm_pt_packets *packets);
