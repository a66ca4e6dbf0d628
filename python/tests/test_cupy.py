"""CuPy's arrays in the four calls."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import dense_solve, qp, scan, strips

import residua

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.skipif(not cupy.is_available(), reason="needs a GPU")


def test_tridiagonal_on_a_stream() -> None:
    S, b = strips(3, 7, 5)
    with cupy.cuda.Stream(non_blocking=True):
        result = residua.solve_tridiagonal(cupy.asarray(S, order="F"), cupy.asarray(b)).check()
        assert_allclose(result.x.get(), dense_solve(S, b))
        assert (result.residual < 1e-12).all()
    with pytest.raises(ValueError, match="b is a numpy array on the CPU, but must be a cupy array on GPU"):
        residua.solve_tridiagonal(cupy.asarray(S), b)


def test_control_takes_its_workspace_from_the_pool() -> None:
    given = {name: cupy.asarray(array) for name, array in qp("soft").items()}
    before = cupy.get_default_memory_pool().used_bytes()
    solver = residua.ControlSolver(**given)
    assert cupy.get_default_memory_pool().used_bytes() > before
    assert_allclose(solver.solve().check().u.get(), residua.solve_control(**qp("soft")).u, atol=1e-9)
    with pytest.raises(residua.SolveError, match="not_convex"):
        solver.solve(R=-99 * given["R"]).check()


def test_control_in_a_loop() -> None:
    solver = residua.ControlSolver(**{name: cupy.asarray(array) for name, array in qp("soft").items()})
    first = solver.solve().check()
    warm = solver.solve(warm_start=True).check()
    assert warm.iterations.sum() < first.iterations.sum()
    expected = residua.solve_control(**qp("soft") | {"x0": warm.x[:, 1].get()})
    moved = solver.solve(x0=warm.x[:, 1], overwrite=True).check()
    assert_allclose(moved.u.get(), expected.u, atol=1e-8)
    assert_allclose(moved.cost.get(), expected.cost)


def test_graph_keeps_its_workspace_from_the_pool() -> None:
    with cupy.cuda.Stream(non_blocking=True) as stream:
        given = {name: cupy.asarray(array) for name, array in qp("soft").items()}
        residua.solve_control(**given).check()
        before = cupy.get_default_memory_pool().used_bytes()
        stream.begin_capture()
        result = residua.solve_control(**given)
        graph = stream.end_capture()
        assert cupy.get_default_memory_pool().used_bytes() - before > 2 * vars(result)["memory"].nbytes
        graph.launch(stream)
        assert_allclose(result.check().u.get(), residua.solve_control(**qp("soft")).u, atol=1e-9)


def test_cg() -> None:
    A, x = 4 * np.eye(40) + np.eye(40, k=1) + np.eye(40, k=-1), np.cos(np.arange(40))
    matrix = pytest.importorskip("cupyx.scipy.sparse").csr_matrix(cupy.asarray(A))
    assert_allclose(residua.cg(matrix, cupy.asarray(A @ x)).check().x.get(), x, atol=1e-8)


@pytest.mark.parametrize("samples", [None, 200])
def test_sense(samples: int | None) -> None:
    image, maps, traj, kspace = map(cupy.asarray, scan((6, 9), samples))
    result = residua.sense(kspace, maps, traj=traj if samples else None).check()
    assert_allclose(result.x.get(), image.get(), atol=1e-7)


def test_sense_batch() -> None:
    """Ten images with two masks, from two slices, in an order that must be sorted."""
    image, maps, _, kspace = scan((6, 9))
    frames = np.arange(1.0, 11).reshape(2, 5, 1, 1, 1) * kspace
    frames[:, ::2, :, 1] = 0
    sens = np.array([maps, 2 * maps])[:, None]
    result = residua.sense(cupy.asarray(frames), cupy.asarray(sens), batch_axes=2).check()
    factors = np.arange(1.0, 11).reshape(2, 5) / [[1], [2]]
    assert_allclose(result.x.get(), factors[..., None, None] * image, atol=1e-6)
