"""The tool's files, flags and refusals, which are the same on every device."""

import itertools
import math
import re
from xml.etree import ElementTree

from systems import Array, chain, format_matrix, parse_npy
from workspace import Workspace

SVG = "{http://www.w3.org/2000/svg}"
USUAL = "A.mtx -o x.npy --history history.svg --json"
B = [2, 4, 6, 13]  # chain(4) times (1, 2, 3, 4).
NEEDS = "but A needs one vector of length 4"


class CommandLine(Workspace):
    def setUp(self) -> None:
        super().setUp()
        self.environment["CUDA_VISIBLE_DEVICES"] = "-1"
        self.save(chain(4))

    def test_defaults_use_the_cpu_and_say_so(self) -> None:
        done = self.run_tool("A.mtx -o x.npy")
        self.assertEqual(done.returncode, 0)
        self.assertIn("using the CPU", self.errors)
        self.assertRegex(
            done.stdout.decode(), r"(?s)rows 4, entries 10, double.*lowering +host.*status +converged"
        )
        self.assert_solution([1, 1, 1, 1])
        self.assertEqual((self.run_tool("A.mtx -o x.npy --lowering host").returncode, self.errors), (0, ""))

    def test_b_is_told_by_content_and_gives_x_its_shape(self) -> None:
        for content, shape, dtype in (
            (Array([*B], (4,), "<i8").npy(), (4,), "<f8"),
            (Array([*B], (4, 1), "<f4").npy(), (4, 1), "<f8"),
            (b"%%MatrixMarket matrix array real general\n4 1\n2\n4\n6\n13\n", (4, 1), "<f8"),
            (b"%%MatrixMarket matrix array complex general\n1 4\n2 0\n4 0\n6 0\n13 0\n", (1, 4), "<c16"),
            (b"%%MatrixMarket vector array real general\n4\n2\n4\n6\n13\n", (4,), "<f8"),
            (b"2\n4\n6\n13\n", (4,), "<f8"),
            (b"2,4,6,13\n", (4,), "<f8"),
        ):
            for name in ("b.npy", "b.mtx", "-"):
                with self.subTest(content=content, name=name):
                    (self.folder / name).write_bytes(content if name != "-" else b"")
                    self.assertEqual(self.run_tool(f"A.mtx -o x.npy --rhs {name}", content).returncode, 0)
                    self.assertEqual((self.x().shape, self.x().dtype), (shape, dtype))
                    self.assert_solution([1, 2, 3, 4])

    def test_an_output_named_mtx_is_matrix_market(self) -> None:
        self.save({(0, 0): 2, (1, 1): 4}, Array([1, 1], (2,)))
        for name in ("x.mtx", "X.MTX"):
            self.assertEqual(self.run_tool(f"A.mtx --rhs b.npy -o {name}").returncode, 0)
            banner, size, *values = (self.folder / name).read_text().splitlines()
            self.assertEqual((banner, size), ("%%MatrixMarket matrix array real general", "2 1"))
            self.assertEqual([float(value) for value in values], [0.5, 0.25])

    def test_an_output_named_csv_or_txt_is_a_column_of_exact_values(self) -> None:
        for b, precision in itertools.product(
            (Array([0.1, -1e-20], (1, 2)), Array([0.1 - 3j, 1e-20j], (2,), "<c16")), ("float", "double")
        ):
            self.save({(0, 0): 3, (1, 1): 7}, b)
            self.solve(f"--rhs b.npy --precision {precision}")
            for name in ("x.csv", "x.txt", "X.CSV", "x.npy.Txt"):
                with self.subTest(b=b, precision=precision, name=name):
                    done = self.run_tool(f"A.mtx --rhs b.npy --precision {precision} -o {name}")
                    self.assertIn(f"{name}, one value a line", done.stdout.decode())
                    lines = (self.folder / name).read_text().splitlines()
                    self.assertEqual([*map(complex if "c" in b.dtype else float, lines)], self.x().values)

    def test_every_output_reads_back_as_b(self) -> None:
        for b, name in itertools.product(
            (Array([0.1, -1 / 3], (2,)), Array([0.1 - 1e-30j, -1j / 3], (2,), "<c16")),
            ("y.npy", "y.mtx", "y.csv", "y.txt"),
        ):
            with self.subTest(b=b, name=name):
                self.save(chain(2), b)
                self.solve("--rhs b.npy")
                (self.folder / "x.npy").rename(self.folder / "first.npy")
                self.solve("--rhs first.npy")
                expected = self.x().values
                self.assertEqual(self.run_tool(f"A.mtx --rhs b.npy -o {name}").returncode, 0)
                self.solve(f"--rhs {name}")
                self.assertEqual(self.x().values, expected)

    def test_an_output_named_for_another_format_is_refused_before_any_reading(self) -> None:
        for name in ("x.npz", "x.MAT", "x.h5", "x.json", "x.mtx.gz", "x.7z", "x.dat", "x.svg", "tmp.npz"):
            with self.subTest(name):
                self.assert_refused(f"absent.mtx -o {name}", "end its name in .npy, .mtx, .csv or .txt")

    def test_an_output_whose_name_says_no_format_is_a_npy(self) -> None:
        (self.folder / "runs.csv").mkdir()
        for name in ("x", "x.0.5", "x.1e-8", "x.out", "x.npy.tmp", "tmp.k3Jd9sLq0Z", "runs.csv/x", "X.NPY"):
            with self.subTest(name):
                self.assertEqual(self.run_tool(f"A.mtx -o {name}").returncode, 0)
                self.assertEqual(parse_npy((self.folder / name).read_bytes()).shape, (4,))

    def test_an_output_on_standard_output_moves_the_summary(self) -> None:
        done = self.run_tool("- -o -", format_matrix({(0, 0): 2}).encode())
        self.assertEqual(parse_npy(done.stdout).values, [1])
        self.assertIn("converged", self.errors)
        done = self.run_tool("A.mtx -o x.npy --history -")
        self.assertEqual(ElementTree.fromstring(done.stdout).tag, f"{SVG}svg")

    def test_a_default_b_of_zero_is_pointed_out(self) -> None:
        self.save(chain(2, 1, -1))
        self.solve()
        self.assertIn("A times ones is zero", self.errors)
        self.assert_solution([0, 0])

    def test_a_file_saved_with_six_digits_is_symmetric(self) -> None:
        self.save(chain(2, 1.1, 1) | {(0, 1): 1.00001})
        self.solve()

    def test_a_bad_matrix_is_refused(self) -> None:
        banner = "%%MatrixMarket matrix coordinate real general\n"
        for text, flags, cause in (
            (format_matrix(chain(3) | {(1, 2): 2}), "", "entry (2, 3) is 2 but its mirror (3, 2) is -1"),
            (banner + "2 2 3\n1 1 4\n2 1 -1\n2 2 4\n", "", "its banner must say symmetric"),
            (format_matrix(chain(2, 2, 1j) | {(1, 0): 1j}), "", "(2, 1) is 0+1i, so A is not Hermitian"),
            (format_matrix({(0, 0): 2 + 1j}), "", "entry (1, 1) is 2+1i but lies on the diagonal"),
            (banner + "2 2 1\n1 1 4\n", "", "row 2 (counted from 1) is empty"),
            (format_matrix(chain(2) | {(1, 1): 0}), "", "(2, 2) is 0, which the preconditioner cannot"),
            (format_matrix({(0, 0): 1e-60}), "--precision float", "is 1e-60, which the preconditioner"),
            (format_matrix({(0, 0): 1e60}), "--precision float", "(1, 1) is 1e+60, which does not fit"),
            (banner + "3 4 1\n1 1 1\n", "", "A must be square, not 3 x 4"),
        ):
            with self.subTest(cause):
                (self.folder / "A.mtx").write_text(text)
                self.assert_refused(f"{USUAL} {flags}", cause)

    def test_a_bad_b_is_refused_under_its_own_name(self) -> None:
        for content, cause in (
            (Array([1, 2, 3], (3,)).npy(), "b has shape (3,), but A needs one vector of length 4"),
            (Array([*B], (2, 2)).npy(), "b has shape (2, 2)"),
            (Array([*B], (4,)).npy()[:-1], "truncated"),
            (format_matrix(chain(5)).encode(), "b has shape (5, 5)"),
            (Array([1, 1e60, 1, 1], (4,)).npy(), "element 2 (counted from 1) is 1e+60"),
            (b"\x1f\x8b\x08", "expected an array of numbers, found gzip"),
            (b"2,5\n4\n6\n13\n", "line 2: a row of length 1 follows rows of length 2"),
            (b"2,5\n4,0\n6,0\n13,0\n", "b has shape (4, 2), but each line may be one number with a decimal"),
            (b"i,b\n0,2\n1,4\n2,6\n3,13\n", "b has shape (4, 2), but its first column counts the rows"),
            (b"i,b\n1,2.5\n2,4\n3,6\n4,13\n", "b has shape (4, 2), but its first column counts the rows"),
            (b"0\n2\n4\n6\n13\n", f"b has shape (5,), {NEEDS}. If its first number is a heading"),
            (b"two\n4\n6\n13\n", f"b has shape (3,), {NEEDS}. Its first line was taken as a heading"),
            (b"2 4\n6 13\n", "b has shape (2, 2)"),
        ):
            with self.subTest(cause):
                (self.folder / "b").write_bytes(content)
                self.assert_refused(f"{USUAL} --precision float --rhs b", f"b: {cause}")
                self.assert_refused(f"{USUAL} --precision float --rhs -", f"/dev/stdin: {cause}", content)

    def test_bad_usage_is_refused(self) -> None:
        for words, cause in (
            ("A.mtx", "--output is required"),
            ("absent.mtx -o x.npy", "absent.mtx: cannot open"),
            (f"{USUAL} --rhs absent.npy", "absent.npy: cannot open"),
            (f"{USUAL} --precond stair", "--precond"),
            (f"{USUAL} --lowering fast", "graph_loop"),
            ("A.mtx -o --json", "expected a file name, found --json"),
            ("A.mtx -o x.npy --history plot.png", "cannot write plot.png as .png; end its name in .svg"),
            ("A.mtx -o x.npy --history history.csv", "end its name in .svg"),
            (f"{USUAL} --tol -1", "--tol"),
            (f"{USUAL} --device gpu", "no GPU is usable"),
            (f"{USUAL} --lowering gated", "--lowering gated runs on a GPU, but no GPU is usable"),
            (f"{USUAL} --lowering persistent --device cpu", "but --device asks for cpu"),
            (f"{USUAL} --lowering host --device gpu", "runs on the CPU, but --device asks for gpu"),
            ("A.mtx -o ./A.mtx", "would replace the input"),
            ("A.mtx -o new.npy --rhs history.svg --history history.svg", "would replace the input"),
            ("A.mtx -o new --history ./new", "are the same file"),
            ("A.mtx -o x.npy --history - --json", "--json and --history"),
            ("A.mtx -o x.npy --history absent/history.svg", "absent/history.svg: cannot write"),
            ("A.mtx -o x.npy --history /dev/full", "/dev/full: cannot write"),
            ("A.mtx -o /dev/full --history history.svg", "/dev/full: cannot write"),
        ):
            with self.subTest(words):
                self.assert_refused(words, cause)

    def curves(self) -> dict[str, list[tuple[float, float]]]:
        """The plot's lines that have a class. Also checks that every line lies on the page."""
        page = ElementTree.parse(self.folder / "history.svg").getroot()
        curves = {}
        for line in page.iter(f"{SVG}polyline"):
            points = [(float(x), float(y)) for x, y in re.findall(r"(\S+),(\S+)", line.attrib["points"])]
            for x, y in points:
                self.assertTrue(0 <= x <= int(page.attrib["width"]) and 0 <= y <= int(page.attrib["height"]))
            if role := line.get("class"):
                curves[role] = points
        return curves

    def test_the_history_falls_to_the_tolerance_on_a_log_scale(self) -> None:
        self.save(chain(100))
        report = self.solve("--tol 1e-8 --history history.svg")
        heights = [y for _, y in self.curves()["residual"]]
        tolerance = self.curves()["tolerance"][0][1]
        self.assertEqual(len(heights), report["iterations"] + 1)
        self.assertTrue(heights[-2] < tolerance < heights[-1])
        decades = 8 * (heights[-1] - heights[0]) / (tolerance - heights[0])
        self.assertAlmostEqual(decades, -math.log10(report["residual"]), delta=0.01)

    def test_any_history_is_drawn(self) -> None:
        self.save(chain(4000, 2))
        self.solve("--tol 0 --max-iters 1900 --history history.svg", "iteration_limit", 0)
        self.assertEqual(list(self.curves()), ["residual"])
        self.assertTrue(500 < len(self.curves()["residual"]) < 1500)
        for value, status, points in ((2, "converged", 2), (math.nan, "non_finite", 0)):
            self.save({(0, 0): value})
            self.solve("--history history.svg", status)
            self.assertEqual(len(self.curves()["residual"]), points)

    def test_a_name_in_the_plot_stays_text(self) -> None:
        name = "<b>&é\x01\udcff.mtx"  # The last escape is a byte that is not UTF-8.
        (self.folder / "A.mtx").rename(self.folder / name)
        self.assertEqual(self.run_tool([name, "-o", "x.npy", "--history", "history.svg"]).returncode, 0)
        texts = [text.text for text in ElementTree.parse(self.folder / "history.svg").iter(f"{SVG}text")]
        self.assertIn("<b>&é??.mtx, preconditioner jacobi", texts)
