"""Gradients from a solution and its adjoint, for any array library `xp`.

The solution w solves a symmetric system H w + t = 0. For a loss with the gradient g in w, the adjoint d
solves H d + g = 0. The loss then has the gradient d in t, and d w' in H. A member that failed gets NaN.
"""

import math
from collections.abc import Mapping
from typing import Any

from ._dtypes import Array
from ._results import ControlResult, Result


def _outer(left: Array, right: Array) -> Array:
    return left[..., :, None] * right[..., None, :]


def _or_nan(xp: Any, is_valid: Array, vectors: Array) -> Array:
    return xp.where(is_valid[..., None, None], vectors, math.nan)


def tridiagonal_gradients(xp: Any, x: Array, adjoint: Result) -> tuple[Array, Array]:
    """In S and in b, where S adjoint.x = g. The first is symmetric, so a step along it keeps S so."""
    d = _or_nan(xp, adjoint.converged, adjoint.x)

    def neighbours(v: Array) -> Array:
        zero = xp.zeros_like(v[..., :1, :])
        padded = xp.concatenate([zero, v, zero], axis=-2)
        return xp.concatenate([padded[..., :-2, :], v, padded[..., 2:, :]], axis=-1)

    return -(_outer(d, neighbours(x)) + _outer(x, neighbours(d))) / 2, d


def adjoint_terms(x: Array, u: Array, costate: Array) -> list[Array]:
    """The c, q, r and x0 of the adjoint problem, from the loss's gradients in these three."""
    return [costate[..., 1:, :], x, u, costate[..., 0, :]]


class ControlGradients:
    """With the active limits held. The problem's arrays have all their axes."""

    def __init__(
        self, xp: Any, problem: Mapping[str, Array], solved: ControlResult, adjoint: ControlResult
    ) -> None:
        self._xp, self._problem = xp, problem
        names = "x", "u", "costate", "u_multipliers", "x_multipliers", "g_multipliers"
        is_valid = solved.converged & adjoint.converged
        self._w = {name: getattr(solved, name) for name in names}
        self._d = {name: _or_nan(xp, is_valid, getattr(adjoint, name)) for name in names}

    def of(self, name: str) -> Array:
        d, every, not_last, not_first = self._d, slice(None), slice(-1), slice(1, None)
        row_knots = slice(d["g_multipliers"].shape[-2])
        vectors = {"q": d["x"], "r": d["u"], "c": d["costate"][..., 1:, :], "x0": d["costate"][..., 0, :]}
        # Each matrix couples two vectors, over some of their knots.
        couplings = {
            "A": ("costate", not_first, "x", not_last),
            "B": ("costate", not_first, "u", every),
            "Q": ("x", every, "x", every),
            "R": ("u", every, "u", every),
            "M": ("u", every, "x", not_last),
            "C": ("g_multipliers", every, "x", row_knots),
            "D": ("g_multipliers", slice(d["u"].shape[-2]), "u", every),
        }
        if name in vectors:
            return vectors[name]
        if name not in couplings:
            return self._of_limit(name[0], name[2:])
        left, i, right, j = couplings[name]
        w = self._w
        both = _outer(d[left][..., i, :], w[right][..., j, :]) + _outer(
            w[left][..., i, :], d[right][..., j, :]
        )
        return both / 2 if left == right else both

    def _of_limit(self, limited: str, part: str) -> Array:
        """A soft limit that is passed has the multiplier sign * l1 + l2 * (value - limit)."""
        xp = self._xp
        multiplier, change = self._w[f"{limited}_multipliers"], self._d[f"{limited}_multipliers"]
        if part == "max":
            return -change * (multiplier >= 0)
        if part == "min":
            return -change * (multiplier < 0)
        moved = self._values(limited, self._d)
        if part == "l1":
            return xp.sign(multiplier) * moved
        value = self._values(limited, self._w)
        upper, lower = (self._problem.get(f"{limited}_{side}", value) for side in ("max", "min"))
        return (value - xp.where(multiplier > 0, upper, xp.where(multiplier < 0, lower, value))) * moved

    def _values(self, limited: str, of: Mapping[str, Array]) -> Array:
        """x, or C x + D u."""
        if limited == "x":
            return of["x"]
        xp, rows = self._xp, self._xp.zeros_like(of["g_multipliers"])
        row_knots, steps = rows.shape[-2], of["u"].shape[-2]
        if "D" in self._problem:
            of_u = (self._problem["D"] * of["u"][..., None, :]).sum(-1)
            rows = xp.concatenate([of_u, rows[..., steps:, :]], axis=-2)
        if "C" in self._problem:
            rows = rows + (self._problem["C"] * of["x"][..., :row_knots, None, :]).sum(-1)
        return rows
