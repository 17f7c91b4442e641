"""The build without sanitizers, whose memory and descriptors can be capped."""

import functools
import resource
import subprocess

from harness import ROOT

PLAIN = ROOT / "build" / "stackmeter"


@functools.cache
def build():
    subprocess.run(["make", "-s"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)


def limited(**limits):
    """A preexec_fn that sets both the soft and the hard limits, as in limited(NOFILE=8)."""
    def apply():
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, "RLIMIT_" + name), (value, value))
    return apply


def run_plain(*arguments, limits, status=0, **options):
    build()
    result = subprocess.run([PLAIN, *map(str, arguments)], stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            errors="replace", timeout=300, preexec_fn=limited(**limits), **options)
    assert status is None or result.returncode == status, result.stderr[-1000:]
    return result
