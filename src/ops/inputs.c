#include "ops/inputs.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/number.h"

struct sm_error *sm_filter_parse_ids(sm_id_ranges *ranges, const char *text)
{
	for (;; text++) {
		struct sm_id_range range;

		if (!isdigit((uint8_t)*text))
			return sm_error_new(SM_ERROR_USAGE, "expected a number at '%s'; write a list such as 1,4-7",
					    text);
		if (!sm_number_range(&text, &range.first, &range.last) || (*text && *text != ','))
			return sm_error_new(SM_ERROR_USAGE, "write a list such as 1,4-7");
		SM_TRY(sm_vec_push(ranges, range));
		if (!*text)
			return NULL;
	}
}

/* Reads seconds without a detour through floating point. */
static bool parse_seconds(const char **text, uint64_t *nanoseconds)
{
	uint64_t unit = 1000000000;
	char *end;

	if (!isdigit((uint8_t) * *text))
		return true;
	if (__builtin_mul_overflow(strtoull(*text, &end, 10), unit, nanoseconds))
		return false;
	for (end += *end == '.'; isdigit((uint8_t)*end); end++)
		*nanoseconds += (uint64_t)(*end - '0') * (unit /= 10);
	*text = end;
	return true;
}

struct sm_error *sm_filter_parse_time(void *field, const char *text)
{
	struct sm_filter *filter = field;

	filter->by_time = true;
	filter->from_time = 0;
	filter->to_time = UINT64_MAX;
	if (!parse_seconds(&text, &filter->from_time) || *text++ != ',' || !parse_seconds(&text, &filter->to_time) ||
	    *text)
		return sm_error_new(
			SM_ERROR_USAGE,
			"write START,STOP in seconds as 'stackmeter script' prints them; either may be left out");
	if (filter->from_time > filter->to_time)
		return sm_error_new(SM_ERROR_USAGE, "the start is after the stop");
	return NULL;
}

void sm_load_for_view(struct sm_load_opts *load, enum sm_by by)
{
	load->by_cpu = by == SM_BY_CPU;
	load->by_branch = by == SM_BY_BRANCH;
	load->data_rows = sm_by_data_rows(by);
	if ((by == SM_BY_LINE || by == SM_BY_CACHELINE) && load->detail < SM_DETAIL_LINE)
		load->detail = SM_DETAIL_LINE;
}

struct sm_error *sm_refuse_overwrite(const char *output, const sm_names *inputs)
{
	struct stat target, source;

	if (!output || stat(output, &target) || !S_ISREG(target.st_mode))
		return NULL;
	sm_vec_each (input, inputs)
		if (!stat(*input, &source) && source.st_dev == target.st_dev && source.st_ino == target.st_ino)
			return sm_error_new(SM_ERROR_USAGE, "%s is an input, and would be lost; give -o another name",
					    output);
	return NULL;
}
