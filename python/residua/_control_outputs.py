"""The arrays that a control solve writes, and a result that holds them all in one allocation."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from ._control_shapes import FIRST_MULTIPLIER, SOLUTION, Sizes
from ._dtypes import Array
from ._places import Place
from ._results import CONTROL_WORDS, ControlResult

_ALIGNMENT = 64  # In entries, so that each field is as well aligned as an allocation of its own.


class Layout(NamedTuple):
    """What the sizes and the type say about a call. The fields are those of a `ControlResult`, in order."""

    dtype: str
    shapes: tuple[tuple[int, ...], ...]
    counts: tuple[int, ...]
    """The length of each field, in entries of `dtype`."""
    starts: tuple[int, ...]
    """Where each begins in a packed result."""
    has_terminal_rows: bool
    operations: int

    def export(self, place: Place, outputs: Sequence[Array]) -> object:
        """For the extension. `outputs` has an array for each field, or only a packed result's memory."""
        return [place.export(output) for output in outputs], self.starts, self.counts


@functools.lru_cache(64)
def layout_of(sizes: Sizes, dtype: str) -> Layout:
    shapes = (*sizes.batch, CONTROL_WORDS[dtype]), *map(sizes.shape, SOLUTION.values())
    words, *entries = map(math.prod, shapes)
    counts = words // (1 if dtype == "float32" else 2), *entries
    starts = itertools.accumulate((count + -count % _ALIGNMENT for count in counts[:-1]), initial=0)
    width = sizes.n + sizes.m
    operations = 10 * math.prod(sizes.batch) * sizes.knots * (width + 4) ** 2 * (width + sizes.rows)
    return Layout(dtype, shapes, counts, tuple(starts), sizes.row_knots > sizes.steps, operations)


def _field(index: int) -> Any:
    def view(result: "PackedControlResult") -> Array:
        layout = result.layout
        entries = result.memory[layout.starts[index] : layout.starts[index] + layout.counts[index]]
        field = (entries.view(result.word) if index == 0 else entries).reshape(layout.shapes[index])
        # To PyTorch's autograd, writing to one view would otherwise change them all.
        return field.data if hasattr(field, "grad_fn") else field

    return functools.cached_property(view)


class PackedControlResult(ControlResult):
    """Each field is a view of `memory`, made when it is first read: an array costs microseconds."""

    memory: Array
    layout: Layout
    word: Any
    """The library's int32."""

    report, x, u, costate, K, u_multipliers, x_multipliers, g_multipliers = map(_field, range(8))

    @classmethod
    def empty(cls, place: Place, layout: Layout, guess: Self | None = None) -> Self:
        """With the multipliers of `guess`."""
        memory = place.empty((layout.starts[-1] + layout.counts[-1],), layout.dtype)
        if guess is not None:
            first = layout.starts[1 + FIRST_MULTIPLIER]
            place.assign(memory[first:], guess.memory[first:])
        result = object.__new__(cls)
        vars(result).update(memory=memory, layout=layout, word=place.dtypes["int32"])
        return result
