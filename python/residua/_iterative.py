"""What the solvers for `cg` and `sense` share."""

from ._dtypes import Array
from ._plans import Plan, require_settings
from ._results import RESULT_WORDS, Result


class IterativeSolver:
    """`data` is the name and the shape of the right-hand side. `operations` guesses the work of a solve."""

    def __init__(
        self,
        plan: Plan,
        dtype: str,
        data: tuple[str, tuple[int, ...]],
        of_x: tuple[int, ...],
        operations: float,
    ) -> None:
        self._plan, self._dtype, self._data, self._of_x, self._operations = (
            plan,
            dtype,
            data,
            of_x,
            operations,
        )

    def solve(
        self,
        data: Array,
        /,
        *,
        guess: Array = None,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        check: bool = True,
    ) -> Result:
        """Solves for another right-hand side or k-space, from `guess` or from zero."""
        require_settings(tolerance, max_iterations)
        plan, place = self._plan, self._plan.place
        b = self._take(*self._data, data)
        x, report = place.empty(self._of_x, self._dtype), place.empty((RESULT_WORDS[self._dtype],), "int32")
        if guess is not None:
            place.assign(x, self._take("guess", self._of_x, guess, may_round=True))
        arrays = map(place.export, (b, x, report))
        plan.run("solve", self._operations, *arrays, tolerance, max_iterations, guess is not None)
        return plan.finish(Result(report, x), check, tolerance)

    def _take(self, name: str, shape: tuple[int, ...], value: Array, may_round: bool = False) -> Array:
        array = self._plan.place.take(name, value, self._dtype, may_round=may_round)
        if array.shape != shape:
            raise ValueError(f"{name} has shape {tuple(array.shape)}, but must be {shape}")
        return array
