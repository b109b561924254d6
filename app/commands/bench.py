"""`pellucid bench`: time every method, view, decoder, reader and writer on this machine."""

import argparse
import itertools
import logging
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pellucid.app.bench.cases import Case, Cases
from pellucid.app.bench.timing import time_call_ms, time_command_ms, time_window_ms
from pellucid.drivers.options import SourceOptions
from pellucid.processing import PellucidError

log = logging.getLogger(__name__)

_SIZES = ("612x512", "2448x2048", "7740x6476")
_SENSORS = ("mono", "color")
_WAYS = ("api", "command", "window")
_ROW = "{:48}{:>9}{:>9}{:>8}{:>9}{:>9}{:>8}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="*", metavar="WORD", help="only the cases with one of these in their name"
    )
    parser.add_argument("--size", action="append", help=f"WIDTHxHEIGHT ({', '.join(_SIZES)})")
    parser.add_argument("--sensor", action="append", choices=_SENSORS)
    parser.add_argument("--way", action="append", choices=_WAYS)
    parser.epilog = (
        "Each flag may be given several times; without it, every value is timed. "
        "Growth is the API's time for ten times the pixels, from this size and the one before."
    )


def run(arguments: argparse.Namespace) -> int:
    sizes = [SourceOptions.specs()["size"].parse(size) for size in arguments.size or _SIZES]
    words, failures = {word.lower() for word in arguments.words}, 0
    earlier: dict[tuple[str, str], _Times] = {}
    for size, sensor in itertools.product(sizes, arguments.sensor or _SENSORS):
        with tempfile.TemporaryDirectory(prefix="pellucid-bench-") as folder:
            cases = Cases(size, sensor, Path(folder)).all()
            chosen = [name for name in cases if not words or words & set(name.lower().split())]
            if not chosen:
                raise PellucidError(f"no case is named {' or '.join(sorted(words))}")
            title = f"{size[0]}x{size[1]} {sensor}, ms a frame"
            print("\n" + _ROW.format(title, "API", "peer", "ratio", "command", "window", "growth"))
            for name in chosen:
                try:
                    times = _time(cases[name](), size, arguments.way or _WAYS, Path(folder, "home"))
                except PellucidError as error:
                    log.error("%s: %s", name, error)
                    failures += 1
                else:
                    print(_ROW.format(name, *times.cells(earlier.get((name, sensor)))), flush=True)
                    earlier[name, sensor] = times
    return int(failures > 0)


class _Times(NamedTuple):
    pixels: int
    api: float | None
    peer: float | None
    command: float | None
    window: float | None

    def cells(self, before: "_Times | None") -> list[str]:
        ratio = f"{self.peer / self.api:.1f}x" if self.api and self.peer else ""
        growth = ""
        if before and before.api and self.api and 2 * before.pixels <= self.pixels:
            decades = math.log10(self.pixels / before.pixels)
            growth = f"{(self.api / before.api) ** (1 / decades):.1f}x"
        api, peer, command, window = map(_cell, self[1:])
        return [api, peer, ratio, command, window, growth]


def _time(case: Case, size: tuple[int, int], ways: Sequence[str], home: Path) -> _Times:
    api = time_call_ms(case.api) / case.frames if "api" in ways else None
    peer = time_call_ms(case.peer) / case.frames if api and case.peer else None
    command = time_command_ms(case.command, home) if "command" in ways and case.command else None
    window = time_window_ms(*case.window, home) if "window" in ways and case.window else None
    return _Times(math.prod(size), api, peer, command, window)


def _cell(ms: float | None) -> str:
    return "" if ms is None else f"{ms:.{2 if ms < 1 else 1 if ms < 100 else 0}f}"
