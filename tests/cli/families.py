"""A stand-in machine for each family of cores, with its vendor's encodings and top-down formulas written out again.

    family = FAMILIES["zen4"]
    machine = family.machine(tmp_path)      # its counters count family.counts()
    run("stat", "-M", "TopdownL1", "true", env=machine.env())
    family.shares(family.counts())          # what the result must be

`phase` picks between two workloads: in 0 the back end stalls, in 1 branches are mispredicted.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass

import standin
from harness import run

NAMES = ("tma_frontend_bound", "tma_bad_speculation", "tma_backend_bound", "tma_retiring")


def x86(event, umask=0, cmask=0, edge=0, any_thread=0, pmu=standin.CORE_TYPE):
    return pmu, (event & 0xff) | event >> 8 << 32 | umask << 8 | edge << 18 | any_thread << 21 | cmask << 24


@dataclass
class Family:
    make: Callable
    events: dict  # a short name: (type, config), and the count in each phase
    formula: Callable  # from the short names to the shares in the order of NAMES
    sampled: "Family | None" = None  # what a recording uses instead

    def counts(self, phase=0):
        return {event: values[phase] for event, *values in self.events.values()}

    def shares(self, counts):
        return dict(zip(NAMES, self.formula(**{name: counts[event] for name, (event, *_) in self.events.items()})))

    def machine(self, folder):
        machine = self.make(folder)
        for event, count in (self.counts() | (self.sampled.counts() if self.sampled else {})).items():
            machine.count(event, count)
        return machine


def intel(model, **options):
    return lambda folder: standin.intel(folder, model, **options)


def four_wide(model, recovery, smt=False):
    def formula(nd, iss, rs, rec, clk, alone=0, ref=1):
        slots = 4 * (clk / 2 * (1 + alone / ref) if smt else clk)
        bad = (iss - rs + 4 * (rec / 2 if smt else rec)) / slots
        return nd / slots, bad, 1 - nd / slots - bad - rs / slots, rs / slots

    events = {"nd": (x86(0x9c, 1), 4100, 5200), "iss": (x86(0x0e, 1), 9300, 19000), "rs": (x86(0xc2, 2), 8700, 9900),
              "rec": (x86(0x0d, **recovery, any_thread=smt), 130, 900), "clk": (x86(0x3c), 10000, 11000)}
    if smt:
        events |= {"alone": (x86(0x3c, 2), 70, 90), "ref": (x86(0x3c, 1), 100, 100)}
    return Family(intel(model, smt=smt), events, formula)


def p_core(model, dropping=None, clears=None, samples=True, **options):
    def formula(fe, bad, be, ret, slots=1, drop=0, clear=0):
        total = fe + bad + be + ret
        front, back = fe / total - drop / slots, be / total + 5 * clear / slots
        return front, max(1 - front - back - ret / total, 0), back, ret / total

    def sampled_formula(slots, fe, be, ret, drop=0, clear=0):
        front, back = (fe - drop) / slots, (be + 5 * clear) / slots
        return front, 1 - front - back - ret / slots, back, ret / slots

    extra = {name: (event, 110, 230) for name, event in (("drop", dropping), ("clear", clears)) if event}
    events = {"slots": (x86(0, 4), 60000, 60100), "ret": (x86(0, 0x80), 14000, 15000),
              "bad": (x86(0, 0x81), 3000, 29000), "fe": (x86(0, 0x82), 7000, 8000), "be": (x86(0, 0x83), 35900, 8000)}
    ordinary = {"slots": (x86(0xa4, 1), 60000, 60100), "fe": (x86(0x9c, 1), 7100, 8100),
                "be": (x86(0xa4, 2), 35000, 8200), "ret": (x86(0xc2, 2), 14100, 15100)}
    make = intel(model, topdown=True, **options)
    return Family(make, events | extra, formula, Family(make, ordinary | extra, sampled_formula) if samples else None)


def e_core(model, width, frontend, speculation, backend, retiring, pmu=standin.CORE_TYPE):
    def formula(clk, fe, be, ret, bad=None):
        slots = width * clk
        return fe / slots, (slots - fe - be - ret if bad is None else bad) / slots, be / slots, ret / slots

    codes = {"clk": ((0x3c,), 10000, 11000), "fe": (frontend, 6000, 7000), "bad": (speculation, 2000, 25000),
             "be": (backend, 29000, 6000), "ret": (retiring, 11000, 12000)}
    return Family(intel(model), {name: (x86(*code, pmu=pmu), *rest) for name, (code, *rest) in codes.items() if code},
                  formula)


def zen(family, model, width):
    def formula(clk, fe, be, smt, dispatched, ret):
        return [count / (width * clk) for count in (fe, dispatched - ret, be, ret)]

    events = {"clk": (x86(0x76), 10000, 11000), "fe": (x86(0x1a0, 1), 6000, 7000),
              "be": (x86(0x1a0, 0x1e), 36000, 8000), "smt": (x86(0x1a0, 0x60), 1000, 1100),
              "dispatched": (x86(0xaa, 7), 16000, 45000), "ret": (x86(0xc1), 14000, 15000)}
    return Family(lambda folder: standin.amd(folder, family, model), events, formula)


def neoverse(midr, width, front_refill, back_refill, extra_slot=0):
    def formula(c, m, retired, speculated, sb, sf, ss):
        slots, real = width * c, retired / speculated
        used = 1 - (ss - extra_slot * c) / slots
        return ((sf - extra_slot * c) / slots - front_refill * m / c, (1 - real) * used + 4 * m / c,
                sb / slots - back_refill * m / c, real * used)

    codes = {"c": (0x11, 10000, 11000), "m": (0x10, 20, 300), "retired": (0x3a, 9000, 9500),
             "speculated": (0x3b, 9700, 21000), "sb": (0x3d, 27000, 8000), "sf": (0x3e, 13000, 19000),
             "ss": (0x3f, 40000, 27000)}
    return Family(lambda folder: standin.arm(folder, midr, slots=width),
                  {name: ((standin.ARM_TYPE, code), *rest) for name, (code, *rest) in codes.items()}, formula)


GRACEMONT = 5, (0x71,), None, (0x74,), (0xc2,)
CRESTMONT = 6, (0x71,), (0x73,), (0x74,), (0x72,)
SKYMONT = 8, (0x9c, 1), (0x73,), (0xa4, 2), (0xc2, 2)

FAMILIES = {
    "sandybridge": four_wide(0x2a, {"umask": 3, "cmask": 1}),
    "broadwell-smt": four_wide(0x4f, {"umask": 3, "cmask": 1}, smt=True),
    "skylake": four_wide(0x55, {"umask": 1}),
    "skylake-smt": four_wide(0x5e, {"umask": 1}, smt=True),
    "icelake": p_core(0x6a, x86(0x0d, 0x10), x86(0x0d, 1, cmask=1, edge=1)),
    "sapphirerapids": p_core(0x8f, x86(0xad, 0x10)),
    "alderlake-without-e-cores": p_core(0x97, x86(0xad, 0x10)),
    "unknown-p-core": p_core(0xfe, samples=False),
    "gracemont": e_core(0xbe, *GRACEMONT),
    "sierraforest": e_core(0xaf, *CRESTMONT),
    "zen4": zen(25, 0x11, 6),
    "zen5": zen(26, 0x02, 8),
    "neoverse-v1": neoverse(0x411fd401, 8, 4, 0),
    "neoverse-v2": neoverse(0x410fd4f1, 8, 1, 3),
    "neoverse-n2": neoverse(0x410fd493, 5, 1, 3),
    "neoverse-n2-r0p0": neoverse(0x410fd490, 5, 1, 3, extra_slot=1),
}

# By PMU. The machine is that of "cpu_core".
HYBRIDS = {
    name: {"cpu_core": p_core(model, dropping, hybrid=True), "cpu_atom": e_core(model, *atom, pmu=standin.ATOM_TYPE)}
    for name, model, dropping, atom in (("alderlake", 0x97, x86(0xad, 0x10), GRACEMONT),
                                        ("meteorlake", 0xaa, x86(0xad, 0x10), CRESTMONT),
                                        ("lunarlake", 0xbd, None, SKYMONT))
}


def hybrid_machine(folder, cores):
    machine = cores["cpu_core"].machine(folder)
    for event, count in cores["cpu_atom"].counts().items():
        machine.count(event, count)
    return machine


def stat(machine, *arguments):
    """The JSON of `stat` on `true`; on this machine if `machine` is None."""
    return json.loads(run("stat", "--format", "json", *arguments, "true", env=machine and machine.env()).stdout)


def values(document, pmu=None):
    """The values of a document's metrics by name, for one core type if `pmu` is given."""
    return {metric["name"]: metric["value"] for metric in document["metrics"] if pmu in (None, metric.get("pmu"))}
