"""Pairs as users have them: untidy, damaged, too large, or cut off as they are written."""

import fcntl
import os
import signal

from conditions import contents_of, disk_full_at, memory_cap, signal_at
from scans import Scan
from workbench import Workbench

USUAL = "--kspace kspace --sens sens -o image --png image.png --costs costs.csv --device cpu --max-iters 40"
OUTPUTS = ("image.cfl", "image.hdr", "image.png", "costs.csv")


class BartFiles(Workbench):
    def setUp(self) -> None:
        super().setUp()
        self.save(Scan((3, 2, 1), cartesian=True).files)
        self.assertEqual(self.run_tool(USUAL).returncode, 0)
        self.new = contents_of(self.folder)

    def make_outputs_earlier(self) -> dict[str, bytes]:
        for name in OUTPUTS:
            (self.folder / name).write_text("earlier")
        return contents_of(self.folder)

    def assert_refused(self, words: str, cause: str) -> None:
        self.assertEqual(self.run_tool(words).returncode, 2)
        self.assertIn(cause, self.errors)

    def test_untidy_headers_and_any_spelling_of_a_stem_give_the_same_image(self) -> None:
        (self.folder / "kspace.hdr").write_bytes(b"\xef\xbb\xbf# DIMENSIONS\r\n\r\n3\t2\t1\t3\t1 \r\n")
        (self.folder / "sens.hdr").write_text(
            "# Dimensions\n3 2 1 3 1 1\n# Command\necalib -m 1 k sens\n# Files\n"
            " >sens <k\n# Creator\nBART v0.9.00"
        )
        (self.folder / "séance 1").symlink_to(".")
        for ending in ("", ".", ".cfl", ".hdr"):
            self.make_outputs_earlier()
            words = [
                f"séance 1/{word}{ending}" if word in ("kspace", "sens", "image") else word
                for word in USUAL.split()
            ]
            self.assertEqual(self.run_tool(words).returncode, 0, self.errors)
            for name in OUTPUTS:
                self.assertEqual((self.folder / name).read_bytes(), self.new[name], name)

    def test_another_kind_of_file_is_named(self) -> None:
        (self.folder / "maps.npy").write_bytes(b"\x93NUMPY")
        self.assert_refused(
            USUAL.replace("--sens sens", "--sens maps.npy"),
            "maps.npy: expected the stem of a .cfl and a .hdr file, found a NumPy .npy file",
        )
        (self.folder / "sens.cfl").write_text("version https://git-lfs.github.com/spec/v1\n")
        self.assert_refused(USUAL, "sens.cfl: expected complex numbers, found a Git LFS pointer")
        (self.folder / "sens.hdr").write_text("# Dimensions\n3,2,1,3\n")
        self.assert_refused(USUAL, 'sens.hdr: line 2: expected a dimension, found "3,2,1,3"')

    def test_a_header_that_claims_too_much_is_refused_under_a_memory_cap(self) -> None:
        self.condition = memory_cap
        alone = USUAL.replace("--sens sens", "")
        (self.folder / "kspace.hdr").write_text("# Dimensions\n512 512 512 8\n")
        self.assert_refused(USUAL, "kspace.cfl: holds 144 bytes, but the dimensions (512, 512, 512, 8)")
        os.truncate(self.folder / "kspace.cfl", 8 << 30)
        self.assert_refused(alone, "kspace.cfl: not enough memory for dimensions (512, 512, 512, 8)")
        (self.folder / "kspace.hdr").write_text("# Dimensions\n512 512 512 32\n")
        os.truncate(self.folder / "kspace.cfl", 32 << 30)
        self.assert_refused(alone, "are over the limit of 17179869184 bytes")

    def test_a_disk_that_fills_at_any_output_leaves_every_earlier_one(self) -> None:
        earlier = self.make_outputs_earlier()
        for name in ("image.cfl", "image.png", "costs.csv"):  # Each is longer than all before it.
            self.condition = disk_full_at(len(self.new[name]) - 1)
            self.assert_refused(USUAL, f"{name}: cannot write: File too large")
            self.assertEqual(contents_of(self.folder), earlier)

    def test_an_interrupt_leaves_every_earlier_output_or_every_new_one(self) -> None:
        for event, number in (
            (fcntl.DN_MODIFY, signal.SIGINT),
            (fcntl.DN_MODIFY, signal.SIGKILL),
            (fcntl.DN_RENAME, signal.SIGINT),
            (fcntl.DN_RENAME, signal.SIGTERM),
        ):
            with self.subTest(event=event, signal=number):
                earlier = self.make_outputs_earlier()
                self.condition = signal_at(event, number)
                self.assertEqual(self.run_tool(USUAL).returncode, -number)
                self.assertEqual(contents_of(self.folder), earlier if event == fcntl.DN_MODIFY else self.new)
