#include "pmu/pmus.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"

static int rank(const struct sm_pmu *pmu)
{
	return !pmu->is_core ? 2 : strcmp(pmu->name, "cpu_core") != 0;
}

static int compare_pmus(const void *left, const void *right)
{
	const struct sm_pmu *a = left, *b = right;

	return rank(a) != rank(b) ? rank(a) - rank(b) : strverscmp(a->name, b->name);
}

static struct sm_error *add_pmu(struct sm_pmus *pmus, const char *name)
{
	int64_t type = sm_kernel_number(pmus->kernel, -1, SM_PMU_DIRECTORY "/%s/type", name);
	SM_SCOPED(sm_buf) cpus = { 0 };
	SM_SCOPED(sm_buf) slots = { 0 };

	if (type < 0)
		return NULL;
	SM_TRY(sm_vec_push(&pmus->list, (struct sm_pmu){ .name = name, .type = (uint32_t)type }));

	struct sm_pmu *pmu = &sm_vec_last(&pmus->list);
	pmu->is_core = sm_kernel_text(pmus->kernel, &cpus, SM_PMU_DIRECTORY "/%s/cpus", name);
	if (pmu->is_core && !cpus.size) { /* a core type whose CPUs are all offline */
		pmus->list.count--;
		return NULL;
	}
	pmu->is_core |= !strcmp(name, "cpu");
	/* Arm's SPE has a cpumask, yet follows tasks. */
	if (!pmu->is_core && sm_kernel_text(pmus->kernel, &cpus, SM_PMU_DIRECTORY "/%s/cpumask", name))
		pmu->is_uncore = !sm_starts_with(name, "arm_spe");
	pmus->core_count += pmu->is_core;
	pmu->has_slots = pmu->is_core && sm_pmu_text(pmus, pmu, "events", "slots", &slots);
	return sm_error_prefix(sm_cpus_parse(sm_buf_text(&cpus), &pmu->cpus), SM_PMU_DIRECTORY "/%s", name);
}

/* Whether a generic event cannot name this core type. Every Linux that knows Intel's hybrid CPUs lets it. */
static bool refuses_generic(const struct sm_kernel *kernel, const struct sm_pmu *core)
{
	const struct perf_event_attr cycles = { .config = (uint64_t)core->type << PERF_PMU_TYPE_SHIFT,
						.exclude_kernel = 1 };

	return !sm_starts_with(core->name, "cpu_") && sm_attr_probe(kernel, cycles) == -ENOENT;
}

struct sm_error *sm_pmus_load(const struct sm_kernel *kernel, struct sm_pmus **out)
{
	SM_AUTO(sm_pmus) *pmus = calloc(1, sizeof(*pmus));
	SM_AUTO_FREE sm_names names = { 0 };

	SM_TRY_ALLOC(pmus);
	pmus->kernel = kernel;
	if (kernel->list(SM_PMU_DIRECTORY, &pmus->arena, &names) == -ENOMEM)
		return sm_error_no_memory();
	sm_vec_each (name, &names)
		SM_TRY(add_pmu(pmus, *name));
	sm_vec_sort(&pmus->list, compare_pmus);
	for (size_t i = 0; pmus->core_count > 1 && i < pmus->core_count; i++)
		pmus->list.items[i].refuses_generic = refuses_generic(kernel, &pmus->list.items[i]);
	*out = SM_TAKE(pmus);
	return NULL;
}

void sm_pmus_free(struct sm_pmus *pmus)
{
	if (!pmus)
		return;
	sm_vec_each (pmu, &pmus->list)
		sm_vec_clear(&pmu->cpus);
	sm_vec_clear(&pmus->list);
	sm_arena_clear(&pmus->arena);
	free(pmus);
}

const struct sm_pmu *sm_pmus_find(const struct sm_pmus *pmus, const char *name)
{
	sm_vec_each (pmu, &pmus->list)
		if (!strcmp(pmu->name, name))
			return pmu;
	return NULL;
}

static bool is_instance_of(const char *full, const char *name)
{
	if (!sm_starts_with(full, name))
		return false;

	const char *rest = full + strlen(name);
	return !*rest || (*rest == '_' && isdigit((uint8_t)rest[1]) && !rest[strspn(rest, "_0123456789abcdef")]);
}

bool sm_pmu_matches(const struct sm_pmu *pmu, const char *name)
{
	return is_instance_of(pmu->name, name) ||
	       (sm_starts_with(pmu->name, "uncore_") && is_instance_of(pmu->name + strlen("uncore_"), name));
}

bool sm_pmu_text(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *folder, const char *name,
		 struct sm_buf *text)
{
	return !strchr(name, '/') &&
	       sm_kernel_text(pmus->kernel, text, SM_PMU_DIRECTORY "/%s/%s/%s", pmu->name, folder, name);
}

struct sm_error *sm_pmu_files(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *folder,
			      struct sm_arena *arena, sm_names *names)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), SM_PMU_DIRECTORY "/%s/%s", pmu->name, folder);
	return pmus->kernel->list(path, arena, names) == -ENOMEM ? sm_error_no_memory() : NULL;
}

static struct sm_error *no_such_term(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *term)
{
	SM_SCOPED(sm_arena) arena = { 0 };
	SM_AUTO_FREE sm_names names = { 0 };
	SM_SCOPED(sm_buf) known = { 0 };

	SM_TRY(sm_pmu_files(pmus, pmu, "format", &arena, &names));
	sm_vec_each (name, &names)
		sm_buf_printf(&known, "%s%s", known.size ? ", " : "; its terms are ", *name);
	return sm_error_new(SM_ERROR_NOT_FOUND, "%s has no event or term '%s'%s", pmu->name, term, sm_buf_text(&known));
}

struct sm_error *sm_pmu_set_term(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *term, uint64_t value,
				 struct perf_event_attr *attr)
{
	SM_SCOPED(sm_buf) format = { 0 };
	SM_AUTO_FREE sm_cpus bits = { 0 }; /* they are written as a list of CPUs is */

	if (!sm_pmu_text(pmus, pmu, "format", term, &format))
		return no_such_term(pmus, pmu, term);

	const char *text = sm_buf_text(&format);
	__u64 *field = sm_starts_with(text, "config:")	  ? &attr->config
		       : sm_starts_with(text, "config1:") ? &attr->config1
		       : sm_starts_with(text, "config2:") ? &attr->config2
							  : NULL;
	SM_AUTO(sm_error) *error = field ? sm_cpus_parse(strchr(text, ':') + 1, &bits) : NULL;
	if (error || !bits.count || sm_vec_last(&bits) > 63)
		return sm_error_new(SM_ERROR_UNSUPPORTED, "term '%s' of %s has the unsupported format '%s'", term,
				    pmu->name, text);
	if (bits.count < 64 && value >> bits.count)
		return sm_error_new(SM_ERROR_USAGE, "term '%s' of %s takes at most 0x%llx", term, pmu->name,
				    (1ULL << bits.count) - 1);
	for (size_t i = 0; i < bits.count; i++)
		*field = (*field & ~(1ULL << bits.items[i])) | (value >> i & 1) << bits.items[i];
	return NULL;
}

const char *sm_tracefs(const struct sm_kernel *kernel)
{
	static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	SM_SCOPED(sm_buf) text = { 0 };

	for (size_t i = 0; i < SM_COUNT(places); i++)
		if (sm_kernel_text(kernel, &text, "%s/events/header_page", places[i]))
			return places[i];
	return NULL;
}
