#include <stackmeter/diff.h>

#include "analysis/compare/places.h"
#include "api/options.h"
#include "ops/diff.h"

struct gate {
	struct sm_diff_gate public;
	struct sm_diff_change change;
};

struct sm_diff {
	struct sm_arena arena;
	struct sm_diff_job job;
	struct sm_compared *compared;
	struct sm_warnings warnings;
	struct gate *gates;
	bool is_ranked;
	struct sm_ranking ranking; /* of the rows after the first; made when first asked for */
	/* What was last lent: */
	sm_names frames;
	struct sm_diff_change change;
};
SM_DEFINE_AUTO(sm_diff)

static struct sm_error *take_options(struct sm_diff *diff, const struct sm_diff_opts *given)
{
	struct sm_diff_opts opts = { 0 };
	struct sm_report_opts rows;

	SM_TRY(sm_api_options(&opts, sizeof(opts), given));
	SM_TRY(sm_api_flags(opts.flags, SM_DIFF_FAIL_ON_INCONCLUSIVE));
	SM_TRY(sm_api_report_opts(&diff->arena, opts.rows, &rows));
	if (rows.sort_by_total || rows.tree || rows.min_percent != 0)
		return sm_error_new(SM_ERROR_USAGE,
				    "`sort_by_total`, `tree` and `percent_limit` do not apply to a diff");
	diff->job.opts = (struct sm_compared_opts){
		.comparison = { .view = rows.view, .metrics = rows.metrics, .show = rows.show },
		.sort = rows.sort,
		.has_top = rows.has_top,
		.top = rows.top,
		.color = rows.color,
		.width = rows.width,
	};
	diff->job.fails_on_inconclusive = opts.flags & SM_DIFF_FAIL_ON_INCONCLUSIVE;
	SM_TRY(sm_api_keep_list(&diff->arena, opts.fail_on, &diff->job.gates));
	return sm_api_load_opts(&diff->arena, opts.reading, &diff->job.load);
}

static struct sm_diff_change describe(const struct sm_diff *diff, size_t column, const struct sm_change *change)
{
	return (struct sm_diff_change){
		.name = sm_comparison_column(diff->compared->comparison, (uint32_t)column)->name,
		.base_mean = change->mean[SM_BASE],
		.new_mean = change->mean[SM_NEW],
		.change = change->change,
		.low = change->low,
		.high = change->high,
		.relative = sm_change_relative(change, change->change),
		.verdict = sm_verdict_name(change->verdict),
	};
}

struct sm_error *sm_diff_open(const char *const *base_paths, const char *const *new_paths,
			      const struct sm_diff_opts *opts, struct sm_diff **out)
{
	SM_API_LOCALE;
	SM_AUTO(sm_diff) *diff = calloc(1, sizeof(*diff));

	SM_TRY_ALLOC(diff);
	SM_TRY(take_options(diff, opts));
	SM_TRY(sm_api_keep_list(&diff->arena, base_paths, &diff->job.inputs[SM_BASE]));
	SM_TRY(sm_api_keep_list(&diff->arena, new_paths, &diff->job.inputs[SM_NEW]));
	SM_API_TRY(sm_diff_check(&diff->job));
	SM_API_TRY(sm_diff_run(&diff->job, &diff->compared));
	SM_TRY(sm_api_warnings(&diff->compared->runs->profile->warnings, &diff->warnings));
	SM_TRY(sm_api_make_absolute(&diff->arena, &diff->job.inputs[SM_BASE]));
	SM_TRY(sm_api_make_absolute(&diff->arena, &diff->job.inputs[SM_NEW]));
	SM_TRY_ALLOC(diff->gates = sm_api_array(&diff->arena, diff->job.gates.count, sizeof(*diff->gates)));
	for (size_t i = 0; i < diff->job.gates.count; i++) {
		const struct sm_gate *gate = &diff->compared->gates.items[i];

		diff->gates[i] = (struct gate){
			{ gate->text, sm_gate_outcome_name(gate->outcome), gate->reason, &diff->gates[i].change },
			describe(diff, gate->column, &gate->change),
		};
	}
	*out = SM_TAKE(diff);
	return NULL;
}

bool sm_diff_failed(const struct sm_diff *diff)
{
	sm_vec_each (gate, &diff->compared->gates)
		if (sm_diff_fails(&diff->job, gate))
			return true;
	return false;
}

const struct sm_diff_gate *sm_diff_gate(const struct sm_diff *diff, size_t index)
{
	return index < diff->job.gates.count ? &diff->gates[index].public : NULL;
}

const char *sm_diff_warning(const struct sm_diff *diff, size_t index)
{
	return sm_api_warning(&diff->warnings, index);
}

/* Gives SM_NONE past the last. */
static struct sm_error *find_row(struct sm_diff *diff, size_t row, sm_row_id *id)
{
	struct sm_comparison *comparison = diff->compared->comparison;

	if (row && !diff->is_ranked) {
		sm_ranking_clear(&diff->ranking);
		diff->ranking = sm_ranking_of_top(diff->job.opts.top);
		SM_TRY(sm_rank_changes(comparison, sm_diff_sort_column(diff->compared, comparison), &diff->ranking));
		diff->is_ranked = true;
	}
	*id = !row ? SM_ALL : row <= diff->ranking.best.count ? diff->ranking.best.items[row - 1].row : SM_NONE;
	return NULL;
}

struct sm_error *sm_diff_frames(struct sm_diff *diff, size_t row, const char *const **frames)
{
	sm_row_id id;

	*frames = NULL;
	SM_TRY(find_row(diff, row, &id));
	return id == SM_NONE ? NULL : sm_api_frames(diff->compared->comparison->view, id, &diff->frames, frames);
}

struct sm_error *sm_diff_change(struct sm_diff *diff, size_t row, size_t column, bool total,
				const struct sm_diff_change **out)
{
	struct sm_comparison *comparison = diff->compared->comparison;
	sm_row_id id;

	*out = NULL;
	SM_TRY(find_row(diff, row, &id));
	if (id == SM_NONE || column >= comparison->columns.count)
		return NULL;
	diff->change =
		describe(diff, column, &sm_comparison_row(comparison, id, total || !row ? SM_TOTAL : SM_SELF)[column]);
	*out = &diff->change;
	return NULL;
}

const struct sm_diff_change *sm_diff_elapsed(struct sm_diff *diff)
{
	struct sm_change change = sm_comparison_elapsed(diff->compared->comparison);

	diff->change = describe(diff, SM_ELAPSED_COLUMN, &change);
	return &diff->change;
}

struct sm_error *sm_diff_write(struct sm_diff *diff, const char *format, const char *path)
{
	SM_API_LOCALE;
	SM_AUTO(sm_output) *output = NULL;
	const struct sm_diff_writer *writer;

	SM_TRY(sm_diff_writer_find(format, path, &writer));
	SM_API_TRY(sm_diff_open_output(&diff->job, path, &output));
	SM_API_TRY(writer->write(diff->compared, output));
	return sm_output_commit(output);
}

void sm_diff_free(struct sm_diff *diff)
{
	if (!diff)
		return;
	sm_compared_free(diff->compared);
	sm_warnings_clear(&diff->warnings);
	sm_ranking_clear(&diff->ranking);
	sm_vec_clear(&diff->frames);
	sm_arena_clear(&diff->arena);
	free(diff);
}
