"""Decoding Intel PT, against the single-stepped truth of generated recordings, with perf as a second witness."""

import collections
import random
import re
import shutil
import struct

import pytest
from harness import needs_perf, report, rows, run
from traced import (Machine, Program, branchy, by_thread, case, decoded_branches, kernel, needs_x86, of_event, perf,
                    perf_branches, script, stacks, threads, true_branches, true_stacks)

pytestmark = needs_x86

WHOLE = ["basic", "threads", "per_thread", "processes", "libraries", "32_bit", "cyc", "long_tnt", "transactions",
         "kernel", "text_poke", "cpu_wide"]
GAPPED = ["overflow", "lost"]
JOINED = ["snapshots_joined", "in_samples"]
APART = ["snapshots_apart", "in_samples_apart", "in_samples_timeless"]
PSB = b"\x02\x82" * 8


def are_prefixes(got, truth):
    return len(got) == len(truth) and all(
        ours[:2] == true[:2] and ours[2] == true[2][:len(ours[2])] and ours[3] == true[3][:len(ours[3])]
        for ours, true in zip(got, truth))


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(item in rest for item in part)


@pytest.mark.parametrize("name", WHOLE + GAPPED + ["split_packets", "timeless"])
def test_branches_are_those_that_ran(name):
    machine, path = case(name)
    samples, warnings = script(path, "be")
    assert decoded_branches(samples) == true_branches(machine)
    assert ("gap" in warnings) == (name in GAPPED)
    times = [sample.get("time") or 0 for sample in samples]
    assert name in ("timeless", "cpu_wide") or times == sorted(times)


@needs_perf
@pytest.mark.parametrize("name", WHOLE + GAPPED + ["timeless"] + JOINED + APART[:2])
def test_perf_finds_the_same_branches(name):
    path = case(name)[1]
    assert decoded_branches(script(path, "b")[0]) == perf_branches(path)


@needs_perf
@pytest.mark.parametrize("name", ["threads", "cyc"])
def test_branch_times_agree_with_perf(name):
    path = case(name)[1]
    text = perf("script", "-i", path, "--itrace=b", "--ns", "-F", "tid,time,event")
    theirs = by_thread((int(tid), int(s + ns)) for tid, s, ns in re.findall(r"(\d+) +(\d+)\.(\d+): +branches", text))
    ours = by_thread((s["tid"], s["time"]) for s in of_event(script(path, "b")[0], "branches"))
    errors = sorted(abs(a - b) for tid in theirs for a, b in zip(ours[tid], theirs[tid], strict=True))
    assert errors[len(errors) * 9 // 10] <= 20 and errors[-1] <= 2 * 334  # MTC packets are 333 ns apart


@pytest.mark.parametrize("name", WHOLE + GAPPED + ["split_packets", "in_samples"])
def test_samples_get_the_stacks_of_their_event(name):
    machine, path = case(name)
    assert stacks(path) == true_stacks(machine)


@pytest.mark.parametrize("name", JOINED + APART)
def test_windows_of_trace_give_true_but_shorter_stacks(name):
    machine, path = case(name)
    got = stacks(path)
    assert are_prefixes(got, true_stacks(machine))
    assert sum(len(pairs) > 3 for _, _, pairs, _ in got) >= len(got) // (8 if name == "snapshots_apart" else 2)


@pytest.mark.parametrize("name", JOINED)
def test_overlapping_windows_give_each_branch_once(name):
    machine, path = case(name)
    got, truth = decoded_branches(script(path, "b")[0])[1000], true_branches(machine)[1000]
    assert got == truth[:len(got)] and len(got) > 0.9 * len(truth)


def test_skid_is_trimmed_unless_the_address_ran_again():
    machine, path = case("skid")
    executed = [ip for ip, _ in machine.threads[0].executed]
    clear = 0
    for number, (ours, true) in enumerate(zip(stacks(path), true_stacks(machine), strict=True), 1):
        event = number * machine.options.period - 1
        if executed[event] not in executed[event + 1:event + machine.options.skid + 1]:
            assert ours == true
            clear += 1
    assert clear > 12


def test_transactions_keep_their_flags():
    machine, path = case("transactions")
    got = [[(b.get("in_transaction", False), b.get("abort", False), b.get("mispredicted")) for b in s["branches"]]
           for s in script(path, "L16")[0]]
    assert got == [[(b.in_transaction, b.aborted, None) for b in s.branches] for s in machine.samples]
    assert {flags for stack in got for flags in stack} >= {(True, False, None), (False, True, None)}


def test_branch_stacks_have_64_entries_unless_told():
    machine, path = case("kernel")
    assert len(script(path, "L")[0][-1]["pairs"]) == 64
    longest, truth = script(path, "L1024")[0][-1]["pairs"][::-1], true_branches(machine)[1000]
    assert len(longest) == 1024 and any(truth[at:at + 1024] == longest for at in range(len(truth)))


@pytest.mark.parametrize("name,period", [("basic", 1), ("threads", 100), ("libraries", 37), ("cpu_wide", 7),
                                         ("overflow", 1), ("transactions", 3)])
def test_every_nth_instruction_is_sampled_with_its_callers(name, period):
    machine, path = case(name)
    samples = of_event(script(path, f"i{period}ig64")[0], "instructions")
    assert by_thread((s["tid"], s["callchain"]) for s in samples) == {
        thread.tid: [[ip, *stack[::-1]] for ip, stack in thread.executed[period - 1::period]]
        for thread in machine.threads}
    assert {s["period"] for s in samples} == {period}


@needs_perf
def test_synthesized_branch_stacks_agree_with_perf():
    path = case("basic")[1]
    lines = perf("script", "-i", path, "--itrace=i50il16", "-F", "event,ip,brstack").splitlines()
    theirs = [[(int(a, 16), int(b, 16)) for a, b in re.findall(r"0x(\w+)/0x(\w+)/", line)]
              for line in lines if "instructions" in line]
    assert [s["pairs"] for s in of_event(script(path, "i50il16")[0], "instructions")] == theirs


@pytest.mark.parametrize("period", ["1us", "1000ns", "2400t"])
def test_a_period_in_time_weighs_the_instructions_between(period):
    machine, path = case("basic")
    samples = of_event(script(path, f"i{period}ge")[0], "instructions")
    executed, position = machine.threads[0].executed, 0
    for sample in samples:
        position += sample["period"]
        assert sample["callchain"] == [executed[position - 1][0], *executed[position - 1][1][::-1]]
    assert len(samples) > 20 and position > len(executed) - 800
    assert all(b["time"] // 999 > a["time"] // 999 or b["time"] // 1000 > a["time"] // 1000
               for a, b in zip(samples, samples[1:]))


@needs_perf
@pytest.mark.parametrize("letters", ["c", "r", "cr", "bs100"])
def test_calls_returns_and_skipping_agree_with_perf(letters):
    path = case("kernel")[1]
    text = perf("script", "-i", path, f"--itrace={letters}", "-F", "event,ip,addr")
    theirs = [(int(a, 16), int(b, 16)) for a, b in re.findall(r"branches\S* +(\w+) => +(\w+)", text)]
    assert decoded_branches(script(path, letters)[0]) == {1000: theirs}


def path_name(program, ip, stack):
    return ";".join(["branchy", *(program.function(address - 1) for address in stack), program.function(ip)])


@pytest.mark.parametrize("options", [[], ["--itrace=Gi1i"]])
def test_report_has_paths_and_exact_instruction_counts(options):
    machine, path = case("threads")
    document = report(path, *options)
    instructions = collections.Counter(path_name(branchy(), *step) for t in machine.threads for step in t.executed)
    misses = collections.Counter(path_name(branchy(), s.ip, s.callers[::-1]) for s in machine.samples)
    own = {name: row["self"] for name, row in rows(document).items()}
    assert {name: n for name, row in own.items() if (n := row["events"].get("instructions"))} == instructions
    assert {name: n for name, row in own.items() if (n := row["samples"].get("branch-misses:u"))} == misses
    assert not document["warnings"]


def test_exact_counts_obey_a_time_filter():
    path = case("basic")[1]
    times = [s["time"] for s in of_event(script(path, "i1i")[0], "instructions")]
    first, last = times[1000], times[3000]
    document = report(path, "--time", f"{first // 10**9}.{first % 10**9:09},{last // 10**9}.{last % 10**9:09}")
    assert {e["name"]: e["total"] for e in document["events"]}["instructions"] == sum(first <= t <= last for t in times)


def test_windows_are_not_counted_against_samples_of_the_whole_run():
    assert "instructions" not in [event["name"] for event in report(case("in_samples_apart")[1])["events"]]


def test_report_takes_the_letters_that_perf_users_type():
    machine, path = case("basic")
    assert "branchy;_start;run;pick;collatz" in rows(report(path, "--itrace=Ge"))
    assert report(path, "--itrace=Le")["by"] == "branch"
    plain = report(path, "--no-itrace")
    assert max(len(row["frames"]) for row in plain["rows"]) == 2
    assert sum(event["samples"] for event in plain["events"]) == len(machine.samples)


@pytest.mark.parametrize("letters,message", [("z", "'z' is not supported"), ("L1025", "from 1 to 1024"),
                                             ("G0", "from 1 to 1024"), ("s", "number of samples"),
                                             ("i99999999999999999999", "too large"), ("i5m", "'m' is not")])
def test_bad_letters_are_refused(letters, message):
    assert message in run("script", f"--itrace={letters}", case("basic")[1], status=2).stderr


def test_without_a_clock_samples_get_no_stacks_and_that_is_said():
    path = case("timeless")[1]
    samples, warnings = script(path, "LG")
    assert "share no clock" in warnings and not any(s["pairs"] or s["callchain"][1:] for s in samples)
    assert "no timestamps" in run("script", "--itrace=i1us", path, status=2).stderr


def test_large_pebs_is_warned_of(tmp_path):
    assert "large PEBS" in script(Machine(threads(1), precise=2).write(tmp_path / "perf.data"), "L")[1]
    assert "large PEBS" not in script(case("basic")[1], "L")[1]


@pytest.mark.parametrize("name,cause", [("overflow", "overflowed"), ("lost", "data was lost")])
def test_gaps_are_summed_up_and_listed_if_asked(name, cause):
    path = case(name)[1]
    assert "has 2 gaps" in script(path, "b")[1] and "Trace error" not in script(path, "b")[1]
    assert len(re.findall(rf"Trace error at 0\.\d+ s on CPU 0 in thread 1000.*{cause}", script(path, "be")[1])) == 2


def test_a_missing_binary_is_named_and_other_processes_are_decoded(tmp_path):
    gone = Program(shutil.copy(branchy("-O1").path, tmp_path / "gone"))
    machine = Machine([(branchy(), None), (gone, None)], slice=419)
    path = machine.write(tmp_path / "perf.data")
    (tmp_path / "gone").unlink()
    samples, warnings = script(path, "be")
    assert f"cannot be followed through {gone.path}" in warnings
    assert decoded_branches(samples)[1000] == true_branches(machine)[1000]
    assert are_prefixes(stacks(path), true_stacks(machine))
    # Half of the instructions are unknown, so no ratio with them is offered.
    document = report(path)
    assert [event["name"] for event in document["events"]] == ["branch-misses:u"] and not document["metrics"]
    assert all(row["total"]["events"]["branch-misses:u"] for row in document["rows"])


@pytest.mark.parametrize("harm,message", [
    (lambda copy: shutil.rmtree(copy), "--kcore"),
    (lambda copy: (copy / "kcore").write_bytes(b"\x7fELF"), "no 64-bit ELF core"),
    (lambda copy: (copy / "kallsyms").write_text("ffffffff99000000 T _text\n"), "another kernel or boot")])
def test_without_the_kernels_code_user_code_is_still_decoded(tmp_path, harm, message):
    machine = Machine(threads(1), kernel=kernel(), period=431, psb=4096)
    path = machine.write(tmp_path / "perf.data")
    harm(path / "kcore_dir")
    samples, warnings = script(path, "b")
    got = decoded_branches(samples)[1000]
    assert message in warnings and len(got) > 50 and is_subsequence(got, true_branches(machine)[1000])


def test_decoding_resumes_at_the_sync_point_after_damage(tmp_path):
    machine = Machine(threads(1), psb=128, chunk=10)
    trace = machine.traces[0]
    sync = [match.start() for match in re.finditer(re.escape(PSB), trace.data)][4]
    packet = next(cut for cut in trace.cuts if cut > sync - 50)
    trace.data[packet:packet + 2] = b"\x02\xff"
    samples, warnings = script(machine.write(tmp_path / "perf.data"), "be")
    got, truth = decoded_branches(samples)[1000], true_branches(machine)[1000]
    assert "has 1 gap" in warnings and "damaged" in warnings
    assert is_subsequence(got, truth) and len(truth) - 40 < len(got) < len(truth)
    assert are_prefixes(stacks(tmp_path / "perf.data"), true_stacks(machine))


def test_a_damaged_timestamp_does_not_hold_up_the_rest(tmp_path):
    machine = Machine(threads(1), psb=128, chunk=10**6)
    data = bytearray(machine.write(tmp_path / "perf.data").read_bytes())
    data[[match.end() for match in re.finditer(re.escape(PSB), data)][2] + 7] = 0x11
    (tmp_path / "perf.data").write_bytes(data)
    got, truth = stacks(tmp_path / "perf.data"), true_stacks(machine)
    assert are_prefixes(got, truth) and got[-1][2] == truth[-1][2]


def test_code_that_loops_without_a_packet_is_a_mismatch(tmp_path):
    program = Program(shutil.copy(branchy().path, tmp_path / "changed"))
    path = Machine([(program, None)]).write(tmp_path / "perf.data")
    with open(program.path, "r+b") as file:
        file.seek(program.symbols["collatz"] - 0x400000)
        file.write(struct.pack("Bb", 0xEB, -2))
    assert "does not match the code" in script(path, "b")[1]


@pytest.mark.parametrize("name", ["cyc", "transactions", "in_samples", "snapshots_joined", "threads"])
def test_random_damage_never_crashes_or_loses_samples(tmp_path, name):
    machine, path = case(name)
    generator, clean = random.Random(name), path.read_bytes()
    syncs = [match.start() for match in re.finditer(re.escape(PSB), clean)]
    for _ in range(6):
        data = bytearray(clean)
        for at in generator.choices(syncs, k=8):
            data[at + generator.randrange(100)] = generator.randrange(256)
        (tmp_path / "perf.data").write_bytes(data)
        result = run("script", "--itrace=bei7iglGL", tmp_path / "perf.data", status=None)
        assert result.returncode in (0, 2), result.stderr
        if result.returncode == 0 and name in ("cyc", "transactions", "threads"):
            assert result.stdout.count("branch-misses") == len(machine.samples)


def test_gaps_at_unknown_places_are_warned_of(tmp_path):
    content = case("basic")[1].read_bytes()
    whole = re.search(rb"\x0b\0\0\0\0\0.\0\0{8}.{8}(\0{8})", content, re.DOTALL)  # the first PERF_RECORD_AUX
    (tmp_path / "data").write_bytes(content[:whole.start(1)] + b"\x04" + content[whole.start(1) + 1:])
    warnings = [" ".join(report(path)["warnings"]) for path in (case("basic")[1], tmp_path / "data")]
    assert ["gaps in the trace 1 times" in text for text in warnings] == [False, True]
