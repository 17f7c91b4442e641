"""Builds the wheel and the sdist for pip (PEP 517) with `make` and the standard library, so that it needs no index."""

import base64
import csv
import hashlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VERSION = re.findall(r"\bversion: '([^']+)'", (ROOT / "meson.build").read_text())[0]
NAME = f"stackmeter-{VERSION}"
TAG = "cp311-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())

# Where the parts of an installation go in a wheel.
PLACES = {
    "lib/stackmeter/python": "",
    "bin": f"{NAME}.data/scripts/",
    "share": f"{NAME}.data/data/share/",
}


def metadata() -> bytes:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = ["Metadata-Version: 2.2", f"Name: {project['name']}", f"Version: {VERSION}",
             f"Summary: {project['description']}", f"License: {project['license']['text']}",
             f"Requires-Python: {project['requires-python']}", "Description-Content-Type: text/markdown"]
    for extra, packages in project["optional-dependencies"].items():
        lines += [f"Provides-Extra: {extra}", *(f'Requires-Dist: {name}; extra == "{extra}"' for name in packages)]
    return "\n".join([*lines, "", ""]).encode() + Path(ROOT, project["readme"]).read_bytes()


def install(stage: Path) -> None:
    # pip isolates a build through these two, which would hide meson's own modules from it.
    environment = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    made = subprocess.run(["make", "install", f"DESTDIR={stage}", "PREFIX=/usr/local", "LIBDIR=lib",
                           "INSTALL_FLAGS=--strip"], cwd=ROOT, env=environment)
    if made.returncode:
        sys.exit("stackmeter did not build; docs/install.md lists the packages that it needs")
    if not (stage / "usr/local/lib/stackmeter/python").is_dir():
        sys.exit("the module needs Python's headers (python3-dev); install them, run `make clean` and try again")


def wheel_members(prefix: Path) -> Iterator[tuple[str, bytes]]:
    for folder, place in PLACES.items():
        for path in sorted((prefix / folder).rglob("*")):
            if path.is_file():
                yield place + str(path.relative_to(prefix / folder)), path.read_bytes()
    yield f"{NAME}.dist-info/METADATA", metadata()
    yield f"{NAME}.dist-info/WHEEL", (f"Wheel-Version: 1.0\nGenerator: stackmeter\nRoot-Is-Purelib: false\n"
                                      f"Tag: {TAG}\n").encode()


def add_member(wheel: zipfile.ZipFile, name: str, content: bytes) -> None:
    member = zipfile.ZipInfo(name)
    member.external_attr = (0o100755 if name.startswith(PLACES["bin"]) else 0o100644) << 16
    wheel.writestr(member, content, zipfile.ZIP_DEFLATED)


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    file_name, record_name = f"{NAME}-{TAG}.whl", f"{NAME}.dist-info/RECORD"
    record = io.StringIO()
    with tempfile.TemporaryDirectory() as stage:
        install(Path(stage))
        with zipfile.ZipFile(Path(wheel_directory, file_name), "w") as wheel:
            for name, content in wheel_members(Path(stage, "usr/local")):
                digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
                csv.writer(record).writerow([name, f"sha256={digest}", len(content)])
                add_member(wheel, name, content)
            csv.writer(record).writerow([record_name, "", ""])
            add_member(wheel, record_name, record.getvalue().encode())
    return file_name


def source_files() -> list[str]:
    """What git tracks; or, in an unpacked sdist, what that was made of."""
    if (ROOT / "SOURCES").exists():
        return (ROOT / "SOURCES").read_text().splitlines()
    return subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, check=True, stdout=subprocess.PIPE,
                          text=True).stdout.split("\0")[:-1]


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    names = [name for name in source_files() if (ROOT / name).exists()]
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        for name in names:
            archive.add(ROOT / name, f"{NAME}/{name}", filter=anonymous)
        for name, content in ("PKG-INFO", metadata()), ("SOURCES", "\n".join(names).encode()):
            member = tarfile.TarInfo(f"{NAME}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return f"{NAME}.tar.gz"


if __name__ == "__main__":
    kind, destination = sys.argv[1:]
    os.makedirs(destination, exist_ok=True)
    print(Path(destination, build_wheel(destination) if kind == "wheel" else build_sdist(destination)))
