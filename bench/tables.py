"""Turns Google Benchmark's JSON results into Markdown tables.

A benchmark named `table/row/column` fills one cell with its time in microseconds and its counters, each the
median of its repetitions. Tables, rows and columns keep the order of registration.

Exit status: 0 done, skips included; 1 a benchmark failed; 2 bad input.
"""

import argparse
import json
import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

Run = dict[str, Any]

MICROSECONDS_PER_UNIT = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}

# What Google Benchmark appends to a name, and the numeric fields of a run that are not counters.
NAME_SUFFIXES = re.compile(
    r"(/((iterations|repeats|threads|min_time|min_warmup_time):[\d.]+|(manual|real|process)_time))+$"
)
BUILT_IN_FIELDS = {
    "cpu_time",
    "family_index",
    "iterations",
    "per_family_instance_index",
    "real_time",
    "repetition_index",
    "repetitions",
    "threads",
}

# Google Benchmark 1.7 reports a skip as an error, so the message tells the two apart.
SKIP_MESSAGE = re.compile(r"^needs |RESIDUA_DATA")


def figure(value: float) -> str:
    """Three significant digits, or all the digits before the point."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass
class Cell:
    runs: list[Run] = field(default_factory=list)

    def absence(self) -> tuple[str, str] | None:
        """Why there is no time: "skipped" or "failed", and the benchmark's message."""
        for run in self.runs:
            if run.get("skipped"):
                return "skipped", run["skip_message"]
            if run.get("error_occurred"):
                message = run["error_message"]
                return "skipped" if SKIP_MESSAGE.search(message) else "failed", message
        return None

    def text(self) -> str:
        if absence := self.absence():
            return absence[0]
        time = median(run["real_time"] * MICROSECONDS_PER_UNIT[run["time_unit"]] for run in self.runs)
        counters = [
            f"{figure(median(run[name] for run in self.runs))} {name}"
            for name, value in self.runs[0].items()
            if name not in BUILT_IN_FIELDS and type(value) in (int, float)
        ]
        return f"{figure(time)} ({', '.join(counters)})" if counters else figure(time)


Table = dict[str, dict[str, Cell]]


def read_runs(file: Path) -> list[Run]:
    """The repetitions; or their medians, where only aggregates were reported."""
    text = file.read_text()
    runs: list[Run] = json.loads(text)["benchmarks"] if text else []
    repeated = {run["run_name"] for run in runs if run["run_type"] == "iteration"}
    return [
        run
        for run in runs
        if run["run_type"] == "iteration"
        or (run["aggregate_name"] == "median" and run["run_name"] not in repeated)
    ]


def add_run(tables: dict[str, Table], run: Run) -> None:
    name = NAME_SUFFIXES.sub("", run["run_name"])
    if name.count("/") < 2:
        raise ValueError(f"the benchmark '{name}' is not named table/row/column")
    table, *row, column = name.split("/")
    tables.setdefault(table, {}).setdefault("/".join(row), {}).setdefault(column, Cell()).runs.append(run)


def absences(table: Table) -> Counter[tuple[str, str]]:
    return Counter(absence for row in table.values() for cell in row.values() if (absence := cell.absence()))


def markdown(title: str, table: Table) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    columns = list(dict.fromkeys(column for row in table.values() for column in row))
    lines = [f"### {title}", "", line(["Time in µs", *columns]), line(["---"] + ["---:"] * len(columns))]
    for name, row in table.items():
        lines.append(line([name] + [row[column].text() if column in row else "" for column in columns]))
    for (outcome, message), count in absences(table).items():
        lines += ["", f"{count} {outcome}: {message}"]
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="files written by --benchmark_out")
    tables: dict[str, Table] = {}
    for file in parser.parse_args().results:
        try:
            for run in read_runs(file):
                add_run(tables, run)
        except (OSError, ValueError) as error:
            parser.error(f"{file}: {error}")
        except (KeyError, TypeError):
            parser.error(f"{file}: not a result file of Google Benchmark")
    if not tables:
        parser.error("no benchmark ran")

    print("\n\n".join(markdown(title, table) for title, table in tables.items()))
    return int(any(outcome == "failed" for table in tables.values() for outcome, _ in absences(table)))


if __name__ == "__main__":
    sys.exit(main())
