#include "record/intel_pt.h"

#include <inttypes.h>

enum {
	USUAL_PERIOD = 3,      /* an MTC every 8 crystal ticks; a sync point every 16 KiB */
	SHORTEST_PSB = 2048,   /* bytes between sync points at psb_period=0 */
	SYNCS_IN_A_WINDOW = 8, /* what comes before a window's first one is lost */
};

/* The bits of `config` that a term takes; 0 if the kernel has no such term. */
static uint64_t mask_of(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *term)
{
	uint64_t mask = 0;

	for (uint64_t bit = 1; bit; bit <<= 1) {
		struct perf_event_attr attr = { 0 };
		SM_AUTO(sm_error) *error = sm_pmu_set_term(pmus, pmu, term, bit, &attr);

		if (error)
			break;
		mask |= attr.config;
	}
	return mask;
}

static uint64_t capability(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const char *name)
{
	SM_SCOPED(sm_buf) text = { 0 };

	return sm_pmu_text(pmus, pmu, "caps", name, &text) ? strtoull(sm_buf_text(&text), NULL, 16) : 0;
}

/* Of the values whose bits are set in @allowed, the largest up to @wanted, or else the smallest. */
static uint64_t nearest(uint64_t allowed, unsigned wanted)
{
	uint64_t below = allowed & ((2ULL << wanted) - 1);

	return below ? 63U - (unsigned)__builtin_clzll(below) : allowed ? (unsigned)__builtin_ctzll(allowed) : 0;
}

static void set_default(const struct sm_pmus *pmus, struct sm_event_spec *spec, const char *term, uint64_t value)
{
	uint64_t mask = mask_of(pmus, spec->pmu, term);

	if (mask && !(spec->config_given & mask))
		spec->attr.config |= value << __builtin_ctzll(mask) & mask;
}

static struct sm_error *check_term(const struct sm_pmus *pmus, const struct sm_event_spec *spec, const char *term,
				   uint64_t allowed)
{
	uint64_t mask = mask_of(pmus, spec->pmu, term);
	uint64_t value = mask ? (spec->attr.config & mask) >> __builtin_ctzll(mask) : 0;
	SM_SCOPED(sm_buf) list = { 0 };

	if (!value || (value < 64 && allowed >> value & 1))
		return NULL;
	for (unsigned i = 1; i < 64; i++)
		if (allowed >> i & 1)
			sm_buf_printf(&list, ", %u", i);
	return sm_error_new(SM_ERROR_UNSUPPORTED, "%s: this CPU cannot do %s=%" PRIu64 "; it takes 0%s", spec->name,
			    term, value, sm_buf_text(&list));
}

struct sm_error *sm_intel_pt_configure(const struct sm_pmus *pmus, struct sm_event_spec *spec, uint64_t window)
{
	const struct sm_pmu *pmu = spec->pmu;
	bool has_mtc = capability(pmus, pmu, "mtc"), has_cyc = capability(pmus, pmu, "psb_cyc");
	uint64_t mtc_periods = has_mtc ? capability(pmus, pmu, "mtc_periods") : 0;
	uint64_t psb_periods = has_cyc ? capability(pmus, pmu, "psb_periods") : 0;
	unsigned psb_period = USUAL_PERIOD;

	while (window && psb_period && (uint64_t)SHORTEST_PSB * SYNCS_IN_A_WINDOW << psb_period > window)
		psb_period--;
	set_default(pmus, spec, "tsc", 1);
	set_default(pmus, spec, "mtc", has_mtc);
	if (spec->attr.config & mask_of(pmus, pmu, "mtc"))
		set_default(pmus, spec, "mtc_period", nearest(mtc_periods, USUAL_PERIOD));
	set_default(pmus, spec, "psb_period", nearest(psb_periods, psb_period));
	/* With pt=1 the kernel leaves `branch` to us; without it, it traces branches and refuses that term. */
	set_default(pmus, spec, "pt", 1);
	if (spec->attr.config & mask_of(pmus, pmu, "pt"))
		set_default(pmus, spec, "branch", 1);

	SM_TRY(check_term(pmus, spec, "mtc", has_mtc ? 2 : 0));
	SM_TRY(check_term(pmus, spec, "cyc", has_cyc ? 2 : 0));
	SM_TRY(check_term(pmus, spec, "mtc_period", mtc_periods));
	SM_TRY(check_term(pmus, spec, "psb_period", psb_periods));
	return check_term(pmus, spec, "cyc_thresh", has_cyc ? capability(pmus, pmu, "cycle_thresholds") : 0);
}

void sm_intel_pt_describe(const struct sm_pmus *pmus, const struct sm_pmu *pmu, const struct perf_event_mmap_page *page,
			  uint64_t info[SM_PT_INFO_COUNT])
{
	SM_SCOPED(sm_buf) ratio = { 0 };
	uint32_t version;
	char *colon;

	/* The kernel counts its changes to the page. */
	do {
		version = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		info[SM_PT_TIME_SHIFT] = page->time_shift;
		info[SM_PT_TIME_MULT] = page->time_mult;
		info[SM_PT_TIME_ZERO] = page->time_zero;
		info[SM_PT_HAS_TIME_ZERO] = page->cap_user_time_zero;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (version & 1 || version != __atomic_load_n(&page->lock, __ATOMIC_RELAXED));

	info[SM_PT_PMU_TYPE] = pmu->type;
	info[SM_PT_TSC_MASK] = mask_of(pmus, pmu, "tsc");
	info[SM_PT_NORETCOMP_MASK] = mask_of(pmus, pmu, "noretcomp");
	info[SM_PT_MTC_MASK] = mask_of(pmus, pmu, "mtc");
	info[SM_PT_MTC_PERIOD_MASK] = mask_of(pmus, pmu, "mtc_period");
	info[SM_PT_CYC_MASK] = mask_of(pmus, pmu, "cyc");
	info[SM_PT_NON_TURBO_RATIO] =
		(uint64_t)sm_kernel_number(pmus->kernel, 0, SM_PMU_DIRECTORY "/%s/max_nonturbo_ratio", pmu->name);
	if (sm_kernel_text(pmus->kernel, &ratio, SM_PMU_DIRECTORY "/%s/tsc_art_ratio", pmu->name)) {
		info[SM_PT_CTC_NUMERATOR] = strtoull(sm_buf_text(&ratio), &colon, 10);
		info[SM_PT_CTC_DENOMINATOR] = *colon == ':' ? strtoull(colon + 1, NULL, 10) : 0;
	}
}

uint64_t sm_intel_pt_reference(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}
