"""The dense calls and their solver objects, on the CPU."""

import dataclasses
import pickle
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import Arrays, dense_inputs, dense_solve, lqr, qp, strips

import residua
from residua._plans import core


def test_statuses_are_the_librarys() -> None:
    assert [core.status_name(status) for status in residua.Status] == [s.name.lower() for s in residua.Status]
    assert core.status_name(len(residua.Status)) == "unset"


@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-6), ("float64", 1e-13)])
def test_tridiagonal(dtype: str, error: float) -> None:
    S, b = (array.astype(dtype) for array in strips(3, 7, 5))
    result = residua.solve_tridiagonal(S, b)
    assert result.x.dtype == result.residual.dtype == dtype
    assert_allclose(result.x, dense_solve(S, b), atol=error)
    assert result.converged.tolist() == [True] * 3
    assert result.failed_knot.tolist() == [-1] * 3
    assert ((result.residual > 0) & (result.residual < 10 * error)).all()
    assert_allclose(result.relative_residual * np.linalg.norm(b, axis=(1, 2)), result.residual, rtol=1e-5)


def test_tridiagonal_broadcasts() -> None:
    S, b = strips(3, 4, 2)
    for left, right in (
        (S[0], b),
        (S[:1], b),
        (S, b[0]),
        (S, b[:1]),
        (S[0], b[0]),
        (S[0], b[:1]),
        (S[0], b[:0]),
    ):
        shape = np.broadcast_shapes(left.shape[:-1], right.shape)
        x = residua.solve_tridiagonal(left, right).x
        assert x.shape == shape
        if x.size:
            assert_allclose(x, dense_solve(np.broadcast_to(left, (*shape, 6)), np.broadcast_to(right, shape)))


def disguises(array: Any) -> list[Any]:
    """The same values, stored in other ways."""
    unaligned = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    stored = [np.asfortranarray(array), np.flip(np.flip(array).copy()), np.repeat(array, 2, -1)[..., ::2]]
    return [*stored, unaligned, array.astype(">f8"), array.tolist()]


def test_storage_does_not_matter() -> None:
    S, b = strips(2, 4, 3)
    for left, right in zip(disguises(S), disguises(b), strict=True):
        assert_array_equal(residua.solve_tridiagonal(left, right).x, residua.solve_tridiagonal(S, b).x)
    problem = qp("soft")
    expected = residua.solve_control(**problem).u
    for i in range(6):
        assert_array_equal(
            residua.solve_control(**{k: disguises(v)[i] for k, v in problem.items()}).u, expected
        )
    spread: Arrays = problem | {"R": np.broadcast_to(problem["R"], (2, 4, 2, 2)), "u_max": 0.7}
    assert_array_equal(residua.solve_control(**spread).u, expected)


def test_mixed_types() -> None:
    S, b = strips(1, 4, 3)
    S, whole = S.astype("float32"), (10 * b).astype(int)
    assert_array_equal(residua.solve_tridiagonal(S, b).x, residua.solve_tridiagonal(S.astype(float), b).x)
    assert residua.solve_tridiagonal(S, whole).x.dtype == "float32"
    single = {name: array.astype("float32") for name, array in lqr().items()}
    assert residua.solve_control(**single, u_max=np.float64(1), u_min=[-1, -1]).u.dtype == "float32"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_failure_raises_unless_told_not_to(dtype: str) -> None:
    S, b = (array.astype(dtype) for array in strips(3, 5, 2))
    S[1, 3, :, 2:4] *= -1
    with pytest.raises(residua.SolveError, match=r"1 of 3 failed: member 1 ended as \w+ at knot 3") as caught:
        residua.solve_tridiagonal(S, b)
    result = residua.solve_tridiagonal(S, b, check=False)
    assert result.converged.tolist() == [True, False, True]
    assert caught.value.result is not None
    assert_array_equal(caught.value.result.x, result.x)
    with pytest.raises(residua.SolveError, match="ended as infeasible"):
        residua.solve_control(**lqr(), u_min=-0.1, u_max=0.1, x_min=100)


@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-5), ("float64", 1e-10)])
def test_lqr(dtype: str, error: float) -> None:
    p = lqr()
    result = residua.solve_control(**{name: array.astype(dtype) for name, array in p.items()})
    assert_allclose(result.u, [dense_inputs(p, 0), dense_inputs(p, 1)], atol=error)
    x, u = result.x, result.u
    cost = np.einsum("bki,bkij,bkj->b", x, p["Q"], x) / 2 + np.einsum("bki,ij,bkj->b", u, p["R"], u) / 2
    cost += (
        np.einsum("bki,bkij,bkj->b", u, p["M"], x[:, :-1])
        + (p["q"] * x).sum((1, 2))
        + (p["r"] * u).sum((1, 2))
    )
    assert_allclose(result.cost, cost, rtol=error)
    assert ((result.residual > 0) & (result.residual < 10 * error) & (result.violation == 0)).all()
    moved = p | {"x0": p["x0"] + [1, 0, 0]}
    assert_allclose(result.K[0, 0, :, 0], dense_inputs(moved, 0)[0] - dense_inputs(p, 0)[0], atol=error)


def test_limit_and_its_multiplier() -> None:
    """(4 + u)^2 / 2 + u^2 / 2 is least at -2, and has the slope 2 at -1."""
    result = residua.solve_control(A=[[1]], B=[[1]], Q=[[1]], R=[[1]], x0=[4], u_min=-1, steps=1)
    assert_allclose([result.u[0, 0], result.x[1, 0], result.u_multipliers[0, 0]], [-1, 3, -2])
    assert result.status == residua.Status.CONVERGED


def test_settings_may_be_numpys_numbers() -> None:
    solver = residua.ControlSolver(**lqr(), steps=np.int64(4))
    assert solver.solve(
        tolerance=np.float32(1e-6), max_iterations=np.int64(5), warm_start=np.False_
    ).converged.all()


def test_solver_objects() -> None:
    solver = residua.TridiagonalSolver(*strips(2, 4, 3))
    S, b = strips(2, 4, 3, seed=1)
    assert_array_equal(solver.solve(S, b).x, residua.solve_tridiagonal(S, b).x)
    with pytest.raises(ValueError, match=r"b has shape \(4, 3\)"):
        solver.solve(S, b[0])

    problem = qp("soft")
    controller = residua.ControlSolver(**problem)
    first = controller.solve()
    kept, x0 = first.u.copy(), problem["x0"] + 0.001
    warm, cold = controller.solve(x0=x0, warm_start=True), residua.solve_control(**problem | {"x0": x0})
    assert_allclose(warm.u, cold.u, atol=1e-9)
    assert warm.iterations.sum() < cold.iterations.sum()
    assert_array_equal(first.u, kept)
    with pytest.raises(ValueError, match="x0"):
        controller.solve(x0=np.zeros((5, 3)))
    assert controller.solve(u_max=0.2, overwrite=True).u is warm.u
    problem.update(x0=x0, u_max=0.2)
    assert_array_equal(warm.u, residua.solve_control(**problem).u)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("batch", [0, 2])
def test_control_fields_lie_apart_and_can_be_copied(dtype: str, batch: int) -> None:
    problem: Arrays = {name: array.astype(dtype) for name, array in qp("soft").items()}
    problem |= {name: problem[name][:batch] for name in ("A", "c", "Q", "M", "q", "r", "x0")}
    result = residua.solve_control(**problem)
    copies = pickle.loads(pickle.dumps(result)), dataclasses.replace(result)
    names = [field.name for field in dataclasses.fields(result) if field.name != "figures"]
    for name in names:
        assert len(getattr(result, name)) == batch
        assert [np.shares_memory(getattr(result, name), getattr(result, n)) for n in names] == [
            n == name and batch > 0 for n in names
        ]
        for copy in copies:
            assert_array_equal(getattr(copy, name), getattr(result, name))


def test_solver_objects_refuse_to_round() -> None:
    S, b = strips(2, 4, 3)
    solver = residua.TridiagonalSolver(S.astype("float32"), b.astype("float32"))
    with pytest.raises(TypeError, match="b has type float64, but the solver has only float32"):
        solver.solve(S.astype("float32"), b)
    controller = residua.ControlSolver(**{name: array.astype("float32") for name, array in lqr().items()})
    with pytest.raises(TypeError, match="x0 has type float64"):
        controller.solve(x0=lqr()["x0"])
    assert controller.solve(x0=np.ones((2, 3), int), u_max=0.1).u.dtype == "float32"
    with pytest.raises(TypeError, match="S has type float128"):
        residua.solve_tridiagonal(S.astype(np.longdouble), b)


def test_argument_may_lie_in_the_result_that_is_overwritten() -> None:
    solver = residua.ControlSolver(**lqr())
    x0 = solver.solve().x[0, 1]
    expected = residua.solve_control(**lqr() | {"x0": x0}).u
    assert_array_equal(solver.solve(x0=x0, overwrite=True).u, expected)
    assert_array_equal(solver.solve(overwrite=True).u, expected)


def test_batch_is_not_taken_for_knots() -> None:
    problem = {"B": [[1]], "Q": [[1]], "R": [[1]], "x0": np.ones((3, 1))}
    A = np.arange(1.0, 4).reshape(3, 1, 1)
    for steps in None, 3:
        with pytest.raises(ValueError, match=r"A\[None\] for the knots, or A\[:, None\] for the batch"):
            residua.solve_control(A=A, steps=steps, **problem)
    assert_allclose(residua.solve_control(A=A[:, None], steps=1, **problem).u, -A / 2)
    assert residua.solve_control(A=A[None], **problem).u.shape == (3, 3, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"B": np.ones((4, 2, 2))}, r"B has shape \(4, 2, 2\).* A sets n to 3"),
        ({"Q": np.ones((4, 3, 3))}, "Q has shape .* A sets steps to 4"),
        ({"R": 1.0}, r"R has shape \(\)"),
        ({"x0": np.ones((3, 3))}, "x0 has shape .* A sets batch to 2"),
        ({"x0": np.ma.masked_less([1.0, 2.0, -99.0], 0)}, "x0 has masked entries"),
        ({"x0": None}, "x0 is missing"),
        ({"q": np.ones(3, complex)}, "q has type complex128"),
        ({"r": ["a", "b"]}, "r cannot be read"),
        ({"umax": 1}, "umax is no array"),
        ({"u_max": np.ones(3)}, "u_max has shape"),
        ({"g_max": 1}, "g_max .* needs C or D"),
        ({"C": np.ones((7, 1, 3))}, "C has 7 knots"),
        ({"steps": 5}, "steps sets steps to 5"),
        ({"tolerance": -1}, "tolerance must be"),
        ({"max_iterations": -1}, "max_iterations must be"),
        ({"regularisation": -1}, "regularisation must be"),
    ],
)
def test_control_names_the_bad_argument(change: dict[str, Any], message: str) -> None:
    with pytest.raises((ValueError, TypeError), match=message):
        residua.solve_control(**lqr() | change)


def test_other_bad_arguments() -> None:
    S, b = strips(3, 4, 2)
    for left, right, message in (
        (S[..., :2], b, "S has shape"),
        (S, b[:, 1:], "b has shape"),
        (S, b[1:], "batch"),
    ):
        with pytest.raises(ValueError, match=message):
            residua.solve_tridiagonal(left, right)
    one = np.eye(129)
    with pytest.raises(ValueError, match="give steps"):
        residua.solve_control(A=one, B=one, Q=one, R=one, x0=one[0])
    with pytest.raises(ValueError, match="1 to 128 states"):
        residua.solve_control(A=one, B=one, Q=one, R=one, x0=one[0], steps=2)
