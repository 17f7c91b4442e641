/* Waits of known places and lengths, of which only some have a stack. */
#include "unit.h"

#include <math.h>

#include "stream/waits.h"

enum { PLACES = 3, UNKNOWN = PLACES, TID = 7, MS = 1000000 };

struct sums {
	uint64_t blocked[PLACES + 1], ready;
};

static struct sm_error *add(void *context, const struct sm_wait *wait)
{
	struct sums *sums = context;

	*(wait->kind == SM_READY ? &sums->ready : &sums->blocked[wait->stack ? wait->stack->data[0] : UNKNOWN]) +=
		wait->length;
	return NULL;
}

static struct sm_perf_stamp *at(struct sm_perf_stamp *stamp, uint64_t time)
{
	*stamp = (struct sm_perf_stamp){ TID, TID, 0, time };
	return stamp;
}
#define AT(time) at(&(struct sm_perf_stamp){ 0 }, time)

/* A look comes about every millisecond, and finds whichever wait is under way. */
static struct sums simulate(uint64_t seed, struct sums *truth, uint64_t *grain)
{
	static const uint64_t lengths[PLACES] = { 40000, 60000, 3 * MS };
	struct sums found = { 0 };
	SM_SCOPED(sm_waits) waits = sm_waits_into(add, &found);
	uint64_t time = MS, look = time;

	for (int i = 0; i < 20000; i++) {
		char place = (char)(i % 100 == 0 ? 2 : sm_hash_u64(++seed) % 3 == 0);
		uint64_t length = lengths[(int)place] / 2 + sm_hash_u64(++seed) % lengths[(int)place];

		assert_ok(sm_waits_leave(&waits, AT(time), SM_BLOCKED));
		for (; look < time + length; look += MS / 2 + sm_hash_u64(++seed) % MS)
			if (look >= time)
				assert_ok(sm_waits_stack_within(&waits, AT(look), look, &place, 1));
		truth->blocked[(int)place] += length;
		assert_ok(sm_waits_enter(&waits, TID, time += length));
		time += 10000;
	}
	assert_ok(sm_waits_finish(&waits, time));
	*grain = sm_waits_grain(&waits);
	return found;
}

UNIT_TEST(the_total_is_exact_and_intervals_hold_each_place)
{
	enum { RUNS = 100 };
	unsigned held = 0;

	for (uint64_t run = 0; run < RUNS; run++) {
		struct sums truth = { 0 };
		uint64_t grain, missing = 0;
		struct sums found = simulate(run << 32, &truth, &grain);

		for (int place = 0; place <= PLACES; place++)
			missing += truth.blocked[place] - found.blocked[place];
		assert_int_equal(missing, 0);
		assert_in_range(found.blocked[2], truth.blocked[2] * 99 / 100, truth.blocked[2] * 101 / 100);
		assert_in_range(found.blocked[1], truth.blocked[1] * 80 / 100, truth.blocked[1] * 120 / 100);
		held += fabs((double)found.blocked[1] - (double)truth.blocked[1]) <
			1.96 * sqrt((double)grain * (double)found.blocked[1]);
	}
	assert_in_range(held, 90, RUNS);
}

UNIT_TEST(a_stack_that_outlasted_its_wait_is_not_believed)
{
	struct sums found = { 0 };
	SM_SCOPED(sm_waits) waits = sm_waits_into(add, &found);

	assert_ok(sm_waits_leave(&waits, AT(100), SM_BLOCKED));
	assert_ok(sm_waits_stack_within(&waits, AT(150), 210, "\1", 1));
	assert_ok(sm_waits_enter(&waits, TID, 200));
	assert_ok(sm_waits_finish(&waits, 300));
	assert_memory_equal(&found, &(struct sums){ .blocked[UNKNOWN] = 100 }, sizeof(found));
}

UNIT_TEST(a_wait_that_is_handed_on_in_parts_counts_once)
{
	struct sums found = { 0 };
	SM_SCOPED(sm_waits) waits = sm_waits_into(add, &found);

	assert_ok(sm_waits_change(&waits, AT(MS), SM_THREAD_STARTS));
	assert_ok(sm_waits_enter(&waits, TID, 3 * MS));
	assert_ok(sm_waits_stack_ahead(&waits, AT(4 * MS), "\1", 1));
	assert_ok(sm_waits_leave(&waits, AT(4 * MS), SM_BLOCKED));
	assert_ok(sm_waits_settle(&waits, 50 * MS, 10 * MS));
	assert_int_equal(found.blocked[1], 46 * MS);
	assert_ok(sm_waits_finish(&waits, 60 * MS));
	assert_int_equal(found.blocked[1], 56 * MS);
	assert_int_equal(found.ready, 2 * MS);
}

UNIT_SUITE("waits", cmocka_unit_test(the_total_is_exact_and_intervals_hold_each_place),
	   cmocka_unit_test(a_stack_that_outlasted_its_wait_is_not_believed),
	   cmocka_unit_test(a_wait_that_is_handed_on_in_parts_counts_once))
