#include "object/ranges.h"

#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)
#define RANGES_IN_A_STRETCH 2

static void sort_by_digit(const struct sm_range *from, struct sm_range *to, size_t count, unsigned shift)
{
	uint32_t places[DIGITS] = { 0 };
	uint32_t next = 0;

	for (size_t i = 0; i < count; i++)
		places[(from[i].start >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		next += places[digit];
		places[digit] = next - places[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
}

struct sm_error *sm_ranges_sort(struct sm_ranges *ranges)
{
	const struct sm_range *items = ranges->list.items;
	size_t count = ranges->list.count;
	uint64_t varying = 0;
	bool sorted = true;

	if (count >= SM_NONE)
		return sm_error_no_memory();
	for (size_t i = 1; i < count; i++) {
		varying |= items[i].start ^ items[0].start;
		sorted &= items[i - 1].start <= items[i].start;
	}
	if (sorted)
		return NULL;

	struct sm_range *spare = malloc(count * sizeof(*spare));
	SM_TRY_ALLOC(spare);
	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		struct sm_range *from = ranges->list.items;

		sort_by_digit(from, spare, count, shift);
		ranges->list.items = spare;
		spare = from;
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
	}
	ranges->list.capacity = count;
	free(spare);
	return NULL;
}

static uint64_t end_of(const struct sm_range *range)
{
	return range->start + range->size;
}

static struct sm_error *index_stretches(struct sm_ranges *ranges)
{
	const struct sm_range *items = ranges->list.items;
	size_t count = ranges->list.count, filled = 0;
	uint64_t extent = count ? items[count - 1].start - items[0].start : 0;
	unsigned bits = 0;

	while (extent >> bits > count / RANGES_IN_A_STRETCH + 1)
		bits++;

	size_t stretches = (extent >> bits) + 1;
	uint32_t *before = realloc(ranges->starting_before, (stretches + 1) * sizeof(*before));
	SM_TRY_ALLOC(before);
	for (uint32_t i = 0; i < count; i++)
		while (filled <= (items[i].start - items[0].start) >> bits)
			before[filled++] = i;
	before[stretches] = (uint32_t)count;
	ranges->starting_before = before;
	ranges->stretches = stretches;
	ranges->stretch_bits = bits;
	return NULL;
}

struct sm_error *sm_ranges_finish(struct sm_ranges *ranges)
{
	SM_TRY(sm_ranges_sort(ranges));
	SM_TRY(index_stretches(ranges));

	const struct sm_range *items = ranges->list.items;
	uint32_t *outer = realloc(ranges->outer, (ranges->list.count + 1) * sizeof(*outer));
	SM_TRY_ALLOC(outer);
	for (uint32_t i = 0; i < ranges->list.count; i++) {
		uint32_t earlier = i - 1;

		while (earlier != SM_NONE && end_of(&items[earlier]) <= end_of(&items[i]))
			earlier = outer[earlier];
		outer[i] = earlier;
	}
	ranges->outer = outer;
	return NULL;
}

static const struct sm_range *holder_from(const struct sm_ranges *ranges, uint32_t at, uint64_t address)
{
	while (at != SM_NONE && end_of(&ranges->list.items[at]) <= address)
		at = ranges->outer[at];
	return at == SM_NONE ? NULL : &ranges->list.items[at];
}

const struct sm_range *sm_ranges_find(const struct sm_ranges *ranges, uint64_t address)
{
	const struct sm_range *low = ranges->list.items;

	if (!ranges->outer || !ranges->list.count || address < low->start)
		return NULL;

	const uint32_t *before =
		&ranges->starting_before[SM_MIN((address - low->start) >> ranges->stretch_bits, ranges->stretches - 1)];
	size_t first = before[0] - !!before[0];

	low += first;
	/* With no branch to mispredict, and both candidates for the next step on their way from memory. */
	for (size_t left = before[1] - first; left > 1; left -= left / 2) {
		__builtin_prefetch(low + left / 4);
		__builtin_prefetch(low + left / 2 + left / 4);
		low += low[left / 2].start <= address ? left / 2 : 0;
	}
	return holder_from(ranges, (uint32_t)(low - ranges->list.items), address);
}

const struct sm_range *sm_ranges_next(const struct sm_ranges *ranges, const struct sm_range *found, uint64_t address)
{
	return holder_from(ranges, (uint32_t)(found - ranges->list.items) - 1, address);
}

void sm_ranges_clear(struct sm_ranges *ranges)
{
	sm_vec_clear(&ranges->list);
	free(ranges->outer);
	free(ranges->starting_before);
	*ranges = (struct sm_ranges){ 0 };
}
