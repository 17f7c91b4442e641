"""Prints the top-down breakdown of some work: python3 topdown.py [--all-cpus]"""

import os
import sys

import stackmeter

threads = None if "--all-cpus" in sys.argv else stackmeter.thread_map(os.getpid())
counters = stackmeter.parse_metrics("TopdownL1", threads=threads)
counters.open()
counters.enable()
sorted(str(number) for number in range(100_000))
counters.disable()
for cpu in counters.all_cpus():
    for metric in counters.metrics():
        share = counters.compute_metric(metric, cpu, -1 if threads is None else os.getpid())
        print(f"{cpu:3} {metric:24} {100 * share:6.2f}%")
counters.close()
