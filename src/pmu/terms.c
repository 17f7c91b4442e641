#include "pmu/terms.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"
#include "pmu/generic.h"

struct term {
	const char *key;
	const char *value; /* NULL: none was given */
};
typedef SM_VEC(struct term) term_list;

bool sm_parse_term_number(const char *text, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((uint8_t)*text) && !*end && !errno;
}

bool sm_parse_raw_event(const char *text, uint64_t *config)
{
	char *end;

	if (text[0] != 'r' || !isxdigit((uint8_t)text[1]))
		return false;
	errno = 0;
	*config = strtoull(text + 1, &end, 16);
	return !*end && !errno;
}

/* Copies text up to one of @stops, without quotes, escapes and outer spaces. */
static const char *take_word(struct sm_arena *arena, const char **at, const char *stops)
{
	SM_SCOPED(sm_buf) word = { 0 };
	bool quoted = false;

	for (*at += strspn(*at, " "); **at && (quoted || !strchr(stops, **at)); ++*at) {
		if (**at == '\'') {
			quoted = !quoted;
			continue;
		}
		*at += **at == '\\' && (*at)[1];
		sm_buf_putc(&word, **at);
	}
	while (word.size && word.data[word.size - 1] == ' ')
		sm_buf_truncate(&word, word.size - 1);
	return word.failed ? NULL : sm_arena_strdup(arena, sm_buf_text(&word));
}

static struct sm_error *split_terms(struct sm_arena *arena, const char *text, term_list *terms)
{
	for (const char *at = text; *at; at += *at == ',') {
		struct term term = { .key = take_word(arena, &at, ",=") };

		SM_TRY_ALLOC(term.key);
		if (*at == '=') {
			at++;
			SM_TRY_ALLOC(term.value = take_word(arena, &at, ","));
		}
		if (*term.key || term.value)
			SM_TRY(sm_vec_push(terms, term));
	}
	return NULL;
}

static struct sm_error *term_number(const struct term *term, uint64_t *number)
{
	*number = 1;
	if (term->value && !sm_parse_term_number(term->value, number))
		return sm_error_new(SM_ERROR_USAGE, "term '%s' needs a number, not '%s'", term->key, term->value);
	return NULL;
}

static bool apply_text_term(const struct term *term, struct sm_event_spec *spec)
{
	if (!term->value || !*term->value)
		return false;
	if (!strcmp(term->key, "name")) {
		spec->name = term->value;
		spec->renamed = true;
	} else if (!strcmp(term->key, "call-graph")) {
		spec->call_graph = term->value;
	} else if (!strcmp(term->key, "branch_type")) {
		spec->branches = term->value;
	} else {
		return !strcmp(term->key, "metric-id"); /* perf's own bookkeeping */
	}
	return true;
}

static bool apply_number_term(const char *key, uint64_t number, struct sm_event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;

	if (!strcmp(key, "period") || !strcmp(key, "freq")) {
		attr->sample_period = number;
		attr->freq = *key == 'f';
	} else if (!strcmp(key, "config")) {
		attr->config = number;
		spec->config_given = UINT64_MAX;
	} else if (!strcmp(key, "config1")) {
		attr->config1 = number;
	} else if (!strcmp(key, "config2")) {
		attr->config2 = number;
	} else if (!strcmp(key, "stack-size")) {
		spec->stack_size = (uint32_t)SM_MIN(number, UINT32_MAX);
	} else if (!strcmp(key, "max-stack")) {
		attr->sample_max_stack = (uint16_t)SM_MIN(number, UINT16_MAX);
	} else if (!strcmp(key, "aux-sample-size")) {
		attr->aux_sample_size = (uint32_t)SM_MIN(number, UINT32_MAX);
	} else if (!strcmp(key, "aux-output")) {
		attr->aux_output = !!number;
	} else if (!strcmp(key, "inherit") || !strcmp(key, "no-inherit")) {
		spec->no_inherit = (*key == 'n') == !!number;
	} else {
		/* perf's terms that change nothing here are accepted: samples always have a time, for one. */
		return !strcmp(key, "time") || !strcmp(key, "percore") || !strcmp(key, "no-overwrite");
	}
	return true;
}

static struct sm_error *apply_format_term(const struct sm_event_parser *parser, const char *key, uint64_t number,
					  struct sm_event_spec *spec)
{
	struct perf_event_attr ones = { .config = UINT64_MAX };

	SM_TRY(sm_pmu_set_term(parser->pmus, spec->pmu, key, number, &spec->attr));
	SM_TRY(sm_pmu_set_term(parser->pmus, spec->pmu, key, 0, &ones));
	spec->config_given |= ~ones.config;
	return NULL;
}

static struct sm_error *apply_term(const struct sm_event_parser *parser, const struct term *term, bool of_unit,
				   struct sm_event_spec *spec)
{
	uint64_t number;

	if (apply_text_term(term, spec))
		return NULL;
	SM_TRY(term_number(term, &number));
	if (apply_number_term(term->key, number, spec))
		return NULL;
	if (!of_unit)
		return sm_error_new(SM_ERROR_USAGE, "'%s' is not a term of this event; try period, freq or name",
				    term->key);
	return apply_format_term(parser, term->key, number, spec);
}

/* A definition's own period is a vendor's hint, and "?" leaves a value to the user. */
static struct sm_error *apply_definition(const struct sm_event_parser *parser, const char *text,
					 struct sm_event_spec *spec)
{
	SM_AUTO_FREE term_list terms = { 0 };

	SM_TRY(split_terms(&parser->list->arena, text, &terms));
	sm_vec_each (term, &terms)
		if (strcmp(term->key, "period") != 0 && (!term->value || strcmp(term->value, "?") != 0))
			SM_TRY(apply_term(parser, term, true, spec));
	return NULL;
}

static struct sm_error *read_display_unit(const struct sm_event_parser *parser, const char *file,
					  struct sm_event_spec *spec)
{
	const struct sm_kernel *kernel = parser->pmus->kernel;
	SM_SCOPED(sm_buf) text = { 0 };

	if (sm_kernel_text(kernel, &text, SM_PMU_DIRECTORY "/%s/events/%s.scale", spec->pmu->name, file))
		spec->scale = strtod(sm_buf_text(&text), NULL);
	if (sm_kernel_text(kernel, &text, SM_PMU_DIRECTORY "/%s/events/%s.unit", spec->pmu->name, file))
		SM_TRY_ALLOC(spec->unit = sm_arena_strdup(&parser->list->arena, sm_buf_text(&text)));
	return NULL;
}

struct sm_error *sm_terms_of_name(const struct sm_event_parser *parser, const char *name, bool ask_resolver,
				  struct sm_event_spec *spec, bool *found)
{
	SM_SCOPED(sm_arena) arena = { 0 };
	SM_AUTO_FREE sm_names files = { 0 };
	SM_SCOPED(sm_buf) terms = { 0 };

	SM_TRY(sm_pmu_files(parser->pmus, spec->pmu, "events", &arena, &files));
	sm_vec_each (file, &files)
		if (!terms.size && !strcasecmp(*file, name) &&
		    sm_pmu_text(parser->pmus, spec->pmu, "events", *file, &terms))
			SM_TRY(read_display_unit(parser, *file, spec));
	if (!terms.size && ask_resolver && parser->resolver)
		SM_TRY(parser->resolver->find(parser->resolver->context, spec->pmu, name, &terms));
	SM_TRY(sm_buf_check(&terms));
	*found = terms.size;
	return apply_definition(parser, sm_buf_text(&terms), spec);
}

static bool apply_generic_name(const struct sm_pmus *pmus, const char *name, struct sm_event_spec *spec)
{
	struct sm_event_spec generic = *spec;

	if (!sm_generic_event(name, &generic) || generic.tool)
		return false;
	if (generic.attr.type == PERF_TYPE_SOFTWARE ? spec->pmu->type != PERF_TYPE_SOFTWARE : !spec->pmu->is_core)
		return false;
	if (spec->pmu->is_core)
		sm_event_bind_to_core(pmus, &generic);
	*spec = generic;
	return true;
}

/* Generic names keep their generic encoding only if @alone: a unit's terms would mean nothing in it. */
static struct sm_error *apply_name(const struct sm_event_parser *parser, const struct term *term, bool alone,
				   struct sm_event_spec *spec, bool *is_name)
{
	const char *name = !term->value ? term->key : !strcmp(term->key, "event") ? term->value : NULL;
	struct sm_event_spec scratch = { 0 };
	SM_SCOPED(sm_buf) format = { 0 };
	uint64_t number;

	*is_name = false;
	if (!name || sm_parse_term_number(name, &number) || apply_number_term(name, 1, &scratch) ||
	    sm_pmu_text(parser->pmus, spec->pmu, "format", name, &format))
		return NULL;
	*is_name = alone && apply_generic_name(parser->pmus, name, spec);
	if (!*is_name)
		SM_TRY(sm_terms_of_name(parser, strcasecmp(name, "cycles") ? name : "cpu-cycles", true, spec, is_name));
	if (!*is_name && sm_parse_raw_event(name, &number)) {
		spec->attr.config = number;
		*is_name = true;
	}
	return NULL;
}

static size_t count_unit_terms(const term_list *terms)
{
	struct sm_event_spec scratch = { 0 };
	size_t count = 0;

	sm_vec_each (term, terms)
		count += !apply_text_term(term, &scratch) && !apply_number_term(term->key, 1, &scratch);
	return count;
}

struct sm_error *sm_terms_apply(const struct sm_event_parser *parser, const char *text, bool of_unit,
				struct sm_event_spec *spec)
{
	SM_AUTO_FREE term_list terms = { 0 };

	SM_TRY(split_terms(&parser->list->arena, text, &terms));

	/* Names go first, so that other terms override theirs wherever they stand. */
	bool alone = count_unit_terms(&terms) == 1;
	sm_vec_each (term, &terms) {
		bool is_name = false;

		if (of_unit)
			SM_TRY(apply_name(parser, term, alone, spec, &is_name));
		if (is_name)
			term->key = NULL;
	}
	sm_vec_each (term, &terms)
		if (term->key)
			SM_TRY(apply_term(parser, term, of_unit, spec));
	return NULL;
}
