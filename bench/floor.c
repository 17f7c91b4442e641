/* The least that any reader must do: map a perf.data and hash each of its records. */
#include <stdio.h>

#include "base/hash.h"
#include "perfdata/file.h"

static struct sm_error *hash_records(const char *path, uint64_t *sum)
{
	SM_AUTO(sm_input) *input = NULL;
	SM_AUTO(sm_perf_file) *file = NULL;
	SM_SCOPED(sm_warnings) warnings = { 0 };

	SM_TRY(sm_input_open(path, &input));
	SM_TRY(sm_perf_open(input, &warnings, &file));
	sm_vec_each (segment, &file->segments)
		for (struct sm_perf_record record; sm_perf_next_record(&segment->records, &record);)
			*sum += sm_hash_bytes(record.body.at, sm_cursor_left(&record.body));
	return NULL;
}

int main(int argc, char **argv)
{
	uint64_t sum = 0;
	SM_AUTO(sm_error) *error = hash_records(argc > 1 ? argv[1] : "perf.data", &sum);

	if (error)
		fprintf(stderr, "%s\n", sm_error_message(error));
	else
		printf("%016llx\n", (unsigned long long)sum);
	return !!error;
}
