"""Runs bench/sweep.py as bench/run does."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

SCRIPT = Path(__file__).resolve().parents[2] / "bench" / "sweep.py"
HEADER = "method,type,n,knots,batch,path,automatic,microseconds"


def sweep(*rows: str) -> tuple[subprocess.CompletedProcess[str], str | None]:
    with tempfile.TemporaryDirectory() as folder:
        times, picture = Path(folder, "sweep.csv"), Path(folder, "sweep.svg")
        times.write_text("\n".join([HEADER, *rows]))
        command = [sys.executable, "-B", str(SCRIPT), str(times), "--plot", str(picture)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        return done, picture.read_text() if picture.exists() else None


class Sweep(unittest.TestCase):
    def test_a_cliff_needs_a_shape_that_is_no_smaller_in_any_way(self) -> None:
        done, _ = sweep(
            "pcg,float,6,32,1,resident,1,21",
            "pcg,float,6,33,1,resident,1,20",
            "pcg,float,7,64,1,cluster,1,10",
            "pcg,float,5,64,1,cluster,1,1",
            "pcg,double,7,64,1,cluster,1,1",
        )
        self.assertIn("Cliffs: 1 of 5", done.stdout)
        self.assertIn("1 x n6 k32 takes 21.0, but pcg float, 1 x n7 k64 takes 10.0", done.stdout)

    def test_a_miss_is_over_15_percent(self) -> None:
        done, _ = sweep(
            "pcg,float,6,32,1,resident,1,116",
            "pcg,float,6,32,1,grid,0,100",
            "pcg,float,6,33,1,resident,1,150",
            "pcg,float,6,33,1,resident,0,114",
            "pcg,float,6,33,1,grid,0,100",
        )
        self.assertIn("Misses: 1 of 2", done.stdout)
        self.assertIn("k32 takes 116.0 as resident, but 100.0 as grid", done.stdout)

    def test_the_plot_has_a_line_for_each_state_size(self) -> None:
        rows = [f"cholesky,float,{n},{k},1,grid,1,{n * k}" for n in (2, 14) for k in (8, 64, 1024)]
        _, picture = sweep(*rows)
        assert picture is not None
        lines = ElementTree.fromstring(picture).findall("{*}polyline")
        self.assertEqual([len(line.attrib["points"].split()) for line in lines], [3, 3])

    def test_a_sweep_that_was_cut_short_is_refused(self) -> None:
        for rows in ([], ["pcg,float,6,32,1,grid,0,100"], ["pcg,float,6"]):
            done, picture = sweep(*rows)
            self.assertEqual((done.returncode, picture), (2, None))


if __name__ == "__main__":
    unittest.main()
