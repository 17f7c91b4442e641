"""Small profiles for the tests of the page, the SVG and the terminal browser."""

import random

HOSTILE = "</script><img src=x onerror=window.broken=1>&amp]]>\"'"

# Instructions per cycle, and the share of the samples.
SHOP = {
    "main;serve;scan": (0.5, 30),
    "main;serve;parse": (3.0, 25),
    "main;serve;parse;walk;walk": (1.5, 15),
    "main;index;scan": (1.0, 15),
    "main;index": (2.0, 14.8),
    "main;rare": (1.0, 0.2),
}


def write_shop(path, samples=3000, grouped=False):
    """perf script text of two threads over three seconds. `index` runs only in the worker and in the first half.

    Samples at one moment are a group's. As each is in a stack of its own, their ratios are then smeared.
    """
    chance = random.Random(5)
    with open(path, "w") as out:
        for at in range(samples):
            stack, = chance.choices(list(SHOP), [share for _, share in SHOP.values()])
            thread = ("shop 7", "worker 8")[at % 2]
            if "index" in stack and (thread != "worker 8" or at > samples / 2):
                stack = "main;serve;scan"
            frames = "".join(f"\t1000 {name} (/bin/shop)\n" for name in reversed(stack.split(";")))
            for delay, event, period in ((0, "cycles", 1000), (1e-5, "instructions", 1000 * SHOP[stack][0])):
                time = 100 + at / 1000 + (0 if grouped else delay)
                out.write(f"{thread} {time:.6f}: {round(period * chance.uniform(0.5, 1.5))} {event}:\n{frames}\n")
    return path


def write_runs(folder):
    """Five folded runs a side, as arguments of diff: `slower` doubles, `faster` halves, `gone` gives way to `fresh`."""
    chance, arguments = random.Random(3), []
    sides = {"base": {"slower": 1, "faster": 2, "gone": 1}, "new": {"slower": 2, "faster": 1, "fresh": 1}}
    for side, weights in sides.items():
        arguments.append(f"--{side}")
        for run in range(5):
            arguments.append(folder / f"{side}{run}.folded")
            arguments[-1].write_text("".join(f"main;{name} {round(weight * 10000 + chance.gauss(0, 100))}\n"
                                             for name, weight in {**weights, "steady": 1}.items()))
    return arguments


def write_masked_runs(folder):
    """`slower` doubles its own cost, which its callee's noise hides in its total. Gives the arguments of `diff`."""
    arguments = []
    for side, own in (("base", 1000), ("new", 2000)):
        arguments.append(f"--{side}")
        for run, noise in enumerate((1000, 9000, 3000, 7000, 5000)):
            arguments.append(folder / f"{side}{run}")
            arguments[-1].write_text(f"slower {own + run}\nslower;noisy {noise}\n"
                                     f"std::operator< <char, std::allocator<char> >;compare {own}\n")
    return arguments


def write_speedup(folder):
    """A noisy base and a steady new side at a fifth of it. Gives the arguments of `diff`."""
    runs = [folder / f"run{number}" for number in range(6)]
    for path, value in zip(runs, (8000, 10000, 12000, 2000, 2000, 2000), strict=True):
        path.write_text(f"main {value}\n")
    return ["--base", *runs[:3], "--new", *runs[3:]]


def write_trade(folder):
    """perf script text of a program that becomes 47% faster, and has five times the page faults. For `diff`."""
    arguments = []
    for side, work, growth, faults in (("base", 990_000, 10_000, 1000), ("new", 500_000, 30_000, 5000)):
        arguments.append(f"--{side}")
        for run in range(3):
            arguments.append(folder / f"{side}{run}.txt")
            arguments[-1].write_text("".join(
                f"app 7 1.{at:06}: {period + run - 1} {event}:\n\t1 {name} (/app)\n\t2 main (/app)\n\n"
                for at in range(200) for name, event, period in (
                    ("compute", "cpu-clock", work), ("grow", "cpu-clock", growth), ("grow", "page-faults", faults))))
    return arguments
