"""Serves one request of the command, which has parsed the options: JSON on the file descriptor given."""

import importlib.util
import json
import signal
import sys

from . import FleetError
from .console import say

BAD_INPUT = 2


def main() -> int:
    with open(int(sys.argv[1]), "rb") as file:
        request = json.load(file)
    missing = [name for name in ("distributed", "fsspec", "pyarrow") if not importlib.util.find_spec(name)]
    if missing:
        raise FleetError(f"fleet needs {', '.join(missing)}, which {sys.executable} lacks\n"
                         "install them with: pip install dask distributed fsspec pyarrow\n"
                         "or set STACKMETER_PYTHON to a Python that has them")
    if request["job"] == "ingest":
        from . import ingest
        return 0 if ingest.run(request, sys.argv[2:]) else BAD_INPUT
    from . import query
    query.run(request, sys.argv[2])
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (FleetError, OSError, ImportError) as error:
        say(str(error))
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
