import os
from pathlib import Path

from harness import scratch

# Tests neither read nor fill the user's build-id cache and settings. Downloads stay cached.
os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
os.environ.setdefault("CCACHE_DIR", str(Path(os.environ["XDG_CACHE_HOME"]) / "ccache"))
os.environ.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
os.environ["HOME"] = scratch().name
for name in ("XDG_CONFIG_HOME", "DEBUGINFOD_URLS", "COLUMNS", "PERF_BUILDID_DIR"):
    os.environ.pop(name, None)
