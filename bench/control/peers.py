#!/usr/bin/env python3
"""Times other solvers on the control problems of RESIDUA_DATA, and prints a Markdown table.

PIQP solves each case with its limits, by its multistage back end, cold and without its set-up. JAX solves it
without them, by a jitted Riccati recursion: lax.scan under vmap, on JAX's default device and by the host's
clock. A solver that is not installed is left out. Needs NumPy, and SciPy for PIQP.

A time is the median of the runs, in microseconds. An error is the largest in x or u, relative to the largest
entry of the reference. One that is over the bound is marked, and the exit status is then 1.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, Any]  # By the names of their files.


def load(folder: Path, members: Any) -> Arrays:
    """The chosen members, counted around the batch."""
    arrays = {path.stem: np.load(path).astype(np.float64) for path in folder.glob("*.npy")}
    return {name: array.take(members, axis=0, mode="wrap") for name, array in arrays.items()}


def load_problem(case: Path, members: Any) -> Arrays:
    p = load(case, members)
    return {"M": np.zeros_like(p["B"]).swapaxes(-1, -2)} | p


def error_of(x: Any, u: Any, reference: Arrays) -> float:
    """Of the worst member."""
    shares = [
        np.abs(found - wanted).max(axis=(-2, -1)) / np.abs(wanted).max(axis=(-2, -1))
        for found, wanted in ((x, reference["x"]), (u, reference["u"]))
    ]
    return float(np.max(shares))


def microseconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return 1e6 * (time.perf_counter() - start)


def as_piqp_arguments(p: Arrays, limits: Arrays) -> Arrays:
    """The variables are x(0), u(0), x(1), ..., x(N): the order in which PIQP finds the stages."""
    from scipy import sparse

    if any(name.endswith(("_l1", "_l2")) for name in limits):
        raise ValueError("soft limits are not put to PIQP")
    N, n, m = p["B"].shape

    def by_stage(blocks: Any) -> Any:
        """Block k starts at the column of x(k)."""
        matrix = sparse.block_diag(list(blocks), format="csc")
        matrix.resize(matrix.shape[0], N * (n + m) + n)
        matrix.eliminate_zeros()
        return matrix

    def interleaved(of_x: Any, of_u: Any) -> Any:
        return np.concatenate([np.hstack([of_x[:N], of_u]), of_x[N]], axis=None)

    hessians = np.block([[p["Q"][:N], p["M"].swapaxes(1, 2)], [p["M"], p["R"]]])
    states = by_stage([*[np.eye(n, n + m)] * N, np.eye(n)])
    steps = sparse.vstack([sparse.csc_matrix((n, states.shape[1])), by_stage(np.dstack([p["A"], p["B"]]))])
    arguments = {
        "P": by_stage([*hessians, p["Q"][N]]),
        "c": interleaved(p["q"], p["r"]),
        "A": sparse.csc_matrix(states - steps),
        "b": np.concatenate([p["x0"], p["c"]], axis=None),
    }
    sides = (("l", "min", -np.inf), ("u", "max", np.inf))
    for suffix, side, none in sides:
        of_x = np.full((N + 1, n), none)
        of_x[1:] = limits.get(f"x_{side}", of_x)[1:]
        arguments[f"x_{suffix}"] = interleaved(of_x, limits.get(f"u_{side}", np.full((N, m), none)))
    if (g := limits.get("g_min", limits.get("g_max"))) is not None:
        C, D = limits.get("C", np.zeros((*g.shape, n))), limits.get("D", np.zeros((N, g.shape[1], m)))
        bounds = {
            f"h_{suffix}": limits.get(f"g_{side}", np.full(g.shape, none)) for suffix, side, none in sides
        }
        binds = (np.isfinite(bounds["h_l"]) | np.isfinite(bounds["h_u"])).ravel()
        arguments["G"] = by_stage([*np.dstack([C[:N], D]), *C[N:]])[binds]
        arguments |= {name: bound.ravel()[binds] for name, bound in bounds.items()}
    return arguments


def time_piqp(case: Path, member: int, runs: int) -> tuple[float, int, float]:
    """The time, the iterations and the error, at PIQP's default tolerances."""
    import piqp

    p = load_problem(case, member)
    solver = piqp.SparseSolver()
    solver.settings.kkt_solver = piqp.KKTSolver.sparse_multistage
    solver.setup(**as_piqp_arguments(p, load(case / "limits", member)))
    solver.solve()  # PIQP has no warm start: every solve begins afresh.
    median = statistics.median(microseconds(solver.solve) for _ in range(runs))
    N, n, m = p["B"].shape
    z = np.pad(solver.result.x, (0, m)).reshape(N + 1, n + m)
    error = error_of(z[:, :n], z[:N, n:], load(case / "limited", member))
    return median, solver.result.info.iter, error if solver.result.info.status == piqp.PIQP_SOLVED else np.inf


def riccati(p: Arrays) -> tuple[Any, Any]:
    """x and u of one member. The cost-to-go is x'P x / 2 + s'x, and u = K x + d."""
    import jax

    def backward(to_go: Any, stage: Any) -> Any:
        (P, s), (A, B, c, Q, R, M, q, r) = to_go, stage
        PA, slope = P @ A, s + P @ c
        H, h = M + B.T @ PA, r + B.T @ slope
        factor = jax.scipy.linalg.cho_factor(R + B.T @ P @ B)
        gains = -jax.scipy.linalg.cho_solve(factor, jax.numpy.column_stack([H, h]))
        K, d = gains[:, :-1], gains[:, -1]
        P = Q + A.T @ PA + H.T @ K
        return ((P + P.T) / 2, q + A.T @ slope + H.T @ d), (K, d)

    def forward(x: Any, stage: Any) -> Any:
        A, B, c, K, d = stage
        u = K @ x + d
        return A @ x + B @ u + c, (x, u)

    stages = (p["A"], p["B"], p["c"], p["Q"][:-1], p["R"], p["M"], p["q"][:-1], p["r"])
    _, gains = jax.lax.scan(backward, (p["Q"][-1], p["q"][-1]), stages, reverse=True)
    last, (x, u) = jax.lax.scan(forward, p["x0"], (*stages[:3], *gains))
    return jax.numpy.vstack([x, last]), u


def time_jax(case: Path, batch: int, runs: int, precision: str) -> tuple[float, float]:
    """The time of the whole batch, with the arrays on the device, and the error."""
    import jax

    jax.config.update("jax_enable_x64", precision == "float64")
    jax.config.update("jax_default_matmul_precision", "highest")  # Not TF32.
    p = jax.device_put(
        {name: array.astype(precision) for name, array in load_problem(case, range(batch)).items()}
    )
    solve = jax.jit(jax.vmap(riccati))
    x, u = jax.block_until_ready(solve(p))
    median = statistics.median(microseconds(lambda: jax.block_until_ready(solve(p))) for _ in range(runs))
    return median, error_of(np.asarray(x), np.asarray(u), load(case / "free", range(batch)))


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", help="folders of RESIDUA_DATA/control (default: all)")
    parser.add_argument("--only", choices=["piqp", "jax"], help="time just this solver")
    parser.add_argument("--runs", type=positive, default=21, help="timed runs of each (default: 21)")
    parser.add_argument("--member", type=int, default=0, help="the one that PIQP solves (default: 0)")
    parser.add_argument("--batches", type=positive, nargs="+", default=[1], help="for JAX; members repeat")
    parser.add_argument("--precision", choices=["float32", "float64"], default="float32", help="for JAX")
    parser.add_argument("--bound", type=float, default=1e-3, help="on the error (default: 1e-3)")
    chosen = parser.parse_args()
    data = Path(os.environ.get("RESIDUA_DATA", ""), "control")
    chosen.cases = [data / name for name in chosen.cases] or sorted(
        path.parent for path in data.glob("*/A.npy")
    )
    if not os.environ.get("RESIDUA_DATA") or not chosen.cases:
        parser.error("needs RESIDUA_DATA with control")
    for case in chosen.cases:
        if not (case / "A.npy").exists():
            parser.error(f"there is no case {case}")
    chosen.peers = [name for name in ("piqp", "jax") if chosen.only in (None, name) and find_spec(name)]
    if not chosen.peers:
        parser.error(f"needs the package {chosen.only or 'piqp or jax'}")
    return chosen


def main() -> int:
    chosen = parse_arguments()
    errors = []

    def print_row(
        case: Path, solver: str, batch: int, median: float, iterations: object, error: float
    ) -> None:
        errors.append(error)
        mark = "" if error <= chosen.bound else " (wrong)"
        print(
            f"| {case.name} | {solver} | {batch} | {median:,.0f} | {iterations} | {error:.0e}{mark} |",
            flush=True,
        )

    print("| Case | Solver | Batch | Microseconds | Iterations | Error |\n|---|---|---:|---:|---:|---:|")
    # All of PIQP first, before JAX has started its threads.
    if "piqp" in chosen.peers:
        for case in chosen.cases:
            solver = f"PIQP {version('piqp')}, multistage, with limits"
            print_row(case, solver, 1, *time_piqp(case, chosen.member, chosen.runs))
    if "jax" in chosen.peers:
        import jax

        solver = f"JAX {version('jax')}, {chosen.precision}, {jax.devices()[0].device_kind}, LQR"
        for case in chosen.cases:
            for batch in chosen.batches:
                median, error = time_jax(case, batch, chosen.runs, chosen.precision)
                print_row(case, solver, batch, median, "", error)
    return 0 if all(error <= chosen.bound for error in errors) else 1


if __name__ == "__main__":
    sys.exit(main())
