#include "record/features.h"

#include <time.h>

#include "base/clock.h"
#include "perfdata/encode.h"
#include "record/tracing_data.h"

#define TOPOLOGY "/sys/devices/system/cpu/cpu%d/topology/%s"

struct describer {
	const struct sm_pmus *pmus;
	const sm_names *command_line;
	const struct sm_kernel *kernel;
	const struct sm_record_plan *plan;
	struct utsname system;
	sm_cpus online;
	int cpu_slots; /* one above the highest number that a present CPU has */
	struct sm_buf text;
};

static void describer_clear(struct describer *describer)
{
	sm_vec_clear(&describer->online);
	sm_buf_clear(&describer->text);
}

static size_t begin_count(struct sm_buf *out)
{
	sm_put32(out, 0);
	return out->size - sizeof(uint32_t);
}

static void count_one(struct sm_buf *out, size_t at)
{
	if (out->failed)
		return;

	uint32_t count = sm_load32(out->data + at) + 1;
	memcpy(out->data + at, &count, sizeof(count));
}

static void put_command_line(struct describer *describer, struct sm_buf *out)
{
	struct sm_buf *words = &describer->text;
	size_t count = begin_count(out);

	sm_buf_truncate(words, 0);
	sm_vec_each (word, describer->command_line)
		sm_buf_printf(words, "%s%c", *word, 0);
	if (!words->size)
		describer->kernel->read_file("/proc/self/cmdline", SIZE_MAX, words);
	for (size_t at = 0; at < words->size; at += strlen(words->data + at) + 1) {
		sm_perf_put_string(out, words->data + at);
		count_one(out, count);
	}
}

/* Each set of siblings is listed once, by its first CPU. */
static void put_siblings(struct describer *describer, const char *file, struct sm_buf *out)
{
	size_t count = begin_count(out);

	sm_vec_each (cpu, &describer->online) {
		if (!sm_kernel_text(describer->kernel, &describer->text, TOPOLOGY, *cpu, file) ||
		    strtol(sm_buf_text(&describer->text), NULL, 10) != *cpu)
			continue;
		sm_perf_put_string(out, sm_buf_text(&describer->text));
		count_one(out, count);
	}
}

static void put_topology(struct describer *describer, struct sm_buf *out)
{
	const struct sm_kernel *kernel = describer->kernel;

	put_siblings(describer, "core_siblings_list", out);
	put_siblings(describer, "thread_siblings_list", out);
	for (int cpu = 0; cpu < describer->cpu_slots; cpu++) {
		sm_put32(out, (uint32_t)sm_kernel_number(kernel, -1, TOPOLOGY, cpu, "core_id"));
		sm_put32(out, (uint32_t)sm_kernel_number(kernel, -1, TOPOLOGY, cpu, "physical_package_id"));
	}
	if (!sm_kernel_text(kernel, &describer->text, TOPOLOGY, describer->online.items[0], "die_cpus_list"))
		return;
	put_siblings(describer, "die_cpus_list", out);
	for (int cpu = 0; cpu < describer->cpu_slots; cpu++)
		sm_put32(out, (uint32_t)sm_kernel_number(kernel, -1, TOPOLOGY, cpu, "die_id"));
}

static void put_groups(const struct sm_event_list *events, struct sm_buf *out)
{
	size_t count = begin_count(out);

	for (size_t at = 0; at < events->specs.count; at += sm_group_size(events, at)) {
		if (sm_group_size(events, at) == 1)
			continue;
		sm_perf_put_string(out, "{anon_group}");
		sm_put32(out, (uint32_t)at);
		sm_put32(out, (uint32_t)sm_group_size(events, at));
		count_one(out, count);
	}
	if (out->size == sizeof(uint32_t))
		sm_buf_truncate(out, 0);
}

/* Nothing if the unit has none. */
static struct sm_error *put_caps(struct describer *describer, const struct sm_pmu *pmu, struct sm_buf *out)
{
	SM_SCOPED(sm_arena) arena = { 0 };
	SM_AUTO_FREE sm_names names = { 0 };

	SM_TRY(sm_pmu_files(describer->pmus, pmu, "caps", &arena, &names));
	if (names.count)
		sm_put32(out, (uint32_t)names.count);
	sm_vec_each (name, &names) {
		sm_pmu_text(describer->pmus, pmu, "caps", *name, &describer->text);
		sm_perf_put_string(out, *name);
		sm_perf_put_string(out, sm_buf_text(&describer->text));
	}
	return NULL;
}

static struct sm_error *put_named_caps(struct describer *describer, struct sm_buf *out)
{
	size_t count = begin_count(out);

	sm_vec_each (pmu, &describer->pmus->list) {
		size_t before = out->size;

		if (pmu->is_core && strcmp(pmu->name, "cpu") != 0)
			SM_TRY(put_caps(describer, pmu, out));
		if (out->size == before)
			continue;
		sm_perf_put_string(out, pmu->name);
		count_one(out, count);
	}
	if (out->size == sizeof(uint32_t))
		sm_buf_truncate(out, 0);
	return NULL;
}

static void put_core_types(struct describer *describer, struct sm_buf *out)
{
	const struct sm_pmus *pmus = describer->pmus;

	sm_put32(out, (uint32_t)pmus->core_count);
	for (size_t i = 0; i < pmus->core_count; i++) {
		sm_pmu_text(pmus, &pmus->list.items[i], ".", "cpus", &describer->text);
		sm_perf_put_string(out, pmus->list.items[i].name);
		sm_perf_put_string(out, sm_buf_text(&describer->text));
	}
}

static void put_clock(struct sm_buf *out)
{
	sm_put32(out, 1); /* the version */
	sm_put32(out, CLOCK_MONOTONIC);
	sm_put64(out, sm_wall_time_ns());
	sm_put64(out, sm_monotonic_ns());
}

static const char *text_of(struct describer *describer, enum sm_perf_feature feature)
{
	switch (feature) {
	case SM_FEATURE_HOSTNAME:
		return describer->system.nodename;
	case SM_FEATURE_OSRELEASE:
		return describer->system.release;
	case SM_FEATURE_VERSION:
		return "stackmeter " SM_VERSION;
	case SM_FEATURE_ARCH:
		return describer->system.machine;
	case SM_FEATURE_CPUDESC:
		return sm_cpu_info(describer->kernel, "model name", &describer->text) ? describer->text.data : NULL;
	case SM_FEATURE_CPUID:
		return sm_cpu_id(describer->kernel, &describer->text) ? describer->text.data : NULL;
	default:
		return NULL;
	}
}

/* Nothing for a feature that does not apply. */
static struct sm_error *put_feature(struct describer *describer, enum sm_perf_feature feature, struct sm_buf *out)
{
	const struct sm_pmus *pmus = describer->pmus;
	const char *text = text_of(describer, feature);

	if (text) {
		sm_perf_put_string(out, text);
	} else if (feature == SM_FEATURE_TRACING_DATA) {
		return sm_record_tracing_data(describer->kernel, &describer->plan->events, out);
	} else if (feature == SM_FEATURE_NRCPUS) {
		sm_put32(out, (uint32_t)describer->cpu_slots);
		sm_put32(out, (uint32_t)describer->online.count);
	} else if (feature == SM_FEATURE_TOTAL_MEM) {
		sm_put64(out, (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)(getpagesize() / 1024));
	} else if (feature == SM_FEATURE_CMDLINE) {
		put_command_line(describer, out);
	} else if (feature == SM_FEATURE_CPU_TOPOLOGY) {
		put_topology(describer, out);
	} else if (feature == SM_FEATURE_PMU_MAPPINGS) {
		sm_put32(out, (uint32_t)pmus->list.count);
		sm_vec_each (pmu, &pmus->list) {
			sm_put32(out, pmu->type);
			sm_perf_put_string(out, pmu->name);
		}
	} else if (feature == SM_FEATURE_GROUP_DESC) {
		put_groups(&describer->plan->events, out);
	} else if (feature == SM_FEATURE_CLOCKID && describer->plan->tracking.use_clockid) {
		sm_put64(out, 1); /* its resolution in nanoseconds */
	} else if (feature == SM_FEATURE_CLOCK_DATA && describer->plan->tracking.use_clockid) {
		put_clock(out);
	} else if (feature == SM_FEATURE_CPU_PMU_CAPS && sm_pmus_find(pmus, "cpu")) {
		return put_caps(describer, sm_pmus_find(pmus, "cpu"), out);
	} else if (feature == SM_FEATURE_HYBRID_TOPOLOGY && pmus->core_count > 1) {
		put_core_types(describer, out);
	} else if (feature == SM_FEATURE_PMU_CAPS) {
		return put_named_caps(describer, out);
	}
	return NULL;
}

static bool records_branches(const struct sm_record_plan *plan)
{
	sm_vec_each (spec, &plan->events.specs)
		if (spec->attr.branch_sample_type && !(spec->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
			return true;
	return false;
}

struct sm_error *sm_record_features(const struct sm_record_request *request, const struct sm_record_plan *plan,
				    struct sm_perf_writer *writer)
{
	SM_SCOPED(describer) describer = { request->pmus, &request->opts->command_line, request->pmus->kernel, plan };
	SM_AUTO_FREE sm_cpus present = { 0 };
	SM_SCOPED(sm_buf) bytes = { 0 };

	describer.kernel->uname(&describer.system);
	SM_TRY(sm_cpus_online(describer.kernel, &describer.online));
	sm_kernel_text(describer.kernel, &describer.text, "/sys/devices/system/cpu/present");
	SM_TRY(sm_cpus_parse(sm_buf_text(&describer.text), &present));
	describer.cpu_slots = 1 + (present.count ? sm_vec_last(&present) : sm_vec_last(&describer.online));
	for (enum sm_perf_feature feature = 0; feature <= SM_FEATURE_PMU_CAPS; feature++) {
		sm_buf_truncate(&bytes, 0);
		SM_TRY(put_feature(&describer, feature, &bytes));
		SM_TRY(sm_buf_check(&bytes));
		if (bytes.size || (feature == SM_FEATURE_BRANCH_STACK && records_branches(plan)))
			SM_TRY(sm_perf_writer_set_feature(writer, feature, sm_buf_text(&bytes), bytes.size));
	}
	return NULL;
}
