"""Call paths from copied stacks and from branch records."""

import json
import platform
import re
import shutil
import subprocess
from collections import Counter

import perf_data
import pytest
from harness import BUILD, SHARED, compiled, needs_perf, needs_shared, report, run
from perf_data import USUAL, Recording

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the workload holds x86-64 code")
BARE = ("-O2", "-fomit-frame-pointer", "-fno-builtin", "-fno-ipa-cp", "-fno-ipa-sra")


def record(folder, *command, size=16384, rate=2000):
    subprocess.run(["perf", "record", "-q", "-N", "-e", "cpu-clock:u", "-F", str(rate), "-m", "32M", "--call-graph",
                    f"dwarf,{size}", "-o", folder / "perf.data", "--", *command], check=True, cwd=folder,
                   stdout=subprocess.DEVNULL)
    return folder / "perf.data"


def shares(path, *options):
    lines = run("report", path, "--format", "folded", "--no-inline", *options).stdout.splitlines()
    values = {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in lines}
    return {stack: value / sum(values.values()) for stack, value in values.items()}


def share_matching(path, pattern, *options):
    return sum(share for stack, share in shares(path, *options).items() if re.search(pattern, stack))


@needs_perf
@on_x86
@pytest.mark.parametrize("what, flags, ending", [
    ("signal", (), r"main;interrupted;.*;handler;spin$"), ("vdso", (), r"main;ask_time(;.*)?$"),
    ("plt", (), r"main;through_plt(;.*)?$"), ("aligned", (), r"main;aligned;spin$"),
    ("generated", (), r"main;generated;\[perf-\d+\.map\];spin$"),
    ("aligned", ("-fno-asynchronous-unwind-tables",), r"main;aligned;spin$"),
    *[("plt", ("-fno-asynchronous-unwind-tables", "-g", f"-Wl,--compress-debug-sections={kind}"),
       r"main;through_plt(;.*)?$") for kind in ("zlib", "zlib-gnu", "zstd")]])
def test_hard_frames_unwind_to_the_start(what, flags, ending, tmp_path):
    path = record(tmp_path, compiled("unwinding.c", *BARE, *flags), what)
    assert share_matching(path, r"^unwinding;_start;.*" + ending) > 0.85


@needs_perf
@on_x86
def test_a_cut_stack_does_not_pose_as_a_root(tmp_path):
    path = record(tmp_path, compiled("unwinding.c", *BARE), "deep", size=4096)
    assert share_matching(path, r"^unwinding;\[truncated\];(deep;)+spin$") > 0.85
    assert any("stacks were cut short" in text and "dwarf,65528" in text for text in report(path)["warnings"])


@needs_perf
@on_x86
def test_a_zero_frame_pointer_below_live_callers_is_no_root(tmp_path):
    path = record(tmp_path, compiled("unwinding.c", *BARE), "bare")
    assert share_matching(path, r"^unwinding;\[truncated\];\[perf-\d+\.map\]$") > 0.85


def test_a_larger_copy_is_not_advised_when_the_kernel_had_no_stack(tmp_path):
    recording = Recording("cycles", fields=USUAL | perf_data.REGS_USER | perf_data.STACK_USER, registers=3 << 7)
    address = recording.address("execve")
    recording.sample([address], registers=[0x7000, address], copy=bytes(64))
    recording.records[-1] = recording.records[-1][:-8] + bytes(8)  # none of the copy is valid
    cuts = [text for text in report(recording.save(tmp_path / "perf.data"))["warnings"] if "cut short" in text]
    assert len(cuts) == 1 and "no stack to copy" in cuts[0]


@pytest.mark.parametrize("size, asked, whole, advice", [
    (64, 64, 9, "dwarf,65528"), (65000, 65528, 9, "deeper than the largest"), (64, 65528, 9, "no size helps"),
    (64, 8192, 9, "no size helps"), (64, 64, 200, "")])
def test_advice_on_cut_stacks_fits_their_number_and_the_copys_size(size, asked, whole, advice, tmp_path):
    recording = Recording("cycles", fields=USUAL | perf_data.REGS_USER | perf_data.STACK_USER, registers=7 << 6,
                          copy_size=asked)
    recording.map("//anon", 0x1000, 0x1000)
    for frame_pointer in [0x7000 + size, *[0] * whole]:
        recording.sample([0x1010], registers=[frame_pointer, 0x7000, 0x1010], copy=bytes(size))
    path = recording.save(tmp_path / "perf.data")
    cuts = [text for text in report(path)["warnings"] if "cut short" in text]
    assert [text.startswith("1 of 10 ") and advice in text for text in cuts] == [True] * bool(advice)
    assert share_matching(path, "truncated") == 1 / (1 + whole)


@pytest.fixture(scope="module", params=["python", "clang", "rustc"])
def real_program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    (folder / "a.cc").write_text("#include <vector>\nint f(std::vector<int> &v) { v.resize(9); return v[3]; }")
    (folder / "a.rs").write_text('fn main() { println!("{:?}", vec![1].iter().map(|x| x + 1).collect::<Vec<_>>()); }')
    script = "import json\nfor i in range(60000): json.loads(json.dumps([i, {}]))"
    command = {"python": ["/usr/bin/python3", "-c", script], "clang": ["clang++", "-O2", "-c", "a.cc"],
               "rustc": ["rustc", "-O", "--emit=obj", "a.rs"]}[request.param]
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    if request.param == "rustc":  # perf misplaces libc's unwind tables after an exec, such as that of rustup's proxy
        command[0] = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip() + "/bin/rustc"
    return record(folder, *command, size=32768, rate=8000)


@needs_perf
def test_real_stacks_equal_perfs(real_program):
    """perf prints callers less one, relative to their file, so page offsets are compared."""
    text = subprocess.run(["perf", "script", "-i", real_program, "--no-inline", "--ns", "--max-stack", "4096", "-F",
                           "time,ip"], capture_output=True, text=True, check=True).stdout
    theirs = {int(block.split()[0].rstrip(":").replace(".", "")): [int(word, 16) for word in block.split()[1:]]
              for block in text.strip().split("\n\n")}
    outcomes = Counter()
    for line in run("script", real_program, "--no-inline", "--format", "jsonl").stdout.splitlines():
        sample = json.loads(line)
        ours = [(int(address, 16) - bool(i)) % 4096 for i, address in enumerate(sample["callchain"])]
        witness = [address % 4096 for address in theirs[sample["time"]] if address != 2**64 - 1]
        outcomes["equal" if ours == witness else "deeper" if ours[:len(witness)] == witness else "other"] += 1
    print(outcomes)
    assert outcomes["other"] <= 0.01 * outcomes.total() and outcomes["equal"] >= 0.9 * outcomes.total() > 50


@needs_perf
@on_x86
@pytest.mark.parametrize("what", ["signal", "plt", "aligned", "vdso"])
def test_the_rule_cache_agrees_with_libdwfl(what, tmp_path):
    path = record(tmp_path, compiled("unwinding.c", *BARE), what)
    stacks, equal, frames = map(int, subprocess.check_output([BUILD / "tests" / "dwfl_stacks", path]).split())
    assert stacks > 10 and equal >= 0.97 * stacks and frames > 4 * stacks


@needs_shared
@pytest.mark.parametrize("name, expected", [("group-dwarf", (12.5, 25.0, 62.5)), ("clock-dwarf", (10.4, 26.6, 62.3)),
                                            ("separate-fp", (12.3, 25.0, 62.0)), ("clock-fp", (13.9, 22.4, 63.0))])
def test_arm64_recordings_give_their_known_splits(name, expected, tmp_path):
    recordings = SHARED / "pmu-vm" / "recordings"
    (tmp_path / "tmp").mkdir()
    shutil.copy(recordings / "ratio", tmp_path / "tmp")
    options = ("--symfs", tmp_path, "--show", "instructions")
    got = [100 * share_matching(recordings / f"{name}.data.zst", f";{path}$", *options)
           for path in ("main;one", "main;outer;two", "main;outer;five")]
    assert got == pytest.approx(expected, abs=0.06)


ARM64 = """
    .globl _start
    .type _start, %function
_start: .cfi_startproc; .cfi_undefined x30; bl signer; nop; .cfi_endproc; .size _start, .-_start
    .type signer, %function
signer: .cfi_startproc; hint 25; .cfi_negate_ra_state; stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16
    .cfi_offset x29, -16; .cfi_offset x30, -8; bl leaf; nop; .cfi_endproc; .size signer, .-signer
    .type leaf, %function
leaf: .cfi_startproc; nop; ret; .cfi_endproc; .size leaf, .-leaf
"""


@pytest.mark.skipif(not shutil.which("aarch64-linux-gnu-gcc"), reason="needs the arm64 cross compiler")
def test_signed_return_addresses_and_a_leaf_with_no_frame(tmp_path):
    (tmp_path / "a.s").write_text(ARM64)
    subprocess.run(["aarch64-linux-gnu-gcc", "-nostdlib", "-static", "-Wl,-Ttext=0x401000", "a.s", "-o", "a"],
                   check=True, cwd=tmp_path)
    start, in_signer, leaf, signature = 0x401004, 0x401014, 0x401018, 0x2d << 48
    copied = Recording("cycles", arch="aarch64", fields=USUAL | perf_data.REGS_USER | perf_data.STACK_USER,
                       registers=0xf << 29)
    copied.sample([leaf], registers=[0, in_signer, 0x7000, leaf], copy=copied.words([0, start | signature]))
    walked = Recording("cycles", arch="aarch64", fields=USUAL | perf_data.REGS_USER, registers=1 << 30)
    walked.sample([leaf, start], registers=[in_signer])
    for recording in (copied, walked):
        recording.map(tmp_path / "a", 0x400000, 0x2000)
        assert shares(recording.save(tmp_path / "perf.data")) == {":7;_start;signer;leaf": 1}


@needs_perf
def test_branch_record_call_stacks_become_paths(tmp_path):
    user_call_stack = 1 | 1 << 11
    recording = Recording("cycles", fields=USUAL | perf_data.BRANCH_STACK, branch_type=user_call_stack)
    recording.name("app")
    main, outer, inner = (recording.address(name) for name in ("main", "outer", "inner"))
    recording.sample([inner + 8], branches=[(outer + 4, inner), (main + 4, outer)])
    path = recording.save(tmp_path / "perf.data")
    assert shares(path) == {"app;[main];[outer];[inner]": 1}
    theirs = subprocess.check_output(["perf", "script", "-i", path, "-F", "ip,dso"], text=True)
    assert re.findall(r"/absent/(\w+)", theirs) == ["inner", "outer", "main"]
