#include "api/boundary.h"
#include "api/sum_table.h"
#include "api/wording.h"
#include "base/output.h"
#include "import/load.h"
#include "model/merge.h"
#include "pprof/encode.h"
#include "pprof/notes.h"

struct sm_sum {
	struct sm_profile *profile;
	size_t parts;
	size_t distinct; /* cells and transitions that the last compact() left */
};

SM_DEFINE_AUTO(sm_sum)

struct sm_error *sm_sum_new(struct sm_sum **out)
{
	SM_AUTO(sm_sum) *sum = calloc(1, sizeof(*sum));

	SM_TRY_ALLOC(sum);
	SM_TRY(sm_profile_new(&sum->profile));
	*out = SM_TAKE(sum);
	return NULL;
}

static struct sm_error *compact(struct sm_sum *sum)
{
	struct sm_profile *profile = sum->profile;

	SM_TRY(sm_cells_merge_repeats(profile->cells.items, &profile->cells.count));
	SM_TRY(sm_transitions_merge_repeats(profile->transitions.items, &profile->transitions.count));
	sum->distinct = profile->cells.count + profile->transitions.count;
	return sm_profile_finish(profile);
}

static struct sm_error *add(struct sm_sum *sum, struct sm_profile *part, const char *name)
{
	struct sm_profile *profile = sum->profile;

	/* A sum holds only call paths: these tables could not be grouped or divided with them. */
	sm_table_clear(&part->extra);
	sm_table_clear(&part->artifacts);
	SM_TRY(sm_error_prefix(sm_profile_merge(profile, part, name, sum->parts++, SM_KEEP_BLOCKS), "%s", name));

	/* The parts do not follow each other in time, so the first one's start is not that of all. */
	if (profile->origin.wall_time_ns != part->origin.wall_time_ns)
		profile->origin.wall_time_ns = 0;
	return profile->cells.count + profile->transitions.count > 2 * sum->distinct ? compact(sum) : NULL;
}

struct sm_error *sm_sum_add_table(struct sm_sum *sum, const struct sm_sum_table *given)
{
	SM_API_LOCALE;
	SM_AUTO(sm_profile) *part = NULL;
	struct sm_sum_table table = { 0 };

	SM_TRY(sm_api_options(&table, sizeof(table), given));
	table.name = table.name ?: "a table";
	SM_TRY(sm_profile_new(&part));
	SM_TRY(sm_error_prefix(sm_sum_table_read(&table, part), "%s", table.name));
	return add(sum, part, table.name);
}

struct sm_error *sm_sum_add_file(struct sm_sum *sum, const char *path)
{
	SM_API_LOCALE;
	SM_AUTO(sm_profile) *part = NULL;

	SM_API_TRY(sm_load(&path, 1, &(struct sm_load_opts){ 0 }, &part));
	return add(sum, part, path);
}

struct sm_error *sm_sum_divide(struct sm_sum *sum, uint64_t count)
{
	enum { MORE_DECIMALS = 3, FACTOR = 1000 };
	struct sm_profile *profile = sum->profile;

	if (count <= 1)
		return count ? NULL : sm_error_new(SM_ERROR_USAGE, "there is no mean of 0 profiles");
	SM_TRY(compact(sum)); /* so that each value is rounded once */
	sm_vec_each (event, &profile->events) {
		if ((unsigned __int128)event->total * FACTOR / count > INT64_MAX ||
		    event->decimals + MORE_DECIMALS > SM_PPROF_MAX_DECIMALS)
			return sm_error_new(SM_ERROR_LIMIT, "the mean of %s has too many digits", event->name);
		event->decimals += MORE_DECIMALS;
		event->has_counted = false;
	}
	sm_vec_each (cell, &profile->cells)
		cell->value = (uint64_t)(((unsigned __int128)cell->value * FACTOR + count / 2) / count);
	profile->duration_ns /= count;
	profile->elapsed_ns /= count;
	profile->cpu_time.total_ns /= count;
	return sm_profile_finish(profile);
}

struct sm_error *sm_sum_warn(struct sm_sum *sum, const char *text)
{
	return sm_warn(&sum->profile->warnings, "%s", text);
}

static struct sm_error *write_piece(void *context, const void *bytes, size_t size)
{
	struct sm_output *output = context;

	sm_buf_add(&output->buf, bytes, size);
	return sm_output_drain(output);
}

struct sm_error *sm_sum_write(struct sm_sum *sum, int fd)
{
	SM_API_LOCALE;
	struct sm_output output = { .fd = fd, .name = "the sum" };

	if (fd < 0)
		return sm_error_new(SM_ERROR_USAGE, "%d is not a file descriptor", fd);
	SM_TRY(compact(sum));

	struct sm_error *error = sm_pprof_encode(sum->profile, 0, (struct sm_pprof_sink){ write_piece, &output })
					 ?: sm_output_flush(&output);
	sm_buf_clear(&output.buf);
	return error;
}

void sm_sum_free(struct sm_sum *sum)
{
	if (sum)
		sm_profile_free(sum->profile);
	free(sum);
}
