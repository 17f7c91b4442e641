"""Recording Intel PT from a stand-in kernel that serves generated traces. perf and we must both decode the result."""

import json
import os
import struct

import perf_data
import pytest
import standin
from harness import needs_perf, rows, run
from traced import (Machine, decoded_branches, kernel, needs_x86, perf_branches, script, stacks, threads, true_branches,
                    true_stacks)
from ptgen import container
from ptgen.program import KERNEL_BASE

pytestmark = needs_x86

FORMAT = {"pt": "config:0", "cyc": "config:1", "mtc": "config:9", "tsc": "config:10", "noretcomp": "config:11",
          "branch": "config:13", "mtc_period": "config:14-17", "cyc_thresh": "config:19-22",
          "psb_period": "config:24-27"}
SKYLAKE = {"mtc": 1, "mtc_periods": "249", "psb_cyc": 1, "psb_periods": "3f", "cycle_thresholds": "3fff"}
UNTIL_TRACED = 'until [ -e "$STANDIN/traced" ]; do sleep 0.02; done'
EVENTS = ["-e", "intel_pt//u", "-e", "branch-misses:u", "-c", "211"]


def cpu(folder, caps=None):
    host = standin.intel(folder, 0x9E)
    host.pmu("intel_pt", container.PMU, FORMAT, caps=SKYLAKE if caps is None else caps, tsc_art_ratio="200:2",
             max_nonturbo_ratio=24)
    host.any_event = True
    return host


def serving(folder, machine):
    """A CPU on which `machine` runs. Its ticks are nanoseconds."""
    host = cpu(folder)
    (folder / "trace").write_bytes(machine.traces[0].data)
    host.trace(folder / "trace", machine.sampled_at)
    for tsc, kind, content in machine.kernel_records():
        misc, = struct.unpack_from("H", content, 4)
        body = content[8:]
        if kind == perf_data.SAMPLE:
            host.sample(tsc, struct.unpack_from("Q", body, 8), {standin.BRANCH_MISSES: 211})
        elif kind not in (perf_data.AUX, perf_data.EXIT):
            words = list(struct.unpack(f"{len(body) // 8}Q", body))[:-4]  # without the sample id
            if kind in (perf_data.COMM, perf_data.MMAP2, perf_data.ITRACE_START):
                words[0] = "thread"
            host.record(kind, words, misc, tsc)
    return host


def record(host, *options, command=UNTIL_TRACED, status=0):
    path = host.folder.parent / "perf.data"
    return path, run("record", "-o", path, *options, "--", "sh", "-c", command, env=host.env(), status=status).stderr


def only(by_thread):
    (branches,) = by_thread.values()
    return branches


def without_ids(samples):
    return [sample[1:] for sample in samples]


@needs_perf
@pytest.mark.parametrize("options", [[], ["--mmap-pages", ",1"], ["-z"]])
def test_a_full_trace_is_kept_whole(tmp_path, options):
    machine = Machine(threads(1), repeat=10, slice=7001)
    assert len(machine.traces[0].data) > 2 * 4096
    path, notes = record(serving(tmp_path, machine), *EVENTS, *options)
    assert "warning" not in notes
    assert only(decoded_branches(script(path, "b")[0])) == only(true_branches(machine))
    assert without_ids(stacks(path)) == without_ids(true_stacks(machine))
    # The stand-in, unlike a CPU, stops a full area inside a packet, which perf cannot read.
    assert options or only(perf_branches(path)) == only(true_branches(machine))


@needs_perf
def test_samples_hold_the_newest_trace(tmp_path):
    machine = Machine(threads(1), aux_sample=512, psb=128)
    host = serving(tmp_path, machine)
    path, _ = record(host, *EVENTS, "--aux-sample=512")
    assert without_ids(stacks(path)) == without_ids(true_stacks(machine))
    theirs = only(perf_branches(path))
    assert len(theirs) > 700 and theirs == only(true_branches(machine))[:len(theirs)]
    assert host.groups() == [[(container.PMU, 0xE601), standin.BRANCH_MISSES]]


@needs_perf
@pytest.mark.parametrize("options,command,most", [
    (["-Se", "--mmap-pages", ",1"], UNTIL_TRACED, 4096),
    (["--snapshot=e2000"], UNTIL_TRACED, 2000),
    (["-S"], f"{UNTIL_TRACED}; kill -USR2 $PPID; kill -USR2 $PPID", 1 << 20)])
def test_a_snapshot_holds_the_end_of_the_trace(tmp_path, options, command, most):
    machine = Machine(threads(1), repeat=6, psb=256)
    path, notes = record(serving(tmp_path, machine), "-e", "intel_pt//u", *options, command=command)
    got, truth = only(decoded_branches(script(path, "b")[0])), only(true_branches(machine))
    share = min(most / len(machine.traces[0].data), 1)
    assert got == truth[-len(got):] and 0.8 * share < len(got) / len(truth) < 1.1 * share
    assert only(perf_branches(path)) == got and "warning" not in notes


def test_run_reports_paths_and_instructions_from_the_trace(tmp_path):
    machine = Machine(threads(1))
    result = run("run", "--format", "json", *EVENTS, "--", "sh", "-c", UNTIL_TRACED,
                 env=serving(tmp_path, machine).env())
    document = json.loads(result.stdout)
    assert {event["name"]: event["samples"] for event in document["events"]} == {
        "branch-misses:u": len(machine.samples), "instructions": len(machine.threads[0].executed)}
    assert "branchy;_start;run;pick;collatz" in rows(document)


def test_taking_no_snapshot_is_pointed_out(tmp_path):
    assert "SIGUSR2" in record(cpu(tmp_path), "-e", "intel_pt//u", "-S", command="true")[1]


def with_kernel(host, folder):
    container.write_kcore_dir(folder / "proc", kernel())
    for name in ("kcore", "kallsyms", "modules"):
        host.file(f"/proc/{name}", "")
        (host.folder / "root/proc" / name).write_bytes((folder / "proc" / name).read_bytes())
    return host


@needs_perf
def test_kcore_makes_a_directory_that_decodes_the_kernel_and_its_patches(tmp_path):
    machine = Machine(threads(1), kernel=kernel(), patched=kernel("-DPATCHED"), period=10**9)
    host = with_kernel(serving(tmp_path, machine), tmp_path)
    for _ in range(3):
        path, _ = record(host, "-e", "intel_pt//", "--kcore")
        os.unlink(host.folder / "traced")
    assert sorted(entry.name for entry in tmp_path.glob("*perf.data*")) == ["perf.data", "perf.data.old"]
    assert not list(tmp_path.glob(".stackmeter*")) and path.stat().st_mode & 0o77 == 0
    truth = only(true_branches(machine))
    assert any(source >= KERNEL_BASE for source, _ in truth)
    assert only(decoded_branches(script(path, "b")[0])) == truth == only(perf_branches(path))
    assert sorted(call.cpu for call in host.opens() if call.pid == -1) == [0, 1]


def test_kcore_leaves_other_directories_alone_and_explains_hidden_addresses(tmp_path):
    host = with_kernel(cpu(tmp_path), tmp_path)
    (tmp_path / "perf.data").mkdir()
    assert "cannot take the place" in record(host, "-e", "intel_pt//", "--kcore", command="true", status=2)[1]
    (tmp_path / "perf.data").rmdir()
    host.file("/proc/kallsyms", "0000000000000000 T _text")
    assert "needs root" in record(host, "-e", "intel_pt//", "--kcore", command="true", status=2)[1]
    assert not list(tmp_path.glob(".stackmeter*")) and not (tmp_path / "perf.data").exists()


# The first is the config that perf's manual gives as its default.
@pytest.mark.parametrize("event,caps,config", [
    ("intel_pt//u", SKYLAKE, 0x300E601),
    ("intel_pt/cyc,cyc_thresh=2,mtc_period=9,noretcomp/u", SKYLAKE, 0x3126E03),
    ("intel_pt/tsc=0,mtc=0,psb_period=0,branch=0/u", SKYLAKE, 0x1),
    ("intel_pt//u", {}, 0x2401)])
def test_terms_and_defaults(tmp_path, event, caps, config):
    host = cpu(tmp_path, caps)
    record(host, "-e", event, "-e", "cycles:u", command="true")
    assert host.groups() == [[(container.PMU, config)], [standin.CYCLES]]
    assert not any("use_clockid" in call.flags or call.sample_type & 0x20 for call in host.opens())
    assert any("context_switch" in call.flags for call in host.opens())


def test_a_fixed_period_avoids_large_pebs(tmp_path):
    host = serving(tmp_path, Machine(threads(1)))
    host.file("/sys/bus/event_source/devices/cpu/caps/pmu_name", "icelake")
    path, _ = record(host, *EVENTS)
    assert any(call.precise for call in host.opens()) and "PEBS" not in script(path, "L")[1]


@pytest.mark.parametrize("options,message", [
    (["-e", "intel_pt/mtc_period=4/u"], "cannot do mtc_period=4; it takes 0, 3, 6, 9"),
    (["-e", "intel_pt//u", "-e", "intel_pt/cyc/k"], "one trace"),
    (["-e", "intel_pt//u", "--aux-sample"], "needs an event to sample"),
    (["-e", "intel_pt//u,cycles", "--aux-sample=64K"], "at most 61440"),
    (["-e", "intel_pt//u,cycles", "--aux-sample", "-S"], "not both"),
    (["-e", "cycles", "-S"], "needs a processor trace"),
    (["-e", "cycles", "--aux-sample"], "needs a processor trace")])
def test_what_cannot_work_is_refused(tmp_path, options, message):
    assert message in record(cpu(tmp_path), *options, command="true", status=2)[1]


def test_small_limits_shrink_the_buffer_and_kernel_traces_want_kcore(tmp_path):
    host = cpu(tmp_path)
    host.lockable = 600 << 10
    notes = record(host, "-e", "intel_pt//", command="true")[1]
    assert "512 KiB for each CPU's trace" in notes and "--kcore" in notes


@pytest.mark.parametrize("flag, message", [(1, "lost to full buffers 1 times"), (4, "gaps in the trace 1 times")])
def test_a_truncated_or_partial_trace_is_pointed_out(tmp_path, flag, message):
    host = cpu(tmp_path)
    host.record(perf_data.AUX, [0, 0, flag])
    assert message in record(host, "-e", "intel_pt//u", command="true")[1]


def test_a_pinned_event_can_join_the_trace(tmp_path):
    host = cpu(tmp_path)
    record(host, "-e", "intel_pt//u,cycles:uD", "--aux-sample", command="true")
    assert host.groups() == [[(container.PMU, 0xE601), standin.CYCLES]]
