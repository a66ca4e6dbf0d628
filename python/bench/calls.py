"""Times calls from Python: the first at a new size, the host's share of a later one, and the whole of it.

`call_us` is the time for each of many calls in a row. Where that is over `host_us`, it is the kernel's time,
to set beside that of bench/run. On the CPU the two are the same, and the smallest sizes show the overhead.
"""

import argparse
import functools
import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import residua

Call = Callable[[], Any]
CALLS = 100  # Few enough to fit in the device's queue, so that the host never waits.


def tridiagonal(batch: int, knots: int, n: int) -> dict[str, Any]:
    coupling = np.random.default_rng(0).normal(size=(n, n))
    strip = np.concatenate([coupling.T, 3 * np.linalg.norm(coupling, 2) * np.eye(n), coupling], -1)
    return {"S": np.tile(strip, (batch, knots, 1, 1)), "b": np.ones((batch, knots, n))}


def lqr(batch: int, knots: int, n: int) -> dict[str, Any]:
    normal, m = np.random.default_rng(0).normal, (n + 1) // 2
    A = np.eye(n) + 0.05 * normal(size=(batch, knots - 1, n, n))
    return {"A": A, "B": normal(size=(n, m)), "Q": np.eye(n), "R": np.eye(m), "x0": normal(size=(batch, n))}


def converter(library: str, device: str) -> Callable[[Any], Any]:
    xp = importlib.import_module(library)
    if library == "jax":
        return functools.partial(xp.device_put, device=xp.devices(device)[0])
    return functools.partial(xp.asarray, **({"device": device} if library == "torch" else {}))


def kept_call(library: str, arrays: dict[str, Any]) -> Call:
    if library == "jax":
        name = "solve_tridiagonal" if "S" in arrays else "solve_control"
        solve = getattr(importlib.import_module("residua.jax"), name)
        return functools.partial(importlib.import_module("jax").jit(lambda given: solve(**given)), arrays)
    if "S" in arrays:
        return functools.partial(residua.TridiagonalSolver(**arrays).solve, **arrays, check=False)
    return functools.partial(
        residua.ControlSolver(**arrays).solve, x0=arrays["x0"], overwrite=True, check=False
    )


def measure(library: str, arrays: dict[str, Any]) -> str:
    start = time.perf_counter()
    call = kept_call(library, arrays)
    call().check()
    first = time.perf_counter() - start
    on_host, in_all = [], []
    for _ in range(7):
        start = time.perf_counter()
        for _ in range(CALLS):
            result = call()
        on_host.append(time.perf_counter() - start)
        result.check()
        in_all.append(time.perf_counter() - start)
    return f"{first:.3f}," + ",".join(f"{statistics.median(t) / CALLS * 1e6:.1f}" for t in (on_host, in_all))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["numpy", "torch", "jax", "cupy"])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda", help="for torch and jax")
    chosen = parser.parse_args()
    convert = converter(chosen.library, chosen.device)
    on_gpu = chosen.library == "cupy" or (chosen.library != "numpy" and chosen.device == "cuda")
    print("problem,batch,knots,states,first_s,host_us,call_us")
    for make in tridiagonal, lqr:
        for sizes in [(1, 3, 1), (1, 32, 14), *([(1024, 32, 14)] if on_gpu else [])]:
            arrays = {name: convert(array.astype("float32")) for name, array in make(*sizes).items()}
            print(make.__name__, *sizes, measure(chosen.library, arrays), sep=",", flush=True)


if __name__ == "__main__":
    main()
