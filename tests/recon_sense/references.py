"""The data sets that RESIDUA_DATA names, against float64 references."""

import json
import os
from pathlib import Path

from scans import distance, load
from workbench import Workbench


class References(Workbench):
    def link(self, case: str) -> tuple[Path, str]:
        """Returns the folder of a data set, and the flags for its inputs."""
        root = os.environ.get("RESIDUA_DATA")
        if not root or not (folder := Path(root, "mri", case).resolve()).is_dir():
            self.skipTest(f"needs RESIDUA_DATA with mri/{case}")
        (self.folder / "data").symlink_to(folder)
        names = ("kspace", "sens", "traj", "weights", "fieldmap", "times")
        return folder, " ".join(
            f"--{name} data/{name}" for name in names if (folder / f"{name}.cfl").exists()
        )

    def compare(self, case: str) -> None:
        folder, inputs = self.link(case)
        runs = json.loads((folder / "expected.json").read_text())["runs"]
        self.assertIn("quad", runs)
        for potential, run in runs.items():
            with self.subTest(potential):
                penalty = f"--potential {potential} --beta {run['beta']}"
                if run["delta"]:
                    penalty += f" --delta {run['delta']}"
                self.reconstruct(f"{inputs} {penalty} --max-iters 20 --tol 0 --costs costs.csv")
                self.assertLessEqual(distance(self.image(), load(folder / f"ref_{potential}").values), 5e-4)
                for found, expected in zip(self.costs(), run["cost"], strict=True):
                    self.assertAlmostEqual(found, expected, delta=5e-4 * expected)

    def test_tiny2d(self) -> None:
        self.compare("tiny2d")

    def test_tiny3d(self) -> None:
        self.compare("tiny3d")

    def test_spiral_acr(self) -> None:
        self.compare("spiral_acr")

    def test_brain_cartesian(self) -> None:
        self.compare("brain_cartesian")

    def test_offres64_reaches_its_minimiser(self) -> None:
        folder, inputs = self.link("offres64")
        self.reconstruct(f"{inputs} --beta 0.01")
        self.assertLessEqual(distance(self.image(), load(folder / "minimiser_quad").values), 2e-4)


class ReferencesOnGpu(References):
    device = "gpu"
