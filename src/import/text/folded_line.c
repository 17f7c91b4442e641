#include "import/text/folded_line.h"

#include "import/text/remarks.h"
#include "model/profile.h"

#define LARGEST_EXPONENT 400

bool sm_folded_is_filler(struct sm_slice line)
{
	line = sm_slice_trim(line);
	if (sm_slice_empty(line) || *line.at == '#')
		return true;

	/* A prompt is short, and a stack may be megabytes with no space. */
	line.end = line.at + SM_MIN(sm_slice_size(line), 128);
	return (*line.at == '`' || *line.at == '$' || *line.at == '%' || memchr(line.at, '@', sm_slice_size(line))) &&
	       sm_is_pasted_line(line);
}

static bool parse_exponent(struct sm_slice text, int *exponent)
{
	bool is_negative = sm_slice_starts(text, "-");
	uint64_t value;

	text.at += is_negative || sm_slice_starts(text, "+");
	if (!sm_slice_decimal(text, &value) || value > LARGEST_EXPONENT)
		return false;
	*exponent += is_negative ? -(int)value : (int)value;
	return true;
}

static bool parse_number(struct sm_slice word, struct sm_folded_number *number)
{
	bool has_point = false, has_digit = false, is_full = false;

	*number = (struct sm_folded_number){ 0 };
	for (; word.at < word.end && (sm_is_digit(*word.at) || (*word.at == '.' && !has_point)); word.at++) {
		uint64_t more;

		if (*word.at == '.') {
			has_point = true;
			continue;
		}
		has_digit = true;
		is_full = is_full || __builtin_mul_overflow(number->digits, 10, &more) ||
			  __builtin_add_overflow(more, *word.at - '0', &more);
		if (!is_full)
			number->digits = more;
		number->exponent += is_full ? !has_point : -has_point;
	}
	if (!has_digit ||
	    (word.at < word.end && ((*word.at | 0x20) != 'e' ||
				    !parse_exponent((struct sm_slice){ word.at + 1, word.end }, &number->exponent))))
		return false;
	for (; number->exponent < 0 && number->digits % 10 == 0; number->exponent++)
		number->digits /= 10;
	return true;
}

bool sm_folded_take_number(struct sm_slice *line, struct sm_folded_number *number)
{
	struct sm_slice left = sm_slice_trim_end(*line), word = { left.end, left.end };

	while (word.at > left.at && (sm_is_digit(word.at[-1]) || (word.at[-1] && strchr(".eE+-", word.at[-1]))))
		word.at--;
	if (word.at == left.at || !sm_is_space(word.at[-1]) || !parse_number(word, number))
		return false;
	line->end = word.at;
	return true;
}

size_t sm_folded_take_numbers(struct sm_slice *line, size_t most)
{
	struct sm_folded_number number;
	size_t count = 0;

	while (count < most && sm_folded_take_number(line, &number))
		count++;
	return count;
}

bool sm_folded_is_prose(struct sm_slice text)
{
	bool has_space = false, is_symbol = false;

	for (const char *at = text.at; at < text.end; at++) {
		bool ends_word = at + 1 == text.end || sm_is_space(at[1]);

		if (*at == ';' && !ends_word)
			return false;
		has_space |= sm_is_space(*at);
		is_symbol |= !ends_word && strchr("_:[<(`", *at);
	}
	return !sm_slice_empty(text) && (has_space || !is_symbol);
}

/* Frames are joined with no space after the semicolon. A stack that was cut may end in one. */
static bool joins_frames(struct sm_slice line)
{
	for (const char *at = line.at; (at = memchr(at, ';', (size_t)(line.end - at))); at++)
		if (at + 1 == line.end ? !sm_slice_find(line, " ") : !sm_is_space(at[1]))
			return true;
	return false;
}

bool sm_folded_is_clear_stack(struct sm_slice line)
{
	return joins_frames(line) && !sm_is_space(*line.at) && sm_is_digit(line.end[-1]) &&
	       sm_folded_take_numbers(&line, 1);
}

/* A number with a sign or commas, or one with anything after it that follows a lone name. */
static bool ends_in_bad_value(struct sm_slice line)
{
	struct sm_slice word = sm_take_last_word(&line), name = sm_slice_trim(line);
	const char *first = word.at + sm_slice_starts(word, "-"), *at = first;

	while (at < word.end && (sm_is_digit(*at) || (at > first && (*at == ',' || *at == '.'))))
		at++;
	return at > first && !sm_slice_empty(name) && !sm_slice_ends(name, ":") &&
	       (at == word.end || !sm_slice_find(name, " "));
}

bool sm_folded_ends_like_value(struct sm_slice stack)
{
	struct sm_slice rest = sm_slice_trim_end(stack), word = { rest.end, rest.end };

	if (sm_folded_take_numbers(&stack, 1))
		return true;
	while (word.at > rest.at && (sm_is_digit(word.at[-1]) || word.at[-1] == ',' || word.at[-1] == '.'))
		word.at--;
	if (sm_slice_empty(word) || !sm_is_digit(*word.at))
		return false;
	word.at -= word.at > rest.at && word.at[-1] == '-';
	return word.at > rest.at && sm_is_space(word.at[-1]);
}

bool sm_folded_is_remark(struct sm_slice line)
{
	bool has_frames = joins_frames(line);

	if (has_frames && sm_is_digit(line.end[-1]))
		return false;
	if (sm_is_tool_message(line))
		return true;
	if (has_frames)
		return false;
	if (sm_folded_take_numbers(&line, SIZE_MAX))
		return sm_slice_ends(sm_slice_trim(line), ":"); /* as in "Total samples: 570" */
	return !ends_in_bad_value(line);
}

bool sm_folded_is_sentence(struct sm_slice line)
{
	size_t words = 0;

	if (joins_frames(line))
		return false;
	sm_folded_take_numbers(&line, SIZE_MAX);
	for (const char *at = line.at; at < line.end; at++)
		if (strchr("[<(`", *at))
			return false;
	while (!sm_slice_empty(sm_take_word(&line)))
		words++;
	return words >= 3;
}

bool sm_folded_scale(struct sm_folded_number number, unsigned decimals, uint64_t *value)
{
	int shift = number.exponent + (int)decimals;

	*value = number.digits;
	for (; shift > 0 && *value; shift--)
		if (__builtin_mul_overflow(*value, 10, value))
			return false;
	for (; shift < 0 && *value; shift++)
		*value = *value / 10 + (shift == -1 && *value % 10 >= 5);
	return true;
}

struct sm_error *sm_folded_line_error(struct sm_slice line)
{
	struct sm_slice left = line, word = sm_take_last_word(&left);

	if (sm_slice_size(word) > 1 && *word.at == '-' && sm_is_digit(word.at[1]))
		return sm_line_error(word,
				     "a value cannot be negative; to compare two profiles, use 'stackmeter diff'");
	if (!sm_slice_empty(word) && sm_is_digit(*word.at) && sm_slice_find(word, ","))
		return sm_line_error(word, "a comma in a value is ambiguous; write 1234 or 1.234");
	return sm_line_error(line, "a folded stack should end in a space and a number");
}

uint64_t sm_folded_frame_flags(struct sm_slice name)
{
	if (sm_slice_ends(name, "_[k]"))
		return SM_FRAME_KERNEL;
	if (sm_slice_ends(name, "_[j]"))
		return SM_FRAME_JIT;
	if (sm_slice_ends(name, "_[i]"))
		return SM_FRAME_INLINED;
	if (sm_slice_is(name, SM_CUT_FRAME_NAME))
		return SM_FRAME_CUT;
	if (sm_slice_is(name, SM_UNSAMPLED_NAME) || sm_slice_is(name, SM_UNSAMPLED_KERNEL_NAME))
		return SM_FRAME_UNSAMPLED;
	return sm_slice_is(name, "[unknown]") ? SM_FRAME_UNKNOWN : 0;
}
