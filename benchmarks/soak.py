"""Random use of the real window at full size: `python benchmarks/soak.py [MINUTES]`.

It needs a display, and a C compiler for the camera.
"""

import logging
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from pellucid.app.window.launch import open_window
from pellucid.app.window.messages import log_uncaught_errors
from pellucid.app.window.timing import run_until

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import producer
from support.soak import Soak

SIZE = (2448, 2048)
ROUNDS = 10


def settled_mb(soak):
    soak.settle()
    run_until(lambda: False, 3)
    samples = []
    run_until(lambda: samples.append(psutil.Process().memory_info()), 2)
    resident = statistics.median(sample.rss for sample in samples)
    # The system may drop the libraries' pages at any time, which says nothing about leaks.
    return resident / 1e6, (resident - getattr(samples[-1], "shared", 0)) / 1e6


def main(minutes):
    log_uncaught_errors()
    errors = logging.StreamHandler(sys.stdout)
    errors.setLevel(logging.ERROR)
    logging.getLogger("pellucid").addHandler(errors)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rig = producer.Rig(folder / "camera", size=SIZE)
        os.environ |= {"PELLUCID_HOME": name, producer.VARIABLE: rig.path}
        window = open_window("sim:color", {"cti": producer.build(folder)})
        soak, start = Soak(window, folder, SIZE, rig), time.monotonic()
        readings = []
        for done in range(1, ROUNDS + 1):
            while time.monotonic() - start < 60 * minutes * done / ROUNDS:
                soak.step(pause_s=0.25)
            (resident, own), threads = settled_mb(soak), psutil.Process().num_threads()
            readings.append((resident, own))
            memory = f"{resident:.0f} MB resident, {own:.0f} MB without mapped files"
            print(f"{(time.monotonic() - start) / 60:.1f} min: {memory}, {threads} threads")
            print("   ", dict(soak.counts), flush=True)
        for label, series in zip(("resident", "own"), zip(*readings, strict=True), strict=True):
            mean = statistics.mean(series)
            low, high = (end(series) / mean - 1 for end in (min, max))
            print(f"{label}: {mean:.0f} MB, from {low:+.1%} to {high:+.1%}")
        start = time.monotonic()
        window.close()
        left = psutil.Process().children(recursive=True)
        print(f"closed in {time.monotonic() - start:.2f} s, {len(left)} processes left")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 30)
