"""recon_sense_mpi against recon_sense."""

import json
import math
import os

from conditions import contents_of
from dense import RandomScan
from launcher import launch, messages, ranks_of
from workbench import Workbench

FRAME, SLICE = 10, 13


class Scans(Workbench):
    def test_the_images_are_those_of_one_process(self) -> None:
        scan = RandomScan((5, 3, 1))
        files = {"kspace": scan.kspace({FRAME: 2, SLICE: 2}), "sens": scan.sens({SLICE: 2})}
        flags = f"{self.save(files | {'traj': scan.traj({FRAME: 2})})} --relative-beta 0.1 --max-iters 4"
        flags += " --costs costs.csv --png montage.png"
        inputs = contents_of(self.folder)
        alone = self.reconstruct(flags)
        expected = contents_of(self.folder)
        for ranks in (2, 3, 5):
            for name in expected.keys() - inputs.keys():
                (self.folder / name).unlink()
            words = f"-o image --json --device {self.device} {flags}"
            done = launch(ranks_of(ranks, "RECON_SENSE_MPI", words), self.folder)
            self.assertEqual(done.returncode, 0, done)
            self.assertEqual(contents_of(self.folder), expected)
            self.assertEqual(json.loads(done.stdout)["residual"], alone["residual"])

    def test_a_bad_image_ends_all_ranks_and_leaves_no_file(self) -> None:
        scan = RandomScan((5, 3, 1))
        files = {"kspace": scan.kspace({FRAME: 3}), "sens": scan.sens({}), "traj": scan.traj({FRAME: 3})}
        files["traj"].values[-3] = math.nan
        words = f"-o image --device {self.device} {self.save(files)}"
        before = contents_of(self.folder)
        done = launch(ranks_of(3, "RECON_SENSE_MPI", words), self.folder)
        self.assertEqual(done.returncode, 2, done)
        self.assertEqual(messages(done, "recon_sense_mpi"), messages(self.run_tool(words), "recon_sense"))
        self.assertEqual(contents_of(self.folder), before)

    def refusal(self, arguments: list[str]) -> str:
        done = launch(arguments, self.folder)
        self.assertEqual(done.returncode, 2, done)
        self.assertFalse((self.folder / "image.cfl").exists())
        (message,) = messages(done, "recon_sense_mpi")
        return message

    def test_a_pipe_is_refused_before_a_rank_waits_for_it(self) -> None:
        scan = RandomScan((5, 3, 1))
        flags = self.save({"kspace": scan.kspace({}), "sens": scan.sens({}), "traj": scan.traj({})})
        for name in ("traj.cfl", "kspace.hdr"):
            (self.folder / name).unlink()
            os.mkfifo(self.folder / name)
            self.assertEqual(
                self.refusal(ranks_of(2, "RECON_SENSE_MPI", f"-o image --device {self.device} {flags}")),
                f"{name}: every rank reads it, so it must be a file and not a pipe",
            )

    def test_ranks_that_see_other_scans_of_as_many_images(self) -> None:
        def save(scan: RandomScan) -> str:
            return self.save(
                {"kspace": scan.kspace({FRAME: 2}), "sens": scan.sens({}), "traj": scan.traj({})}
            )

        save(RandomScan((3, 5, 1)))
        files = list(self.folder.iterdir())
        elsewhere = self.folder / "elsewhere"
        elsewhere.mkdir()
        for file in files:
            file.rename(elsewhere / file.name)
        words = f"-o image --device {self.device} {save(RandomScan((5, 3, 1)))}"
        first, second = (ranks_of(1, "RECON_SENSE_MPI", words, place) for place in ("", f"-wdir {elsewhere}"))
        self.assertRegex(
            self.refusal([*first, ":", *second]), r"^sens.hdr: it is not the file that rank 0 has.*rank 1\)$"
        )


class ScansOnGpu(Scans):
    device = "gpu"
