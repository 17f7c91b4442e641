#include "pt/history.h"
#include "unit.h"

static void add(struct sm_pt_history *history, enum sm_pt_kind kind, uint64_t start, uint64_t from, uint64_t to)
{
	struct sm_pt_edge edge = { .start = start, .from = from, .to = to, .kind = kind };

	edge.size = kind == SM_PT_INTERRUPT ? 0 : 5;
	assert_ok(sm_pt_history_add(history, &edge, 1));
}

UNIT_TEST(a_retpoline_leaves_no_frame)
{
	SM_SCOPED(sm_pt_history) history = { 0 };
	uint64_t callers[4];

	assert_ok(sm_pt_history_reserve(&history, 0));
	add(&history, SM_PT_CALL, 0x100, 0x110, 0x200);
	add(&history, SM_PT_CALL, 0x200, 0x200, 0x210);
	add(&history, SM_PT_RETURN, 0x210, 0x214, 0x300);
	assert_int_equal(sm_pt_history_callers(&history, 0, callers, 4), 1);
	assert_int_equal(callers[0], 0x115);
}

UNIT_TEST(a_handler_that_runs_the_sampled_code_is_trimmed)
{
	SM_SCOPED(sm_pt_history) history = { 0 };
	uint64_t callers[4];
	size_t ago;

	assert_ok(sm_pt_history_reserve(&history, 0));
	add(&history, SM_PT_CALL, 0x100, 0x110, 0x200);
	add(&history, SM_PT_INTERRUPT, 0x200, 0x208, 0x900);
	add(&history, SM_PT_CALL, 0x900, 0x910, 0x200);
	add(&history, SM_PT_RETURN, 0x200, 0x220, 0x915);
	assert_true(sm_pt_history_find(&history, 0x208, &ago));
	assert_int_equal(sm_pt_history_callers(&history, ago, callers, 4), 1);
	assert_int_equal(callers[0], 0x115);
	assert_false(sm_pt_history_find(&history, 0x500, &ago));
}

UNIT_TEST(calls_that_never_return_keep_the_newest_frames_in_bounded_memory)
{
	SM_SCOPED(sm_pt_history) history = { 0 };
	uint64_t callers[2];

	assert_ok(sm_pt_history_reserve(&history, 0));
	for (uint64_t i = 1; i <= 100000; i++)
		add(&history, SM_PT_CALL, i * 16, i * 16, i * 16 + 16);
	assert_int_equal(sm_pt_history_callers(&history, 0, callers, 2), 2);
	assert_int_equal(callers[1], 99999 * 16 + 5);
	assert_in_range(history.stack.capacity, 1, 16384);
}

#ifdef SM_HAVE_LIBIPT
#include <intel-pt.h>

#include "pt/spans.h"

#define ECHO "../shared/intel-pt/real/echo/"

static const char *name_of(const struct pt_packet *packet)
{
	static const char *const names[ppt_ptw + 1] = {
		[ppt_psb] = "PSB",    [ppt_psbend] = "PSBEND",	 [ppt_fup] = "FUP",	    [ppt_tip] = "TIP",
		[ppt_tnt_8] = "TNT",  [ppt_tip_pge] = "TIP.PGE", [ppt_tip_pgd] = "TIP.PGD", [ppt_pip] = "PIP",
		[ppt_tnt_64] = "TNT", [ppt_cbr] = "CBR",	 [ppt_tsc] = "TSC",	    [ppt_tma] = "TMA",
		[ppt_mtc] = "MTC",
	};

	if (packet->type == ppt_mode)
		return packet->payload.mode.leaf == pt_mol_exec ? "MODE.Exec" : "MODE.TSX";
	return names[packet->type] ? names[packet->type] : "";
}

static unsigned long count_in_span(const struct sm_pt_span *span, const char *name)
{
	struct pt_config config = { sizeof(config), (uint8_t *)span->bytes, (uint8_t *)span->bytes + span->size };
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	struct pt_packet packet;
	unsigned long count = 0;
	int status = pt_pkt_sync_set(decoder, 0);

	while (status >= 0 && (status = pt_pkt_next(decoder, &packet, sizeof(packet))) >= 0)
		count += !strcmp(name_of(&packet), name);
	pt_pkt_free_decoder(decoder);
	assert_int_equal(status, -pte_eos);
	return count;
}

static unsigned long count_packets(const struct sm_pt_container *container, const char *name)
{
	unsigned long count = 0;

	sm_vec_each (buffer, &container->buffers) {
		SM_SCOPED(sm_pt_spans) spans = { container, buffer };

		for (struct sm_pt_span span = { 0 }; span.ending != SM_PT_BUFFER_ENDS;) {
			assert_ok(sm_pt_spans_next(&spans, &span));
			count += span.synced ? count_in_span(&span, name) : 0;
		}
	}
	return count;
}

UNIT_TEST(a_real_recording_has_the_packets_that_perf_counts)
{
	if (access(ECHO "packets.txt", R_OK)) {
		print_message("needs the reference data in " ECHO "\n");
		skip();
	}

	SM_SCOPED(sm_warnings) warnings = { 0 };
	SM_SCOPED(sm_buf) expected = { 0 };
	SM_AUTO(sm_input) *input = NULL;
	SM_AUTO(sm_perf_file) *file = NULL;
	SM_SCOPED(sm_pt_container) container = { 0 };
	size_t kinds = 0;
	char *rest;

	assert_ok(sm_file_read(ECHO "packets.txt", &expected));
	assert_ok(sm_input_open(ECHO "perf.data", &input));
	assert_ok(sm_perf_open(input, &warnings, &file));
	assert_ok(sm_pt_container_scan(file, &container));
	for (char *name = strtok_r(expected.data, " \n", &rest); name; name = strtok_r(NULL, " \n", &rest), kinds++)
		assert_int_equal(count_packets(&container, name), strtoul(strtok_r(NULL, " \n", &rest), NULL, 10));
	assert_int_equal(kinds, 14);
}
#else
UNIT_TEST(a_real_recording_has_the_packets_that_perf_counts)
{
	print_message("needs libipt\n");
	skip();
}
#endif

UNIT_SUITE("pt", cmocka_unit_test(a_retpoline_leaves_no_frame),
	   cmocka_unit_test(a_handler_that_runs_the_sampled_code_is_trimmed),
	   cmocka_unit_test(calls_that_never_return_keep_the_newest_frames_in_bounded_memory),
	   cmocka_unit_test(a_real_recording_has_the_packets_that_perf_counts))
