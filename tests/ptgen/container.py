"""What a perf.data says about a trace, and the kernel's image beside it."""

from pathlib import Path

import perf_data as p

from .encoder import BUS_RATIO, MTC_PERIOD, TICKS_PER_CRYSTAL, pack
from .program import KERNEL_BASE

PMU, SHIFT, MULT, ZERO = 8, 31, 894784853, 2**64 - 10**9
TRACE, SAMPLED, TRACKING = range(3)


def nanoseconds(tsc):
    return (ZERO + (tsc * MULT >> SHIFT)) % 2**64


def event_id(event, buffer):
    return 100 * (event + 1) + buffer


def new_writer(options, buffers):
    user, user_only = "" if options.kernel else "u", [p.EXCLUDE_KERNEL, p.EXCLUDE_HV]
    common = [p.SAMPLE_ID_ALL] + user_only * (not options.kernel) + [p.INHERIT] * (not options.per_thread)

    def event(number, name, flags, fields=0, period=1, **more):
        return p.Event(name, p.IDENTIFIER | p.IP | p.TID | p.TIME | p.CPU | fields, common + flags,
                       [event_id(number, buffer) for buffer in range(buffers)], period, read_format=p.WITH_ID, **more)

    config = 0x2001 | (0x600 | MTC_PERIOD << 14 if options.timed else 0) | options.cyc << 1
    precise = [p.PRECISE_IP + bit for bit in range(2) if options.precise >> bit & 1]
    writer = p.Writer([
        event(TRACE, "intel_pt//" + user, [p.WANTS_SWITCH] * (not options.per_thread), encoding=(PMU, config)),
        event(SAMPLED, "branch-misses" + (user and ":u"), precise, p.PERIOD | p.AUX_DATA * bool(options.aux_sample),
              options.period, aux_size=options.aux_sample),
        event(TRACKING, "dummy:u", user_only + [p.WANTS_MMAP, p.WANTS_COMM, p.WANTS_TASK, p.WANTS_MMAP2, p.WANTS_EXEC]),
    ], {p.ARCH: "x86_64", p.CPU_COUNTS: pack("II", options.cpus, options.cpus), p.CPUID: "GenuineIntel,6,158,10",
        p.AUXTRACE_INDEX: b""})
    writer.features[p.PMU_NAMES] = pack("II", 1, PMU) + writer.string("intel_pt")
    writer.name_events()
    return writer


def preamble(writer, options, places):
    """`places` has the CPU and thread of each buffer."""
    intel_pt, switches = 1, 0 if options.per_thread else 3 if options.cpu_wide else 2
    return [writer.time_conv(SHIFT, MULT, ZERO), writer.id_index(places),
            writer.auxtrace_info(intel_pt, [PMU, SHIFT, MULT, ZERO, 1, 0x400, 0x800, switches, bool(options.snapshot),
                                            not options.per_thread, 0x200, 0x3C000, 2 * TICKS_PER_CRYSTAL, 2, 2,
                                            BUS_RATIO, 0, 0])]


def write_kcore_dir(folder: Path, kernel):
    folder.mkdir(parents=True, exist_ok=True)
    size = len(kernel.text)
    head = b"\x7fELF\2\1\1" + pack("9xHHIQQQIHHH6x", 4, 62, 1, 0, 64, 0, 0, 64, 56, 1)
    head += pack("II6Q", 1, 7, 4096, KERNEL_BASE, 0, size, size, 4096)
    symbols = {"_text": KERNEL_BASE, "_stext": KERNEL_BASE, **kernel.symbols, "_etext": KERNEL_BASE + size}
    (folder / "kcore").write_bytes(p.padded(head, 4096) + kernel.text)
    (folder / "kallsyms").write_text("".join(f"{at:x} T {name}\n" for name, at in symbols.items()))
    (folder / "modules").write_text("")
