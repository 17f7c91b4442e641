#include "pmu/resolve.h"

#include <fnmatch.h>
#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "pmu/known.h"

static struct sm_event_spec blank_spec(const struct sm_event_text *text, const struct sm_pmu *pmu)
{
	return (struct sm_event_spec){ .name = text->whole,
				       .attr = { .size = sizeof(struct perf_event_attr), .type = pmu ? pmu->type : 0 },
				       .pmu = pmu,
				       .scale = 1,
				       .unit = "count" };
}

static struct sm_error *add(const struct sm_event_parser *parser, const struct sm_event_text *text, bool of_unit,
			    struct sm_event_spec spec)
{
	if (text->terms)
		SM_TRY(sm_terms_apply(parser, text->terms, of_unit, &spec));
	return sm_vec_push(&parser->list->specs, spec);
}

/* On a hybrid CPU the name says which core type counts. */
static struct sm_error *add_on_unit(const struct sm_event_parser *parser, const struct sm_event_text *text,
				    bool of_unit, struct sm_event_spec spec)
{
	bool has_terms = text->terms && *text->terms;

	if (spec.pmu && spec.pmu->is_core && parser->pmus->core_count > 1)
		SM_TRY_ALLOC(spec.name = sm_arena_printf(&parser->list->arena, "%s/%s%s%s/%s", spec.pmu->name,
							 text->head, has_terms ? "," : "", has_terms ? text->terms : "",
							 text->modifiers));
	return add(parser, text, of_unit, spec);
}

static struct sm_error *add_generic(const struct sm_event_parser *parser, const struct sm_event_text *text,
				    const struct sm_event_spec *generic)
{
	const struct sm_pmus *pmus = parser->pmus;

	if (generic->tool || generic->attr.type == PERF_TYPE_SOFTWARE || !pmus->core_count)
		return add(parser, text, false, *generic);
	for (size_t i = 0; i < pmus->core_count; i++) {
		struct sm_event_spec spec = *generic;
		bool is_raw = spec.attr.type == PERF_TYPE_RAW;

		spec.pmu = &pmus->list.items[i];
		if (!is_raw)
			sm_event_bind_to_core(pmus, &spec);
		else if (pmus->core_count > 1)
			spec.attr.type = spec.pmu->type;
		SM_TRY(add_on_unit(parser, text, is_raw, spec));
	}
	return NULL;
}

static struct sm_error *add_named(const struct sm_event_parser *parser, const struct sm_event_text *text,
				  bool ask_resolver)
{
	sm_vec_each (pmu, &parser->pmus->list) {
		struct sm_event_spec spec = blank_spec(text, pmu);
		bool found;

		SM_TRY(sm_terms_of_name(parser, text->head, ask_resolver, &spec, &found));
		if (found)
			SM_TRY(add_on_unit(parser, text, true, spec));
	}
	return NULL;
}

/* "cpu" also means the cores of a machine that calls them something else. */
static bool is_unit_meant(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *name)
{
	if (sm_pmus_find(pmus, name))
		return !strcmp(pmu->name, name);
	return sm_pmu_matches(pmu, name) || !fnmatch(name, pmu->name, 0) || (pmu->is_core && !strcmp(name, "cpu"));
}

static struct sm_error *add_from_units(const struct sm_event_parser *parser, const struct sm_event_text *text)
{
	sm_vec_each (pmu, &parser->pmus->list) {
		struct sm_event_spec spec = blank_spec(text, pmu);

		if (!is_unit_meant(parser->pmus, pmu, text->head))
			continue;
		if (pmu->is_core && parser->pmus->core_count > 1)
			SM_TRY_ALLOC(spec.name = sm_arena_printf(&parser->list->arena, "%s/%s/%s", pmu->name,
								 text->terms, text->modifiers));
		SM_TRY(add(parser, text, true, spec));
	}
	return NULL;
}

static struct sm_error *add_tracepoint(const struct sm_event_parser *parser, const struct sm_event_text *text,
				       const char *tracefs, const char *name)
{
	struct sm_event_spec spec = blank_spec(text, NULL);
	char *folder = sm_arena_strdup(&parser->list->arena, name);

	SM_TRY_ALLOC(folder);
	*strchr(folder, ':') = '/';

	int64_t id = sm_kernel_number(parser->pmus->kernel, -1, "%s/events/%s/id", tracefs, folder);
	if (id < 0)
		return NULL;
	if (name != text->head)
		SM_TRY_ALLOC(spec.name = sm_arena_printf(&parser->list->arena, "%s%s", name,
							 text->whole + strlen(text->head)));
	spec.attr.type = PERF_TYPE_TRACEPOINT;
	spec.attr.config = (uint64_t)id;
	spec.tracepoint = folder;
	return add(parser, text, false, spec);
}

static struct sm_error *add_tracepoints(const struct sm_event_parser *parser, const struct sm_event_text *text)
{
	const char *tracefs = sm_tracefs(parser->pmus->kernel);
	SM_SCOPED(sm_arena) arena = { 0 };
	SM_AUTO_FREE sm_names names = { 0 };

	if (!tracefs)
		return sm_error_new(SM_ERROR_UNSUPPORTED,
				    "tracepoints need a readable /sys/kernel/tracing; run as root, after "
				    "'mount -t tracefs nodev /sys/kernel/tracing' if it is empty");
	if (!strpbrk(text->head, "*?["))
		return add_tracepoint(parser, text, tracefs, text->head);
	SM_TRY(sm_tracepoint_names(parser->pmus->kernel, tracefs, &arena, &names));
	sm_vec_each (name, &names)
		if (!fnmatch(text->head, *name, 0))
			SM_TRY(add_tracepoint(parser, text, tracefs, *name));
	return NULL;
}

static struct sm_error *add_breakpoint(const struct sm_event_parser *parser, const struct sm_event_text *text)
{
	struct sm_event_spec spec = blank_spec(text, NULL);
	char *rest = sm_arena_strdup(&parser->list->arena, text->head + strlen("mem:"));
	uint64_t address, length = 0;

	SM_TRY_ALLOC(rest);
	char *place = strsep(&rest, ":");
	const char *access = rest ? rest : "rw", *start = strsep(&place, "/");
	if (!sm_parse_term_number(start, &address) || (place && !sm_parse_term_number(place, &length)) || length > 8)
		return sm_error_new(SM_ERROR_USAGE,
				    "a breakpoint is mem:ADDRESS[/LENGTH][:rwx], of at most 8 bytes, such as "
				    "mem:0x404040/8:w");
	spec.attr.type = PERF_TYPE_BREAKPOINT;
	spec.attr.bp_addr = address;
	spec.attr.bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) | (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) |
			    (strchr(access, 'x') ? HW_BREAKPOINT_X : 0);
	if (!length) {
		struct utsname system = { 0 };

		parser->pmus->kernel->uname(&system);
		length = spec.attr.bp_type == HW_BREAKPOINT_X && !strcmp(system.machine, "x86_64") ? sizeof(long) : 4;
	}
	spec.attr.bp_len = length;
	return add(parser, text, false, spec);
}

static struct sm_error *add_matches(const struct sm_event_parser *parser, const struct sm_event_text *text)
{
	struct sm_event_spec generic = blank_spec(text, NULL);
	size_t before = parser->list->specs.count;
	uint64_t config;

	if (sm_starts_with(text->head, "mem:"))
		return add_breakpoint(parser, text);
	if (strchr(text->head, ':'))
		return add_tracepoints(parser, text);
	if (sm_generic_event(text->head, &generic))
		return add_generic(parser, text, &generic);
	if (text->terms)
		SM_TRY(add_from_units(parser, text));
	if (parser->list->specs.count == before)
		SM_TRY(add_named(parser, text, false));
	if (parser->list->specs.count > before)
		return NULL;
	if (!sm_parse_raw_event(text->head, &config))
		return add_named(parser, text, true);
	generic.attr.type = PERF_TYPE_RAW;
	generic.attr.config = config;
	return add_generic(parser, text, &generic);
}

struct sm_error *sm_event_resolve(const struct sm_event_parser *parser, const struct sm_event_text *text)
{
	size_t before = parser->list->specs.count;
	SM_SCOPED(sm_buf) units = { 0 };

	SM_TRY(sm_error_prefix(add_matches(parser, text), "event '%s'", text->whole));
	if (parser->list->specs.count > before)
		return NULL;
	if (!text->terms)
		return sm_unknown_event(parser->pmus, text->head);
	sm_vec_each (pmu, &parser->pmus->list)
		sm_buf_printf(&units, "%s%s", units.size ? ", " : "; its PMUs are ", pmu->name);
	return sm_error_new(SM_ERROR_NOT_FOUND, "event '%s': this machine has no PMU or event '%s'%s", text->whole,
			    text->head, sm_buf_text(&units));
}
