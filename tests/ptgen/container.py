"""The perf.data around a trace."""

import itertools
from pathlib import Path

from .encoder import BUS_RATIO, MTC_PERIOD, TICKS_PER_CRYSTAL, pack
from .program import KERNEL_BASE

PMU, SHIFT, MULT, ZERO = 8, 31, 894784853, 2**64 - 10**9
TRACE, SAMPLED, TRACKING = range(3)
MMAP, COMM, EXIT, FORK, SAMPLE, MMAP2, AUX, ITRACE_START, SWITCH, SWITCH_CPU_WIDE, TEXT_POKE = (
    1, 3, 4, 7, 9, 10, 11, 12, 14, 15, 20)
ROUND, ID_INDEX, AUXTRACE_INFO, AUXTRACE, TIME_CONV = 68, 69, 70, 71, 79


def nanoseconds(tsc):
    return (ZERO + (tsc * MULT >> SHIFT)) % 2**64


def padded(data, unit=8):
    return bytes(data) + bytes(-len(data) % unit)


def record(kind, misc, body):
    return pack("IHH", kind, misc, 8 + len(body)) + body


def event_id(event, buffer):
    return 100 * (event + 1) + buffer


def auxtrace(data, offset, reference, buffer, cpu, tid):
    data = padded(data)
    return record(AUXTRACE, 0, pack("QQQIiiI", len(data), offset, reference, buffer, tid, cpu, 0)) + data


def events(options):
    """Their names and attributes."""
    def attr(kind, config, period, fields, bits, aux=0):
        common = 1 << 18 | (0 if options.kernel else 0x60) | (0 if options.per_thread else 2)
        return pack("IIQQQQQ64xI12x", kind, 128, config, period, 0x10087 | fields, 4, common | bits, aux)

    config = 0x2001 | (0x600 | MTC_PERIOD << 14 if options.timed else 0) | options.cyc << 1
    user = "" if options.kernel else "u"
    return [
        ("intel_pt//" + user, attr(PMU, config, 1, 0, (not options.per_thread) << 26)),
        ("branch-misses" + (user and ":u"),
         attr(0, 5, options.period, 0x100 | bool(options.aux_sample) << 20, options.precise << 15, options.aux_sample)),
        ("dummy:u", attr(1, 9, 1, 0, 0x60 | 3 << 8 | 1 << 13 | 3 << 23)),
    ]


def preamble(options, places):
    """`places` has the CPU and thread of each buffer."""
    switches = 0 if options.per_thread else 3 if options.cpu_wide else 2
    return [
        record(TIME_CONV, 0, pack("5QBB6x", SHIFT, MULT, ZERO, 0, 0, 1, 0)),
        record(ID_INDEX, 0, pack("Q", 3 * len(places)) + b"".join(
            pack("QQqq", event_id(event, buffer), buffer, *place)
            for event in range(3) for buffer, place in enumerate(places))),
        record(AUXTRACE_INFO, 0, pack("II18Q", 1, 0, PMU, SHIFT, MULT, ZERO, 1, 0x400, 0x800, switches,
                                      bool(options.snapshot), not options.per_thread, 0x200, 0x3C000,
                                      2 * TICKS_PER_CRYSTAL, 2, 2, BUS_RATIO, 0, 0)),
    ]


def text(string):
    data = padded(string.encode() + b"\0", 64)
    return pack("I", len(data)) + data


def write_perf_data(path, options, places, records):
    described = events(options)
    ids = [b"".join(pack("Q", event_id(event, buffer)) for buffer in range(len(places))) for event in range(3)]
    attrs = b"".join(attr + pack("QQ", 104 + event * len(ids[0]), len(ids[0]))
                     for event, (_, attr) in enumerate(described))
    with open(path, "wb") as file:
        file.write(bytes(104) + b"".join(ids) + attrs)
        data_at, index = file.tell(), []
        for item in itertools.chain(preamble(options, places), records):
            if item[0] == AUXTRACE:
                index.append(pack("QQ", file.tell(), 48))
            file.write(item)
        data_size = file.tell() - data_at
        features = {
            6: text("x86_64"), 7: pack("II", options.cpus, options.cpus), 9: text("GenuineIntel,6,158,10"),
            12: pack("II", 3, 128) + b"".join(attr + pack("I", len(places)) + text(name) + ids[event]
                                              for event, (name, attr) in enumerate(described)),
            16: pack("II", 1, PMU) + text("intel_pt"), 18: pack("Q", len(index)) + b"".join(index)}
        starts = itertools.accumulate(map(len, features.values()), initial=file.tell() + 16 * len(features))
        file.write(b"".join(pack("QQ", at, len(data)) for at, data in zip(starts, features.values())))
        file.write(b"".join(features.values()))
        file.seek(0)
        file.write(b"PERFILE2" + pack("9Q24x", 104, 144, data_at - len(attrs), len(attrs), data_at, data_size, 0, 0,
                                      sum(1 << bit for bit in features)))


def write_kcore_dir(folder: Path, kernel):
    folder.mkdir(parents=True, exist_ok=True)
    size = len(kernel.text)
    head = b"\x7fELF\2\1\1" + pack("9xHHIQQQIHHH6x", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1)
    head += pack("II6Q", 1, 7, 4096, KERNEL_BASE, 0, size, size, 4096)
    symbols = {"_text": KERNEL_BASE, "_stext": KERNEL_BASE, **kernel.symbols, "_etext": KERNEL_BASE + size}
    (folder / "kcore").write_bytes(padded(head, 4096) + kernel.text)
    (folder / "kallsyms").write_text("".join(f"{at:x} T {name}\n" for name, at in symbols.items()))
    (folder / "modules").write_text("")
