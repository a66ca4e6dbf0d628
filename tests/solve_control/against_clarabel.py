"""Seeded random problems, against an independent solver. RESIDUA_CONTROL_SEED chooses other ones."""

import json
import os
import unittest
from importlib.util import find_spec

from desk import Desk
from plants import Arrays, place_of

HAS_PACKAGES = all(map(find_spec, ("clarabel", "numpy", "scipy")))
if HAS_PACKAGES:
    import numpy as np
    import oracle
    from families import FAMILIES, Sizes, units

SEED = int(os.environ.get("RESIDUA_CONTROL_SEED", 0))
SIZES = ((6, 2, 1, 2, False), (12, 4, 2, 3, True), (8, 6, 3, 2, False))
MEMBERS = 24  # Every other one has units from 1e-5 to 1e5.


@unittest.skipUnless(HAS_PACKAGES, "needs the packages of tests/solve_control/requirements.txt")
class AgainstClarabel(Desk):
    def run_batch(self, members: list[Arrays]) -> list[Arrays]:
        (self.folder / "in/limits").mkdir(parents=True, exist_ok=True)
        for name in members[0]:
            np.save(self.folder / "in" / place_of(name), [member[name] for member in members])
        done = self.run_tool(f"in -o out --json --device {self.device}")
        self.assertIn(done.returncode, (0, 1), self.errors)
        x, u = (np.load(self.folder / f"out/{name}.npy") for name in "xu")
        self.assertEqual(x.dtype, members[0]["A"].dtype)
        return [
            result | {"x": x[i], "u": u[i]} for i, result in enumerate(json.loads(done.stdout)["members"])
        ]

    def check_member(self, saved: Arrays, unit: Arrays, result: Arrays, is_feasible: bool) -> None:
        """Clarabel gets the numbers as they were saved, but in the units in which they are near 1."""
        qp = oracle.as_program({name: array / unit[name] for name, array in saved.items()})
        self.assertEqual(result["status"], "converged" if is_feasible else "infeasible")
        self.assertTrue(np.all((saved["u_min"] <= result["u"]) & (result["u"] <= saved["u_max"])))
        expected = oracle.solve(qp)
        self.assertEqual(expected is not None, is_feasible)
        if is_feasible:
            z = qp.join(result["x"] / unit["x"], result["u"] / unit["u"])
            for at in (qp.at_x, qp.at_u):
                self.assertLess(np.abs(z - expected)[at].max(), 1e-4 * np.abs(expected[at]).max())
            self.assertLess(qp.violation(z), 1e-5)
            self.assertAlmostEqual(
                result["cost"] / unit["cost"], qp.cost(z), delta=1e-6 * (1 + abs(qp.cost(z)))
            )

    def check_family(self, family: str) -> None:
        for index, numbers in enumerate(SIZES):
            rng, size = np.random.default_rng([SEED, index, *family.encode()]), Sizes(*numbers)
            members = [FAMILIES[family](rng, size) for _ in range(MEMBERS)]
            all_units = [units(rng, size, 5 * (member % 2)) for member in range(MEMBERS)]
            for dtype in ("float32", "float64"):
                batch = [
                    {name: (array * unit[name]).astype(dtype) for name, array in member.items()}
                    for member, unit in zip(members, all_units, strict=True)
                ]
                for member, result in enumerate(self.run_batch(batch)):
                    with self.subTest(seed=SEED, size=size, dtype=dtype, member=member):
                        self.check_member(batch[member], all_units[member], result, family != "infeasible")

    def test_plain(self) -> None:
        self.check_family("plain")

    def test_degenerate(self) -> None:
        self.check_family("degenerate")

    def test_soft(self) -> None:
        self.check_family("soft")

    def test_terminal_equality(self) -> None:
        self.check_family("terminal_equality")

    def test_barely_feasible(self) -> None:
        self.check_family("barely_feasible")

    def test_infeasible(self) -> None:
        self.check_family("infeasible")


class AgainstClarabelOnGpu(AgainstClarabel):
    device = "gpu"
