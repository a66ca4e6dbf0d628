"""Bad usage and bad input, which are found before any reconstruction."""

from math import inf, nan, pi

from conditions import contents_of
from dense import with_outer
from scans import Array, Scan, ones
from workbench import Workbench

RADIAL = Scan((16, 4, 1)).files | {"weights": ones(1, 32, 4)}
CARTESIAN = {"kspace": ones(6, 5, 1, 2), "sens": ones(6, 5, 1, 2)}
OFF_RESONANT = RADIAL | {"fieldmap": ones(16, 4), "times": Array((1, 32), [i * 5e-4 for i in range(32)])}


def repeated(array: Array, frames: int) -> Array:
    return Array(with_outer(array.dimensions, {10: frames}), array.values * frames)


class Refusals(Workbench):
    device = None

    def assert_refused(self, words: str, *causes: str) -> None:
        """Exit status 2, the causes on standard error, and every file as it was."""
        for earlier in ("image.cfl", "image.hdr", "image.png"):
            (self.folder / earlier).write_text("earlier")
        before = contents_of(self.folder)
        done = self.run_tool(words, CUDA_VISIBLE_DEVICES="-1")
        with self.subTest(words=words, causes=causes):
            self.assertEqual((done.returncode, done.stdout, contents_of(self.folder)), (2, b"", before), done)
            for cause in causes:
                self.assertIn(cause, self.errors)

    def refuse(self, files: dict[str, Array], *causes: str) -> None:
        self.assert_refused(f"{self.save(files)} -o image --png image.png", *causes)

    def test_mismatched_dimensions_name_both_files(self) -> None:
        radial, cartesian = "kspace.cfl (1, 32, 4, 3)", "kspace.cfl (6, 5, 1, 2)"
        self.refuse(RADIAL | {"sens": ones(16, 4, 1, 2)}, radial, "sens.cfl (16, 4, 1, 2)", "coils")
        self.refuse(RADIAL | {"traj": ones(3, 4, 32)}, radial, "traj.cfl (3, 4, 32)", "readout")
        self.refuse(RADIAL | {"weights": ones(1, 32, 2)}, radial, "weights.cfl (1, 32, 2)", "of length 1")
        self.refuse(RADIAL | {"weights": ones(32)}, radial, "weights.cfl (32, 1, 1)", "axis 0")
        self.refuse({name: RADIAL[name] for name in CARTESIAN}, radial, "sens.cfl (16, 4, 1, 3)", "--traj")
        self.refuse(CARTESIAN | {"sens": ones(5, 6, 1, 2)}, cartesian, "sens.cfl (5, 6, 1, 2)")
        self.refuse(CARTESIAN | {"weights": ones(5, 6)}, cartesian, "weights.cfl (5, 6, 1)")

    def test_an_outer_axis_must_be_that_of_k_space_or_one(self) -> None:
        for frames in (1, 3):
            files = OFF_RESONANT | {"kspace": repeated(RADIAL["kspace"], frames)}
            for name in files.keys() - {"kspace"}:
                self.refuse(
                    files | {name: repeated(files[name], 2)}, "kspace.cfl (", f"{name}.cfl (", "axis 10"
                )

    def test_a_bad_value_of_a_late_frame_is_located(self) -> None:
        files = {name: repeated(array, 3) for name, array in OFF_RESONANT.items()}
        for name, value, cause in (
            ("kspace", nan, "element (0, 31, 3, 2, 0, 0, 0, 0, 0, 0, 2) is NaN"),
            ("sens", inf, "element (15, 3, 0, 2, 0, 0, 0, 0, 0, 0, 2) is Inf"),
            ("fieldmap", 1j, "element (15, 3, 0, 0, 0, 0, 0, 0, 0, 0, 2) has the imaginary part 1"),
            (
                "weights",
                -1,
                "counting from element (0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2), the weight of sample 127",
            ),
        ):
            spoilt = files[name].with_value(len(files[name].values) - 1, value)
            self.refuse(files | {name: spoilt}, f"{name}.cfl: {cause}")

    def test_field_maps_and_times(self) -> None:
        milliseconds = OFF_RESONANT["times"].times(1000)
        self.refuse(OFF_RESONANT | {"times": milliseconds}, "times.cfl: ", "milliseconds")
        self.refuse(OFF_RESONANT | {"times": ones(1, 31)}, "times.cfl (1, 31, 1)", "axis 1")
        self.refuse(
            OFF_RESONANT | {"fieldmap": ones(16, 5)}, "fieldmap.cfl (16, 5, 1)", "axis 1", "16 x 4 x 1"
        )

    def test_too_many_cycles_name_the_field_map_and_the_image(self) -> None:
        field_map, times = OFF_RESONANT["fieldmap"], OFF_RESONANT["times"]
        self.refuse(
            OFF_RESONANT | {"fieldmap": field_map.with_value(0, 9000)}, "fieldmap.cfl: the field map spans"
        )
        frames = OFF_RESONANT | {"kspace": repeated(RADIAL["kspace"], 3)}
        late_field = {"fieldmap": repeated(field_map, 3).with_value(191, 9000)}
        late_times = {
            "fieldmap": field_map.with_value(0, 900),
            "times": repeated(times, 3).with_value(95, 0.2),
        }
        for late in late_field, late_times:
            self.refuse(frames | late, "fieldmap.cfl: image 2 (2 on axis 10): ", "the limit is 128")

    def test_a_size_must_be_that_of_the_maps_and_of_cartesian_k_space(self) -> None:
        self.assert_refused(f"{self.save(RADIAL)} --size 16:4:2 -o image", "sens.cfl (16, 4, 1, 3)", "axis 2")
        inputs = self.save({"kspace": CARTESIAN["kspace"]})
        self.assert_refused(f"{inputs} --size 5:6 -o image", "kspace.cfl (6, 5, 1, 2)", "axis 0", "--size")

    def test_radial_k_space_without_its_trajectory_is_not_taken_for_cartesian(self) -> None:
        self.refuse({"kspace": RADIAL["kspace"]}, "kspace.cfl: ", "give --traj", "--size 1:32:4")

    def test_maps_cannot_be_estimated_without_a_centre(self) -> None:
        causes = "fully sampled to 4 cycles", "gap at 1;", "--sens"
        every_other_line = Array((12, 12, 1, 2), [1 - offset // 12 % 2 for offset in range(288)])
        self.refuse({"kspace": every_other_line}, "kspace.cfl: coil maps need", *causes)
        slices = Array(with_outer((12, 12, 1, 2), {13: 2}), [1] * 288 + every_other_line.values)
        self.refuse({"kspace": slices}, "kspace.cfl: image 1 (1 on axis 13)", *causes)

    def test_arrays_of_the_wrong_form(self) -> None:
        self.refuse(RADIAL | {"traj": ones(2, 32, 4)}, "traj.cfl: ", "(3, readout, shots), not (2, 32, 4)")
        self.refuse(RADIAL | {"kspace": ones(32, 4, 1, 3)}, "kspace.cfl: ", "(1, readout, shots, coils)")
        self.refuse(RADIAL | {"kspace": ones(1, 32, 4, 3, 2)}, "kspace.cfl: has 2 sets of maps along axis 4")
        self.refuse(RADIAL | {"weights": ones(1, 32, 4, 3)}, "weights.cfl: has 3 coils")
        self.refuse(CARTESIAN | {"sens": ones(6, 0, 1, 2)}, "sens.cfl: is empty")

    def test_sizes_do_not_wrap_at_32_bits(self) -> None:
        wrapped = Array((6 + 2**32, 5, 1, 2), CARTESIAN["sens"].values)
        self.refuse(CARTESIAN | {"sens": wrapped}, "sens.cfl: holds 480 bytes", str(480 + 80 * 2**32))

    def test_trajectories_in_other_units(self) -> None:
        for factor, cause in ((1 / 16, "cycles per pixel"), (pi / 8, "radians"), (2, "out of range")):
            self.refuse(RADIAL | {"traj": RADIAL["traj"].times(factor)}, "traj.cfl: ", cause)

    def test_bad_values_are_located(self) -> None:
        for name, offset, value, cause in (
            ("kspace", 161, nan, "element (0, 1, 1, 1) is NaN"),
            ("kspace", 0, complex(0, inf), "element (0, 0, 0, 0) is Inf"),
            ("sens", 17, -inf, "element (1, 1, 0, 0) is -Inf"),
            ("sens", 64, nan, "element (0, 0, 0, 1) is NaN"),
            ("traj", 4, nan, "element (1, 1, 0) is NaN"),
            ("traj", 4, 1 + 2j, "element (1, 1, 0) has the imaginary part 2"),
            ("traj", 5, 1, "the trajectory is out of range: kz is 1 at sample 1"),
            ("weights", 33, 1e-9j, "element (0, 1, 1) has the imaginary part 1e-09"),
            ("weights", 33, -1, "the weight of sample 33 is negative"),
        ):
            self.refuse(RADIAL | {name: RADIAL[name].with_value(offset, value)}, f"{name}.cfl: {cause}")

    def test_outputs_that_collide_or_cannot_be_written(self) -> None:
        inputs = self.save(OFF_RESONANT)
        (self.folder / "link").symlink_to("traj.cfl")
        (self.folder / "header").symlink_to("sens.hdr")
        (self.folder / "own").symlink_to("image.hdr")
        (self.folder / "link.npy").symlink_to("kspace.cfl")
        for outputs, cause in (
            *((f"-o ./{name}.hdr", f"would replace the input {name}.cfl") for name in OFF_RESONANT),
            ("-o image --png link", "would replace the input traj.cfl"),
            ("-o image --costs header", "would replace the input sens.hdr"),
            ("-o image --png own", "are the same file"),
            ("-o link.npy", "would replace the input kspace.cfl"),
            ("-o image --png new --costs new", "are the same file"),
            ("-o image --costs - --json", "standard output"),
            ("-o image --png absent/image.png", "absent/image.png"),
            ("-o absent/image --png image.png", "absent/image.cfl"),
        ):
            self.assert_refused(f"{inputs} {outputs}", cause)

    def test_a_name_that_says_another_format(self) -> None:
        inputs = self.save(RADIAL)
        for ending in (".csv", ".txt", ".npz", ".mat", ".MAT", ".mtx", ".nii", ".nii.gz", ".dcm", ".h5"):
            self.assert_refused(f"{inputs} -o x{ending}", f"cannot write x{ending} as", "in .npy, or in .cfl")
        self.assert_refused(f"{inputs} -o image.png", "use --png")
        for name in ("x.jpg", "x.npy", "x.svg", "image.hdr"):
            self.assert_refused(f"{inputs} -o image --png {name}", f"cannot write {name} as", "in .png")
        for name in ("x.json", "x.npy", "x.tsv", "x.csv.gz", "image.png"):
            self.assert_refused(f"{inputs} -o image --costs {name}", f"cannot write {name} as", "in .csv")

    def test_bad_usage(self) -> None:
        for words, cause in (
            ("--kspace k --traj t -o image", "give --sens, or --size"),
            ("--kspace k --size 4:0 -o image", "--size: expected a whole number"),
            ("--kspace k --size 4x4 -o image", "--size: expected a whole number"),
            ("--kspace k --size 4:4:4:4 -o image", "--size"),
            ("--kspace k --fieldmap f -o image", "requires --times"),
            ("--kspace k --times t -o image", "requires --fieldmap"),
            ("--field-accuracy 0.1", "requires --fieldmap"),
            (
                "--kspace k --fieldmap f --times t -o image --field-accuracy 1e-7",
                "--field-accuracy must be from 2e-06",
            ),
            ("--beta 1 --relative-beta 1", "excludes"),
            ("--penalty tikhonov", "needs --beta or --relative-beta"),
            ("--penalty tikhonov --beta 1 --potential hyper --delta 1", "excludes --penalty tikhonov"),
            ("--batch 0", "--batch"),
            ("--kspace k --sens s", "requires --output"),
            ("--sens s", "requires --kspace"),
            ("--traj t", "requires --kspace"),
            ("--weights w", "requires --kspace"),
            ("--kspace absent --sens s -o image", "absent.hdr"),
            ("-o -", "standard stream"),
            ("-o /dev/stdout", "standard stream"),
            ("--beta -1", "--beta"),
            ("--beta nan", "--beta"),
            ("--potential hyper --beta 1", "--delta"),
            ("--potential hyper --delta 1", "--beta"),
            ("--potential hyper --beta 1 --delta 0", "--delta: expected a positive number"),
            ("--delta 1", "needs --potential hyper"),
            ("--precond jacobi", "--precond"),
            ("--device gpu", "no GPU is usable"),
        ):
            self.assert_refused(words, cause)
