"""Stands in for a CPU that this machine is not: a sysfs tree, scripted counters and samples, and a log of the opens.

    machine = standin.intel(tmp_path, model=0x8F, topdown=True)
    machine.count(standin.CYCLES, 2000)                       # for stat and live counting
    machine.profile({"main;scan": {standin.CYCLES: 900}})     # for record and run
    run("stat", "-e", "cycles", "true", env=machine.env())
    machine.groups()                                          # what was opened

An event is the pair (attr.type, attr.config). Software events always open; any other must have been given a count or a
weight, unless `any_event` is set.
"""

import functools
import os
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, scratch

CYCLES, INSTRUCTIONS, CACHE_REFERENCES, CACHE_MISSES, BRANCHES, BRANCH_MISSES = ((0, config) for config in range(6))
CPU_CLOCK, TASK_CLOCK, PAGE_FAULTS, SWITCHES, DUMMY = (1, 0), (1, 1), (1, 2), (1, 3), (1, 9)
CORE_TYPE, ATOM_TYPE, ARM_TYPE = 4, 10, 8

FLAGS = ("disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm freq "
         "inherit_stat enable_on_exec task watermark precise_low precise_high mmap_data sample_id_all exclude_host "
         "exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid "
         "context_switch").split()
X86_FORMAT = {"event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "pc": "config:19",
              "inv": "config:23", "cmask": "config:24-31"}
INTEL_FORMAT = X86_FORMAT | {"any": "config:21", "offcore_rsp": "config1:0-63", "ldlat": "config1:0-15",
                             "frontend": "config1:0-23"}
INTEL_EVENTS = {"cpu-cycles": "event=0x3c", "instructions": "event=0xc0", "ref-cycles": "event=0x00,umask=0x03"}
TOPDOWN = {"topdown-retiring": 0x80, "topdown-bad-spec": 0x81, "topdown-fe-bound": 0x82, "topdown-be-bound": 0x83}


@dataclass
class Open:
    """One call of perf_event_open. `leader` is the `id` of its group's first event."""

    id: int
    leader: int
    pid: int
    cpu: int
    errno: int
    event: tuple
    period: int
    sample_type: int
    read_format: int
    flags: set
    precise: int
    config1: int
    config2: int
    branch_sample_type: int
    regs_user: int

    @classmethod
    def parse(cls, line):
        *numbers, attr = line.split()
        kind, _, config, period, sample_type, read_format, bits, _, _, *rest = struct.unpack_from(
            "IIQQQQQIIQQQQ", bytes.fromhex(attr))
        flags = {name for place, name in enumerate(FLAGS) if bits >> place & 1}
        return cls(*map(int, numbers), (kind, config), period, sample_type, read_format, flags, bits >> 15 & 3, *rest)


@functools.cache
def library():
    path = Path(scratch().name) / "standin.so"
    subprocess.run(["cc", "-O1", "-g", "-Wall", "-Werror", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", path,
                    *sorted((ROOT / "tests/tools/standin").glob("*.c"))], check=True)
    return path


class Machine:
    """A machine with no PMU yet. The attributes may be changed until env() is called."""

    def __init__(self, folder, cpus=2, smt=False, arch="x86_64"):
        self.folder = Path(folder) / "standin"
        self.cpus, self.arch = cpus, arch
        self.counters = 8  # the most that one group may take
        self.precise = 0  # the highest precise_ip
        self.branches = False  # branch records
        self.paranoid, self.privileged = 2, True
        self.any_event = False  # events that the script does not name open too, and count 0
        self.needs_exclude_guest = False  # as Apple's PMU does
        self.ibs = False  # precise events can leave out no level, as on AMD
        self.lockable = 1 << 40  # the largest buffer that can be mapped
        self.lines = []
        for name, kind in (("software", 1), ("tracepoint", 2), ("breakpoint", 5)):
            self.pmu(name, kind)
        for name in ("online", "possible", "present"):
            self.file(f"/sys/devices/system/cpu/{name}", f"0-{cpus - 1}")
        self.file("/sys/devices/system/cpu/smt/active", int(smt))
        self.file("/proc/sys/kernel/nmi_watchdog", 0)
        self.file("/proc/cpuinfo", "processor\t: 0")
        for cpu in range(cpus):
            core = cpu // 2 if smt else cpu
            siblings = f"{2 * core}-{2 * core + 1}" if smt else cpu
            for name, value in {"core_id": core, "physical_package_id": 0, "die_id": 0, "core_cpus_list": siblings,
                                "thread_siblings_list": siblings, "core_siblings_list": f"0-{cpus - 1}",
                                "package_cpus_list": f"0-{cpus - 1}", "die_cpus_list": f"0-{cpus - 1}"}.items():
                self.file(f"/sys/devices/system/cpu/cpu{cpu}/topology/{name}", value)

    def file(self, path, text):
        """Sets a file of /sys or /proc."""
        place = self.folder / "root" / path.lstrip("/")
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(f"{text}\n")

    def pmu(self, name, kind, format=None, events=None, caps=None, **files):
        """Adds a PMU; `files` are such as cpus="0-1" or cpumask="0"."""
        files["type"] = kind
        for folder, entries in (("format/", format), ("events/", events), ("caps/", caps), ("", files)):
            for entry, text in (entries or {}).items():
                self.file(f"/sys/bus/event_source/devices/{name}/{folder}{entry}", text)

    def x86(self, vendor, family, model, stepping):
        self.file("/proc/cpuinfo", f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: {family}\n"
                                   f"model\t\t: {model}\nmodel name\t: Stand-in CPU @ 2.00GHz\nstepping\t: {stepping}")

    def rule(self, word, event, *rest):
        """Rules are "cannot-sample", "fixed" (takes no counter), "refuse" with an errno, "slots", "needs-slots"
        and "child-exits" (the first read fails with ECHILD)."""
        self.lines.append(" ".join(map(str, [word, f"{event[0]}:{event[1]}", *rest])))

    def count(self, event, value, running=1.0):
        """Whenever a running counter is read or disabled, a second passes, in which `value` events happen. It is on
        the PMU for the share `running` of that time, and sees only that share of them. Each descriptor counts so."""
        self.rule("count", event, value, running)

    def record(self, kind, body=(), misc=0, time=1):
        """A side-band record. `body` has 64-bit words, bytes, or "thread" for the pid and tid; the trailer is added."""
        words = []
        for part in body:
            if isinstance(part, bytes):
                padded = part + bytes(8 - len(part) % 8)
                words += struct.unpack(f"{len(padded) // 8}Q", padded)
            else:
                words.append(part)
        self.lines.append(" ".join(map(str, ["record", kind, misc, time, *words])))

    def map(self, path, start, length, offset=0, name="app"):
        """Names the thread, and maps a file's code."""
        self.record(3, ["thread", name.encode()], misc=1 << 13)
        self.record(10, ["thread", start, length, offset, 0, 0, 0, 5 | 2 << 32, os.fsencode(path)], misc=2, time=2)

    def sample(self, time, chain, weights, branches=()):
        """At `time`, each event gains its weight, and those that sample do so. `chain` is leaf first."""
        addresses = "".join(f",{address}" for address in [2**64 - 512, *chain])
        jumps = "".join(f",{source},{target},0" for source, target in branches)
        gains = " ".join(f"{kind}:{config}={weight}" for (kind, config), weight in weights.items())
        self.lines.append(f"sample {time} {addresses} b{jumps} {gains}")

    def trace(self, path, places=()):
        """The bytes that appear in the first CPU's AUX area; the file `traced` appears in the folder when all have.
        `places` has, for the time of each sample, how many there were by then."""
        self.lines += [f"trace {path}", *(f"traced {time} {place}" for time, place in places)]

    def profile(self, paths, rounds=8, visit=10):
        """Scripts a thread "app" that visits each of the `paths`, such as "main;scan", in each round, for `visit`
        samples. Each sample has the path's weights, and a millisecond of the clocks."""
        program, address = self.program({name for path in paths for name in path.split(";")})
        self.map(program, 0x400000, 0x100000)
        for event in {event for weights in paths.values() for event in weights}:
            self.count(event, 0)
        visits = [path for _ in range(rounds) for path in paths for _ in range(visit)]
        for step, path in enumerate(visits, 1):
            self.sample(step * 10**6, [address[name] + 8 for name in reversed(path.split(";"))],
                        {CPU_CLOCK: 10**6, TASK_CLOCK: 10**6} | paths[path])

    def program(self, names):
        """A binary that has functions of these names, and their addresses."""
        program = self.folder / "app"
        source = "".join(f".globl {name}\n.type {name},%function\n{name}: .skip 64\n.size {name},64\n"
                         for name in sorted(names))
        subprocess.run(["cc", "-nostdlib", "-static", "-Wl,-e0,--build-id", "-x", "assembler", "-", "-o", program],
                       input=source, text=True, check=True)
        symbols = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
        return program, {line.split()[2]: int(line.split()[0], 16) for line in symbols.splitlines()}

    def env(self, base=None):
        """The environment for a process that sees this machine. Empties the log."""
        self.file("/proc/sys/kernel/perf_event_paranoid", self.paranoid)
        settings = [f"{name.replace('_', '-')} {int(getattr(self, name))}" for name in (
            "counters", "precise", "branches", "paranoid", "privileged", "any_event", "lockable",
            "needs_exclude_guest", "ibs")]
        (self.folder / "script").write_text("\n".join([f"arch {self.arch}", *settings, *self.lines, ""]))
        (self.folder / "log").write_text("")
        env = dict(os.environ if base is None else base)
        return env | {"STANDIN": str(self.folder), "LD_PRELOAD": f"{library()} {env.get('LD_PRELOAD', '')}",
                      "ASAN_OPTIONS": f"{env.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"}

    def opens(self, probes=False):
        """The calls that succeeded for another process or a CPU; with `probes`, all calls."""
        calls = [Open.parse(line) for line in (self.folder / "log").read_text().splitlines()]
        return [call for call in calls if probes or (not call.errno and call.pid)]

    def groups(self, probes=False):
        """The distinct groups that were opened, each a list of events with its leader first; without helpers."""
        groups = {}
        for call in self.opens(probes):
            if not call.errno and call.event not in (DUMMY, SWITCHES) and "inherit_stat" not in call.flags:
                groups.setdefault(call.leader, []).append(call.event)
        return [list(group) for group in dict.fromkeys(map(tuple, groups.values()))]


def intel(folder, model, stepping=4, topdown=False, hybrid=False, **options):
    """With `topdown`, the core has slots and topdown-*, with the kernel's rules for them. A `hybrid` has cpu_core on
    the first half of the CPUs and cpu_atom on the rest; its generic events have the PMU's type in config >> 32."""
    machine = Machine(folder, **options)
    machine.x86("GenuineIntel", 6, model, stepping)
    machine.precise = 3
    events = dict(INTEL_EVENTS)
    if topdown:
        events |= {"slots": "event=0x00,umask=0x4"} | {name: f"event=0x00,umask={umask:#x}"
                                                       for name, umask in TOPDOWN.items()}
        machine.rule("slots", (CORE_TYPE, 0x400))
        machine.rule("fixed", (CORE_TYPE, 0x400))
        for umask in TOPDOWN.values():
            for word in ("needs-slots", "fixed"):
                machine.rule(word, (CORE_TYPE, umask << 8))
    caps, half = {"max_precise": 3}, machine.cpus // 2
    caps |= {"pmu_name": "alderlake_hybrid" if hybrid else "icelake"} if topdown or hybrid else {}
    if hybrid:
        machine.pmu("cpu_core", CORE_TYPE, INTEL_FORMAT, events, caps, cpus=f"0-{half - 1}")
        machine.pmu("cpu_atom", ATOM_TYPE, INTEL_FORMAT, INTEL_EVENTS, caps, cpus=f"{half}-{machine.cpus - 1}")
    else:
        machine.pmu("cpu", CORE_TYPE, INTEL_FORMAT, events, caps)
    return machine


def amd(folder, family, model, stepping=1, **options):
    machine = Machine(folder, **options)
    machine.x86("AuthenticAMD", family, model, stepping)
    machine.counters = 6
    machine.pmu("cpu", CORE_TYPE, X86_FORMAT | {"event": "config:0-7,32-35"},
                {"cpu-cycles": "event=0x76", "instructions": "event=0xc0"}, {"max_precise": 0})
    return machine


def arm(folder, midr, slots=0, events=None, **options):
    """`events` maps names in sysfs to their numbers."""
    machine = Machine(folder, arch="aarch64", **options)
    machine.counters = 7
    for cpu in range(machine.cpus):
        machine.file(f"/sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1", f"{midr:#018x}")
    numbers = {"cpu_cycles": 0x11, "inst_retired": 0x08} | (events or {})
    machine.pmu("armv8_pmuv3_0", ARM_TYPE, {"event": "config:0-15", "long": "config1:0", "rdpmc": "config1:1"},
                {name: f"event={number:#06x}" for name, number in numbers.items()}, {"slots": f"{slots:#010x}"},
                cpus=f"0-{machine.cpus - 1}")
    return machine
