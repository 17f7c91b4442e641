#include "pmu/known.h"

#include <errno.h>

#include "base/text.h"
#include "model/wait.h"

static bool is_event_property(const char *file)
{
	return sm_ends_with(file, ".scale") || sm_ends_with(file, ".unit") || sm_ends_with(file, ".per-pkg") ||
	       sm_ends_with(file, ".snapshot");
}

static struct sm_error *add_pmu_events(const struct sm_pmus *pmus, const struct sm_pmu *pmu,
				       struct sm_known_events *known)
{
	SM_AUTO_FREE sm_names files = { 0 };
	SM_SCOPED(sm_buf) terms = { 0 };

	SM_TRY(sm_pmu_files(pmus, pmu, "events", &known->arena, &files));
	sm_vec_each (file, &files) {
		if (is_event_property(*file) || !sm_pmu_text(pmus, pmu, "events", *file, &terms))
			continue;

		struct sm_known_event event = { .name = sm_arena_printf(&known->arena, "%s/%s/", pmu->name, *file),
						.kind = "pmu",
						.description = sm_arena_strdup(&known->arena, sm_buf_text(&terms)) };
		SM_TRY_ALLOC(event.name && event.description);
		SM_TRY(sm_vec_push(&known->list, event));
	}
	return NULL;
}

struct sm_error *sm_tracepoint_names(const struct sm_kernel *kernel, const char *tracefs, struct sm_arena *arena,
				     sm_names *names)
{
	SM_SCOPED(sm_buf) text = { 0 };
	const char *path = sm_arena_printf(arena, "%s/available_events", tracefs);
	char *rest;

	SM_TRY_ALLOC(path);
	int result = kernel->read_file(path, SIZE_MAX, &text);
	if (result < 0)
		return sm_error_system(-result, "cannot read %s", path);

	char *lines = sm_arena_strdup(arena, sm_buf_text(&text));
	SM_TRY_ALLOC(lines);
	for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		if (strchr(line, ':'))
			SM_TRY(sm_vec_push(names, line));
	return NULL;
}

struct sm_error *sm_events_known(const struct sm_pmus *pmus, bool tracepoints, struct sm_known_events *known)
{
	const char *tracefs = tracepoints ? sm_tracefs(pmus->kernel) : NULL;
	SM_AUTO_FREE sm_names names = { 0 };

	SM_TRY(sm_generic_events(known));
	sm_vec_each (pmu, &pmus->list)
		SM_TRY(add_pmu_events(pmus, pmu, known));
	if (tracefs)
		SM_TRY(sm_tracepoint_names(pmus->kernel, tracefs, &known->arena, &names));
	sm_vec_each (name, &names)
		SM_TRY(sm_vec_push(&known->list, (struct sm_known_event){ *name, NULL, "tracepoint", "" }));
	return NULL;
}

void sm_known_events_clear(struct sm_known_events *known)
{
	sm_vec_clear(&known->list);
	sm_arena_clear(&known->arena);
}

struct sm_error *sm_unknown_event(const struct sm_pmus *pmus, const char *name)
{
	SM_SCOPED(sm_known_events) known = { 0 };
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) hint = { 0 };

	if (sm_is_waiting_name(name))
		return sm_error_new(SM_ERROR_NOT_FOUND, "%s is no counter; a recording has it with --off-cpu", name);
	SM_TRY(sm_events_known(pmus, false, &known));
	sm_vec_each (event, &known.list)
		SM_TRY(sm_vec_push(&names, event->name));
	sm_text_suggest(&hint, name, names.items, names.count);
	return sm_error_new(SM_ERROR_NOT_FOUND, "unknown event '%s'%s", name,
			    hint.size ? hint.data : "; 'stackmeter list' shows the known ones");
}
