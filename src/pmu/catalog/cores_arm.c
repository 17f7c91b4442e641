/* From Arm's telemetry specifications. Below level 1 they divide stalled cycles, and a share is split as those are. */
#include "pmu/catalog/cores.h"

/* clang-format off */

/* The slots of a misprediction's refill move from the front and back end to bad speculation. */
#define NEOVERSE(width, stalls, frontend_stalls, refill, frontend_refill, backend_refill) {                 \
	"(1 - OP_RETIRED / OP_SPEC) * (1 - " stalls " / (" #width " * CPU_CYCLES)) + " refill " / CPU_CYCLES", \
	frontend_stalls " / (" #width " * CPU_CYCLES)" frontend_refill,                                     \
	"STALL_SLOT_BACKEND / (" #width " * CPU_CYCLES)" backend_refill,                                    \
	"OP_RETIRED / OP_SPEC * (1 - " stalls " / (" #width " * CPU_CYCLES))" }
#define REFILL(cycles) " - " #cycles " * BR_MIS_PRED / CPU_CYCLES"
#define BY_MISPREDICTS(width, frontend_refill, backend_refill) \
	NEOVERSE(width, "STALL_SLOT", "STALL_SLOT_FRONTEND", "4 * BR_MIS_PRED", frontend_refill, backend_refill)
#define BY_FLUSHES(width) \
	NEOVERSE(width, "STALL_SLOT", "STALL_SLOT_FRONTEND", "STALL_FRONTEND_FLUSH", " - STALL_FRONTEND_FLUSH / CPU_CYCLES", "")
static sm_topdown_formulas v1 = BY_MISPREDICTS(8, REFILL(4), "");
static sm_topdown_formulas v2 = BY_MISPREDICTS(8, REFILL(1), REFILL(3));
static sm_topdown_formulas n2 = BY_MISPREDICTS(5, REFILL(1), REFILL(3));
/* Before r0p3, two events count one slot too many in every cycle. */
static sm_topdown_formulas n2_early = NEOVERSE(5, "(STALL_SLOT - CPU_CYCLES)", "(STALL_SLOT_FRONTEND - CPU_CYCLES)",
					       "4 * BR_MIS_PRED", REFILL(1), REFILL(3));
static sm_topdown_formulas v3 = BY_FLUSHES(10);
static sm_topdown_formulas n3 = BY_FLUSHES(5);
static const struct sm_topdown_event events[] = {
	{ "CPU_CYCLES", "event=0x11" }, { "BR_MIS_PRED", "event=0x10" },
	{ "OP_RETIRED", "event=0x3a" }, { "OP_SPEC", "event=0x3b" },
	{ "STALL_SLOT_BACKEND", "event=0x3d" }, { "STALL_SLOT_FRONTEND", "event=0x3e" }, { "STALL_SLOT", "event=0x3f" },
	{ "STALL_FRONTEND", "event=0x23" }, { "STALL_BACKEND", "event=0x24" }, { "STALL_BACKEND_MEM", "event=0x4005" },
	{ 0 },
};

/* These cores count only the stalls on a miss of L2, so waiting for L1 or L2 passes as the core's. */
static sm_topdown_formulas by_misses = {
	SM_MEMORY_BY_PART,
	[SM_TMA_MEMORY_PART] = "d_ratio(STALL_BACKEND_MEM, STALL_BACKEND)",
	[SM_TMA_CORE] = SM_REST(backend_bound, memory_bound),
};

static sm_topdown_formulas by_causes = {
	[SM_TMA_FETCH_LATENCY] =
		"tma_frontend_bound * min(1, d_ratio(STALL_FRONTEND_MEMBOUND, STALL_FRONTEND - STALL_FRONTEND_FLUSH))",
	[SM_TMA_FETCH_BANDWIDTH] = SM_REST(frontend_bound, fetch_latency),
	SM_MEMORY_BY_PART,
	[SM_TMA_MEMORY_PART] = "d_ratio(STALL_BACKEND_MEMBOUND, STALL_BACKEND)",
	[SM_TMA_CORE] = SM_REST(backend_bound, memory_bound),
	[SM_TMA_L2] = "STALL_BACKEND_L1D / CPU_CYCLES",
	[SM_TMA_DRAM] = "STALL_BACKEND_MEM / CPU_CYCLES", /* or the system's cache, which is outside the core */
	[SM_TMA_STORES] = "STALL_BACKEND_ST / CPU_CYCLES",
};
static const struct sm_topdown_event cause_events[] = {
	{ "STALL_FRONTEND_MEMBOUND", "event=0x8158" }, { "STALL_FRONTEND_FLUSH", "event=0x8162" },
	{ "STALL_BACKEND_MEMBOUND", "event=0x8164" }, { "STALL_BACKEND_L1D", "event=0x8165" },
	{ "STALL_BACKEND_ST", "event=0x8168" },
	{ 0 },
};

const struct sm_core sm_arm_cores[] = {
	{ "0x410fd400", NULL, { events }, { v1, by_misses } },
	{ "0x410fd4f0", NULL, { events }, { v2, by_misses } },
	{ "0x410fd493", NULL, { events }, { n2, by_misses } },
	{ "0x410fd490", NULL, { events }, { n2_early, by_misses } },
	{ "0x410fd840", NULL, { events, cause_events }, { v3, by_causes } },
	{ "0x410fd830", NULL, { events, cause_events }, { v3, by_causes } },
	{ "0x410fd8e0", NULL, { events, cause_events }, { n3, by_causes } },
	{ 0 },
};
/* clang-format on */
