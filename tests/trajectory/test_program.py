"""Runs the trajectory program, which the first argument names, as a user does."""

import os
import re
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

    def drawn(self, role: str, name: str = "trajectory.svg") -> list[list[tuple[float, ...]]]:
        """The lines of that class. Also checks that the file is well-formed, and stays on its page."""
        page = ElementTree.parse(self.folder / name).getroot()
        self.assertEqual(page.tag, f"{SVG}svg")
        lines = []
        for line in page.iter(f"{SVG}polyline"):
            points = [tuple(map(float, pair.split(","))) for pair in line.attrib["points"].split()]
            for x, y in points:
                self.assertTrue(0 <= x <= int(page.attrib["width"]) and 0 <= y <= int(page.attrib["height"]))
            if line.get("class") == role:
                lines.append(points)
        return lines

    def row(self, table: str, label: str) -> list[str]:
        """The cells for the cold, the warm and the shifted start."""
        (line,) = (line for line in table.splitlines() if line.startswith(label))
        cells = re.split(r"  +", line)[1:]
        self.assertEqual(len(cells), 3)
        return cells

    def test_defaults_track_well_and_are_drawn(self) -> None:
        done = self.run_program()
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"cold +warm +warm, shifted\n")
        for centimetres in self.row(done.stdout, "tracking error"):
            self.assertTrue(0 < float(centimetres) < 20, centimetres)
        for time in self.row(done.stdout, "mean solve") + self.row(done.stdout, "worst solve"):
            self.assertRegex(time, r"^[1-9][0-9.]* [um]?s$")
        self.assertEqual(self.row(done.stdout, "unconverged"), ["0"] * 3)
        self.assertEqual([len(set(flight)) for flight in self.drawn("flight")], [150] * 12)

        for percent in self.row(done.stdout, "at a limit"):
            self.assertTrue(10 < float(percent) < 50, percent)
        limits = sorted(line[0][1] for line in self.drawn("limit"))
        thrusts = [y for line in self.drawn("thrust") for _, y in line]
        self.assertEqual(len(thrusts), 4 * 150)
        self.assertEqual([min(thrusts), max(thrusts)], limits)

    def test_a_large_batch_is_sampled(self) -> None:
        done = self.run_program("--batch", "100", "--knots", "16", "--steps", "3", "-o", "many flights.svg")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual([len(flight) for flight in self.drawn("flight", "many flights.svg")], [3] * 16)

    def test_the_drawing_may_go_to_standard_output(self) -> None:
        done = self.run_program("--batch", "1", "--steps", "1", "-o", "-")
        self.assertEqual(ElementTree.fromstring(done.stdout).tag, f"{SVG}svg")
        self.assertIn("tracking error", done.stderr)

    def test_without_a_gpu_it_says_so(self) -> None:
        done = self.run_program("--batch", "1", "--steps", "1", hide_gpu=True)
        self.assertEqual(done.returncode, 0)
        self.assertIn("using the CPU", done.stderr)
        self.assertIn("device      CPU", done.stdout)

    def test_a_missed_deadline_fails_but_is_flown(self) -> None:
        done = self.run_program("--max-iters", "5", "--batch", "2")
        self.assertEqual(done.returncode, 1)
        self.assertEqual(self.row(done.stdout, "most iterations"), ["5"] * 3)
        self.assertNotIn("0", self.row(done.stdout, "unconverged"))
        self.assertEqual([len(flight) for flight in self.drawn("flight")], [150] * 2)

    def test_a_lost_flight_ends_where_it_leaves_the_scene(self) -> None:
        done = self.run_program("--max-iters", "0", "--batch", "2")
        self.assertEqual(done.returncode, 1)
        self.assertTrue(1 < min(len(flight) for flight in self.drawn("flight")) < 150)

    def test_a_refusal_names_its_cause_and_keeps_an_earlier_drawing(self) -> None:
        earlier = self.folder / "trajectory.svg"
        earlier.write_text("earlier")
        for flags, cause in (
            (["--device", "gpu"], "no GPU"),
            (["--device", "tpu"], "--device"),
            (["--batch", "0"], "--batch"),
            (["--knots", "many"], "--knots"),
            (["--steps", "0"], "--steps"),
            (["-o", "flights.pdf"], "cannot write flights.pdf as .pdf; end its name in .svg"),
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
