/* Tallies against plain sums. */
#include "unit.h"

#include "model/profile.h"

enum { NODES = 5, SAMPLES = 3000, MOST_SLICES = SM_MAX_BLOCKS * SM_FINEST_SLICES };

struct timed {
	sm_node_id node;
	uint64_t time, value;
};

static struct sm_profile *adopted(struct sm_tally *tallies, size_t count)
{
	struct sm_profile *profile;

	assert_ok(sm_profile_new(&profile));
	assert_ok(sm_profile_adopt(profile, tallies, count));
	for (size_t i = 0; i < count; i++)
		sm_tally_clear(&tallies[i]);
	return profile;
}

/* Deals @samples out among @count tallies, then checks that each lies in the slice that holds its time. */
static uint64_t checked_slice_ns(const struct timed *samples, size_t count, bool for_timeline, bool backwards)
{
	struct sm_tally tallies[3] = { sm_tally_empty(for_timeline), sm_tally_empty(for_timeline),
				       sm_tally_empty(for_timeline) };
	static uint64_t balance[NODES][MOST_SLICES], zeros[NODES][MOST_SLICES];
	uint64_t first = UINT64_MAX, last = 0, sample_count = 0;

	for (size_t i = 0; i < SAMPLES; i++) {
		const struct timed *sample = &samples[backwards ? SAMPLES - 1 - i : i];

		assert_ok(sm_tally_add_at(&tallies[i * count / SAMPLES],
					  (struct sm_cell){ sample->node, .samples = 1, .value = sample->value },
					  sample->time));
		first = SM_MIN(first, sample->time);
		last = SM_MAX(last, sample->time);
	}

	SM_AUTO(sm_profile) *profile = adopted(tallies, count);
	uint32_t blocks = (profile->slices + profile->slices_per_block - 1) / profile->slices_per_block;
	assert_in_range(blocks, SM_MAX_BLOCKS / 2 + 1, SM_MAX_BLOCKS);
	assert_int_equal(profile->duration_ns, last - first);
	for (size_t i = 0; i < SAMPLES; i++)
		balance[samples[i].node][(samples[i].time - profile->start_time) / profile->slice_ns] +=
			samples[i].value;
	sm_vec_each (cell, &profile->cells) {
		balance[cell->node][cell->slice] -= cell->value;
		sample_count += cell->samples;
	}
	assert_memory_equal(balance, zeros, sizeof(balance));
	assert_int_equal(sample_count, SAMPLES);
	return profile->slice_ns;
}

UNIT_TEST(slices_do_not_depend_on_the_order_or_the_number_of_threads)
{
	struct timed samples[SAMPLES];

	for (unsigned round = 0, seed = 1; round < 40; round++) {
		/* From nanoseconds to minutes apart, on clocks up to the time of day. */
		uint64_t time = (uint64_t)rand_r(&seed) << round % 31, longest_gap = 2ULL << round;

		for (size_t i = 0; i < SAMPLES; i++) {
			time += (uint64_t)rand_r(&seed) * 1021 % longest_gap;
			samples[i] = (struct timed){ (sm_node_id)rand_r(&seed) % NODES, time, (uint64_t)rand_r(&seed) };
		}

		uint64_t block_ns = checked_slice_ns(samples, 1, false, false);
		assert_int_equal(checked_slice_ns(samples, 3, false, true), block_ns);
		assert_int_equal(checked_slice_ns(samples, 2, true, false), SM_MAX(block_ns / SM_FINEST_SLICES, 1));
	}
}

UNIT_TEST(repeats_take_no_more_room)
{
	enum { KEYS = 100000, ROUNDS = 12 }; /* more than the table of recent keys holds */
	struct sm_tally tally = sm_tally_empty(false);
	SM_AUTO_FREE uint64_t *sums = calloc(KEYS, sizeof(*sums));

	for (uint32_t i = 0; i < KEYS * ROUNDS; i++)
		assert_ok(sm_tally_add(&tally, (struct sm_cell){ i % KEYS, .samples = 1, .value = i % KEYS }));

	SM_AUTO(sm_profile) *profile = adopted(&tally, 1);
	assert_in_range(profile->cells.count, KEYS, 3 * KEYS);
	assert_int_equal(profile->slices, 0);
	sm_vec_each (cell, &profile->cells)
		sums[cell->node] += cell->value;
	for (uint64_t key = 0; key < KEYS; key++)
		assert_int_equal(sums[key], key * ROUNDS);
}

UNIT_TEST(a_sum_past_64_bits_is_refused_and_does_not_wrap)
{
	struct sm_tally tally = sm_tally_empty(false);
	uint32_t event;

	for (int i = 0; i < 2; i++)
		assert_ok(sm_tally_add(&tally, (struct sm_cell){ .samples = 1, .value = 1ULL << 63 }));

	SM_AUTO(sm_profile) *profile = adopted(&tally, 1);
	assert_ok(sm_profile_add_event(profile, (struct sm_event){ .name = "cycles" }, &event));
	assert_error(sm_profile_finish(profile), "cycles add up to more than 64 bits");
}

UNIT_TEST(transitions_add_up_by_both_ends)
{
	struct sm_tally tally = sm_tally_empty(false);
	uint64_t counts[2][2] = { 0 };

	for (uint32_t i = 0; i < 1000; i++)
		assert_ok(sm_tally_add_transition(&tally, (struct sm_transition){ i % 2, i % 10 == 0, .count = 2 }));

	SM_AUTO(sm_profile) *profile = adopted(&tally, 1);
	assert_int_equal(profile->transitions.count, 3);
	sm_vec_each (transition, &profile->transitions)
		counts[transition->node][transition->from_node] += transition->count;
	assert_memory_equal(counts, ((uint64_t[2][2]){ { 800, 200 }, { 1000, 0 } }), sizeof(counts));
}

UNIT_SUITE("tally", cmocka_unit_test(slices_do_not_depend_on_the_order_or_the_number_of_threads),
	   cmocka_unit_test(repeats_take_no_more_room),
	   cmocka_unit_test(a_sum_past_64_bits_is_refused_and_does_not_wrap),
	   cmocka_unit_test(transitions_add_up_by_both_ends))
