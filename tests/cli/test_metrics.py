"""Which metrics a report shows, and which of the input's events their names find."""

import pytest

import standin
from families import values, x86
from harness import report, rows, run


@pytest.fixture
def folded(tmp_path):
    def arguments(**columns):
        path = tmp_path / "input.folded"
        path.write_text("main;work " + " ".join(map(str, columns.values())) + "\n")
        return [path, "--columns", ",".join(columns)]
    return arguments


@pytest.mark.parametrize("cycles, instructions", [
    ("cycles", "instructions"), ("cycles:u", "instructions:uH"), ("cpu-cycles", "instructions:pp"),
    ("cpu_core/cycles/", "cpu_core/instructions/"), ("cpu_core/cycles:ppp/", "cpu_core/instructions/"),
    ("cycles/period=1000/", "instructions/freq=99,call-graph=no/"), ("cpu/cpu-cycles,period=5/P", "cpu/instructions/"),
    ("CPU_CLK_UNHALTED.THREAD", "INST_RETIRED.ANY"), ("armv8_pmuv3_0/cpu_cycles/", "armv8_pmuv3_0/inst_retired/"),
    ("Cycles", "Instructions"),
])
def test_ipc_is_found_under_any_spelling(folded, cycles, instructions):
    result = report(*folded(**{cycles: 400, instructions: 300}))
    assert [(metric["name"], metric["expr"], metric["value"]) for metric in result["metrics"]] == [
        ("ipc", "instructions / cycles", 0.75)]
    assert not [warning for warning in result["warnings"] if "ipc" in warning]


def test_the_defaults_follow_the_events(folded):
    assert values(report(*folded(**{"cpu-clock": 2 * 10**9, "faults": 50}))) == {"page_faults_per_second": 25}
    assert values(report(*folded(**{"cycles": 4000, "cache-misses": 2}))) == {"cache_misses_per_kcycle": 0.5}
    assert values(report(*folded(cycles=4000))) == {}
    everything = {"task-clock": 2000, "cycles": 6000, "instructions": 3000, "branches": 500, "branch-misses": 5,
                  "cache-references": 60, "cache-misses": 6, "cs": 1}
    assert list(values(report(*folded(**everything))).items()) == [
        ("ipc", 0.5), ("ghz", 3), ("cache_miss_rate", 0.1), ("cache_mpki", 2), ("branch_miss_rate", 0.01),
        ("branch_mpki", 5 / 3), ("cs_per_second", 500000)]


def test_terms_that_change_the_count_make_another_event(folded):
    arguments = folded(**{"cpu/cycles,cmask=1/": 1, "instructions": 300})
    assert values(report(*arguments)) == {}
    assert values(report(*arguments, "-m", "x=cpu@cycles\\,cmask\\=0x1@")) == {"x": 1}


def test_cycles_are_the_cores_and_not_an_interconnects(folded):
    columns = {"armv8_pmuv3_0/cpu_cycles/": 400, "arm_dsu_0/cycles/": 999, "instructions": 300}
    assert values(report(*folded(**columns))) == {"ipc": 0.75}


def test_an_ambiguity_names_the_candidates(folded):
    arguments = folded(**{"cycles:u": 300, "cycles:k": 100, "instructions:u": 600, "instructions:k": 50})
    message = run("report", *arguments, "-m", "x=instructions:u / cycles", status=2).stderr
    assert "ambiguous" in message and "cycles:u, cycles:k" in message and "column 18" in message
    assert values(report(*arguments)) == values(report(*arguments, "-M", "ipc:u,IPC:k")) == {"ipc:u": 2, "ipc:k": 0.5}


def test_mixing_privilege_levels_warns_unless_the_formula_says_so(folded):
    arguments = folded(**{"cycles": 400, "instructions:u": 300})
    assert [warning for warning in report(*arguments)["warnings"] if "ipc mixes instructions:u" in warning]
    assert not [warning for warning in report(*arguments, "-m", "x=instructions:u / cycles")["warnings"]
                if "mixes" in warning]


def test_core_types_are_summed_only_where_every_input_has_them(folded):
    columns = {"cpu_core/cycles/": 300, "cpu_atom/cycles/": 100, "cpu_core/instructions/": 900}
    assert values(report(*folded(**columns, **{"cpu_atom/instructions/": 100}))) == {"ipc": 2.5}
    partial = report(*folded(**columns))
    assert values(partial) == {"ipc": 3} and any("leaves out cpu_atom/cycles/" in text for text in partial["warnings"])
    assert values(report(*folded(**columns), "-m", "e=cpu_atom@cycles@ / cycles")) == {"e": 0.25}
    apart = folded(**{"cpu_atom/cycles/": 1, "cpu_core/instructions/": 1})
    assert "different core types" in run("report", *apart, "-M", "ipc", status=2).stderr


def test_raw_and_renamed_events_are_found_by_their_encoding(tmp_path):
    machine = standin.intel(tmp_path, 0x55)
    machine.profile({"main": {x86(0x3c): 400, standin.INSTRUCTIONS: 300}})
    run("record", "-e", "r3c,instructions/name=work/", "-o", tmp_path / "perf.data", "true", env=machine.env())
    assert values(report(tmp_path / "perf.data")) == {"ipc": 0.75}
    assert values(report(tmp_path / "perf.data", "-m", "x=cpu@event\\=0x3c@ / work")) == {"x": 4 / 3}


def test_literals_come_from_the_recording(tmp_path, folded):
    machine = standin.intel(tmp_path, 0x55, cpus=12, smt=True)
    machine.profile({"main": {standin.CYCLES: 1}})
    run("record", "-e", "cycles", "-o", tmp_path / "perf.data", "true", env=machine.env())
    literals = {"#smt_on": 1, "#num_cores": 6, "#num_cpus_online": 12, "#num_packages": 1, "#core_wide": 0,
                "strcmp_cpuid_str(GenuineIntel\\-6\\-55)": 1}
    definitions = [f"--metric=m{i}={literal}" for i, literal in enumerate(literals)]
    assert list(values(report(tmp_path / "perf.data", *definitions)).values()) == list(literals.values())
    assert "#num_cores is not known" in run("report", *folded(a=1), "-m", "x=a / #num_cores", status=2).stderr


@pytest.mark.parametrize("definitions, words", [
    (["x=max(branches, 0)"], "no event 'branches'"), (["x=cycels"], "did you mean cycles"),
    (["x=page-faults"], "is written page\\-faults"), (["x=y", "y=x"], "x -> y -> x"), (["x=1", "x=2"], "twice"),
    (["ipc"], "NAME=FORMULA"), (["x=cycles +"], "column 9"),
    ([f"m{i}=m{i + 1} + m{i + 1}" for i in range(40)] + ["m40=cycles"], "written out in full"),
    ([f"m{i}=m{i + 1}" for i in range(99)] + ["m99=cycles"], "64 deep"),
])
def test_a_bad_definition_is_explained(folded, definitions, words):
    arguments = folded(**{"cycles": 1, "page-faults": 1})
    assert words in run("report", *arguments, *(f"--metric={text}" for text in definitions), status=2).stderr


def test_formulas_name_columns_other_metrics_and_only_the_events_that_count(folded):
    definitions = {"twice": "2 * per", "per": "bytes\\ read / calls", "calls": "calls / 2", "slow": "1 / ipc",
                   "safe": "absent if has_event(absent) else cycles"}
    result = report(*folded(**{"bytes read": 120, "calls": 8, "cycles": 4, "instructions": 2}),
                    *(f"--metric={name} = {text}" for name, text in definitions.items()))
    assert values(result) == {"twice": 60, "per": 30, "calls": 4, "slow": 2, "safe": 4}
    assert rows(result)["main;work"]["self"]["metrics"]["twice"]["value"] == 60
