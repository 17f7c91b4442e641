"""Six CPUs under Linux's own Intel and AMD drivers, with the NMI watchdog on. phases.c has the truth."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import x86_guest
from harness import compiled, rows
from x86_guest import CPUS, document, outcome

pytestmark = x86_guest.needs_x86_guest

MACHINES = [(cpu, kernel) for cpu in CPUS for kernel in ("6.12", "6.1")]
USERS = ["root", "user"]
SLOTS = {"skylake": 4, "icelake": 5, "sapphirerapids": 6, "alderlake": 6, "zen4": 6}
RATIOS = {"chase": {"ipc": 0.25, "cache_miss_rate": 100 / 200, "branch_miss_rate": 1 / 64},
          "crunch": {"ipc": 2, "cache_miss_rate": 1 / 200, "branch_miss_rate": 10 / 64}}
SHARES = {"chase": {"frontend_bound": 1, "backend_bound": 5, "retiring": 1, "bad_speculation": 1},
          "crunch": {"frontend_bound": 2, "backend_bound": 1, "retiring": 4, "bad_speculation": 1}}
RUN = "stackmeter run --by function --format json"


def script(cpu):
    """Scripted rates belong to a CPU, so the workload stays on one. Alder Lake's second is an E-core."""
    lines = []
    for who, core in zip(USERS, (0, cpu == "alderlake")):
        phases = f"taskset -c {core:d} ./phases"
        lines += [f"try {who}-default as_{who} {RUN} {phases} 20000 3000",
                  f"try {who}-leader as_{who} {RUN} --sampling leader {phases} 50000 400"]
        if cpu in SLOTS:
            lines.append(f"try {who}-topdown as_{who} {RUN} -M TopdownL1 {phases} 100000 1200 {SLOTS[cpu] - core}")
    lines.append("try screen as_user stackmeter run taskset -c 0 ./phases 20000 1000")
    return "\n".join([*lines, "try verify as_user stackmeter doctor --verify --format json"])


@pytest.fixture(scope="module")
def boots(request, tmp_path_factory):
    """Boots the machines that the chosen tests need, two at a time."""
    wanted = {item.callspec.params["made"] for item in request.session.items
              if item.module is request.module and hasattr(item, "callspec")}
    compiled("phases.c")
    with ThreadPoolExecutor(2) as pool:
        yield {machine: pool.submit(x86_guest.run, tmp_path_factory.mktemp(machine[0]), *machine, script(machine[0]))
               for machine in MACHINES if machine in wanted}


@pytest.fixture(scope="module", params=MACHINES, ids="-".join)
def made(request, boots):
    return boots[request.param].result()


def estimate(report, function, metric):
    """On a hybrid CPU, that of the core type which has a value."""
    [found] = [found for name, found in rows(report)[function]["total"]["metrics"].items()
               if name.split(".")[0].split(":")[0] == metric and found["value"] is not None]
    return found


def sampled(report):
    return {event["name"].removeprefix("cpu_core/").removeprefix("cpu_atom/").split("/")[0].split(":")[0]
            for event in report["events"] if event["samples"] > 20} - {"off-cpu", "runqueue"}


def test_the_first_screen_names_the_function_with_the_bad_ipc(made):
    screen, said = outcome(made, "screen")
    assert len(screen.splitlines()) + len(said.splitlines()) <= 30 and len(said.splitlines()) <= 3
    assert re.search(r"called from\n.*% .*\dm?s +0\.2\d+ .* chase", screen) and "Most to gain: chase" in screen, screen


@pytest.mark.parametrize("who", USERS)
def test_the_default_run_gives_each_function_its_ratios(made, who):
    report = document(made, f"{who}-default")
    assert sampled(report) == {"cycles", "instructions", "branches", "branch-misses", "cache-references",
                               "cache-misses"}
    for function, truths in RATIOS.items():
        assert estimate(report, function, "ipc")["value"] == pytest.approx(truths["ipc"], rel=0.03)
        for metric, truth in truths.items():
            found = estimate(report, function, metric)
            # A rare event has a wide interval. Twice its reach makes a miss by chance negligible.
            assert abs(found["value"] - truth) <= max(0.03 * truth, found["high"] - found["low"]), (function, metric)
            assert found["trust"] == "ok"
    assert all("multiplexed" in warning and "cycles" not in warning for warning in report["warnings"])


@pytest.mark.parametrize("who", USERS)
def test_a_leaders_group_runs_beside_the_watchdog(made, who):
    report = document(made, f"{who}-leader")
    assert len(sampled(report)) == 6
    for function, truths in RATIOS.items():
        assert estimate(report, function, "ipc")["value"] == pytest.approx(truths["ipc"], rel=0.25)


@pytest.mark.parametrize("who", USERS)
def test_top_down_gives_each_function_its_shares(made, who):
    if not (made / f"{who}-topdown.out").exists():
        pytest.skip("Zen 2 has no top-down events")
    report = document(made, f"{who}-topdown")
    for function, eighths in SHARES.items():
        found = {share: estimate(report, function, f"tma_{share}")["value"] for share in eighths}
        assert found == pytest.approx({share: count / 8 for share, count in eighths.items()}, abs=0.05), function


def test_doctor_verifies_the_machine(made):
    outcomes = {check["name"]: check["outcome"] for check in document(made, "verify")["verified"]}
    assert outcomes.pop("topdown") == ("passed" if (made / "user-topdown.out").exists() else "skipped")
    assert set(outcomes.values()) == {"passed"}, outcome(made, "verify")[0]
