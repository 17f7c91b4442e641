#include <stackmeter/sum.h>
#include <stdio.h>

#include "base/file.h"
#include "import/load.h"
#include "unit.h"

SM_DEFINE_AUTO(sm_sum)

#define LIST(type, ...) ((const type[]){ __VA_ARGS__ })
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* cycles has 100 in main;work and 10 in main, and its sample in main followed one that has no row. */
static const struct sm_sum_table two_rows = {
	.size = sizeof(two_rows),
	.name = "host",
	.description =
		"{\"version\": 1, \"duration_ns\": 600, \"events\": [{\"name\": \"cycles\", \"weight\": \"delta\", "
		"\"has_counted\": true, \"counted\": 120}]}",
	.names = NAMES("main", "work"),
	.modules = NAMES("/bin/app"),
	.frame_count = 3,
	.frame_names = LIST(uint32_t, 0, 1, 0),
	.frame_modules = LIST(uint32_t, 0, 0, 0),
	.frame_flags = LIST(uint8_t, 0, 0, 0),
	.row_count = 2,
	.row_depths = LIST(uint32_t, 2, 1),
	.row_events = LIST(uint32_t, 0, 0),
	.row_values = LIST(uint64_t, 100, 10),
	.row_samples = LIST(uint64_t, 4, 1),
	.transition_count = 1,
	.transition_rows = LIST(uint32_t, 1),
	.transition_sources = LIST(uint32_t, 2),
	.transition_counts = LIST(uint64_t, 1),
};

static void add_in_blocks(struct sm_sum *sum, const uint64_t *blocks, size_t count)
{
	struct sm_sum_table table = two_rows;

	for (size_t i = 0; i < count; i++) {
		table.block = blocks[i];
		assert_ok(sm_sum_add_table(sum, &table));
	}
}

/* Writes @sum, and adds the file to @into, if any, before it loads it. */
static struct sm_profile *written(struct sm_sum *sum, struct sm_sum *into)
{
	SM_AUTO_CLOSE int fd = -1;
	struct sm_profile *profile;
	char path[32];

	assert_ok(sm_file_temporary(&fd));
	assert_ok(sm_sum_write(sum, fd));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (into)
		assert_ok(sm_sum_add_file(into, path));
	assert_ok(sm_load(NAMES(path), 1, &(struct sm_load_opts){ 0 }, &profile));
	return profile;
}

static uint64_t value_of(const struct sm_profile *profile, const char *function, uint32_t slice)
{
	uint64_t value = 0;

	sm_vec_each (cell, &profile->cells) {
		const struct sm_frame *frame = sm_profile_frame(profile, sm_tree_frame(profile->tree, cell->node));

		if (cell->slice == slice && !strcmp(sm_profile_string(profile, frame->name), function))
			value += cell->value;
	}
	return value;
}

UNIT_TEST(sums_of_sums_keep_their_blocks_and_transitions)
{
	SM_AUTO(sm_sum) *part = NULL;
	SM_AUTO(sm_sum) *whole = NULL;

	assert_ok(sm_sum_new(&part));
	assert_ok(sm_sum_new(&whole));
	add_in_blocks(part, LIST(uint64_t, 3, 1), 2);
	sm_profile_free(written(part, NULL));
	add_in_blocks(part, LIST(uint64_t, 3), 1);
	add_in_blocks(whole, LIST(uint64_t, 1, 1), 2);
	sm_profile_free(written(part, whole));

	SM_AUTO(sm_profile) *profile = written(whole, NULL);
	assert_int_equal(profile->slices, 3);
	assert_int_equal(value_of(profile, "work", 0), 300);
	assert_int_equal(value_of(profile, "work", 1), 0);
	assert_int_equal(value_of(profile, "work", 2), 200);
	assert_int_equal(value_of(profile, "main", 2), 20);
	assert_int_equal(profile->events.items[0].samples, 25);
	assert_int_equal(profile->events.items[0].counted.value, 600);
	assert_int_equal(profile->transitions.count, 1);
	assert_int_equal(profile->transitions.items[0].count, 5);
}

UNIT_TEST(a_mean_is_rounded_once)
{
	SM_AUTO(sm_sum) *sum = NULL;

	assert_ok(sm_sum_new(&sum));
	add_in_blocks(sum, LIST(uint64_t, 0, 0), 2);
	assert_ok(sm_sum_divide(sum, 3));

	SM_AUTO(sm_profile) *profile = written(sum, NULL);
	assert_int_equal(profile->events.items[0].decimals, 3);
	assert_int_equal(value_of(profile, "work", 0), 66667);
	assert_int_equal(profile->duration_ns, 400);
	assert_int_equal(profile->slices, 0);
	assert_false(profile->events.items[0].has_counted);
	assert_error(sm_sum_divide(sum, 0), "no mean of 0");
}

UNIT_TEST(one_name_in_two_modules_is_two_frames)
{
	SM_AUTO(sm_sum) *sum = NULL;
	struct sm_sum_table table = two_rows;

	table.modules = NAMES("/bin/app", "/lib/other");
	table.frame_modules = LIST(uint32_t, 0, 0, 1);
	table.transition_count = 0;
	assert_ok(sm_sum_new(&sum));
	assert_ok(sm_sum_add_table(sum, &table));

	SM_AUTO(sm_profile) *profile = written(sum, NULL);
	assert_int_equal(sm_intern_count(&profile->frames), 3);
}

#define assert_refused(field, value, text)                         \
	do {                                                       \
		SM_AUTO(sm_sum) *sum = NULL;                       \
		struct sm_sum_table table = two_rows;              \
		table.field = value;                               \
		assert_ok(sm_sum_new(&sum));                       \
		assert_error(sm_sum_add_table(sum, &table), text); \
	} while (0)

UNIT_TEST(a_table_that_points_outside_itself_is_refused)
{
	assert_refused(frame_names, LIST(uint32_t, 0, 2, 0), "host: it has no name 2");
	assert_refused(modules, NULL, "no module 0");
	assert_refused(row_depths, LIST(uint32_t, 2, 2), "no frame 3");
	assert_refused(threads, NAMES("app"), "one longer");
	assert_refused(row_events, LIST(uint32_t, 0, 1), "no event 1");
	assert_refused(transition_rows, LIST(uint32_t, 2), "no row 2");
	assert_refused(block, SM_SUM_BLOCKS + 1, "above 48");
	assert_refused(description, "[", "damaged");
	assert_refused(row_values, LIST(uint64_t, UINT64_MAX, 1), "more than 64 bits");
}

UNIT_SUITE("sum", cmocka_unit_test(sums_of_sums_keep_their_blocks_and_transitions),
	   cmocka_unit_test(a_mean_is_rounded_once), cmocka_unit_test(one_name_in_two_modules_is_two_frames),
	   cmocka_unit_test(a_table_that_points_outside_itself_is_refused))
