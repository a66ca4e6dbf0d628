"""Solvers for NumPy, PyTorch and CuPy arrays. `residua.torch` and `residua.jax` add gradients."""

from ._control import ControlSolver, solve_control
from ._results import CgResult, ControlResult, Result, SolveError, Status
from ._sense import SenseSolver, estimate_maps, sense
from ._sparse import CgSolver, cg
from ._tridiagonal import TridiagonalSolver, solve_tridiagonal

__all__ = [
    "CgResult",
    "CgSolver",
    "ControlResult",
    "ControlSolver",
    "Result",
    "SenseSolver",
    "SolveError",
    "Status",
    "TridiagonalSolver",
    "cg",
    "estimate_maps",
    "sense",
    "solve_control",
    "solve_tridiagonal",
]
