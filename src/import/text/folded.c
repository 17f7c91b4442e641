/* Reads folded stacks in two passes, as only the whole file tells how many of a line's last numbers are values. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "import/reader.h"
#include "import/text/folded_line.h"
#include "import/text/remarks.h"

/* A text with so many more messages than stacks is something else. */
#define MOST_REMARKS 200
#define RELEASE_BYTES ((size_t)8 << 20)
/* So many lines with more numbers show that a last one, with no line end, was cut. */
#define LINES_OF_PROOF 2
/* How far to look for a sign that the first line is a stack. */
#define LINES_BELOW_TITLE 1000

struct folded {
	struct sm_reading *reading;
	struct sm_slice body; /* below any title */
	uint64_t title_lines;
	uint64_t line;	      /* the one in hand, from 1 */
	const char *released; /* pages before this are not resident */
	struct sm_remarks remarks;

	size_t columns;
	unsigned decimals;
	uint32_t task;
	struct sm_tally tally;

	struct sm_intern names;
	SM_VEC(sm_frame_id) frames; /* by the number of the name */
	struct sm_slice previous;   /* the last stack */
	SM_VEC(size_t) ends;	    /* of each of its frames */
	SM_VEC(sm_frame_id) path;
	SM_VEC(sm_node_id) nodes;
};

static void folded_clear(struct folded *folded)
{
	sm_tally_clear(&folded->tally);
	sm_intern_clear(&folded->names);
	sm_vec_clear(&folded->frames);
	sm_vec_clear(&folded->ends);
	sm_vec_clear(&folded->path);
	sm_vec_clear(&folded->nodes);
}

static bool has_value(struct sm_slice line)
{
	struct sm_folded_number number;

	return sm_folded_take_number(&line, &number);
}

static bool is_title(struct sm_slice line)
{
	struct sm_slice words = line, first = sm_take_word(&words);

	return !has_value(line) && (!sm_slice_find(first, ";") || sm_slice_ends(first, ";")) &&
	       !sm_is_tool_message(line);
}

static bool recognise(const struct sm_input *input)
{
	struct sm_slice text = sm_slice_of(input->head, input->head_size);
	size_t good = 0, bad = 0, remarks = 0, with_frames = 0;

	/* Where the head cuts a long stack after a semicolon, it would read like prose. */
	text.end -= input->head_size == SM_INPUT_HEAD && sm_slice_ends(text, ";");
	if (input->is_directory || memchr(text.at, 0, sm_slice_size(text)))
		return false;
	while (!sm_slice_empty(text)) {
		struct sm_slice line = sm_skip_line_noise(sm_take_line(&text));
		bool has_frames = memchr(line.at, ';', sm_slice_size(line));

		if (line.end == text.end && input->head_size == SM_INPUT_HEAD && has_frames)
			return good >= bad && remarks <= good + MOST_REMARKS;
		if (sm_folded_is_filler(line))
			continue;
		if (sm_folded_is_remark(line) || (!good && !bad && is_title(line))) {
			remarks += !sm_is_tool_message(line);
			continue;
		}

		struct sm_slice left = line, last = sm_take_last_word(&left);
		bool has_number = !sm_slice_empty(left) && sm_is_digit(last.end[-1]);
		with_frames += has_frames && has_number;
		++*(has_value(line) || (has_frames && has_number) ? &good : &bad);
	}
	return with_frames ? good >= bad && remarks <= good + MOST_REMARKS : good > bad + remarks;
}

/* Takes the next line that is no filler. */
static bool take_line(struct folded *folded, struct sm_slice *text, struct sm_slice *line, unsigned pass)
{
	if ((size_t)(text->at - folded->released) > RELEASE_BYTES) {
		size_t size = sm_slice_size(folded->body);

		sm_mapped_release((const uint8_t *)folded->released, (const uint8_t *)text->at);
		folded->released = text->at;
		sm_reading_progress(folded->reading, pass * size + (size_t)(text->at - folded->body.at), 2 * size);
	}
	while (!sm_slice_empty(*text)) {
		*line = sm_skip_line_noise(sm_take_line(text));
		folded->line++;
		if (!sm_folded_is_filler(*line))
			return true;
	}
	return false;
}

static bool take_stack_line(struct folded *folded, struct sm_slice *text, struct sm_slice *line)
{
	while (take_line(folded, text, line, 1))
		if (!sm_folded_is_remark(*line))
			return true;
	return false;
}

static struct sm_slice start_pass(struct folded *folded)
{
	folded->line = folded->title_lines;
	folded->released = folded->body.at;
	return folded->body;
}

static struct sm_error *skip_title(struct folded *folded)
{
	struct sm_slice text = start_pass(folded), line;

	while (take_line(folded, &text, &line, 0) && (is_title(line) || sm_folded_is_remark(line))) {
		if (!is_title(line) || !sm_folded_is_remark(line)) /* a warning, or perhaps a damaged stack */
			SM_TRY(sm_remarks_add(&folded->remarks, folded->line, line));
		folded->body.at = text.at;
		folded->title_lines = folded->line;
	}
	return NULL;
}

/* Refuses a @line that may be no stack if it would turn the others' values into parts of names, or else warns. */
static struct sm_error *doubt_line(struct folded *folded, struct sm_slice line, uint64_t number, bool has_fewer_values)
{
	folded->line = number;
	if (has_fewer_values)
		return sm_line_error(line, "it has fewer values than the other lines. If it is a title or a message, "
					   "start it with #; if it is a stack, give it as many");

	SM_AUTO(sm_error) *doubt =
		sm_line_error(line, "counted as a stack; if it is a title or a message, start it with #");
	return sm_warn(&folded->reading->profile->warnings, "%s: line %" PRIu64 ": %s.", folded->reading->input->name,
		       number, sm_error_message(doubt));
}

/* Of the lines after the first that read like sentences, the one with the fewest numbers. */
struct sentence {
	struct sm_slice line;
	uint64_t number; /* 0 if there is none */
	size_t values;
};

/* Tells a line that lacks a value from a file in which many names end in a number. */
struct width_vote {
	struct sm_slice short_line; /* the first with the fewest values */
	uint64_t short_number;
	uint64_t with_more, with_fewest;
	struct sm_slice previous; /* the stack before, less all its numbers */
	bool repeats_stack;
};

/* @stack is what is left of @line after its @count values. */
static void cast_vote(struct width_vote *vote, const struct folded *folded, struct sm_slice line, struct sm_slice stack,
		      size_t count)
{
	bool has_more = sm_folded_ends_like_value(stack);

	if (count < folded->columns) {
		vote->with_more += vote->with_fewest;
		vote->with_fewest = vote->short_number = 0;
	}
	if (!vote->short_number) {
		vote->short_line = line;
		vote->short_number = folded->line;
	}
	++*(has_more ? &vote->with_more : &vote->with_fewest);
	sm_folded_take_numbers(&stack, SIZE_MAX);
	vote->repeats_stack |= sm_slice_size(stack) == sm_slice_size(vote->previous) &&
			       sm_common_prefix(stack, vote->previous) == sm_slice_size(stack);
	vote->previous = stack;
}

static struct sm_error *judge_vote(struct folded *folded, const struct width_vote *vote)
{
	const sm_names *names = &folded->reading->opts->columns;
	struct sm_slice stack = vote->short_line;

	if (!vote->with_more || folded->columns > SM_MAX_EVENTS || vote->with_more < vote->with_fewest ||
	    (names->count && names->count - folded->reading->columns_used == folded->columns))
		return NULL;
	folded->line = vote->short_number;
	sm_folded_take_numbers(&stack, folded->columns);
	if (sm_folded_ends_like_value(stack) && vote->with_more > vote->with_fewest)
		return sm_folded_line_error(stack);

	SM_AUTO(sm_error) *doubt =
		sm_line_error(vote->short_line,
			      "it has fewer values than other lines, whose first numbers would then be parts of names. "
			      "Give it as many; or if those names do end in a number, name the values with --columns");
	/* A stack that seems to repeat speaks for names that end in a number, unless nearly all lines are alike. */
	if (vote->with_more > vote->with_fewest * (vote->repeats_stack ? 2 : 1))
		return SM_TAKE(doubt);
	return sm_warn(&folded->reading->profile->warnings, "%s: line %" PRIu64 ": %s.", folded->reading->input->name,
		       folded->line, sm_error_message(doubt));
}

static void settle_decimals(struct folded *folded, double sum)
{
	folded->decimals = SM_MIN(folded->decimals, SM_FOLDED_DECIMALS);
	while (folded->decimals && sum * pow(10, folded->decimals) > (double)INT64_MAX)
		folded->decimals--;
}

/* Finds the columns, and as many decimals as the values have and 64 bits can hold. */
static struct sm_error *survey(struct folded *folded, struct width_vote *vote)
{
	bool was_cut = sm_input_was_cut(folded->reading->input), has_frames = false;
	struct sentence sentence = { .values = SIZE_MAX };
	uint64_t stacks = 0;
	double sum = 0;

	folded->columns = SM_MAX_EVENTS + 1;
	for (struct sm_slice text = start_pass(folded), line; take_line(folded, &text, &line, 0);) {
		struct sm_slice stack = line;
		struct sm_folded_number number;
		size_t count = 0;

		if (sm_slice_size(line) > SM_MAX_LINE)
			return sm_line_limit_error();
		if (sm_folded_is_remark(line)) {
			SM_TRY(sm_remarks_add(&folded->remarks, folded->line, line));
			continue;
		}
		for (; count < folded->columns && sm_folded_take_number(&stack, &number); count++) {
			folded->decimals = SM_MAX(folded->decimals, (unsigned)SM_MAX(-number.exponent, 0));
			sum += (double)number.digits * (number.exponent ? pow(10, number.exponent) : 1);
		}
		if (sm_slice_empty(text) && text.end[-1] != '\n' &&
		    (was_cut || !count || (count < folded->columns && stacks >= LINES_OF_PROOF))) {
			folded->body.end = line.at;
			was_cut = true;
			break;
		}
		if (!count)
			return sm_folded_line_error(line);
		has_frames = has_frames || sm_folded_is_clear_stack(line);
		if (!stacks++ || !sm_folded_is_sentence(line)) {
			cast_vote(vote, folded, line, stack, count);
			folded->columns = count;
		} else if (count < sentence.values) {
			sentence = (struct sentence){ line, folded->line, count };
		}
	}
	if (was_cut)
		SM_TRY(sm_warn_of_cut_stacks(folded->reading, folded->line));
	if (sentence.number && has_frames)
		SM_TRY(doubt_line(folded, sentence.line, sentence.number, sentence.values < folded->columns));
	folded->columns = stacks ? SM_MIN(folded->columns, sentence.values) : 1;
	settle_decimals(folded, sum);
	return sm_remarks_finish(&folded->remarks);
}

/* A title that ends in a number reads as a stack of one frame, which no other stack starts with. */
static struct sm_error *check_first_line(struct folded *folded)
{
	struct sm_slice text = start_pass(folded), first, line;
	size_t fewest = SIZE_MAX, lines = 0;
	bool has_frames = false;

	if (!take_stack_line(folded, &text, &first))
		return NULL;

	struct sm_slice name = first;
	sm_folded_take_numbers(&name, folded->columns);
	name = sm_slice_trim(name);
	if (!sm_folded_is_prose(name))
		return NULL;

	uint64_t number = folded->line;
	for (; lines < LINES_BELOW_TITLE && take_stack_line(folded, &text, &line); lines++) {
		line = sm_slice_trim(line);
		if (sm_slice_size(line) > sm_slice_size(name) && sm_common_prefix(line, name) == sm_slice_size(name) &&
		    line.at[sm_slice_size(name)] == ';')
			return NULL;
		has_frames |= sm_slice_find(line, ";") != NULL;

		size_t count = sm_folded_take_numbers(&line, folded->columns + 1);
		fewest = SM_MIN(fewest, count);
	}
	return has_frames ? doubt_line(folded, first, number, fewest > folded->columns) : NULL;
}

static struct sm_error *add_events(struct folded *folded)
{
	struct sm_reading *reading = folded->reading;
	const sm_names *names = &reading->opts->columns;

	if (names->count && reading->columns_used + folded->columns > names->count)
		return sm_error_new(SM_ERROR_USAGE, "it has %zu value column%s, but --columns has %zu name%s for it",
				    folded->columns, folded->columns == 1 ? "" : "s",
				    names->count - reading->columns_used,
				    names->count - reading->columns_used == 1 ? "" : "s");
	for (size_t column = 0; column < folded->columns; column++) {
		struct sm_event event = { .name = "samples",
					  .weight = SM_WEIGHT_SUMMED,
					  .decimals = (uint8_t)folded->decimals };
		char numbered[32];
		uint32_t index;

		snprintf(numbered, sizeof(numbered), "col%zu", column + 1);
		if (names->count)
			event.name = names->items[reading->columns_used++];
		else if (folded->columns > 1)
			event.name = numbered;
		if (names->count && sm_profile_find_event(reading->profile, event.name) != SM_NONE)
			return sm_error_new(SM_ERROR_USAGE, "--columns gives two of its columns the name %s",
					    event.name);
		SM_TRY(sm_profile_add_event(reading->profile, event, &index));
	}
	return sm_profile_add_task(reading->profile, (struct sm_task){ -1, -1, -1 }, &folded->task);
}

static struct sm_error *find_frame(struct folded *folded, struct sm_slice name, sm_frame_id *frame)
{
	uint32_t id;

	SM_TRY(sm_intern(&folded->names, name.at, sm_slice_size(name), &id));
	if (id == folded->frames.count) {
		const char *text = sm_slice_empty(name) ? "[unknown]" : sm_intern_get(&folded->names, id);
		uint64_t flags = sm_folded_frame_flags(sm_slice_of(text, strlen(text)));

		SM_TRY(sm_profile_add_named_frame(folded->reading->profile, text, flags, frame));
		SM_TRY(sm_vec_push(&folded->frames, *frame));
	}
	*frame = folded->frames.items[id];
	return NULL;
}

/* Sorted stacks share most of their frames with the one before. */
static struct sm_error *find_node(struct folded *folded, struct sm_slice stack, sm_node_id *node)
{
	size_t shared = sm_common_prefix(stack, folded->previous), kept = folded->ends.count;

	while (kept && folded->ends.items[kept - 1] >= shared)
		kept--;
	folded->previous = stack;
	folded->ends.count = folded->path.count = kept;
	for (size_t at = kept ? folded->ends.items[kept - 1] + 1 : 0; at <= sm_slice_size(stack);) {
		const char *semicolon = memchr(stack.at + at, ';', sm_slice_size(stack) - at);
		struct sm_slice name = { stack.at + at, semicolon ? semicolon : stack.end };
		sm_frame_id frame;

		at += sm_slice_size(name) + 1;
		if (sm_slice_empty(name) && (semicolon || folded->path.count))
			continue;
		if (folded->path.count == SM_MAX_DEPTH)
			return sm_depth_limit_error();
		SM_TRY(find_frame(folded, name, &frame));
		SM_TRY(sm_vec_push(&folded->path, frame));
		SM_TRY(sm_vec_push(&folded->ends, at - 1));
	}
	SM_TRY(sm_vec_reserve(&folded->nodes, folded->path.count));
	SM_TRY(sm_tree_descend(folded->reading->profile->tree, kept ? folded->nodes.items[kept - 1] : SM_ROOT,
			       folded->path.items + kept, folded->path.count - kept, folded->nodes.items + kept));
	*node = folded->nodes.items[folded->path.count - 1];
	return NULL;
}

static struct sm_error *add_line(struct folded *folded, struct sm_slice line)
{
	struct sm_cell cell = { .task = folded->task, .samples = 1 };
	struct sm_slice stack = line;
	struct sm_folded_number number;

	sm_folded_take_numbers(&stack, folded->columns);
	SM_TRY(find_node(folded, sm_slice_trim(stack), &cell.node));
	for (cell.event = (uint32_t)folded->columns; cell.event-- > 0;) {
		if (!sm_folded_take_number(&line, &number) || !sm_folded_scale(number, folded->decimals, &cell.value))
			return sm_error_new(SM_ERROR_LIMIT, "a value needs more than 64 bits, which is the limit");
		SM_TRY(sm_tally_add(&folded->tally, cell));
	}
	return NULL;
}

static struct sm_error *add_lines(struct folded *folded)
{
	for (struct sm_slice text = start_pass(folded), line; take_stack_line(folded, &text, &line);)
		SM_TRY(add_line(folded, line));
	return NULL;
}

static struct sm_error *at_line(const struct folded *folded, struct sm_error *error)
{
	return sm_error_prefix(error, "%s: line %" PRIu64, folded->reading->input->name, folded->line);
}

static struct sm_error *load(struct sm_reading *reading)
{
	SM_SCOPED(folded) folded = { .reading = reading, .remarks.reading = reading };
	struct width_vote vote = { 0 };
	struct sm_mapped content;

	SM_TRY(sm_reading_require(reading, 0));
	SM_TRY(sm_input_map_lines(reading->input, SM_MAX_LINE, &content));
	folded.body = sm_slice_of(content.bytes, content.size);
	SM_TRY(skip_title(&folded));
	SM_TRY(at_line(&folded, survey(&folded, &vote)));
	SM_TRY(at_line(&folded, check_first_line(&folded)));
	SM_TRY(at_line(&folded, judge_vote(&folded, &vote)));
	SM_TRY(sm_error_prefix(add_events(&folded), "%s", reading->input->name));
	SM_TRY(at_line(&folded, add_lines(&folded)));
	return sm_profile_adopt(reading->profile, &folded.tally, 1);
}

const struct sm_reader sm_reader_folded = { .name = "folded", .recognise = recognise, .load = load };
