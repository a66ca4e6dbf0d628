"""Reads the CSV of the batched solver's sweep, lists the shapes that are out of line, and draws the times.

A cliff is a shape that takes over twice as long as one with at least its states, knots and systems. A miss is
a shape whose automatic path takes over 15% longer than its best one. For the quick sweep, which has no other
paths, it lists the worst ratios of time and of workspace.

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
WORKSPACE = 2.0
MOST_LISTED = 15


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
    workspace: float = 0.0  # Over the size of S in the factor's precision.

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
                times.workspace = float(row.get("workspace", 0))
    if not sweep or not all(times.chosen for times in sweep.values()):
        raise ValueError("a shape lacks the time of its automatic path")
    return dict(sweep)


def fastest_larger(sweep: Sweep, shape: Shape) -> Shape:
    return min((other for other in sweep if shape.is_within(other)), key=lambda s: sweep[s].automatic)


def cliffs(sweep: Sweep) -> list[str]:
    found = []
    for shape, times in sweep.items():
        larger = fastest_larger(sweep, shape)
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


def print_worst(title: str, limit: float, ratios: list[tuple[float, str]]) -> None:
    print(f"{title}: {sum(ratio > limit for ratio, _ in ratios)} of {len(ratios)} shapes are over {limit:g}")
    for ratio, text in sorted(ratios, reverse=True)[:MOST_LISTED]:
        print(f"- {ratio:.2f}: {text}")


def print_worst_ratios(sweep: Sweep) -> None:
    def timed(shape: Shape) -> str:
        return f"{shape} takes {sweep[shape].automatic:.1f} as {sweep[shape].chosen}"

    pairs = [(shape, fastest_larger(sweep, shape)) for shape in sweep]
    slowdowns = [(sweep[a].automatic / sweep[b].automatic, f"{timed(a)}; {timed(b)}") for a, b in pairs]
    print_worst("Time over that of a larger shape", CLIFF, slowdowns)
    workspaces = [(times.workspace, f"{shape} as {times.chosen}") for shape, times in sweep.items()]
    print_worst("Workspace over S in the factor's precision", WORKSPACE, workspaces)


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

    if any(times.workspace for times in sweep.values()):
        print_worst_ratios(sweep)
        return
    for kind, found in (("Cliffs", cliffs(sweep)), ("Misses", misses(sweep))):
        print(f"{kind}: {len(found)} of {len(sweep)} shapes, in microseconds")
        for line in found:
            print(f"- {line}")


if __name__ == "__main__":
    main()
