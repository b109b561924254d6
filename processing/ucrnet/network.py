"""What the sizes of the network have in common."""

from collections.abc import Generator
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import NamedTuple

import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor, nn

from pellucid.processing.arrays import Linear
from pellucid.processing.frame import Frame
from pellucid.processing.shading import Shading
from pellucid.processing.ucrnet.start import Starter
from pellucid.processing.ucrnet.steps import finish


class Restoration(NamedTuple):
    shading: Shading
    notes: tuple[str, ...] = ()


class Network(nn.Module):
    def run(self, frame: Frame, starter: Starter) -> Generator[float, None, Restoration]:
        """Restore a frame, and yield the share that is done wherever it may be left."""
        raise NotImplementedError

    def restore(self, frame: Frame) -> Linear:
        return finish(self.run(frame, Starter())).shading.restore(frame)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


@cache
def fast_dtype(device: torch.device) -> torch.dtype:
    """16 bits where the hardware has them. Emulated, they are far slower than 32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device.type == "cpu" and get_host_cpu_features().get("avx512bf16"):
        return torch.bfloat16
    return torch.float32


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    dtype = fast_dtype(device)
    return nullcontext() if dtype == torch.float32 else torch.autocast(device.type, dtype)


def to_planes(planes: Tensor, out: Linear) -> Linear:
    """Fill (C, h, w) from (3, h, w). Mono is the mean of the three."""
    planes = planes if len(out) == 3 else planes.mean(0, keepdim=True)
    torch.from_numpy(out).copy_(planes).nan_to_num_(0, 0, 0)
    return out
