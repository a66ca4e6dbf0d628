"""The short examples print the same on any number of ranks."""

import unittest

from launcher import launch, ranks_of


class ShortExamples(unittest.TestCase):
    def printed(self, ranks: int, program: str) -> str:
        done = launch(ranks_of(ranks, program))
        self.assertEqual(done.returncode, 0, done)
        return done.stdout.decode()

    def test_the_members_of_a_batch_are_dealt_out(self) -> None:
        alone = self.printed(1, "BATCH_MPI")
        self.assertEqual(alone.count("converged"), 4)
        for ranks in (2, 3, 5):
            self.assertEqual(self.printed(ranks, "BATCH_MPI"), alone)

    def test_the_plate_has_the_temperature_of_the_series_solution(self) -> None:
        printed = self.printed(3, "HEAT_MPI")
        self.assertTrue(printed.startswith("converged"), printed)
        self.assertAlmostEqual(float(printed.split()[-1]), 0.073671, delta=5e-5)  # The grid errs by 3e-5.
