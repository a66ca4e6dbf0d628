"""PyTorch's tensors in the plain calls, and residua.torch, on the CPU and on a GPU."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import CONTROL_PROBLEMS, Arrays, assert_gradients, control_loss, dense_solve, lqr, qp, strips

import residua

torch = pytest.importorskip("torch")

import residua.torch  # noqa: E402

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU, and PyTorch for CUDA")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request: pytest.FixtureRequest) -> str:
    return str(request.param)


def tensors(arrays: Arrays, device: str, requires_grad: bool = True) -> Arrays:
    return {name: torch.tensor(a, device=device, requires_grad=requires_grad) for name, a in arrays.items()}


def gradients(given: Arrays) -> Arrays:
    return {name: tensor.grad.cpu().numpy() for name, tensor in given.items()}


def loss(arrays: Arrays, solvers: Any = residua) -> Any:
    if "S" in arrays:
        return 1e3 * (solvers.solve_tridiagonal(**arrays).x ** 3).sum()
    return control_loss(solvers.solve_control(**arrays))


def system(seed: int = 0) -> Arrays:
    return dict(zip("Sb", strips(2, 4, 3, seed), strict=True))


PROBLEMS = {"tridiagonal": system(), "shared": system() | {"S": system()["S"][0]}, **CONTROL_PROBLEMS}


def test_plain_calls_return_tensors(device: str) -> None:
    S, b = tensors(system(), device, False).values()
    result = residua.solve_tridiagonal(S.mT.contiguous().mT, (-1j * b).conj().imag).check()
    assert result.x.device == result.residual.device == S.device
    assert_allclose(result.x.cpu(), dense_solve(**system()))
    solver = residua.ControlSolver(**tensors(qp("soft"), device, False))
    assert_allclose(solver.solve(u_max=0.7).check().u.cpu(), residua.solve_control(**qp("soft")).u, atol=1e-9)
    A = torch.tensor([[2, 1j], [-1j, 3]], device=device)
    x = torch.tensor([1, 2j], device=device)
    b_of_x = (A @ x).conj_physical().conj()  # Its memory holds the conjugate.
    assert_allclose(residua.cg(A.to_sparse_csr(), b_of_x).check().x.cpu(), x.cpu(), atol=1e-5)

    with pytest.raises(ValueError, match="b is a numpy array on the CPU, but must be a torch array"):
        residua.solve_tridiagonal(S, system()["b"])
    with pytest.raises(ValueError, match="b requires a gradient"):
        residua.solve_tridiagonal(S, b.requires_grad_())
    with pytest.raises(ValueError, match="b is on meta"):
        residua.torch.solve_tridiagonal(S, b.to("meta"))


@pytest.mark.parametrize("kind", PROBLEMS)
def test_gradients(kind: str, device: str) -> None:
    given = tensors(PROBLEMS[kind], device)
    loss(given, residua.torch).backward()
    assert_gradients(loss, PROBLEMS[kind], gradients(given))


@pytest.mark.parametrize("pair", [(system(), system(1)), (qp("soft"), qp("soft", seed=1))])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_each_backward_call_has_its_own_factor(
    pair: tuple[Arrays, Arrays], order: tuple[int, int], device: str
) -> None:
    given = [tensors(arrays, device) for arrays in pair]
    losses = [loss(arrays, residua.torch) for arrays in given]
    for i in order:
        losses[i].backward()
        assert_gradients(loss, pair[i], gradients(given[i]))


def test_backward_uses_the_kept_factor(device: str, monkeypatch: pytest.MonkeyPatch) -> None:
    found = loss(tensors(qp("soft"), device), residua.torch)
    monkeypatch.setattr("residua._torch_control.run", lambda *arguments: pytest.fail("it solved again"))
    found.backward()


@pytest.mark.parametrize("kind", ["tridiagonal", "soft"])
def test_compile(kind: str, device: str) -> None:
    """On a GPU, "reduce-overhead" replays CUDA graphs from the third call on."""
    options = {"mode": "reduce-overhead"} if device == "cuda" else {}
    compiled = torch.compile(lambda arrays: loss(arrays, residua.torch), fullgraph=True, **options)
    for seed in range(4):
        arrays = system(seed) if kind == "tridiagonal" else qp("soft") | {"q": lqr(seed=seed)["q"]}
        given = tensors(arrays, device)
        compiled(given).backward()
        assert_gradients(loss, arrays, gradients(given))


def test_vmap(device: str) -> None:
    problem = qp("soft")
    starts = np.stack([problem["x0"], -problem["x0"], 2 * problem["x0"]])
    given, x0 = tensors(problem, device, False), torch.tensor(starts, device=device, requires_grad=True)
    torch.vmap(lambda start: loss(given | {"x0": start}, residua.torch))(x0).sum().backward()
    for start, gradient in zip(starts, x0.grad.cpu().numpy(), strict=True):
        assert_gradients(lambda a: loss(problem | a), {"x0": start}, {"x0": gradient})

    S, b = strips(3, 4, 2)
    on_S, on_b = tensors({"S": S, "b": b}, device, False).values()
    table = np.array([[dense_solve(matrix, vector) for vector in b] for matrix in S])
    by_matrix = torch.vmap(lambda matrix: residua.torch.solve_tridiagonal(matrix, on_b).x)(on_S)
    by_vector = torch.vmap(lambda vector: residua.torch.solve_tridiagonal(on_S, vector).x, out_dims=1)(on_b)
    assert_allclose(by_matrix.cpu(), table)
    assert_allclose(by_vector.cpu(), table)


def test_failure(device: str) -> None:
    problem = lqr()
    problem["Q"][1] *= -9
    given = tensors(problem, device)
    with pytest.raises(residua.SolveError, match="member 1 ended as not_convex"):
        result = residua.torch.solve_control(**given)
        if device == "cuda":
            result.check()
    result = residua.torch.solve_control(**given, check=False)
    assert not result.K.requires_grad
    result.u.sum().backward()
    assert given["x0"].grad.isnan().tolist() == [[False] * 3, [True] * 3]


@needs_gpu
def test_runs_on_the_current_stream_without_waiting() -> None:
    S, b = tensors(system(), "cuda", False).values()
    late = torch.zeros_like(b)
    before = torch.cuda.memory_allocated()
    controller = residua.ControlSolver(**tensors(lqr(batch=64, steps=50), "cuda", False))
    assert torch.cuda.memory_allocated() - before > 2 * sum(
        a.nbytes for a in lqr(batch=64, steps=50).values()
    )
    del controller
    solver = residua.TridiagonalSolver(S, b)
    solver.solve(S, b).check()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        solver.solve(S, b).check()  # Fills this stream's pool.
        torch.cuda._sleep(10**9)
        result = solver.solve(S, late.copy_(b))
        assert not stream.query()
        assert_allclose(result.check().x.cpu(), dense_solve(**system()))


@needs_gpu
def test_cuda_graph() -> None:
    given = tensors(qp("soft"), "cuda", False)
    residua.torch.solve_control(**given).check()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = residua.torch.solve_control(**given)
    given["x0"].neg_()
    graph.replay()
    expected = residua.solve_control(**qp("soft") | {"x0": -qp("soft")["x0"]})
    assert_allclose(result.check().u.cpu(), expected.u, atol=1e-9)
