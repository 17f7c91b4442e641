#ifdef SM_HAVE_LIBIPT
#include "pt/packets.h"

#include "base/text.h"

/* A time this far past the time when the trace was copied out is damage, and would stall its buffer for good. */
#define MAX_TICKS_AHEAD (1LL << 32)

/* @cpuid is like "GenuineIntel,6,158,10". */
static void set_errata(struct pt_config *config, const char *cpuid)
{
	static const char vendor[] = "GenuineIntel";
	unsigned long numbers[3] = { 0 };

	if (cpuid && sm_starts_with(cpuid, vendor)) {
		char *at = (char *)cpuid + strlen(vendor);

		for (size_t i = 0; i < SM_COUNT(numbers) && *at == ','; i++)
			numbers[i] = strtoul(at + 1, &at, 10);
		config->cpu =
			(struct pt_cpu){ pcv_intel, (uint16_t)numbers[0], (uint8_t)numbers[1], (uint8_t)numbers[2] };
		pt_cpu_errata(&config->errata, &config->cpu);
	}
	/* A sync point with an address just before tracing starts: harmless to expect of CPUs that libipt does not
	 * know. */
	config->errata.bdm70 = 1;
}

void sm_pt_packets_init(struct sm_pt_packets *packets, const struct sm_pt_container *container,
			const struct sm_pt_buffer *buffer)
{
	const uint64_t *info = container->info;
	uint64_t period_mask = info[SM_PT_MTC_PERIOD_MASK];
	struct pt_config *config = &packets->config;

	*packets = (struct sm_pt_packets){ .spans = sm_pt_spans_of(container, buffer), .status = pts_eos, .bits = 64 };
	pt_config_init(config);
	config->cpuid_0x15_ebx = (uint32_t)info[SM_PT_CTC_NUMERATOR];
	config->cpuid_0x15_eax = (uint32_t)info[SM_PT_CTC_DENOMINATOR];
	config->nom_freq = (uint8_t)info[SM_PT_NON_TURBO_RATIO];
	if (period_mask)
		config->mtc_freq = (container->attr.config & period_mask) >> __builtin_ctzll(period_mask) & 15;
	set_errata(config, container->cpuid);
}

int sm_pt_packets_set_time(struct sm_pt_packets *packets, uint64_t tsc)
{
	const struct sm_pt_container *container = packets->spans.container;
	uint64_t reference = packets->span.reference;

	packets->tsc = tsc;
	if (!container->timed)
		return 0;
	if (reference) {
		/* The packet lacks the top byte: take the value that is nearest to the reference. */
		int64_t ahead = (int64_t)((tsc - reference) << 8) >> 8;

		if (ahead > MAX_TICKS_AHEAD)
			return -pte_bad_packet;
		tsc = reference + (uint64_t)ahead;
	}
	packets->time = sm_pt_time(container, tsc);
	return 0;
}

enum sm_pt_gap sm_pt_packets_blame(const struct sm_pt_packets *packets, int status)
{
	/* Where the data stops, it may well stop inside a packet. */
	if (status == -pte_eos && packets->span.ending != SM_PT_CONTINUES)
		return SM_PT_GAP_EXPECTED;
	return status == -pte_bad_query ? SM_PT_GAP_MISMATCH : SM_PT_GAP_DAMAGED;
}

void sm_pt_packets_skip_span(struct sm_pt_packets *packets)
{
	pt_qry_free_decoder(SM_TAKE(packets->decoder));
	packets->status = pts_eos;
	packets->queued.type = SM_PT_CUE_NONE;
}

static void fail(struct sm_pt_packets *packets, int status, struct sm_pt_cue *cue)
{
	enum sm_pt_gap gap = sm_pt_packets_blame(packets, status);

	sm_pt_packets_skip_span(packets);
	if (gap != SM_PT_GAP_EXPECTED)
		*cue = (struct sm_pt_cue){ .type = SM_PT_CUE_GAP, .gap = gap };
}

static void translate(struct sm_pt_packets *packets, const struct pt_event *event, struct sm_pt_cue *cue)
{
	uint64_t known = event->ip_suppressed ? 0 : UINT64_MAX;

	switch (event->type) {
	case ptev_enabled:
		*cue = (struct sm_pt_cue){ SM_PT_CUE_ENABLE, .to = event->variant.enabled.ip };
		break;
	case ptev_disabled:
		*cue = (struct sm_pt_cue){ SM_PT_CUE_DISABLE, .to = event->variant.disabled.ip & known };
		break;
	case ptev_async_disabled:
		*cue = (struct sm_pt_cue){ SM_PT_CUE_INTERRUPT, .at = event->variant.async_disabled.at };
		break;
	case ptev_async_branch:
		*cue = (struct sm_pt_cue){ SM_PT_CUE_INTERRUPT, event->variant.async_branch.from,
					   event->variant.async_branch.to & known };
		break;
	case ptev_overflow:
		*cue = (struct sm_pt_cue){ SM_PT_CUE_OVERFLOW, .to = event->variant.overflow.ip & known };
		break;
	case ptev_tsx:
		*cue = (struct sm_pt_cue){ SM_PT_CUE_TRANSACTION,
					   .at = event->status_update ? 0 : event->variant.tsx.ip & known,
					   .in_transaction = event->variant.tsx.speculative,
					   .aborted = event->variant.tsx.aborted };
		break;
	case ptev_exec_mode:
		packets->bits = event->variant.exec_mode.mode == ptem_16bit   ? 16
				: event->variant.exec_mode.mode == ptem_32bit ? 32
									      : 64;
		packets->bits_address = event->status_update ? 0 : event->variant.exec_mode.ip & known;
		break;
	default:
		break;
	}
}

static void read_event(struct sm_pt_packets *packets, struct sm_pt_cue *cue)
{
	struct pt_event event;
	int status = sm_pt_packets_answered(packets, pt_qry_event(packets->decoder, &event, sizeof(event)));

	if (status < 0)
		fail(packets, status, cue);
	else
		translate(packets, &event, cue);
}

static struct sm_error *open_span(struct sm_pt_packets *packets, struct sm_pt_cue *cue)
{
	const struct sm_pt_span *span = &packets->span;
	bool is_whole = !sm_pt_is_windowed(packets->spans.container) && !packets->time && !packets->ending_told;
	uint64_t address = 0;

	SM_TRY(sm_pt_spans_next(&packets->spans, &packets->span));
	packets->ending_told = false;
	if (!span->synced) {
		/* Only a window, or what follows a loss, may start between sync points. */
		if (span->skipped_packets && is_whole)
			*cue = (struct sm_pt_cue){ .type = SM_PT_CUE_GAP, .gap = SM_PT_GAP_DAMAGED };
		return NULL;
	}
	packets->config.begin = (uint8_t *)span->bytes;
	packets->config.end = packets->config.begin + span->size;
	SM_TRY_ALLOC(packets->decoder = pt_qry_alloc_decoder(&packets->config));
	packets->tsc = 0;

	int status = pt_qry_sync_set(packets->decoder, &address, 0), result = sm_pt_packets_answered(packets, status);
	if (result < 0) {
		fail(packets, result, cue);
		return NULL;
	}
	*cue = (struct sm_pt_cue){ SM_PT_CUE_SYNC, .at = status & pts_ip_suppressed ? 0 : address };
	/* libipt tells the time of a sync point only with its first event. */
	if (status & pts_event_pending)
		read_event(packets, &packets->queued);
	if (packets->queued.type == SM_PT_CUE_GAP) {
		*cue = packets->queued;
		packets->queued.type = SM_PT_CUE_NONE;
	}
	return NULL;
}

static void tell_ending(struct sm_pt_packets *packets, struct sm_pt_cue *cue)
{
	const struct sm_pt_container *container = packets->spans.container;
	const struct sm_pt_span *span = &packets->span;

	*cue = (struct sm_pt_cue){ .type = SM_PT_CUE_GAP, .time = span->time };
	if (span->ending == SM_PT_DATA_LOST)
		cue->gap = SM_PT_GAP_LOST;
	else if (container->timed && !sm_pt_is_windowed(container) && span->reference)
		cue->time = sm_pt_time(container, span->reference);
	packets->ending_told = true;
}

struct sm_error *sm_pt_packets_cue(struct sm_pt_packets *packets, struct sm_pt_cue *cue)
{
	*cue = packets->queued;
	packets->queued.type = SM_PT_CUE_NONE;
	while (cue->type == SM_PT_CUE_NONE && sm_pt_packets_have_cue(packets)) {
		if (packets->status & pts_event_pending)
			read_event(packets, cue);
		else if (packets->decoder)
			sm_pt_packets_skip_span(packets);
		else if (packets->span.ending != SM_PT_CONTINUES && !packets->ending_told)
			tell_ending(packets, cue);
		else if (packets->span.ending == SM_PT_BUFFER_ENDS)
			cue->type = SM_PT_CUE_END;
		else
			SM_TRY(open_span(packets, cue));
	}
	return NULL;
}

void sm_pt_packets_clear(struct sm_pt_packets *packets)
{
	sm_pt_packets_skip_span(packets);
	sm_pt_spans_clear(&packets->spans);
}
#endif
