"""Runs bench/tables.py as bench/run does."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "bench" / "tables.py"


def run(name: str, time: float = 0, **fields: object) -> dict[str, object]:
    defaults = {"run_type": "iteration", "iterations": 5, "real_time": time, "cpu_time": 7, "time_unit": "us"}
    return {"run_name": f"{name}/iterations:5/manual_time", **defaults, **fields}


def tables_of_text(text: str) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        file.write(text)
        file.flush()
        return subprocess.run([sys.executable, SCRIPT, file.name], capture_output=True, encoding="utf-8")


def tables(*runs: dict[str, object]) -> subprocess.CompletedProcess[str]:
    return tables_of_text(json.dumps({"benchmarks": runs}))


class Tables(unittest.TestCase):
    def test_pivots_in_order_of_registration(self) -> None:
        done = tables(
            run("solve/small/tuned", 1500, time_unit="ns"),
            run("copy/any/plain", 2, bytes=12345.0),
            run("solve/small/plain", 12.345),
            run("solve/large/plain", 1.2345, time_unit="ms"),
        )
        self.assertEqual(done.returncode, 0)
        self.assertEqual(
            [line for line in done.stdout.splitlines() if line and "---" not in line],
            [
                "### solve",
                "| Time in µs | tuned | plain |",
                "| small | 1.5 | 12.3 |",
                "| large |  | 1,234 |",
                "### copy",
                "| Time in µs | plain |",
                "| any | 2 (12,345 bytes) |",
            ],
        )

    def test_repetitions_give_their_median(self) -> None:
        repetitions = [run("t/r/c", time) for time in (9, 1, 2)]
        aggregates = [
            run("t/r/c", time, run_type="aggregate", aggregate_name=name)
            for name, time in (("mean", 4), ("median", 2))
        ]
        self.assertIn("| r | 2 |", tables(*repetitions, *aggregates).stdout)
        self.assertIn("| r | 2 |", tables(*aggregates).stdout)

    def test_a_skip_is_shown_and_is_no_failure(self) -> None:
        done = tables(
            run("t/r/old", error_occurred=True, error_message="needs a CUDA device"),
            run("t/r/new", skipped=True, skip_message="needs a CUDA device"),
        )
        self.assertEqual(done.returncode, 0)
        self.assertIn("| r | skipped | skipped |", done.stdout)
        self.assertIn("2 skipped: needs a CUDA device", done.stdout)

    def test_a_failure_fails_the_run(self) -> None:
        done = tables(run("t/r/c", error_occurred=True, error_message="wrong answer"))
        self.assertEqual(done.returncode, 1)
        self.assertIn("1 failed: wrong answer", done.stdout)

    def test_bad_input_is_named(self) -> None:
        for done, cause in (
            (tables(run("flat/name")), "'flat/name' is not named table/row/column"),
            (tables_of_text("{}"), "not a result file of Google Benchmark"),
            (tables_of_text(""), "no benchmark ran"),
        ):
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
