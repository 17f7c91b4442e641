"""Recordings of one tracepoint, with tracing data as trace-cmd.dat(5) describes it."""

import struct

from perf_data import CALLCHAIN, EVENT_NAMES, KERNEL, RAW, USUAL, Recording, padded

FEATURE, RECORD, ID = 1, 66, 300
FUNCTION, TEXT = 0xffffffff81000100, 0xffffffff82000000
FIELDS = [("unsigned short common_type", 0, 2, 0), ("unsigned char common_flags", 2, 1, 0),
          ("unsigned char common_preempt_count", 3, 1, 0), ("int common_pid", 4, 4, 1), ("char comm[8]", 8, 8, 0),
          ("short level", 16, 2, 1), ("u16 mode", 18, 2, 0), ("__data_loc char[] path", 20, 4, 0),
          ("void * caller", 24, 8, 0), ("const char * why", 32, 8, 0), ("int pair[2]", 40, 8, 1),
          ("__data_loc u32[] list", 48, 4, 0), ("__rel_loc char[] tag", 52, 4, 0)]
PRINT = ('"comm=%s level=%hd mode=%s path=%s caller=%pS why=%s", REC->comm, REC->level, '
         '__print_flags(REC->mode, "|", { 1, "R" }, { 2, "W" }), __get_str(path), REC->caller, REC->why')


def described(print_format=PRINT, order="<"):
    def sized(layout, text):
        return struct.pack(order + layout, len(text)) + text.encode()

    def fields(each):
        return "".join(f"\tfield:{name};\toffset:{at};\tsize:{size};\tsigned:{sign};\n"
                       for name, at, size, sign in each)

    page = fields([("u64 timestamp", 0, 8, 0), ("local_t commit", 8, 8, 1), ("char data", 16, 4080, 1)])
    text = f"name: open\nID: {ID}\nformat:\n{fields(FIELDS[:4])}\n{fields(FIELDS[4:])}\nprint fmt: {print_format}\n"
    return (b"\x17\x08Dtracing0.6\0" + struct.pack(order + "BBI", order == ">", 8, 4096)
            + b"header_page\0" + sized("Q", page) + b"header_event\0" + sized("Q", "")
            + struct.pack(order + "II", 0, 1) + b"demo\0" + struct.pack(order + "I", 1) + sized("Q", text)
            + sized("I", "") + sized("I", f'{TEXT:#x} : "asked"\n') + sized("Q", ""))


def hit(level=-2, order="<"):
    return struct.pack(order + "HBBi8shHIQQ2iII8s2I4s", ID, 0, 0, 7, b"cat", level, 3, 8 << 16 | 56,
                       FUNCTION + 4, TEXT, -1, 5, 8 << 16 | 64, 3 << 16 | 16, b"/tmp/a", 6, 70000, b"ok")


def recorded(hits, data, order="<", is_piped=False):
    """The event's name is stored nowhere but in `data`."""
    recording = Recording("unnamed", fields=USUAL & ~CALLCHAIN | RAW, order=order, encoding=(2, ID), period=1)
    writer = recording.writer
    del writer.features[EVENT_NAMES]
    recording.name("app")
    recording.map("[kernel.kallsyms]_text", FUNCTION - 256, 4096, offset=FUNCTION - 256, pid=-1)
    for time, raw in enumerate(hits, 1):
        recording.records.append(
            writer.sample(0, 100, FUNCTION, 7, 7, time, 0, 1, writer.sample_tail(0, raw=raw), KERNEL))
    if is_piped:
        return (writer.pipe_header() + writer.record(RECORD, writer.pack("I4x", len(padded(data)))) + padded(data)
                + b"".join(recording.records))
    writer.features[FEATURE] = data
    return recording.to_bytes()
