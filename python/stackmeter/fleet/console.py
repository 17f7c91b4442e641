"""Talking to the user on standard error."""

import sys


def say(text: str) -> None:
    """Names from recordings and paths cannot drive the terminal."""
    safe = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
    show_progress("")
    print(f"stackmeter: {safe}", file=sys.stderr, flush=True)


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
