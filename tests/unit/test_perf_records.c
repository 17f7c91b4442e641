/* Records laid out as linux/perf_event.h says. */
#include "unit.h"

#include "perfdata/file.h"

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
	assert_ok(sm_perf_add_event(file, &wide, "cycles", &event));
	assert_ok(sm_perf_add_event(file, &narrow, "dummy", &event));
	assert_ok(sm_map_put(&file->event_of_id, 77, event));
	sm_perf_stamp(file, &record, &stamp);
	assert_int_equal(stamp.time, 1234);
}

UNIT_SUITE("perf_records", cmocka_unit_test(a_trailer_may_be_shorter_than_that_of_the_first_event))
