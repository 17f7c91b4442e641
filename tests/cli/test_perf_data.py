"""Reading perf.data: processes over time, counter groups, containers and damage."""

import gzip
import json
import random
import subprocess

import perf_data
import pytest
from harness import SHARED, needs_perf, needs_shared, report, rows, run
from perf_data import READ, USUAL, Recording

CORPUS = SHARED / "corpus" / "perf-data"


def folded(path, *options):
    lines = run("report", path, "--format", "folded", *options).stdout.splitlines()
    return {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in lines}


def busy(seed, samples=40000):
    """A group that threads inherit, over several chunks. Returns the recording and each stack's true sums."""
    chance = random.Random(seed)
    recording = Recording("cycles", "instructions", fields=USUAL | READ, flags=[perf_data.INHERIT])
    recording.name("app")
    recording.fork(7, 7, 1, tid=8)
    totals, truth = {}, {}
    for time in range(1, samples):
        stack = ";".join(chance.choices("abcd", k=chance.randint(1, 5)))
        tid, cpu = chance.choice([7, 8]), chance.randrange(3)
        deltas = (chance.randint(1, 99), chance.randint(0, 3))
        totals[tid, cpu] = [a + b for a, b in zip(totals.get((tid, cpu), (0, 0)), deltas)]
        truth[stack] = [a + b for a, b in zip(truth.get(stack, (0, 0)), deltas)]
        recording.sample(stack, time=time * 1000, tid=tid, cpu=cpu, totals=totals[tid, cpu])
    return recording, truth


def test_deltas_follow_each_counter_whatever_the_thread_count(tmp_path):
    recording, truth = busy(1)
    path = recording.save(tmp_path / "perf.data")
    documents = [report(path, "--jobs", jobs) for jobs in (1, 2, 5)]
    assert documents[0] == documents[1] == documents[2]
    got = {";".join(frame[1:-1] for frame in row["frames"][1:]): list(row["self"]["events"].values())
           for row in documents[0]["rows"] if row["self"]["events"]["cycles"]}
    assert got == truth


@pytest.mark.parametrize("filling", [bytes(8), bytes([9, 0, 0, 0, 2, 0, 8, 0])], ids=["zeros", "like records"])
def test_a_large_file_is_walked_from_its_middle_too(filling, tmp_path):
    recording = Recording("cycles", fields=USUAL | perf_data.STACK_USER)
    for time in range(1, 1202):
        if time % 100 == 1:
            recording.name(f"part{time // 100}", time=time)
        recording.sample("main", time=time, period=1, copy=filling * 4000)
    got = report(recording.save(tmp_path / "perf.data"), "--by", "thread", "--jobs", 2)
    assert {name: row["self"]["events"]["cycles"] for name, row in rows(got).items()} == {
        f"part{i}": 100 if i < 12 else 1 for i in range(13)}


@pytest.mark.parametrize("flags", [(), [perf_data.WRITE_BACKWARD]])
def test_overwritten_maps_are_not_blamed_on_symbols(flags, tmp_path):
    recording = Recording("cycles", flags=flags)
    recording.sample([0x1010, 0x2020])
    warnings = " ".join(report(recording.save(tmp_path / "perf.data"))["warnings"])
    assert ("--overwrite" in warnings, "unresolved frames of no known file" in warnings) == (bool(flags), not flags)


@pytest.mark.parametrize("damage", [None, 0.3, 0.8])
def test_deltas_and_losses_carry_across_the_parts_of_a_large_file(damage, tmp_path):
    recording, truth = busy(2, samples=3000)
    lost = recording.writer.record(perf_data.LOST, recording.words([100, 1]) + bytes(6000))
    recording.records = [part for number, record in enumerate(recording.records)
                         for part in ([record, lost * 40] if number % 40 == 39 else [record])]
    if damage:
        recording.records.insert(int(damage * len(recording.records)), bytes(8))
    path = recording.save(tmp_path / "perf.data")
    alone, shared = (run("report", path, "--format", "csv", "--jobs", jobs) for jobs in (1, 4))
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)
    assert ("is damaged" in shared.stderr) == bool(damage)
    if not damage:
        assert "3000 samples were lost" in shared.stderr
        assert sum(folded(path, "--jobs", 4).values()) == sum(cycles for cycles, _ in truth.values())


def test_a_thread_that_reuses_an_id_counts_from_zero(tmp_path):
    recording = Recording("cycles", fields=USUAL | READ, flags=[perf_data.INHERIT])
    for time, total in (10, 100), (20, 101):
        recording.fork(7, 7, time, tid=8)
        recording.sample("main", time=time + 1, tid=8, totals=[total])
    assert report(recording.save(tmp_path / "perf.data"))["events"][0]["total"] == 201


def test_a_ring_written_backwards_gives_the_same_deltas(tmp_path):
    recording, _ = busy(2, 300)
    forwards = folded(recording.save(tmp_path / "a.data"))
    recording.records.reverse()
    assert folded(recording.save(tmp_path / "b.data")) == forwards


def test_maps_follow_fork_exec_and_remapping_in_any_file_order(tmp_path):
    recording = Recording("cycles")
    recording.name("parent")
    recording.map("/absent/old", 0x1000, 0x3000, time=1)
    recording.fork(9, 7, time=10)
    recording.map("/absent/new", 0x2000, 0x1000, time=20)
    recording.name("child", pid=9, time=40, is_exec=True)
    recording.map("/absent/program", 0x2000, 0x1000, pid=9, time=41)
    for period, (pid, time, address) in enumerate([(7, 5, 0x2010), (7, 30, 0x2010), (7, 30, 0x3010), (9, 30, 0x2010),
                                                   (9, 50, 0x2010), (11, 50, 0x2010)]):
        recording.sample([address], pid=pid, time=time, period=10**period)
    random.Random(3).shuffle(recording.records)
    assert folded(recording.save(tmp_path / "perf.data")) == {
        "parent;[old]": 1101, "parent;[new]": 10, "child;[program]": 10000, ":11;[unknown]": 100000}


def test_random_overlapping_maps_match_a_plain_list(tmp_path):
    chance, recording, maps, truth = random.Random(4), Recording("cycles"), [], {}
    for time in range(1, 3000):
        start, size = chance.randrange(1, 400) * 256, chance.randrange(1, 30) * 256
        maps.append((start, start + size, f"m{time}"))
        recording.map(f"/absent/m{time}", start, size, time=2 * time)
        address = chance.randrange(1, 430 * 256)
        name = next((name for low, high, name in reversed(maps) if low <= address < high), "unknown")
        truth[f":7;[{name}]"] = truth.get(f":7;[{name}]", 0) + 1
        recording.sample([address], time=2 * time + 1, period=1)
    assert folded(recording.save(tmp_path / "perf.data")) == truth


def small(**options):
    recording = Recording("cycles", "instructions", **options)
    recording.name("app")
    for time in range(1, 30):
        recording.sample("main;scan", event=time % 2, period=time, time=time)
    return recording


def test_the_other_byte_order_reads_the_same(tmp_path):
    assert report(small(order=">").save(tmp_path / "big.data")) == report(small().save(tmp_path / "little.data"))


@needs_perf
def test_perf_agrees_with_the_generator_in_both_byte_orders(tmp_path):
    for order in "<>":
        path = small(order=order).save(tmp_path / "perf.data")
        periods = subprocess.run(["perf", "script", "-i", path, "-G", "-F", "period"], capture_output=True, text=True)
        assert sum(map(int, periods.stdout.split())) == sum(event["total"] for event in report(path)["events"]) == 435


def test_standard_input_compression_and_several_files(tmp_path):
    content = small().to_bytes()
    path = small().save(tmp_path / "perf.data")
    (tmp_path / "perf.data.gz").write_bytes(gzip.compress(content))
    expected = report(path)["rows"]
    assert report("-", input=content)["rows"] == expected
    assert report("-i", tmp_path / "perf.data.gz")["rows"] == expected
    assert report(cwd=tmp_path)["rows"] == expected
    assert folded(path, path, path) == {"app;[main];[scan]": 3 * 210}


def test_a_file_cut_anywhere_gives_what_it_holds_or_names_the_cause(tmp_path):
    content, path, held = small().to_bytes(), tmp_path / "cut.data", 0
    for size in range(9, len(content), 37):
        path.write_bytes(content[:size])
        result = run("report", path, "--format", "json", status=None)
        assert result.returncode in (0, 2) and "cut.data" in result.stderr and "byte" in result.stderr, result.stderr
        if result.returncode == 0:
            samples = sum(event["samples"] for event in json.loads(result.stdout)["events"])
            assert samples >= held
            held = samples
    assert held == 29


def test_a_killed_recorders_file_is_read_to_its_end(tmp_path):
    recording = small()
    content = bytearray(recording.to_bytes())
    end = content.index(recording.records[-1]) + len(recording.records[-1])
    content[48:56] = bytes(8)
    (tmp_path / "killed.data").write_bytes(content[:end])
    document = report(tmp_path / "killed.data")
    assert [(event["name"], event["total"]) for event in document["events"]] == [("cycles", 210), ("instructions", 225)]
    assert "killed" in document["warnings"][0]


def test_damaged_records_are_counted_and_placed(tmp_path):
    recording = small()
    recording.add(perf_data.SAMPLE, recording.words([100]))
    short = recording.records[-1]
    recording.sample("main", period=1)
    recording.records.append(recording.pack("IHH", perf_data.SAMPLE, 0, 0) + b"x" * 16)
    content = recording.to_bytes()
    document = report("-", input=content)
    warnings = " ".join(document["warnings"])
    assert document["events"][0]["total"] == 211
    assert f"The first is at byte {content.index(short)}" in warnings
    assert f"byte {content.index(recording.records[-1])} is damaged" in warnings


def test_a_multiplexed_group_is_scaled_but_a_migrating_one_is_not(tmp_path):
    def events(cpus):
        recording = Recording("cycles", "instructions", fields=USUAL | READ)
        for step in range(1, 200):
            for cpu in cpus:
                recording.sample("main", time=step, cpu=cpu, totals=[step * 10, step * 5], times=(step * 20, step * 10))
        return report(recording.save(tmp_path / "perf.data"))

    shared = events([0])
    assert (shared["events"][0]["total"], shared["events"][0]["scaled"]) == (1990, 3980)
    assert any("multiplexed" in warning for warning in shared["warnings"])
    assert "scaled" not in events([0, 1])["events"][0]


def test_an_event_recorded_twice_does_not_halve_the_ratio(tmp_path):
    recording = Recording("cycles", "instructions", "cycles")
    for time in range(1, 61):
        recording.sample("main", event=time % 3, time=time)
    document = report(recording.save(tmp_path / "perf.data"))
    assert document["metrics"][0]["value"] == 1
    assert any("recorded 2 times" in warning for warning in document["warnings"])


def test_missing_periods_leave_the_trust_unknown(tmp_path):
    document = report(small(fields=USUAL & ~perf_data.PERIOD, flags=[perf_data.FREQ]).save(tmp_path / "perf.data"))
    assert [event["total"] for event in document["events"]] == [14, 15]
    assert document["metrics"][0]["trust"] is None
    assert any("no periods" in warning for warning in document["warnings"])


def test_stacks_at_the_depth_limit_and_stray_ones_are_reported(tmp_path):
    recording = Recording("cycles")
    recording.sample(";".join(["walk"] * 127))
    recording.sample([recording.address("leaf"), 0x7777777])
    warnings = " ".join(report(recording.save(tmp_path / "perf.data"))["warnings"])
    assert "50% of stacks were cut at the depth limit of 127" in warnings
    assert "50% of cycles the stacks are broken, most often in leaf" in warnings
    assert "-fno-omit-frame-pointer" in warnings
    assert "100% of cycles is in unresolved frames" in warnings


@needs_shared
@pytest.mark.parametrize("file, text", [
    ("lost-6.1.data", "1074 samples were lost"), ("lost-samples-4.4.data", "samples were lost"),
    ("throttle-3.8.data", "throttled"), ("pipe-zstd2-trailing-text-6.16.data", "last 143 bytes"),
    ("busy.0-3.8.data", "No call paths"), ("callgraph-3.8.data", "depth limit")])
def test_real_faults_are_reported(file, text):
    assert any(text in warning for warning in report(CORPUS / file, "--top", 1)["warnings"])


@needs_shared
def test_a_child_keeps_the_library_that_its_parent_replaced():
    lines = run("script", CORPUS / "remmap-3.2.data", "--format", "jsonl").stdout.splitlines()
    child = max(json.loads(line)["pid"] for line in lines)
    modules = rows(report(CORPUS / "remmap-3.2.data", "--by", "module", "--pid", child))
    assert "libfoo.so" in modules and "libbar.so" not in modules


@needs_shared
def test_deferred_user_frames_join_their_kernel_frames():
    lines = run("script", CORPUS / "deferred-callchain-7.2.data", "--format", "jsonl").stdout.splitlines()
    chains = [[int(address, 16) for address in json.loads(line)["callchain"]] for line in lines]
    in_kernel = [chain for chain in chains if chain[0] >> 63]
    assert len(chains) == 82 and in_kernel
    assert sum(not chain[-1] >> 63 for chain in in_kernel) >= len(in_kernel) - 1


@needs_shared
@needs_perf
@pytest.mark.parametrize("file", ["forkexit-3.4.data", "busy.1-3.8.data", "fork-exec-buildid-mmap-6.1.data",
                                  "rounds-overlap-4.1.data", "remmap-3.2.data", "threads-dir-6.1.data"])
def test_each_sample_has_perfs_thread_name_time_and_address(file):
    theirs = subprocess.run(["perf", "script", "-f", "-G", "--ns", "-F", "comm,tid,time,ip", "-i", CORPUS / file],
                            capture_output=True, text=True, check=True).stdout.splitlines()
    ours = [json.loads(line) for line in run("script", CORPUS / file, "--format", "jsonl").stdout.splitlines()]
    assert [sample["time"] for sample in ours] == sorted(sample["time"] for sample in ours)
    spelled = [f"{s['comm']} {s['tid']} {s['time'] // 10**9}.{s['time'] % 10**9:09}: {s['ip'][2:]}" for s in ours]
    assert sorted(" ".join(line.split()) for line in spelled) == sorted(" ".join(line.split()) for line in theirs)


@needs_shared
@pytest.mark.parametrize("file", ["group-read-inherit-7.2.data", "callgraph-3.8.data", "i686-3.4.data"])
def test_printed_samples_read_back_as_the_same_profile(file):
    text = run("script", CORPUS / file).stdout
    options = ("--format", "folded", "--show", report(CORPUS / file)["events"][0]["name"])
    assert run("report", "-", *options, input=text).stdout == run("report", CORPUS / file, *options).stdout


@pytest.mark.parametrize("flags, sampled, warns", [([], [7], True), ([], [7, 8], False),
                                                   ([perf_data.INHERIT], [7], False)])
def test_threads_that_a_group_did_not_follow_are_warned_of(flags, sampled, warns, tmp_path):
    recording = Recording("cycles", "instructions", fields=USUAL | READ, flags=flags)
    recording.fork(7, 7, 1, tid=8)
    for cpu, tid in enumerate(sampled):
        recording.sample("main", time=2, tid=tid, cpu=cpu, totals=[5, 5])
    warnings = report(recording.save(tmp_path / "perf.data"))["warnings"]
    assert any("did not follow" in text for text in warnings) == warns


def test_events_that_cannot_be_told_apart_are_warned_of(tmp_path):
    recording = Recording("cycles", "instructions", fields=perf_data.IP | perf_data.TID)
    recording.add(perf_data.SAMPLE, recording.pack("Qii", 5, 7, 7))
    assert "all are counted as cycles" in report(recording.save(tmp_path / "perf.data"))["warnings"][0]


def test_a_chain_that_loops_outside_all_code_is_broken_and_not_too_deep(tmp_path):
    recording = Recording("cycles")
    recording.sample([recording.address("leaf"), *[8] * 126])
    warnings = " ".join(report(recording.save(tmp_path / "perf.data"))["warnings"])
    assert "100% of cycles the stacks are broken" in warnings
    assert "through garbage" in warnings and "sysctl" not in warnings


@needs_shared
def test_precise_samples_with_stack_copies_get_a_warning():
    def warns(name):
        return any("PEBS" in warning for warning in report(SHARED / "corpus" / "perf-data" / name)["warnings"])

    assert warns("pipe-zstd2-dwarf-6.16.data") and not warns("pipe-zstd2-trailing-text-6.16.data")


def test_no_children_leaves_out_totals_and_keeps_what_filters_need(tmp_path):
    recording = Recording("cycles")
    recording.sample("main;a;leaf", period=5)
    recording.sample("main;b;leaf", period=2)
    flat = recording.save(tmp_path / "perf.data"), "--by", "function", "--no-children"
    assert run("report", *flat, "--format", "csv").stdout == "function,self cycles,self cycles samples\n[leaf],7,2\n"
    assert run("report", *flat, "--format", "csv", "--focus", r"\[a").stdout.endswith("\n[leaf],5,1\n")
    assert "total" not in run("report", *flat).stdout and "total" in run("report", *flat[:-1]).stdout
    assert report(flat[0], "--no-children") == report(flat[0])
