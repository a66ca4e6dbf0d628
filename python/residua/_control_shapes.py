"""The arrays of a control problem, and the sizes that their shapes imply."""

import math
import operator
from collections.abc import Mapping
from typing import NamedTuple, TypedDict

from ._dtypes import Array


class Problem(TypedDict, total=False):
    """The keywords of a problem. None leaves an array out."""

    A: Array
    B: Array
    c: Array
    Q: Array
    R: Array
    M: Array
    q: Array
    r: Array
    x0: Array
    u_min: Array
    u_max: Array
    x_min: Array
    x_max: Array
    C: Array
    D: Array
    g_min: Array
    g_max: Array
    x_l1: Array
    x_l2: Array
    g_l1: Array
    g_l2: Array


_LIKE_X, _LIKE_U, _LIKE_G = ("knots", "n"), ("steps", "m"), ("row_knots", "rows")

# The axes of one member, in the order of the extension's arguments.
PROBLEM: dict[str, tuple[str, ...]] = {
    "A": ("steps", "n", "n"),
    "B": ("steps", "n", "m"),
    "c": ("steps", "n"),
    "Q": ("knots", "n", "n"),
    "R": ("steps", "m", "m"),
    "M": ("steps", "m", "n"),
    "q": _LIKE_X,
    "r": _LIKE_U,
    "x0": ("n",),
    "u_min": _LIKE_U,
    "u_max": _LIKE_U,
    "x_min": _LIKE_X,
    "x_max": _LIKE_X,
    "C": ("row_knots", "rows", "n"),
    "D": ("steps", "rows", "m"),
    "g_min": _LIKE_G,
    "g_max": _LIKE_G,
    "x_l1": _LIKE_X,
    "x_l2": _LIKE_X,
    "g_l1": _LIKE_G,
    "g_l2": _LIKE_G,
}
SOLUTION: dict[str, tuple[str, ...]] = {
    "x": _LIKE_X,
    "u": _LIKE_U,
    "costate": _LIKE_X,
    "K": ("steps", "m", "n"),
    "u_multipliers": _LIKE_U,
    "x_multipliers": _LIKE_X,
    "g_multipliers": _LIKE_G,
}
FIRST_MULTIPLIER = 4
_REQUIRED = ("A", "B", "Q", "R", "x0")
_ALONG_HORIZON = ("steps", "knots", "row_knots")


class Sizes(NamedTuple):
    batch: tuple[int, ...]
    steps: int
    n: int
    m: int
    rows: int
    row_knots: int

    @property
    def knots(self) -> int:
        return self.steps + 1

    def shape(self, axes: tuple[str, ...]) -> tuple[int, ...]:
        return (*self.batch, *(getattr(self, axis) for axis in axes))

    def for_plan(self) -> tuple[int, ...]:
        return math.prod(self.batch), self.knots, self.n, self.m, self.rows


def given_arrays(problem: Mapping[str, Array]) -> dict[str, Array]:
    """Those that are not None, in the order of `PROBLEM`."""
    for name in problem:
        if name not in PROBLEM:
            raise TypeError(f"{name} is no array of a control problem. They are {', '.join(PROBLEM)}")
    for name in _REQUIRED:
        if problem.get(name) is None:
            raise TypeError(f"{name} is missing: a control problem needs {', '.join(_REQUIRED)}")
    return {name: problem[name] for name in PROBLEM if problem.get(name) is not None}


def sizes_of(arrays: Mapping[str, Array], steps: int | None) -> Sizes:
    """The batch and the knots broadcast as in NumPy. So do the entries of limits, but not of a matrix."""
    steps = None if steps is None else operator.index(steps)
    if steps is not None and steps < 1:
        raise ValueError(f"steps must be at least 1, but is {steps}")
    lengths = {} if steps is None else {"steps": (steps, "steps")}  # With the argument that set each.
    for name, array in arrays.items():
        shape, axes = tuple(array.shape), ("batch", *PROBLEM[name])
        is_limit = "_" in name
        fixed = [] if is_limit else [axis for axis in axes[1:] if axis not in _ALONG_HORIZON]
        if not len(fixed) <= len(shape) <= len(axes):
            raise ValueError(_misfit(name, shape))
        if name.startswith("g_") and "rows" not in lengths:
            raise ValueError(f"{name} limits C x + D u, so it needs C or D")
        for axis, length in zip(axes[len(axes) - len(shape) :], shape, strict=True):
            if length == 1 and axis not in fixed:
                continue
            axis, length = ("steps", length - 1) if axis == "knots" else (axis, length)
            known, source = lengths.setdefault(axis, (length, name))
            if known != length:
                raise ValueError(f"{_misfit(name, shape)}, and {source} sets {axis} to {known}")

    if "steps" not in lengths:
        raise ValueError("no array shows the length of the horizon, so give steps")
    steps, source = lengths["steps"]
    if steps < 1:
        raise ValueError(f"{source} has no knots, but a problem needs at least one step")
    row_knots, source = lengths.get("row_knots", (steps, ""))
    if row_knots not in (steps, steps + 1):
        raise ValueError(f"{source} has {row_knots} knots, but must have {steps} or {steps + 1}")
    batch = (lengths["batch"][0],) if "batch" in lengths else ()
    if not batch and any(array.ndim > len(PROBLEM[name]) for name, array in arrays.items()):
        batch = (1,)
    if batch and batch[0] > 1:
        _refuse_batch_as_knots(arrays, batch[0])
    return Sizes(batch, steps, lengths["n"][0], lengths["m"][0], lengths.get("rows", (0, ""))[0], row_knots)


def _refuse_batch_as_knots(arrays: Mapping[str, Array], members: int) -> None:
    for name, array in arrays.items():
        if name != "x0" and array.ndim == len(PROBLEM[name]) and array.shape[0] == members:
            raise ValueError(
                f"{name} has shape {tuple(array.shape)}, whose first axis could be the knots or the batch. "
                f"Pass {name}[None] for the knots, or {name}[:, None] for the batch"
            )


def _misfit(name: str, shape: tuple[int, ...]) -> str:
    axes = ", ".join(PROBLEM[name]).replace("row_knots", "steps").replace("knots", "steps + 1")
    return f"{name} has shape {shape}, but its axes are (batch, {axes})"
