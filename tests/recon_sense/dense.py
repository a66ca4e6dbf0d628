"""Scans of random values, and their minimisers from the dense normal equations in float64."""

import cmath
import math
import random
from collections.abc import Callable, Iterator
from itertools import product

from scans import Array, Shape, centred_indices

FIRST_OUTER_AXIS = 5
Files = dict[str, Array]
Outer = dict[int, int]  # A number for each outer axis that matters.


def with_outer(inner: Shape, outer: Outer) -> Shape:
    return (*inner, *(outer.get(axis, 1) for axis in range(len(inner), 16)))


def indices(outer: Outer) -> Iterator[Outer]:
    """Those of all images, in the order of the files."""
    axes = sorted(outer, reverse=True)
    return (dict(zip(axes, index, strict=True)) for index in product(*(range(outer[a]) for a in axes)))


def part(array: Array, index: Outer) -> Array:
    """That of one image."""
    dimensions = (*array.dimensions, *[1] * 16)[:16]
    first = sum(n % dimensions[axis] * math.prod(dimensions[:axis]) for axis, n in index.items())
    inner = dimensions[:FIRST_OUTER_AXIS]
    return Array(inner, array.values[first : first + math.prod(inner)])


class RandomScan:
    """Makes each input with the outer axes that it is given. The k-space fits no image exactly."""

    coils = 3

    def __init__(self, shape: Shape, cartesian: bool = False) -> None:
        self.shape, self.sampled = shape, shape if cartesian else (1, 13, 3)
        self.draw = random.Random(2)

    def fill(self, inner: Shape, outer: Outer, value: Callable[[int], complex]) -> Array:
        dimensions = with_outer(inner, outer)
        return Array(dimensions, [value(offset) for offset in range(math.prod(dimensions))])

    def noise(self, _: int) -> complex:
        return complex(self.draw.gauss(0, 1), self.draw.gauss(0, 1))

    def kspace(self, outer: Outer) -> Array:
        return self.fill((*self.sampled, self.coils), outer, self.noise)

    def sens(self, outer: Outer, sets: int = 1) -> Array:
        return self.fill((*self.shape, self.coils, sets), outer, self.noise)

    def traj(self, outer: Outer) -> Array:
        extents = [n * (n > 1) for n in self.shape]
        return self.fill(
            (3, *self.sampled[1:]), outer, lambda i: self.draw.uniform(-0.5, 0.5) * extents[i % 3]
        )

    def weights(self, outer: Outer) -> Array:
        return self.fill(self.sampled, outer, lambda _: self.draw.uniform(0.2, 2))

    def fieldmap(self, outer: Outer) -> Array:
        return self.fill(self.shape, outer, lambda _: self.draw.uniform(-40, 110))

    def times(self, outer: Outer, shots: int = 1) -> Array:
        return self.fill((*self.sampled[:2], shots), outer, lambda _: self.draw.uniform(0.002, 0.014))


def solve(matrix: list[list[complex]], b: list[complex]) -> list[complex]:
    """Gauss-Jordan elimination of a definite system."""
    rows = [[*row, value] for row, value in zip(matrix, b, strict=True)]
    for i in range(len(rows)):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[value - row[i] * above for value, above in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


class Problem:
    """The normal equations of one image's data."""

    def __init__(self, files: Files, index: Outer) -> None:
        own = {name: part(array, index) for name, array in files.items()}
        self.shape, (coils, sets) = own["sens"].dimensions[:3], own["sens"].dimensions[3:]
        pixels, y = centred_indices(self.shape), own["kspace"].values
        count, samples = len(pixels), len(y) // coils

        def reals(name: str, otherwise: list[float]) -> list[float]:
            return [value.real for value in own[name].values] if name in own else otherwise

        k = reals("traj", [float(n) for pixel in pixels for n in pixel])
        w = reals("weights", [float(any(y[m::samples])) for m in range(samples)])
        f, t = reals("fieldmap", [0.0] * count), reals("times", [0.0])

        def wave(m: int, n: int) -> complex:
            turns = sum(k[3 * m + d] * pixels[n][d] / self.shape[d] for d in range(3)) + f[n] * t[m % len(t)]
            return cmath.rect(math.sqrt(w[m] / count), -2 * math.pi * turns)

        s = own["sens"].values
        waves = [[wave(m, n) for m in range(samples)] for n in range(count)]
        columns = [
            [s[n + count * (c + coils * j)] * value for c in range(coils) for value in waves[n]]
            for j in range(sets)
            for n in range(count)
        ]
        columns.append([math.sqrt(w[i % samples]) * value for i, value in enumerate(y)])
        products = [
            [sum((a * b for a, b in zip(row, column, strict=True)), 0j) for column in columns]
            for row in ([value.conjugate() for value in column] for column in columns[:-1])
        ]
        self.normal, self.b = [row[:-1] for row in products], [row[-1] for row in products]

    def curvature(self) -> float:
        return sum(row[i].real for i, row in enumerate(self.normal)) / len(self.normal)

    def minimiser(self, roughness: float = 0, tikhonov: float = 0) -> list[complex]:
        matrix = [row.copy() for row in self.normal]
        for i, row in enumerate(matrix):
            row[i] += tikhonov
            for axis, extent in enumerate(self.shape):
                stride = math.prod(self.shape[:axis])
                if i // stride % extent > 0:
                    for a, b in product((i, i - stride), repeat=2):
                        matrix[a][b] += roughness if a == b else -roughness
        return solve(matrix, self.b)
