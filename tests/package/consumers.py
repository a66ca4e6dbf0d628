"""The programs of consumer/ build, and solve their systems, from each form of the library.

Compiling is slow, so the forms share the programs out between them.
"""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

from outside import CHECKOUT, CMAKE, HAS_CUFFT, HAS_FFTW, HERE, UNOPTIMISED_PTX, Outside

# Warnings, optimisation and options of g++, also where nvcc forwards them. CMake adds the one exception.
NOT_TO_INHERIT = re.compile(r"(^|[=,])-(W|O|f(?!orward-unknown)|DNDEBUG|-?use_fast_math)")


def files_under(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


class Consumer(Outside):
    def setUp(self) -> None:
        super().setUp()
        self.sources = Path(shutil.copytree(HERE / "consumer", self.folder / "consumer"))
        self.build = self.folder / "build"

    def configure(self, *options: str, own_flags: tuple[str, ...] = ()) -> None:
        """Also checks that the build compiles nothing of residua's, and gains no flag from it."""
        only_own = ["-DCMAKE_BUILD_TYPE=", "-DCMAKE_CXX_FLAGS=", f"-DCMAKE_CUDA_FLAGS={' '.join(own_flags)}"]
        listed = "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
        self.output(CMAKE, "-S", self.sources, "-B", self.build, listed, *only_own, *options)
        for entry in json.loads((self.build / "compile_commands.json").read_text()):
            self.assertEqual(Path(entry["file"]).parent, self.sources)
            flags = [flag for flag in shlex.split(entry["command"])[1:] if flag not in own_flags]
            self.assertEqual([flag for flag in flags if NOT_TO_INHERIT.search(flag)], [])
            if Path(entry["file"]).stem == "in_kernel":
                self.assertNotIn("-std=c++20", flags)

    def assert_solves(self, program: Path) -> None:
        done = self.attempt(program)
        if program.name == "in_kernel" and not self.has_gpu():
            self.assertIn("needs a working GPU", done.stdout)
            return
        self.assertEqual(done.returncode, 0, done.stdout)
        status, *x = done.stdout.split()
        self.assertEqual(status, "converged")
        self.assert_solution([float(value) for value in x])

    def has_gpu(self) -> bool:
        return shutil.which("nvidia-smi") is not None and self.attempt("nvidia-smi", "-L").returncode == 0

    def build_and_solve(self, *programs: str) -> None:
        self.output(CMAKE, "--build", self.build, "--parallel", "1", "--target", *programs)
        for program in programs:
            self.assert_solves(self.build / program)


class Installed(Consumer):
    def test_a_moved_prefix_serves(self) -> None:
        prefix = self.install_and_move("headers")
        package_files = list(prefix.rglob("*.cmake"))
        self.assertTrue(package_files)
        for file in package_files:
            self.assertNotRegex(file.read_text(), r'[" ;]/[a-z]+/', f"{file} records an absolute path")

        self.configure(f"-DCMAKE_PREFIX_PATH={prefix}")
        self.build_and_solve("in_kernel", "mri" if HAS_CUFFT and HAS_FFTW else "sparse")


class Archive(Consumer):
    def test_the_unpacked_archive_serves(self) -> None:
        packing = self.folder / "packing"
        parts_off = [f"-DRESIDUA_BUILD_{part}=OFF" for part in ("TESTS", "BENCHMARKS", "EXAMPLES")]
        self.output(CMAKE, "-S", CHECKOUT, "-B", packing, *parts_off)
        self.output(os.environ["CPACK_COMMAND"], "--config", packing / "CPackConfig.cmake")
        shutil.rmtree(packing)

        name = f"residua-{os.environ['RESIDUA_VERSION']}"
        self.output(CMAKE, "-E", "tar", "xf", f"{name}.tar.gz")
        prefix = self.folder / name
        self.assertEqual(files_under(prefix / "include"), files_under(CHECKOUT / "include"))
        others = {file for file in files_under(prefix) if not file.startswith(("include/", "share/cmake/"))}
        self.assertEqual(others, {"share/doc/residua/LICENSE"})

        self.configure(f"-DCMAKE_PREFIX_PATH={prefix}")
        self.build_and_solve("sparse")


class Fetched(Consumer):
    def make_repository(self) -> Path:
        """Of the files as they are now, which need not be committed, nor even in a repository."""
        repository = self.folder / "repository"
        for part in ("bench", "cmake", "examples", "include", "tests"):
            shutil.copytree(CHECKOUT / part, repository / part)
        for part in ("CMakeLists.txt", "LICENSE"):
            shutil.copy(CHECKOUT / part, repository)
        git = ("git", "-C", str(repository), "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        self.output(*git, "init", "--initial-branch=main")
        self.output(*git, "add", "--all")
        self.output(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=residua")
        return repository

    def test_a_git_url_serves_a_strict_project(self) -> None:
        if shutil.which("git") is None:
            self.skipTest("needs git")
        # Unlike an installed package's, these headers are not system ones, so their warnings show.
        strict = ("-Xcompiler=-Wall,-Wextra,-Werror", "-Werror=all-warnings", "--use_fast_math")
        self.configure(
            f"-DRESIDUA_URL={self.make_repository().as_uri()}",
            "-DCMAKE_CUDA_SEPARABLE_COMPILATION=ON",
            own_flags=strict,
        )
        self.build_and_solve("in_kernel", "batched")

        self.assertEqual([path.name for path in self.build.glob("_deps/*-src")], ["residua-src"])
        for unwanted in ("deps", "CTestTestfile.cmake", "CPackConfig.cmake"):
            self.assertEqual(list(self.build.rglob(unwanted)), [])
        self.output(CMAKE, "--install", self.build, "--prefix", self.folder / "prefix")
        self.assertEqual(files_under(self.folder / "prefix"), set())


class BareNvcc(Consumer):
    def compile_and_solve(self, program: str, *flags: str) -> None:
        """In two steps and with a list of includes, so that a compiler cache can serve the first."""
        launcher = os.environ["CMAKE_CUDA_COMPILER_LAUNCHER"].split()
        nvcc = (os.environ["CUDACXX"], "-I", "include", *flags)
        self.output(*launcher, *nvcc, "-MD", "-MF", "includes", "-c", f"consumer/{program}.cu", "-o", "own.o")
        self.output(*nvcc, "own.o", "-o", program)
        self.assert_solves(self.folder / program)

    def test_an_include_path_is_enough(self) -> None:
        shutil.copytree(CHECKOUT / "include", self.folder / "include")
        is_oldest = re.search(r"release 12\.[45],", self.output(os.environ["CUDACXX"], "--version"))
        for_oldest = ["-DLIBCUDACXX_ENABLE_EXPERIMENTAL_MEMORY_RESOURCE"] if is_oldest else []
        target = ["-arch=compute_75", UNOPTIMISED_PTX] if UNOPTIMISED_PTX else ["-arch=sm_75"]
        self.compile_and_solve("in_kernel", "-arch=sm_75")
        self.compile_and_solve("batched", *target, "-std=c++20", *for_oldest)
