"""Which folders are read, and how the others are refused."""

import math
import shutil
import struct

from conditions import memory_cap
from desk import Desk
from plants import flat, free_problem, full, limited_problem, member_of, npy, place_of, shape_of, stack
from systems import npy_header, parse_npy


class Reading(Desk):
    def type_of_output(self) -> str:
        return parse_npy((self.folder / "out/x.npy").read_bytes()).dtype

    def test_each_file_has_the_batch_axis_or_not_even_where_all_sizes_are_equal(self) -> None:
        shared = limited_problem(0, N=3, n=3, m=3, rows=3)
        shared |= {f"{kind}_{weight}": full(2, 4, 3) for kind in "xg" for weight in ("l1", "l2")}
        others = [shared | limited_problem(seed, N=3, n=3, m=3, rows=3) for seed in (1, 2)]
        for name in ("A", "Q", "q", "r", "x0", "u_min", "C", "D"):
            with self.subTest(name):
                members = [shared | {name: other[name]} for other in (shared, *others)]
                self.save(shared | {name: stack(members)[name]})
                self.solve()
                for index, member in enumerate(members):
                    self.assert_optimal(member, member_of(self.solution(), index))

    def test_a_batch_axis_of_one_is_shared_and_stays_in_the_outputs(self) -> None:
        p = free_problem()
        self.save(p)
        self.solve()
        self.assertEqual(shape_of(self.solution()["K"]), (5, 2, 3))
        self.save(p | {"A": [p["A"]]})
        self.solve()
        self.assertEqual(shape_of(self.solution()["K"]), (1, 5, 2, 3))
        self.save(p | {"A": [p["A"]], "x0": [[0, 0, 0], p["x0"]]})
        self.assertIn(b"shared      A, B, Q, R, c, M, q, r\n", self.run_tool("in -o out --device cpu").stdout)
        self.assert_optimal(p, member_of(self.solution(), 1))

    def test_an_empty_batch(self) -> None:
        self.save(limited_problem())
        self.put("in/x0.npy", npy_header("<f8", (0, 3)))
        self.assertEqual(self.solve()["members"], [])
        self.assertEqual(parse_npy((self.folder / "out/K.npy").read_bytes()).shape, (0, 5, 2, 3))

    def test_absent_terms_are_zero_and_the_summary_says_so(self) -> None:
        p = free_problem()
        zeros = {name: full(0, *shape_of(p[name])) for name in ("c", "M", "q", "r")}
        self.save({name: array for name, array in p.items() if name not in zeros})
        self.assertIn(b"zero        c, M, q, r\n", self.run_tool("in -o out --device cpu").stdout)
        self.assert_optimal(p | zeros, self.solution())

    def test_a_missing_file_or_folder(self) -> None:
        self.assert_refused("in: cannot read it as a folder")
        for name in ("A", "B", "Q", "R", "x0"):
            self.save({key: array for key, array in free_problem().items() if key != name})
            self.assert_refused(f"in/{name}.npy: it is missing")
        self.assert_refused("in/A.npy: cannot read it as a folder", "in/A.npy -o out")

    def test_wrong_shapes(self) -> None:
        for name, shape, cause in (
            ("A", (3, 3), "but must be (N, n, n) or (batch, N, n, n); repeat what holds at every knot"),
            ("A", (5, 3, 4), "in/A.npy sets n to 3"),
            ("B", (5, 2, 3), "in/A.npy sets n to 3"),
            ("Q", (5, 3, 3), "in/A.npy sets N + 1 to 6"),
            ("q", (6, 3, 1), "in/A.npy sets N + 1 to 6"),
            ("x0", (3, 1), "in/A.npy sets n to 3"),
            ("x0", (1, 2, 3), "but must be (n) or (batch, n)"),
            ("r", (3, 5, 2), "in/R.npy sets the batch to 2"),
            ("u_max", (2,), "but must be (N, m) or (batch, N, m)"),
            ("x_min", (5, 3), "in/A.npy sets N + 1 to 6"),
            ("C", (7, 4, 3), "in/A.npy sets N to 5"),
            ("D", (6, 4, 2), "in/A.npy sets N to 5"),
            ("g_max", (5, 4), "in/limits/C.npy sets the knots of the rows to 6"),
            ("g_l1", (6, 3), "in/limits/C.npy sets rows to 4"),
        ):
            with self.subTest(name=name, shape=shape):
                p = limited_problem()
                self.save(p | {"R": [p["R"]] * 2, name: full(0, *shape)})
                self.assert_refused(f"in/{place_of(name)}: {name} has shape {shape}")
                self.assertIn(cause, self.errors)

    def test_sizes_beyond_the_limits(self) -> None:
        self.condition = memory_cap
        self.save(free_problem())
        self.put("in/A.npy", npy(full(0, 1, 129, 129)))
        self.assert_refused("n may be from 1 to 128")
        self.put("in/A.npy", npy_header("<f8", (0, 3, 3)))
        self.assert_refused("at least one step")
        self.save(free_problem(N=1, n=1, m=1))
        self.put("in/x0.npy", npy_header("|u1", (2**31 - 1, 1)))
        with (self.folder / "in/x0.npy").open("ab") as sparse:
            sparse.truncate(sparse.tell() + 2**31 - 1)
        self.assertEqual(self.run_tool("in -o out").returncode, 2)
        self.assertIn("x has room for 1073741824; solve it in parts", self.errors)

    def test_asymmetry_is_refused_from_where_the_solver_would_fail_it(self) -> None:
        for name in "QR":
            members = [free_problem(seed) for seed in range(3)]
            matrix = members[2][name][4]
            scale = math.sqrt(matrix[0][0] * matrix[1][1])
            matrix[0][1] = matrix[1][0] + 0.99e-3 * scale
            self.save(stack(members))
            self.solve()
            matrix[0][1] = matrix[1][0] + 1.01e-3 * scale
            self.save(stack(members))
            self.assert_refused(
                f"in/{name}.npy: member 2, knot 4, entry (0, 1) is {matrix[0][1]}, but its mirror"
            )

    def test_limits_and_weights_that_make_no_sense(self) -> None:
        for name, value, cause in (
            ("u_min", 9, "above its upper limit of"),
            ("x_min", 9, "(in/limits/x_max.npy: knot 4, entry 1)"),
            ("g_min", 9, "above its upper limit of"),
            ("x_min", math.inf, "which nothing meets"),
            ("u_max", -math.inf, "which nothing meets"),
            ("x_l2", -0.5, "may not be negative"),
            ("g_l1", -math.inf, "may not be negative"),
        ):
            with self.subTest(name=name, value=value):
                p, wrong = (limited_problem() | {"x_l2": full(1, 6, 3), "g_l1": full(1, 6, 4)} for _ in "12")
                wrong[name][4][1] = value
                self.save(p | {name: [p[name], wrong[name]]})
                self.assert_refused(f"in/limits/{name}.npy: member 1, knot 4, entry 1 is {value}, ")
                self.assertIn(cause, self.errors)
                self.solve("--no-limits")

    def test_the_state_limits_of_knot_0_are_ignored(self) -> None:
        p = limited_problem() | {"x_l1": full(1, 6, 3)}
        p["x_min"][0], p["x_max"][0], p["x_l1"][0] = [9, math.nan, math.inf], [-9, 0, 0], [-1, math.nan, 0]
        self.save(p)
        self.solve()
        self.assert_optimal(p, self.solution())

    def test_no_limit_is_overlooked(self) -> None:
        for name, new_name, cause in (
            ("limits/u_max.npy", "limits/umax.npy", "the limits are .npy files named u_min, u_max,"),
            ("limits/u_max.npy", "limits/u_l1.npy", "the limits are .npy files named"),
            ("limits/u_max.npy", "limits/U_MAX.NPY", "save it as u_max.npy"),
            ("limits/u_max.npy", "limits/u_max.csv", "save it as u_max.npy"),
            ("limits/u_max.npy", "limits/u_max.npy.gz", "save it as u_max.npy"),
            ("limits/u_max.npy", "u_max.npy", "it belongs in the folder in/limits"),
            ("limits", "Limits", "a folder named limits"),
        ):
            with self.subTest(new_name):
                self.save(limited_problem())
                (self.folder / "in" / name).rename(self.folder / "in" / new_name)
                self.assert_refused(f"in/{new_name}: ")
                self.assertIn(cause, self.errors)
                self.solve("--no-limits")
        self.save(free_problem())
        (self.folder / "in/limits").symlink_to("gone")
        self.assert_refused("in/limits: cannot read it as a folder")

    def test_files_that_need_another(self) -> None:
        p = limited_problem() | {"x_l2": full(1, 6, 3), "g_l1": full(1, 6, 4)}
        for name, cause in (
            ("C", "no g_min.npy or g_max.npy"),
            ("D", "no g_min.npy or g_max.npy"),
            ("g_max", "no C.npy or D.npy"),
            ("x_l2", "no x_min.npy or x_max.npy"),
            ("g_l1", "no g_min.npy or g_max.npy"),
        ):
            self.save(free_problem() | {name: p[name]})
            self.assert_refused(f"in/limits/{name}.npy: there is {cause}")

    def test_other_files(self) -> None:
        self.save(limited_problem())
        for name in (
            "._A.npy",
            "notes.txt",
            "limits/._C.npy",
            "limits/README.md",
            "limits/C.npy:Zone.Identifier",
        ):
            self.put(f"in/{name}", b"other")
        self.solve()
        self.assertEqual(self.errors, "")
        (self.folder / "in/M.npy").rename(self.folder / "in/S.npy")
        self.solve()
        self.assertIn("Ignoring in/S.npy", self.errors)
        (self.folder / "in/S.npy").rename(self.folder / "in/m.npy")
        self.assert_refused("in/m.npy: it would be ignored; name it M.npy")

    def test_the_linear_terms_have_names_for_a_file_system_that_ignores_case(self) -> None:
        for name in "qr":
            p = free_problem()
            self.save(p)
            first, second = self.folder / f"in/{name}.npy", self.folder / f"in/{name}_vec.npy"
            shutil.copy(first, second)
            self.assert_refused(f"both give {name}")
            first.unlink()
            first.symlink_to(f"{name.upper()}.npy")  # Both names now lead to one file, as they would there.
            self.solve()
            self.assert_optimal(p, self.solution())
            second.unlink()
            self.assert_refused(f"save {name} as {name}_vec.npy")

    def test_one_wide_file_makes_the_solve_double(self) -> None:
        p = limited_problem()
        self.save(p, "<f4")
        self.solve()
        self.assertEqual(self.type_of_output(), "<f4")
        self.solve("--precision double")
        self.assertEqual(self.type_of_output(), "<f8")
        self.put("in/limits/u_max.npy", npy(full(0.1, 5, 2)))
        self.solve()
        self.assertAlmostEqual(
            max(flat(self.solution()["u"])), 0.1, delta=1e-11
        )  # In float it is 1.5e-9 more.
        self.assertEqual(self.errors, "")

    def test_integers_other_byte_orders_and_fortran_order(self) -> None:
        p = free_problem()
        p["x0"] = [1, -2, 3]
        self.save(p)
        self.put("in/x0.npy", npy(p["x0"], "<i8"))
        first_axis_fastest = [p["B"][k][i][j] for j in range(2) for i in range(3) for k in range(5)]
        self.put("in/B.npy", npy_header(">f8", (5, 3, 2), True) + struct.pack(">30d", *first_axis_fastest))
        self.solve()
        self.assert_optimal(p, self.solution())

    def test_float_of_wider_files_says_that_it_rounds(self) -> None:
        p = limited_problem()
        self.save(p)
        self.solve("--precision float")
        self.assertIn("rounds the input", self.errors)
        self.assertEqual(self.type_of_output(), "<f4")
        self.assert_optimal(p, self.solution(), 1e-5)
        p["q"][2][0] = 1e39
        self.save(p)
        self.assert_refused("knot 2, entry 0 is 1e+39, which does not fit", "in -o out --precision float")

    def test_damaged_files(self) -> None:
        self.save(limited_problem())
        self.put("in/limits/D.npy", npy(limited_problem()["D"])[:-1])
        self.assert_refused("in/limits/D.npy: truncated")
        self.put("in/limits/D.npy", npy(limited_problem()["D"], "<c16"))
        self.assert_refused("in/limits/D.npy: expected real numbers")

    def test_bad_flags(self) -> None:
        self.save(free_problem())
        for words, cause in (
            ("in", "--output is required"),
            ("in -o -", "expected a folder's name"),
            ("in -o out --regularisation -1", "expected 0 or a positive number"),
            ("in -o out --segments 17", "from 0 to 16"),
            ("in -o out --segments 7", "from 1 to 6 segments"),
            ("in -o out --plot p.png", "end its name in .svg"),
            ("in -o out --plot p.svg --member 1", "cannot plot member 1 of a batch of 1"),
            ("in -o out --member 0", "requires --plot"),
            ("in -o out --plot - --json", "would both write to standard output"),
        ):
            with self.subTest(words):
                self.assert_refused(cause, words)
