"""inject, read back by perf, and the branch view."""

import collections
import re
import shutil
import struct
import subprocess

import pytest
from harness import SHARED, STACKMETER, needs_perf, needs_shared, report, rows, run
from perf_data import compress, unfinish
from traced import (branchy, case, decoded_branches, needs_x86, of_event, perf, script, stacks, true_branches,
                    true_stacks)

BRANCH_STACK_FEATURE, AUXTRACE_FEATURE = 1 << 15, 1 << 18


def inject(tmp_path, name, *options):
    run("inject", *options, case(name)[1], "-o", tmp_path / "out.data")
    return tmp_path / "out.data"


def perf_branch_stacks(path):
    return [[(int(a, 16), int(b, 16), flags) for a, b, flags in re.findall(r"0x(\w+)/0x(\w+)/(./././)", line)]
            for line in perf("script", "-i", path, "-G", "-F", "ip,brstack").splitlines()]


@needs_x86
@needs_perf
@pytest.mark.parametrize("name", ["threads", "kernel", "in_samples", "lost", "transactions"])
def test_perf_reads_the_stacks_without_the_trace(tmp_path, name):
    machine, path = case(name)[0], inject(tmp_path, name, "--itrace=L16G16")
    features, = struct.unpack_from("Q", path.read_bytes(), 72)
    assert features & BRANCH_STACK_FEATURE and not features & AUXTRACE_FEATURE
    assert b"\x02\x82" * 8 not in path.read_bytes()
    assert perf_branch_stacks(path) == [
        [(b.source, b.target, f"-/{'-X'[b.in_transaction]}/{'-A'[b.aborted]}/") for b in s.branches]
        for s in machine.samples]
    chains = perf("script", "-i", path, "-F", "ip").strip().split("\n\n")
    # perf prints user frames as offsets in their file.
    assert [[int(a, 16) & 0xFFFFF for a in chain.split()] for chain in chains] == [
        [address & 0xFFFFF for address in [s.ip, *s.callers]] for s in machine.samples]
    assert stacks(path) == true_stacks(machine)
    assert "Source Symbol" in perf("report", "-i", path, "--stdio")


@needs_x86
@needs_perf
def test_the_recipe_for_autofdo(tmp_path):
    path = inject(tmp_path, "basic", "--itrace=i100ile", "--strip", "--mispred-all")
    expected = of_event(script(case("basic")[1], "i100il")[0], "instructions")
    assert perf_branch_stacks(path) == [[(*pair, "M/-/-/") for pair in s["pairs"]] for s in expected]
    assert len(expected) == len(case("basic")[0].threads[0].executed) // 100


@needs_x86
def test_branches_join_the_recorded_samples_through_a_pipe(tmp_path):
    machine, path = case("threads")
    (tmp_path / "out.data").write_bytes(subprocess.run([STACKMETER, "inject", "--itrace=b", "-i", "-", "-o", "-"],
                                                       input=path.read_bytes(), capture_output=True, check=True).stdout)
    samples = script(tmp_path / "out.data", "")[0]
    assert decoded_branches(samples) == true_branches(machine)
    assert len(of_event(samples, "branch-misses")) == len(machine.samples)


@needs_x86
def test_a_killed_recorders_compressed_trace_is_injected(tmp_path):
    machine, path = case("basic")
    killed = shutil.copy(path, tmp_path / "killed.data")
    compress(killed)
    unfinish(killed)
    run("inject", "--itrace=L16G16", killed, "-o", tmp_path / "out.data")
    assert stacks(tmp_path / "out.data") == true_stacks(machine)


@needs_x86
def test_a_failed_injection_writes_nothing(tmp_path):
    plain = inject(tmp_path, "basic")
    assert "no Intel PT trace" in run("inject", plain, "-o", tmp_path / "again.data", status=2).stderr
    assert "adds nothing" in run("inject", "--itrace=e", case("basic")[1], "-o", tmp_path / "again.data",
                                 status=2).stderr
    assert "-o FILE" in run("inject", case("basic")[1], status=2).stderr
    assert [entry.name for entry in tmp_path.iterdir()] == ["out.data"]


def pair_names(pairs):
    return collections.Counter(";".join(branchy().function(end) if end else "[unknown]" for end in pair[:2])
                               for pair in pairs)


def counts(document, event):
    return {name: n for name, row in rows(document).items() if (n := row["self"]["events"][event])}


@needs_x86
def test_the_branch_view_of_a_trace_has_shares_and_no_mispredicts():
    machine, path = case("threads")
    sampled = report(path, "--itrace=L16e")
    assert counts(sampled, "branches") == pair_names(b for s in machine.samples for b in s.branches)
    assert [event["name"] for event in sampled["events"]] == ["branches"] and not sampled["metrics"]
    assert any("Mispredict rates are unknown" in warning for warning in sampled["warnings"])
    assert counts(report(path, "--by", "branch", "--itrace=b"), "branches") == pair_names(
        b for thread in machine.threads for b in thread.branches)


@needs_x86
def test_the_branch_view_says_how_to_get_branches():
    assert "--itrace=L" in run("report", "--by", "branch", "--itrace=G", case("basic")[1], status=2).stderr
    assert "record with -b" in run("report", "--by", "branch", "--no-itrace", case("basic")[1], status=2).stderr


@needs_shared
@needs_perf
@pytest.mark.parametrize("name", ["branch-4.14.data", "branch-stack-hw-index.data", "raw-callgraph-branch-3.4.data"])
def test_the_branch_view_of_real_lbr_has_perfs_counts(name):
    (path,) = (SHARED / "corpus").rglob(name)
    entries = [entry for stack in perf_branch_stacks(path) for entry in stack if entry[0] or entry[1]]
    mispredicted = sum(flags[0] == "M" for _, _, flags in entries)
    document = report(path, "--by", "branch")
    assert {event["name"]: event["total"] for event in document["events"]} == {"branches": len(entries),
                                                                               "mispredicts": mispredicted}
    assert {metric["name"]: metric["value"] for metric in document["metrics"]} == {
        "mispredict_rate": pytest.approx(mispredicted / len(entries))}
    assert all(len(row["frames"]) == 2 for row in document["rows"])
