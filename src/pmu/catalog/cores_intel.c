/* Formulas and encodings are Intel's, from its Top-down Microarchitecture Analysis and its lists of events. */
#include "pmu/catalog/cores.h"

#define REMAINDER "max(0, 1 - (tma_frontend_bound + tma_backend_bound + tma_retiring))"

/* clang-format off */

/* Sandy Bridge to Cascade Lake. With SMT, a thread's slots are its part of the core's. */
#define CORE_CLOCKS                                                                                       \
	"(CPU_CLK_UNHALTED.THREAD if #smt_on < 1 else CPU_CLK_UNHALTED.THREAD_ANY / 2 if #core_wide else " \
	"CPU_CLK_UNHALTED.THREAD / 2 * (1 + CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE / CPU_CLK_UNHALTED.REF_XCLK))"
#define FOUR_WIDE(recovery) {                                                                                        \
	[SM_TMA_BAD_SPECULATION] = "(UOPS_ISSUED.ANY - UOPS_RETIRED.RETIRE_SLOTS + 4 * " recovery ") / (4 * " CORE_CLOCKS ")", \
	[SM_TMA_FRONTEND] = "IDQ_UOPS_NOT_DELIVERED.CORE / (4 * " CORE_CLOCKS ")",                                          \
	[SM_TMA_BACKEND] = "1 - (tma_frontend_bound + tma_bad_speculation + tma_retiring)",                                 \
	[SM_TMA_RETIRING] = "UOPS_RETIRED.RETIRE_SLOTS / (4 * " CORE_CLOCKS ")" }
static sm_topdown_formulas four_wide = FOUR_WIDE("(INT_MISC.RECOVERY_CYCLES_ANY / 2 if #smt_on else INT_MISC.RECOVERY_CYCLES)");
/* Counting the sibling thread takes privilege. */
static sm_topdown_formulas four_wide_unprivileged = { [SM_TMA_BAD_SPECULATION] =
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
static const struct sm_topdown_event sandy_bridge_events[] = { FOUR_WIDE_EVENTS("event=0xd,umask=0x3,cmask=1"), { 0 } };
static const struct sm_topdown_event skylake_events[] = { FOUR_WIDE_EVENTS("event=0xd,umask=0x1"), { 0 } };

/* Below level 1, Skylake and Ice Lake tell memory from the core by the cycles in which nothing executes. */
#define OF_CYCLES(stalls) "(" stalls ") / CPU_CLK_UNHALTED.THREAD"
#define L2_HITS "MEM_LOAD_RETIRED.L2_HIT * (1 + MEM_LOAD_RETIRED.FB_HIT / MEM_LOAD_RETIRED.L1_MISS)"
#define L2_STALLS OF_CYCLES("CYCLE_ACTIVITY.STALLS_L1D_MISS - CYCLE_ACTIVITY.STALLS_L2_MISS")
#define L2_BOUND(full_buffers) L2_HITS " / (" L2_HITS " + " full_buffers ") * " L2_STALLS
static sm_topdown_formulas by_stalls = {
	[SM_TMA_MISPREDICTS_PART] = "BR_MISP_RETIRED.ALL_BRANCHES / (BR_MISP_RETIRED.ALL_BRANCHES + MACHINE_CLEARS.COUNT)",
	[SM_TMA_MEMORY_PART] = "(CYCLE_ACTIVITY.STALLS_MEM_ANY + EXE_ACTIVITY.BOUND_ON_STORES) / (CYCLE_ACTIVITY.STALLS_TOTAL + "
		"EXE_ACTIVITY.1_PORTS_UTIL + tma_retiring * EXE_ACTIVITY.2_PORTS_UTIL + EXE_ACTIVITY.BOUND_ON_STORES)",
	[SM_TMA_MEMORY_STALLS] = OF_CYCLES("CYCLE_ACTIVITY.STALLS_MEM_ANY + EXE_ACTIVITY.BOUND_ON_STORES"),
	[SM_TMA_TWO_PORTS] = OF_CYCLES("EXE_ACTIVITY.2_PORTS_UTIL"),
	[SM_TMA_CORE_STALLS] = "max(0, " OF_CYCLES("CYCLE_ACTIVITY.STALLS_TOTAL - CYCLE_ACTIVITY.STALLS_MEM_ANY + "
		"EXE_ACTIVITY.1_PORTS_UTIL") ")",
	SM_MISPREDICTS_BY_PART, SM_MEMORY_BY_PART,
	SM_RESTS_OF_LEVEL_2,
	[SM_TMA_L1] = "max(0, " OF_CYCLES("CYCLE_ACTIVITY.STALLS_MEM_ANY - CYCLE_ACTIVITY.STALLS_L1D_MISS") ")",
	[SM_TMA_L3] = OF_CYCLES("CYCLE_ACTIVITY.STALLS_L2_MISS - CYCLE_ACTIVITY.STALLS_L3_MISS"),
	[SM_TMA_DRAM] = OF_CYCLES("CYCLE_ACTIVITY.STALLS_L3_MISS") " + " L2_STALLS " - tma_l2_bound",
	[SM_TMA_STORES] = OF_CYCLES("EXE_ACTIVITY.BOUND_ON_STORES"),
};
static const struct sm_topdown_event stall_events[] = {
	{ "CPU_CLK_UNHALTED.THREAD", "event=0x3c" },
	{ "BR_MISP_RETIRED.ALL_BRANCHES", "event=0xc5" },
	{ "MACHINE_CLEARS.COUNT", "event=0xc3,umask=0x1,cmask=1,edge=1" },
	{ "CYCLE_ACTIVITY.STALLS_TOTAL", "event=0xa3,umask=0x4,cmask=4" },
	{ "CYCLE_ACTIVITY.STALLS_MEM_ANY", "event=0xa3,umask=0x14,cmask=20" },
	{ "CYCLE_ACTIVITY.STALLS_L1D_MISS", "event=0xa3,umask=0xc,cmask=12" },
	{ "CYCLE_ACTIVITY.STALLS_L2_MISS", "event=0xa3,umask=0x5,cmask=5" },
	{ "CYCLE_ACTIVITY.STALLS_L3_MISS", "event=0xa3,umask=0x6,cmask=6" },
	{ "EXE_ACTIVITY.1_PORTS_UTIL", "event=0xa6,umask=0x2" },
	{ "EXE_ACTIVITY.2_PORTS_UTIL", "event=0xa6,umask=0x4" },
	{ "MEM_LOAD_RETIRED.L2_HIT", "event=0xd1,umask=0x2" },
	{ "MEM_LOAD_RETIRED.L1_MISS", "event=0xd1,umask=0x8" },
	{ "MEM_LOAD_RETIRED.FB_HIT", "event=0xd1,umask=0x40" },
	{ 0 },
};
static sm_topdown_formulas skylake_deeper = {
	[SM_TMA_FETCH_LATENCY] = "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE / " CORE_CLOCKS,
	[SM_TMA_HEAVY] = "(UOPS_RETIRED.RETIRE_SLOTS + UOPS_RETIRED.MACRO_FUSED - INST_RETIRED.ANY) / (4 * " CORE_CLOCKS ")",
	[SM_TMA_L2] = L2_BOUND("cpu@L1D_PEND_MISS.FB_FULL\\,cmask\\=1@"),
};
static const struct sm_topdown_event skylake_deeper_events[] = {
	{ "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE", "event=0x9c,umask=0x1,cmask=4" },
	{ "UOPS_RETIRED.MACRO_FUSED", "event=0xc2,umask=0x4" },
	{ "INST_RETIRED.ANY", "event=0xc0" },
	{ "EXE_ACTIVITY.BOUND_ON_STORES", "event=0xa6,umask=0x40" },
	{ "L1D_PEND_MISS.FB_FULL", "event=0x48,umask=0x2" },
	{ 0 },
};

/* P-cores from Ice Lake on: the hardware's own shares, or ordinary events, which can sample. */
#define SHARE_OF(event) \
	"topdown\\-" event " / (topdown\\-retiring + topdown\\-bad\\-spec + topdown\\-fe\\-bound + topdown\\-be\\-bound)"
sm_topdown_formulas sm_hardware_shares = {
	SHARE_OF("bad\\-spec"), SHARE_OF("fe\\-bound"), SHARE_OF("be\\-bound"), SHARE_OF("retiring"),
	[SM_TMA_FETCH_LATENCY] = SHARE_OF("fetch\\-lat"),
	[SM_TMA_MISPREDICTS] = SHARE_OF("br\\-mispredict"),
	[SM_TMA_MEMORY] = SHARE_OF("mem\\-bound"),
	[SM_TMA_HEAVY] = SHARE_OF("heavy\\-ops"),
	SM_RESTS_OF_LEVEL_2,
};
static sm_topdown_formulas ice_lake_plain = {
	SHARE_OF("bad\\-spec"), SHARE_OF("fe\\-bound"), SHARE_OF("be\\-bound"), SHARE_OF("retiring"),
};
#define ICE_LAKE_LATENCY "(5 * IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE - INT_MISC.UOP_DROPPING)"
static sm_topdown_formulas ice_lake = {
	REMAINDER,
	SHARE_OF("fe\\-bound") " - INT_MISC.UOP_DROPPING / slots",
	SHARE_OF("be\\-bound") " + 5 * INT_MISC.CLEARS_COUNT / slots",
	SHARE_OF("retiring"),
	[SM_TMA_FETCH_LATENCY] = ICE_LAKE_LATENCY " / slots",
	[SM_TMA_HEAVY] = "tma_retiring * (IDQ.MS_UOPS / UOPS_ISSUED.ANY + "
			 "(UOPS_DECODED.DEC0 - cpu@UOPS_DECODED.DEC0\\,cmask\\=1@) / IDQ.MITE_UOPS)",
	[SM_TMA_L2] = L2_BOUND("L1D_PEND_MISS.FB_FULL_PERIODS"),
};
static sm_topdown_formulas ice_lake_sampled = {
	REMAINDER,
	"(IDQ_UOPS_NOT_DELIVERED.CORE - INT_MISC.UOP_DROPPING) / TOPDOWN.SLOTS_P",
	"(TOPDOWN.BACKEND_BOUND_SLOTS + 5 * INT_MISC.CLEARS_COUNT) / TOPDOWN.SLOTS_P",
	"UOPS_RETIRED.SLOTS / TOPDOWN.SLOTS_P",
	[SM_TMA_FETCH_LATENCY] = ICE_LAKE_LATENCY " / TOPDOWN.SLOTS_P",
};
static sm_topdown_formulas golden_cove = {
	REMAINDER,
	SHARE_OF("fe\\-bound") " - INT_MISC.UOP_DROPPING / slots",
	SHARE_OF("be\\-bound"),
	SHARE_OF("retiring"),
	[SM_TMA_FETCH_LATENCY] = SHARE_OF("fetch\\-lat") " - INT_MISC.UOP_DROPPING / slots",
	[SM_TMA_L1] = "max(0, " OF_CYCLES("EXE_ACTIVITY.BOUND_ON_LOADS - MEMORY_ACTIVITY.STALLS_L1D_MISS") ")",
	[SM_TMA_L2] = OF_CYCLES("MEMORY_ACTIVITY.STALLS_L1D_MISS - MEMORY_ACTIVITY.STALLS_L2_MISS"),
	[SM_TMA_L3] = OF_CYCLES("MEMORY_ACTIVITY.STALLS_L2_MISS - MEMORY_ACTIVITY.STALLS_L3_MISS"),
	[SM_TMA_DRAM] = OF_CYCLES("MEMORY_ACTIVITY.STALLS_L3_MISS"),
	[SM_TMA_STORES] = OF_CYCLES("EXE_ACTIVITY.BOUND_ON_STORES"),
};
static sm_topdown_formulas lion_cove = {
	[SM_TMA_L1] = OF_CYCLES("MEMORY_STALLS.L1"),
	[SM_TMA_L2] = OF_CYCLES("MEMORY_STALLS.L2"),
	[SM_TMA_L3] = OF_CYCLES("MEMORY_STALLS.L3"),
	[SM_TMA_DRAM] = OF_CYCLES("MEMORY_STALLS.MEM"),
	[SM_TMA_STORES] = OF_CYCLES("EXE_ACTIVITY.BOUND_ON_STORES"),
};
#define BY_SLOT_EVENTS(frontend, latency) {                                      \
	REMAINDER,                                                               \
	frontend " / TOPDOWN.SLOTS_P",                                           \
	"TOPDOWN.BACKEND_BOUND_SLOTS / TOPDOWN.SLOTS_P",                         \
	"UOPS_RETIRED.SLOTS / TOPDOWN.SLOTS_P",                                  \
	[SM_TMA_FETCH_LATENCY] = latency " / TOPDOWN.SLOTS_P",                   \
	[SM_TMA_MISPREDICTS] = "TOPDOWN.BR_MISPREDICT_SLOTS / TOPDOWN.SLOTS_P",  \
	[SM_TMA_MEMORY] = "TOPDOWN.MEMORY_BOUND_SLOTS / TOPDOWN.SLOTS_P",        \
	[SM_TMA_HEAVY] = "UOPS_RETIRED.HEAVY / TOPDOWN.SLOTS_P" }
static sm_topdown_formulas golden_cove_sampled = BY_SLOT_EVENTS(
	"(IDQ_BUBBLES.CORE - INT_MISC.UOP_DROPPING)", "(6 * IDQ_BUBBLES.CYCLES_0_UOPS_DELIV.CORE - INT_MISC.UOP_DROPPING)");
static sm_topdown_formulas lion_cove_sampled = BY_SLOT_EVENTS("IDQ_BUBBLES.CORE", "8 * IDQ_BUBBLES.FETCH_LATENCY");

static const struct sm_topdown_event slot_events[] = {
	{ "TOPDOWN.SLOTS_P", "event=0xa4,umask=0x1" },
	{ "TOPDOWN.BACKEND_BOUND_SLOTS", "event=0xa4,umask=0x2" },
	{ "UOPS_RETIRED.SLOTS", "event=0xc2,umask=0x2" },
	{ "EXE_ACTIVITY.BOUND_ON_STORES", "event=0xa6,umask=0x40,cmask=2" },
	{ 0 },
};
static const struct sm_topdown_event ice_lake_events[] = {
	{ "IDQ_UOPS_NOT_DELIVERED.CORE", "event=0x9c,umask=0x1" },
	{ "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE", "event=0x9c,umask=0x1,cmask=5" },
	{ "INT_MISC.UOP_DROPPING", "event=0xd,umask=0x10" },
	{ "INT_MISC.CLEARS_COUNT", "event=0xd,umask=0x1,cmask=1,edge=1" },
	{ "UOPS_ISSUED.ANY", "event=0xe,umask=0x1" },
	{ "IDQ.MS_UOPS", "event=0x79,umask=0x30" },
	{ "IDQ.MITE_UOPS", "event=0x79,umask=0x4" },
	{ "UOPS_DECODED.DEC0", "event=0x56,umask=0x1" },
	{ "L1D_PEND_MISS.FB_FULL_PERIODS", "event=0x48,umask=0x2,cmask=1,edge=1" },
	{ 0 },
};
static const struct sm_topdown_event cove_events[] = {
	{ "CPU_CLK_UNHALTED.THREAD", "event=0x3c" },
	{ "IDQ_BUBBLES.CORE", "event=0x9c,umask=0x1" },
	{ "TOPDOWN.BR_MISPREDICT_SLOTS", "event=0xa4,umask=0x8" },
	{ "TOPDOWN.MEMORY_BOUND_SLOTS", "event=0xa4,umask=0x10" },
	{ "UOPS_RETIRED.HEAVY", "event=0xc2,umask=0x1" },
	{ 0 },
};
static const struct sm_topdown_event golden_cove_events[] = {
	{ "INT_MISC.UOP_DROPPING", "event=0xad,umask=0x10" },
	{ "IDQ_BUBBLES.CYCLES_0_UOPS_DELIV.CORE", "event=0x9c,umask=0x1,cmask=6" },
	{ "EXE_ACTIVITY.BOUND_ON_LOADS", "event=0xa6,umask=0x21,cmask=5" },
	{ "MEMORY_ACTIVITY.STALLS_L1D_MISS", "event=0x47,umask=0x3,cmask=3" },
	{ "MEMORY_ACTIVITY.STALLS_L2_MISS", "event=0x47,umask=0x5,cmask=5" },
	{ "MEMORY_ACTIVITY.STALLS_L3_MISS", "event=0x47,umask=0x9,cmask=9" },
	{ 0 },
};
static const struct sm_topdown_event lion_cove_events[] = {
	{ "IDQ_BUBBLES.FETCH_LATENCY", "event=0x9c,umask=0x4" },
	{ "MEMORY_STALLS.L1", "event=0x46,umask=0x1" },
	{ "MEMORY_STALLS.L2", "event=0x46,umask=0x2" },
	{ "MEMORY_STALLS.L3", "event=0x46,umask=0x4" },
	{ "MEMORY_STALLS.MEM", "event=0x46,umask=0x8" },
	{ 0 },
};

/* E-cores. Memory is the cycles in which a load holds up retirement, and the stalls on a full store buffer. */
#define OF_SLOTS(event, width) event " / (" #width " * CPU_CLK_UNHALTED.CORE)"
#define E_CORE(bad_speculation, all, width) {                                                              \
	bad_speculation, OF_SLOTS("TOPDOWN_FE_BOUND." all, width), OF_SLOTS("TOPDOWN_BE_BOUND." all, width), \
	OF_SLOTS("TOPDOWN_RETIRING." all, width),                                                          \
	[SM_TMA_FETCH_LATENCY] = OF_SLOTS("TOPDOWN_FE_BOUND.FRONTEND_LATENCY", width),                     \
	[SM_TMA_FETCH_BANDWIDTH] = OF_SLOTS("TOPDOWN_FE_BOUND.FRONTEND_BANDWIDTH", width),                 \
	[SM_TMA_MISPREDICTS] = OF_SLOTS("TOPDOWN_BAD_SPECULATION.MISPREDICT", width),                      \
	[SM_TMA_CLEARS] = OF_SLOTS("TOPDOWN_BAD_SPECULATION.MACHINE_CLEARS", width),                       \
	[SM_TMA_MEMORY] = "min(tma_backend_bound, LD_HEAD.ANY_AT_RET / CPU_CLK_UNHALTED.CORE + tma_store_bound)", \
	[SM_TMA_CORE] = SM_REST(backend_bound, memory_bound),                                              \
	[SM_TMA_HEAVY] = OF_SLOTS("UOPS_RETIRED.MS", width),                                               \
	[SM_TMA_LIGHT] = SM_REST(retiring, heavy_operations),                                              \
	[SM_TMA_STORES] = OF_SLOTS("TOPDOWN_BE_BOUND.MEM_SCHEDULER", width)                                \
			  " * d_ratio(MEM_SCHEDULER_BLOCK.ST_BUF, MEM_SCHEDULER_BLOCK.ALL)" }
#define E_CORE_EVENTS(all, frontend, backend, retiring, microcode) {      \
	{ "TOPDOWN_BAD_SPECULATION." all, "event=0x73" },                 \
	{ "TOPDOWN_FE_BOUND." all, frontend },                            \
	{ "TOPDOWN_BE_BOUND." all, backend },                             \
	{ "TOPDOWN_RETIRING." all, retiring },                            \
	{ "UOPS_RETIRED.MS", microcode }, { 0 } }
static sm_topdown_formulas gracemont = E_CORE("1 - (tma_frontend_bound + tma_backend_bound + tma_retiring)", "ALL", 5);
static sm_topdown_formulas crestmont = E_CORE(OF_SLOTS("TOPDOWN_BAD_SPECULATION.ALL_P", 6), "ALL_P", 6);
static sm_topdown_formulas skymont = E_CORE(OF_SLOTS("TOPDOWN_BAD_SPECULATION.ALL_P", 8), "ALL_P", 8);
static const struct sm_topdown_event gracemont_events[] =
	E_CORE_EVENTS("ALL", "event=0x71", "event=0x74", "event=0xc2", "event=0xc2,umask=0x1");
static const struct sm_topdown_event crestmont_events[] =
	E_CORE_EVENTS("ALL_P", "event=0x71", "event=0x74", "event=0x72", "event=0xc2,umask=0x1");
static const struct sm_topdown_event skymont_events[] =
	E_CORE_EVENTS("ALL_P", "event=0x9c,umask=0x1", "event=0xa4,umask=0x2", "event=0xc2,umask=0x2", "event=0xc2,umask=0x1");
static const struct sm_topdown_event darkmont_events[] =
	E_CORE_EVENTS("ALL_P", "event=0x9c,umask=0x1", "event=0xa4,umask=0x2", "event=0xc2,umask=0x2", "event=0xc2,umask=0x4");
static const struct sm_topdown_event e_core_events[] = {
	{ "CPU_CLK_UNHALTED.CORE", "event=0x3c" },
	{ "TOPDOWN_FE_BOUND.FRONTEND_LATENCY", "event=0x71,umask=0x72" },
	{ "TOPDOWN_FE_BOUND.FRONTEND_BANDWIDTH", "event=0x71,umask=0x8d" },
	{ "TOPDOWN_BAD_SPECULATION.MISPREDICT", "event=0x73,umask=0x4" },
	{ "TOPDOWN_BAD_SPECULATION.MACHINE_CLEARS", "event=0x73,umask=0x3" },
	{ "TOPDOWN_BE_BOUND.MEM_SCHEDULER", "event=0x74,umask=0x2" },
	{ "LD_HEAD.ANY_AT_RET", "event=0x5,umask=0xff" },
	{ "MEM_SCHEDULER_BLOCK.ST_BUF", "event=0x4,umask=0x1" },
	{ "MEM_SCHEDULER_BLOCK.ALL", "event=0x4,umask=0x7" },
	{ 0 },
};
/* Each level gets its part of the stalls on misses, as far as they held up retirement. */
#define GRACEMONT_LEVEL(level) "d_ratio(MEM_BOUND_STALLS.LOAD_" level "_HIT, MEM_BOUND_STALLS.LOAD) * " \
	"min(MEM_BOUND_STALLS.LOAD, LD_HEAD.L1_MISS_AT_RET) / CPU_CLK_UNHALTED.CORE"
static sm_topdown_formulas gracemont_levels = {
	[SM_TMA_L1] = "LD_HEAD.L1_BOUND_AT_RET / CPU_CLK_UNHALTED.CORE",
	GRACEMONT_LEVEL("L2"), GRACEMONT_LEVEL("LLC"), GRACEMONT_LEVEL("DRAM"),
};
static const struct sm_topdown_event gracemont_level_events[] = {
	{ "LD_HEAD.L1_BOUND_AT_RET", "event=0x5,umask=0xf4" },
	{ "LD_HEAD.L1_MISS_AT_RET", "event=0x5,umask=0x81" },
	{ "MEM_BOUND_STALLS.LOAD", "event=0x34,umask=0x7" },
	{ "MEM_BOUND_STALLS.LOAD_L2_HIT", "event=0x34,umask=0x1" },
	{ "MEM_BOUND_STALLS.LOAD_LLC_HIT", "event=0x34,umask=0x2" },
	{ "MEM_BOUND_STALLS.LOAD_DRAM_HIT", "event=0x34,umask=0x4" },
	{ 0 },
};

#define MODELS(models) "GenuineIntel-6-(" models ")"
#define ALDER_LAKE "97|9A|B7|BA|BF"
#define METEOR_LAKE "AA|AC|B5"
#define LUNAR_LAKE "BD|C5|C6|CC|D5|E5"
#define GOLDEN_COVE { slot_events, cove_events, golden_cove_events }, { golden_cove, sm_hardware_shares }, golden_cove_sampled
#define GRACEMONT { e_core_events, gracemont_events, gracemont_level_events }, { gracemont, gracemont_levels }
#define CRESTMONT { e_core_events, crestmont_events }, { crestmont }
const struct sm_core sm_intel_cores[] = {
	{ MODELS("2A|2D|3A|3E|3C|3F|45|46|3D|47|4F|56"), NULL, { sandy_bridge_events }, { four_wide, four_wide_unprivileged } },
	{ MODELS("4E|5E|8E|9E|A5|A6|55"), NULL, { skylake_events, skylake_deeper_events, stall_events },
	  { four_wide, four_wide_unprivileged, skylake_deeper, by_stalls } },
	{ MODELS("7D|7E|A7|8C|8D|6A|6C"), NULL, { slot_events, ice_lake_events, stall_events },
	  { ice_lake, ice_lake_plain, by_stalls }, ice_lake_sampled },
	{ MODELS("8F|CF|AD|AE"), NULL, GOLDEN_COVE },
	{ MODELS(ALDER_LAKE "|" METEOR_LAKE), "cpu_core", GOLDEN_COVE },
	{ MODELS(LUNAR_LAKE), "cpu_core", { slot_events, cove_events, lion_cove_events }, { sm_hardware_shares, lion_cove },
	  lion_cove_sampled },
	{ MODELS(ALDER_LAKE), "cpu_atom", GRACEMONT },
	{ MODELS(METEOR_LAKE), "cpu_atom", CRESTMONT },
	{ MODELS("CC|D5|E5"), "cpu_atom", { e_core_events, darkmont_events }, { skymont } },
	{ MODELS(LUNAR_LAKE), "cpu_atom", { e_core_events, skymont_events }, { skymont } },
	{ MODELS("C5"), "cpu_lowpower", CRESTMONT },
	{ MODELS("BE"), NULL, GRACEMONT },
	{ MODELS("AF|B6"), NULL, CRESTMONT },
	{ MODELS("DD"), NULL, { e_core_events, darkmont_events }, { skymont } },
	{ 0 },
};
/* clang-format on */
