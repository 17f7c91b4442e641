"""Naming addresses: ELF symbols, where binaries are found, the kernel, and generated code."""

import collections
import gzip
import os
import re
import shutil
import struct
import subprocess

import pytest
from harness import WORKLOADS, needs_perf, run
from perf_data import SampleId
from placed import BASE, PID, Recording, build_id, names, output, program, recording_of, symbols

KERNEL = 0xFFFFFFFF81000000
MODULE = 0xFFFFFFFFC0400000
ELSEWHERE = {"host": "another-host", "release": "4.19.0-other"}


def perf_stacks(data):
    """Thread and functions of each sample, outermost first, with None for a frame that has no name."""
    stacks = collections.Counter()
    for sample in output("perf", "script", "-i", data, "--no-inline", "-F", "comm,ip,sym").strip().split("\n\n"):
        thread, *lines = sample.split("\n")
        frames = [line.split(None, 1)[1] for line in reversed(lines)]
        stacks[(thread.strip(), *(None if name == "[unknown]" else re.sub("@+GLIBC.*", "", name)
                                  for name in frames))] += 1
    return stacks


@needs_perf
@pytest.mark.parametrize("build", ["gcc", "g++ -gdwarf-5", "rustc", "rustc -Csymbol-mangling-version=v0", "go"])
def test_fresh_recordings_have_the_stacks_that_perf_shows(build, tmp_path, monkeypatch):
    if not shutil.which(build.split()[0]):
        pytest.skip(f"needs {build}")
    data, binary = tmp_path / "data", program(*build.split())
    monkeypatch.setenv("HOME", str(tmp_path))
    output("perf", "record", "-g", "-e", "cpu-clock", "-F", "4000", "-o", data, binary)
    ours = collections.Counter()
    for line in run("script", "--no-inline", data).stdout.strip().split("\n\n"):
        head, *lines = line.split("\n")
        frames = [re.fullmatch(r"\s*\w+ (.*?)(\+0x\w+)? \([^(]*\)", frame)[1] for frame in reversed(lines)]
        ours[(head.split()[0], *(None if name == "[unknown]" or "+0x" in name else name for name in frames))] += 1
    theirs = perf_stacks(data)
    assert ours.total() == theirs.total() > 100

    # perf 6.1 leaves some stubs unnamed and gives others to _init. It also looks a return address up as it is, and so
    # past the end of a caller whose last instruction is the call.
    def comparable(stacks):
        kept = collections.Counter()
        for stack, count in stacks.items():
            kept[tuple(None if re.search(r"@plt$|^_init$|^\.plt|^_start$|^_dl_start_user$", name or "") else name
                       for name in stack)] += count
        return kept

    assert (comparable(ours) - comparable(theirs)).total() <= ours.total() // 100


ALIASES = """
    .macro function name, binding, size
    .\\binding \\name; .type \\name, @function; .size \\name, \\size; \\name:
    .endm
    function weak_and_longest, weak, 16; function local, local, 16; .fill 16
    function local_and_longer, local, 16; function __global, globl, 16; .fill 16
    function _underscored, globl, 16; function plain, globl, 16; .fill 16
    function short, globl, 16; function longer, globl, 16; .fill 16
    function unsized, globl, 0; .fill 16
    function outer, globl, 48; .fill 16; function inner, local, 16; .fill 32
    .fill 16
    function last, globl, 16; .fill 16
"""


def test_aliases_sizes_and_gaps(tmp_path):
    output("cc", "-shared", "-nostdlib", "-x", "assembler", "-", "-o", tmp_path / "lib.so", input=ALIASES)
    wanted = ["local", "__global", "plain", "longer", "unsized", "outer", "inner", "outer", "[lib.so]", "last"]
    addresses = [symbols(tmp_path / "lib.so")["local"][0] + 16 * i + 15 for i in range(len(wanted))]
    frames, _ = names(recording_of(tmp_path / "lib.so", addresses).write(tmp_path / "data"))
    assert [frames[f"{address:x}"][0] for address in addresses] == wanted


CALLER = """
void first(void), second(void), *keep;
static void chosen(void) {}
static void *picked_at_load(void) { return chosen; }
static void picked(void) __attribute__((ifunc("picked_at_load")));
void caller(void) { keep = second; first(); second(); picked(); }
"""


@pytest.mark.parametrize("compiler", [
    "cc", "cc -fcf-protection -Wl,-z,ibtplt", "cc -Wl,-z,now", "cc -m32", "cc -m32 -fcf-protection -Wl,-z,ibtplt",
    "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-gcc -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt"])
def test_plt_stubs(compiler, tmp_path):
    is_arm = compiler.startswith("aarch64")
    if not shutil.which(compiler.split()[0]) or os.uname().machine != "x86_64":
        pytest.skip(f"needs {compiler} on x86-64")
    library = tmp_path / "lib.so"
    output(*compiler.split(), "-shared", "-fPIC", "-nostdlib", "-x", "c", "-", "-o", library, input=CALLER)
    listing = output("aarch64-linux-gnu-objdump" if is_arm else "objdump", "-d", library)
    stubs = {int(at, 16) + 4: name for at, name in re.findall(r"^(\w+) <(.*@plt)>:", listing, re.M)}
    assert len(stubs) == 3
    data = recording_of(library, stubs, arch="aarch64" if is_arm else "x86_64").write(tmp_path / "data")
    assert names(data)[0] == {f"{at:x}": [re.sub(r"\*ABS\*[^@]*", "picked_at_load", name)]
                              for at, name in stubs.items()}


class App:
    """A copy of the C program, and one sample in it."""

    def __init__(self, folder):
        self.folder, self.binary = folder, folder / "bin" / "app"
        self.binary.parent.mkdir()
        shutil.copy(program("gcc"), self.binary)
        self.address = symbols(self.binary)["call_library"][0]

    def record(self, **options):
        self.data = recording_of(self.binary, [self.address], **options).write(self.folder / "data")

    def name(self, *options, **run_options):
        frames, self.warnings = names(self.data, *options, **run_options)
        return frames[f"{self.address:x}"][0]


@pytest.fixture
def app(tmp_path):
    return App(tmp_path)


def test_another_build_is_not_used(app):
    app.record()
    recorded = build_id(app.binary)
    shutil.copy(program("gcc", "-gdwarf-4"), app.binary)
    assert app.name() == "[app]"
    assert len(app.warnings) == 1 and f"{app.binary} was not used" in app.warnings[0] and recorded in app.warnings[0]


@needs_perf
def test_perfs_build_id_cache(app):
    app.record()
    output("perf", "--buildid-dir", app.folder / "cache", "buildid-cache", "-a", app.binary)
    app.binary.unlink()
    shutil.copy(program("gcc", "-gdwarf-4"), app.binary)
    assert app.name(env=dict(os.environ, PERF_BUILDID_DIR=str(app.folder / "cache"))) == "call_library"
    assert app.name("--buildid-dir", app.folder / "cache") == "call_library" and not app.warnings
    (app.folder / "cache").rename(app.folder / ".debug")
    assert app.name(env=dict(os.environ, HOME=str(app.folder))) == "call_library"
    (app.folder / ".debug").rename(app.folder / "data.debug")
    assert app.name() == "call_library"


def test_symfs_replaces_this_machines_files(app):
    app.record()
    root = app.folder / "root"
    copy = root / app.binary.relative_to("/")
    copy.parent.mkdir(parents=True)
    assert app.name("--symfs", root) == "[app]"
    app.binary.rename(copy)
    assert app.name("--symfs", root) == "call_library"


def test_a_file_that_cannot_be_checked_serves_only_its_own_machine(app):
    app.record(checked=False)
    assert app.name() == "call_library"
    app.record(checked=False, **ELSEWHERE)
    assert app.name() == "[app]" and "--symfs /" in app.warnings[0]
    assert app.name("--symfs", "/") == "call_library"


def test_a_file_that_cannot_be_checked_and_has_changed_is_not_used(app):
    app.record(checked=False)
    assert app.name() and not app.warnings
    os.utime(app.data, (1, 1))
    assert app.name() == "[app]" and "has changed since it ran" in app.warnings[0]


@pytest.mark.parametrize("option", ["--symfs", "--kallsyms"])
def test_a_mistyped_path_is_an_error(app, option):
    app.record()
    assert f"{option} /no/such: No such file" in run("report", app.data, option, "/no/such", status=2).stderr


@pytest.mark.parametrize("damage", [lambda data: data[:len(data) // 2], lambda data: b"", lambda data: data[4:]])
def test_a_damaged_binary_gets_one_warning(app, damage):
    app.record()
    app.binary.write_bytes(damage(app.binary.read_bytes()))
    assert app.name() == "[app]"
    assert len(app.warnings) == 1 and str(app.binary) in app.warnings[0] and "damaged" in app.warnings[0]


def test_missing_binaries_share_one_short_warning(tmp_path):
    recording = Recording()
    os.mkfifo(tmp_path / "lib0.so")
    for i in range(40):
        recording.map(tmp_path / f"lib{i}.so", BASE + 4096 * i, 4096).sample(str(i), BASE + 4096 * i + 8)
    _, warnings = names(recording.write(tmp_path / "data"), timeout=60)
    assert len(warnings) == 1 and "lib0.so" in warnings[0] and "and 37 more" in warnings[0]


def running(command):
    """Starts what ends with its input, once it has printed a line."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    if not process.stdout.readline():
        pytest.skip(f"cannot run {command[0]} here")
    return process


@pytest.mark.parametrize("checked", [True, False])
def test_a_deleted_binary_is_read_through_its_process(tmp_path, checked):
    binary = tmp_path / "app"
    output("cc", "-x", "c", "-", "-o", binary,
           input='#include <unistd.h>\nint main(void) { char c; write(1, "\\n", 1); read(0, &c, 1); }')
    address = symbols(binary)["main"][0]
    with running([binary]) as process:
        data = recording_of(binary, [address], f"{binary} (deleted)", checked, pid=process.pid).write(tmp_path / "data")
        binary.unlink()
        shutil.copy(program("gcc"), binary)
        assert names(data) == ({f"{address:x}": ["main"]}, [])
    assert names(data)[0][f"{address:x}"][0].startswith("[app")


@pytest.mark.parametrize("checked", [True, False])
def test_a_binary_in_another_mount_namespace(app, checked):
    mounted = app.folder / "mounted"
    mounted.mkdir()
    shutil.copy(program("g++", "-gdwarf-5"), mounted / "app")
    script = f"mount --bind {app.binary.parent} {mounted} && echo && read line"
    with running(["unshare", "--mount", *(["--map-root-user"] if os.getuid() else []), "sh", "-c", script]) as process:
        app.record(path=mounted / "app", checked=checked, pid=process.pid)
        assert app.name() == "call_library" and not app.warnings


def test_the_vdso_is_that_of_the_recorded_kernel(tmp_path):
    with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", buffering=0) as memory:
        start, end = (int(at, 16) for at in re.search(r"(\w+)-(\w+) .*\[vdso]", maps.read()).groups())
        memory.seek(start)
        (tmp_path / "vdso").write_bytes(memory.read(end - start))
    at, name = re.search(r"(\w+) T (__\w+_clock_getres)", output("nm", "-D", tmp_path / "vdso")).groups()
    for machine, wanted in (({}, name), (ELSEWHERE, "[vdso]")):
        data = Recording(**machine).map("[vdso]").sample("a", BASE + int(at, 16)).write(tmp_path / "data")
        assert names(data)[0] == {"a": [wanted]}


KALLSYMS = f"""0000000000000000 A fixed_percpu_data
{KERNEL:x} T _text
{KERNEL + 0x100:x} T first_alias
{KERNEL + 0x100:x} t last_alias
{KERNEL + 0x200:x} W schedule
{MODULE + 0x80:x} t pcm_read\t[snd_pcm]
{MODULE:x} t pcm_open\t[snd_pcm]
"""


def kernel_recording(path, shift=0, kernel_id="ab" * 20, **machine):
    recording = Recording(**(machine or ELSEWHERE))
    recording.map("[kernel.kallsyms]_text", KERNEL + shift, 1 << 24, KERNEL + shift, kernel_id, kernel=True)
    recording.map("/lib/modules/4.19.0-other/snd-pcm.ko.xz", MODULE + 2 * shift, 4096, kernel=True)
    recording.sample("a", KERNEL + shift + 0x1FF).sample("b", KERNEL + shift + 0x200)
    recording.sample("c", MODULE + 2 * shift + 0x90)
    return recording.write(path)


KERNEL_NAMES = ({"a": ["last_alias"], "b": ["schedule"], "c": ["pcm_read"]}, [])


@pytest.mark.parametrize("shift", [0, 0x1200000])
@pytest.mark.parametrize("saved", [
    KALLSYMS.encode(), KALLSYMS.replace("\n", "\r\n\r\n").encode("utf-8-sig"), gzip.compress(KALLSYMS.encode()),
    f"Symbols\n{KALLSYMS}".rstrip().replace("\t", "  ").replace("\n", " \n").encode()],
    ids=["plain", "windows", "gzip", "pasted"])
def test_kallsyms_is_relocated(tmp_path, shift, saved):
    (tmp_path / "kallsyms").write_bytes(saved)
    assert names(kernel_recording(tmp_path / "data", shift), "--kallsyms", tmp_path / "kallsyms") == KERNEL_NAMES


@pytest.mark.parametrize("place", ["recording/kcore_dir", "recording.debug/.build-id/ab/" + "ab" * 19])
def test_kallsyms_that_was_kept_with_the_recording(tmp_path, place):
    (tmp_path / place).mkdir(parents=True)
    (tmp_path / place / "kallsyms").write_text(KALLSYMS)
    (tmp_path / "recording").mkdir(exist_ok=True)
    kernel_recording(tmp_path / "recording" / "data")
    assert names(tmp_path / "recording") == KERNEL_NAMES


@pytest.mark.parametrize("machine", [{"kernel_id": None}, {"release": os.uname().release}])
def test_this_kernels_symbols_never_name_anothers(tmp_path, machine):
    frames, warnings = names(kernel_recording(tmp_path / "data", **machine))
    assert frames["a"] == ["[kernel.kallsyms]"] and "--kallsyms" in warnings[0]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="links for x86-64's kernel addresses")
def test_vmlinux_and_module_files_stand_in_for_kallsyms(tmp_path):
    output("cc", "-O2", "-g", "-fno-pie", "-mcmodel=kernel", "-c", WORKLOADS / "inlined.c", "-o", "a.o", cwd=tmp_path)
    output("ld", "--build-id", f"-Ttext={KERNEL:x}", "--defsym=_text=main", "--unresolved-symbols=ignore-all", "a.o",
           "-o", "vmlinux", cwd=tmp_path)
    output("ld", "-r", "--build-id", "a.o", "-o", "toy.ko", cwd=tmp_path)
    kernel, module, shift = symbols(tmp_path / "vmlinux"), symbols(tmp_path / "toy.ko"), 0x200000
    text = kernel["main"][0] + shift
    recording = Recording(**ELSEWHERE).map("[kernel.kallsyms]_text", text, 4096, text, build_id(tmp_path / "vmlinux"),
                                           kernel=True)
    recording.map("/lib/modules/toy.ko", MODULE, 4096, 0, build_id(tmp_path / "toy.ko"), kernel=True)
    for offset in range(kernel["churn"][1]):
        recording.sample(f"k{offset}", kernel["churn"][0] + shift + offset)
    recording.sample("m", MODULE + module["churn"][0])
    recording.records.append(recording.writer.bpf_symbol(SampleId(0, 0), "bpf_toy", MODULE + 8192, 16))
    frames, warnings = names(recording.sample("b", MODULE + 8200).write(tmp_path / "data"), "--symfs", tmp_path)
    assert not warnings and frames.pop("m") == ["churn"] and frames.pop("b") == ["bpf_toy"]
    assert set(map(tuple, frames.values())) == {("churn",), ("churn", "mix"), ("churn", "mix", "scramble")}


def test_hidden_kernel_addresses_are_explained(tmp_path):
    (tmp_path / "kallsyms").write_text(re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS))
    assert "kptr_restrict" in names(kernel_recording(tmp_path / "data"), "--kallsyms", tmp_path / "kallsyms")[1][0]


def test_later_entries_of_a_perf_map_win(tmp_path):
    (tmp_path / f"perf-{PID}.map").write_text(
        "1010 10 buried\n1000 100 JS:*old one.js:1\n0x1040 0x10 new (x; y)\r\nnonsense\n\n1200 1")
    recording = Recording().map("//anon", 0x1000, 0x1000)
    for address in (0x1010, 0x104F, 0x1050, 0x1100):
        recording.sample(f"{address:x}", address)
    frames, warnings = names(recording.write(tmp_path / "data"), "--symfs", tmp_path)
    assert frames == {"1010": ["JS:*old one.js:1"], "104f": ["new (x; y)"], "1050": ["JS:*old one.js:1"],
                      "1100": [f"[perf-{PID}.map]"]}
    assert len(warnings) == 1 and ".map:4:" in warnings[0]


@pytest.mark.parametrize("times", [3, 8, 9, 50])
def test_code_that_was_replaced_many_times_has_its_last_name(tmp_path, times):
    (tmp_path / f"perf-{PID}.map").write_text("".join(f"{0x1080 - i:x} {0x10 + i:x} f{i}\n" for i in range(times)))
    recording = Recording().map("//anon", 0x1000, 0x1000)
    for address in range(0x1080, 0x1084):
        recording.sample(f"{address:x}", address)
    assert list(names(recording.write(tmp_path / "data"), "--symfs", tmp_path)[0].values()) == [[f"f{times - 1}"]] * 4


@pytest.mark.parametrize("end, last", [("\r", ""), ("\r", "\n"), ("\r\n", ""), (" \t\n", "")])
def test_line_ends_of_perf_maps_and_kallsyms(tmp_path, end, last):
    (tmp_path / f"perf-{PID}.map").write_text(f"1000 10 one{end}1010 10 two words{end}{last}")
    recording = Recording().map("//anon", 0x1000, 0x1000).sample("a", 0x1000).sample("b", 0x1010)
    assert names(recording.write(tmp_path / "jit"), "--symfs", tmp_path) == ({"a": ["one"], "b": ["two words"]}, [])

    (tmp_path / "clean").write_text(KALLSYMS)
    (tmp_path / "changed").write_text(end.join(KALLSYMS.splitlines()) + end + last)
    data = kernel_recording(tmp_path / "kernel")
    assert names(data, "--kallsyms", tmp_path / "changed") == names(data, "--kallsyms", tmp_path / "clean")


def test_this_machines_perf_map_serves_only_its_own_recordings(tmp_path):
    path = f"/tmp/perf-{os.getpid()}.map"
    with open(path, "w") as file:
        file.write("1000 10 generated\n")
    try:
        for machine, is_named in (({}, True), ({"host": "another-host"}, False)):
            recording = Recording(os.getpid(), **machine).map("//anon", 0x1000, 0x1000).sample("a", 0x1000)
            assert (names(recording.write(tmp_path / "data"))[0]["a"] == ["generated"]) == is_named
    finally:
        os.unlink(path)


def jitdump(*records):
    return struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, PID, 0, 0) + b"".join(
        struct.pack("<IIQ", kind, 16 + len(body), time) + body for kind, time, body in records)


def loaded(time, address, number, name, code=b"\x90" * 16):
    return 0, time, struct.pack("<2I4Q", PID, PID, address, address, len(code), number) + name.encode() + b"\0" + code


@pytest.mark.parametrize("monotonic", [True, False])
def test_a_jitdump_follows_reused_addresses_through_time(tmp_path, monotonic):
    dump = tmp_path / f"jit-{PID}.dump"
    moved = 1, 3000, struct.pack("<2I5Q", PID, PID, 0x1100, 0x1008, 0x1100, 16, 2)
    dump.write_bytes(jitdump(loaded(1000, 0x1000, 1, "first"), loaded(2000, 0x1008, 2, "second"), moved,
                             loaded(4000, 0x1000, 3, "_ZN3jit5thirdEv"), loaded(5000, 0x1000, 4, "cut"))[:-9])
    recording = Recording(monotonic=monotonic).map("//anon", 0x1000, 0x1000).map(dump, BASE, 4096)
    wanted = [(1999, 0x1008, "first"), (2000, 0x1008, "second"), (3500, 0x1100, "second"), (3999, 0x100F, "second"),
              (4000, 0x1008, "jit::third"), (6000, 0x1008, "jit::third")]
    for time, address, _ in wanted:
        recording.sample(str(time), address, time)
    frames, warnings = names(recording.write(tmp_path / "data"))
    assert frames == {str(time): [name] for time, _, name in wanted}
    assert ["-k mono" in text for text in warnings] == ([] if monotonic else [True])


@needs_perf
@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_the_jitdump_of_node(tmp_path):
    script = ("function spin(n) { let x = 1; while (n--) x = x * 3 % 1009; return x }"
              "for (let i = 0; i < 400; i++) spin(1e5)")
    output("perf", "record", "-N", "-k", "mono", "-e", "cpu-clock:u", "-o", "data", "node", "--perf-prof", "-e", script,
           cwd=tmp_path)
    assert "spin" in run("report", tmp_path / "data", "--by", "function", "--top", "1", "--format", "csv").stdout
