"""UCRNet and the RDN baseline as methods."""

from collections.abc import Generator, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from pellucid.processing.arrays import Linear, Picture
from pellucid.processing.errors import PellucidError
from pellucid.processing.frame import Frame
from pellucid.processing.heap import keep_freed_tensors
from pellucid.processing.method import Method, Progress
from pellucid.processing.networks.device import choose_device, explaining_memory
from pellucid.processing.shading import Shading
from pellucid.processing.ucrnet.parameters import (
    SHIPPED_WEIGHTS,
    UCRNET_SIZES,
    RdnParameters,
    UcrnetParameters,
)
from pellucid.processing.ucrnet.steps import finish

if TYPE_CHECKING:
    from pellucid.processing.ucrnet.start import Starter
    from pellucid.processing.ucrnet.weights import Weights

P = TypeVar("P", bound=RdnParameters)

SIMULATED = "These weights come from simulation. Fine-tune them on pairs from your own tank."


@lru_cache(maxsize=2)
def _loaded(path: Path, stamp: object, device: str) -> "Weights":
    """`stamp` changes with the file, which a running training rewrites."""
    from pellucid.processing.ucrnet.weights import load_weights

    keep_freed_tensors()
    weights = load_weights(path)
    weights.network.to(choose_device(device)).requires_grad_(False)
    return weights


class _Trained(Method[P]):
    slow = True

    def __init__(self, parameters: P) -> None:
        super().__init__(parameters)
        self._starter: Starter | None = None

    def architectures(self) -> tuple[str, ...]:
        """Those that the weights may have."""
        raise NotImplementedError

    def restore(self, frame: Frame) -> Linear:
        return finish(self._run(frame), self.report).restore(frame)

    def preview(self, frame: Frame) -> Picture:
        return self._picture(frame, finish(self._run(frame), self.report))

    def refine(self, frame: Frame) -> Iterator[Progress]:
        steps = self._run(frame)
        while True:
            try:
                yield Progress(fraction=next(steps))
            except StopIteration as end:
                yield Progress(self._picture(frame, end.value))
                return

    def _picture(self, frame: Frame, shading: Shading) -> Picture:
        return shading.paint(frame, self.hold_white(np.moveaxis(shading.fields[2], 0, -1)))

    def _run(self, frame: Frame) -> Generator[float, None, Shading]:
        from pellucid.processing.ucrnet.start import Starter

        weights, self._starter = self._weights(), self._starter or Starter()
        self.notes = [SIMULATED] if weights.record.get("simulated") else []
        with explaining_memory(f"run {self.title}", "use a smaller region, or another --device"):
            restoration = yield from weights.network.run(frame, self._starter)
        self.notes = [*restoration.notes, *self.notes]
        return restoration.shading

    def _weights(self) -> "Weights":
        wanted, given = self.architectures(), self.parameters.weights
        if not given and "live" not in wanted:
            raise PellucidError(
                f"the {wanted[0]} network has no shipped weights: make some with "
                f"`pellucid train DATASET --network {wanted[0]} -o FILE`, then use --weights"
            )
        path = Path(given).expanduser().absolute() if given else SHIPPED_WEIGHTS
        stat = path.stat() if path.is_file() else None
        stamp = stat and (stat.st_mtime_ns, stat.st_size, stat.st_ino)
        weights = _loaded(path, stamp, self.parameters.device)
        if weights.architecture not in wanted:
            raise PellucidError(
                f"{path}: weights of the {weights.architecture} network, "
                f"not of {' or '.join(wanted)}"
            )
        return weights


class Ucrnet(_Trained[UcrnetParameters]):
    title = "UCRNet"
    parameters_type = UcrnetParameters

    def architectures(self) -> tuple[str, ...]:
        return (self.parameters.network,) if self.parameters.network else UCRNET_SIZES


class Rdn(_Trained[RdnParameters]):
    title = "RDN"
    kind = "baseline"
    parameters_type = RdnParameters
    requires = ("weights",)

    def architectures(self) -> tuple[str, ...]:
        return ("rdn",)
