"""Reads the CSV of the batched solver's sweep, lists the shapes that are out of line, and draws the times.

A cliff is a shape that takes over twice as long as one with at least its states, knots and systems. A miss is
a shape whose automatic path takes over 15% longer than its best one.

Exit status: 0 done; 2 bad input.
"""

import argparse
import csv
import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sweep_plot import Panel, plot

CLIFF = 2.0
MISS = 1.15


class Shape(NamedTuple):
    method: str
    type: str
    n: int
    knots: int
    batch: int

    def is_within(self, other: "Shape") -> bool:
        sizes_fit = self.n <= other.n and self.knots <= other.knots and self.batch <= other.batch
        return sizes_fit and (self.method, self.type) == (other.method, other.type)

    def __str__(self) -> str:
        return f"{self.method} {self.type}, {self.batch} x n{self.n} k{self.knots}"


@dataclass
class Times:
    chosen: str = ""
    by_path: dict[str, float] = field(default_factory=dict)

    @property
    def automatic(self) -> float:
        return self.by_path[self.chosen]


Sweep = dict[Shape, Times]


def read_sweep(file: Path) -> Sweep:
    """The automatic path is timed twice, as itself and by name, and counts with its shorter time."""
    sweep: Sweep = defaultdict(Times)
    with file.open(newline="") as lines:
        for row in csv.DictReader(lines):
            shape = Shape(row["method"], row["type"], int(row["n"]), int(row["knots"]), int(row["batch"]))
            times, path = sweep[shape], row["path"]
            times.by_path[path] = min(float(row["microseconds"]), times.by_path.get(path, math.inf))
            if row["automatic"] == "1":
                times.chosen = path
    if not sweep or not all(times.chosen for times in sweep.values()):
        raise ValueError("a shape lacks the time of its automatic path")
    return dict(sweep)


def cliffs(sweep: Sweep) -> list[str]:
    found = []
    for shape, times in sweep.items():
        larger = min((other for other in sweep if shape.is_within(other)), key=lambda s: sweep[s].automatic)
        if times.automatic > CLIFF * sweep[larger].automatic:
            found.append(
                f"{shape} takes {times.automatic:.1f}, but {larger} takes {sweep[larger].automatic:.1f}"
            )
    return found


def misses(sweep: Sweep) -> list[str]:
    found = []
    for shape, times in sweep.items():
        path, best = min(times.by_path.items(), key=lambda item: item[1])
        if times.automatic > MISS * best:
            found.append(f"{shape} takes {times.automatic:.1f} as {times.chosen}, but {best:.1f} as {path}")
    return found


def panels(sweep: Sweep) -> list[list[Panel]]:
    """A row for each method. The automatic times of one system, and of a batch that fills the device."""
    titles = {"cholesky": "Cholesky, one pass", "pcg": "PCG, 12 iterations"}

    def panel(method: str, type: str, batch: int) -> Panel:
        lines: dict[int, list[tuple[int, float]]] = defaultdict(list)
        for shape, times in sweep.items():
            if (shape.method, shape.type, shape.batch) == (method, type, batch):
                lines[shape.n].append((shape.knots, times.automatic))
        return Panel(f"{titles[method]}: {batch} in {type}", lines)

    return [
        [panel(method, type, batch) for batch in (1, 1024) for type in ("float", "double")]
        for method in titles
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path, help="the output of batched_sweep")
    parser.add_argument("--plot", type=Path, help="the SVG file to write")
    arguments = parser.parse_args()
    try:
        sweep = read_sweep(arguments.csv)
        if arguments.plot:
            arguments.plot.write_text(plot(panels(sweep)), encoding="utf-8")
    except (OSError, ValueError) as error:
        parser.error(f"{arguments.csv}: {error}")
    except (KeyError, TypeError):
        parser.error(f"{arguments.csv}: not the output of batched_sweep")

    for kind, found in (("Cliffs", cliffs(sweep)), ("Misses", misses(sweep))):
        print(f"{kind}: {len(found)} of {len(sweep)} shapes, in microseconds")
        for line in found:
            print(f"- {line}")


if __name__ == "__main__":
    main()
