"""The outputs appear whole, cost the user nothing else, and show what was solved."""

import fcntl
import math
import os
import signal
from xml.etree import ElementTree

from conditions import Condition, contents_of, disk_full_at, signal_at
from desk import OUTPUTS, Desk
from plants import flat, free_problem, full, limited_problem, shape_of, stack

SVG = "{http://www.w3.org/2000/svg}"


class Writing(Desk):
    def test_no_multiplier_outlives_its_run_and_other_files_stay(self) -> None:
        self.save(
            limited_problem() | {"x_max": full(-1, 6, 3), "x_min": full(-9, 6, 3), "x_l2": full(1, 6, 3)}
        )
        self.put("out/notes.npy", b"mine")
        self.solve()
        self.assertTrue(all(any(flat(self.solution()[f"{kind}_multipliers"])) for kind in "uxg"))
        self.solve("--no-limits")
        multipliers = [self.solution()[f"{kind}_multipliers"] for kind in "uxg"]
        self.assertEqual(multipliers, [full(0, 5, 2), full(0, 6, 3), full(0, 5, 0)])
        left = contents_of(self.folder / "out")
        self.assertEqual(left.pop("notes.npy"), b"mine")
        self.assertEqual(set(left), {f"{name}.npy" for name in OUTPUTS})

    def test_the_outputs_may_lie_beside_the_inputs_but_never_replace_them(self) -> None:
        p = limited_problem()
        self.save(p)
        inputs = contents_of(self.folder / "in")
        for flags in ("", "--guess in"):
            self.assertEqual(self.run_tool(f"in -o ./in/ --device cpu {flags}").returncode, 0)
            self.assertEqual(self.errors, "")
        self.assertLessEqual(inputs.items(), contents_of(self.folder / "in").items())
        self.assert_optimal(p, self.solution("in"))

        self.assert_refused("may not go among the limits", "in -o in/limits")
        (self.folder / "out").mkdir()
        (self.folder / "out/u.npy").symlink_to("../in/limits/u_max.npy")
        self.assert_refused("would replace the input in/limits/u_max.npy")
        self.save(free_problem())
        self.assert_refused("may not go among the limits", "in -o in/limits")

    def test_the_folder_is_made_with_its_parents_and_may_hold_the_plot(self) -> None:
        self.save(free_problem())
        self.assertEqual(self.run_tool("in -o runs/1/ --plot runs/1/plot.svg --device cpu").returncode, 0)
        self.assertEqual(len(contents_of(self.folder / "runs/1")), len(OUTPUTS) + 1)

    def test_an_output_that_cannot_be_written(self) -> None:
        self.save(free_problem())
        self.assert_refused("there is no directory", "in -o out --plot gone/plot.svg")
        self.assert_refused("in/A.npy: cannot make it a folder", "in -o in/A.npy")
        self.put("out/K.npy/mine", b"mine")
        self.assert_refused("out/K.npy: cannot write: it is a directory")

    def test_a_full_disk_leaves_no_new_folder_and_every_earlier_file(self) -> None:
        self.save(limited_problem())
        words = "in -o out --plot plot.svg --device cpu"
        self.condition = disk_full_at(2000)  # Room for each array, but not for the plot.
        self.assert_refused("plot.svg: cannot write", words)
        self.solve("--no-limits")
        self.assert_refused("plot.svg: cannot write", words)

    def test_an_interrupt_leaves_all_earlier_files_or_all_new_ones(self) -> None:
        def interrupt_in_out(event: int) -> Condition:
            def watch() -> None:
                os.chdir("out")
                signal_at(event, signal.SIGINT)()
                os.chdir("..")

            return watch

        self.save(limited_problem())
        self.solve()
        new = contents_of(self.folder / "out")
        self.solve("--no-limits")
        earlier = contents_of(self.folder / "out")
        for event, expected in ((fcntl.DN_MODIFY, earlier), (fcntl.DN_RENAME, new)):
            self.condition = interrupt_in_out(event)
            self.assertEqual(self.run_tool("in -o out --device cpu").returncode, -signal.SIGINT)
            self.assertEqual(contents_of(self.folder / "out"), expected)

    def heights(self, role: str) -> list[list[float]]:
        """Of the points of each line with that class in plot.svg."""
        lines = ElementTree.parse(self.folder / "plot.svg").iterfind(f"{SVG}polyline[@class='{role}']")
        return [[-float(point.split(",")[1]) for point in line.attrib["points"].split()] for line in lines]

    def test_the_plot_has_each_curve_where_its_limits_are(self) -> None:
        p = free_problem(N=8, n=1, m=1) | {"u_min": full(-1e20, 8, 1), "u_max": full(0.125, 8, 1)}
        self.save(p | {"r": [full(0, 8, 1), p["r"]]})
        self.solve("--plot plot.svg --member 1")
        (drawn_u, drawn_x), (limit,) = self.heights("value"), self.heights("hard")
        self.assertEqual(set(limit), {max(drawn_u)})
        for drawn, name in ((drawn_u[::2], "u"), (drawn_x, "x")):
            values = flat(self.solution()[name][1])
            pixels_a_unit = (max(drawn) - min(drawn)) / (max(values) - min(values))
            for height, value in zip(drawn, values, strict=True):
                self.assertAlmostEqual(height - min(drawn), (value - min(values)) * pixels_a_unit, delta=0.03)

    def test_the_plot_tells_soft_limits_from_hard_and_draws_the_rows(self) -> None:
        p = limited_problem()
        self.save(p | {"g_l2": full(1, 6, 4)})
        self.solve("--plot plot.svg")
        self.assertEqual([len(line) for line in self.heights("value")], [10] * 2 + [6] * (3 + 4))
        self.assertEqual([len(self.heights(role)) for role in ("hard", "soft")], [2 * (2 + 3), 2 * 4])

    def test_the_plot_of_a_failure_in_a_folder_with_an_odd_name(self) -> None:
        p = limited_problem()
        p["C"][1][0][0] = math.nan
        self.save(stack([p]))
        (self.folder / "in").rename(self.folder / "<a & b>")
        done = self.run_tool(["<a & b>", "-o", "out", "--plot", "-", "--device", "cpu"])
        self.assertEqual(done.returncode, 1)
        self.assertEqual(
            ElementTree.fromstring(done.stdout).findtext(f"{SVG}text"), "Member 0, non_finite: <a & b>"
        )
        self.assertNotRegex(done.stdout.decode(), r"\b(nan|inf)\b")
        self.assertEqual(shape_of(self.solution()["x"]), (1, 6, 3))

    def test_a_long_horizon_gives_a_small_plot_with_its_spike(self) -> None:
        N = 5000
        p = {name: full(1, N, 1, 1) for name in "ABR"}
        p |= {"Q": full(1, N + 1, 1, 1), "x0": full(0, 1), "r": full(0, N, 1)}
        p["r"][1234][0] = 1
        self.save(p)
        self.solve("--plot plot.svg")
        drawn_u = self.heights("value")[0]
        self.assertLess(len(drawn_u), 1000)
        self.assertGreater(max(drawn_u) - min(drawn_u), 90)
