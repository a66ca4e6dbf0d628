"""The extension's solvers, and the cache of those that no solver object owns."""

import functools
import importlib
import math
import threading
from typing import Any, TypeVar

from ._interrupts import interruptibly
from ._places import CPU, Place
from ._results import Outcome

core: Any = importlib.import_module("residua._core")

AnyOutcome = TypeVar("AnyOutcome", bound=Outcome)

_STREAM_PER_THREAD = 2  # cudaStreamPerThread: one handle for a different stream in each thread.


class Plan:
    """One of the extension's solvers. Unless `pooled`, its workspace is not the caller's allocator's."""

    def __init__(self, native: Any, place: Place, *arguments: object, pooled: bool = True) -> None:
        self.place = place
        self._solver = native(place.device, place.stream(), place.allocate if pooled else None, *arguments)
        self._turn = threading.Lock()
        self.borrowed: object = None  # Arrays that the solver points to. An interrupted solve needs them too.

    def run(self, method: str, operations: float, *arguments: object) -> None:
        """Calls one of the solver's methods on the current stream."""
        if self.place.device == CPU:
            with self._turn:  # So that an interrupt cancels no other thread's call.
                interruptibly(
                    lambda: getattr(self._solver, method)(0, *arguments), operations, self._solver.cancel
                )
        else:
            getattr(self._solver, method)(self.place.stream(), *arguments)

    def finish(self, result: AnyOutcome, check: bool, tolerance: float | None) -> AnyOutcome:
        """A call on a device must not wait, so there the check is left to the caller."""
        return result.check(fixed_budget=tolerance == 0) if check and self.place.device == CPU else result


def _plan_for_stream(native: Any, place: Place, stream: object, pooled: bool, *sizes: int) -> Plan:
    return Plan(native, place, *sizes, pooled=pooled)


_recent_plans = functools.lru_cache(8)(_plan_for_stream)
_captured_plans = functools.cache(_plan_for_stream)  # A graph may be replayed at any time, so these stay.


def shared_plan(native: Any, place: Place, *sizes: int, pooled: bool = True) -> Plan:
    """A plan that later calls on this stream use too, as building and freeing one waits for the device."""
    handle = place.stream()
    stream = handle, threading.current_thread() if handle == _STREAM_PER_THREAD else None
    if place.is_capturing():
        return _captured_plans(native, place, stream, False, *sizes)
    return _recent_plans(native, place, stream, pooled, *sizes)


def plan_for_call(native: Any, place: Place, *sizes: int) -> Plan:
    return Plan(native, place, *sizes) if place.device == CPU else shared_plan(native, place, *sizes)


def require_settings(tolerance: float | None, max_iterations: int | None) -> None:
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ValueError(f"tolerance must be finite and not negative, but is {tolerance}")
    if max_iterations is not None and not 0 <= max_iterations < 2**31:
        raise ValueError(f"max_iterations must be from 0 to 2**31 - 1, but is {max_iterations}")
