#include "spe/expand.h"

#include <inttypes.h>

#include "base/text.h"
#include "perfdata/encode.h"
#include "spe/context.h"
#include "spe/source.h"

enum { FLUSH_SIZE = 1 << 20 };

#define FIRST_ID (3ULL << 62) /* beyond the kernel's and the recorder's */

/* perf's names. A record gives a sample of each that it fits; only the first is an access to memory. */
static const struct kind {
	const char *name;
	char letter;
	unsigned operations; /* a bit for each; 0 for any */
	uint64_t events;     /* likewise */
} kinds[] = {
	{ "memory", 'M', 1 << SM_SPE_LOAD | 1 << SM_SPE_STORE },
	{ "l1d-miss", 'f', 0, SM_SPE_L1_MISS },
	{ "l1d-access", 'f', 0, SM_SPE_L1_ACCESS },
	{ "llc-miss", 'm', 0, SM_SPE_LLC_MISS },
	{ "llc-access", 'm', 0, SM_SPE_LLC_ACCESS },
	{ "tlb-miss", 't', 0, SM_SPE_TLB_MISS },
	{ "tlb-access", 't', 0, SM_SPE_TLB_ACCESS },
	{ "remote-access", 'a', 0, SM_SPE_REMOTE },
	{ "branch", 'b', 1 << SM_SPE_BRANCH },
	{ "branch-miss", 'b', 0, SM_SPE_MISPREDICTED },
	{ "instructions", 'i' },
};

struct expansion {
	struct sm_perf_file *file;
	struct sm_spe_context context;
	struct perf_event_attr attr; /* of the trace */
	unsigned wanted, declared;   /* a bit for each kind */
	bool has_arms_sources;
	uint64_t threadless;
	struct sm_buf ready;
	int fd;
};

static void expansion_clear(struct expansion *expansion)
{
	sm_spe_context_clear(&expansion->context);
	sm_buf_clear(&expansion->ready);
	sm_close_at(&expansion->fd);
}

static uint64_t fields_of(const struct expansion *expansion, size_t kind)
{
	return PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CPU |
	       (expansion->attr.sample_type & PERF_SAMPLE_TIME) |
	       (kind ? 0 : PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC);
}

static struct sm_error *declare(struct expansion *expansion, size_t kind)
{
	struct sm_perf_header *header = &expansion->file->header;
	struct perf_event_attr attr = { .type = expansion->attr.type,
					.config = kind,
					.sample_period = expansion->attr.freq ? 1 : expansion->attr.sample_period ?: 1,
					.sample_type = fields_of(expansion, kind),
					.sample_id_all = expansion->attr.sample_id_all,
					.exclude_user = expansion->attr.exclude_user,
					.exclude_kernel = expansion->attr.exclude_kernel,
					.precise_ip = 3 };
	uint32_t index;

	SM_TRY(sm_perf_add_event(header, &attr, kinds[kind].name, &index));
	return sm_map_put(&header->event_of_id, FIRST_ID + kind, index);
}

static void put_sample(struct expansion *expansion, size_t kind, const struct sm_spe_record *record,
		       struct sm_perf_stamp stamp)
{
	struct sm_buf *out = &expansion->ready;
	size_t start = sm_perf_begin_record(out, PERF_RECORD_SAMPLE,
					    record->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);

	sm_perf_put_sample_head(out, fields_of(expansion, kind),
				&(struct sm_perf_sample){ .stamp = stamp, .ip = record->pc, .addr = record->address },
				FIRST_ID + kind);
	if (!kind) {
		sm_put64(out, record->latency);
		sm_put64(out, sm_spe_data_source(record, expansion->has_arms_sources));
	}
	sm_perf_end_record(out, start);
}

static struct sm_error *flush(struct expansion *expansion, size_t least)
{
	SM_TRY(sm_buf_check(&expansion->ready));
	if (expansion->ready.size < least)
		return NULL;
	SM_TRY(sm_file_write_all(expansion->fd, "a temporary file", expansion->ready.data, expansion->ready.size));
	sm_buf_truncate(&expansion->ready, 0);
	return NULL;
}

static struct sm_error *expand_piece(struct expansion *expansion, const struct sm_spe_piece *piece,
				     struct sm_spe_reader *reader)
{
	for (struct sm_spe_record record; sm_spe_next(reader, &record);) {
		struct sm_perf_stamp stamp = sm_spe_stamp(&expansion->context, piece, &record);

		expansion->threadless += stamp.tid < 0;
		for (size_t i = 0; i < SM_COUNT(kinds); i++) {
			if (!(expansion->wanted >> i & 1) || (kinds[i].events && !(kinds[i].events & record.events)) ||
			    (kinds[i].operations && !(kinds[i].operations >> record.operation & 1)))
				continue;
			expansion->declared |= 1U << i;
			put_sample(expansion, i, &record, stamp);
		}
		SM_TRY(flush(expansion, FLUSH_SIZE));
	}
	sm_mapped_release(piece->bytes.at, piece->bytes.end);
	return NULL;
}

static struct sm_error *expand_pieces(struct expansion *expansion, struct sm_warnings *warnings)
{
	const char *name = expansion->file->header.name;
	struct sm_spe_reader reader = { 0 };
	uint64_t first_damage = 0;

	sm_vec_each (piece, &expansion->context.pieces) {
		reader.bytes = piece->bytes;
		SM_TRY(expand_piece(expansion, piece, &reader));
		if (reader.first_damage && !first_damage)
			first_damage =
				piece->segment->offset + (uint64_t)(reader.first_damage - piece->segment->records.at);
	}
	if (reader.damaged)
		SM_TRY(sm_warn(warnings,
			       "%s: its SPE trace is damaged or cut short, first at byte %" PRIu64
			       ". %zu bytes were passed over, and the records around them are shown.",
			       name, first_damage, reader.damaged));
	if (expansion->context.cuts)
		SM_TRY(sm_warn(warnings,
			       "%s: the SPE buffer was full %" PRIu64 " times, and samples were lost. Record with a "
			       "longer period (-c).",
			       name, expansion->context.cuts));
	if (expansion->threadless)
		SM_TRY(sm_warn(warnings,
			       "%s: the thread of %" PRIu64 " SPE records is unknown, as the trace has neither "
			       "contexts nor timestamps that fit its switch records.",
			       name, expansion->threadless));
	return flush(expansion, 0);
}

/* False if its samples could not be told from the file's own. */
static bool take_events(struct expansion *expansion, uint64_t pmu_type)
{
	struct sm_perf_header *header = &expansion->file->header;
	bool has_trace = false, has_others = false;

	sm_vec_each (event, &header->events) {
		if (event->attr.type == pmu_type) {
			expansion->attr = event->attr;
			event->name = event->name && sm_starts_with(event->name, "arm_spe") ? event->name : "arm_spe//";
			has_trace = true;
		}
		has_others |= sm_perf_is_counter(event);
	}
	header->samples_lead_with_ids = has_trace && !has_others;
	return has_trace && !header->swap &&
	       (!has_others || header->events.items->attr.sample_type & PERF_SAMPLE_IDENTIFIER);
}

struct sm_error *sm_spe_expand(struct sm_perf_file *file, const char *letters, struct sm_warnings *warnings)
{
	SM_SCOPED(expansion) expansion = { file, .fd = -1 };
	struct sm_cursor info;

	if (!file->segments.count ||
	    sm_perf_find_auxtrace_info(file->segments.items->records, &info) != SM_AUXTRACE_ARM_SPE)
		return NULL;

	/* From perf 6.13 the description starts with its version, 2, and its size. No PMU has so low a type. */
	uint64_t pmu_type = sm_cursor_u64(&info);
	if (pmu_type < PERF_TYPE_MAX && sm_cursor_u64(&info))
		pmu_type = sm_cursor_u64(&info);
	if (!take_events(&expansion, pmu_type))
		return sm_warn(warnings, "%s: the description of its SPE trace fits no event, so that is not decoded.",
			       file->header.name);
	for (size_t i = 0; i < SM_COUNT(kinds); i++)
		expansion.wanted |= (unsigned)(letters ? !!strchr(letters, kinds[i].letter) : kinds[i].letter != 'i')
				    << i;
	expansion.has_arms_sources = sm_spe_has_arms_sources(sm_perf_feature_string(file, SM_FEATURE_CPUID));
	SM_TRY(sm_spe_context_read(file, &expansion.context));
	SM_TRY(sm_file_temporary(&expansion.fd));
	SM_TRY(expand_pieces(&expansion, warnings));
	for (size_t i = 0; i < SM_COUNT(kinds); i++)
		if ((expansion.declared ?: 1) >> i & 1)
			SM_TRY(declare(&expansion, i));
	SM_TRY(sm_vec_resize(&file->mappings, file->mappings.count + 1));

	struct sm_mapped *samples = &sm_vec_last(&file->mappings);
	SM_TRY(sm_file_map_fd(expansion.fd, file->header.name, samples));
	return sm_vec_push(
		&file->segments,
		(struct sm_perf_segment){ sm_cursor_of(samples->bytes, samples->size, false), file->header.name });
}
