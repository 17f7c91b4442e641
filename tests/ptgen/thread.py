"""Replays a program's steps into a trace, and keeps the true history beside it."""

import collections
import os

from perf_data import EXIT, FORK, KERNEL, USER, SampleId

from . import container as c
from .encoder import FIRST_TSC, FUP, PGD, PGE, TIP
from .program import KERNEL_BASE

TICKS_PER_INSTRUCTION, DEPTH, TRANSACTION_LENGTH = 3, 16, 40

Branch = collections.namedtuple("Branch", "source target in_transaction aborted")
# `branches` and `callers` are newest first, as of the event.
Sample = collections.namedtuple("Sample", "tid time ip branches callers")


class Thread:
    def __init__(self, machine, program, entry, pid, tid):
        self.machine, self.options, self.program, self.pid, self.tid = machine, machine.options, program, pid, tid
        self.writer = machine.writer
        self.maps, steps = program.run(entry)
        self.steps, self.at = steps * self.options.repeat, 0
        self.tsc, self.count, self.event, self.gaps = FIRST_TSC, 0, None, list(self.options.gaps)
        self.cpu, self.buffer, self.trace = 0, 0, machine.traces[0]
        self.branches, self.known_from, self.stack, self.executed = [], 0, [], []

    def who(self, event=c.TRACE):
        return SampleId(self.pid, self.tid, cpu=self.cpu, id=c.event_id(event, self.buffer))

    def record(self, encode, *fields, event=c.TRACE):
        self.machine.add(self.trace.tsc, self.who(event), encode, *fields)

    def record_maps(self, maps):
        for m in maps:
            self.record(self.writer.mmap2, m.path, m.start, m.size, m.offset, event=c.TRACKING)

    def record_start(self):
        if self.pid == self.tid:
            self.record(self.writer.comm, os.path.basename(self.program.name), True, event=c.TRACKING)
            self.record_maps(self.maps)
        else:
            self.record_task(FORK)

    def record_task(self, kind):
        self.record(self.writer.task, kind, self.pid, event=c.TRACKING)

    def record_aux(self, truncated=0):
        trace = self.trace
        start, trace.reported = trace.reported, len(trace.data)
        if not self.options.aux_sample and not self.options.snapshot:
            self.record(self.writer.aux, start, trace.reported - start, truncated)

    def note(self, source, target, aborted=False):
        self.branches.append(Branch(source, target, self.trace.in_transaction, aborted))

    def go(self, opcode, ip):
        self.trace.mode(64 if ip >= KERNEL_BASE else self.program.bits)
        self.trace.address(opcode, ip)

    def begin(self, ip):
        self.go(PGE, ip)
        self.note(0, ip)

    def end(self, ip, interrupted):
        if interrupted:
            self.trace.address(FUP, ip)
        self.trace.address(PGD, 0)
        self.note(ip, 0)

    def take_sample(self):
        (_, ip, branches, callers), self.event, size = self.event, None, self.options.aux_sample
        tail = b""
        if size:
            self.trace.flush()
            self.machine.sampled_at.append((self.trace.tsc, len(self.trace.data)))
            tail = self.writer.sample_tail(c.SAMPLED, aux=bytes(self.trace.data[-size:]).rjust(size, b"\0"))
        self.record(lambda who: self.writer.sample(c.SAMPLED, who.id, ip, who.pid, who.tid, who.time, who.cpu,
                                                   self.options.period, tail, KERNEL if ip >= KERNEL_BASE else USER),
                    event=c.SAMPLED)
        self.machine.samples.append(Sample(self.tid, c.nanoseconds(self.trace.tsc), ip, branches, callers))

    def enter_kernel(self, source, back, steps, interrupted):
        if interrupted:
            self.trace.address(FUP, source)
        self.go(TIP, steps[0].ip)
        self.note(source, steps[0].ip)
        self.stack.append(back)

    def run_kernel(self, steps, back, at_clock=None):
        for step, to in zip(steps, [step.ip for step in steps[1:]] + [back]):
            if step.ip == self.machine.kernel.symbols["read_clock"]:
                at_clock()
            self.execute(step, to, counted=not at_clock)

    def interrupt(self, ip):
        if self.options.kernel:
            steps = self.machine.kernel.steps("entry_nmi")
            self.enter_kernel(ip, ip, steps, interrupted=True)
            self.run_kernel(steps, ip, self.take_sample)
        else:
            self.end(ip, interrupted=True)
            self.trace.tick(1500)
            self.take_sample()
            self.trace.tick(2500)
            self.begin(ip)

    def system_call(self, step, to):
        if self.options.kernel and to:
            steps = self.machine.kernel.steps("entry_syscall")
            self.enter_kernel(step.ip, step.ip + step.size, steps, interrupted=False)
            self.record_maps(step.maps)
            self.run_kernel(steps, to)
            return
        self.end(step.ip, interrupted=False)
        self.trace.tick(1000)
        self.record_maps(step.maps)
        self.trace.tick(1000)
        if to:
            self.begin(to)

    def count_event(self, ip):
        self.count += 1
        if self.count % self.options.period == 0:
            known = self.branches[max(self.known_from, len(self.branches) - DEPTH):]
            self.event = self.count + self.options.skid, ip, known[::-1], self.stack[:-DEPTH - 1:-1]
        if self.event and self.count >= self.event[0]:
            self.interrupt(ip)

    def execute(self, step, to, counted=True):
        trace, (ip, kind, size, _) = self.trace, step
        if counted:
            self.count_event(ip)
        if len(trace.data) - trace.last_psb >= self.options.psb:
            trace.sync(ip)
        trace.tick(TICKS_PER_INSTRUCTION)
        self.executed.append((ip, tuple(self.stack)))
        if kind == "syscall":
            self.system_call(step, to)
            return
        if kind == "jcc":
            trace.outcome(to != ip + size)
        elif kind == "ret" and trace.returns and trace.returns.pop() == to:
            trace.outcome(True)
        elif kind in ("ret", "call*", "jmp*", "sysretq", "iretq"):
            self.go(TIP, to)
        if kind.startswith("call") and to != ip + size:
            trace.returns.append(ip + size)
            self.stack.append(ip + size)
        elif "ret" in kind and self.stack:
            self.stack.pop()
        if kind and (kind != "jcc" or to != ip + size):
            self.note(ip, to)

    def transact(self):
        """Runs some steps as a transaction. Every other one aborts, and they are then run again."""
        steps, stack = self.steps[self.at:self.at + TRANSACTION_LENGTH + 1], list(self.stack)
        if len(steps) <= TRANSACTION_LENGTH or any(step.kind == "syscall" for step in steps):
            return
        self.trace.transaction(steps[0].ip, inside=True)
        for step, following in zip(steps, steps[1:]):
            self.execute(step, following.ip, counted=False)
        aborts = self.at // self.options.transactions % 2 == 1
        self.trace.transaction(steps[-1].ip, inside=False, aborted=aborts)
        if aborts:
            self.go(TIP, steps[0].ip)
            self.note(steps[-1].ip, steps[0].ip, aborted=True)
            self.stack = stack
        else:
            self.at += TRANSACTION_LENGTH

    def skip(self, length):
        """Runs `length` instructions unrecorded. Nothing older can be trusted afterwards."""
        trace = self.trace
        if self.options.lost:  # the buffer is full: tracing stops, then restarts
            self.end(self.steps[self.at].ip, interrupted=True)
            trace.cuts.append(len(trace.data))
            self.record_aux(truncated=1)
        else:  # the CPU's own buffer overflows
            trace.put(b"\x02\xf3")
        self.at, self.count = self.at + length, self.count + length
        trace.tsc, trace.last_ip = trace.tsc + length * TICKS_PER_INSTRUCTION, 0
        self.known_from, self.stack = len(self.branches), []
        trace.returns.clear()
        if self.options.lost:
            trace.tsc += 5000
            trace.sync()
        trace.address(PGE if self.options.lost else FUP, self.steps[self.at].ip)
        self.note(0, self.steps[self.at].ip)

    def run_user(self):
        stop = min(self.at + self.options.slice, len(self.steps))
        while self.at < stop:
            if self.options.transactions and self.at % self.options.transactions == self.options.transactions - 1:
                self.transact()
            step, self.at = self.steps[self.at], self.at + 1
            self.execute(step, 0 if self.done else self.steps[self.at].ip)
            if self.gaps and self.at >= self.gaps[0][0] and step.kind in ("jcc", "ret"):
                self.skip(self.gaps.pop(0)[1] - self.at)
            self.machine.after_step(self)

    @property
    def done(self):
        return self.at == len(self.steps)

    def run_traced_alone(self):
        """One time slice, with a trace that follows the task."""
        trace = self.trace
        trace.tsc = max(trace.tsc, self.tsc) + 3000
        if not self.options.per_thread:
            self.record(self.writer.switch)
        if not trace.data:
            self.record(self.writer.itrace_start)
        trace.tsc += 1000
        trace.sync()
        trace.tick(2000)
        self.begin(self.steps[self.at].ip)
        self.run_user()
        if not self.done:
            self.end(self.steps[self.at].ip, interrupted=True)
        trace.tick(2000)
        self.record_aux()
        if self.done:
            self.record_task(EXIT)
        elif not self.options.per_thread:
            self.record(self.writer.switch, True)
        self.tsc = trace.tsc

    def run_traced_with_cpu(self, leaving):
        """One time slice, from __switch_to to __switch_to, with a trace that stays on.

        `leaving` writes the record of the last thread's switch, once it is known to be to this one; it is None on a
        CPU whose trace is off. Returns the same for the next thread.
        """
        trace, steps = self.trace, self.machine.kernel.steps("entry_timer")
        middle = [step.ip for step in steps].index(self.machine.kernel.symbols["__switch_to"])
        if leaving:
            leaving(self)
            trace.tick(max(self.tsc - trace.tsc, 0) + 2000)
        else:
            trace.tsc = max(trace.tsc, self.tsc) + 3000
            self.record(self.writer.itrace_start)
            trace.tsc += 1000
            trace.sync()
            self.begin(steps[middle].ip)
        self.run_kernel(steps[middle:], self.steps[self.at].ip,
                        lambda: self.record(self.writer.switch_cpu_wide, 0, 0))
        self.run_user()
        if self.done:
            trace.tick(2000)
            self.record_task(EXIT)
            return None
        ip, times, who = self.steps[self.at].ip, [], self.who()
        self.enter_kernel(ip, ip, steps, interrupted=True)
        self.run_kernel(steps[:middle], steps[middle].ip, lambda: times.append(trace.tsc))
        # The last calls leave no packet; one that says the walk got here gives them this thread's time.
        trace.sync(steps[middle].ip)
        self.tsc = trace.tsc
        return lambda thread: self.machine.add(times[0], who, self.writer.switch_cpu_wide, thread.pid, thread.tid, True)
