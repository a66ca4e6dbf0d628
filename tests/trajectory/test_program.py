"""Runs the trajectory program, which the first argument names, as a user does."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

PROGRAM = Path(sys.argv.pop(1)).resolve()
SVG = "{http://www.w3.org/2000/svg}"


class Program(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, *flags: str, hide_gpu: bool = False) -> subprocess.CompletedProcess[str]:
        environment = os.environ | ({"CUDA_VISIBLE_DEVICES": "-1"} if hide_gpu else {})
        return subprocess.run(
            [PROGRAM, *flags], cwd=self.folder, env=environment, capture_output=True, text=True
        )

    def drawn_flights(self, name: str = "trajectory.svg") -> list[list[tuple[float, ...]]]:
        """Also checks that the file is well-formed, and that every point lies on the page."""
        page = ElementTree.parse(self.folder / name).getroot()
        self.assertEqual(page.tag, f"{SVG}svg")
        flights = []
        for line in page.iter(f"{SVG}polyline"):
            points = [tuple(map(float, pair.split(","))) for pair in line.attrib["points"].split()]
            for x, y in points:
                self.assertTrue(0 <= x <= int(page.attrib["width"]) and 0 <= y <= int(page.attrib["height"]))
            if line.get("class") == "flight":
                flights.append(points)
        return flights

    def test_defaults_converge_and_are_drawn(self) -> None:
        done = self.run_program()
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"\n +11  converged ")
        self.assertIn("12 of 12 problems converged", done.stdout)
        self.assertEqual([len(set(flight)) for flight in self.drawn_flights()], [32] * 12)

    def test_a_large_batch_is_sampled(self) -> None:
        done = self.run_program("--batch", "100", "--knots", "10", "-o", "many flights.svg")
        self.assertIn("100 of 100 problems converged", done.stdout)
        self.assertEqual([len(flight) for flight in self.drawn_flights("many flights.svg")], [10] * 16)

    def test_without_a_gpu_it_says_so(self) -> None:
        done = self.run_program("--batch", "1", hide_gpu=True)
        self.assertEqual(done.returncode, 0)
        self.assertIn("using the CPU", done.stderr)
        self.assertIn("Device: CPU", done.stdout)

    def test_too_few_steps_fail_but_are_drawn(self) -> None:
        for steps in ("0", "2"):
            done = self.run_program("--max-steps", steps, "--batch", "2", "-o", steps)
            self.assertEqual(done.returncode, 1)
            self.assertIn("step_limit", done.stdout)
            self.assertEqual(len(self.drawn_flights(steps)), 2)

    def test_a_refusal_names_its_cause_and_keeps_an_earlier_drawing(self) -> None:
        earlier = self.folder / "trajectory.svg"
        earlier.write_text("earlier")
        for flags, cause in (
            (["--device", "gpu"], "no GPU"),
            (["--device", "tpu"], "--device"),
            (["--batch", "0"], "--batch"),
            (["--knots", "many"], "--knots"),
            (["-o", "absent/flights.svg"], "absent/flights.svg"),
        ):
            with self.subTest(flags):
                done = self.run_program(*flags, hide_gpu=True)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(cause, done.stderr)
                self.assertEqual(list(self.folder.iterdir()), [earlier])
                self.assertEqual(earlier.read_text(), "earlier")


if __name__ == "__main__":
    unittest.main()
