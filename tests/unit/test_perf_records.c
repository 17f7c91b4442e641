/* Records laid out as linux/perf_event.h says. */
#include "unit.h"

#include "perfdata/file.h"
#include "perfdata/sideband.h"

UNIT_TEST(a_trailer_may_be_shorter_than_that_of_the_first_event)
{
	SM_AUTO(sm_perf_file) *file = calloc(1, sizeof(*file));
	struct perf_event_attr narrow = { .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER,
					  .sample_id_all = 1 };
	struct perf_event_attr wide = narrow;
	const uint64_t body[] = { 1234, 77 };
	struct sm_perf_record record = { .type = PERF_RECORD_SWITCH, .body = sm_cursor_of(body, sizeof(body), false) };
	struct sm_perf_stamp stamp;
	uint32_t event;

	wide.sample_type |= PERF_SAMPLE_CPU;
	assert_ok(sm_perf_add_event(&file->header, &wide, "cycles", &event));
	assert_ok(sm_perf_add_event(&file->header, &narrow, "dummy", &event));
	assert_ok(sm_map_put(&file->header.event_of_id, 77, event));
	sm_perf_stamp(&file->header, &record, &stamp);
	assert_int_equal(stamp.time, 1234);
}

UNIT_TEST(the_period_follows_an_address)
{
	uint64_t fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;

	assert_int_equal(sm_perf_sample_offset(fields, PERF_SAMPLE_ADDR), 16);
	assert_int_equal(sm_perf_sample_offset(fields, PERF_SAMPLE_PERIOD), 32);
	assert_int_equal(sm_perf_sample_offset(fields | PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_READ), 48);
}

UNIT_TEST(a_mapping_is_decoded_whole_or_refused)
{
	const struct {
		uint32_t pid, tid;
		uint64_t start, size, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[8];
	} body = { 7, 8, 0x1000, 0x2000, 0x3000, 1, 2, 55, 66, 5, 2, "/bin/sh" };
	struct sm_perf_record record = { .type = PERF_RECORD_MMAP2, .body = sm_cursor_of(&body, sizeof(body), false) };
	struct sm_perf_mmap mmap;

	assert_true(sm_perf_decode_mmap(&record, &mmap));
	assert_true(mmap.pid == 7 && mmap.tid == 8 && mmap.inode == 55 && mmap.generation == 66);
	assert_true(mmap.start == 0x1000 && mmap.size == 0x2000 && mmap.file_offset == 0x3000);
	assert_string_equal(mmap.path, "/bin/sh");
	for (size_t size = 0; size < sizeof(body); size++) {
		record.body = sm_cursor_of(&body, size, false);
		assert_false(sm_perf_decode_mmap(&record, &mmap));
	}
}

UNIT_SUITE("perf_records", cmocka_unit_test(a_trailer_may_be_shorter_than_that_of_the_first_event),
	   cmocka_unit_test(the_period_follows_an_address), cmocka_unit_test(a_mapping_is_decoded_whole_or_refused))
