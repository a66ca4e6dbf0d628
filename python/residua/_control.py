"""Batches of LQR problems, with or without limits."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Unpack

from ._control_shapes import FIRST_MULTIPLIER, PROBLEM, SOLUTION, Problem, Sizes, given_arrays, sizes_of
from ._dtypes import Array, working_dtype
from ._places import Place, place_of
from ._plans import Plan, core, plan_for_call, require_settings
from ._results import CONTROL_WORDS, ControlResult

NATIVE: dict[str, Any] = {"float32": core.control_float32, "float64": core.control_float64}


class Settings(NamedTuple):
    tolerance: float | None
    max_iterations: int
    regularisation: float


def new_outputs(place: Place, sizes: Sizes, dtype: str, guess: Sequence[Array] | None = None) -> list[Array]:
    """The fields of a `ControlResult`, with the multipliers of `guess`, which is another such list."""
    outputs = [place.empty((*sizes.batch, CONTROL_WORDS[dtype]), "int32")]
    outputs += [place.empty(sizes.shape(axes), dtype) for axes in SOLUTION.values()]
    if guess is not None:
        for i in range(1 + FIRST_MULTIPLIER, len(outputs)):
            place.assign(outputs[i], guess[i])
    return outputs


def operations_of(sizes: Sizes) -> int:
    return 10 * sizes.members * sizes.knots * (sizes.n + sizes.m + 4) ** 2 * (sizes.n + sizes.m + sizes.rows)


def run(
    plan: Plan,
    sizes: Sizes,
    arrays: Mapping[str, Array],
    outputs: Sequence[Array],
    settings: Settings,
    warm_start: bool,
) -> None:
    export = plan.place.export
    problem = [export(arrays[name]) if name in arrays else None for name in PROBLEM]
    report, *solution = map(export, outputs)
    has_terminal_rows = sizes.row_knots > sizes.steps
    arguments = problem, solution, report, has_terminal_rows, *settings, bool(warm_start)
    plan.run("solve", operations_of(sizes), *arguments)


def _addresses(place: Place, output: Array) -> range:
    return range(start := place.address(output), start + output.nbytes)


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
    plan = plan_for_call(NATIVE[dtype], place, *sizes.for_plan())
    outputs = new_outputs(place, sizes, dtype)
    run(plan, sizes, arrays, outputs, Settings(tolerance, max_iterations, regularisation), False)
    return plan.finish(ControlResult(*outputs), check, tolerance)


class ControlSolver:
    """Keeps a problem of `solve_control` and its plan. Its arrays set the sizes, the type and the device."""

    def __init__(self, *, steps: int | None = None, **problem: Unpack[Problem]) -> None:
        place, self._dtype, self._arrays = _taken(problem)
        self._sizes = sizes_of(self._arrays, steps)
        self._plan = Plan(NATIVE[self._dtype], place, *self._sizes.for_plan())
        self._last: list[Array] | None = None
        self._overwritten: list[range] = []  # The addresses of `_last`, once they are needed.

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
            outputs = last
            self._overwritten = self._overwritten or [_addresses(plan.place, output) for output in last]
        else:
            outputs = new_outputs(plan.place, self._sizes, self._dtype, last if warm_start else None)
            self._overwritten = []
        arrays = self._replace(changes, self._overwritten)
        settings = Settings(tolerance, max_iterations, regularisation)
        run(plan, self._sizes, arrays, outputs, settings, warm_start and last is not None)
        self._last = outputs
        return plan.finish(ControlResult(*outputs), check, tolerance)

    def _replace(self, changes: Mapping[str, Array], written: Sequence[range]) -> dict[str, Array]:
        """Returns this call's arrays, as another thread may replace the solver's at once.

        One that lies in the `written` addresses, such as x0 = last.x[1], is copied.
        """
        place = self._plan.place
        arrays = dict(self._arrays)
        same_shapes = True
        for name, value in changes.items():
            new = None if value is None else place.take(name, value, self._dtype, contiguous=False)
            if written and new is not None:
                address = place.address(new)
                if any(address in addresses for addresses in written):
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
