#include "pmu/catalog/spelling.h"

#include <ctype.h>
#include <linux/perf_event.h>

#include "base/text.h"

#define MODIFIERS "ukhpPGHSDIWebRX"
#define NO_CODE UINT32_MAX

struct generic_event {
	const char *names; /* separated by ";", the usual one first */
	uint32_t type, config;
	uint32_t codes[SM_VENDOR_ARM]; /* on Intel, AMD and Arm; 0 if it varies */
};

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define CACHE(cache, operation, result)                                                             \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct generic_event generic_events[] = {
	{ "cycles;cpu-cycles;cpu_cycles;cpu_clk_unhalted.thread;cpu_clk_unhalted.thread_p;cpu_clk_unhalted.core;"
	  "cpu_clk_unhalted.core_p;ls_not_halted_cyc",
	  HARDWARE(CPU_CYCLES),
	  { 0x3c, 0x76, 0x11 } },
	{ "instructions;inst_retired.any;inst_retired.any_p;inst_retired;ex_ret_instr",
	  HARDWARE(INSTRUCTIONS),
	  { 0xc0, 0xc0, 0x08 } },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches;branch-instructions;br_inst_retired.all_branches;ex_ret_brn",
	  HARDWARE(BRANCH_INSTRUCTIONS),
	  { 0xc4, 0xc2 } },
	{ "branch-misses;br_misp_retired.all_branches;ex_ret_brn_misp", HARDWARE(BRANCH_MISSES), { 0xc5, 0xc3 } },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend;idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), { 0, 0, 0x23 } },
	{ "stalled-cycles-backend;idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), { 0, 0, 0x24 } },
	{ "ref-cycles;cpu_clk_unhalted.ref_tsc", HARDWARE(REF_CPU_CYCLES), { 0x300 } },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", SOFTWARE(TASK_CLOCK) },
	{ "page-faults;faults", SOFTWARE(PAGE_FAULTS) },
	{ "context-switches;cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations;migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "l1-dcache-loads", CACHE(L1D, READ, ACCESS) },
	{ "l1-dcache-load-misses", CACHE(L1D, READ, MISS) },
	{ "l1-icache-loads", CACHE(L1I, READ, ACCESS) },
	{ "l1-icache-load-misses", CACHE(L1I, READ, MISS) },
	{ "llc-loads", CACHE(LL, READ, ACCESS) },
	{ "llc-load-misses", CACHE(LL, READ, MISS) },
	{ "dtlb-loads", CACHE(DTLB, READ, ACCESS) },
	{ "dtlb-load-misses", CACHE(DTLB, READ, MISS) },
	{ "itlb-loads", CACHE(ITLB, READ, ACCESS) },
	{ "itlb-load-misses", CACHE(ITLB, READ, MISS) },
	{ "slots;topdown.slots", PERF_TYPE_RAW, NO_CODE, { 0x400 } },
	{ "topdown-retiring", PERF_TYPE_RAW, NO_CODE, { 0x8000 } },
	{ "topdown-bad-spec", PERF_TYPE_RAW, NO_CODE, { 0x8100 } },
	{ "topdown-fe-bound", PERF_TYPE_RAW, NO_CODE, { 0x8200 } },
	{ "topdown-be-bound", PERF_TYPE_RAW, NO_CODE, { 0x8300 } },
	{ "topdown-heavy-ops", PERF_TYPE_RAW, NO_CODE, { 0x8400 } },
	{ "topdown-br-mispredict", PERF_TYPE_RAW, NO_CODE, { 0x8500 } },
	{ "topdown-fetch-lat", PERF_TYPE_RAW, NO_CODE, { 0x8600 } },
	{ "topdown-mem-bound", PERF_TYPE_RAW, NO_CODE, { 0x8700 } },
};

/* These say how to sample an event, not what it counts. */
static const char sampling_terms[] =
	"period;freq;name;metric-id;call-graph;stack-size;max-stack;time;inherit;no-inherit;"
	"overwrite;no-overwrite;branch_type;percore;aux-output;aux-sample-size;precise";

/* A recording does not hold its machine's sysfs, but the architectures fix this layout. */
static const struct field {
	const char *name;
	unsigned shift, bits;
} x86_fields[] = { { "event", 0, 8 }, { "umask", 8, 8 },  { "edge", 18, 1 },  { "any", 21, 1 },
		   { "inv", 23, 1 },  { "cmask", 24, 8 }, { "config", 0, 64 } };

const char *sm_spelling_aliases(const char *base)
{
	for (size_t i = 0; i < SM_COUNT(generic_events); i++)
		if (sm_groups_contain(generic_events[i].names, base))
			return generic_events[i].names;
	return base;
}

bool sm_is_core_pmu(const char *name)
{
	return !strcmp(name, "cpu") || !strcmp(name, "cpum_cf") || sm_starts_with(name, "cpu_") ||
	       sm_starts_with(name, "armv") || sm_starts_with(name, "apple_");
}

bool sm_pmu_name_covers(const char *name, const char *instance)
{
	static const char uncore[] = "uncore_";

	name += sm_starts_with(name, uncore) ? strlen(uncore) : 0;
	instance += sm_starts_with(instance, uncore) ? strlen(uncore) : 0;
	if (strncasecmp(instance, name, strlen(name)) != 0)
		return false;
	instance += strlen(name);
	return !*instance || (instance[0] == '_' && isdigit((uint8_t)instance[1]));
}

static void set_field(struct sm_spelling *spelling, enum sm_vendor vendor, const char *term, size_t length,
		      uint64_t value)
{
	char name[16] = "";

	memcpy(name, term, SM_MIN(length, sizeof(name) - 1));
	if (sm_groups_contain("offcore_rsp;ldlat;frontend;config1", name)) {
		spelling->config1 = value;
		return;
	}
	if (vendor == SM_VENDOR_ARM && !strcmp(name, "event")) {
		spelling->config = value;
		return;
	}
	for (const struct field *field = x86_fields; field < x86_fields + SM_COUNT(x86_fields); field++) {
		uint64_t mask = UINT64_MAX >> (64 - field->bits);

		if (strcmp(field->name, name) != 0)
			continue;
		spelling->config = (spelling->config & ~(mask << field->shift)) | (value & mask) << field->shift;
		if (field->bits == 8) /* AMD's long event codes go on at bit 32, and Intel's long masks at bit 40 */
			spelling->config |= value >> 8 << (32 + field->shift);
		return;
	}
	spelling->has_code = false;
}

static void encode_terms(struct sm_spelling *spelling, enum sm_vendor vendor, const char *terms)
{
	while (*terms) {
		size_t length = strcspn(terms, "=,");

		set_field(spelling, vendor, terms, length,
			  terms[length] == '=' ? strtoull(terms + length + 1, NULL, 0) : 1);
		terms += strcspn(terms, ",");
		terms += !!*terms;
	}
}

static struct sm_error *adopt_generic(struct sm_catalog *catalog, const struct generic_event *generic,
				      struct sm_spelling *spelling)
{
	spelling->base = sm_arena_copy(&catalog->arena, generic->names, strcspn(generic->names, ";"));
	SM_TRY_ALLOC(spelling->base);
	spelling->on_core = generic->type != PERF_TYPE_SOFTWARE;
	spelling->config = catalog->cpu.vendor ? generic->codes[catalog->cpu.vendor - 1] : 0;
	spelling->has_code = spelling->config;
	return NULL;
}

static struct sm_error *look_up_base(struct sm_catalog *catalog, const char *pmu, struct sm_spelling *spelling)
{
	const char *base = spelling->base;
	const struct sm_event_def *event;

	for (size_t i = 0; i < SM_COUNT(generic_events); i++)
		if (sm_groups_contain(generic_events[i].names, base))
			return adopt_generic(catalog, &generic_events[i], spelling);
	if (*spelling->pmu && !spelling->on_core)
		return NULL;
	if (!*base || (base[0] == 'r' && base[1] && !base[1 + strspn(base + 1, "0123456789abcdefx")])) {
		spelling->on_core = spelling->has_code = true;
		spelling->config = *base ? strtoull(base + 1, NULL, 16) : 0;
		return NULL;
	}
	if (!pmu)
		return NULL;
	SM_TRY(sm_catalog_event(catalog, base, &event));
	while (event && event->pmu && !(sm_is_core_pmu(event->pmu) && (!*pmu || sm_same_pmu(event->pmu, pmu))))
		event = event->next;
	if (!event)
		return NULL;
	if (event->pmu && !*spelling->pmu && !event->next)
		spelling->pmu = event->pmu;
	spelling->on_core = true;
	/* One code means different things on two core types. */
	spelling->has_code = !event->pmu || *pmu || !event->next;
	encode_terms(spelling, catalog->cpu.vendor, event->terms);
	return NULL;
}

static bool read_modifiers(const char *text, struct sm_spelling *spelling)
{
	if (text[strspn(text, MODIFIERS)])
		return false;
	spelling->modes |= (strchr(text, 'u') ? SM_MODE_USER : 0) | (strchr(text, 'k') ? SM_MODE_KERNEL : 0);
	return true;
}

static char *lower(char *text)
{
	for (char *at = text; *at; at++)
		*at = *at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at;
	return text;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* @head is what stood before the slash: a PMU, or the event itself if the terms name none. */
static struct sm_error *read_terms(struct sm_catalog *catalog, const char *head, char *text,
				   struct sm_spelling *spelling)
{
	SM_AUTO_FREE sm_names kept = { 0 };
	bool head_is_pmu = sm_is_core_pmu(head);

	for (char *term, *rest = text; (term = strsep(&rest, ","));) {
		char *value = term + strcspn(term, "=");
		bool bare = !*value;

		*value++ = '\0';
		if (!*term || sm_groups_contain(sampling_terms, term))
			continue;
		if (!*spelling->base && (bare ? !sm_groups_contain("edge;inv;any", term)
					      : !strcmp(term, "event") && !isdigit((uint8_t)*value))) {
			spelling->base = bare ? term : value;
			head_is_pmu = true;
			continue;
		}
		head_is_pmu |= !strcmp(term, "event") || !strcmp(term, "config");
		term = sm_arena_printf(&catalog->arena, "%s=%#llx", term, bare ? 1 : strtoull(value, NULL, 0));
		SM_TRY_ALLOC(term);
		SM_TRY(sm_vec_push(&kept, term));
	}
	*(head_is_pmu ? &spelling->pmu : &spelling->base) = head;

	SM_SCOPED(sm_buf) joined = { 0 };
	sm_vec_sort(&kept, compare_texts);
	sm_vec_each (term, &kept)
		sm_buf_printf(&joined, "%s%s", joined.size ? "," : "", *term);
	SM_TRY(sm_buf_check(&joined));
	SM_TRY_ALLOC(spelling->terms = sm_arena_strdup(&catalog->arena, sm_buf_text(&joined)));
	return NULL;
}

/* With a NULL @pmu, vendor names are not looked up. */
static struct sm_error *spell(struct sm_catalog *catalog, const char *name, const char *pmu, struct sm_spelling *out)
{
	struct sm_spelling spelling = { .pmu = "", .base = "", .terms = "" };
	char *text = sm_arena_strdup(&catalog->arena, name);
	SM_TRY_ALLOC(text);

	char *open = strpbrk(text, "/@"), *close = open ? strrchr(open + 1, *open) : NULL;
	if (close && read_modifiers(close + 1 + (close[1] == ':'), &spelling)) {
		*open = *close = '\0';

		char *colon = strrchr(open + 1, ':'); /* perf 6.1 stores cpu_core/cycles:u/ */
		if (colon && read_modifiers(colon + 1, &spelling))
			*colon = '\0';
		SM_TRY(read_terms(catalog, lower(text), lower(open + 1), &spelling));
	} else {
		for (char *colon; (colon = strrchr(text, ':')) && read_modifiers(colon + 1, &spelling);)
			*colon = '\0';
		spelling.base = lower(text);
	}
	if (sm_groups_contain("software;tool;default_core", spelling.pmu))
		spelling.pmu = "";
	spelling.written = spelling.base;
	spelling.on_core = sm_is_core_pmu(spelling.pmu);
	if (*spelling.base || *spelling.terms)
		SM_TRY(look_up_base(catalog, pmu && *spelling.pmu ? spelling.pmu : pmu, &spelling));
	encode_terms(&spelling, catalog->cpu.vendor, spelling.terms);
	*out = spelling;
	return NULL;
}

struct sm_error *sm_spelling_of_name(struct sm_catalog *catalog, const char *name, const char *pmu,
				     struct sm_spelling *out)
{
	SM_TRY(spell(catalog, name, pmu ?: "", out));
	if (pmu && !*out->pmu && out->on_core)
		out->pmu = pmu;
	return NULL;
}

struct sm_error *sm_spelling_of_event(struct sm_catalog *catalog, const struct sm_event *event, struct sm_spelling *out)
{
	SM_TRY(spell(catalog, event->name, NULL, out));
	out->modes = out->modes ?: SM_MODE_BOTH;
	if (!event->has_encoding)
		return NULL;
	out->modes = (event->exclude_user ? 0 : SM_MODE_USER) | (event->exclude_kernel ? 0 : SM_MODE_KERNEL);
	if (event->type == PERF_TYPE_RAW || (event->type >= PERF_TYPE_MAX && out->on_core)) {
		out->on_core = out->has_code = true;
		out->config = event->config;
		out->config1 = catalog->cpu.vendor == SM_VENDOR_ARM ? 0 : event->config1;
		return NULL;
	}
	/* The upper half of a generic event's config is its core type. */
	for (size_t i = 0; i < SM_COUNT(generic_events); i++)
		if (generic_events[i].type == event->type && generic_events[i].config == (uint32_t)event->config)
			return adopt_generic(catalog, &generic_events[i], out);
	return NULL;
}

static bool pmu_matches(const struct sm_spelling *wanted, const struct sm_spelling *stored)
{
	if (!*wanted->pmu) /* an interconnect or memory controller may have "cycles" too */
		return !wanted->on_core || !*stored->pmu || sm_is_core_pmu(stored->pmu);
	if (sm_pmu_name_covers(wanted->pmu, stored->pmu))
		return true;
	if (!strcmp(wanted->pmu, "cpu"))
		return !*stored->pmu || sm_is_core_pmu(stored->pmu);
	/* With no PMU in its name, an event of a hybrid CPU was counted on the main cores. */
	if (!strcmp(wanted->pmu, "cpu_core"))
		return !*stored->pmu || !strcmp(stored->pmu, "cpu");
	return !*stored->pmu && !sm_starts_with(wanted->pmu, "cpu_");
}

bool sm_spelling_matches(const struct sm_spelling *wanted, const struct sm_spelling *stored)
{
	if (!pmu_matches(wanted, stored) || (wanted->modes && wanted->modes != stored->modes))
		return false;
	if (wanted->has_code && stored->has_code && wanted->config == stored->config &&
	    wanted->config1 == stored->config1)
		return true;
	return !strcmp(wanted->base, stored->base) && !strcmp(wanted->terms, stored->terms);
}
