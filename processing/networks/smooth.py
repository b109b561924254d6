"""Fields that vary slowly over the frame: the lamp, and the veil's degree of polarization."""

from functools import lru_cache

import numpy as np
import torch

from pellucid.processing.arrays import Array

_MODES, _STRIDE = 6, 4
_CORRELATION_LENGTH = 0.35
"""As a share of the frame's side."""

# The leading modes of a Gaussian process. Unlike cosines they may slope at the frame's edge, and
# unlike polynomials they do not swing there.
_PLACES = np.linspace(0, 1, 129)
_variances, _modes = np.linalg.eigh(
    np.exp(-0.5 * (np.subtract.outer(_PLACES, _PLACES) / _CORRELATION_LENGTH) ** 2)
)
_deviations = np.sqrt(_variances[: -_MODES - 1 : -1] / _variances[-1])

SPECTRUM = np.outer(_deviations, _deviations).ravel()[1:].astype(np.float32)
"""How strong each term of `basis` is expected to be, from 1 down."""


@lru_cache(maxsize=8)
def basis(height: int, width: int) -> Array:
    """(terms, height, width) float32. Each term has a mean of 0 and a deviation of about 1."""

    def modes(count: int) -> Array:
        places = (np.arange(count) + 0.5) / count
        return np.array([np.interp(places, _PLACES, mode) for mode in _modes.T[::-1][:_MODES]])

    terms = np.einsum("ay,bx->abyx", modes(height), modes(width)).reshape(-1, height, width)[1:]
    centred: Array = len(_PLACES) * (terms - terms.mean((1, 2), keepdims=True))
    return centred.astype(np.float32)


def field(coefficients: Array, shape: tuple[int, ...]) -> Array:
    values: Array = np.einsum("k,kyx->yx", coefficients, basis(*shape))
    return values


def _slopes(values: Array) -> torch.Tensor:
    """A tensor, since NumPy's products would start threads that spin beside the preview."""
    sparse = values[..., _STRIDE // 2 :: _STRIDE, _STRIDE // 2 :: _STRIDE]
    parts = (np.diff(sparse, axis=axis).reshape(*values.shape[:-2], -1) for axis in (-2, -1))
    return torch.tensor(np.concatenate(list(parts), -1)).contiguous()


@lru_cache(maxsize=8)
def _basis_slopes(height: int, width: int) -> torch.Tensor:
    return _slopes(basis(height, width))


def follow_slopes(image: Array) -> Array:
    """The coefficients of the field that has the gentle slopes of `image`, but not its steps."""
    terms, wanted = _basis_slopes(*image.shape), _slopes(image)
    stiffness = torch.tensor(1e-4 / SPECTRUM**2).diag()
    coefficients = torch.zeros(len(terms))
    for _ in range(8):
        miss = wanted - coefficients @ terms
        weighted = terms / (1 + (miss / (3 * miss.abs().median() + 1e-6)) ** 2) ** 2
        coefficients = torch.linalg.solve(weighted @ terms.T + stiffness, weighted @ wanted)
    return coefficients.numpy()
