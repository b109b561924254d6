"""The window on a full-size colour replay: pace, slider delay, memory, and the time to start.

It needs a display; on a server, run it under xvfb-run.
"""

import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

FIRST_PICTURE = """
import gc, sys, time
from pellucid.app import cli
gc.disable()  # As the command does, before it imports the window.
from pellucid.app.window.status import Status
def painted(status, shot):
    status.window().repaint()
    print(time.time(), "torch" in sys.modules, flush=True)
    status.window().close()
Status.note_painted = painted
cli.main(["sim:color"])
"""

BUSY = """
import sys, psutil
from pathlib import Path
from pellucid.app.window import launch, timing
from pellucid.drivers.experiment.simulation import Simulation, simulate
simulate(Path(sys.argv[1], "pairs"), Simulation(scenes=3))
opened = launch.open_window
def open_busy(*arguments):
    window = opened(*arguments)
    window._confirm_quit = lambda text: True
    for key in ("take_folder", "compare_folder"):
        window.bench.settings.set(key, sys.argv[1])
    timing.wait_for_pictures(window)
    panels = {type(panel).__name__: panel for panel in window.sidebar.panels}
    panels["TrainingPanel"].set_dataset(Path(sys.argv[1], "pairs"))
    panels["TrainingPanel"].start()
    panels["ReportPanel"].frame.click()
    window.bench.set_methods(["ifm", "untrained", "ucrnet"])
    timing.run_until(lambda: False, 12)
    panels["RecordPanel"].press()
    timing.run_until(lambda: False, 2)
    launch.QTimer.singleShot(0, lambda: print(flush=True) or window.close())
    return window
launch.open_window = open_busy
launch.launch("sim:color", {}, None)
"""


def write_frames(folder):
    from pellucid.drivers import open_source
    from pellucid.drivers.images import write_image

    with open_source("sim:color") as source:
        for frame in islice(source, 24):
            for suffix in ("tif", "png"):
                (folder / suffix).mkdir(exist_ok=True)
                write_image(folder / suffix / f"frame{frame.frame_id}.{suffix}", frame.raw)


def time_window(source, methods):
    from pellucid.app.window import timing
    from pellucid.app.window.launch import open_window

    window = open_window(source)
    window.resize(1366, 768)
    window.bench.set_methods(methods)
    timing.measure_pace(window, 1)
    pace = timing.measure_pace(window, 5)
    window.bench.active_method = "ifm"
    delays = timing.measure_slider_ms(window, "alpha", [0.5 + step / 50 for step in range(21)])
    rates = ", ".join(f"{name} {fps:.1f} fps" for name, fps in pace.fps.items())
    print(
        f"{Path(source).name}: {rates}; latency {pace.latency_ms['ifm']:.0f} ms; "
        f"slider {statistics.median(delays):.0f} ms (worst {max(delays):.0f}); "
        f"stall {pace.stall_ms:.0f} ms; {pace.memory_mb:.0f} MB"
    )
    window.close()


def time_starts(frame, output):
    for _ in range(2):  # The first may have to compile.
        start = time.time()
        printed = subprocess.check_output([sys.executable, "-c", FIRST_PICTURE], text=True)
        closed = time.time()
        shown, torch = printed.split()
        command = [sys.executable, "-m", "pellucid.app", "process", frame, "-o", output]
        subprocess.run(command, check=True, capture_output=True)
        processed = time.time()
    print(f"first live picture {float(shown) - start:.2f} s (torch imported: {torch})")
    print(f"quit {closed - float(shown):.2f} s; process of one frame {processed - closed:.2f} s")


def time_quit(folder):
    """In the middle of a take, a training, a comparison and both networks."""
    import psutil

    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    with psutil.Popen([sys.executable, "-c", BUSY, folder], stdout=subprocess.PIPE) as window:
        family = set()
        while not select.select([window.stdout], [], [], 0.2)[0]:
            family.update(window.children(recursive=True))
        start = time.monotonic()
        while any(map(runs, [window, *family])):
            time.sleep(0.01)
    print(f"a busy window and its {len(family)} children: gone in {time.monotonic() - start:.2f} s")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_frames(folder)
        two, four = ["s0", "ifm"], ["s0", "ifm", "dolp", "aolp"]
        runs = [(folder / "tif", two), (folder / "png", two), ("sim:color", two)]
        runs += [(folder / "tif", four), (folder / "tif", ["s0", "ifm", "dcp", "fusion"])]
        for networks in (["untrained"], ["ucrnet"], ["untrained", "ucrnet"]):
            runs += [(folder / "tif", ["s0", "ifm", *networks])]
        for index, (source, methods) in enumerate(runs):
            os.environ["PELLUCID_HOME"] = str(folder / f"home{index}")
            subprocess.run([sys.executable, __file__, source, *methods], check=True)
        os.environ["PELLUCID_HOME"] = str(folder / "home")
        time_starts(next((folder / "png").iterdir()), folder / "out.png")
        time_quit(folder)


if __name__ == "__main__":
    time_window(sys.argv[1], sys.argv[2:]) if sys.argv[1:] else main()
