"""The region API, on programs whose counts are known."""

import functools
import json
import os
import resource
import shutil
import signal
import subprocess

import pytest

import guest
import profdata
import standin
from harness import BUILD, ROOT, compiled, report, rows

LIBRARY = BUILD / "packaging"
FAULTS = "page-faults:u"
INSTRUCTIONS = "instructions:u"


@functools.cache
def sanitizers():
    needed = subprocess.run(["ldd", LIBRARY / "libstackmeter.so"], capture_output=True, text=True, check=True).stdout
    return ["-fsanitize=address,undefined"] if "libasan" in needed else []


def program(source="regions.c", compiler="cc", library="stackmeter-region"):
    return compiled(source, "-Wall", "-Wextra", "-Wshadow", "-Wno-missing-field-initializers", "-Werror", *sanitizers(),
                    f"-I{ROOT / 'include'}", f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", f"-l{library}", compiler=compiler)


def record(directory, counters, *scene, status=0, env=os.environ, subtract="", library="stackmeter-region", **options):
    settings = {"STACKMETER_REGION_OUTPUT": str(directory), "STACKMETER_REGION_COUNTERS": counters,
                "STACKMETER_REGION_SUBTRACT": subtract}
    result = subprocess.run([program(library=library), *map(str, scene)], env=env | settings, capture_output=True,
                            text=True, timeout=300, **options)
    assert result.returncode == status, result.stderr
    return result.stderr


def values(document, event):
    return {path: row["self"]["events"][event] for path, row in rows(document).items()}


def invocations(directory, *options):
    return {label: row["extra"]["invocations"]
            for label, row in rows(report("--by", "function", *options, directory)).items() if row.get("extra")}


@pytest.mark.parametrize("subtract", ["0", "1"])
def test_page_faults_are_exact_on_every_thread(tmp_path, subtract):
    record(tmp_path, f"{FAULTS},wall-time", "faults", subtract=subtract)
    document = report(tmp_path)
    assert [(event["name"], event["unit"]) for event in document["events"]] == [(FAULTS, "count"), ("wall-time", "ns")]
    found = values(document, FAULTS)
    for thread in ("regions", "second"):
        prefix = f"{thread};outer;"
        assert {path.removeprefix(prefix): value for path, value in found.items() if path.startswith(prefix)} == {
            "hundred": 100, "seven": 21, "odd": 0, "even": 0}
    assert invocations(tmp_path) == {"warm": 2, "outer": 2, "hundred": 2, "seven": 6, "odd": 20000, "even": 20000}


def test_files_are_valid_for_measureme(tmp_path):
    record(tmp_path, f"wall-time,{FAULTS},task-clock,user_time", "faults")
    document = report("--by", "function", tmp_path)
    files = sorted(tmp_path.iterdir())
    assert len(files) == 4
    for path, event in zip(files, document["events"]):
        metadata, events = profdata.read(path)
        assert metadata["counter"] == {"name": event["name"], "units": [[event["unit"], 1]]}
        assert metadata["cmd"].endswith("regions faults ") and f"{metadata['process_id']:07}" in path.name
        assert metadata["start_time"] / 1e9 == pytest.approx(path.stat().st_mtime, abs=300)
        assert {kind for kind, *_, end in events if end < profdata.INTEGER} == {"GenericActivity"}
        found = values(document, event["name"])
        found.pop("[unattributed]", None)
        assert profdata.self_values(events) == found


def test_threads_lose_and_repeat_nothing_while_another_flushes(tmp_path):
    record(tmp_path, "", "threads", 30000)
    assert invocations(tmp_path, "--by-argument") == {"outer": 120000, "inner(odd)": 60000, "inner(even)": 60000}
    assert invocations(tmp_path, "--comms", "c") == {"outer": 30000, "inner": 30000}


def test_children_write_only_their_own_regions(tmp_path):
    record(tmp_path, FAULTS, "fork", 20000)
    assert len(list(tmp_path.iterdir())) == 4  # one child had no regions
    assert invocations(tmp_path) == {"before": 1, "forking": 4, "child": 3, "outer": 20000, "inner": 20000}
    document = report("--by", "function", tmp_path)
    # A child also faults on the first use of each page of its code and stack.
    assert 30 <= values(document, FAULTS)["child"] < 60
    assert not document["warnings"]


@pytest.mark.parametrize("more, expected", [(0, {"flushed": 1}), (5000, {"flushed": 1, "lost": 1, "inner": 4095,
                                                                         "outer": 4094})])
def test_killed_process_leaves_what_was_flushed(tmp_path, more, expected):
    record(tmp_path, FAULTS, "killed", more, status=-signal.SIGKILL)
    document = report("--by", "function", tmp_path)
    assert invocations(tmp_path) == expected
    assert values(document, FAULTS)["flushed"] == 9
    assert "killed" in document["warnings"][0]
    assert profdata.self_values(profdata.read(*tmp_path.iterdir())[1])["flushed"] == 9


def test_exit_ends_open_regions_and_keeps_later_ones(tmp_path):
    record(tmp_path, FAULTS, "exit", env=os.environ | {"ASAN_OPTIONS": "detect_leaks=0"})
    document = report(tmp_path)
    found = values(document, FAULTS)
    assert (found["regions;open;inner"], found["regions;late"]) == (3, 2)
    assert not document["warnings"]


def test_any_label_survives(tmp_path):
    record(tmp_path, "", "labels", 70000)
    found = invocations(tmp_path, "--by-argument")
    assert found == {f"numbered({number})": 1 for number in range(70000)} | {
        "buffer 0": 1, "buffer 1": 1, "buffer 2": 1, 'größe "q" \\': 1, r"bad\xff\xfe\x1e\x01": 1, '""': 2,
        'arguments(one, "", three)': 1}


def test_nesting_is_kept_where_the_counter_stands_still(tmp_path):
    record(tmp_path, "alignment-faults:u", "deep", 1500)
    assert max(len(row["frames"]) for row in report(tmp_path)["rows"]) == 1501


def test_ending_too_many_regions_is_reported(tmp_path):
    assert "ended more regions" in record(tmp_path, FAULTS, "unbalanced", status=2)
    assert "ended more regions" in report(tmp_path)["warnings"][0]


def test_full_disk_is_reported_and_leaves_a_readable_file(tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300000, 300000))

    assert "cannot write" in record(tmp_path, "", "faults", status=2, preexec_fn=limit)
    assert "cut short" in report(tmp_path)["warnings"][0]


def test_off_unless_a_directory_is_named(tmp_path):
    record("", "no-such-event", "threads", 10, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("counters, message", [
    ("page-fualts", "page-faults"),
    ("wall-time, Wall-Time", "named twice"),
    ("cs,faults,minor-faults,major-faults,migrations,task-clock,cpu-clock,wall-time,user_time", "up to 8"),
    ("cycles:u", "cycles"),
    ("instructions-minus-irqs:u", "use instructions:u"),
])
def test_bad_counters_are_refused_and_leave_no_files(tmp_path, counters, message):
    assert message in record(tmp_path / "out", counters, "spin", status=2, env=standin.Machine(tmp_path).env())
    assert not list(tmp_path.glob("out/*"))


def test_bad_directory_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert "Not a directory" in record(tmp_path / "file", "", "spin", status=2)


def test_multiplexing_reaches_the_caller_and_the_report(tmp_path):
    machine = standin.intel(tmp_path, model=85)
    machine.count(standin.CYCLES, 1000, running=0.5)
    assert "multiplexed" in record(tmp_path / "out", "cycles:u", "spin", status=2, env=machine.env())
    assert any("only 50% of the time" in warning for warning in report(tmp_path / "out")["warnings"])


def test_hybrid_cpu_sums_its_core_types_into_one_counter(tmp_path):
    machine = standin.intel(tmp_path, model=0x97, hybrid=True)
    for kind in (standin.CORE_TYPE, standin.ATOM_TYPE):
        machine.count((0, kind << 32 | 1), 1000, running=0.5)
    record(tmp_path / "out", INSTRUCTIONS, "spin", env=machine.env())
    assert values(report(tmp_path / "out"), INSTRUCTIONS)["second;outer;empty"] == 1000


def test_topdown_events_get_their_leader_and_terms_keep_their_commas(tmp_path):
    machine = standin.intel(tmp_path, model=0x8F, topdown=True)
    machine.any_event = True
    record(tmp_path / "out", "cpu/event=0x3c,umask=1/u,topdown-retiring:u", "spin", env=machine.env())
    assert [(4, 0x400), (4, 0x8000), (4, 0x13C)] in machine.groups(probes=True)


def test_too_many_hardware_events_are_refused(tmp_path):
    machine = standin.intel(tmp_path, model=85)
    machine.any_event, machine.counters = True, 2
    assert "no counter left for r3:u" in record(tmp_path / "out", "r1:u,r2:u,r3:u", "spin", status=2, env=machine.env())


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_scopes_in_cplusplus(tmp_path):
    for _ in range(2):
        subprocess.run([program("regions.cpp", "c++"), tmp_path / "a" / "b"], check=True)
    assert [path.name[:6] for path in (tmp_path / "a" / "b").iterdir()] == ["named-"] * 2
    assert {path for path in rows(report("--by-argument", tmp_path / "a" / "b")) if ";try;" in path} == {
        "regions;try;recover", *(f"regions;try;fail(a rather long attempt {attempt})" for attempt in range(2))}


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    """Reports by name, of runs on a machine with an IPC of exactly 0.5."""
    folder = tmp_path_factory.mktemp("guest")
    library = guest.build("stackmeter", "libcore.a") / "libcore.a"
    guest.compile_into(folder, "regions.c", f"-I{ROOT / 'include'}", library, "-ljson-c", "-lz", "-lzstd", "-lm")
    guest.run(folder, """
        record() { STACKMETER_REGION_OUTPUT=$1 STACKMETER_REGION_COUNTERS=$2 ./regions $3 $4; }
        for run in 0 1 2 3 4 5 6 7 8 9; do record run$run instructions:u spin 0; done
        record more instructions:u spin 50
        record both cycles:u,instructions:u spin 0
        record crowded instructions:u crowded
        STACKMETER_REGION_SUBTRACT=1 record subtracted instructions:u spin 0
        echo 0 > /proc/sys/kernel/perf_user_access
        record syscall instructions:u spin 0
        record syscall-more instructions:u spin 50
        stackmeter report --format json -o both.json both""", shift=1)
    return lambda name: json.loads((folder / name).read_text()) if "." in name else report(folder / name)


def instructions(document):
    return {path: value for path, value in values(document, INSTRUCTIONS).items() if ";outer" in path}


@guest.needs_guest
def test_instructions_repeat_exactly_over_ten_runs(emulated):
    runs = [instructions(emulated(f"run{run}")) for run in range(10)]
    assert len(runs[0]) == 10 and runs == [runs[0]] * 10


@guest.needs_guest
@pytest.mark.parametrize("base, new", [("run0", "more"), ("syscall", "syscall-more")])
def test_fifty_more_turns_are_a_hundred_more_instructions(emulated, base, new):
    before, after = instructions(emulated(base)), instructions(emulated(new))
    assert {path: after[path] - before[path] for path in before if after[path] != before[path]} == {
        "regions;outer;changed": 100, "second;outer;changed": 100}


@guest.needs_guest
def test_counters_are_read_in_user_space_where_allowed(emulated):
    direct, through_kernel = (instructions(emulated(name))["second;outer;empty"] for name in ("run0", "syscall"))
    assert direct < through_kernel


@guest.needs_guest
def test_region_has_an_ipc(emulated):
    assert rows(emulated("both.json"))["second;outer;changed"]["self"]["metrics"]["ipc"]["value"] == pytest.approx(0.5)


@guest.needs_guest
def test_overhead_is_reported_and_can_be_subtracted(emulated):
    assert "STACKMETER_REGION_SUBTRACT=1" in emulated("run0")["warnings"][0]
    found = instructions(emulated("subtracted"))
    for label, truth in {"empty": 0, "before": 2000, "changed": 10000, "after": 4000}.items():
        assert truth <= found[f"regions;outer;{label}"] == found[f"second;outer;{label}"] <= truth + 8
    assert found["second;outer"] < 100 and not emulated("subtracted")["warnings"]


@guest.needs_guest
def test_counts_stay_exact_when_other_events_want_every_counter(emulated):
    found = values(emulated("crowded"), INSTRUCTIONS)
    assert found["regions;long"] - found["regions;short"] == 40_000_000


def test_files_are_private_whatever_the_umask(tmp_path):
    record(tmp_path, "wall-time", "threads", 1, umask=0)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
