"""Each baseline's time from the raw frame; with --memory, a comparison's peak memory."""

import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import psutil

from pellucid.app.compare.plan import choose_methods
from pellucid.drivers import open_source
from pellucid.drivers.experiment.simulation import Simulation, simulate
from pellucid.processing import Pipeline
from pellucid.processing.display import displayed
from pellucid.processing.metrics import Label, picture_scores
from pellucid.processing.registry import method_type

BASELINES = [name for name in choose_methods() if method_type(name).kind == "baseline"]


def best_ms(work):
    work()
    return 1000 * min(timeit.repeat(work, number=1, repeat=2))


def score(label, linear):
    return picture_scores(displayed(linear)) | label.scores(linear)


def time_baselines():
    print(" " * 16, *(f"{name:>9}" for name in [*BASELINES, "scores"]), " (ms)")
    for size in ("512x512", "2448x2048"):
        for kind in ("mono", "color"):
            with open_source(f"sim:{kind}", size=size) as source:
                frame, clear = next(iter(source)), source.clear_picture()
            times = [best_ms(partial(Pipeline(name).preview, frame)) for name in BASELINES]
            s0 = Pipeline("s0").restore(frame)
            times.append(best_ms(partial(score, Label.fitted(clear, s0), s0)))
            print(f"{size} {kind}".ljust(16), *(f"{ms:9.0f}" for ms in times))


def measure_memory(folder):
    for scenes, doses in ((13, 1), (26, 5)):
        data = folder / f"{scenes}"
        simulate(data, Simulation(scenes=scenes, doses=doses, size=(512, 384)))
        methods = ",".join([*BASELINES, "ifm"])
        words = ["-m", "pellucid.app", "compare", data, "-o", folder / "out", "--methods", methods]
        started, peak = time.monotonic(), 0
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with psutil.Popen([sys.executable, *words], **quiet) as process:
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.01)
        assert process.returncode == 0
        print(f"{scenes * doses} pairs: {peak / 1e6:.0f} MB, {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    if "--memory" in sys.argv:
        with tempfile.TemporaryDirectory() as temporary:
            measure_memory(Path(temporary))
    else:
        time_baselines()
