"""What a solve returns."""

import abc
import enum
from dataclasses import dataclass, field
from typing import ClassVar, Self

from ._dtypes import REAL_PART, Array

# The length of a `report`, which is the library's own result in words of 32 bits.
RESULT_WORDS = {dtype: {"float32": 5, "float64": 8}[real] for dtype, real in REAL_PART.items()}
CONTROL_WORDS = {"float32": 6, "float64": 10}


class Status(enum.IntEnum):
    """Why a solve stopped."""

    UNSET = 0
    CONVERGED = 1
    ITERATION_LIMIT = 2
    STALLED = 3
    BREAKDOWN = 4
    NON_FINITE = 5
    NEEDS_DOUBLE = 6
    SKIPPED = 7
    NOT_SYMMETRIC = 8
    INFEASIBLE = 9
    NOT_CONVEX = 10


@dataclass(frozen=True)
class Outcome(abc.ABC):
    """The fields of every result. Each is an array of the caller's library, with the batch's axis if any."""

    FIGURES: ClassVar[tuple[str, ...]]
    """The real numbers in a report, from the third last place on."""
    WITHOUT_GRADIENT: ClassVar[tuple[str, ...]]
    MEMBER: ClassVar[str] = "member"

    report: Array
    x: Array
    figures: Array = field(default=None, kw_only=True, repr=False)
    """`reported_figures` for a library that differentiates, which would take integers for constants."""

    @property
    def status(self) -> Array:
        """The values of `Status`."""
        return self.report[..., 0]

    @property
    def converged(self) -> Array:
        return self.status == Status.CONVERGED.value

    @property
    def iterations(self) -> Array:
        return self.report[..., 1]

    @property
    @abc.abstractmethod
    def failed_knot(self) -> Array:
        """The knot that a failure is due to, or -1."""

    def check(self, *, fixed_budget: bool = False) -> Self:
        """Waits, and raises `SolveError` unless all converged. A fixed budget may also have run out."""
        passed = (Status.CONVERGED, Status.ITERATION_LIMIT) if fixed_budget else (Status.CONVERGED,)
        statuses = self.status.reshape(-1).tolist()
        failed = [i for i, status in enumerate(statuses) if status not in passed]
        if not failed:
            return self
        status = Status(statuses[failed[0]])
        cause = f"ended as {status.name.lower()}{self._details(failed[0], status)}"
        if self.report.ndim == 1:
            raise SolveError(f"the solve {cause}", self)
        raise SolveError(f"{len(failed)} of {len(statuses)} failed: {self.MEMBER} {failed[0]} {cause}", self)

    def _details(self, member: int, status: Status) -> str:
        knot = self.failed_knot.reshape(-1).tolist()[member]
        return f" at knot {knot}" if knot >= 0 else ""

    def reported_figures(self) -> Array:
        return self.report.view(self.x.real.dtype)[..., -3:][..., : len(self.FIGURES)]

    def _figure(self, name: str) -> Array:
        figures = self.reported_figures() if self.figures is None else self.figures
        return figures[..., self.FIGURES.index(name)]


class SolveError(RuntimeError):
    """A solve failed. `result` is what it would have returned with `check=False`."""

    def __init__(self, message: str, result: Outcome | None = None) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True)
class Result(Outcome):
    """Of `solve_tridiagonal` and `sense`."""

    FIGURES = WITHOUT_GRADIENT = ("residual", "relative_residual")

    @property
    def residual(self) -> Array:
        """|b - A x|, or for `sense` the norm of the gradient."""
        return self._figure("residual")

    @property
    def relative_residual(self) -> Array:
        return self._figure("relative_residual")

    @property
    def failed_knot(self) -> Array:
        return self.report[..., 4 if self.report.shape[-1] == RESULT_WORDS["float32"] else 6]


@dataclass(frozen=True)
class CgResult(Result):
    """Of `cg`. If b has columns, so has x, and the other fields have an entry for each."""

    MEMBER = "column"

    balance: Array = field(default=None, repr=False)

    @property
    def null_share(self) -> Array:
        """How much of b lay in the null space, over |b|: it is no part of `residual`. None without one."""
        return None if self.balance is None else self.balance[..., 0]

    @property
    def imbalance(self) -> Array:
        """The net load of b over its gross load, which `max_imbalance` bounds. None without a null space."""
        return None if self.balance is None else self.balance[..., 1]

    def _details(self, member: int, status: Status) -> str:
        if status == Status.INFEASIBLE:
            imbalance = self.imbalance.reshape(-1).tolist()[member]
            return f": b has an imbalance of {imbalance:.3g}. Balance it, or raise max_imbalance"
        if status == Status.BREAKDOWN:
            return (
                ": A looks indefinite or singular. If it is singular, give its whole null_space, "
                "and check that those vectors are null"
            )
        return ""


@dataclass(frozen=True)
class ControlResult(Outcome):
    """Of `solve_control`. A multiplier is positive at an upper limit, and negative at a lower."""

    FIGURES = ("cost", "residual", "violation")
    WITHOUT_GRADIENT = ("K", "u_multipliers", "x_multipliers", "g_multipliers", "residual", "violation")

    u: Array
    costate: Array
    K: Array
    """The gains du(k) / dx(k), with the active limits held."""
    u_multipliers: Array
    x_multipliers: Array
    g_multipliers: Array

    @property
    def cost(self) -> Array:
        return self._figure("cost")

    @property
    def residual(self) -> Array:
        """The largest error in the dynamics, in stationarity or in complementarity."""
        return self._figure("residual")

    @property
    def violation(self) -> Array:
        """The most by which a hard limit is passed."""
        return self._figure("violation")

    @property
    def failed_knot(self) -> Array:
        return self.report[..., 2]
