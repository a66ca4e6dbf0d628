"""PyTorch's tensors in the plain calls, on the CPU and on a GPU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import dense_solve, lqr, qp, scan
from torch_problems import needs_gpu, on_each_device, system, tensors, torch

import residua
import residua.torch


@on_each_device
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


@on_each_device
def test_kept_solver_checks_each_tensor(device: str) -> None:
    S, b = tensors(system(), device, False).values()
    solver, expected = residua.TridiagonalSolver(S, b), dense_solve(**system())
    negated = (-1j * b).conj().imag
    for given in b, negated, b.mT.contiguous().mT:
        assert_allclose(solver.solve(S, given).check().x.cpu(), expected)
    with pytest.raises(ValueError, match="b is on the device meta"):
        solver.solve(S, b.to("meta"))
    with pytest.raises(ValueError, match="b has shape"):
        solver.solve(S, b[0])

    controller = residua.ControlSolver(**tensors(qp("soft"), device, False))
    first = controller.solve().check()
    warm = controller.solve(warm_start=True).check()
    assert warm.iterations.sum() < first.iterations.sum()
    expected = residua.solve_control(**qp("soft") | {"x0": first.x[:, 1].cpu().numpy()})
    moved = controller.solve(x0=(-1j * warm.x[:, 1]).conj().imag, overwrite=True).check()
    assert_allclose(moved.u.cpu(), expected.u, atol=1e-8)
    assert_allclose(moved.cost.cpu(), expected.cost)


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


@pytest.mark.usefixtures("with_fftw")
@pytest.mark.parametrize("with_field", [False, True])
@on_each_device
def test_sense_takes_the_maps_of_each_slice_where_they_lie(device: str, with_field: bool) -> None:
    _, maps, traj, kspace = scan((6, 9), 200)
    given = {
        "kspace": np.array([kspace] * 6),
        "sens": np.arange(1.0, 7)[:, None, None, None] * maps,
        "traj": traj,
    }
    if with_field:
        given |= {"fieldmap": np.linspace(-40, 60, 54).reshape(6, 9), "times": np.linspace(0, 0.01, 200)}
    expected = residua.sense(**given, batch_axes=1, beta=0.1).x
    own = tensors(given, device, False)
    shared = residua.sense(**own | {"sens": own["sens"][:1].expand(6, -1, -1, -1)}, batch_axes=1, beta=0.1)
    assert_allclose(shared.check().x.cpu(), expected[[0] * 6], atol=1e-6)
    solver = residua.SenseSolver(**own, batch_axes=1, beta=0.1)
    own["sens"].zero_()
    assert_allclose(solver.solve(own["kspace"]).check().x.cpu(), expected, atol=1e-6)
