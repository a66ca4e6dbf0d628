"""Times calls from Python: the first at a new size, the host's share of a later one, and the whole of it.

`call_us` is the time for each of many calls in a row. Where that is over `host_us`, it is the kernel's time,
to set beside that of bench/run. On the CPU the two are the same, and the smallest sizes show the overhead.

The row `floor` is the library's own cost of adding 1 to a small array, for JAX in a jitted function. JAX also
has `floor_2`, which returns two arrays as a tridiagonal solve does, rows `_x` for functions that return x
alone, and `_chained` for each of ten solves in one function. The others have `_overwrite`, which allocates
nothing.
"""

import argparse
import functools
import importlib
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import residua

Call = Callable[[], Any]
CALLS = 100
UNHINDERED_CALLS = 8  # JAX waits for the device once a few dozen are under way.
CHAIN = 10


def tridiagonal(batch: int, knots: int, n: int) -> dict[str, Any]:
    coupling = np.random.default_rng(0).normal(size=(n, n))
    strip = np.concatenate([coupling.T, 3 * np.linalg.norm(coupling, 2) * np.eye(n), coupling], -1)
    return {"S": np.tile(strip, (batch, knots, 1, 1)), "b": np.ones((batch, knots, n))}


def lqr(batch: int, knots: int, n: int) -> dict[str, Any]:
    normal, m = np.random.default_rng(0).normal, (n + 1) // 2
    A = np.eye(n) + 0.05 * normal(size=(batch, knots - 1, n, n))
    return {"A": A, "B": normal(size=(n, m)), "Q": np.eye(n), "R": np.eye(m), "x0": normal(size=(batch, n))}


def cg_calls(library: str, b: Any, convert: Callable[[Any], Any]) -> Iterator[tuple[str, Call]]:
    """CG for a tridiagonal matrix in CSR form."""
    A = convert((4 * np.eye(len(b)) + np.eye(len(b), k=1) + np.eye(len(b), k=-1)).astype("float32"))
    sparse = "cupyx.scipy.sparse" if library == "cupy" else "scipy.sparse"
    A = A.to_sparse_csr() if library == "torch" else importlib.import_module(sparse).csr_matrix(A)
    yield "", functools.partial(residua.CgSolver(A, b).solve, b, check=False)


def converter(library: str, device: str) -> Callable[[Any], Any]:
    xp = importlib.import_module(library)
    if library == "jax":
        return functools.partial(xp.device_put, device=xp.devices(device)[0])
    return functools.partial(xp.asarray, **({"device": device} if library == "torch" else {}))


def waiter(library: str, on_gpu: bool) -> Callable[[Any], Any]:
    xp = importlib.import_module(library)
    if library == "jax":
        return lambda result: xp.block_until_ready(result)
    if not on_gpu:
        return lambda result: None
    return lambda result: (xp.cuda if library == "torch" else xp.cuda.Device()).synchronize()


def jitted(function: Callable[..., Any], arrays: dict[str, Any]) -> Call:
    compiled = importlib.import_module("jax").jit(
        lambda *given: function(**dict(zip(arrays, given, strict=True)))
    )
    return functools.partial(compiled, *arrays.values())


def floors(library: str, a: Any) -> Iterator[tuple[str, Call]]:
    if library == "jax":
        yield "floor", jitted(lambda a: a + 1, {"a": a})
        yield "floor_2", jitted(lambda a: (a + 1, a + 2), {"a": a})
    else:
        yield "floor", lambda: a + 1


def jitted_calls(arrays: dict[str, Any]) -> Iterator[tuple[str, Call]]:
    solvers = importlib.import_module("residua.jax")
    solve = solvers.solve_tridiagonal if "S" in arrays else solvers.solve_control

    def chained(S: Any, b: Any) -> Any:
        for _ in range(CHAIN):
            b = solve(S, b).x
        return b

    yield "", jitted(solve, arrays)
    yield "_x", jitted(lambda **given: solve(**given).x, arrays)
    if "S" in arrays:
        yield "_chained", jitted(chained, arrays)


def kept_calls(arrays: dict[str, Any]) -> Iterator[tuple[str, Call]]:
    if "S" in arrays:
        yield "", functools.partial(residua.TridiagonalSolver(**arrays).solve, **arrays, check=False)
    else:
        call = functools.partial(residua.ControlSolver(**arrays).solve, x0=arrays["x0"], check=False)
        yield "", call
        yield "_overwrite", functools.partial(call, overwrite=True)


def microseconds(call: Call, wait: Callable[[Any], Any], calls: int) -> tuple[float, float]:
    """For each call of a row: until the last returns, and until it is done."""
    on_host, in_all = [], []
    for _ in range(800 // calls):
        start = time.perf_counter()
        for _ in range(calls):
            result = call()
        on_host.append(time.perf_counter() - start)
        wait(result)
        in_all.append(time.perf_counter() - start)
    return statistics.median(on_host) / calls * 1e6, statistics.median(in_all) / calls * 1e6


def report(
    problem: str, sizes: tuple[object, ...], calls: Iterator[tuple[str, Call]], wait: Callable[[Any], Any]
) -> None:
    start = time.perf_counter()  # The first call includes the plan.
    for variant, call in calls:
        wait(result := call())
        first = time.perf_counter() - start
        if hasattr(result, "check"):
            result.check()
        in_all, on_host = microseconds(call, wait, CALLS)[1], microseconds(call, wait, UNHINDERED_CALLS)[0]
        times = (f"{t / (CHAIN if variant == '_chained' else 1):.1f}" for t in (on_host, in_all))
        print(problem + variant, *sizes, f"{first:.3f}", *times, sep=",", flush=True)
        start = time.perf_counter()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["numpy", "torch", "jax", "cupy"])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda", help="for torch and jax")
    chosen = parser.parse_args()
    convert = converter(chosen.library, chosen.device)
    on_gpu = chosen.library == "cupy" or (chosen.library != "numpy" and chosen.device == "cuda")
    wait = waiter(chosen.library, on_gpu)
    calls = jitted_calls if chosen.library == "jax" else kept_calls
    print("problem,batch,knots,states,first_s,host_us,call_us")
    for make in tridiagonal, lqr:
        for sizes in [(1, 3, 1), (1, 32, 14), *([(1024, 32, 14)] if on_gpu else [])]:
            arrays = {name: convert(array.astype("float32")) for name, array in make(*sizes).items()}
            report(make.__name__, sizes, calls(arrays), wait)
    vector = convert(np.ones(448, "float32"))
    if chosen.library != "jax":
        report("cg", (1, len(vector), 1), cg_calls(chosen.library, vector, convert), wait)
    report("", ("", "", ""), floors(chosen.library, vector), wait)


if __name__ == "__main__":
    main()
