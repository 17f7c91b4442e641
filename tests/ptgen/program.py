"""Single-steps x86 programs. Instructions are classified by objdump, which shares nothing with the decoder."""

import bisect
import ctypes
import functools
import os
import re
import signal
import subprocess
from collections import namedtuple
from pathlib import Path

KERNEL_BASE = 0xFFFFFFFF81000000
TEXT = 0x401000
WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
TRACEME, PEEKUSER, POKEUSER, SINGLESTEP, RIP = 0, 3, 6, 9, 128

# `kind` is "" for what is no branch. `maps` are the mappings that the step, a system call, made.
Step = namedtuple("Step", "ip kind size maps", defaults=[()])
Map = namedtuple("Map", "start size offset path")


def output(*command):
    return subprocess.check_output(command, text=True)


def build_static(source, path, *flags):
    subprocess.run(["gcc", "-O2", "-static", "-nostdlib", "-fno-stack-protector", "-fcf-protection=none", "-no-pie",
                    "-Wl,--build-id=none", "-o", path, WORKLOADS / source, *flags], check=True)
    return path


def kind_of(operation, is_indirect):
    if operation in ("call", "jmp"):
        return operation + is_indirect
    if operation in ("ret", "sysretq", "iretq"):
        return operation
    if operation in ("syscall", "int"):
        return "syscall"
    return "jcc" if operation.startswith(("j", "loop")) else ""


@functools.cache
def instructions(path):
    """The kind and size of each instruction, by its offset in the file."""
    found = {}
    for section in output("objdump", "-dwF", path).split("Disassembly of section")[1:]:
        address, offset = re.search(r"(?m)^(\w+) <.*> \(File Offset: (\w+)\)", section).groups()
        shift = int(offset, 16) - int(address, 16)
        for at, raw, operation, star in re.findall(r"(?m)^ *(\w+):\t([\w ]+)\t(?:(?:notrack|bnd|repz|addr32) )*"
                                                   r"(\w+) *(\*?)", section):
            found[int(at, 16) + shift] = kind_of(operation, star), len(raw.split())
    return found


def code_maps(pid):
    pattern = r"(?m)^(\w+)-(\w+) r-xp (\w+) \S+ \d+ +(/.*)$"
    return [Map(int(start, 16), int(end, 16) - int(start, 16), int(offset, 16), path)
            for start, end, offset, path in re.findall(pattern, Path(f"/proc/{pid}/maps").read_text())]


class Program:
    """An executable. `move` is added to its addresses, and `name` replaces its path in recordings."""

    def __init__(self, path, name=None, move=0, bits=64):
        self.path, self.name, self.move, self.bits = str(path), name or str(path), move, bits
        self.symbols = {name: int(at, 16) + move for at, name in
                        re.findall(r"(?m)^(\w+) [Tt] (\S+)$", output("nm", "-n", path))}

    def function(self, address):
        return list(self.symbols)[bisect.bisect(list(self.symbols.values()), address) - 1]

    @functools.cache
    def run(self, entry=None):
        """The first mappings, and every step from `entry` until exit or a return to user mode."""
        ptrace = ctypes.CDLL(None).ptrace
        ptrace.argtypes, ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long
        pid = os.fork()
        if not pid:
            try:
                ptrace(TRACEME, 0, 0, 0)
                os.execve(self.path, [self.path], {})
            finally:
                os._exit(127)
        if not os.WIFSTOPPED(os.waitpid(pid, 0)[1]):
            raise OSError(f"cannot single-step {self.path}")
        if entry:
            ptrace(POKEUSER, pid, RIP, self.symbols[entry] - self.move)
        first = maps = code_maps(pid)
        steps = []
        while True:
            ip = ptrace(PEEKUSER, pid, RIP, 0)
            if steps and steps[-1].kind == "syscall":
                before, maps = maps, code_maps(pid)
                steps[-1] = steps[-1]._replace(maps=self.renamed(m for m in maps if m not in before))
            where = next(m for m in maps if 0 <= ip - m.start < m.size)
            step = Step(ip + self.move, *instructions(where.path)[ip - where.start + where.offset])
            if not steps or step != steps[-1]:  # a string instruction stops once for each element
                steps.append(step)
            if step.kind in ("sysretq", "iretq"):
                os.kill(pid, signal.SIGKILL)
            else:
                ptrace(SINGLESTEP, pid, 0, 0)
            if not os.WIFSTOPPED(os.waitpid(pid, 0)[1]):
                return self.renamed(first), steps

    def renamed(self, maps):
        return tuple(m._replace(path=self.name) if m.path == self.path else m for m in maps)


class Kernel(Program):
    """tests/workloads/toykernel.c, at the kernel's address."""

    def __init__(self, path, *flags):
        build_static("toykernel.c", path, "-fpie", "-Wl,-e,entry_nmi", *flags)
        super().__init__(path, move=KERNEL_BASE - TEXT)
        self.text = Path(path).read_bytes()[4096:8192]

    def steps(self, entry):
        return self.run(entry)[1]
