"""The stacks that bpftrace, bcc and DTrace print, a frame to a line."""

import gzip
import json

import pytest
from test_text_inputs import read, refusal, stacks

KERNEL = "\n    vfs_read+12\n    entry_SYSCALL_64_after_hwframe+118\n"
USER = "\n    read+17\n    std::pair<int, int>::operator+(int) const+9\n    0x7f12ab\n"
USER_PATH = "0x7f12ab;std::pair<int, int>::operator+(int) const;read"
BOTH_PATH = f"{USER_PATH};entry_SYSCALL_64_after_hwframe;vfs_read"

BPFTRACE = ("Attaching 1 probe...\n^C\n\n@[\n    other+3\n    main+25\n]: 10\n"
            "@[\n    leaf+12\n    middle+9\n    main+20\n]: 30\n")
BCC = """Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.
^C
    copy_user
    sys_read
    --
    read
    main
    -                Web Content (25036)
        7

    b'add'
    [unknown]
    -                b'dd' (4)
        12

"""
DTRACE = """dtrace: description 'profile-97 ' matched 2 probes
CPU     ID                    FUNCTION:NAME
  1  75195                        :tick-60s


              libc.so.1`read+0x15
              app`main+0x2c
                3

              unix`cpu_halt+0x1e

              app`0x4012
           123456
"""


def samples(text, *arguments):
    return {path: value for (_, path), value in stacks(read(text, *arguments)).items()}


@pytest.mark.parametrize("change", [
    lambda text: text,
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\n\n"),
    lambda text: text.rstrip("\n"),
    lambda text: "My results\n$ sudo trace\n" + text + "me@box:~$ ",
    lambda text: gzip.compress(text.encode()),
])
@pytest.mark.parametrize("text, expected", [
    (BPFTRACE, {"main;other": 10, "main;middle;leaf": 30}),
    (BCC, {"Web Content;main;read;sys_read;copy_user": 7, "dd;[unknown];add": 12}),
    (DTRACE, {"app`main;libc.so.1`read": 3, "app`0x4012;unix`cpu_halt": 123456}),
], ids=["bpftrace", "bcc", "dtrace"])
def test_as_people_save_them(text, expected, change):
    assert samples(change(text)) == expected


@pytest.mark.parametrize("keys, path", [
    ([KERNEL, USER], BOTH_PATH), ([USER, KERNEL], BOTH_PATH), ([KERNEL, USER, "cat"], f"cat;{BOTH_PATH}"),
    (["my app", "41", USER], f"my app, 41;{USER_PATH}"), (["", USER, "cat"], f"cat;{USER_PATH}"),
    (["\n\t4011a0 leaf+4 (/opt/my app)\n\t7f00aa 0x7f00aa ([unknown])\n", "\n\tffffffff81000100 halt+1\n"],
     "0x7f00aa;leaf;halt"),
    (["\n401234\n7f00aa\n", "\nffffffff81000100\n"], "7f00aa;401234;ffffffff81000100"),
    (["\n        [inlined] inner@a.c:3\n        outer+9@a.c:12\n"], "outer;inner"),
], ids=range(8))
def test_the_keys_of_a_map(keys, path):
    assert samples(f"@[{', '.join(keys)}]: 5\n") == {path: 5}
    assert samples(json.dumps({"type": "map", "data": {"@": {",".join(keys): 5}}}) + "\n") == {path: 5}


def test_kernel_frames_and_threads_are_known():
    text = f"@[, , idle]: 2\n@[{KERNEL}, {USER}, cat]: 5\n"
    assert samples(text, "--fold-kernel") == {f"cat;{USER_PATH}": 5, "idle;[unknown]": 2}
    assert samples(text, "--comms", "idle") == {"idle;[unknown]": 2}
    assert samples(BCC, "--fold-kernel", "--by", "function") == {"read": 7, "add": 12}
    assert samples(DTRACE, "--by", "module") == {"libc.so.1": 3, "unix": 123456}


def test_each_map_of_stacks_is_an_event_and_the_others_are_named():
    document = read(f"@bytes[{USER}]: 4096\n@by[cat]: 3\n@calls[{USER}]: 2\n@n: 9\nLost 4 events\n"
                    f"@h[{USER}]: \n[2, 4)   8 |@@@@|\n\n@s[{USER}]: count 2, average 3, total 6\n"
                    f"@v[7]: {USER}\n@net[{USER}]: -6\n")
    assert stacks(document) == {("bytes", USER_PATH): 4096, ("calls", USER_PATH): 2, ("net_decrease", USER_PATH): 6}
    warnings = " ".join(document["warnings"])
    assert all(f"the map @{name} was left out" in warnings for name in ("by", "n", "h", "s", "v"))
    assert "Lost 4 events" in warnings and len(document["warnings"]) == 7
    assert "has a stack and a number" in refusal("Attaching 1 probe...\n@[cat]: 3\n")


def test_a_map_that_was_printed_twice_is_pointed_out():
    entry = f"@[{USER}]: 5\n"
    assert not read(entry + entry)["warnings"]
    assert "clear()" in read(entry + "\n" + entry)["warnings"][0]


def test_other_layouts_of_blocks():
    frames = "              app`leaf+0x1\n              app`main+0x2\n"
    assert samples(f"  mysqld   \n{frames}               12\n") == {"mysqld;app`main;app`leaf": 12}
    assert samples(f"\n{frames}  mysqld        12\n") == {"mysqld;app`main;app`leaf": 12}
    assert samples('Tracing 1 functions for "f"...\n  submit_bio\n  ret_from_fork\n    jbd2 [3]\n    4\n\n'
                   "Detaching...\n") == {"jbd2;ret_from_fork;submit_bio": 4}
    assert samples("    #0  0x00007f0000001000 leaf+0x4 (/opt/app+0x1000)\n    #1  0x00007f0000002000 [unknown]\n"
                   "    -                app (3)\n        2\n") == {"app;[unknown];leaf": 2}
    assert "only when folded" in refusal("    waker:           sshd 3\n    wake\n    --               --\n" + BCC)


@pytest.mark.parametrize("text", [BPFTRACE, BCC], ids=["bpftrace", "bcc"])
def test_cut_and_damaged_text(text):
    document = read(text[:text.rindex("\n", 0, -12) + 3])
    assert len(stacks(document)) == 1 and "cut short" in document["warnings"][0]
    lines = text.splitlines(keepends=True)
    assert "line 11: " in refusal("".join(lines[:10] + ["what is this\n"] + lines[10:]) if text is BPFTRACE
                                  else "".join(lines[1:11] + ["what is this\n"] + lines[11:]))
    assert "could not be displayed" in read(text + "WARNING: 5 stack traces could not be displayed.\n")["warnings"][0]
