"""Each way to install, then the main job from what was installed, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from harness import ROOT, STACKMETER, compiled, run

# Builds from a copy of the sources are unoptimized and share their objects through ccache.
QUICK = {"MESON_FLAGS": "-Doptimization=0 -Ddebug=false"}
ENV = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "MAKEFLAGS", "MAKELEVEL")}


def shell(*command, cwd=None, **env):
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=ENV | env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make(*arguments):
    return shell("make", "-s", *arguments, cwd=ROOT)


def check_main_job(program, folder):
    shell(program, "run", "-e", "cpu-clock,page-faults", "-o", "profile.html", "--data", "perf.data", "--",
          compiled("truth.c"), "-r", "3", cwd=folder)
    assert "<canvas" in (folder / "profile.html").read_text()
    document = json.loads(shell(program, "report", "--by", "function", "--format", "json", cwd=folder))
    assert ["faulter"] in [row["frames"] for row in document["rows"]]


def check_module(python, folder, **env):
    where = shell(python, "-c", "import stackmeter; print(stackmeter.__file__);"
                  "assert ('faulter',) in [row.frames for row in stackmeter.load().rows('function')]",
                  cwd=folder, **env)
    assert not where.startswith(str(ROOT))


def check_c_program(libdir, folder, **env):
    for name, library in ("top_functions", "stackmeter"), ("mark_regions", "stackmeter-region"):
        flags = shell("pkg-config", "--cflags", "--libs", library, PKG_CONFIG_PATH=str(libdir / "pkgconfig"), **env)
        shell("cc", ROOT / "examples" / f"{name}.c", "-o", name, *flags.split(), cwd=folder)
    assert "computer" in shell("./top_functions", cwd=folder, LD_LIBRARY_PATH=str(libdir))
    shell("./mark_regions", cwd=folder, LD_LIBRARY_PATH=str(libdir), STACKMETER_REGION_OUTPUT="regions")
    assert "sort" in run("report", folder / "regions").stdout


def check_pip(source, folder, **env):
    shell(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python = folder / "venv" / "bin" / "python"
    shell(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-cache-dir", source,
          cwd=folder, **env)
    check_main_job(folder / "venv" / "bin" / "stackmeter", folder)
    check_module(python, folder)
    fleet = subprocess.run([folder / "venv" / "bin" / "stackmeter", "fleet", "report", "x"], capture_output=True,
                           text=True, env={"PATH": "/usr/bin"})
    assert fleet.returncode == 2 and str(python.parent) in fleet.stderr and "pip install" in fleet.stderr
    assert list(folder.glob("venv/lib/*/site-packages/stackmeter/_native.pyi"))


def test_a_program_builds_against_the_build_folder(tmp_path):
    make()
    flags = shell("pkg-config", "--cflags", "--libs", "stackmeter",
                  PKG_CONFIG_PATH=str(ROOT / "build" / "meson-uninstalled"))
    shell("cc", ROOT / "examples" / "top_functions.c", "-o", "top_functions", *flags.split(), cwd=tmp_path)
    check_main_job(ROOT / "build" / "stackmeter", tmp_path)
    assert "computer" in shell("./top_functions", cwd=tmp_path)


def test_make_install(tmp_path):
    make("install", f"DESTDIR={tmp_path}/stage", "PREFIX=/opt/sm")
    prefix = tmp_path / "stage" / "opt" / "sm"
    check_main_job(prefix / "bin" / "stackmeter", tmp_path)
    check_c_program(prefix / "lib", tmp_path, PKG_CONFIG_SYSROOT_DIR=str(tmp_path / "stage"))
    for name in ("man/man1/stackmeter.1", "man/man1/stackmeter-fleet-ingest.1", "zsh/site-functions/_stackmeter",
                 "bash-completion/completions/stackmeter", "fish/vendor_completions.d/stackmeter.fish"):
        assert (prefix / "share" / name).stat().st_size


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_deb(tmp_path):
    make("deb", f"DIST={tmp_path}")
    package, = tmp_path.glob("*.deb")
    assert "libdw1" in shell("dpkg-deb", "--field", package, "Depends")
    shell("dpkg-deb", "--extract", package, tmp_path / "root")
    usr = tmp_path / "root" / "usr"
    check_main_job(usr / "bin" / "stackmeter", tmp_path)
    check_c_program(next(usr.glob("lib/*/pkgconfig")).parent, tmp_path, PKG_CONFIG_SYSROOT_DIR=str(usr.parent))
    check_module(sys.executable, tmp_path, PYTHONPATH=str(usr / "lib" / "python3" / "dist-packages"))


def test_wheel(tmp_path):
    make("wheel", f"DIST={tmp_path}", f"PYTHON={sys.executable}")
    check_pip(*tmp_path.glob("*.whl"), tmp_path)


def test_pip_install_of_the_folder(tmp_path):
    check_pip(ROOT, tmp_path)


def test_sdist(tmp_path):
    make("sdist", f"DIST={tmp_path}", f"PYTHON={sys.executable}")
    check_pip(*tmp_path.glob("*.tar.gz"), tmp_path, **QUICK)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_pip_install_from_git(tmp_path):
    check_pip(f"git+file://{ROOT}", tmp_path, **QUICK)


@pytest.mark.skipif(not shutil.which("groff"), reason="needs groff")
def test_man_pages_have_every_option_of_the_help_and_format_cleanly():
    pages = run("generate", "pages").stdout.split()
    assert {"stackmeter", "stackmeter-report", "stackmeter-fleet-diff"} <= set(pages)
    for page in pages:
        shown = subprocess.run(["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=500n"], capture_output=True,
                               text=True, input=run("generate", "man", page).stdout)
        assert not shown.stderr
        words = run(*page.split("-")[1:], "--help").stdout.split()
        assert {word for word in words if word.startswith("--")} - {"--help'"} <= set(shown.stdout.split())


def bash_completions(script, line):
    return shell("bash", "-c", 'source "$0"; read -ra COMP_WORDS <<<"${1}#"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1));'
                 'COMP_WORDS[-1]=${COMP_WORDS[-1]%#}; _stackmeter; echo "${COMPREPLY[@]}"', script, line).split()


def fish_completions(script, line):
    listing = shell("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]", script, line)
    return [entry.split("\t")[0] for entry in listing.splitlines()]


def zsh_completions(script, line):
    """Presses Tab in a real line editor, and notes the matches that get added."""
    (script.parent / ".zshrc").write_text(f"""
        fpath=({script.parent} $fpath); autoload -U compinit; compinit -u -D
        compadd() {{
            [[ " $* " == *" -"[OAD]" "* ]] ||
                {{ local -a got; builtin compadd -O got "$@"; print -l -- $got >>~/found; }}
            builtin compadd "$@"
        }}
        comppostfuncs=(exit)""")
    (script.parent / "found").write_text("")
    shell("zsh", "-fc", 'zmodload zsh/zpty; zpty z zsh -di; zpty -wn z "$0\t"; zpty -r z >/dev/null; true', line,
          HOME=str(script.parent), TERM="xterm")
    return sorted(set((script.parent / "found").read_text().split()))


@pytest.mark.parametrize("name, complete", [("bash", bash_completions), ("fish", fish_completions),
                                            ("zsh", zsh_completions)], ids=["bash", "fish", "zsh"])
def test_completions(tmp_path, name, complete):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    script = tmp_path / "_stackmeter"
    script.write_text(shell(STACKMETER, "generate", name))
    for line, expected in {"repo": "report", "report --symf": "--symfs", "report --by fun": "function",
                           "fleet ing": "ingest", "fleet report x --group": "--group-by"}.items():
        assert complete(script, f"stackmeter {line}") == [expected]
