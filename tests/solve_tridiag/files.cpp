// The forms of .npy file that reach the tool, put together without the library's writer.
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "io/npy_bytes.hpp"
#include "solve_tridiag/workspace.hpp"

TEST_CASE("every format, axis order and byte order of S and b gives the same x") {
  // Two knots of two states, D = 8 I and R = [[1, 2], [0, 1]]. R is unsymmetric, so a transposition shows.
  const std::vector<float> by_rows{0, 0, 8, 0, 1, 2, 0, 0, 0, 8, 0, 1, 1, 0, 8, 0, 0, 0, 2, 1, 0, 8, 0, 0};
  const std::vector<float> by_columns{0, 1, 0, 2, 0, 0, 0, 1, 8, 8, 0, 0, 0, 0, 8, 8, 1, 0, 0, 0, 2, 0, 1, 0};
  const std::vector<float> b_by_rows{19, 20, 25, 36};
  const std::vector<float> b_by_columns{19, 25, 20, 36};
  const char version = GENERATE('\1', '\2', '\3');
  const bool fortran_order = GENERATE(false, true);
  const std::string descr = GENERATE("<f4", ">f4");
  const auto file_of = [&](const std::string& shape, const std::vector<float>& values) {
    return npy_bytes(dictionary(descr, shape, fortran_order) + std::string(300, ' '),
                     bytes_of(values, descr == ">f4" ? std::endian::big : std::endian::little), version);
  };
  workspace files;
  files.folder.put("S.npy", file_of("(2, 2, 6)", fortran_order ? by_columns : by_rows));
  files.folder.put("b.npy", file_of("(2, 2)", fortran_order ? b_by_columns : b_by_rows));
  REQUIRE(files.run().status == 0);
  CHECK(files.solution() == std::vector<double>{1, 2, 3, 4});
}

TEST_CASE("a scalar is the b of a system with one unknown") {
  workspace files;
  files.save<double>(scalar_system(4, 0, {1}));
  files.folder.put("b.npy", npy_bytes(dictionary("<f8", "()"), bytes_of<double>({12})));
  REQUIRE(files.run().status == 0);
  CHECK(files.solution_shape().empty());
  CHECK(files.solution() == std::vector<double>{3});
}

TEST_CASE("an S that holds no numbers, or not all of them, is named for what it is") {
  const auto [bytes, cause] = GENERATE(table<std::string, std::string>({
      {npy_bytes(dictionary("|O", "(1, 1, 3)"), "\x80\x04"), "Python objects"},
      {npy_bytes(dictionary("<f4", "(1, 1, 3)"), "12345678"), "truncated"},
      {"PK\x03\x04", ".npz"},
      {"\x1f\x8b\x08", "gzip"},
      {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
      {"", "an empty file"},
  }));
  workspace files;
  files.folder.put("S.npy", bytes);
  CHECK_THAT(files.refusal(), ContainsSubstring(files.S + ": ") && ContainsSubstring(cause));
}

TEST_CASE("a header that claims too much is refused under a memory cap") {
  workspace files;
  const auto refusal_by = [&](const std::string& script) {
    const outcome ended =
        run_command({"sh", "-c", "ulimit -d 1048576 && " + script + " b.npy -o /dev/null --device cpu",
                     SOLVE_TRIDIAG, files.S});
    CHECK(ended.status == 2);
    return ended.err;
  };
  const std::string from_a_file = R"("$0" "$1")";
  const std::string from_a_pipe = R"(cat "$1" | "$0" -)";

  const std::string claim = npy_bytes(dictionary("<f4", "(100, 1000000, 1, 3)"), "");
  files.folder.put("S.npy", claim + "1234");
  CHECK_THAT(refusal_by(from_a_file), ContainsSubstring("takes 1200000000 bytes, but only 4 follow"));
  CHECK_THAT(refusal_by(from_a_pipe), ContainsSubstring("takes 1200000000 bytes, but only 4 follow"));
  std::filesystem::resize_file(files.S, claim.size() + 1'200'000'000);
  CHECK_THAT(refusal_by(from_a_file),
             ContainsSubstring("S.npy: not enough memory for shape (100, 1000000, 1, 3)"));
  files.folder.put("S.npy", npy_bytes(dictionary("<f4", "(1000, 1000000, 1, 3)"), "1234"));
  CHECK_THAT(refusal_by(from_a_pipe), ContainsSubstring("over the limit of 17179869184 bytes"));
}
