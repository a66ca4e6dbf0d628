"""MR images from multi-coil k-space."""

import importlib
import math
from typing import Any

import numpy as np

from ._dtypes import COMPLEX, REAL_PART, Array, working_dtype
from ._interrupts import interruptibly
from ._iterative import IterativeSolver
from ._places import CPU, place_of
from ._plans import Plan
from ._results import Result


def _native(dtype: str) -> Any:
    try:
        return getattr(importlib.import_module("residua._mri"), f"sense_{dtype}")
    except ImportError as error:
        raise ImportError(
            f"sense needs cuFFT and, if the package was built with it, FFTW: {error}"
        ) from error


def _trajectory(traj: Array, samples: tuple[int, ...], axes: int) -> Array:
    """With three components, and that of the fastest axis first."""
    if traj.shape != (*samples, axes):
        raise ValueError(f"traj has shape {traj.shape}, but kspace and sens ask for {(*samples, axes)}")
    padded = np.zeros((*samples, 3), traj.dtype)
    padded[..., :axes] = traj[..., ::-1]
    return padded


def _weights(weights: Array, samples: tuple[int, ...]) -> Array:
    try:
        return np.ascontiguousarray(np.broadcast_to(weights, samples))
    except ValueError:
        raise ValueError(f"weights has shape {weights.shape}, but must broadcast to {samples}") from None


class SenseSolver(IterativeSolver):
    """Keeps the plan of `sense` for any k-space that is sampled as `kspace` is."""

    def __init__(
        self,
        kspace: Array,
        sens: Array,
        *,
        traj: Array = None,
        weights: Array = None,
        beta: float = 0.0,
        delta: float | None = None,
        circulant: bool = False,
    ) -> None:
        given = {"kspace": kspace, "sens": sens}
        place, real = place_of(given), REAL_PART[working_dtype(given, allow_complex=True)]
        dtype = COMPLEX[real]
        kspace, maps = place.take("kspace", kspace, dtype), place.to_numpy(place.take("sens", sens, dtype))
        shape, image = tuple(kspace.shape), maps.shape[1:]
        if not 1 <= len(image) <= 3:
            raise ValueError(
                f"sens has shape {maps.shape}, but must have the coils and one to three more axes"
            )
        if traj is None and shape != maps.shape:
            raise ValueError(
                f"kspace has shape {shape}, but without traj must have that of sens, {maps.shape}"
            )
        if len(shape) < 2 or shape[0] != len(maps) or 0 in shape:
            raise ValueError(
                f"kspace has shape {shape}, but must have {len(maps)} coils and then the samples"
            )

        if weights is not None:
            weights = place.to_numpy(place.take("weights", weights, real, may_round=True))
        elif traj is None:
            weights = (place.to_numpy(kspace) != 0).any(0).astype(real)
        else:
            weights = np.ones((), real)
        if traj is None:
            traj = np.empty(0, real)
        else:
            traj = place.to_numpy(place.take("traj", traj, real, may_round=True))
            traj = _trajectory(traj, shape[1:], len(image))

        extents = (*image[::-1], 1, 1)[:3]
        arguments = extents, traj, _weights(weights, shape[1:]), maps, beta, delta, bool(circulant)
        # Streams belong to threads, so a device's plan is built in this one.
        plan = interruptibly(
            lambda: Plan(_native(dtype), place, *arguments), math.inf if place.device == CPU else 0
        )
        super().__init__(plan, dtype, ("kspace", shape), image, math.inf)


def sense(
    kspace: Array,
    sens: Array,
    *,
    traj: Array = None,
    weights: Array = None,
    beta: float = 0.0,
    delta: float | None = None,
    circulant: bool = False,
    guess: Array = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    check: bool = True,
) -> Result:
    """Finds the image x that minimises |kspace - A x|^2_weights / 2 + beta * roughness(x).

    `sens` is (coils, *image) and `kspace` is (coils, *samples). `traj` is (*samples, axes of the image), in
    cycles per field of view. Without it the samples are Cartesian, and by default those that are 0 in every
    coil count as missing. `delta` makes the penalty keep edges above that height.
    """
    solver = SenseSolver(
        kspace, sens, traj=traj, weights=weights, beta=beta, delta=delta, circulant=circulant
    )
    return solver.solve(kspace, guess=guess, tolerance=tolerance, max_iterations=max_iterations, check=check)
