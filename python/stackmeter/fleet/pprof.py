"""Writes sums as the pprof file that the command then reports on. docs/pprof.md describes its labels and comment."""

import functools
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO

Frame = tuple[str, str, int]  # name, module, flags

COLUMN, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, COMMENT = 1, 2, 3, 4, 5, 6, 13
FRAME_FLAGS = 1000


@functools.lru_cache(maxsize=1 << 16)
def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7f:
        encoded.append(value & 0x7f | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _number(field: int, value: int) -> bytes:
    return _varint(field << 3) + _varint(value)


def _message(field: int, content: bytes) -> bytes:
    return _varint(field << 3 | 2) + _varint(len(content)) + content


class Writer:
    """Strings, mappings and locations are written when first used, which protobuf allows."""

    def __init__(self, file: BinaryIO, notes: dict[str, Any]) -> None:
        self._file = file
        self._strings: dict[str, int] = {}
        self._mappings: dict[str, int] = {}
        self._locations: dict[Frame, int] = {}
        self._string("")
        self._sample_keys = [f"samples:{event['name']}" for event in notes["events"]]
        for event in notes["events"]:
            file.write(_message(COLUMN, _number(1, self._string(event["name"]))))
        file.write(_number(COMMENT, self._string("#stackmeter " + json.dumps({"version": 1} | notes))))
        self._label = functools.lru_cache(maxsize=1 << 16)(self._encode_label)

    def _string(self, text: str) -> int:
        if text not in self._strings:
            self._strings[text] = len(self._strings)
            self._file.write(_message(STRING, text.encode(errors="replace")))
        return self._strings[text]

    def _mapping(self, module: str) -> int:
        if module not in self._mappings:
            self._mappings[module] = number = len(self._mappings) + 1
            self._file.write(_message(MAPPING, _number(1, number) + _number(5, self._string(module))))
        return self._mappings[module]

    def _location(self, frame: Frame) -> int:
        if frame not in self._locations:
            name, module, flags = frame
            self._locations[frame] = number = len(self._locations) + 1
            function = _number(1, number) + _number(2, self._string(name)) + _number(FRAME_FLAGS, flags)
            location = _number(1, number) + _number(2, self._mapping(module)) + _message(4, _number(1, number))
            self._file.write(_message(FUNCTION, function) + _message(LOCATION, location))
        return self._locations[frame]

    def _encode_label(self, key: str, value: str | int) -> bytes:
        content = _number(2, self._string(value)) if isinstance(value, str) else _number(3, value)
        return _message(3, _number(1, self._string(key)) + content)

    def stack(self, frames: Sequence[Frame], task: str) -> bytes:
        """The part that all samples of one stack share."""
        locations = b"".join(_varint(self._location(frame)) for frame in reversed(frames))
        return _message(1, locations) + self._label("task", task)

    def sample(self, stack: bytes, counts: Mapping[int, tuple[int, int]], labels: Iterable[tuple[str, int]]) -> None:
        """`counts` maps an event's place to its value and its number of samples."""
        values = [b"\0"] * len(self._sample_keys)
        parts = [stack, *(self._label(key, value) for key, value in labels)]
        for event, (value, samples) in counts.items():
            values[event] = _varint(value)
            parts.append(self._label(self._sample_keys[event], samples))
        self._file.write(_message(SAMPLE, b"".join(parts) + _message(2, b"".join(values))))
