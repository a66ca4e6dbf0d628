"""A control problem as one general QP, solved by Clarabel. Nothing here uses the library."""

from dataclasses import dataclass
from typing import Any

import clarabel
import numpy as np
from plants import Arrays
from scipy import linalg, sparse


@dataclass
class Program:
    """Minimise z'P z / 2 + p'z and the penalties, with E z = e and lower <= G z <= upper.

    z is (x(0), u(0), x(1), ..., x(N)). The rows of G are the inputs, the states after knot 0, and g.
    """

    P: Any
    p: Any
    E: Any
    e: Any
    G: Any
    lower: Any
    upper: Any
    l1: Any  # Infinite for a hard limit.
    l2: Any
    at_x: Any  # The places in z, by knot.
    at_u: Any

    def join(self, x: Any, u: Any) -> Any:
        z = np.zeros(len(self.p))
        z[self.at_x], z[self.at_u] = x, u
        return z

    def excess(self, z: Any) -> Any:
        return np.maximum(np.maximum(self.G @ z - self.upper, self.lower - self.G @ z), 0)

    def violation(self, z: Any) -> float:
        return float(self.excess(z)[np.isinf(self.l1)].max(initial=0))

    def cost(self, z: Any) -> float:
        soft = np.isfinite(self.l1)
        v = self.excess(z)[soft]
        return float(z @ self.P @ z / 2 + self.p @ z + v @ (self.l1[soft] + self.l2[soft] * v / 2))


def as_program(given: Arrays) -> Program:
    N, n, m = given["B"].shape
    places = np.arange((N + 1) * (n + m)).reshape(N + 1, n + m)
    at_x, at_u, size = places[:, :n], places[:N, n:], N * (n + m) + n
    pick = np.eye(size)  # pick[at] @ z is z[at].
    X, U = pick[at_x], pick[at_u]

    stages = [np.block([[given["Q"][k], M.T], [M, given["R"][k]]]) for k, M in enumerate(given["M"])]
    p = np.zeros(size)
    p[at_x], p[at_u] = given["q"], given["r"]
    E = np.concatenate([X[:1], X[1:] - given["A"] @ X[:N] - given["B"] @ U]).reshape(-1, size)
    rows = given["C"] @ X[: len(given["C"])]
    rows[:N] += given["D"] @ U

    def gather(suffix: str, absent: dict[str, float]) -> Any:
        shapes = {"u": (N, m), "x": (N + 1, n), "g": rows.shape[:2]}
        u, x, g = (given.get(f"{kind}_{suffix}", np.full(shapes[kind], absent[kind])) for kind in "uxg")
        return np.concatenate([u, x[1:], g], axis=None)

    l1 = gather("l1", {kind: 0 if f"{kind}_l2" in given else np.inf for kind in "uxg"})
    l2 = gather("l2", dict.fromkeys("uxg", 0))
    return Program(
        P=linalg.block_diag(*stages, given["Q"][N]),
        p=p,
        E=E,
        e=np.concatenate([given["x0"], given["c"]], axis=None),
        G=np.concatenate([part.reshape(-1, size) for part in (U, X[1:], rows)]),
        lower=gather("min", dict.fromkeys("uxg", -np.inf)),
        upper=gather("max", dict.fromkeys("uxg", np.inf)),
        l1=np.where(np.isinf(l2), np.inf, l1),
        l2=l2,
        at_x=at_x,
        at_u=at_u,
    )


def minimise(P: Any, p: Any, E: Any, e: Any, G: Any, h: Any) -> Any:
    """Subject to E z = e and G z <= h. None if that is infeasible."""
    G, h = G[np.isfinite(h)], h[np.isfinite(h)]
    cost = sparse.csc_matrix(np.triu(P)), p
    constraints = sparse.csc_matrix(np.concatenate([E, G])), np.concatenate([e, h])
    cones = [clarabel.ZeroConeT(len(e)), clarabel.NonnegativeConeT(len(h))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.reduced_tol_gap_abs = settings.reduced_tol_gap_rel = settings.reduced_tol_feas = 1e-9
    for tolerance in (1e-13, 1e-11, 1e-9):  # The tightest that Clarabel can reach.
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
        found = clarabel.DefaultSolver(*cost, *constraints, cones, settings).solve()
        if str(found.status) in ("Solved", "AlmostSolved"):
            return np.array(found.x)
        if str(found.status) == "PrimalInfeasible":
            return None
    raise ArithmeticError(f"Clarabel gave no reference: {found.status}")


def solve(qp: Program) -> Any:
    """z, or None if the problem is infeasible. Each soft limit gets a variable for its violation."""
    soft = np.isfinite(qp.l1)
    equal = (qp.lower == qp.upper) & ~soft
    count, give = np.count_nonzero(soft), -np.eye(len(soft))[:, soft]
    E = np.concatenate([qp.E, qp.G[equal]])
    z = minimise(
        linalg.block_diag(qp.P, np.diag(qp.l2[soft])),
        np.concatenate([qp.p, qp.l1[soft]]),
        np.pad(E, ((0, 0), (0, count))),
        np.concatenate([qp.e, qp.upper[equal]]),
        np.block([[qp.G, give], [-qp.G, give], [np.zeros((count, len(qp.p))), -np.eye(count)]]),
        np.concatenate(
            [np.where(equal, np.inf, qp.upper), np.where(equal, np.inf, -qp.lower), np.zeros(count)]
        ),
    )
    return None if z is None else z[: len(qp.p)]


def least_widening(qp: Program) -> float:
    """The t by which the limits of the states and the rows must all widen, for any trajectory to fit."""
    size = len(qp.p)
    give = -1.0 * (np.arange(len(qp.G)) >= qp.at_u.size)[:, None]
    z = minimise(
        np.zeros((size + 1, size + 1)),
        np.eye(size + 1)[-1],
        np.pad(qp.E, ((0, 0), (0, 1))),
        qp.e,
        np.block([[qp.G, give], [-qp.G, give]]),
        np.concatenate([qp.upper, -qp.lower]),
    )
    return float(z[-1])
