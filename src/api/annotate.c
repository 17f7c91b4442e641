#include <stackmeter/annotate.h>

#include "api/options.h"
#include "ops/annotate.h"

struct sm_listing {
	struct sm_arena arena;
	struct sm_report_job job;
	struct sm_annotated annotated;
	struct sm_warnings warnings;
	SM_VEC(struct sm_listing_instruction) instructions;
};
SM_DEFINE_AUTO(sm_listing)

static struct sm_error *take_options(struct sm_listing *listing, const struct sm_listing_opts *given)
{
	struct sm_listing_opts opts = { 0 };
	struct sm_report_job *job = &listing->job;

	SM_TRY(sm_api_options(&opts, sizeof(opts), given));
	SM_TRY(sm_api_flags(opts.flags, SM_LISTING_COLOR));
	listing->annotated.everything = opts.flags & SM_LISTING_ALL;
	job->opts = (struct sm_report_opts){ .color = opts.flags & SM_LISTING_COLOR, .width = SM_API_TABLE_WIDTH };
	SM_TRY(sm_api_keep_list(&listing->arena, opts.show, &job->opts.show));
	SM_TRY(sm_api_metric_opts(&listing->arena, opts.formulas, opts.metrics, opts.metric_paths, &job->opts.metrics));
	return sm_api_load_opts(&listing->arena, opts.reading, &job->load);
}

static struct sm_error *list_body(struct sm_listing *listing, const struct sm_body *body, uint32_t copy)
{
	const struct sm_report *report = listing->annotated.report;
	size_t events = report->events.count;

	sm_vec_each (instruction, &body->instructions) {
		const struct sm_source_line *line = &body->lines.items[instruction->line];
		uint64_t *numbers = sm_api_array(&listing->arena, 2 * events, sizeof(*numbers));

		SM_TRY_ALLOC(numbers);
		for (size_t i = 0; instruction->row && i < events; i++) {
			struct sm_amount amount =
				sm_view_amount(report->view, instruction->row, SM_TOTAL, report->events.items[i]);

			numbers[i] = amount.value;
			numbers[events + i] = amount.samples;
		}
		SM_TRY(sm_vec_push(&listing->instructions,
				   (struct sm_listing_instruction){
					   body->module, instruction->address, instruction->text, instruction->function,
					   line->file, line->text, line->number, copy, numbers, numbers + events }));
	}
	return NULL;
}

/* A function that is not found often lies in a binary that is missing, which only the warnings tell. */
static struct sm_error *explain(struct sm_error *error, const struct sm_warnings *warnings)
{
	SM_SCOPED(sm_buf) message = { 0 };

	sm_buf_puts(&message, sm_error_message(error));
	sm_vec_each (text, &warnings->texts)
		sm_buf_printf(&message, "\n%s", *text);
	return sm_api_error(message.failed ? error : sm_error_reword(error, message.data));
}

struct sm_error *sm_listing_open(const char *function, const char *const *paths, const struct sm_listing_opts *opts,
				 struct sm_listing **out)
{
	SM_API_LOCALE;
	SM_AUTO(sm_listing) *listing = calloc(1, sizeof(*listing));
	SM_SCOPED(sm_warnings) warnings = { 0 };
	uint32_t copy = 0;

	SM_TRY_ALLOC(listing);
	SM_TRY(take_options(listing, opts));
	SM_TRY(sm_api_keep(&listing->arena, &function));
	SM_TRY(sm_api_keep_list(&listing->arena, paths, &listing->job.inputs));
	if (!function || !*function || !listing->job.inputs.count)
		return sm_error_new(SM_ERROR_USAGE, "name a function to annotate, and a file to read");

	struct sm_error *error = sm_annotate(&listing->job, function, &listing->annotated, &warnings);
	if (error)
		return explain(error, &warnings);
	SM_TRY(sm_api_warnings(&warnings, &listing->warnings));
	SM_TRY(sm_api_make_absolute(&listing->arena, &listing->job.inputs));
	sm_vec_each (body, &listing->annotated.annotation.bodies)
		if (body->row)
			SM_TRY(list_body(listing, body, copy++));
	*out = SM_TAKE(listing);
	return NULL;
}

const char *sm_listing_event(const struct sm_listing *listing, size_t index)
{
	const struct sm_report *report = listing->annotated.report;

	return index < report->events.count ? report->profile->events.items[report->events.items[index]].name : NULL;
}

const struct sm_listing_instruction *sm_listing_instruction(const struct sm_listing *listing, size_t index)
{
	return index < listing->instructions.count ? &listing->instructions.items[index] : NULL;
}

const char *sm_listing_warning(const struct sm_listing *listing, size_t index)
{
	return sm_api_warning(&listing->warnings, index);
}

struct sm_error *sm_listing_write(struct sm_listing *listing, const char *format, const char *path)
{
	SM_API_LOCALE;
	SM_AUTO(sm_output) *output = NULL;
	bool is_json;

	SM_API_TRY(sm_annotate_format(format, path, &is_json));
	SM_API_TRY(sm_refuse_overwrite(path, &listing->job.inputs));
	SM_TRY(sm_output_open(path, &output));
	return sm_annotated_write(&listing->annotated, is_json, output);
}

void sm_listing_free(struct sm_listing *listing)
{
	if (!listing)
		return;
	sm_annotated_clear(&listing->annotated);
	sm_warnings_clear(&listing->warnings);
	sm_vec_clear(&listing->instructions);
	sm_arena_clear(&listing->arena);
	free(listing);
}
