"""The bottleneck of each function of workloads/bottlenecks.c; the rough ones are what Zen 2 can tell."""

TRUTHS = {"lookup": ["tma_backend_bound", "tma_memory_bound"], "divide": ["tma_backend_bound", "tma_core_bound"],
          "parse": ["tma_bad_speculation", "tma_branch_mispredicts"],
          "dispatch": ["tma_frontend_bound", "tma_fetch_latency"]}
ROUGH_TRUTHS = {"lookup": TRUTHS["lookup"], "parse": TRUTHS["parse"], "dispatch": TRUTHS["dispatch"][:1]}
