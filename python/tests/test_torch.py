"""residua.torch, on the CPU and on a GPU."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import (
    CONTROL_PROBLEMS,
    WITHOUT_GRADIENT,
    Arrays,
    assert_gradients,
    cost_loss,
    dense_solve,
    lqr,
    mixed_loss,
    qp,
    strips,
    unsymmetric_strips,
)
from torch_problems import needs_gpu, on_each_device, system, tensors, torch

import residua
import residua.torch
from residua._places import TorchPlace
from residua._plans import shared_plan


def gradients(given: Arrays) -> Arrays:
    return {name: tensor.grad.cpu().numpy() for name, tensor in given.items()}


def loss(arrays: Arrays, solvers: Any = residua) -> Any:
    if "S" in arrays:
        return 1e3 * (solvers.solve_tridiagonal(**arrays).x ** 3).sum()
    return mixed_loss(solvers.solve_control(**arrays))


PROBLEMS = {"tridiagonal": system(), "shared": system() | {"S": system()["S"][0]}, **CONTROL_PROBLEMS}


@pytest.mark.parametrize("kind", PROBLEMS)
@on_each_device
def test_gradients(kind: str, device: str) -> None:
    given = tensors(PROBLEMS[kind], device)
    loss(given, residua.torch).backward()
    assert_gradients(loss, PROBLEMS[kind], gradients(given))


@pytest.mark.parametrize("kind", CONTROL_PROBLEMS)
@pytest.mark.parametrize("regularisation", [0, 0.5])
@on_each_device
def test_cost_has_gradients_without_a_solve(
    kind: str, regularisation: float, device: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("residua._torch_control.solve_adjoint", lambda *arguments: pytest.fail("it solved"))
    given = tensors(PROBLEMS[kind], device)
    cost_loss(residua.torch.solve_control(**given, regularisation=regularisation)).backward()
    assert_gradients(
        lambda p: cost_loss(residua.solve_control(**p, regularisation=regularisation)),
        PROBLEMS[kind],
        gradients(given),
    )


@pytest.mark.parametrize("weight", ["x_l1", "x_l2"])
@on_each_device
def test_weight_of_zero_has_the_gradient_from_above(weight: str, device: str) -> None:
    problem, step = lqr() | {"x_max": np.array(0.1), weight: np.array(0.0)}, 1e-7
    given = tensors(problem, device)
    loss(given, residua.torch).backward()
    slope = (loss(problem | {weight: step}) - loss(problem)) / step
    assert_allclose(given[weight].grad.item(), slope, rtol=1e-4)


@on_each_device
def test_gradient_with_a_nearly_symmetric_matrix(device: str) -> None:
    S, b = unsymmetric_strips()
    given = tensors({"b": b}, device)
    loss(given | tensors({"S": S}, device), residua.torch).backward()
    assert_gradients(lambda a: loss(a | {"S": S}), {"b": b}, gradients(given))


@pytest.mark.parametrize("field", [*WITHOUT_GRADIENT, "relative_residual"])
@on_each_device
def test_field_without_a_gradient_says_so(field: str, device: str) -> None:
    is_control = field in WITHOUT_GRADIENT
    given = tensors(qp("soft") if is_control else system(), device)
    result = residua.torch.solve_control(**given) if is_control else residua.torch.solve_tridiagonal(**given)

    def gradient(other: Any) -> Any:
        return torch.autograd.grad(
            result.x.sum() + other.sum(), given["x0" if is_control else "b"], retain_graph=True
        )[0]

    assert gradient(getattr(result, field).detach()).isfinite().all()
    if device == "cuda":
        assert gradient(getattr(result, field)).isnan().all()
    else:
        with pytest.raises(TypeError, match=f"{field} has no gradient"):
            gradient(getattr(result, field))


def test_compiled_call_may_return_fields_without_gradients() -> None:
    """Its backward pass gets zeros for those that the loss ignores."""
    compiled = torch.compile(residua.torch.solve_control, fullgraph=True, backend="aot_eager")
    given = tensors(qp("soft"), "cpu")
    mixed_loss(compiled(**given)).backward()
    assert_gradients(loss, qp("soft"), gradients(given))
    with pytest.raises(TypeError, match="K has no gradient"):
        compiled(**given).K.sum().backward()


def test_no_gradient_is_dropped_on_the_way_in() -> None:
    given, weight = tensors(lqr(), "cpu", False), torch.tensor(2.0, requires_grad=True)
    changes: dict[str, Arrays] = {
        "R would lose its gradient": {"R": [[weight, 0], [0, 1]]},
        "regularisation would lose its gradient": {"regularisation": weight},
        "r is complex": {"r": [np.full(2, 1j)]},
    }
    for message, change in changes.items():
        with pytest.raises(TypeError, match=message):
            residua.torch.solve_control(**given | change)
    S, b = tensors(system(), "cpu", False).values()
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(b, b)
        with pytest.raises(TypeError, match="b has a tangent"):
            residua.torch.solve_tridiagonal(S, dual)
        with pytest.raises(ValueError, match="b requires a gradient"):
            residua.solve_tridiagonal(S, dual)


@pytest.mark.parametrize("pair", [(system(), system(1)), (qp("soft"), qp("soft", seed=1))])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@on_each_device
def test_each_backward_call_has_its_own_factor(
    pair: tuple[Arrays, Arrays], order: tuple[int, int], device: str
) -> None:
    given = [tensors(arrays, device) for arrays in pair]
    losses = [loss(arrays, residua.torch) for arrays in given]
    for i in order:
        losses[i].backward()
        assert_gradients(loss, pair[i], gradients(given[i]))


def differentiated(how: str) -> Any:
    def direct(arrays: Arrays) -> Any:
        return loss(arrays, residua.torch)

    def mapped(arrays: Arrays) -> Any:
        name = "b" if "b" in arrays else "x0"
        return torch.vmap(lambda one: direct(arrays | {name: one}))(
            arrays[name].expand(2, *arrays[name].shape)
        ).mean()

    if how == "compiled":
        return torch.compile(direct, fullgraph=True, backend="aot_eager", dynamic=False)
    return mapped if how == "mapped" else direct


@pytest.mark.parametrize("kind", ["tridiagonal", "shared", "soft"])
@pytest.mark.parametrize("how", ["direct", "compiled", "mapped"])
@on_each_device
def test_backward_has_only_the_saved_factor(kind: str, how: str, device: str) -> None:
    """A copy of it will do, twice, after another call and without the plan. If it is wiped, none is made."""
    workspaces = []

    def copied(tensor: Any) -> Any:
        if tensor.dtype == torch.uint8:
            workspaces.append(tensor := tensor.clone())
        return tensor

    given, forward = tensors(PROBLEMS[kind], device), differentiated(how)
    with torch.autograd.graph.saved_tensors_hooks(copied, lambda tensor: tensor):
        found = forward(given)
    forward(tensors({name: 2 * array for name, array in PROBLEMS[kind].items()}, device))
    shared_plan.cache_clear()

    def backward() -> Arrays:
        each = torch.autograd.grad(found, list(given.values()), retain_graph=True)
        return {name: gradient.cpu().numpy() for name, gradient in zip(given, each, strict=True)}

    for _ in range(2):
        assert_gradients(loss, PROBLEMS[kind], backward())
    (workspace,) = workspaces
    workspace.fill_(0 if kind == "soft" else 0xFF)
    assert np.isnan(backward()["x0" if kind == "soft" else "b"]).all()


@pytest.mark.parametrize("kind", ["tridiagonal", "shared", "soft"])
@pytest.mark.parametrize("junk", [0x3F, 0xFF])
@on_each_device
def test_workspace_is_a_tensor_that_may_hold_junk(
    kind: str, junk: int, device: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    workspaces, empty = [], TorchPlace.empty

    def spoilt(place: TorchPlace, shape: tuple[int, ...], dtype: str) -> Any:
        tensor = empty(place, shape, dtype)
        if dtype == "uint8":
            workspaces.append(tensor.fill_(junk))
        return tensor

    monkeypatch.setattr(TorchPlace, "empty", spoilt)
    given = tensors(PROBLEMS[kind], device)
    loss(given, residua.torch).backward()
    assert_gradients(loss, PROBLEMS[kind], gradients(given))
    (workspace,) = workspaces
    assert (workspace != junk).any()
    for solvers in residua, residua.torch:
        assert_allclose(loss(tensors(PROBLEMS[kind], device, False), solvers).item(), loss(PROBLEMS[kind]))


@pytest.mark.parametrize("kind", ["tridiagonal", "soft"])
def test_call_that_was_exported_without_gradients_still_has_them(kind: str) -> None:
    class Loss(torch.nn.Module):  # type: ignore[misc]
        def forward(self, arrays: Arrays) -> Any:
            return loss(arrays, residua.torch)

    exported = torch.export.export(Loss(), (tensors(PROBLEMS[kind], "cpu", False),)).module()
    given = tensors(PROBLEMS[kind], "cpu")
    exported(given).backward()
    assert_gradients(loss, PROBLEMS[kind], gradients(given))


@pytest.mark.parametrize("kind", ["tridiagonal", "control"])
def test_one_compilation_serves_any_batch(kind: str) -> None:
    compiled = torch.compile(lambda arrays: loss(arrays, residua.torch), fullgraph=True, backend="aot_eager")
    for batch in 6, 7:
        arrays = (
            dict(zip("Sb", strips(batch, 4, 3), strict=True)) if kind == "tridiagonal" else lqr(batch=batch)
        )
        given = tensors(arrays, "cpu")
        for tensor in given.values():
            if len(tensor) == batch:
                torch._dynamo.mark_dynamic(tensor, 0)
        with torch.compiler.set_stance("default" if batch == 6 else "fail_on_recompile"):
            compiled(given).backward()
        assert_gradients(loss, arrays, gradients(given))


@pytest.mark.parametrize("kind", ["tridiagonal", "soft"])
@on_each_device
def test_compile(kind: str, device: str) -> None:
    """On a GPU, "reduce-overhead" replays CUDA graphs from the third call on."""
    options = {"mode": "reduce-overhead"} if device == "cuda" else {}
    compiled = torch.compile(lambda arrays: loss(arrays, residua.torch), fullgraph=True, **options)
    for seed in range(4):
        arrays = system(seed) if kind == "tridiagonal" else qp("soft") | {"q": lqr(seed=seed)["q"]}
        given = tensors(arrays, device)
        compiled(given).backward()
        assert_gradients(loss, arrays, gradients(given))


@on_each_device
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


@on_each_device
def test_failure(device: str) -> None:
    problem = lqr()
    problem["Q"][1] *= -9
    given = tensors(problem, device)
    with pytest.raises(residua.SolveError, match="member 1 ended as not_convex"):
        result = residua.torch.solve_control(**given)
        if device == "cuda":
            result.check()
    result = residua.torch.solve_control(**given, check=False)
    for field in result.u, result.cost:
        (gradient,) = torch.autograd.grad(field.sum(), given["x0"], retain_graph=True)
        assert gradient.isnan().tolist() == [[False] * 3, [True] * 3]

    S, b = tensors(system(), device).values()
    residua.torch.solve_tridiagonal(S, b, tolerance=1e-30, check=False).x.sum().backward()
    assert b.grad.isnan().all()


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


@needs_gpu
@pytest.mark.parametrize("solvers", [residua, residua.torch])
def test_each_graph_has_its_own_workspace_from_pytorch(solvers: Any) -> None:
    problems = [lqr(batch=16, steps=200, seed=seed) for seed in range(2)]
    given = [tensors(problem, "cuda", False) for problem in problems]
    solvers.solve_control(**given[0]).check()
    graphs, results = [torch.cuda.CUDAGraph() for _ in given], []
    for graph, arrays in zip(graphs, given, strict=True):
        with torch.cuda.graph(graph):
            torch.cuda.reset_peak_memory_stats()
            results.append(solvers.solve_control(**arrays))
            lent = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
        assert lent > sum(array.nbytes for array in problems[0].values())
    shared_plan.cache_clear()
    for graph in graphs:
        with torch.cuda.stream(torch.cuda.Stream()):
            graph.replay()
    torch.cuda.synchronize()
    for problem, result in zip(problems, results, strict=True):
        assert_allclose(result.check().u.cpu(), residua.solve_control(**problem).u, atol=1e-9)


@on_each_device
def test_writing_to_one_field_of_a_result_leaves_the_gradient_of_another(device: str) -> None:
    result = residua.solve_control(**tensors(lqr(), device, requires_grad=False))
    weights = torch.ones_like(result.x, requires_grad=True)
    loss = (result.x * weights).sum()
    result.u.clamp_(-0.1, 0.1)
    loss.backward()
    assert torch.equal(weights.grad, result.x)
