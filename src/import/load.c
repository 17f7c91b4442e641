#include "import/load.h"

#include <inttypes.h>

#include "import/perf/memory.h"
#include "import/quality.h"
#include "import/reader.h"
#include "model/merge.h"

extern const struct sm_reader sm_reader_perf_data, sm_reader_selfprofile, sm_reader_pprof, sm_reader_bpftrace,
	sm_reader_stack_blocks, sm_reader_perf_script, sm_reader_folded;

/* Those with a magic number come first, then the texts that are easiest to tell. */
static const struct sm_reader *const readers[] = {
	&sm_reader_perf_data,	 &sm_reader_selfprofile, &sm_reader_pprof,  &sm_reader_bpftrace,
	&sm_reader_stack_blocks, &sm_reader_perf_script, &sm_reader_folded,
};

static void sm_reading_clear(struct sm_reading *reading)
{
	sm_input_free(SM_TAKE(reading->input));
	sm_profile_free(SM_TAKE(reading->profile));
}

/* By its byte order mark, or by the zeros beside its first letters. NULL for any other input. */
static const char *wide_encoding(const struct sm_input *input)
{
	const uint8_t *head = (const uint8_t *)input->head;
	unsigned zeros = 0;

	if (input->head_size < 4)
		return NULL;
	if (!memcmp(head, "\xff\xfe\0\0", 4) || !memcmp(head, "\0\0\xfe\xff", 4))
		return "UTF-32";
	if (!memcmp(head, "\xff\xfe", 2) || !memcmp(head, "\xfe\xff", 2))
		return "UTF-16";
	for (size_t i = 0; i < 16 && input->head_size >= 16; i++)
		zeros |= (unsigned)!head[i] << i;
	return zeros == 0xaaaa ? "UTF-16LE" : zeros == 0x5555 ? "UTF-16BE" : NULL;
}

static struct sm_error *begin(const char *path, struct sm_reading *reading, const struct sm_reader **reader)
{
	SM_TRY(sm_input_open(path, &reading->input));
	SM_TRY(sm_profile_new(&reading->profile));

	const char *encoding = wide_encoding(reading->input);
	if (encoding)
		return sm_error_new(SM_ERROR_FORMAT,
				    "%s: byte 0: the text is in %s, and only UTF-8 is read; convert it with "
				    "'iconv -f %s -t UTF-8'",
				    reading->input->name, encoding, encoding);
	for (size_t i = 0; i < SM_COUNT(readers); i++) {
		*reader = readers[i];
		if ((*reader)->recognise(reading->input)) {
			reading->profile->format = (*reader)->name;
			return *reader != &sm_reader_perf_data && sm_load_needs_accesses(reading->opts)
				       ? sm_refuse_lack_of_accesses(reading->input->name)
				       : NULL;
		}
	}
	if (reading->input->is_directory)
		return sm_error_new(SM_ERROR_FORMAT,
				    "%s: a directory with neither a recording ('data') nor .mm_profdata files", path);
	return sm_error_new(SM_ERROR_FORMAT,
			    "%s: byte 0: not a format that can be read (perf.data, perf script text, folded stacks, "
			    "the stacks of bpftrace, bcc or DTrace, pprof, .mm_profdata)",
			    reading->input->name);
}

static struct sm_error *load_one(const char *path, struct sm_reading *reading)
{
	const struct sm_reader *reader = NULL;

	sm_reading_clear(reading);
	SM_TRY(begin(path, reading, &reader));
	if (reading->opts->by_branch && reader != &sm_reader_perf_data)
		return sm_error_new(SM_ERROR_USAGE,
				    "%s: only a perf.data has the branch records that --by branch needs",
				    reading->input->name);
	SM_TRY(reader->load(reading));
	return sm_error_prefix(sm_profile_finish(reading->profile), "%s", reading->input->name);
}

static struct sm_error *load_several(const char *const *paths, size_t count, struct sm_reading *reading,
				     struct sm_profile **sum)
{
	SM_TRY(sm_profile_new(sum));
	for (size_t i = 0; i < count; i++) {
		SM_TRY(load_one(paths[i], reading));
		SM_TRY(sm_error_prefix(sm_profile_merge(*sum, reading->profile, reading->input->name, i, count), "%s",
				       reading->input->name));
	}
	return sm_profile_finish(*sum);
}

struct sm_error *sm_load(const char *const *paths, size_t count, const struct sm_load_opts *opts,
			 struct sm_profile **out)
{
	SM_SCOPED(sm_reading) reading = { .opts = opts };
	SM_AUTO(sm_profile) *profile = NULL;

	if (count == 1) {
		SM_TRY(load_one(paths[0], &reading));
		profile = SM_TAKE(reading.profile);
	} else {
		SM_TRY(load_several(paths, count, &reading, &profile));
	}
	if (reading.columns_used < opts->columns.count)
		return sm_error_new(SM_ERROR_USAGE,
				    "--columns gives %zu names, but the input has %zu columns of folded stacks",
				    opts->columns.count, reading.columns_used);
	sm_tree_seal(profile->tree);
	SM_TRY(sm_quality_check(profile, opts, reading.filtered_out));
	*out = SM_TAKE(profile);
	return NULL;
}

struct sm_error *sm_walk(const char *path, const struct sm_load_opts *opts, struct sm_sample_visitor visitor,
			 struct sm_warnings *warnings)
{
	SM_SCOPED(sm_reading) reading = { .opts = opts };
	const struct sm_reader *reader = NULL;

	SM_TRY(begin(path, &reading, &reader));
	if (!reader->walk)
		return sm_error_new(SM_ERROR_USAGE, "%s: %s input has no single samples; use 'stackmeter report'",
				    reading.input->name, reader->name);
	SM_TRY(reader->walk(&reading, visitor));
	sm_vec_each (text, &reading.profile->warnings.texts)
		SM_TRY(sm_warn(warnings, "%s", *text));
	return NULL;
}
