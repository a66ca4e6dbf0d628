"""Files that BART writes, against `bart pics` and against the phantom that they show."""

import os
import shutil
import subprocess

from dense import indices, part
from scans import distance, load
from workbench import Workbench


class AgainstBart(Workbench):
    def setUp(self) -> None:
        super().setUp()
        if not shutil.which("bart"):
            self.skipTest("needs bart")

    def bart(self, *commands: str) -> None:
        for command in commands:
            done = subprocess.run(
                ["bart", *command.split()],
                cwd=self.folder,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                capture_output=True,
            )
            self.assertEqual(done.returncode, 0, done)

    def compare(self, error: float, traj: str = "") -> None:
        """Each image and set of the minimiser of |y - A x|^2 + 0.1 |x|^2."""
        self.bart(f"pics -w 1 -l2 -r 0.1 -i 100 {traj and '-t'} {traj} kspace sens pics")
        inputs = f"--kspace kspace --sens sens {traj and '--traj'} {traj}"
        self.reconstruct(f"{inputs} --penalty tikhonov --beta 0.1 --tol 1e-5", "converged")
        found, expected = load(self.folder / "image"), load(self.folder / "pics")
        self.assertEqual(found.dimensions, expected.dimensions)
        for index in indices(dict(enumerate(found.dimensions[5:], 5))):
            self.assertLess(distance(part(found, index).values, part(expected, index).values), error, index)

    def test_frames_on_turns_of_a_radial_trajectory(self) -> None:
        self.bart("traj -r -x 48 -y 15 -t 3 wide", "scale 0.5 wide traj", "phantom -k -s 4 -t traj kspace")
        self.bart("phantom -x 32 -k -s 4 centre", "ecalib -m 1 centre sens")
        self.compare(1e-3, "traj")  # BART's NUFFT is less exact than its FFT.

    def test_slices_with_their_own_maps(self) -> None:
        self.bart("phantom -x 32 -k -s 4 k0", "phantom -x 32 -k -s 4 -G other", "transpose 0 1 other k1")
        self.bart("ecalib -m 1 k0 s0", "ecalib -m 1 k1 s1", "join 13 s0 s1 sens", "join 13 k0 k1 full")
        self.bart("upat -Y 32 -Z 1 -y 2 -z 1 -c 4 pattern", "fmac full pattern kspace")
        self.compare(1e-4)

    def test_the_two_sets_of_ecalib(self) -> None:
        """Every other line of a larger phantom makes one that folds over, which needs the second set."""
        self.bart("phantom -x 64 -k -s 4 large", "resize -c 0 32 large low", "reshape 6 2 32 low pairs")
        self.bart("slice 1 0 pairs lines", "transpose 1 2 lines kspace", "ecalib kspace sens")
        self.compare(1e-4)
        image = self.image()
        self.assertGreater(max(map(abs, image[1024:])), 0.1 * max(map(abs, image)))

    def assert_like(self, reference: str, error: float) -> None:
        magnitudes = [[abs(x) for x in load(self.folder / name).values] for name in ("image", reference)]
        self.assertLess(distance(*magnitudes), error)

    def test_maps_are_estimated_for_each_slice_from_all_its_frames(self) -> None:
        """Neither frame has a centre alone: one has the even lines, and the other the odd."""
        self.bart("phantom -x 48 -k -s 6 k0", "phantom -x 48 -k -s 6 -G other", "transpose 0 1 other k1")
        self.bart("join 13 k0 k1 full", "upat -Y 48 -Z 1 -y 2 -z 1 -c 0 even", "circshift 1 1 even odd")
        self.bart("join 10 even odd pattern", "fmac full pattern kspace")
        self.bart("fft -i -u 3 full coils", "rss 8 coils one", "repmat 10 2 one truth")
        self.assertEqual(self.reconstruct("--kspace kspace")["maps"], "estimated")
        self.assert_like("truth", 0.05)

    def test_maps_are_estimated_from_radial_spokes(self) -> None:
        self.bart("traj -r -x 64 -y 25 wide", "scale 0.5 wide traj", "phantom -k -s 6 -t traj kspace")
        self.bart("phantom -x 32 -k -s 6 centre", "ecalib -m 1 -c 0 centre sens")
        inputs = "--kspace kspace --traj traj --relative-beta 0.01"
        self.reconstruct(f"{inputs} --sens sens")
        self.bart("copy image espirit")
        done = self.run_tool(f"{inputs} --size 32:32:1 -o image --device {self.device}")
        self.assertIn(b"estimated from the centre of k-space", done.stdout)
        self.assert_like("espirit", 0.05)

    def radial_frames(self) -> None:
        self.bart("traj -r -x 48 -y 19 -t 2 wide", "scale 0.5 wide traj", "phantom -k -s 4 -t traj both")
        self.bart("slice 10 0 both k0", "slice 10 1 both k1", "slice 10 1 traj t1")

    def test_a_frame_of_another_contrast_does_not_spoil_the_maps(self) -> None:
        """As after an inversion pulse, and where a frame was dropped."""
        self.radial_frames()
        flags = "--size 24:24 --relative-beta 0.01 --max-iters 5"
        self.reconstruct(f"--kspace k1 --traj t1 {flags}")
        alone = self.image()
        for factor in (-0.8, 0):
            self.bart(f"scale -- {factor} k0 other", "join 10 other k1 kspace")
            self.reconstruct(f"--kspace kspace --traj traj {flags}")
            self.assertLess(distance(self.image()[len(alone) :], alone), 1e-5, factor)

    def test_an_empty_echo_or_slice_leaves_the_others_their_maps(self) -> None:
        self.radial_frames()
        self.bart("phantom -x 24 -k -s 4 grid")
        for name, traj in (("k1", "--traj t1"), ("grid", "")):
            flags = f"{traj} --size 24:24 --beta 1 --max-iters 2"
            self.reconstruct(f"--kspace {name} {flags}")
            alone = self.image()
            for axis in (5, 13):
                self.bart(f"scale 0 {name} empty", f"join {axis} empty {name} kspace")
                self.reconstruct(f"--kspace kspace {flags}")
                self.assertIn("1 of 2 images are zero", self.errors)
                self.assertEqual(self.image(), [0] * len(alone) + alone)


class AgainstBartOnGpu(AgainstBart):
    device = "gpu"
