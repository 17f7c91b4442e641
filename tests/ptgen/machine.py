"""Schedules threads on CPUs, and writes the recording."""

import dataclasses
import itertools
from pathlib import Path

import perf_data

from . import container as c
from .encoder import FIRST_TSC, TICKS_PER_CRYSTAL, Encoder, pack
from .program import KERNEL_BASE, Kernel
from .thread import Thread

FIRST_PID = 1000
CLOCK_WRAP = TICKS_PER_CRYSTAL << 16  # after so many ticks, MTC and TMA packets repeat


@dataclasses.dataclass
class Options:
    period: int = 211  # instructions between samples
    skid: int = 0  # instructions between an event and its interrupt
    precise: int = 0
    cpus: int = 1
    slice: int = 10**9  # instructions in a time slice
    repeat: int = 1  # replays of each thread's steps
    psb: int = 512  # bytes between sync points
    chunk: int = 512  # bytes in an AUXTRACE record
    split_packets: bool = False  # records end anywhere
    per_thread: bool = False  # a buffer for each thread, not for each CPU
    timed: bool = True
    cyc: bool = False
    long_tnt: bool = False
    transactions: int = 0  # instructions between them
    gaps: tuple = ()  # (first, last) steps that an overflow hides
    lost: bool = False  # gaps are truncated data instead
    aux_sample: int = 0  # trace bytes inside each sample, instead of AUXTRACE records
    snapshot: tuple = ()  # (bytes kept, instructions between snapshots)
    kernel: Kernel | None = None  # trace it too, and write a kcore_dir
    patched: Kernel | None = None  # what the kernel turns into, half way through the first thread
    cpu_wide: bool = False  # the kernel's trace runs on through context switches


class Machine:
    """`tasks` has a (program, entry) for each thread; "worker" is the entry of a further thread of the last process."""

    def __init__(self, tasks, **options):
        self.options = Options(**options)
        self.kernel, self.records, self.samples, self.snapshots = self.options.kernel, [], [], []
        self.sampled_at = []  # the time, and the size of the trace, at each sample that holds some
        self.traces = [Encoder(self.options) for _ in (tasks if self.options.per_thread else range(self.options.cpus))]
        self.places = [(-1, FIRST_PID + i) if self.options.per_thread else (i, FIRST_PID)
                       for i in range(len(self.traces))]
        self.writer = c.new_writer(self.options, len(self.places))
        self.threads = []
        for tid, (program, entry) in enumerate(tasks, FIRST_PID):
            self.threads.append(Thread(self, program, entry, self.threads[-1].pid if entry == "worker" else tid, tid))
        self.run()

    def add(self, tsc, who, encode, *fields):
        """The record is encode(who, *fields), once `who` has the time of its tile."""
        self.records.append((tsc, who, encode, fields))

    def run(self):
        if self.kernel:
            self.add(self.traces[0].tsc, perf_data.SampleId(-1, 0, id=c.event_id(c.TRACKING, 0)), self.writer.mmap,
                     "[kernel.kallsyms]_text", KERNEL_BASE, len(self.kernel.text), KERNEL_BASE)
        for thread in self.threads:
            thread.record_start()
        leaving = [None] * self.options.cpus
        for turn in itertools.takewhile(lambda _: not all(t.done for t in self.threads), itertools.count()):
            for thread in [t for t in self.threads if not t.done]:
                thread.cpu = (thread.tid + turn // 3) % self.options.cpus  # every third turn, threads change CPU
                thread.buffer = thread.tid - FIRST_PID if self.options.per_thread else thread.cpu
                thread.trace = self.traces[thread.buffer]
                if self.options.cpu_wide:
                    leaving[thread.cpu] = thread.run_traced_with_cpu(leaving[thread.cpu])
                else:
                    thread.run_traced_alone()
        for trace in self.traces:
            trace.flush()
        self.records.sort(key=lambda item: item[0])
        self.samples.sort(key=lambda sample: sample.time)

    def after_step(self, thread):
        options, trace = self.options, thread.trace
        if options.snapshot and thread.at % options.snapshot[1] == 0:
            trace.flush()
            self.snapshots.append((thread.buffer, max(len(trace.data) - options.snapshot[0], 0), len(trace.data),
                                   trace.tsc))
        if options.patched and thread is self.threads[0] and thread.at == len(thread.steps) // 2:
            at = self.kernel.symbols["entry_syscall"] - KERNEL_BASE
            thread.record(self.writer.text_poke, KERNEL_BASE + at, self.kernel.text[at:at + 5],
                          options.patched.text[at:at + 5], event=c.TRACKING)
            trace.tick(2000)
            self.kernel = options.patched

    def chunks(self):
        """The buffer, start, end and reference of each AUXTRACE record."""
        if self.options.aux_sample or self.options.snapshot:
            return self.snapshots
        chunks = []
        for buffer, trace in enumerate(self.traces):
            cuts = list(range(0, len(trace.data), self.options.chunk)) if self.options.split_packets else trace.cuts
            chunks += [(buffer, start, end, trace.tsc) for start, end in zip(cuts, cuts[1:] + [len(trace.data)])]
        return chunks

    def kernel_records(self, later=0):
        """The time stamp, kind and bytes of each."""
        for tsc, who, encode, fields in self.records:
            record = encode(who._replace(time=c.nanoseconds(tsc + later)), *fields)
            yield tsc, record[0], record

    def tile(self, number, left_out):
        """The records of the run, as if it were made again `number` times later."""
        later = number * ((max(trace.tsc for trace in self.traces) - FIRST_TSC) // CLOCK_WRAP + 1) * CLOCK_WRAP
        if number:
            left_out = {*left_out, perf_data.COMM, perf_data.MMAP, perf_data.MMAP2, perf_data.FORK}
        yield from (record for _, kind, record in self.kernel_records(later) if kind not in left_out)
        for trace in self.traces if number else ():
            for at, tsc in trace.tsc_packets:
                trace.data[at:at + 7] = pack("Q", tsc + later)[:7]
        for buffer, start, end, reference in self.chunks():
            data = self.traces[buffer].data
            yield self.writer.auxtrace(data[start:end], number * len(data) + start, reference + later, buffer,
                                       *self.places[buffer])
        yield self.writer.record(perf_data.ROUND)

    def write(self, path: Path, tiles=1):
        """With more `tiles` the run is repeated, which makes a long recording quickly."""
        left_out = [perf_data.EXIT] if tiles > 1 else []
        if self.kernel:
            c.write_kcore_dir(path / "kcore_dir", self.options.kernel)
        self.writer.save(path / "data" if self.kernel else path,
                         itertools.chain(c.preamble(self.writer, self.options, self.places),
                                         *(self.tile(number, left_out) for number in range(tiles))))
        return path
