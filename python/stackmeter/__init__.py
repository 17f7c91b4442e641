"""Which call path has the bad IPC, cache misses or branch misses, and how sure that is."""

from . import _native
from ._annotate import Listing, annotate
from ._counting import (FORMAT_TOTAL_TIME_ENABLED, FORMAT_TOTAL_TIME_RUNNING, Measurement, ParseError, counts_values,
                        evlist, evsel, measure, metrics, parse_events, parse_metrics, pmu, pmus)
from ._diff import Diff, Gate, diff
from ._maps import cpu_map, thread_map
from ._profile import Event, Profile, load
from ._record import Recording, record
from ._region import Region, flush_regions, record_regions, region
from ._rows import Estimate, Metric, Row, Rows, Values
from ._samples import Sample, Samples, samples
from ._sum import Sum

__version__ = _native.version
__all__ = [
    "FORMAT_TOTAL_TIME_ENABLED", "FORMAT_TOTAL_TIME_RUNNING", "Measurement", "ParseError", "counts_values", "cpu_map",
    "evlist", "evsel", "measure", "metrics", "parse_events", "parse_metrics", "pmu", "pmus", "thread_map",
    "Sample", "Samples", "samples",
    "Estimate", "Event", "Metric", "Profile", "Row", "Rows", "Sum", "Values", "load",
    "Diff", "Gate", "Listing", "Recording", "annotate", "diff", "record",
    "Region", "flush_regions", "record_regions", "region",
]
