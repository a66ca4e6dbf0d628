"""Gradients from a solution and its adjoint, for any array library `xp`.

The solution w solves a symmetric system H w + t = 0. For a loss with the gradient g in w, the adjoint d
solves H d + g = 0. The loss then has the gradient d in t, and d w' in H. The cost is stationary in w, so its
own gradients are those of the Lagrangian: w in t, and w w' / 2 in H.

A `gradient` is a result that holds the loss's gradient in each field, or None for one that the loss ignores.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ._dtypes import Array
from ._results import ControlResult, Outcome, Result

IsUnused = Callable[[str, Array], Array]
"""Takes a field's name and its gradient. Returns where that is zero, or raises `no_gradient` if it can."""


def no_gradient(name: str) -> TypeError:
    return TypeError(f"{name} has no gradient. To hold it constant, use detach() or stop_gradient")


def _has_gradients(solved: Outcome, gradient: Outcome, is_unused: IsUnused) -> Array:
    """For each member: it converged, and the loss uses no field that lacks a gradient.

    The values decide, as a compiler may pass zeros for a field that the loss ignores.
    """
    is_valid = solved.converged
    for name in gradient.WITHOUT_GRADIENT:
        is_left_out = name in gradient.FIGURES and gradient.figures is None
        if not is_left_out and (given := getattr(gradient, name)) is not None:
            is_zero = is_unused(name, given)
            while is_zero.ndim > is_valid.ndim:
                is_zero = is_zero.all(-1)
            is_valid = is_valid & is_zero
    return is_valid


def _outer(left: Array, right: Array) -> Array:
    return left[..., :, None] * right[..., None, :]


def _or_nan(xp: Any, is_valid: Array, array: Array) -> Array:
    return xp.where(is_valid[(..., *[None] * (array.ndim - is_valid.ndim))], array, math.nan)


def _transposed(xp: Any, S: Array) -> Array:
    n = S.shape[-2]
    L, D, R = (S[..., i * n : (i + 1) * n].mT for i in range(3))
    return xp.concatenate([xp.roll(R, 1, -3), D, xp.roll(L, -1, -3)], axis=-1)


def tridiagonal_gradients(
    xp: Any,
    S: Array,
    solved: Result,
    gradient: Result,
    solve: Callable[[Array, Array], Result],
    is_unused: IsUnused,
) -> tuple[Array, Array]:
    """In S and in b. The first is symmetric, so a step along it keeps S so."""
    x, is_valid = solved.x, _has_gradients(solved, gradient, is_unused)
    # Refinement also solves an S that is only nearly symmetric, so the transpose matters.
    adjoint = solve(_transposed(xp, S), xp.zeros_like(x) if gradient.x is None else gradient.x)
    d = _or_nan(xp, is_valid & adjoint.converged, adjoint.x)

    def neighbours(v: Array) -> Array:
        zero = xp.zeros_like(v[..., :1, :])
        padded = xp.concatenate([zero, v, zero], axis=-2)
        return xp.concatenate([padded[..., :-2, :], v, padded[..., 2:, :]], axis=-1)

    return -(_outer(d, neighbours(x)) + _outer(x, neighbours(d))) / 2, d


class ControlGradients:
    """With the active limits held. The problem's arrays have all their axes, of which some may be shared.

    `solve_adjoint` takes the c, q, r and x0 of the adjoint problem. A loss of the cost alone needs no call.
    """

    def __init__(
        self,
        xp: Any,
        problem: Mapping[str, Array],
        solved: ControlResult,
        gradient: ControlResult,
        solve_adjoint: Callable[[list[Array]], ControlResult],
        is_unused: IsUnused,
    ) -> None:
        self._xp, self._problem = xp, problem
        self._is_valid = _has_gradients(solved, gradient, is_unused)
        self._of_cost = None if gradient.figures is None else gradient.cost[..., None, None]
        names = "x", "u", "costate", "u_multipliers", "x_multipliers", "g_multipliers"
        self._w = w = {name: getattr(solved, name) for name in names}
        given = {name: getattr(gradient, name) for name in names[:3]}
        if all(g is None for g in given.values()):
            self._d = {name: xp.zeros_like(w[name]) for name in names}
            return
        x, u, costate = (xp.zeros_like(w[name]) if g is None else g for name, g in given.items())
        adjoint = solve_adjoint([costate[..., 1:, :], x, u, costate[..., 0, :]])
        self._is_valid = self._is_valid & adjoint.converged
        self._d = {name: getattr(adjoint, name) for name in names}

    def of(self, name: str) -> Array:
        found = self._of_limit(name[0], name[2:]) if "_" in name else self._of_term(name)
        return _or_nan(self._xp, self._is_valid, found)

    def _plus_cost(self, of_solution: Array, of_cost: Array) -> Array:
        return of_solution if self._of_cost is None else of_solution + self._of_cost * of_cost

    def _of_term(self, name: str) -> Array:
        d, w, every, not_last, not_first = self._d, self._w, slice(None), slice(-1), slice(1, None)
        vectors = {"q": ("x", every), "r": ("u", every), "c": ("costate", not_first), "x0": ("costate", 0)}
        if name in vectors:
            field, knots = vectors[name]
            return self._plus_cost(d[field], w[field])[..., knots, :]
        # Each matrix couples two vectors, over some of their knots.
        left, i, right, j = {
            "A": ("costate", not_first, "x", not_last),
            "B": ("costate", not_first, "u", every),
            "Q": ("x", every, "x", every),
            "R": ("u", every, "u", every),
            "M": ("u", every, "x", not_last),
            "C": ("g_multipliers", every, "x", slice(w["g_multipliers"].shape[-2])),
            "D": ("g_multipliers", slice(w["u"].shape[-2]), "u", every),
        }[name]
        d_left, d_right = (self._plus_cost(d[field], w[field] / 2) for field in (left, right))
        both = _outer(d_left[..., i, :], w[right][..., j, :]) + _outer(w[left][..., i, :], d_right[..., j, :])
        return both / 2 if left == right else both

    def _of_limit(self, limited: str, part: str) -> Array:
        """A soft limit with the excess e costs l1 |e| + l2 e^2 / 2. Its multiplier is the slope of that."""
        xp, multiplier = self._xp, self._w[f"{limited}_multipliers"]
        if part in ("min", "max"):
            change = self._plus_cost(self._d[f"{limited}_multipliers"], multiplier)
            return xp.where(multiplier >= 0 if part == "max" else multiplier < 0, -change, 0)
        moved, excess = self._values(limited, self._d), self._excess(limited)
        if part == "l2":
            return self._plus_cost(excess * moved, excess * excess / 2)
        # Weights of zero leave no multiplier to show the side.
        return self._plus_cost(xp.sign(xp.where(multiplier == 0, excess, multiplier)) * moved, abs(excess))

    def _excess(self, limited: str) -> Array:
        """By how much each value passes a soft limit. It is negative below the lower."""
        xp, value = self._xp, self._values(limited, self._w)
        upper, lower = (self._problem.get(f"{limited}_{side}", value) for side in ("max", "min"))
        excess = value - xp.where(value > upper, upper, xp.where(value < lower, lower, value))
        l1, l2 = (self._problem.get(f"{limited}_{weight}", 0) for weight in ("l1", "l2"))
        excess = xp.where(l1 + l2 < math.inf, excess, 0)
        if limited == "g":
            return excess
        return xp.concatenate([xp.zeros_like(excess[..., :1, :]), excess[..., 1:, :]], axis=-2)  # x0 is free.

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
