"""What find_package(residua) defines for each request, in a project that has no CUDA compiler."""

import unittest

from outside import CMAKE, HAS_CUFFT, HAS_FFTW, HAS_MPI, HERE, Outside

WITHOUT_TOOLKIT = "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON"


class Components(Outside):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = self.install_and_move("headers")

    def command(self, request: str, *options: str) -> list[str]:
        where = ["-S", str(HERE / "finder"), "-B", "build", f"-DCMAKE_PREFIX_PATH={self.prefix}"]
        return [CMAKE, *where, f"-DREQUEST={request.replace(' ', ';')}", *options]

    def targets(self, request: str, *options: str) -> dict[str, str]:
        """Each with what it links."""
        self.output(*self.command(request, *options))
        lines = (self.folder / "build" / "targets.txt").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines)

    def refusal(self, request: str, *options: str) -> str:
        done = self.attempt(*self.command(request, *options))
        self.assertNotEqual(done.returncode, 0, done.stdout)
        return " ".join(done.stdout.split())

    def test_block_needs_no_toolkit_and_links_nothing(self) -> None:
        self.assertEqual(self.targets("REQUIRED COMPONENTS block", WITHOUT_TOOLKIT), {"block": ""})

    def test_residua_leaves_out_mri_and_fftw(self) -> None:
        self.assertEqual(set(self.targets("REQUIRED COMPONENTS residua")), {"block", "residua"})

    @unittest.skipUnless(HAS_CUFFT and HAS_FFTW, "needs cuFFT and FFTW")
    def test_the_consumer_decides_on_fftw(self) -> None:
        request = "REQUIRED COMPONENTS mri"
        self.assertEqual(set(self.targets(request)), {"block", "residua", "mri", "fftw"})
        self.assertEqual(set(self.targets(request, "-DRESIDUA_WITH_FFTW=OFF")), {"block", "residua", "mri"})

    @unittest.skipUnless(HAS_MPI, "needs MPI")
    def test_mpi_is_found_on_request_and_links(self) -> None:
        self.assertIn("MPI::MPI_CXX", self.targets("REQUIRED COMPONENTS mpi")["mpi"])
        self.output(CMAKE, "--build", "build")

    def test_only_mpi_needs_mpi(self) -> None:
        without = "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"
        self.assertIn("The component mpi is missing", self.refusal("REQUIRED COMPONENTS mpi", without))
        self.assertNotIn("mpi", self.targets("REQUIRED", without))

    def test_an_unknown_component_is_refused_unless_optional(self) -> None:
        self.assertIn("The component sparse is missing", self.refusal("REQUIRED COMPONENTS sparse"))
        self.assertIn("block", self.targets("REQUIRED COMPONENTS block OPTIONAL_COMPONENTS sparse"))

    def test_a_later_version_is_refused(self) -> None:
        self.assertIn("compatible with requested version", self.refusal("0.3 REQUIRED"))
