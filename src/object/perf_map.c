#include "object/perf_map.h"

#include "base/file.h"
#include "object/listing.h"

struct sm_error *sm_perf_map_read(const char *path, struct sm_perf_map *map)
{
	SM_TRY(sm_file_read(path, &map->text));
	return sm_perf_map_parse(map);
}

struct sm_error *sm_perf_map_parse(struct sm_perf_map *map)
{
	size_t length, number = 0;

	for (char *line, *at = sm_listing_start(&map->text); (line = sm_listing_line(&map->text, &at, &length));) {
		uint64_t start, size;

		number++;
		if (sm_listing_hex(&line, &start) && sm_listing_hex(&line, &size) && *line)
			SM_TRY(sm_ranges_add(&map->ranges, start, SM_MAX(size, 1), (uint32_t)(line - map->text.data)));
		/* A last line with no end is still being written. */
		else if (length && at <= map->text.data + map->text.size && !map->bad_lines++)
			map->first_bad_line = number;
	}
	return sm_ranges_finish(&map->ranges);
}

bool sm_perf_map_range(const struct sm_perf_map *map, uint64_t address, size_t most, const struct sm_range **latest)
{
	const struct sm_range *range = *latest = sm_ranges_find(&map->ranges, address);

	for (; range && most; range = sm_ranges_next(&map->ranges, range, address), most--)
		if (range->value > (*latest)->value)
			*latest = range;
	return !range;
}

struct sm_symbol sm_perf_map_find(const struct sm_perf_map *map, uint64_t address)
{
	const struct sm_range *range;

	sm_perf_map_range(map, address, SIZE_MAX, &range);
	return range ? (struct sm_symbol){ map->text.data + range->value, range->start, range->size }
		     : (struct sm_symbol){ 0 };
}

void sm_perf_map_clear(struct sm_perf_map *map)
{
	sm_buf_clear(&map->text);
	sm_ranges_clear(&map->ranges);
}
