"""How much of real programs' time has a whole stack with record's defaults, beside `--call-graph dwarf`."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import DATA, ROOT, STACKMETER, Row
from recordings import compiling

PYTHON = """
import ast, json, pathlib, re
for path in sorted(pathlib.Path(ast.__file__).parent.glob("*.py")):
    json.loads(json.dumps(re.findall(r"\\w+", ast.dump(ast.parse(path.read_text())))))
"""
PERL = r"my %seen; for (1..2e6) { (my $key = qq(k$_)) =~ s/(\d)0/$1/g; $seen{$key}++ } my @keys = sort keys %seen"
SQL = ("create temp table t as select i, md5(i::text) h from generate_series(1, 400000) i; create index on t (h); "
       "select count(distinct left(a.h, 4)) from t a join t b on a.h = b.h;")


def programs(folder: Path) -> dict[str, str]:
    """Shell commands by name. Servers listen on no network."""
    postgres = max(Path("/usr/lib/postgresql").glob("*/bin"))
    as_user = "setpriv --reuid 65534 --regid 65534 --clear-groups " * (os.geteuid() == 0)
    subprocess.run(f"{as_user}{postgres}/initdb -N db && go build -o cgo {ROOT}/tests/workloads/calling_c.go",
                   shell=True, check=True, cwd=folder, stdout=subprocess.DEVNULL)
    return {
        "g++": f"cd {DATA} && {shlex.join(compiling())}",
        "CPython": shlex.join(["/usr/bin/python3", "-c", PYTHON]),
        "perl": shlex.join(["perl", "-e", PERL]),
        "PostgreSQL": f"echo {shlex.quote(SQL)} | {as_user}{postgres}/postgres --single -D db postgres",
        "Redis": "redis-server --port 0 --unixsocket redis.sock --save '' & sleep 0.3; "
                 "redis-benchmark -s redis.sock -q -n 20000 -t set,get,lpush,zadd,lrange_100; "
                 "redis-cli -s redis.sock shutdown; wait",
        "ripgrep (Rust)": r"for i in 1 2 3 4; do rg -c -i '\w+_\w{9}\(' /usr/include; done",
        "Go with cgo": "./cgo without-callback",
        "Go that C calls back": "./cgo",
    }


def whole_share_and_size(command: str, folder: Path, *options: str) -> tuple[float, int]:
    path = folder / "stacks.data"
    subprocess.run([STACKMETER, "record", "-N", "-o", path, *options, "--", "sh", "-c", command], cwd=folder,
                   check=True, capture_output=True)
    lines = subprocess.run([STACKMETER, "report", "--format", "folded", path], capture_output=True, check=True,
                           text=True).stdout.splitlines()
    weights = {line: int(line.split()[-1]) for line in lines if "[unsampled" not in line}
    whole = sum(weight for line, weight in weights.items() if "[truncated]" not in line)
    return whole / sum(weights.values()), path.stat().st_size


def rows() -> Iterator[Row]:
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o777)
    try:
        for name, command in programs(folder).items():
            ours, size = whole_share_and_size(command, folder)
            dwarf, dwarf_size = whole_share_and_size(command, folder, "--call-graph", "dwarf")
            yield Row(f"whole stacks of {name}", f"{ours:.1%}", f"dwarf {dwarf:.1%}", "", "99%", ours >= 0.99)
            if name == "g++":
                yield Row("  its file", f"{size / 1e6:.1f} MB", f"dwarf {dwarf_size / 1e6:.1f} MB",
                          f"{size / dwarf_size:.2f}", "1/5", 5 * size <= dwarf_size)
    finally:
        shutil.rmtree(folder)
