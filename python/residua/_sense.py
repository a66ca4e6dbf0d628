"""MR images from multi-coil k-space."""

import importlib
import math
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, Literal

import numpy as np

from ._dtypes import Array, dtype_name
from ._interrupts import interruptibly
from ._places import CPU
from ._plans import Plan, require_settings
from ._results import RESULT_WORDS, Result
from ._scans import Parts, Scan

# With a field map, the library's default for single precision leaves an error of several times
# `field_accuracy`. Rounding stops the gradient at about a tenth of this one.
_SINGLE_TOLERANCE_WITH_FIELD = 1e-6


def _native(name: str) -> Any:
    try:
        return getattr(importlib.import_module("residua._mri"), name)
    except ImportError as error:
        raise ImportError(
            f"sense needs cuFFT and, if the package was built with it, FFTW: {error}"
        ) from error


def _check_each(scan: Scan, check: Callable[..., None], *inputs: Parts) -> None:
    """Refuses a bad input of any image before the first is solved, and names that image."""
    first: dict[tuple[int, ...], int] = {}
    for image, index in enumerate(np.ndindex(scan.batch)):
        if first.setdefault(tuple(parts.numbers[image] for parts in inputs), image) != image:
            continue
        try:
            check(*(parts[image] for parts in inputs))
        except ValueError as error:
            raise ValueError(f"image {list(index)}: {error}" if index else str(error)) from None


def _checked(scan: Scan) -> Scan:
    _check_each(scan, partial(_native(f"check_sampling_{scan.dtype}"), scan.extents), scan.traj, scan.weights)
    return scan


def _check_penalty(
    penalty: str, beta: float | None, relative_beta: float | None, delta: float | None
) -> None:
    if relative_beta is not None and beta:
        raise ValueError("give beta or relative_beta, but not both")
    for name, value in ("beta", beta), ("relative_beta", relative_beta):
        if value is not None and not 0 <= value < math.inf:
            raise ValueError(f"{name} must be finite and not negative, but is {value}")
    if delta is not None and not 0 < delta < math.inf:
        raise ValueError(f"delta must be finite and positive, but is {delta}")
    if penalty not in ("roughness", "tikhonov"):
        raise ValueError(f"penalty must be 'roughness' or 'tikhonov', but is {penalty!r}")
    if penalty == "tikhonov" and delta is not None:
        raise ValueError("delta is for differences, so it excludes penalty='tikhonov'")
    if beta is None and relative_beta is None and (penalty == "tikhonov" or delta is not None):
        raise ValueError(f"{'penalty' if delta is None else 'delta'} needs beta or relative_beta")


def _estimate(scan: Scan, frames: Iterable[tuple[int, Array]]) -> Array:
    """From the k-spaces of these images, on the host."""
    estimator = _native(f"coil_map_estimator_{scan.dtype}")(scan.extents, scan.coils)
    for image, kspace in frames:
        estimator.add(scan.traj[image], scan.weights[image], kspace)
    maps = np.empty((scan.coils, *scan.image), scan.dtype)
    interruptibly(lambda: estimator.write_maps(maps), math.inf)
    return maps


def estimate_maps(
    kspace: Array,
    *,
    traj: Array = None,
    weights: Array = None,
    shape: Sequence[int] | None = None,
    batch_axes: int = 0,
) -> Array:
    """Smooth coil maps, (coils, *image), from the centre of k-space. ESPIRiT gives better ones.

    The arguments are those of `sense`. A batch must hold frames of one slice. The maps come from the
    strongest that is fully sampled to 4 cycles per field of view. If none is, the frames fill each other's
    gaps, and must be alike in contrast and phase. Raises `ValueError` if a gap remains.
    """
    scan = _checked(Scan(kspace, None, traj, weights, shape, batch_axes))
    return scan.place.convert(_estimate(scan, enumerate(scan.kspaces())), scan.dtype, True)


def _maps_of(scan: Scan) -> Parts:
    if scan.maps is not None:
        return scan.maps
    estimates = (_estimate(scan, [frame]) for frame in enumerate(scan.kspaces()))
    maps = Parts.distinct(estimates, scan.batch, scan.batch)
    if scan.coils > 1:
        warnings.warn(
            "sens was not given, so each image's maps were estimated from the centre of its k-space, and "
            "take up its smooth phase. estimate_maps gives one set for all frames, and ESPIRiT better ones",
            stacklevel=3,
        )
    return maps


def _slots(scan: Scan) -> int:
    """A small image leaves most of a GPU idle, so a few run side by side. A large one needs the memory."""
    values = scan.coils * max(math.prod((*scan.sets, *scan.image)), math.prod(scan.samples))
    return 1 if scan.place.device == CPU else max(1, min(2**23 // values, 4, scan.images))


class SenseSolver:
    """Keeps the plan of `sense` for any k-space that is sampled as `kspace` is."""

    def __init__(
        self,
        kspace: Array,
        sens: Array = None,
        *,
        traj: Array = None,
        weights: Array = None,
        shape: Sequence[int] | None = None,
        batch_axes: int = 0,
        sets: bool = False,
        fieldmap: Array = None,
        times: Array = None,
        field_accuracy: float | None = None,
        beta: float | None = None,
        relative_beta: float | None = None,
        penalty: Literal["roughness", "tikhonov"] = "roughness",
        delta: float | None = None,
        circulant: bool = False,
    ) -> None:
        if (fieldmap is None) != (times is None):
            raise ValueError("fieldmap, in Hz, and times, in seconds, need each other")
        _check_penalty(penalty, beta, relative_beta, delta)
        strength = (beta or 0.0) if relative_beta is None else relative_beta
        scan = _checked(Scan(kspace, sens, traj, weights, shape, batch_axes, bool(sets)))
        self._dtype, self._batch, self._of_kspace = scan.dtype, scan.batch, scan.shape
        self._of_x = (*scan.batch, *scan.sets, *scan.image)
        self._traj, self._weights = scan.traj, scan.weights
        self._fieldmap = scan.nothing() if fieldmap is None else scan.per_pixel("fieldmap", fieldmap)
        self._times = scan.nothing() if times is None else scan.per_sample("times", times)
        _check_each(scan, _native(f"check_field_{scan.dtype}"), self._fieldmap, self._times)
        self._maps, self._slots = _maps_of(scan), _slots(scan)
        self._order = sorted(range(scan.images), key=lambda i: (self._set_up(i), self._maps.numbers[i]))

        # Without a penalty, further iterations would only fit the noise.
        is_tightened = fieldmap is not None and scan.real == "float32" and strength > 0
        self._tolerance = _SINGLE_TOLERANCE_WITH_FIELD if is_tightened else None
        inputs = self._traj, self._weights, self._maps, self._fieldmap, self._times
        arguments = (
            scan.extents,
            math.prod(scan.sets),
            *(parts[0] for parts in inputs),
            strength,
            relative_beta is not None,
            penalty == "tikhonov",
            delta,
            bool(circulant),
            field_accuracy,
            self._slots,
            len(self._maps.values) > 1,
        )
        # Streams belong to threads, so a device's plan is built in this one.
        self._plan = interruptibly(
            lambda: Plan(_native(f"sense_{scan.dtype}"), scan.place, *arguments),
            math.inf if scan.place.device == CPU else 0,
        )
        # The arrays that the plan has now, by its method that takes them and the slot.
        self._loaded: dict[tuple[str, int], tuple[int, ...]] = {
            ("set_sampling", 0): (0, 0),
            ("set_field", 0): (0, 0),
            **{("set_maps", slot): (0,) for slot in range(self._slots)},
        }
        self._may_warn = strength > 0
        self._lock = threading.Lock()

    def solve(
        self,
        data: Array,
        /,
        *,
        guess: Array = None,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        check: bool = True,
    ) -> Result:
        """Solves for another k-space, from `guess` or from zero."""
        require_settings(tolerance, max_iterations)
        tolerance = self._tolerance if tolerance is None else tolerance
        plan, place, images = self._plan, self._plan.place, len(self._order)
        kspace = self._sorted(self._take("kspace", self._of_kspace, data))
        x = place.empty((images, math.prod(self._of_x) // images), self._dtype)
        report = place.empty((images, RESULT_WORDS[self._dtype]), "int32")
        if guess is not None:
            place.assign(x, self._sorted(self._take("guess", self._of_x, guess, may_round=True)))
        with self._lock:
            for rows in self._batches():
                self._load(self._order[rows])
                arrays = (place.export(array[rows]) for array in (kspace, x, report))
                plan.run("solve", math.inf, *arrays, tolerance, max_iterations, guess is not None)
                self._warn_of_weak_beta(rows.stop - rows.start, tolerance)
        report, x = (self._sorted(array, back=True) for array in (report, x))
        return plan.finish(Result(report.reshape(*self._batch, -1), x.reshape(self._of_x)), check, tolerance)

    def _set_up(self, image: int) -> tuple[int, ...]:
        """What is costliest to change comes first."""
        return tuple(p.numbers[image] for p in (self._fieldmap, self._times, self._traj, self._weights))

    def _batches(self) -> Iterator[slice]:
        """Runs of the sorted images that share a set-up and fit the slots."""
        end = 0
        for _, images in groupby(self._order, self._set_up):
            start, end = end, end + len(list(images))
            yield from (slice(i, min(i + self._slots, end)) for i in range(start, end, self._slots))

    def _load(self, images: list[int]) -> None:
        """Gives the plan those inputs of a batch that it does not have."""

        def give(method: str, slot: int, *inputs: Parts) -> None:
            numbers = tuple(parts.numbers[images[slot]] for parts in inputs)
            if self._loaded.pop((method, slot), None) != numbers:  # After a failure it holds nothing.
                self._plan.run(method, 0, slot, *(parts[images[slot]] for parts in inputs))
            self._loaded[method, slot] = numbers

        give("set_sampling", 0, self._traj, self._weights)
        give("set_field", 0, self._fieldmap, self._times)
        for slot in range(len(images)):
            give("set_maps", slot, self._maps)

    def _warn_of_weak_beta(self, slots: int, tolerance: float | None) -> None:
        """A penalty's share of the gradient is about beta over the data's curvature."""
        if not self._may_warn:
            return
        strengths = np.empty((slots, 2))
        self._plan.run("write_strengths", 0, strengths)
        least_share = 1e-6 if self._dtype == "complex64" else min(1e-6, tolerance or 1e-10)
        for beta, curvature in strengths:
            if self._may_warn and beta < least_share * curvature:
                self._may_warn = False
                warnings.warn(
                    f"a beta of {beta:.3g} is under a millionth of the data's curvature of {curvature:.3g}, "
                    "and so has little effect: try relative_beta=0.01",
                    stacklevel=3,
                )

    def _sorted(self, array: Array, back: bool = False) -> Array:
        """A row for each image, in the order in which they are solved, or back from that."""
        rows = array.reshape(len(self._order), -1)
        if self._order == list(range(len(rows))):
            return rows
        moved = self._plan.place.empty(tuple(rows.shape), dtype_name(rows))
        for row, image in enumerate(self._order):
            self._plan.place.assign(moved[image if back else row], rows[row if back else image])
        return moved

    def _take(self, name: str, shape: tuple[int, ...], value: Array, may_round: bool = False) -> Array:
        array = self._plan.place.take(name, value, self._dtype, may_round=may_round)
        if array.shape != shape:
            raise ValueError(f"{name} has shape {tuple(array.shape)}, but must be {shape}")
        return array


def sense(
    kspace: Array,
    sens: Array = None,
    *,
    traj: Array = None,
    weights: Array = None,
    shape: Sequence[int] | None = None,
    batch_axes: int = 0,
    sets: bool = False,
    fieldmap: Array = None,
    times: Array = None,
    field_accuracy: float | None = None,
    beta: float | None = None,
    relative_beta: float | None = None,
    penalty: Literal["roughness", "tikhonov"] = "roughness",
    delta: float | None = None,
    circulant: bool = False,
    guess: Array = None,
    tolerance: float | None = None,
    max_iterations: int | None = None,
    check: bool = True,
) -> Result:
    """Finds the image x that minimises |kspace - A x|^2_weights / 2 + beta * penalty(x).

    `sens` is (coils, *image) and `kspace` is (coils, *samples). `traj` is (*samples, axes of the image), in
    cycles per field of view: for an image of (Ny, Nx), each sample has (ky, kx). Without it the samples are
    Cartesian, and by default those that are 0 in every coil count as missing. Without `sens`, one coil has a
    map of ones, and several get `estimate_maps` of each image; `traj` then needs the image's `shape`.

    The first `batch_axes` axes of `kspace` hold slices, frames or echoes. The result has them too, with a
    status for each image, and the other arrays broadcast along them. With `sets=True`, `sens` is (sets,
    coils, *image) and x is (sets, *image).

    `fieldmap` is the off-resonance of each pixel in Hz, and `times` broadcasts to the samples, in seconds.
    The time segments leave an error of `field_accuracy`: by default 1e-4, or 1e-8 in double precision.
    The default `tolerance` is 1e-5, or 1e-6 with a field map and a penalty, and in double precision 1e-10.

    The penalty is on the differences of neighbouring pixels, where `delta` makes it keep edges above that
    height, or with "tikhonov" on the pixels. `relative_beta` gives beta as a fraction of the mean diagonal
    of A^H W A, so that it suits any scale of the maps and the weights. With neither, there is no penalty.
    """
    solver = SenseSolver(
        kspace,
        sens,
        traj=traj,
        weights=weights,
        shape=shape,
        batch_axes=batch_axes,
        sets=sets,
        fieldmap=fieldmap,
        times=times,
        field_accuracy=field_accuracy,
        beta=beta,
        relative_beta=relative_beta,
        penalty=penalty,
        delta=delta,
        circulant=circulant,
    )
    return solver.solve(kspace, guess=guess, tolerance=tolerance, max_iterations=max_iterations, check=check)
