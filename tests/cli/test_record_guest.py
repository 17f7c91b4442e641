"""Real cycles and instructions, in the emulated arm64 machine, on a kernel from before and one from after 6.12."""

import json

import pytest

import guest
from harness import needs_perf, report, rows, run
from recording import event_named, perf_lines, perf_totals, totals

pytestmark = guest.needs_guest

SPLIT = {"main;one": 0.125, "main;outer;two": 0.25, "main;outer;five": 0.625}
ROUNDS, UNIT = 6, 3_000_000
INSTRUCTIONS = ROUNDS * 8 * UNIT
TWELVE_CYCLES = ",".join(f"cycles/name=c{number}/u" for number in range(12))
# The cycle counter and six others: the leader below takes the first, so the last of these finds none.
SEVEN_INSTRUCTIONS = ",".join(f"instructions/name=i{number}/" for number in range(7))

SCRIPT = f"""
export PERF_BUILDID_DIR=$PWD/cache
record() {{ name=$1; shift; stackmeter record -o $name.data "$@" 2>$name.log || echo FAILED $name: $(cat $name.log); }}
stackmeter run --sampling leader --format json -o leader.json --data leader.data ./ratio {ROUNDS}
record default ./ratio 1
record leafless -F 4000 -e cycles:u ./leafless 1
record dwarf --call-graph dwarf -e '{{cycles,instructions}}:Su' ./leafless 3
record children --sampling leader sh -c './ratio 1 & ./ratio 1; wait'
record threads -e '{{cycles,page-faults}}:S' ./truth -t 4 -r 2 -p 200 -s 500000
record multiplexed -e {TWELVE_CYCLES} ./ratio {ROUNDS}
record crowded --sampling leader -e {SEVEN_INSTRUCTIONS},cycles ./ratio 1
./ratio 1000000 >/dev/null 2>&1 &
record system -a --no-off-cpu --call-graph fp --sampling leader sleep 0.1
kill $!
mount -t cgroup2 none /sys/fs/cgroup
echo +pids >/sys/fs/cgroup/cgroup.subtree_control  # until such a write, not even implicit controllers reach a child
mkdir /sys/fs/cgroup/box
./leafless 1000000 >/dev/null 2>&1 &
record cgroup -G box -e cycles sh -c 'echo $$ >/sys/fs/cgroup/box/cgroup.procs; exec ./ratio 1'
kill $!
record cpu -C 0 --call-graph fp -e cycles ./ratio 1
mount -t tracefs none /sys/kernel/tracing
record tracepoints -e 'sched:sched_process_exe*,syscalls:sys_enter_exit_group' sh -c './ratio 0; ./ratio 0; true'
mkdir small
mount -t tmpfs -o size=32k none small
if stackmeter record -o small/full.data -e cycles ./ratio 1000000 2>full.log; then exit 1; fi
cp small/full.data .
stackmeter doctor --format json -o doctor.json
stackmeter doctor --verify --format json -o verify.json || true  # overflows of instructions come late here
"""


@pytest.fixture(scope="module", params=list(guest.KERNELS))
def made(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    guest.compile_into(folder, "ratio.c", f"-DUNIT={UNIT}UL", "-momit-leaf-frame-pointer").rename(folder / "leafless")
    guest.compile_into(folder, "ratio.c", f"-DUNIT={UNIT}UL")
    guest.compile_into(folder, "truth.c")
    assert "FAILED" not in guest.run(folder, SCRIPT, kernel=request.param, shift=1)
    (folder / "kernel").write_text(request.param)
    return folder


@pytest.fixture(autouse=True)
def guests_binaries(made, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(made / "cache"))


def share(document, event, path):
    name = event_named(document, event)["name"]
    return sum(row["total"]["events"][name] for frames, row in rows(document).items()
               if frames.endswith(f";{path}")) / event_named(document, event)["total"]


def test_a_leader_gives_the_known_split_and_ipc(made):
    document = json.loads((made / "leader.json").read_text())
    for path, expected in SPLIT.items():
        assert share(document, "instructions", path) == pytest.approx(expected, abs=0.02)
    assert event_named(document, "instructions")["total"] == pytest.approx(INSTRUCTIONS, rel=0.03)
    assert [metric["value"] for metric in document["metrics"] if metric["expr"] == "instructions / cycles"] == [
        pytest.approx(0.5, abs=0.001)]


def test_the_default_is_what_this_cpu_has(made):
    assert [event["name"] for event in report(made / "default.data")["events"]] == [
        "cycles", "instructions", "off-cpu", "runqueue"]
    assert "warning" not in (made / "default.log").read_text()


@pytest.mark.parametrize("name, event", [("leafless", "cycles"), ("dwarf", "instructions")])
def test_a_leaf_without_a_frame_keeps_its_caller(made, name, event):
    document = report(made / f"{name}.data")
    for path, expected in SPLIT.items():
        assert share(document, event, path) == pytest.approx(expected, abs=0.03)


def test_a_leader_follows_children_and_threads(made):
    assert event_named(report(made / "children.data"), "instructions")["total"] == pytest.approx(16 * UNIT, rel=0.1)
    assert event_named(report(made / "threads.data"), "page-faults")["total"] == pytest.approx(6400, rel=0.15)
    assert len(report(made / "threads.data", "--by", "thread")["rows"]) == 4
    assert ("that missed" in (made / "threads.log").read_text()) == ((made / "kernel").read_text() == "6.1")


def test_multiplexed_events_are_corrected(made):
    events = report(made / "multiplexed.data")["events"]
    assert len(events) == 12
    for event in events:
        assert event["total"] < 0.7 * 2 * INSTRUCTIONS
        assert event["scaled"] == pytest.approx(2 * INSTRUCTIONS, rel=0.03)


def test_a_leaders_group_is_no_larger_than_the_cpu_runs(made):
    assert "i6 samples on its own" in (made / "crowded.log").read_text()
    assert {"cycles", "i0", "i5"} <= set(totals(report(made / "crowded.data")))


def test_doctor_verifies_the_counters(made):
    outcomes = {check["name"]: check for check in json.loads((made / "verify.json").read_text())["verified"]}
    assert [outcomes[name]["outcome"] for name in ("count_instructions", "leader", "unwinding")] == ["passed"] * 3


def test_the_whole_system_includes_what_ran_before(made):
    assert share(report(made / "system.data"), "instructions", "main;outer;five") > 0.4
    assert share(report(made / "cpu.data"), "cycles", "main;outer;five") > 0.5


def test_a_cgroup_has_only_its_own(made):
    assert {frames.split(";")[0] for frames in rows(report(made / "cgroup.data"))} - {"sh", "[any thread]"} == {"ratio"}


@needs_perf
def test_tracepoints_count_each_hit_and_perf_decodes_them(made):
    assert totals(report(made / "tracepoints.data")) == {
        "sched:sched_process_exec": (3, 3), "syscalls:sys_enter_exit_group": (3, 3)}
    assert sum("filename=./ratio" in line for line in perf_lines(made / "tracepoints.data", "event,trace", "-G")) == 2
    ours = run("script", made / "tracepoints.data").stdout
    assert all(" ".join(words) in ours for words in perf_lines(made / "tracepoints.data", "event,trace", "-G"))


@needs_perf
def test_perf_reads_equal_totals(made):
    assert "No space left on device" in (made / "full.log").read_text()
    for name in ("leader", "children", "threads", "multiplexed", "system", "full"):
        assert totals(report(made / f"{name}.data")) == perf_totals(made / f"{name}.data") != {}, name


def test_doctor_sees_the_counters_and_the_kernels_age(made):
    checks = {check["name"]: check["available"] for check in json.loads((made / "doctor.json").read_text())["checks"]}
    assert checks["hardware_counters"] and checks["tracepoints"] and not checks["branch_records"]
    assert checks["inherited_leader"] == ((made / "kernel").read_text() == "6.12")
