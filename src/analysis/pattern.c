#include "analysis/pattern.h"

#include "analysis/pattern_cost.h"

enum { LONGEST_PATTERN = 4096 };

static bool has_frame(const struct sm_profile *profile, const char *name, bool is_thread)
{
	sm_string_id wanted = sm_intern_find(&profile->strings, name, strlen(name));

	for (sm_frame_id id = 0; wanted != SM_NONE && id < sm_intern_count(&profile->frames); id++) {
		const struct sm_frame *frame = sm_profile_frame(profile, id);

		if (frame->name == wanted && !!(frame->flags & SM_FRAME_THREAD) == is_thread)
			return true;
	}
	return false;
}

struct sm_error *sm_pattern_make(const struct sm_profile *profile, const char *text, bool threads,
				 struct sm_pattern *pattern)
{
	bool is_function = has_frame(profile, text, false);
	char cause[128];

	if (is_function || (threads && has_frame(profile, text, true))) {
		*pattern = (struct sm_pattern){ .name = text,
						.fits_functions = is_function,
						.fits_threads = !is_function };
		return NULL;
	}
	if (strlen(text) > LONGEST_PATTERN)
		return sm_error_new(SM_ERROR_LIMIT, "a pattern is longer than %d bytes, which is the limit",
				    LONGEST_PATTERN);

	if (!sm_pattern_is_affordable(text))
		return sm_error_new(SM_ERROR_LIMIT,
				    "the regular expression '%s' repeats too much; use smaller counts, "
				    "and fewer repeats inside repeats",
				    text);

	SM_AUTO_FREE regex_t *regex = malloc(sizeof(*regex));
	SM_TRY_ALLOC(regex);

	int status = regcomp(regex, text, REG_EXTENDED | REG_NOSUB);
	if (status) {
		regerror(status, regex, cause, sizeof(cause));
		return sm_error_new(SM_ERROR_USAGE, "'%s' is neither a function's name nor a regular expression: %s",
				    text, cause);
	}
	*pattern = (struct sm_pattern){ .regex = SM_TAKE(regex), .fits_functions = true, .fits_threads = threads };
	return NULL;
}

bool sm_pattern_matches(const struct sm_pattern *pattern, const char *name, bool is_thread)
{
	if (!(is_thread ? pattern->fits_threads : pattern->fits_functions))
		return false;
	return pattern->name ? !strcmp(pattern->name, name) : !regexec(pattern->regex, name, 0, NULL, 0);
}

void sm_pattern_clear(struct sm_pattern *pattern)
{
	if (pattern->regex)
		regfree(pattern->regex);
	free(pattern->regex);
}

struct sm_error *sm_hiding_make(const struct sm_profile *profile, const struct sm_view_opts *opts,
				struct sm_hiding *hiding)
{
	hiding->hide_count = opts->hide.count;
	for (size_t i = 0; i < opts->hide.count + opts->only.count; i++) {
		const char *text = i < opts->hide.count ? opts->hide.items[i] : opts->only.items[i - opts->hide.count];

		SM_TRY(sm_vec_push(&hiding->patterns, (struct sm_pattern){ 0 }));
		SM_TRY(sm_pattern_make(profile, text, false, &hiding->patterns.items[i]));
	}
	return NULL;
}

bool sm_hiding_hides(const struct sm_hiding *hiding, const char *function)
{
	for (size_t i = 0; i < hiding->patterns.count; i++)
		if (sm_pattern_matches(&hiding->patterns.items[i], function, false))
			return i < hiding->hide_count;
	return hiding->patterns.count > hiding->hide_count;
}

void sm_hiding_clear(struct sm_hiding *hiding)
{
	sm_vec_each (pattern, &hiding->patterns)
		sm_pattern_clear(pattern);
	sm_vec_clear(&hiding->patterns);
}
