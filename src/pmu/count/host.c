#include "pmu/count/host.h"

#include <math.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/hash.h"
#include "pmu/catalog/spelling.h"

#define CPU_FOLDER "/sys/devices/system/cpu"

const struct sm_pmu *sm_host_core(const struct sm_host *host, const char *name)
{
	const struct sm_pmu *pmu = sm_pmus_find(host->pmus, name);

	if (!pmu && host->pmus->core_count == 1 && !strcmp(name, "cpu_core"))
		return sm_pmus_find(host->pmus, "cpu");
	return pmu;
}

static bool is_event_of(const struct sm_host *host, const struct sm_event_def *event, const struct sm_pmu *pmu)
{
	if (!event->pmu)
		return pmu->is_core;
	return sm_pmu_name_covers(event->pmu, pmu->name) || sm_host_core(host, event->pmu) == pmu;
}

static struct sm_error *find_terms(void *context, const struct sm_pmu *pmu, const char *name, struct sm_buf *terms)
{
	const struct sm_host *host = context;
	const struct sm_event_def *event;

	SM_TRY(sm_catalog_event(host->catalog, name, &event));
	while (event && !is_event_of(host, event, pmu))
		event = event->next;
	if (event)
		sm_buf_puts(terms, event->terms);
	return NULL;
}

struct sm_error *sm_host_new(const struct sm_kernel *kernel, const sm_names *paths, struct sm_host **out)
{
	SM_AUTO(sm_host) *host = calloc(1, sizeof(*host));
	SM_SCOPED(sm_buf) id = { 0 };
	const char *cpuid = secure_getenv("PERF_CPUID");

	SM_TRY_ALLOC(host);
	if ((!cpuid || !*cpuid) && sm_cpu_id(kernel, &id))
		cpuid = sm_buf_text(&id);
	SM_TRY(sm_pmus_load(kernel, &host->pmus));
	SM_TRY(sm_catalog_new(cpuid, paths, &host->catalog));
	host->resolver = (struct sm_event_resolver){ find_terms, host };
	*out = SM_TAKE(host);
	return NULL;
}

/* How many cores, dies or packages the CPUs in sysfs's @list have, by their topology @file; with none, the CPUs. */
static double count_distinct(const struct sm_kernel *kernel, const char *list, const char *file)
{
	SM_SCOPED(sm_buf) text = { 0 };
	SM_SCOPED(sm_map) seen = { 0 };
	SM_AUTO_FREE sm_cpus cpus = { 0 };

	if (!sm_kernel_text(kernel, &text, CPU_FOLDER "/%s", list))
		return NAN;

	SM_AUTO(sm_error) *error = sm_cpus_parse(sm_buf_text(&text), &cpus);
	for (size_t i = 0; !error && file && i < cpus.count; i++) {
		int64_t package =
			sm_kernel_number(kernel, 0, CPU_FOLDER "/cpu%d/topology/physical_package_id", cpus.items[i]);
		int64_t value = sm_kernel_number(kernel, -1, CPU_FOLDER "/cpu%d/topology/%s", cpus.items[i], file);

		error = sm_map_put(&seen, sm_key((uint32_t)package, (uint32_t)value), 1);
	}
	return error ? NAN : (double)(file ? seen.count : cpus.count);
}

static double tsc_hz(const struct sm_kernel *kernel)
{
	SM_SCOPED(sm_buf) model = { 0 };

#ifdef __x86_64__
	unsigned denominator, numerator, crystal, unused;
	if (__get_cpuid(0x15, &denominator, &numerator, &crystal, &unused) && denominator && numerator && crystal)
		return (double)crystal * numerator / denominator;
#endif
	/* Older Intel CPUs only have it in their name, as in "@ 2.10GHz". */
	const char *at = sm_cpu_info(kernel, "model name", &model) ? strchr(sm_buf_text(&model), '@') : NULL;
	return at && strstr(at, "GHz") ? strtod(at + 1, NULL) * 1e9 : NAN;
}

static double issue_slots(const struct sm_pmus *pmus)
{
	SM_SCOPED(sm_buf) text = { 0 };

	if (!pmus->core_count || !sm_pmu_text(pmus, &pmus->list.items[0], "caps", "slots", &text))
		return NAN;

	unsigned long slots = strtoul(sm_buf_text(&text), NULL, 0);
	return slots ? (double)slots : NAN;
}

static bool has_pmem(const struct sm_kernel *kernel)
{
	SM_SCOPED(sm_arena) arena = { 0 };
	SM_AUTO_FREE sm_names tables = { 0 };
	bool found = false;

	kernel->list("/sys/firmware/acpi/tables", &arena, &tables);
	sm_vec_each (table, &tables)
		found |= !strcmp(*table, "NFIT");
	return found;
}

double sm_host_literal(const struct sm_host *host, enum sm_literal literal)
{
	const struct sm_kernel *kernel = host->pmus->kernel;

	switch (literal) {
	case SM_LITERAL_SMT_ON:
		return sm_kernel_number(kernel, 0, CPU_FOLDER "/smt/active") > 0;
	case SM_LITERAL_TSC_HZ:
		return tsc_hz(kernel);
	case SM_LITERAL_CPUS:
		return count_distinct(kernel, "present", NULL);
	case SM_LITERAL_CPUS_ONLINE:
		return count_distinct(kernel, "online", NULL);
	case SM_LITERAL_CORES:
		return count_distinct(kernel, "online", "thread_siblings_list");
	case SM_LITERAL_DIES:
		return count_distinct(kernel, "online", "die_id");
	case SM_LITERAL_PACKAGES:
		return count_distinct(kernel, "online", "physical_package_id");
	case SM_LITERAL_HAS_PMEM:
		return has_pmem(kernel);
	case SM_LITERAL_SLOTS:
		return issue_slots(host->pmus);
	default:
		return NAN;
	}
}

void sm_host_free(struct sm_host *host)
{
	if (!host)
		return;
	sm_catalog_free(host->catalog);
	sm_pmus_free(host->pmus);
	free(host);
}
