/* Top-down level 1: the shares of issue slots, for each family of cores. */
#include "pmu/catalog/builtin.h"

enum share { BAD_SPECULATION, FRONTEND, BACKEND, RETIRING, SMT_CONTENTION, SHARE_COUNT };

static const struct sm_metric_def shares[SHARE_COUNT] = {
	[BAD_SPECULATION] = { .name = "tma_bad_speculation",
			      .description = "Share of issue slots lost to mispredicted branches and machine clears",
			      .threshold = "tma_bad_speculation > 0.15",
			      .verdict = "bad speculation: work is thrown away after mispredicted branches",
			      .better = SM_BETTER_LOWER },
	[FRONTEND] = { .name = "tma_frontend_bound",
		       .description = "Share of issue slots left empty because no instruction was ready",
		       .threshold = "tma_frontend_bound > 0.15",
		       .verdict = "front-end bound: the core waits for instructions to be fetched and decoded",
		       .better = SM_BETTER_LOWER },
	[BACKEND] = { .name = "tma_backend_bound",
		      .description = "Share of issue slots stalled on memory or execution units",
		      .threshold = "tma_backend_bound > 0.2",
		      .verdict = "back-end bound: the core waits for memory or execution units",
		      .better = SM_BETTER_LOWER },
	[RETIRING] = { .name = "tma_retiring",
		       .description = "Share of issue slots that did useful work",
		       .threshold = "tma_retiring > 0.7",
		       .verdict = "mostly retiring: only fewer instructions will make it faster",
		       .better = SM_BETTER_HIGHER },
	[SMT_CONTENTION] = { .name = "tma_smt_contention",
			     .description = "Share of issue slots that went to the core's other thread",
			     .better = SM_BETTER_LOWER },
};

typedef const char *const formula_set[SHARE_COUNT];

struct named_event {
	const char *name, *terms;
};

/* max() gives its second argument for a NaN, so this order keeps an unknown share unknown. */
#define REMAINDER "max(0, 1 - (tma_frontend_bound + tma_backend_bound + tma_retiring))"

/* clang-format off */

/* Sandy Bridge to Cascade Lake. With SMT, a thread's slots are its part of the core's. */
#define CORE_CLOCKS                                                                                       \
	"(CPU_CLK_UNHALTED.THREAD if #smt_on < 1 else CPU_CLK_UNHALTED.THREAD_ANY / 2 if #core_wide else " \
	"CPU_CLK_UNHALTED.THREAD / 2 * (1 + CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE / CPU_CLK_UNHALTED.REF_XCLK))"
#define FOUR_WIDE(recovery) {                                                                                        \
	[BAD_SPECULATION] = "(UOPS_ISSUED.ANY - UOPS_RETIRED.RETIRE_SLOTS + 4 * " recovery ") / (4 * " CORE_CLOCKS ")", \
	[FRONTEND] = "IDQ_UOPS_NOT_DELIVERED.CORE / (4 * " CORE_CLOCKS ")",                                          \
	[BACKEND] = "1 - (tma_frontend_bound + tma_bad_speculation + tma_retiring)",                                 \
	[RETIRING] = "UOPS_RETIRED.RETIRE_SLOTS / (4 * " CORE_CLOCKS ")" }
static formula_set four_wide = FOUR_WIDE("(INT_MISC.RECOVERY_CYCLES_ANY / 2 if #smt_on else INT_MISC.RECOVERY_CYCLES)");
/* Counting the sibling thread takes privilege. */
static formula_set four_wide_unprivileged = { [BAD_SPECULATION] =
	"(UOPS_ISSUED.ANY - UOPS_RETIRED.RETIRE_SLOTS + 4 * INT_MISC.RECOVERY_CYCLES) / (4 * " CORE_CLOCKS ")" };

#define FOUR_WIDE_EVENTS(recovery)                                            \
	{ "CPU_CLK_UNHALTED.THREAD", "event=0x3c" },                          \
	{ "CPU_CLK_UNHALTED.THREAD_ANY", "event=0x3c,any=1" },                \
	{ "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE", "event=0x3c,umask=0x2" },     \
	{ "CPU_CLK_UNHALTED.REF_XCLK", "event=0x3c,umask=0x1" },              \
	{ "IDQ_UOPS_NOT_DELIVERED.CORE", "event=0x9c,umask=0x1" },            \
	{ "UOPS_ISSUED.ANY", "event=0xe,umask=0x1" },                         \
	{ "UOPS_RETIRED.RETIRE_SLOTS", "event=0xc2,umask=0x2" },              \
	{ "INT_MISC.RECOVERY_CYCLES", recovery },                             \
	{ "INT_MISC.RECOVERY_CYCLES_ANY", recovery ",any=1" }
static const struct named_event sandy_bridge_events[] = { FOUR_WIDE_EVENTS("event=0xd,umask=0x3,cmask=1"), { 0 } };
static const struct named_event skylake_events[] = { FOUR_WIDE_EVENTS("event=0xd,umask=0x1"), { 0 } };

/* P-cores from Ice Lake on: the hardware's own shares, or ordinary events, which can sample. */
#define SHARE_OF(event) \
	"topdown\\-" event " / (topdown\\-retiring + topdown\\-bad\\-spec + topdown\\-fe\\-bound + topdown\\-be\\-bound)"
static formula_set plain_shares = { SHARE_OF("bad\\-spec"), SHARE_OF("fe\\-bound"), SHARE_OF("be\\-bound"), SHARE_OF("retiring") };
static formula_set ice_lake = {
	REMAINDER,
	SHARE_OF("fe\\-bound") " - INT_MISC.UOP_DROPPING / slots",
	SHARE_OF("be\\-bound") " + 5 * INT_MISC.CLEARS_COUNT / slots",
	SHARE_OF("retiring"),
};
static formula_set ice_lake_sampled = {
	REMAINDER,
	"(IDQ_UOPS_NOT_DELIVERED.CORE - INT_MISC.UOP_DROPPING) / TOPDOWN.SLOTS_P",
	"(TOPDOWN.BACKEND_BOUND_SLOTS + 5 * INT_MISC.CLEARS_COUNT) / TOPDOWN.SLOTS_P",
	"UOPS_RETIRED.SLOTS / TOPDOWN.SLOTS_P",
};
static formula_set golden_cove = {
	REMAINDER,
	SHARE_OF("fe\\-bound") " - INT_MISC.UOP_DROPPING / slots",
	SHARE_OF("be\\-bound"),
	SHARE_OF("retiring"),
};
static formula_set golden_cove_sampled = {
	REMAINDER,
	"(IDQ_BUBBLES.CORE - INT_MISC.UOP_DROPPING) / TOPDOWN.SLOTS_P",
	"TOPDOWN.BACKEND_BOUND_SLOTS / TOPDOWN.SLOTS_P",
	"UOPS_RETIRED.SLOTS / TOPDOWN.SLOTS_P",
};
static formula_set lion_cove_sampled = {
	REMAINDER,
	"IDQ_BUBBLES.CORE / TOPDOWN.SLOTS_P",
	"TOPDOWN.BACKEND_BOUND_SLOTS / TOPDOWN.SLOTS_P",
	"UOPS_RETIRED.SLOTS / TOPDOWN.SLOTS_P",
};

#define SLOT_EVENTS(bubbles)                                       \
	{ "TOPDOWN.SLOTS_P", "event=0xa4,umask=0x1" },             \
	{ "TOPDOWN.BACKEND_BOUND_SLOTS", "event=0xa4,umask=0x2" }, \
	{ bubbles, "event=0x9c,umask=0x1" },                       \
	{ "UOPS_RETIRED.SLOTS", "event=0xc2,umask=0x2" }
static const struct named_event ice_lake_events[] = {
	SLOT_EVENTS("IDQ_UOPS_NOT_DELIVERED.CORE"),
	{ "INT_MISC.UOP_DROPPING", "event=0xd,umask=0x10" },
	{ "INT_MISC.CLEARS_COUNT", "event=0xd,umask=0x1,cmask=1,edge=1" },
	{ 0 },
};
static const struct named_event golden_cove_events[] = {
	SLOT_EVENTS("IDQ_BUBBLES.CORE"), { "INT_MISC.UOP_DROPPING", "event=0xad,umask=0x10" }, { 0 },
};
static const struct named_event lion_cove_events[] = { SLOT_EVENTS("IDQ_BUBBLES.CORE"), { 0 } };

/* E-cores. */
#define OF_SLOTS(event, width) "TOPDOWN_" event " / (" #width " * CPU_CLK_UNHALTED.CORE)"
#define E_CORE(width) { OF_SLOTS("BAD_SPECULATION.ALL_P", width), OF_SLOTS("FE_BOUND.ALL_P", width), \
			OF_SLOTS("BE_BOUND.ALL_P", width), OF_SLOTS("RETIRING.ALL_P", width) }
#define E_CORE_EVENTS(suffix, frontend, backend, retiring) \
	{ "CPU_CLK_UNHALTED.CORE", "event=0x3c" },         \
	{ "TOPDOWN_BAD_SPECULATION." suffix, "event=0x73" }, \
	{ "TOPDOWN_FE_BOUND." suffix, frontend },          \
	{ "TOPDOWN_BE_BOUND." suffix, backend },           \
	{ "TOPDOWN_RETIRING." suffix, retiring }
static formula_set gracemont = {
	"1 - (tma_frontend_bound + tma_backend_bound + tma_retiring)",
	OF_SLOTS("FE_BOUND.ALL", 5), OF_SLOTS("BE_BOUND.ALL", 5), OF_SLOTS("RETIRING.ALL", 5),
};
static formula_set crestmont = E_CORE(6);
static formula_set skymont = E_CORE(8);
static const struct named_event gracemont_events[] = { E_CORE_EVENTS("ALL", "event=0x71", "event=0x74", "event=0xc2"), { 0 } };
static const struct named_event crestmont_events[] = { E_CORE_EVENTS("ALL_P", "event=0x71", "event=0x74", "event=0x72"), { 0 } };
static const struct named_event skymont_events[] = {
	E_CORE_EVENTS("ALL_P", "event=0x9c,umask=0x1", "event=0xa4,umask=0x2", "event=0xc2,umask=0x2"), { 0 },
};

#define ZEN(width) {                                                                     \
	"(de_src_op_disp.all - ex_ret_ops) / (" #width " * ls_not_halted_cyc)",          \
	"de_no_dispatch_per_slot.no_ops_from_frontend / (" #width " * ls_not_halted_cyc)", \
	"de_no_dispatch_per_slot.backend_stalls / (" #width " * ls_not_halted_cyc)",     \
	"ex_ret_ops / (" #width " * ls_not_halted_cyc)",                                 \
	"de_no_dispatch_per_slot.smt_contention / (" #width " * ls_not_halted_cyc)" }
static formula_set zen4 = ZEN(6);
static formula_set zen5 = ZEN(8);
static const struct named_event zen_events[] = {
	{ "ls_not_halted_cyc", "event=0x76" },
	{ "de_no_dispatch_per_slot.no_ops_from_frontend", "event=0x1a0,umask=0x1" },
	{ "de_no_dispatch_per_slot.backend_stalls", "event=0x1a0,umask=0x1e" },
	{ "de_no_dispatch_per_slot.smt_contention", "event=0x1a0,umask=0x60" },
	{ "de_src_op_disp.all", "event=0xaa,umask=0x7" },
	{ "ex_ret_ops", "event=0xc1" },
	{ 0 },
};

/* Neoverse. The slots of a misprediction's refill move from the front and back end to bad speculation. */
#define NEOVERSE(width, stalls, frontend_stalls, frontend_refill, backend_refill) {                                    \
	"(1 - OP_RETIRED / OP_SPEC) * (1 - " stalls " / (" #width " * CPU_CYCLES)) + 4 * BR_MIS_PRED / CPU_CYCLES",   \
	frontend_stalls " / (" #width " * CPU_CYCLES)" frontend_refill,                                               \
	"STALL_SLOT_BACKEND / (" #width " * CPU_CYCLES)" backend_refill,                                              \
	"OP_RETIRED / OP_SPEC * (1 - " stalls " / (" #width " * CPU_CYCLES))" }
#define REFILL(cycles) " - " #cycles " * BR_MIS_PRED / CPU_CYCLES"
static formula_set neoverse_v1 = NEOVERSE(8, "STALL_SLOT", "STALL_SLOT_FRONTEND", REFILL(4), "");
static formula_set neoverse_v2 = NEOVERSE(8, "STALL_SLOT", "STALL_SLOT_FRONTEND", REFILL(1), REFILL(3));
static formula_set neoverse_n2 = NEOVERSE(5, "STALL_SLOT", "STALL_SLOT_FRONTEND", REFILL(1), REFILL(3));
/* Before r0p3, two events count one slot too many in every cycle. */
static formula_set neoverse_n2_early =
	NEOVERSE(5, "(STALL_SLOT - CPU_CYCLES)", "(STALL_SLOT_FRONTEND - CPU_CYCLES)", REFILL(1), REFILL(3));
static const struct named_event neoverse_events[] = {
	{ "CPU_CYCLES", "event=0x11" }, { "BR_MIS_PRED", "event=0x10" },
	{ "OP_RETIRED", "event=0x3a" }, { "OP_SPEC", "event=0x3b" },
	{ "STALL_SLOT_BACKEND", "event=0x3d" }, { "STALL_SLOT_FRONTEND", "event=0x3e" }, { "STALL_SLOT", "event=0x3f" },
	{ 0 },
};

static const struct core {
	enum sm_vendor vendor;
	const char *pattern;
	const char *pmu; /* on a hybrid CPU */
	const struct named_event *events;
	const char *const *counted, *const *sampled, *const *fallback;
} cores[] = {
#define INTEL(models) SM_VENDOR_INTEL, "GenuineIntel-6-(" models ")"
#define ALDER_LAKE "97|9A|B7|BA|BF"
#define METEOR_LAKE "AA|AC|B5"
#define LUNAR_LAKE "BD|C5|C6|CC|D5|E5"
	{ INTEL("2A|2D|3A|3E|3C|3F|45|46|3D|47|4F|56"), NULL, sandy_bridge_events, four_wide, NULL, four_wide_unprivileged },
	{ INTEL("4E|5E|8E|9E|A5|A6|55"), NULL, skylake_events, four_wide, NULL, four_wide_unprivileged },
	{ INTEL("7D|7E|A7|8C|8D|6A|6C"), NULL, ice_lake_events, ice_lake, ice_lake_sampled, plain_shares },
	{ INTEL("8F|CF|AD|AE"), NULL, golden_cove_events, golden_cove, golden_cove_sampled, plain_shares },
	{ INTEL(ALDER_LAKE "|" METEOR_LAKE), "cpu_core", golden_cove_events, golden_cove, golden_cove_sampled, plain_shares },
	{ INTEL(LUNAR_LAKE), "cpu_core", lion_cove_events, plain_shares, lion_cove_sampled },
	{ INTEL(ALDER_LAKE), "cpu_atom", gracemont_events, gracemont },
	{ INTEL(METEOR_LAKE), "cpu_atom", crestmont_events, crestmont },
	{ INTEL(LUNAR_LAKE), "cpu_atom", skymont_events, skymont },
	{ INTEL("C5"), "cpu_lowpower", crestmont_events, crestmont },
	{ INTEL("BE"), NULL, gracemont_events, gracemont },
	{ INTEL("AF|B6"), NULL, crestmont_events, crestmont },
	{ SM_VENDOR_AMD, "AuthenticAMD-25-[136-9A-F][0-9A-F]", NULL, zen_events, zen4 },
	{ SM_VENDOR_AMD, "AuthenticAMD-26-[0-9A-F]+", NULL, zen_events, zen5 },
	{ SM_VENDOR_ARM, "0x410fd400", NULL, neoverse_events, neoverse_v1 },
	{ SM_VENDOR_ARM, "0x410fd4f0", NULL, neoverse_events, neoverse_v2 },
	{ SM_VENDOR_ARM, "0x410fd493", NULL, neoverse_events, neoverse_n2 },
	{ SM_VENDOR_ARM, "0x410fd490", NULL, neoverse_events, neoverse_n2_early },
};
/* clang-format on */

static struct sm_error *add_formulas(struct sm_catalog *catalog, const char *pmu, const char *const *formulas,
				     bool for_sampling)
{
	for (size_t i = 0; formulas && i < SHARE_COUNT; i++) {
		struct sm_metric_def metric = shares[i];

		if (!formulas[i])
			continue;
		metric.expr = formulas[i];
		metric.unit = "%";
		metric.scale = 100;
		metric.groups = catalog->cpu.vendor == SM_VENDOR_AMD ? "TopdownL1;PipelineL1" : "TopdownL1";
		metric.pmu = pmu;
		metric.shown = SM_SHOWN_BY_DEFAULT;
		metric.for_sampling = for_sampling;
		metric.rank = SM_RANK_BUILT_IN;
		SM_TRY(sm_catalog_add_metric(catalog, metric));
	}
	return NULL;
}

static struct sm_error *add_core(struct sm_catalog *catalog, const struct core *core)
{
	for (const struct named_event *event = core->events; event->name; event++)
		SM_TRY(sm_catalog_add_event(
			catalog, (struct sm_event_def){ .name = event->name,
							.terms = event->terms,
							.description = "An input of the built-in top-down formulas",
							.pmu = core->pmu,
							.rank = SM_RANK_BUILT_IN }));
	SM_TRY(add_formulas(catalog, core->pmu, core->counted, false));
	SM_TRY(add_formulas(catalog, core->pmu, core->sampled, true));
	return add_formulas(catalog, core->pmu, core->fallback, false);
}

struct sm_error *sm_builtin_add_topdown(struct sm_catalog *catalog)
{
	const struct core *last = NULL;

	for (const struct core *core = cores; core < cores + SM_COUNT(cores); core++) {
		if (core->vendor != catalog->cpu.vendor || (last && sm_same_pmu(last->pmu, core->pmu)) ||
		    !sm_cpu_matches(&catalog->cpu, core->pattern))
			continue;
		SM_TRY(add_core(catalog, core));
		last = core;
	}
	catalog->knows_topdown = last;

	/* Any CPU whose kernel offers the topdown-* events has these. */
	return last ? NULL : add_formulas(catalog, NULL, plain_shares, false);
}
