"""Makes the starting inputs of each fuzz target: fuzz_seeds.py FOLDER. Their binaries go to `symfs` beside it."""

import json
import platform
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import memory_data
import perf_data
import traced
import tracing_data
from harness import ROOT, run
from perf_data import USUAL, Recording

TEXT = """# hostname : box
# event : name = cycles, type = 0
app 1/2 [001] 5.000100: 3000 cycles:u:
\t ffffffff81000100 sys_read+0x1 ([kernel.kallsyms])
\t 1210 inner+0x10 (inlined)
\t 1210 a::b<void (int)>::c+0x10 (/opt/app)
  app.c:41
\t 11a0 [unknown] (/tmp/perf-1.map)

app 1/2 [001] 5.000100: 20 instructions:u:
\t 1210 scan (/opt/app)

a b 3 5.1: PERF_RECORD_LOST lost 3
    io 4 [000] 6.0: sched:sched_switch: prev=a ==> next=b ffff81 schedule+0x1 ([kernel.kallsyms])
"""
TRACERS = ["@a[\n    f+1\n    el0t_64_sync+4\n, \n\t4011a0 g+2@a.c:3 (/a)\n, cat]: 3\n"
           "@a[, , b]: -2\n@n: 1\nLost 3 events\n",
           '{"type": "map", "data": {"@": {"\\n    f+1\\n,cat": 3}}}\n',
           "    b'f'\n    --\n    #1 0x401000 g\n    -    app (3)\n        2\n\n  key\n        a`f+0x1\n          4\n"]
METRIC = {"MetricName": "m", "MetricExpr": "a / n", "MetricGroup": "g;h", "ScaleUnit": "100%",
          "MetricThreshold": "m > 0.1", "MetricConstraint": "NO_GROUP_EVENTS"}
EVENT = {"EventName": "A.B", "EventCode": "0xb7,0xbb", "UMask": "0x01", "CounterMask": "1", "MSRIndex": "0x1a6",
         "MSRValue": "0x10", "Unit": "iMC", "Counter": "0,1"}
INTEL = {"MetricName": "m", "Formula": "100 * x / ( y + c )", "MetricGroup": "g", "UnitOfMeasure": "percent",
         "Events": [{"Name": "A.B:c1:SUP", "Alias": "x"}, {"Name": "PERF_METRICS.RETIRING", "Alias": "y"}],
         "Constants": [{"Name": "HYPERTHREADING_ON", "Alias": "c"}], "Threshold": {"Formula": "x > 1"}}


def recordings(program):
    """`program` is an x86-64 binary with unwind tables that is linked at 0x400000."""
    for order, extra in [("<", 0), (">", 0), ("<", perf_data.READ), ("<", perf_data.BRANCH_STACK),
                         ("<", perf_data.REGS_USER | perf_data.STACK_USER)]:
        recording = Recording("cycles", "instructions", fields=USUAL | extra, order=order, registers=0x1c0,
                              flags=[perf_data.INHERIT], branch_type=1 << 11)
        recording.name("app", is_exec=True)
        recording.map("[kernel.kallsyms]_text", 2**63, 2**30, pid=-1)
        recording.map(program, 0x400000, 0x3000)
        recording.map("//anon", 0x9000, 0x1000)
        recording.fork(8, 7, 2)
        recording.records.append(recording.writer.lost(perf_data.SampleId(0, 0, id=100), 3))
        for time in range(1, 5):
            recording.sample([0x401020, 0x9010], event=time % 2, time=time, pid=7 + time % 2, totals=[time, 2 * time],
                             branches=[(0x401040, 0x401020)], registers=[0x7010, 0x7000, 0x401020],
                             copy=recording.words([0x401050, 0x9010] * 3) * bool(extra & perf_data.STACK_USER),
                             kernel=[2**63 + 5] * (time % 2))
        yield recording.to_bytes()
    several_chunks = Recording("cycles", "instructions", fields=USUAL | perf_data.READ)
    for time in range(1, 70):
        several_chunks.sample("main;scan", time=time, cpu=time % 3, totals=[time, 2 * time])
    yield several_chunks.to_bytes()
    pipe = recording.writer.pipe_header()
    packed = subprocess.run(["zstd", "-c"], input=b"".join(recording.records), capture_output=True, check=True).stdout
    yield pipe + b"".join(recording.records)
    yield pipe + recording.writer.record(perf_data.COMPRESSED, packed)
    for is_piped in False, True:
        yield tracing_data.recorded([tracing_data.hit()], tracing_data.described(), is_piped=is_piped)


def self_profile(version):
    word = "Q" if version == 9 else "I"
    strings, ids = b"MMSD" + struct.pack("<I", version), []
    metadata = {"start_time": 1, "process_id": 2, "cmd": "rustc --crate-name a ",
                "counter": {"name": "wall-time", "units": [["ns", 1]]}}
    for text in (b"Query", b"typeck\x1emain", b"ArtifactSize", b"QueryCacheHit", json.dumps(metadata).encode(),
                 b"x\xfe" + struct.pack("<" + word, 5)):
        ids.append(100000003 + len(strings))
        strings += text + b"\xff"
    index = struct.pack(f"<4sI4{word}", b"MMSI", version, 100000001, ids[4] - 100000003, 5, ids[1] - 100000003)
    events = struct.pack("<4sI", b"MMES", version) + b"".join(
        struct.pack(f"<2{word}4I", ids[kind], label, 1, start, end, high) for kind, label, start, end, high in [
            (0, 5, 10, 20, 0), (0, ids[5], 0, 50, 0), (2, 5, 7, 2**32 - 2, 0xffff), (3, 5, 9, 2**32 - 1, 0xffff)])
    return b"MMPD" + struct.pack("<I", version) + b"".join(
        struct.pack("<BI", tag, len(page)) + page for tag, page in enumerate((events, strings, index)))


def jitdump():
    def record(kind, time, body):
        return struct.pack("<IIQ", kind, 16 + len(body), time) + body

    return (struct.pack("<6IQQ", 0x4a695444, 1, 40, 62, 0, 1, 1, 0)
            + record(0, 5, struct.pack("<II4Q", 1, 1, 0x1000, 0x1000, 4, 1) + b"f\0code")
            + record(0, 9, struct.pack("<II4Q", 1, 1, 0x1002, 0x1002, 4, 2) + b"g\0code")
            + record(1, 12, struct.pack("<II5Q", 1, 1, 0x2000, 0x1002, 0x2000, 4, 2)) + record(3, 20, b""))


SMALL = b"int g(int); static int _Z1hi(int x) { return g(x) * g(x + 1); } int f(int x) { return _Z1hi(x) + 1; }"


def binaries(symfs):
    """Small libraries with a PLT, unwind tables and inlined calls."""
    for debug in ("-gdwarf-4", "-gdwarf-5", "-gz"):
        subprocess.run(["cc", "-xc", "-", "-O2", "-g", debug, "-shared", "-fPIC", "-nostdlib", "-o", symfs / "small",
                        "-Wl,-z,noseparate-code,-z,norelro,--eh-frame-hdr"], input=SMALL, check=True)
        yield (symfs / "small").read_bytes()
    for minor in (2, 16, 26):
        subprocess.run(["cc", ROOT / "tests/workloads/go_table.S", f"-DMINOR={minor}", "-s", "-shared", "-nostdlib",
                        "-o", symfs / "small", "-Wl,-z,noseparate-code,-z,norelro"], check=True)
        yield (symfs / "small").read_bytes()


def packages(symfs):
    """The split DWARF of the library "split", which has a unit of each version."""
    for version in "45":
        subprocess.run(["clang", "-xc", "-", "-O2", f"-gdwarf-{version}", "-gsplit-dwarf", f"-Df=f{version}", "-fPIC",
                        "-c", "-o", f"{version}.o"], input=SMALL, cwd=symfs, check=True)
        subprocess.run(["llvm-dwp", f"{version}.dwo", "-o", "package"], cwd=symfs, check=True)
        (symfs / f"{version}.dwo").unlink()
        yield (symfs / "package").read_bytes()
    subprocess.run(["cc", "-shared", "-nostdlib", "4.o", "5.o", "-o", "split"], cwd=symfs, check=True)


def traces(symfs):
    names = ("threads", "cyc", "overflow", "timeless", "snapshots_joined", "in_samples", "transactions")
    contents = [traced.case(name)[1].read_bytes() for name in names]
    shutil.copytree(traced.folder(), symfs / traced.folder().relative_to("/"), dirs_exist_ok=True)
    return contents


def memory_samples(symfs):
    """The contents of a file of PEBS samples, and of two with SPE traces."""
    program, file = symfs / symfs.relative_to("/") / "sharing", symfs / "made"
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-O1", "-g", ROOT / "tests/workloads/sharing.c", "-o", symfs / "sharing"], check=True)
    shutil.copy(symfs / "sharing", program)
    accesses = memory_data.Accesses(symfs / "sharing")
    at, pid = accesses.at, memory_data.PID
    accesses.map("[heap]", 0x9000, 0x1000)
    for thread, address in enumerate([at["queue"], at["queue"] + 8, at["table"], 0x9010, 2**63]):
        accesses.add("main;scan", address, memory_data.CONTENDED_LOAD, 90, thread)
        accesses.add("count", address, memory_data.PLAIN_STORE, thread=thread)
    yield accesses.save(file).read_bytes()
    for context in pid, None:
        trace = b"".join(memory_data.spe_record(at["scan"], at["queue"] + step, step, 9, step, context, step % 3 == 0)
                         for step in range(1, 30))
        yield memory_data.spe_file(file, symfs / "sharing", [trace, trace[:99]], [(0, 5, pid + 1)]).read_bytes()


def make(folder):
    symfs = folder.parent / "symfs"
    symfs.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-O1", "-no-pie", "-g", ROOT / "tests/workloads/truth.c", "-o", symfs / "truth"], check=True)
    perf = list(recordings("/truth"))
    pprof = run("report", "-", "--format", "pprof", input=perf[2]).stdout
    pebs, *spe = memory_samples(symfs.absolute())
    seeds = {
        "perf_data": perf,
        "memory": [pebs],
        "spe": spe,
        "trace": traces(symfs) if platform.machine() == "x86_64" else perf[:1],
        "text": [TEXT, TEXT.replace("\n", "\r\n"), TEXT * 20, *TRACERS],
        "folded": ["# a title 1\napp;main;scan_[k] 3 1.5\napp;a b 2;c_[i] 1e3 0\n", "a;b 1\r\na 2"],
        "pprof": [subprocess.run(["gzip", "-d"], input=pprof, capture_output=True, check=True).stdout, pprof],
        "self_profile": [self_profile(8), self_profile(9)],
        "formula": ["x=max(a, -b) % 3 if #smt_on & has_event(a) else d_ratio(cycles, 1e3 * ipc)",
                    r"y=cpu_core@branches@ / source_count(b) ^ strcmp_cpuid_str(Genuine\-6) >= .5"],
        "events": ["{cycles:upp,msr/tsc,name='a b'/,r1a8}:S,mem:0x1000/8:rw", "L1-dcache-load-misses:k,sched:sched_*",
                   "software/config=0x2,period=7,call-graph=dwarf/u,cpu-clock/freq=9/,duration_time"],
        "metric_file": [json.dumps([METRIC, {"MetricName": "n", "MetricExpr": "b + A.B", "Unit": "cpu_core"}, EVENT]),
                        json.dumps({"Header": {}, "Metrics": [INTEL]}), json.dumps({"Header": {}, "Events": [EVENT]}),
                        json.dumps([{"EventName": "e", "Encoding": "cpu/event=0xad,period=3/", "Unit": "cpu"}])],
        "jitdump": [jitdump()],
        "machine_code": [bytes.fromhex("554889e5534883e4c0ffd648ffcf75f9488b5df8c9c3cccc"),  # x86-64, then arm64
                         bytes.fromhex("fd7bbea9fd030091f30b00f920003fd6f30b40f9fd7bc2a8c0035fd6")],
        "gate": ["cycles>+5%", " ipc < -0.25 in a::b<int> ", "cpu/event=1/>1e3"],
        "binary": binaries(symfs),
        "package": packages(symfs),
        "mangled": ["_D3app__T4sortVAyaa1_3cTHiPFNbkZbVde8P1VS1aS2i1A1N2ZQBuMxFDxFZvZv", "camlA__$2b_1",
                    "La/b;f([ILc;)V", "_ada_a__b__2Xn__Oadd.1", "_ZN1a1bEJiv"],
        "symbol_list": ["1000 20 JS:*f a.js:1\n0x1010 0x8 g\n",
                        "ffffffff81000000 T _text\nffffffffc0000000 t _RNvC1a1f\t[m]\n"],
    }
    for target, contents in seeds.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(contents):
            (folder / target / str(number)).write_bytes(content.encode() if isinstance(content, str) else content)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
