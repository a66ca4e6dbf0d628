"""What the package does to its process: what it loads, the GIL, and Ctrl-C."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from problems import lqr, strips

import residua

# CG needs a million iterations for this matrix, which is hours of work.
ENDLESS = """
import threading, numpy, residua, scipy.sparse
A = scipy.sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(2_000_000, 2_000_000))
solver = residua.CgSolver(A)
threading.Timer(0.5, lambda: print("another thread runs", flush=True)).start()
try:
    solver.solve(numpy.ones(A.shape[0]))
except KeyboardInterrupt:
    print(solver.solve(numpy.zeros(A.shape[0])).converged)  # This would wait for a solve that ran on.
"""


def test_import_loads_no_other_library() -> None:
    code = "import residua; print(open('/proc/self/maps').read())"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "residua/_core" in loaded
    assert [
        name for name in ("libcublas", "libcufft", "libfftw", "libtorch", "jaxlib") if name in loaded
    ] == []


def test_long_solve_frees_the_gil_and_is_ended_by_ctrl_c() -> None:
    pytest.importorskip("scipy")
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){ENDLESS}"
    with subprocess.Popen(
        ["timeout", "--foreground", "120", sys.executable, "-c", code], stdout=subprocess.PIPE, text=True
    ) as child:
        assert child.stdout is not None
        assert child.stdout.readline() == "another thread runs\n"
        child.send_signal(signal.SIGINT)
        assert child.stdout.read() == "True\n"
        assert child.wait() == 0


def test_threads_that_share_a_controller_get_their_own_answers(monkeypatch: pytest.MonkeyPatch) -> None:
    """Each waits, once it has given its x0, until the other has too."""
    solver, both = residua.ControlSolver(**lqr()), threading.Barrier(2, timeout=60)
    starts = [lqr()["x0"], -lqr()["x0"]]
    replace = solver._replace
    monkeypatch.setattr(solver, "_replace", lambda *arguments: (replace(*arguments), both.wait())[0])
    with ThreadPoolExecutor(2) as pool:
        assert_array_equal(list(pool.map(lambda x0: solver.solve(x0=x0).x[:, 0], starts)), starts)


def test_threads_may_share_a_solver() -> None:
    S, b = strips(8, 200, 6)
    solver = residua.TridiagonalSolver(S, b)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda i: solver.solve(i * S, b).x, range(1, 17)))
    for i, x in enumerate(found, start=1):
        assert_array_equal(x, solver.solve(i * S, b).x)
