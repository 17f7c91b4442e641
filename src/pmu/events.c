/* Lists, groups and modifiers. */
#include "pmu/events.h"

#include <ctype.h>

#include "base/text.h"
#include "pmu/resolve.h"

enum { MOST_EVENTS = 4096, LONGEST_EVENT = 4096 };

static const char modifier_letters[] = "ukhIGHpPSDWeb";

static bool is_word_of(const char *text, size_t length, const char *letters)
{
	return length && strspn(text, letters) >= length;
}

/* The closing slash of terms, or the end of the text. */
static const char *skip_terms(const char *at)
{
	for (bool quoted = false; *at && (quoted || *at != '/'); at++)
		quoted ^= *at == '\'';
	return at;
}

/* The slash in mem:ADDRESS/LENGTH opens no terms. */
static const char *skip_breakpoint(const char *at)
{
	at += strlen("mem:");
	at += strcspn(at, "/:,}");
	if (*at == '/' && isdigit((uint8_t)at[1]))
		at += 1 + strcspn(at + 1, "/:,}");
	if (*at == ':' && is_word_of(at + 1, strcspn(at + 1, "/:,} "), "rwx"))
		at += 1 + strspn(at + 1, "rwx");
	return at;
}

static const char *skip_head(const char *at)
{
	if (sm_starts_with(at, "mem:"))
		return skip_breakpoint(at);

	const char *end = at + strcspn(at, "/:,{} ");
	if (*end != ':')
		return end;

	/* What follows the colon is a tracepoint, unless it reads as modifiers or belongs to a generic event. */
	struct sm_event_spec generic = { 0 };
	size_t length = strcspn(end + 1, "/:,{} ");
	char name[64] = "";
	memcpy(name, at, SM_MIN((size_t)(end - at), sizeof(name) - 1));
	if (!length || is_word_of(end + 1, length, modifier_letters) || sm_generic_event(name, &generic))
		return end;
	return end + 1 + length;
}

/* Steps over one event. */
static struct sm_error *split_event(struct sm_arena *arena, const char **at, struct sm_event_text *text)
{
	const char *start = *at + strspn(*at, " "), *end = skip_head(start);

	*text = (struct sm_event_text){ .whole = "", .head = "", .modifiers = "" };
	if (end == start)
		return sm_error_new(SM_ERROR_USAGE, "an event's name is missing %s%.20s%s",
				    *start ? "before '" : "at the end", start, *start ? "'" : "");
	SM_TRY_ALLOC(text->head = sm_arena_copy(arena, start, (size_t)(end - start)));
	if (*end == '/') {
		const char *terms = end + 1;

		end = skip_terms(terms);
		if (!*end)
			return sm_error_new(SM_ERROR_USAGE, "event '%.200s' lacks its closing /", start);
		SM_TRY_ALLOC(text->terms = sm_arena_copy(arena, terms, (size_t)(end++ - terms)));
	}

	const char *modifiers = end + (*end == ':');
	end = modifiers + strcspn(modifiers, ",{} ");
	if (end - start > LONGEST_EVENT)
		return sm_error_new(SM_ERROR_LIMIT, "event '%.40s...' is longer than %d bytes", start, LONGEST_EVENT);
	SM_TRY_ALLOC(text->modifiers = sm_arena_copy(arena, modifiers, (size_t)(end - modifiers)));
	SM_TRY_ALLOC(text->whole = sm_arena_copy(arena, start, (size_t)(end - start)));
	*at = end + strspn(end, " ");
	return NULL;
}

static struct sm_error *apply_modifiers(const char *modifiers, struct sm_event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;
	unsigned precise = 0;

	for (const char *at = modifiers; *at; at++) {
		if (*at != ':' && !strchr(modifier_letters, *at))
			return sm_error_new(SM_ERROR_USAGE, "event '%s': '%c' is not one of the modifiers %s",
					    spec->name, *at, modifier_letters);
		precise += *at == 'p';
	}
	if (precise > 3)
		return sm_error_new(SM_ERROR_USAGE, "event '%s': the most precise is ppp", spec->name);
	attr->precise_ip = precise & 3;
	if (strpbrk(modifiers, "ukh")) {
		spec->levels_given = true;
		attr->exclude_user = !strchr(modifiers, 'u');
		attr->exclude_kernel = !strchr(modifiers, 'k');
		attr->exclude_hv = !strchr(modifiers, 'h');
	}
	if (strpbrk(modifiers, "GH")) {
		attr->exclude_guest = !strchr(modifiers, 'G');
		attr->exclude_host = !strchr(modifiers, 'H');
	}
	attr->exclude_idle = !!strchr(modifiers, 'I');
	attr->pinned = !!strchr(modifiers, 'D');
	attr->exclusive = !!strchr(modifiers, 'e');
	spec->most_precise = strchr(modifiers, 'P');
	spec->sample_read = strchr(modifiers, 'S');
	spec->weak = strchr(modifiers, 'W');
	return NULL;
}

static const char *with_modifiers(struct sm_arena *arena, const char *name, bool has_some, const char *modifiers)
{
	return sm_arena_printf(arena, "%s%s%s", name, has_some || sm_ends_with(name, "/") ? "" : ":", modifiers);
}

/* Of a group's modifiers, a member's name shows those that change what it counts. */
static struct sm_error *take_group_modifiers(struct sm_arena *arena, const char *modifiers, struct sm_event_text *text)
{
	SM_SCOPED(sm_buf) shown = { 0 };

	for (const char *at = modifiers; *at; at++)
		if (strchr("ukhIGH", *at) && !strchr(text->modifiers, *at))
			sm_buf_putc(&shown, *at);
	if (!shown.size)
		return NULL;
	SM_TRY_ALLOC(text->whole = with_modifiers(arena, text->whole, *text->modifiers, shown.data));
	SM_TRY_ALLOC(text->modifiers = sm_arena_printf(arena, "%s%s", text->modifiers, shown.data));
	return NULL;
}

static struct sm_error *add_event(const struct sm_event_parser *parser, struct sm_event_text *text,
				  const char *group_modifiers)
{
	struct sm_event_list *list = parser->list;
	size_t first = list->specs.count;

	SM_TRY(take_group_modifiers(&list->arena, group_modifiers, text));
	SM_TRY(sm_event_resolve(parser, text));
	if (list->specs.count > MOST_EVENTS)
		return sm_error_new(SM_ERROR_LIMIT, "more than %d events", MOST_EVENTS);

	const char *modifiers = sm_arena_printf(&list->arena, "%s%s", text->modifiers, group_modifiers);
	SM_TRY_ALLOC(modifiers);
	for (size_t i = first; i < list->specs.count; i++) {
		struct sm_event_spec *spec = &list->specs.items[i];

		spec->leader = (uint32_t)i;
		spec->source = (uint32_t)first;
		spec->has_modifiers = *text->modifiers;
		SM_TRY(apply_modifiers(modifiers, spec));
	}
	return NULL;
}

static struct sm_error *add_group_on(struct sm_event_list *list, const struct sm_event_list *members,
				     const struct sm_pmu *unit, bool takes_unbound)
{
	uint32_t leader = (uint32_t)list->specs.count;

	sm_vec_each (member, &members->specs) {
		struct sm_event_spec spec = *member;

		if (sm_event_scarce_pmu(member) ? sm_event_scarce_pmu(member) != unit : !takes_unbound)
			continue;
		if (unit && unit->is_core && !spec.pmu)
			spec.only_on = unit;
		spec.leader = leader;
		if (list->specs.count > leader) /* only a leader may ask for these */
			spec.attr.pinned = spec.attr.exclusive = 0;
		SM_TRY(sm_vec_push(&list->specs, spec));
	}
	return NULL;
}

/* Software members join the group of each core type. */
struct sm_error *sm_events_group(const struct sm_pmus *pmus, struct sm_event_list *list, size_t first)
{
	SM_SCOPED(sm_event_list) members = { 0 };
	bool grouped = false;

	for (size_t i = first; i < list->specs.count; i++)
		SM_TRY(sm_vec_push(&members.specs, list->specs.items[i]));
	list->specs.count = first;
	sm_vec_each (pmu, &pmus->list) {
		bool used = false;

		sm_vec_each (member, &members.specs)
			used |= sm_event_scarce_pmu(member) == pmu;
		if (used)
			SM_TRY(add_group_on(list, &members, pmu, !grouped || pmu->is_core));
		grouped |= used;
	}
	return grouped ? NULL : add_group_on(list, &members, NULL, true);
}

/* *@at is just past the opening brace. */
static struct sm_error *add_group(const struct sm_event_parser *parser, const char **at)
{
	struct sm_arena *arena = &parser->list->arena;
	SM_AUTO_FREE SM_VEC(struct sm_event_text) members = { 0 };
	size_t first = parser->list->specs.count;

	do {
		struct sm_event_text text;

		SM_TRY(split_event(arena, at, &text));
		SM_TRY(sm_vec_push(&members, text));
	} while (**at == ',' && ++*at);
	if (**at != '}')
		return sm_error_new(SM_ERROR_USAGE, "the group that starts with '%s' lacks its closing }",
				    members.items[0].whole);
	*at += 1 + ((*at)[1] == ':');

	size_t length = strcspn(*at, ", ");
	const char *modifiers = sm_arena_copy(arena, *at, SM_MIN(length, LONGEST_EVENT));
	SM_TRY_ALLOC(modifiers);
	*at += length + strspn(*at + length, " ");
	sm_vec_each (member, &members)
		SM_TRY(add_event(parser, member, modifiers));
	return sm_events_group(parser->pmus, parser->list, first);
}

static struct sm_error *add_list(const struct sm_event_parser *parser, const char *at)
{
	do {
		const char *brace = at + strcspn(at, "{,/:"); /* a group may have a name, which means nothing */
		struct sm_event_text text;

		if (*brace == '{') {
			at = brace + 1;
			SM_TRY(add_group(parser, &at));
		} else {
			SM_TRY(split_event(&parser->list->arena, &at, &text));
			SM_TRY(add_event(parser, &text, ""));
		}
	} while (*at == ',' && at++);
	return *at ? sm_error_new(SM_ERROR_USAGE, "events need a comma before '%.40s'", at) : NULL;
}

struct sm_error *sm_events_parse(const struct sm_pmus *pmus, const struct sm_event_resolver *resolver, const char *text,
				 struct sm_event_list *list)
{
	const struct sm_event_parser parser = { pmus, resolver, list };
	size_t before = list->specs.count;
	struct sm_error *error = add_list(&parser, text);

	if (error)
		list->specs.count = before;
	return error;
}

struct sm_error *sm_event_restrict_to_user(struct sm_event_list *list, struct sm_event_spec *spec)
{
	if (spec->attr.exclude_kernel)
		return NULL;
	spec->attr.exclude_kernel = spec->attr.exclude_hv = 1;
	if (!spec->renamed)
		SM_TRY_ALLOC(spec->name = with_modifiers(&list->arena, spec->name, spec->has_modifiers, "u"));
	spec->has_modifiers = true;
	return NULL;
}
