"""Callers of the API have no command line, so no message may send them to a flag."""

import re
import subprocess

from harness import ROOT, compiled, run
from perf_data import Recording
from python_harness import python_json

TOKEN = re.compile(r"""/\*.*?\*/|//[^\n]*|'(?:\\.|[^'\\])+'|((?:"(?:\\.|[^"\\\n])*"(?:\s|PRI\w+)*)+)""", re.DOTALL)
FLAG = re.compile(r"(?<![\w%\]<-])(?:--[a-z][\w-]*|-[a-zA-Z](?![\w-]))")
# A whole command to type, or a flag of another program.
MEANT_FOR_A_SHELL = re.compile(r"['`](?:stackmeter|perf|java|node|python|ulimit|mount|unshare|zstd|iconv) [^'`]*['`]|"
                               r"docker run --cap-add|"
                               r"--perf-basic-prof|--logfile=.*|--interpreted-frames|-XX:|perf record -k|Build with -g")
NEVER_AT_THE_API = {
    "src/api/wording.c": "the table itself",
    "src/record/abilities.c": "only doctor prints these",
    "src/export/table/table.c": "part of a written report",
    "src/export/table/overview.c": "part of a written report",
    "src/export/table/sheet.c": "part of a written report",
    "src/export/table/memory.c": "part of a written report",
    "src/export/diagnosis/wording.c": "only diagnose prints these",
    "src/export/diagnosis/text.c": "only diagnose prints these",
    "src/analysis/diagnosis/advice.c": "only diagnose prints these",
    "src/export/annotation/table.c": "part of a written report",
}
NOT_MESSAGES = {"-a", "--all-cpus", "--version", "--prof", "--log"}  # words of command lines
ONLY_STAT = "-d leaves out"


def library_strings():
    for path in sorted((ROOT / "src").rglob("*.[ch]")):
        if str(path.relative_to(ROOT)) not in NEVER_AT_THE_API:
            for literals in TOKEN.findall(path.read_text()):
                yield "".join(re.findall(r'"((?:\\.|[^"\\])*)"', literals)).replace("\\n", "\n")


def strings_with_flags():
    return [text for text in library_strings()
            if FLAG.search(text) and text not in NOT_MESSAGES and not text.startswith(ONLY_STAT)]


def reworded(messages):
    sources = [ROOT / "src" / name for name in ("api/wording.c", "base/buf.c", "base/error.c", "base/warnings.c",
                                                "base/vec.c", "base/memory.c")]
    program = compiled("reword.c", "-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/include", *sources)
    return subprocess.run([program], input="".join(text + "\0" for text in messages), capture_output=True, text=True,
                          check=True).stdout.split("\0")[:-1]


def test_every_flag_in_a_message_has_a_wording():
    messages = list(strings_with_flags())
    assert len(messages) > 60
    after = reworded(messages)
    assert len(after) == len(messages)
    assert [text for text in after if FLAG.search(MEANT_FOR_A_SHELL.sub("", text))] == []


def test_every_wording_is_needed_and_names_a_real_argument():
    table = (ROOT / "src/api/wording.c").read_text()
    keys = re.findall(r'\{ "([^"]+)", "[^"]*" \}', table) + re.findall(r'"(--[\w-]+)",', table)
    messages = list(library_strings())
    assert [key for key in keys if not any(key in text for text in messages)] == []

    arguments = python_json("""
    import inspect
    functions = stackmeter.load, stackmeter.Profile.rows, stackmeter.Rows.write, stackmeter.diff, stackmeter.record
    print(json.dumps([name for function in functions for name in inspect.signature(function).parameters]))
    """)
    assert set(re.findall(r"`(\w+)`", " ".join(reworded(keys)))) - set(arguments) == set()


def test_names_and_the_flags_of_other_programs_stay():
    texts = ["/tmp/a--symfs: gone", "no event '--show'", "--symfs-old", "print it with 'perf script -F +period'"]
    assert reworded(texts) == texts


def test_each_front_speaks_its_own_words(tmp_path):
    recording = Recording("cycles")
    recording.sample("main;work")
    data = recording.save(tmp_path / "data")
    assert "left by --focus and --ignore" in run("report", data, "--focus", "absent").stderr
    assert "--symfs absent: No such file" in run("report", data, "--symfs", "absent", status=2).stderr
    said = python_json("""
    def refusal(function, *arguments, **options):
        try:
            function(*arguments, **options)
        except (OSError, ValueError, TypeError) as error:
            return f"{type(error).__name__}: {error}"
    data = sys.argv[1]
    profile = stackmeter.load(data)
    profile.rows(focus="absent")
    print(json.dumps([profile.warnings[-1], refusal(stackmeter.load, data, symfs="absent"),
                      refusal(profile.rows, sort="sym"), refusal(profile.rows().write, data),
                      refusal(stackmeter.diff, data, data, fail_on="cycles"),
                      refusal(stackmeter.annotate, "work", data, kallsyms="absent"),
                      refusal(stackmeter.record, ["true"], data, frequency=1, period=1),
                      refusal(stackmeter.parse_metrics, "a=b")]))
    """, data)
    for text, words in zip(said, ["left by `focus` and `ignore`", "FileNotFoundError: [Errno 2] `symfs` absent",
                                  "use `by` function", "would be lost; write to another path", "`fail_on`: ",
                                  "`kallsyms` absent", "a `frequency` or a `period`", "`formulas` defines"],
                           strict=True):
        assert words in text
