"""UCRNet's speed, memory and training. Name the parts to run; `speed` is the default.

speed        preview and restore at full size, beside the IFM
quality      against the IFM on 40 simulated tanks
runtimes     the dense blocks in torch, and in ONNX Runtime and OpenVINO, which you install
fine-tuning  five minutes on ten pairs of unfamiliar water, scored on twelve other scenes
paper        the paper size: overfit one patch, resume, compare tiles, restore a full frame
"""

import argparse
import io
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

import numpy as np
from scoring import against

from pellucid.drivers import open_source
from pellucid.drivers.images import write_image
from pellucid.drivers.simulator import Tank, Water
from pellucid.processing import Pipeline
from pellucid.processing.metrics import Label
from pellucid.processing.stokes import intensity

# Outside all that Water.random draws: red light is soon lost, yet the veil is red and
# polarized quite unlike in each colour.
STRANGE_WATER = Water(
    loss=(0.2, 0.1, 0.06),
    veil_growth=1.7,
    s_inf=(1.3, 0.8, 0.5),
    p_s=(0.2, 0.4, 0.6),
    theta_deg=115,
    forward_share=0.7,
    forward_blur=0.006,
    lamp_x=0.1,
    lamp_falloff=2.2,
    lamp_on_scene=0.2,
    lamp_dimming=0.8,
)


def median_ms(work, frames):
    work(frames[0])
    times = []
    for frame in frames:
        started = time.perf_counter()
        work(frame)
        times.append(1000 * (time.perf_counter() - started))
    return median(times)


def speed(arguments):
    for name in ("sim:color", "sim:mono"):
        with open_source(name, frame_rate_hz=1000) as source:
            frames = [source.grab(60) for _ in range(24)]
        ucrnet = Pipeline("ucrnet", device=arguments.device)
        preview_ms = median_ms(ucrnet.preview, frames)
        print(
            f"{name}: preview {preview_ms:.1f} ms ({1000 / preview_ms:.1f} fps), "
            f"restore {median_ms(ucrnet.restore, frames[:5]):.0f} ms; "
            f"the IFM's preview {median_ms(Pipeline('ifm').preview, frames):.1f} ms"
        )


def quality(arguments):
    print(against("ucrnet", "ifm"))


def runtimes(arguments):
    import onnxruntime
    import openvino
    import torch

    from pellucid.processing.heap import keep_freed_tensors
    from pellucid.processing.ucrnet.parameters import SHIPPED_WEIGHTS
    from pellucid.processing.ucrnet.survey import HINTS, Fields, Planes
    from pellucid.processing.ucrnet.weights import load_weights

    class Flat(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.detail = load_weights(SHIPPED_WEIGHTS).network.detail.requires_grad_(False)

        def forward(self, *parts):
            return self.detail(Planes(*parts[:5]), Fields(*parts[5:]))

    keep_freed_tensors()
    shapes = [(1, 3, 512, 612)] * 10 + [(1, HINTS, 256, 306), (1, 3, 1, 1), (1, 1, 1, 1)]
    parts, network, model = tuple(map(torch.rand, shapes)), Flat().eval(), io.BytesIO()
    frozen = torch.jit.freeze(torch.jit.trace(network, parts))
    torch.onnx.export(frozen, parts, model, dynamo=False)
    arrays, session = (
        [part.numpy() for part in parts],
        onnxruntime.InferenceSession(model.getvalue()),
    )
    feed = {each.name: array for each, array in zip(session.get_inputs(), arrays, strict=True)}
    core = openvino.Core()
    compiled = core.compile_model(core.read_model(model.getvalue()), "CPU")

    def in_bfloat16(_):
        with torch.autocast("cpu", torch.bfloat16):
            network(*parts)

    for name, work in {
        "torch": lambda _: network(*parts),
        "torch in bfloat16": in_bfloat16,
        "ONNX Runtime": lambda _: session.run(None, feed),
        "OpenVINO": lambda _: compiled(arrays, share_inputs=True, share_outputs=True),
    }.items():
        print(f"{name}: {median_ms(work, range(15)):.0f} ms")


def scores(pairs, key, method, **parameters):
    return mean(
        Label.fitted(clear, intensity(frame)).scores(Pipeline(method, **parameters).restore(frame))[
            key
        ]
        for frame, clear in pairs
    )


def write_pairs(folder, pairs):
    for name in ("input", "target"):
        (folder / name).mkdir(parents=True)
    for number, (frame, clear) in enumerate(pairs):
        raw = frame.raw.astype(np.uint16) << (16 - frame.bit_depth)
        write_image(folder / "input" / f"scene{number}.png", raw)
        write_image(folder / "target" / f"scene{number}.tif", clear)
    return folder


def job(dataset, output, arguments, **settings):
    from pellucid.app.training.settings import Job, Training
    from pellucid.drivers.options import SourceOptions

    settings = Training(device=arguments.device, **settings)
    return Job((dataset,), output, settings, SourceOptions(sensor="color"))


def strange_pairs(count):
    pairs = []
    for seed in range(count):
        tank = Tank.random((1234, seed), water=STRANGE_WATER)
        tank = replace(tank, water=replace(STRANGE_WATER, seed=seed))
        pair = tank.render(tank.milk_for(0.25 + 0.1 * (seed % 3)))
        pairs.append((pair.frame, pair.clear))
    return pairs


def fine_tuning(arguments):
    from pellucid.app.training.trainer import train

    pairs = strange_pairs(22)
    with tempfile.TemporaryDirectory() as folder:
        dataset = write_pairs(Path(folder) / "pairs", pairs[:10])
        outcome = train(job(dataset, Path(folder) / "w", arguments, minutes=arguments.minutes))
        print(outcome.summary(), *outcome.table(), sep="\n")
        for key in ("psnr_matched", "psnr"):
            before, after = (
                scores(pairs[10:], key, "ucrnet", weights=weights)
                for weights in (None, outcome.weights)
            )
            print(f"twelve other scenes, {key}: {before:.2f} -> {after:.2f} dB")


def paper(arguments):
    import resource

    from pellucid.app.training.events import Checked
    from pellucid.app.training.trainer import train
    from pellucid.processing.ucrnet.weights import load_weights

    def interrupt(event):
        if isinstance(event, Checked) and event.history[-1][0]:
            print(f"interrupted at step {event.history[-1][0]}")
            raise InterruptedError

    pair = Tank.random(5, (128, 128), water=Water()).render(0.3)
    with tempfile.TemporaryDirectory() as folder:
        dataset = write_pairs(Path(folder) / "pairs", [(pair.frame, pair.clear)])
        overfit = job(
            dataset,
            Path(folder) / "w",
            arguments,
            network="paper",
            steps=150,
            batch=1,
            perceptual=False,
            learning_rate=3e-4,
        )
        events = []
        with suppress(InterruptedError):
            train(overfit, interrupt)
        outcome = train(overfit, events.append)
        history = [event for event in events if isinstance(event, Checked)][-1].history
        first, last = history[0][3], history[-1][3]
        print(f"one patch: {first:.1f} dB, then {last:.1f} dB at step {outcome.steps}")

        network = load_weights(outcome.weights).network
        frame = open_source("sim:color", size=(512, 256)).grab(60)
        whole = network.restore(frame)
        network.tile_px = 128
        error = np.abs(network.restore(frame) - whole).max() / whole.max()
        print(f"tiled against whole: at most {error:.1e} of the peak")

        frame, started = open_source("sim:color").grab(60), time.perf_counter()
        Pipeline("ucrnet", weights=outcome.weights, device=arguments.device).restore(frame)
        peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"2448x2048 colour: {time.perf_counter() - started:.1f} s, {peak_gb:.2f} GB at most")


PARTS = {
    "speed": speed,
    "quality": quality,
    "runtimes": runtimes,
    "fine-tuning": fine_tuning,
    "paper": paper,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["speed"])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--minutes", type=float, default=5)
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments)
