#include "analysis/matcher.h"

#include "base/text.h"
#include "expr/expr.h"

enum { MAX_LISTED = 12 };

static const char *name_of(const struct sm_matcher *matcher, uint32_t event)
{
	return matcher->profile->events.items[event].name;
}

static bool is_stored_name(const char *written, const char *stored)
{
	for (; *written && (*written == *stored || (*written == '@' && *stored == '/')); written++)
		stored++;
	return !*written && !*stored;
}

static struct sm_error *spell_events(struct sm_matcher *matcher)
{
	for (size_t i = matcher->spellings.count; i < matcher->profile->events.count; i++) {
		struct sm_spelling spelling;

		SM_TRY(sm_spelling_of_event(matcher->catalog, &matcher->profile->events.items[i], &spelling));
		SM_TRY(sm_vec_push(&matcher->spellings, spelling));
	}
	return NULL;
}

/* Appends the names of @events, or with NULL of the first @count. */
static void list_events(const struct sm_matcher *matcher, const uint32_t *events, size_t count, struct sm_buf *out)
{
	for (uint32_t i = 0; i < SM_MIN(count, MAX_LISTED); i++)
		sm_buf_printf(out, "%s%s", i ? ", " : "", name_of(matcher, events ? events[i] : i));
	if (count > MAX_LISTED)
		sm_buf_printf(out, " and %zu more", count - MAX_LISTED);
}

void sm_matcher_list(const struct sm_matcher *matcher, struct sm_buf *out)
{
	sm_buf_puts(out, "The input has: ");
	list_events(matcher, NULL, matcher->profile->events.count, out);
}

/* The likeliest mistake of all is `page-faults`, which is a subtraction. */
static bool hint_at_escape(const struct sm_matcher *matcher, const char *name, struct sm_buf *hint)
{
	sm_vec_each (stored, &matcher->spellings) {
		const char *event = name_of(matcher, (uint32_t)(stored - matcher->spellings.items));
		const char *spelled = sm_starts_with(event, name) ? event : stored->base;

		if (!strncasecmp(spelled, name, strlen(name)) && spelled[strlen(name)] &&
		    strchr("-/ ", spelled[strlen(name)])) {
			sm_buf_printf(hint, "; in a formula, %s is written ", spelled);
			sm_expr_escape(hint, spelled);
			return true;
		}
	}
	return false;
}

static struct sm_error *refuse_unknown(const struct sm_matcher *matcher, const char *name, const char *pmu)
{
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) hint = { 0 };

	for (uint32_t i = 0; i < matcher->spellings.count; i++) {
		SM_TRY(sm_vec_push(&names, name_of(matcher, i)));
		if (strcasecmp(matcher->spellings.items[i].base, name) != 0)
			SM_TRY(sm_vec_push(&names, matcher->spellings.items[i].base));
	}
	sm_vec_each (metric, &matcher->catalog->metrics)
		if ((*metric)->rank == SM_RANK_USER)
			SM_TRY(sm_vec_push(&names, (*metric)->name));
	if (!hint_at_escape(matcher, name, &hint))
		sm_text_suggest(&hint, name, names.items, names.count);
	return sm_error_new(SM_ERROR_NOT_FOUND, "no event '%s'%s%s in the input%s", name, pmu ? " of " : "", pmu ?: "",
			    sm_buf_text(&hint));
}

/* A name with no modifier means the unfiltered count, where there is one. */
static size_t prefer_unfiltered(const struct sm_matcher *matcher, uint32_t *events, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (matcher->spellings.items[events[i]].modes == SM_MODE_BOTH)
			events[kept++] = events[i];
	return kept ?: count;
}

/* Counts add up if each comes from another PMU. */
static bool can_sum(const struct sm_matcher *matcher, const uint32_t *events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < i; j++) {
			const struct sm_spelling *a = &matcher->spellings.items[events[i]];
			const struct sm_spelling *b = &matcher->spellings.items[events[j]];

			if (!*a->pmu || !*b->pmu || !strcmp(a->pmu, b->pmu) || a->modes != b->modes)
				return false;
		}
	}
	return true;
}

static struct sm_error *refuse_ambiguous(const struct sm_matcher *matcher, const char *name, const uint32_t *events,
					 size_t count)
{
	SM_SCOPED(sm_buf) text = { 0 };

	list_events(matcher, events, count, &text);
	sm_buf_puts(&text, "; name one, in a formula as in ");
	sm_expr_escape(&text, name_of(matcher, events[0]));
	return sm_error_new(SM_ERROR_USAGE, "'%s' is ambiguous, as the input has %s", name, sm_buf_text(&text));
}

struct sm_error *sm_matcher_find(struct sm_matcher *matcher, const char *name, const char *pmu, uint32_t *events,
				 size_t *count)
{
	struct sm_spelling wanted;
	size_t found = 0;

	SM_TRY(spell_events(matcher));
	if (!strcmp(name, SM_PERFS_OFF_CPU_NAME) && sm_profile_find_event(matcher->profile, name) == SM_NONE)
		name = SM_OFF_CPU_NAME;
	for (uint32_t i = 0; i < matcher->spellings.count; i++) {
		if (is_stored_name(name, name_of(matcher, i)) && (!pmu || !matcher->spellings.items[i].on_core)) {
			events[0] = i;
			*count = 1;
			return NULL;
		}
	}
	SM_TRY(sm_spelling_of_name(matcher->catalog, name, pmu, &wanted));
	for (uint32_t i = 0; i < matcher->spellings.count; i++) {
		const struct sm_spelling *stored = &matcher->spellings.items[i];
		bool other_core_type =
			pmu && !*wanted.pmu && sm_is_core_pmu(stored->pmu) && !sm_same_pmu(stored->pmu, pmu);

		if (sm_spelling_matches(&wanted, stored) && !other_core_type)
			events[found++] = i;
	}
	if (!found)
		return refuse_unknown(matcher, name, pmu);
	found = prefer_unfiltered(matcher, events, found);
	if (!can_sum(matcher, events, found))
		return refuse_ambiguous(matcher, name, events, found);
	*count = found;
	return NULL;
}

void sm_matcher_clear(struct sm_matcher *matcher)
{
	sm_vec_clear(&matcher->spellings);
}

struct sm_error *sm_match_events(const struct sm_profile *profile, const char *name, uint32_t *events, size_t *count)
{
	SM_AUTO(sm_catalog) *catalog = NULL;
	SM_TRY(sm_catalog_new(profile->origin.cpuid, NULL, &catalog));

	SM_SCOPED(sm_matcher) matcher = sm_matcher_of(profile, catalog);
	SM_AUTO(sm_error) *error = sm_matcher_find(&matcher, name, NULL, events, count);
	if (!error || sm_error_kind(error) != SM_ERROR_NOT_FOUND)
		return SM_TAKE(error);

	SM_SCOPED(sm_buf) known = { 0 };
	sm_matcher_list(&matcher, &known);
	return sm_error_new(SM_ERROR_NOT_FOUND, "%s\n%s", sm_error_message(error), sm_buf_text(&known));
}
