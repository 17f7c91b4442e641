"""Records two commands five times each, and fails if the second has 5% more page faults. It then shows where.

python3 regression_gate.py ./old ./new
"""

import sys

import stackmeter

RUNS = 5


def record(program: str, path: str) -> stackmeter.Recording:
    recording = stackmeter.record([program], path, events="page-faults", period=1, discard_output=True)
    for warning in recording.warnings:
        print("warning:", warning, file=sys.stderr)
    if recording.status:
        sys.exit(f"{program} ended with status {recording.status}")
    return recording


old_program, new_program = sys.argv[1:]
base, new = [], []
for run in range(1, RUNS + 1):  # in turn, so that a drifting machine treats both alike
    base.append(record(old_program, f"base-{run}.data"))
    new.append(record(new_program, f"new-{run}.data"))

print(stackmeter.load(new).rows("function", fold_kernel=True, top=3))

diff = stackmeter.diff(base, new, by="function", fold_kernel=True, fail_on="page-faults>+5%")
gate = diff.gates[0]
print(f"{gate.limit} {gate.outcome}: {gate.change:+.0f} a run")
if diff.failed:
    function = diff.to_dict()["rows"][0]["frames"][0]
    print("most of all in", function)
    if function.startswith("["):  # such as [libz.so.1]: code with no symbols
        sys.exit(1)
    for line in stackmeter.annotate(function, new).to_dict()["functions"][0]["lines"]:
        if line["self"]:
            print(f"{line['self']['events'][gate.name]} faults at line {line['line']}: {line['source']}")
    sys.exit(1)
