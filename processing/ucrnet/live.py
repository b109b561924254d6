"""The `live` size: the IFM's estimate, corrected by a survey and by slim dense blocks."""

import math
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pellucid.processing.arrays import Linear
from pellucid.processing.demosaic.binning import smallest_cell
from pellucid.processing.frame import Frame
from pellucid.processing.ifm.water import Water
from pellucid.processing.kernels import spread
from pellucid.processing.shading import Shading
from pellucid.processing.stokes import binned_planes
from pellucid.processing.ucrnet.blocks import ANGLES, AngleConv, DenseBlock
from pellucid.processing.ucrnet.network import Network, Restoration, mixed_precision, to_planes
from pellucid.processing.ucrnet.start import Starter
from pellucid.processing.ucrnet.survey import HINTS, SIDE, Fields, Planes, Survey, resize, silent

_WORKING_PIXELS = 400_000
_DARKEST_LEVEL = 1e-5
_DOUBTS = (
    "No polarized veil lies over the scene, as in clear water or barely polarized light, so there "
    "is little or nothing to remove.",
    "The objects polarize as much as the veil. These weights have not learnt such scenes, so the "
    "picture is mostly the IFM's.",
)


def working_cell(frame: Frame) -> int:
    """The side of the blocks that the network sees: 4 at 2448x2048, which gives 612x512."""
    cell = 2 ** math.ceil(math.log2(frame.shape[0] * frame.shape[1] / _WORKING_PIXELS) / 2)
    return int(
        min(max(cell, 2, smallest_cell(frame.layout)), 1 << int(math.log2(min(frame.shape))))
    )


class Inputs(NamedTuple):
    planes: Linear
    """(5, C, h, w), in the order of `Planes`, on blocks of `cell` pixels."""
    cell: int
    level: float
    """The mean S0, by which all light in `planes` is divided."""

    @classmethod
    def of(cls, frame: Frame, water: Water, starter: Starter) -> "Inputs":
        with ThreadPoolExecutor(1) as helper:  # Neither job keeps two cores busy.
            binning = helper.submit(cls._binned, frame, water)
            veil, gain = starter.start(water)
        planes, cell, level = inputs = binning.result()
        rescale(veil / level, water.shading.cell / cell, planes[3])
        rescale(gain, water.shading.cell / cell, planes[4])
        return inputs

    @classmethod
    def _binned(cls, frame: Frame, water: Water) -> "Inputs":
        """The first three planes."""
        cell = working_cell(frame)
        s0, s1, s2 = binned_planes(frame, cell)
        level = max(float(s0.mean()), _DARKEST_LEVEL)
        cos, sin = (part(2 * math.radians(water.theta)) / level for part in (math.cos, math.sin))
        planes = np.empty((5, *s0.shape), np.float32)
        for channel in range(len(s0)):
            np.multiply(s0[channel], 1 / level, out=planes[0, channel])
            cv2.addWeighted(s1[channel], cos, s2[channel], sin, 0, planes[1, channel])
            cv2.addWeighted(s2[channel], cos, s1[channel], -sin, 0, planes[2, channel])
        return cls(planes, cell, level)


def rescale(planes: Linear, factor: float, out: Linear) -> Linear:
    """(C, h, w) blocks at another size. Stretched to a frame's odd edge, they would be off."""
    for plane, target in zip(planes, out, strict=True):
        size = [math.ceil(side / factor) for side in target.shape]
        padded = cv2.copyMakeBorder(
            plane,
            0,
            max(0, size[0] - plane.shape[0]),
            0,
            max(0, size[1] - plane.shape[1]),
            cv2.BORDER_REPLICATE,
        )
        target[:] = cv2.resize(padded, None, fx=factor, fy=factor)[: len(target), : target.shape[1]]
    return out


def squeeze(planes: Linear, size: tuple[int, int] = (SIDE, SIDE)) -> Linear:
    """(..., h, w) planes at another height and width, by default the survey's."""
    small = np.empty((*planes.shape[:-2], *size), np.float32)
    shrinks = planes.shape[-2] >= size[0] and planes.shape[-1] >= size[1]
    # Whole rows are averaged far faster than fractions of them.
    rows = planes.shape[-2] // size[0] if planes.shape[-2] % size[0] == 0 else 1
    how = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR

    def fill(index: tuple[int, ...]) -> None:
        summed = planes[index].reshape(-1, rows, planes.shape[-1]).sum(1)
        small[index] = cv2.resize(summed, size[::-1], interpolation=how) / rows

    spread(fill, list(np.ndindex(planes.shape[:-2])))
    return small


def doubts(water: Water) -> Tensor:
    """How far a frame is of the two kinds in `_DOUBTS`, from 0 to 1."""
    return torch.tensor([1 - water.strength, water.gloss], dtype=torch.float32)


class Detail(nn.Module):
    """2D features, then 3D convolution across the angles, on blocks of 2x2."""

    def __init__(self) -> None:
        super().__init__()
        count = len(ANGLES)
        self.stem = nn.Conv2d(3 + 3 * count, 24, 2, 2)
        self.hinted = nn.Conv2d(HINTS, 24, 1)
        self.flat = DenseBlock(24, 16, 1)
        self.split = nn.Conv2d(24, 5 * count, 1)
        self.own = AngleConv(3, 5, (1, 2, 2), (1, 2, 2))
        self.across = DenseBlock(5, 5, 1, across_angles=True)
        self.head = silent(nn.Conv2d(24 + 5 * count, 4 * 7, 1))

    def forward(self, planes: Planes, fields: Fields) -> tuple[Tensor, Tensor]:
        """The picture, and the gain for detail finer than it.

        The maps in `fields` have the size of `planes`, but for the hints, which have half.
        """
        gain = fields.gain * planes.gain
        first = gain * fields.direct(planes)
        s0_detail = gain * (planes.s0 - fields.s0)
        sp_gain = gain * fields.veil_per_sp
        sp_detail = sp_gain * (planes.sp - fields.sp)
        angles = (
            s0_detail + sp_detail,
            s0_detail.addcmul(sp_gain, planes.cross),
            s0_detail - sp_detail,
        )
        by_color = (angle[:, color, None] for color in range(3) for angle in angles)
        seen = torch.cat([first, *by_color], 1).contiguous(memory_format=torch.channels_last)
        seen = seen.mul_(1 / fields.unit).clamp_(-16, 16)
        with mixed_precision(seen.device):
            hints = fields.hints.contiguous(memory_format=torch.channels_last)
            flat = self.flat(self.stem(seen).add_(self.hinted(hints)))
            across = self.across(self.split(flat).add_(self.own(seen[:, 3:])))
            found = self.head(torch.cat([flat, across], 1))
        found = _shuffled(found.float())
        residual, lift, sharpen, unveil, carry = torch.split(found, [3, 1, 1, 1, 1], 1)
        picture = (first * (1 + lift)).addcmul_(sharpen, s0_detail).addcmul_(unveil, sp_detail)
        return picture.addcmul_(0.25 * fields.unit, residual), gain * (4 * (carry - 1).sigmoid())


def _shuffled(blocks: Tensor) -> Tensor:
    """`pixel_shuffle` by 2, from channels last to planes in one copy."""
    count, _, height, width = blocks.shape
    spread_out = blocks.reshape(count, -1, 2, 2, height, width).permute(0, 1, 4, 2, 5, 3)
    return spread_out.reshape(count, -1, 2 * height, 2 * width)


class LiveNet(Network):
    familiar: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.survey, self.detail = Survey(), Detail()
        # The share of its latest training frames that had each of the `doubts`.
        self.register_buffer("familiar", torch.zeros(len(_DOUBTS)))

    def forward(
        self, small: Tensor, patch: Tensor, grid: Tensor, doubted: Tensor
    ) -> tuple[Tensor, ...]:
        """For training: the guess, the coarse picture, and `Detail`'s result on one patch.

        `grid` places the patch's pixels in the survey image, as for `grid_sample`.
        """
        if torch.is_grad_enabled():
            self.familiar.lerp_(doubted.mean(0), 0.02)
        fields, guess, picture = self.survey(small)
        maps = fields.maps()
        sampled = functional.grid_sample(
            torch.cat([*maps, fields.hints], 1), grid, padding_mode="border", align_corners=False
        )
        *maps, hints = torch.split(sampled, [*(part.shape[1] for part in maps), HINTS], 1)
        local = fields.with_maps(maps, functional.avg_pool2d(hints, 2))
        return guess, picture, *self.detail(Planes(*patch.unbind(1)), local)

    @torch.no_grad()
    def run(self, frame: Frame, starter: Starter) -> Generator[float, None, Restoration]:
        yield from ()
        water = starter.water(frame)
        # On a kind of frame that it has seldom met, the network would invent; the IFM does not.
        doubted = (doubts(water) * (2 - 4 * self.familiar.cpu()).clamp(0, 1)).tolist()
        notes = tuple(note for note, doubt in zip(_DOUBTS, doubted, strict=True) if doubt > 0.5)
        share = math.prod(1 - doubt for doubt in doubted)
        if share < 0.01:
            return Restoration(water.shading, notes)
        inputs = Inputs.of(frame, water, starter)
        shading = np.empty_like(inputs.planes[:3])
        picture, gain = self._restore(inputs.planes, starter)
        np.multiply(inputs.planes[0], inputs.level, out=shading[0])
        to_planes(gain[0], shading[1])
        to_planes(picture[0].mul_(inputs.level), shading[2])
        if share < 1:
            for own, ifm in zip(shading, water.shading.fields, strict=True):
                own += (1 - share) * (
                    rescale(ifm, water.shading.cell / inputs.cell, np.empty_like(own)) - own
                )
        return Restoration(Shading(shading, inputs.cell, water.shading.threshold), notes)

    def _restore(self, planes: Linear, starter: Starter) -> tuple[Tensor, Tensor]:
        height, width = planes.shape[-2:]
        small, large = torch.from_numpy(squeeze(planes)), torch.from_numpy(planes)
        if height % 2 or width % 2:
            large = functional.pad(large, (0, width % 2, 0, height % 2), "replicate")
        small, large = (part.to(self.device).expand(1, -1, 3, -1, -1) for part in (small, large))
        fields, _, _ = self.survey(small)
        corrections = torch.cat([fields.gain.log(), fields.veil, fields.glow], 1)
        gain, veil, glow = starter.steadied(corrections).contiguous().chunk(3, 1)
        fields = fields._replace(gain=gain.exp(), veil=veil, glow=glow)
        rows, columns = large.shape[-2:]
        maps = [_enlarged(part, rows, columns) for part in fields.maps()]
        local = fields.with_maps(maps, _enlarged(fields.hints, rows // 2, columns // 2))
        picture, gain = self.detail(Planes(*large.unbind(1)), local)
        return picture[..., :height, :width], gain[..., :height, :width]


def _enlarged(image: Tensor, height: int, width: int) -> Tensor:
    """`resize`, which OpenCV does five times as fast on a CPU."""
    if image.device.type != "cpu":
        return resize(image, (height, width))
    large = np.empty((*image.shape[:2], height, width), np.float32)
    for plane, target in zip(image[0].numpy(), large[0], strict=True):
        cv2.resize(plane, (width, height), target)
    return torch.from_numpy(large)
