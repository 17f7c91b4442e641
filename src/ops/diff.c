#include "ops/diff.h"

#include <math.h>
#include <sys/stat.h>

#include "base/text.h"
#include "import/selfprofile/directory.h"

/* The file or directory of one run. */
struct input {
	const char *path;
	const char *name; /* for messages */
	enum sm_side side;
	struct sm_selfprofile_list crates;
};

struct loader {
	const struct sm_diff_job *job;
	struct sm_compared *diff;
	struct sm_load_opts load;
	SM_VEC(struct input) inputs;
	struct sm_intern crates; /* of all inputs, if each is a directory of self-profiles */
};

static void loader_clear(struct loader *loader)
{
	sm_vec_each (input, &loader->inputs)
		sm_selfprofile_list_clear(&input->crates);
	sm_vec_clear(&loader->inputs);
	sm_intern_clear(&loader->crates);
}

static struct sm_error *list_inputs(struct loader *loader)
{
	const struct sm_diff_job *job = loader->job;
	bool all_have_crates = true;

	for (enum sm_side side = SM_BASE; side <= SM_NEW; side++) {
		sm_vec_each (path, &job->inputs[side]) {
			const char *name = !job->inputs_are_unnamed
						   ? *path
						   : sm_arena_printf(&loader->diff->arena, "run %td of '%s'",
								     path - job->inputs[side].items + 1,
								     loader->diff->titles[side]);
			struct stat status;

			SM_TRY_ALLOC(name);
			SM_TRY(sm_vec_push(&loader->inputs, (struct input){ *path, name, side }));

			struct sm_selfprofile_list *crates = &sm_vec_last(&loader->inputs).crates;
			if (!stat(*path, &status) && S_ISDIR(status.st_mode))
				SM_TRY(sm_selfprofile_list_directory(crates, *path));
			all_have_crates &= crates->entries.count > 0;
		}
	}
	sm_vec_each (input, &loader->inputs) {
		for (size_t i = 0; i < input->crates.entries.count && all_have_crates; i++) {
			const char *crate = input->crates.entries.items[i].crate;
			uint32_t id;

			SM_TRY(sm_intern(&loader->crates, crate, strlen(crate), &id));
		}
	}
	return NULL;
}

/* sm_runs_add() puts the input's name before each warning, and once is enough. */
static void drop_path(struct sm_warnings *warnings, const char *path)
{
	size_t length = strlen(path);

	sm_vec_each (text, &warnings->texts)
		if (sm_starts_with(*text, path) && sm_starts_with(*text + length, ": "))
			memmove(*text, *text + length + 2, strlen(*text + length + 2) + 1);
}

static struct sm_error *load_run(const struct loader *loader, const struct input *input, const char *crate,
				 struct sm_runs *runs)
{
	SM_AUTO(sm_profile) *profile = NULL;
	SM_AUTO_FREE sm_names paths = { 0 };

	if (!crate)
		SM_TRY(sm_vec_push(&paths, input->path));
	sm_vec_each (entry, &input->crates.entries)
		if (crate && !strcmp(entry->crate, crate))
			SM_TRY(sm_vec_push(&paths, entry->path));
	if (!paths.count) {
		SM_TRY(sm_warn(&loader->diff->runs->profile->warnings, "%s has no profile of %s, which counts 0 there.",
			       input->name, crate));
		return sm_runs_add(runs, input->side, input->name, NULL);
	}

	struct sm_error *error = sm_load(paths.items, paths.count, &loader->load, &profile);
	if (error)
		return input->name == input->path ? error : sm_error_prefix(error, "%s", input->name);
	drop_path(&profile->warnings, input->path);
	return sm_runs_add(runs, input->side, input->name, profile);
}

/* Of whole inputs, or of one @crate in each. */
static struct sm_error *load_and_compare(const struct loader *loader, const char *crate, struct sm_runs **runs,
					 struct sm_comparison **comparison)
{
	struct sm_comparison_opts opts = loader->diff->opts->comparison;
	uint32_t crates = sm_intern_count(&loader->crates);

	SM_TRY(sm_runs_new(runs));
	sm_vec_each (input, &loader->inputs)
		SM_TRY(load_run(loader, input, crate, *runs));
	SM_TRY(sm_runs_finish(*runs));
	SM_TRY(sm_view_check_threads((*runs)->profile, &opts.view));
	if (!opts.view.by_is_chosen && !opts.view.callers && !opts.view.bottom_up && (*runs)->extra.columns.count)
		opts.view.by = SM_BY_FUNCTION;

	/* The whole gets half the allowance for false verdicts, and the crates share the rest. */
	opts.parts = crate ? 2 * crates : 1 + (crates > 0);
	return sm_comparison_new(*runs, &opts, comparison);
}

static struct sm_error *compare_crates(const struct loader *loader)
{
	struct sm_compared *diff = loader->diff;

	for (uint32_t id = 0; id < sm_intern_count(&loader->crates); id++) {
		const char *crate = sm_arena_strdup(&diff->arena, sm_intern_get(&loader->crates, id));

		SM_TRY_ALLOC(crate);
		SM_TRY(sm_vec_push(&diff->parts, (struct sm_diff_part){ .name = crate }));

		struct sm_diff_part *part = &sm_vec_last(&diff->parts);
		SM_AUTO(sm_error) *error = load_and_compare(loader, crate, &part->runs, &part->comparison);
		if (error) {
			sm_runs_free(part->runs);
			diff->parts.count--;
			SM_TRY(sm_warn(&diff->runs->profile->warnings, "%s is not compared on its own: %s", crate,
				       sm_error_message(error)));
		}
	}
	return NULL;
}

static struct sm_error *choose_main_column(struct sm_compared *diff)
{
	struct sm_comparison *comparison = diff->comparison;
	const struct sm_change *changes = sm_comparison_row(comparison, SM_ALL, SM_TOTAL);
	const char *sort = diff->opts->sort;
	double largest = 0;

	if (sort)
		return sm_error_prefix(sm_comparison_find(comparison, sort, &diff->main_column), "--sort");
	for (uint32_t i = 0; i < comparison->event_columns; i++) {
		double size = fabs(changes[i].change) / fmax(changes[i].mean[SM_BASE], changes[i].mean[SM_NEW]);

		if (changes[i].verdict != SM_UNCLEAR && size > largest) {
			largest = size;
			diff->main_column = i;
		}
	}
	return NULL;
}

static struct sm_error *name_side(const struct sm_diff_job *job, struct sm_compared *diff, enum sm_side side)
{
	const sm_names *inputs = &job->inputs[side];

	diff->titles[side] = job->titles[side];
	if (!diff->titles[side] && inputs->count > 1)
		diff->titles[side] =
			sm_arena_printf(&diff->arena, "%s and %zu more", *inputs->items, inputs->count - 1);
	else if (!diff->titles[side])
		diff->titles[side] = *inputs->items;
	SM_TRY_ALLOC(diff->titles[side]);
	return NULL;
}

struct sm_error *sm_diff_check(const struct sm_diff_job *job)
{
	SM_SCOPED(sm_arena) arena = { 0 };

	sm_vec_each (text, &job->gates)
		SM_TRY(sm_error_prefix(sm_gate_parse(*text, &arena, &(struct sm_gate){ 0 }), "--fail-on"));
	if (job->fails_on_inconclusive && !job->gates.count)
		return sm_error_new(SM_ERROR_USAGE,
				    "--fail-on-inconclusive needs a limit, as in --fail-on 'cycles>+5%%'");
	return NULL;
}

struct sm_error *sm_diff_open_output(const struct sm_diff_job *job, const char *path, struct sm_output **out)
{
	SM_TRY(sm_refuse_overwrite(path, &job->inputs[SM_BASE]));
	SM_TRY(sm_refuse_overwrite(path, &job->inputs[SM_NEW]));
	return sm_output_open(path, out);
}

struct sm_error *sm_diff_run(const struct sm_diff_job *job, struct sm_compared **out)
{
	SM_AUTO(sm_compared) *diff = calloc(1, sizeof(*diff));
	SM_SCOPED(loader) loader = { job, diff, job->load };

	SM_TRY_ALLOC(diff);
	diff->opts = &job->opts;
	diff->filter = &job->load.filter;
	loader.load.exact_totals = true;
	sm_load_for_view(&loader.load, job->opts.comparison.view.by);
	if (job->opts.comparison.view.by == SM_BY_CACHELINE)
		return sm_error_new(SM_ERROR_USAGE, "addresses differ between runs; compare with --by data");
	if (!job->inputs[SM_BASE].count || !job->inputs[SM_NEW].count)
		return sm_error_new(SM_ERROR_USAGE, "a comparison needs a profile on each side");
	SM_TRY(name_side(job, diff, SM_BASE));
	SM_TRY(name_side(job, diff, SM_NEW));
	SM_TRY(sm_vec_resize(&diff->gates, job->gates.count));
	for (size_t i = 0; i < job->gates.count; i++)
		SM_TRY(sm_gate_parse(job->gates.items[i], &diff->arena, &diff->gates.items[i]));
	SM_TRY(list_inputs(&loader));
	SM_TRY(load_and_compare(&loader, NULL, &diff->runs, &diff->comparison));
	SM_TRY(choose_main_column(diff));
	sm_vec_each (gate, &diff->gates)
		SM_TRY(sm_gate_check(gate, diff->comparison, &job->opts.comparison.view));
	SM_TRY(compare_crates(&loader));
	*out = SM_TAKE(diff);
	return NULL;
}

void sm_compared_free(struct sm_compared *diff)
{
	if (!diff)
		return;
	sm_vec_each (part, &diff->parts) {
		sm_comparison_free(part->comparison);
		sm_runs_free(part->runs);
	}
	sm_vec_clear(&diff->parts);
	sm_comparison_free(diff->comparison);
	sm_runs_free(diff->runs);
	sm_vec_clear(&diff->gates);
	sm_arena_clear(&diff->arena);
	free(diff);
}
