"""Random control problems of several kinds. No number in them is specially exact."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import oracle
from plants import Arrays


@dataclass(frozen=True)
class Sizes:
    N: int
    n: int
    m: int
    rows: int
    has_terminal_rows: bool


def dynamics_and_costs(rng: Any, size: Sizes, state_rank: int) -> Arrays:
    """Some are unstable. Each knot's cost is semidefinite, and definite in its inputs."""
    N, n, m = size.N, size.n, size.m
    A = np.eye(n) * rng.uniform(0.8, 1.05) + (rng.normal(size=(n, n)) + rng.normal(size=(N, n, n)) / 3) * 0.15
    F = rng.normal(size=(N + 1, state_rank, n + m)) / np.sqrt(state_rank)
    H = F.transpose(0, 2, 1) @ F
    return {
        "A": A,
        "B": rng.normal(size=(N, n, m)) / 2,
        "c": rng.normal(size=(N, n)) / 10,
        "Q": H[:, :n, :n],
        "M": H[:N, n:, :n],
        "R": H[:N, n:, n:] + np.eye(m) * 10 ** rng.uniform(-2, 0),
        "q": rng.normal(size=(N + 1, n)),
        "r": rng.normal(size=(N, m)),
        "x0": rng.normal(size=n),
        "C": rng.normal(size=(N + size.has_terminal_rows, size.rows, n)),
        "D": rng.normal(size=(N, size.rows, m)),
    }


def roll_out(p: Arrays, u: Any) -> Arrays:
    states = [p["x0"]]
    for k, push in enumerate(u):
        states.append(p["A"][k] @ states[k] + p["B"][k] @ push + p["c"][k])
    x = np.array(states)
    g = np.einsum("kij,kj->ki", p["C"], x[: len(p["C"])])
    g[: len(u)] += np.einsum("kij,kj->ki", p["D"], u)
    return {"u": u, "x": x, "g": g}


def fence_in(rng: Any, p: Arrays) -> Arrays:
    """Adds limits around a random trajectory, which it returns. Some of them are infinite."""
    inside = roll_out(p, rng.normal(size=p["r"].shape) / 2)
    for kind, values in inside.items():
        for side, sign in (("min", -1), ("max", 1)):
            room = 10 ** rng.uniform(-1.5, 0.5, values.shape)
            room[rng.random(values.shape) < (0.1 if kind == "u" else 0.4)] = np.inf
            p[f"{kind}_{side}"] = values + sign * room
    return inside


def plain(rng: Any, size: Sizes) -> Arrays:
    p = dynamics_and_costs(rng, size, size.n + size.m)
    fence_in(rng, p)
    return p


def degenerate(rng: Any, size: Sizes) -> Arrays:
    """Q of rank 1, pinned inputs, rows that repeat other limits, and limits that touch but do not push."""
    p = dynamics_and_costs(rng, size, 1)
    inside = fence_in(rng, p)
    pinned = rng.random(inside["u"].shape) < 0.25
    p["u_min"][pinned] = p["u_max"][pinned] = inside["u"][pinned]

    factor = rng.uniform(0.3, 3)
    for name in ("C", "D", "g_min", "g_max"):
        p[name][:, 1] = factor * p[name][:, 0]
    for k in np.flatnonzero(~pinned[:, 0] & (rng.random(size.N) < 0.5)):
        p["C"][k, 1], p["D"][k, 1] = 0, factor * np.eye(size.m)[0]
        p["g_min"][k, 1], p["g_max"][k, 1] = factor * p["u_min"][k, 0], factor * p["u_max"][k, 0]

    # On the side away from the trajectory inside, so that rounding cannot make the problem infeasible.
    qp = oracle.as_program(p)
    best = oracle.solve(qp)[qp.at_x]
    touches = rng.random(best.shape) < 0.2
    p["x_max"] = np.where(touches & (best > inside["x"] + 0.01), best, p["x_max"])
    p["x_min"] = np.where(touches & (best < inside["x"] - 0.01), best, p["x_min"])
    return p


def soft(rng: Any, size: Sizes) -> Arrays:
    """L1, L2, both and hard limits side by side. The soft ones are moved, so that they cannot all be met."""
    p = plain(rng, size)
    for kind in "xg":
        shape = p[f"{kind}_min"].shape
        style = rng.choice(["l1", "l2", "both", "hard"], shape)
        for weight, other in (("l1", "l2"), ("l2", "l1")):
            p[f"{kind}_{weight}"] = np.where(style == other, 0, 10 ** rng.uniform(-1, 2.5, shape))
        p[f"{kind}_{rng.choice(['l1', 'l2'])}"][style == "hard"] = np.inf
        shift = np.where(style == "hard", 0, rng.normal(size=shape))
        p[f"{kind}_min"] += shift
        p[f"{kind}_max"] += shift
    return p


def terminal_equality(rng: Any, size: Sizes) -> Arrays:
    """On the terminal rows where there are any, and otherwise on the last state."""
    p = dynamics_and_costs(rng, size, size.n + size.m)
    inside = fence_in(rng, p)
    kind = "g" if size.has_terminal_rows else "x"
    p[f"{kind}_min"][-1] = p[f"{kind}_max"][-1] = inside[kind][-1]
    return p


def near_the_edge(rng: Any, size: Sizes, sign: int) -> Arrays:
    """The limits are 1e-4 to 0.1 wider, or narrower, than the narrowest that any trajectory fits."""
    for _ in range(100):
        p = plain(rng, size)
        p["u_min"], p["u_max"] = np.maximum(p["u_min"], -3), np.minimum(p["u_max"], 3)
        shifts = {kind: rng.normal(size=p[f"{kind}_min"].shape) for kind in "xg"}
        p |= {
            f"{kind}_{side}": p[f"{kind}_{side}"] + shifts[kind] for kind in "xg" for side in ("min", "max")
        }
        with contextlib.suppress(ArithmeticError):  # Where Clarabel cannot find the edge, draw again.
            least = oracle.least_widening(oracle.as_program(p))
            if least > 0.1:  # No lower limit will pass its upper.
                break
    else:
        raise ArithmeticError("Clarabel found the edge of no problem")
    widening = least + sign * 10 ** rng.uniform(-4, -1)
    for kind in "xg":
        p[f"{kind}_min"] -= widening
        p[f"{kind}_max"] += widening
    return p


FAMILIES: dict[str, Callable[[Any, Sizes], Arrays]] = {
    "plain": plain,
    "degenerate": degenerate,
    "soft": soft,
    "terminal_equality": terminal_equality,
    "barely_feasible": lambda rng, size: near_the_edge(rng, size, 1),
    "infeasible": lambda rng, size: near_the_edge(rng, size, -1),
}


def units(rng: Any, size: Sizes, decades: float) -> Arrays:
    """What each array is multiplied by when every state, input and row, and the cost, get a random unit."""
    x, u, g, (cost,) = (
        10 ** rng.uniform(-decades, decades, count) for count in (size.n, size.m, size.rows, 1)
    )
    factors = {"x": x, "u": u, "cost": cost, "x0": x, "c": x, "q": cost / x, "r": cost / u}
    for name, left, right in (
        ("A", x, x),
        ("B", x, u),
        ("C", g, x),
        ("D", g, u),
        ("Q", cost / x, x),
        ("R", cost / u, u),
        ("M", cost / u, x),
    ):
        factors[name] = np.outer(left, 1 / right)
    for kind, unit in (("u", u), ("x", x), ("g", g)):
        factors |= {f"{kind}_min": unit, f"{kind}_max": unit}
        factors |= {f"{kind}_l1": cost / unit, f"{kind}_l2": cost / unit**2}
    return factors
