"""Ten times the frames, through the commands, on frames so small that any bookkeeping shows."""

import io
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from itertools import count, islice
from pathlib import Path

from pellucid.app.cli import main
from pellucid.drivers import open_source
from pellucid.drivers.datasets import open_dataset
from pellucid.drivers.images import write_image

FEW = 200
_outputs = count()


def command(folder, *words, suffix=""):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
        status = main([*map(str, words), "-o", str(folder / f"out{next(_outputs)}{suffix}")])
    assert not status, said.getvalue()


def cases(folder, frames):
    with open_source("sim:mono", size=(128, 96), frame_rate_hz=1000) as source:
        raws = [frame.raw for frame in islice(source, 8)]
    files, labelled, take, pairs = (folder / name for name in ("files", "both", "take", "pairs"))
    for path in (files, labelled):
        path.mkdir()
    for number in range(frames):
        for path in (f"files/f{number}", f"both/f{number}", f"both/f{number}_clear"):
            write_image(folder / f"{path}.png", raws[number % len(raws)])
    simulation = ["simulate", "--scenes", frames // 10, "--doses", 2, "--size", "128x96"]
    with redirect_stderr(io.StringIO()):
        main(["record", str(files), "--frames", str(frames), "-o", str(take)])
        main([*map(str, simulation), "-o", str(pairs)])
    return {
        "process a folder": lambda: command(folder, "process", files),
        "process named files": lambda: command(folder, "process", *files.iterdir()),
        "process a take to video": lambda: command(folder, "process", take, suffix=".mp4"),
        "record": lambda: command(folder, "record", files, "--frames", frames),
        "compare with labels": lambda: command(folder, "compare", labelled, "--methods", "ifm"),
        "simulate": lambda: command(folder, *simulation),
        "read a dataset": lambda: [pair.frame() for pair in open_dataset(pairs)],
    }


def seconds(frames):
    found = {}
    with tempfile.TemporaryDirectory() as name:
        for title, work in cases(Path(name), frames).items():
            start = time.perf_counter()
            work()
            found[title] = time.perf_counter() - start
    return found


if __name__ == "__main__":
    seconds(10)  # Imports and compiles.
    few, many = seconds(FEW), seconds(10 * FEW)
    for title in few:
        print(f"{title}: {few[title]:.2f} s, {many[title]:.2f} s, {many[title] / few[title]:.1f}x")
