"""Batches of LQR problems, with or without limits."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Unpack

from ._control_outputs import Layout, PackedControlResult, layout_of
from ._control_shapes import PROBLEM, Problem, given_arrays, sizes_of
from ._dtypes import Array, working_dtype
from ._places import Place, place_of
from ._plans import Plan, core, own_plan, plan_for_call, require_settings
from ._results import ControlResult

NATIVE: dict[str, Any] = {"float32": core.control_float32, "float64": core.control_float64}


class Settings(NamedTuple):
    tolerance: float | None
    max_iterations: int
    regularisation: float


def run(
    plan: Plan,
    layout: Layout,
    arrays: Mapping[str, Array],
    outputs: Sequence[Array],
    settings: Settings,
    warm_start: bool,
    workspace: Array = None,
) -> None:
    export = plan.place.export
    problem = [export(arrays[name]) if name in arrays else None for name in PROBLEM]
    fields = layout.export(plan.place, outputs)
    lent = None if workspace is None else export(workspace)
    plan.run(
        "solve", layout.operations, problem, fields, layout.has_terminal_rows, *settings, warm_start, lent
    )


def _taken(problem: Mapping[str, Array]) -> tuple[Place, str, dict[str, Array]]:
    given = given_arrays(problem)
    place, dtype = place_of(given), working_dtype(given)
    return place, dtype, {name: place.take(name, given[name], dtype, contiguous=False) for name in given}


def solve_control(
    *,
    steps: int | None = None,
    tolerance: float | None = None,
    max_iterations: int = 100,
    regularisation: float = 0.0,
    check: bool = True,
    **problem: Unpack[Problem],
) -> ControlResult:
    """Minimises the sum of x'Q x / 2 + u'M x + u'R u / 2 + q'x + r'u, where x(k + 1) = A x(k) + B u(k) + c.

    It needs A, B, Q, R and x0. The axes for the batch and the knots broadcast, and `steps` gives the length
    of the horizon where no array does.
    """
    require_settings(tolerance, max_iterations)
    place, dtype, arrays = _taken(problem)
    sizes = sizes_of(arrays, steps)
    plan, workspace = plan_for_call(NATIVE[dtype], place, sizes.for_plan())
    result = PackedControlResult.empty(place, layout_of(sizes, dtype))
    settings = Settings(tolerance, max_iterations, regularisation)
    run(plan, result.layout, arrays, [result.memory], settings, False, workspace)
    return plan.finish(result, check, tolerance)


class ControlSolver:
    """Keeps a problem of `solve_control` and its plan. Its arrays set the sizes, the type and the device."""

    def __init__(self, *, steps: int | None = None, **problem: Unpack[Problem]) -> None:
        place, self._dtype, self._arrays = _taken(problem)
        self._sizes = sizes_of(self._arrays, steps)
        self._plan = own_plan(NATIVE[self._dtype], place, self._sizes.for_plan())
        self._layout = layout_of(self._sizes, self._dtype)
        self._last: PackedControlResult | None = None

    def solve(
        self,
        *,
        warm_start: bool = False,
        overwrite: bool = False,
        tolerance: float | None = None,
        max_iterations: int = 100,
        regularisation: float = 0.0,
        check: bool = True,
        **changes: Unpack[Problem],
    ) -> ControlResult:
        """Solves with the arrays in `changes` replaced, from now on.

        `warm_start` starts from the last result's multipliers. `overwrite` uses that result's arrays again.
        """
        require_settings(tolerance, max_iterations)
        last, plan = self._last, self._plan
        if overwrite and last is not None:
            result = last
        else:
            result = PackedControlResult.empty(plan.place, self._layout, last if warm_start else None)
        arrays = self._replace(changes, result.memory if result is last else None)
        settings = Settings(tolerance, max_iterations, regularisation)
        run(plan, self._layout, arrays, [result.memory], settings, bool(warm_start) and last is not None)
        self._last = result
        return plan.finish(result, check, tolerance)

    def _replace(self, changes: Mapping[str, Array], written: Array) -> dict[str, Array]:
        """Returns this call's arrays, as another thread may replace the solver's at once.

        One that lies in the `written` memory, such as x0 = last.x[1], is copied.
        """
        place = self._plan.place
        arrays = dict(self._arrays)
        same_shapes = True
        for name, value in changes.items():
            new = None if value is None else place.take(name, value, self._dtype, contiguous=False)
            if written is not None and new is not None:
                offset = place.address(new) - place.address(written)
                if 0 <= offset < written.nbytes:
                    view, new = new, place.empty(new.shape, self._dtype)
                    place.assign(new, view)
            same_shapes = (
                same_shapes and new is not None and name in arrays and new.shape == arrays[name].shape
            )
            arrays[name] = new
        if not same_shapes:
            arrays = given_arrays(arrays)
            if (sizes := sizes_of(arrays, self._sizes.steps)) != self._sizes:
                raise ValueError(
                    f"{', '.join(changes)} would give {sizes}, but the solver is for {self._sizes}"
                )
        self._arrays = arrays
        return arrays
