/* From AMD's Processor Programming References, "Pipeline Utilization Analysis". Before Zen 4 no event counts slots. */
#include "pmu/catalog/cores.h"

/* clang-format off */
#define OF_SLOTS(events, width) events " / (" #width " * ls_not_halted_cyc)"
#define ZEN(width, restarts) {                                                                                     \
	OF_SLOTS("(de_src_op_disp.all - ex_ret_ops)", width),                                                      \
	OF_SLOTS("de_no_dispatch_per_slot.no_ops_from_frontend", width),                                           \
	OF_SLOTS("de_no_dispatch_per_slot.backend_stalls", width),                                                 \
	OF_SLOTS("ex_ret_ops", width),                                                                             \
	OF_SLOTS("de_no_dispatch_per_slot.smt_contention", width),                                                 \
	[SM_TMA_FETCH_LATENCY] =                                                                                   \
		"cpu@de_no_dispatch_per_slot.no_ops_from_frontend\\,cmask\\=0x" #width "@ / ls_not_halted_cyc",    \
	[SM_TMA_MISPREDICTS_PART] = "d_ratio(ex_ret_brn_misp, ex_ret_brn_misp + " restarts ")",                    \
	[SM_TMA_MEMORY_PART] = "d_ratio(ex_no_retire.load_not_complete, ex_no_retire.not_complete)",               \
	SM_MISPREDICTS_BY_PART, SM_MEMORY_BY_PART,                                                                 \
	[SM_TMA_HEAVY] = OF_SLOTS("ex_ret_ucode_ops", width),                                                      \
	SM_RESTS_OF_LEVEL_2 }
static sm_topdown_formulas zen4 = ZEN(6, "resyncs_or_nc_redirects");
static sm_topdown_formulas zen5 = ZEN(8, "bp_redirects.resync");
static const struct sm_topdown_event zen_events[] = {
	{ "ls_not_halted_cyc", "event=0x76" },
	{ "de_no_dispatch_per_slot.no_ops_from_frontend", "event=0x1a0,umask=0x1" },
	{ "de_no_dispatch_per_slot.backend_stalls", "event=0x1a0,umask=0x1e" },
	{ "de_no_dispatch_per_slot.smt_contention", "event=0x1a0,umask=0x60" },
	{ "de_src_op_disp.all", "event=0xaa,umask=0x7" },
	{ "ex_ret_ops", "event=0xc1" },
	{ "ex_ret_ucode_ops", "event=0x1c2" },
	{ "ex_ret_brn_misp", "event=0xc3" },
	{ "ex_no_retire.not_complete", "event=0xd6,umask=0x2" },
	{ "ex_no_retire.load_not_complete", "event=0xd6,umask=0xa2" },
	{ 0 },
};
static const struct sm_topdown_event zen4_events[] = { { "resyncs_or_nc_redirects", "event=0x96" }, { 0 } };
static const struct sm_topdown_event zen5_events[] = { { "bp_redirects.resync", "event=0x9f,umask=0x1" }, { 0 } };

const struct sm_core sm_amd_cores[] = {
	{ "AuthenticAMD-25-[136-9A-F][0-9A-F]", NULL, { zen_events, zen4_events }, { zen4 } },
	{ "AuthenticAMD-26-[0-9A-F]+", NULL, { zen_events, zen5_events }, { zen5 } },
	{ 0 },
};
/* clang-format on */
