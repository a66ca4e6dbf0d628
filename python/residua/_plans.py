"""The extension's solvers, and the cache of those that no solver object owns."""

import functools
import importlib
import math
import threading
from typing import Any, TypeVar

from ._dtypes import Array
from ._interrupts import interruptibly
from ._places import CPU, Place
from ._results import Outcome

core: Any = importlib.import_module("residua._core")

AnyOutcome = TypeVar("AnyOutcome", bound=Outcome)


class Plan:
    """One of the extension's solvers. What it allocates is from the caller's allocator, if it is `pooled`."""

    def __init__(self, native: Any, place: Place, *arguments: object, pooled: bool = True) -> None:
        self.place = place
        self._solver = native(place.device, place.stream(), place.allocate if pooled else None, *arguments)
        self._lock = threading.Lock()
        self.borrowed: object = None  # Arrays that the solver points to. An interrupted solve needs them too.

    def run(self, method: str, operations: float, *arguments: object) -> None:
        """Calls one of the solver's methods on the current stream."""
        if self.place.device == CPU:
            with self._lock:  # So that an interrupt cancels no other thread's call.
                interruptibly(
                    lambda: getattr(self._solver, method)(0, *arguments), operations, self._solver.cancel
                )
        else:
            getattr(self._solver, method)(self.place.stream(), *arguments)

    def finish(self, result: AnyOutcome, check: bool, tolerance: float | None) -> AnyOutcome:
        """A call on a device must not wait, so there the check is left to the caller."""
        return result.check(fixed_budget=tolerance == 0) if check and self.place.device == CPU else result


def own_plan(native: Any, place: Place, sizes: tuple[int, ...]) -> Plan:
    """Of a batched solver that has its own workspace, and keeps no factors."""
    return Plan(native, place, *sizes, False, False)


class BorrowingPlan(Plan):
    """Of a batched solver whose calls each bring a workspace. So it serves any stream, and no graph needs it.

    Its threads' scratch on the CPU is not pooled, as it outlives the operator that may have built the plan.
    """

    def __init__(self, native: Any, place: Place, sizes: tuple[int, ...], keep_factors: bool) -> None:
        super().__init__(native, place, *sizes, keep_factors, True, pooled=False)
        self.workspace_bytes: int = self._solver.workspace_bytes()

    def scratch(self) -> Array:
        """A workspace for one call, or None if it needs none."""
        return self.place.scratch(self.workspace_bytes) if self.workspace_bytes else None


shared_plan = functools.lru_cache(8)(BorrowingPlan)


def plan_for_call(native: Any, place: Place, sizes: tuple[int, ...]) -> tuple[Plan, Array]:
    """With the workspace to give it, if any. On the CPU, threads that shared a plan would take turns."""
    if place.device == CPU:
        return own_plan(native, place, sizes), None
    plan = shared_plan(native, place, sizes, False)
    return plan, plan.scratch()


@functools.lru_cache(256)
def workspace_bytes(native: Any, device: int, sizes: tuple[int, ...], keep_factors: bool) -> int:
    """That of a `BorrowingPlan`, for a compiler, which has no arrays yet."""
    return int(native(device, 0, None, *sizes, keep_factors, True).workspace_bytes())


def require_settings(tolerance: float | None, max_iterations: int | None) -> None:
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ValueError(f"tolerance must be finite and not negative, but is {tolerance}")
    if max_iterations is not None and not 0 <= max_iterations < 2**31:
        raise ValueError(f"max_iterations must be from 0 to 2**31 - 1, but is {max_iterations}")
