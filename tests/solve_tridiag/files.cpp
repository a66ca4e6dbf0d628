// The forms of file that reach the tool and leave it, handled without the library's readers and writers.
#include <algorithm>
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstddef>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <string>
#include <utility>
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

TEST_CASE("b and the guess may be text or Matrix Market, whatever their names") {
  const auto [text, shape] = GENERATE(table<std::string, std::vector<std::size_t>>({
      {"2\n4\n6\n13\n", {4}},
      {"b\r\n2\r\n4\r\n6\r\n13", {4}},
      {"2,4,6,13\n", {4}},
      {"%%MatrixMarket vector array float general\n4\n2\n4\n6\n13\n", {4}},
      {"%%MatrixMarket vector coordinate real general\n4 4\n4 13\n1 2\n2 4\n3 6\n", {4}},
      {"%%MatrixMarket matrix array real general\n4 1\n2\n4\n6\n13\n", {4, 1}},
  }));
  workspace files;
  files.save<float>(scalar_system(4, -1, {0, 0, 0, 0}));
  files.folder.put("b.npy", text);
  REQUIRE(files.run().status == 0);
  CHECK(files.solution() == std::vector<double>{1, 2, 3, 4});
  CHECK(files.solution_shape() == shape);
  CHECK(files.solution_type() == "float64");
  files.folder.put("guess.npy", text);
  REQUIRE(files.run({"--guess", files.guess, "--tol", "0", "--max-iters", "0"}).status == 0);
  CHECK(files.solution() == std::vector<double>{2, 4, 6, 13});
}

TEST_CASE("a table of text has a line for each knot, or for each system of a batch") {
  const std::size_t batch = GENERATE(1, 2);
  const systems given = random_systems(batch, 3, 2);
  const std::size_t columns = batch == 1 ? 2 : 6;
  std::ostringstream text;
  text.precision(17);
  for (std::size_t i = 0; i < given.b.size(); ++i)
    text << given.b[i] << ((i + 1) % columns == 0 ? '\n' : ' ');
  workspace files;
  files.save<double>(given);
  files.folder.put("b.npy", text.str());
  REQUIRE(files.run().status == 0);
  CHECK(files.solution_shape() == std::vector{given.b.size() / columns, columns});
  CHECK(given.error(files.solution()) < 1e-6);
}

TEST_CASE("a Matrix Market table has a row for each knot, and lists its columns in turn") {
  const systems given = random_systems(1, 3, 2);
  std::ostringstream text;
  text.precision(17);
  text << "%%MatrixMarket matrix array real general\n3 2\n";
  for (const std::size_t i : {0U, 2U, 4U, 1U, 3U, 5U}) text << given.b[i] << '\n';
  workspace files;
  files.save<double>(given);
  files.folder.put("b.npy", text.str());
  REQUIRE(files.run().status == 0);
  CHECK(given.error(files.solution()) < 1e-6);
}

TEST_CASE("text that is not the vectors of S is refused with the cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"1,5\n2,5\n3,5\n4,5\n", "Keep one column"},
      {"1,5;2,5\n3,5;4,5\n", "line 1: expected a number with a decimal point"},
      {"0\n1\n2\n3\n4\n", "If its first number is a heading"},
      {"1\n2+1j\n3\n4\n", "expected real numbers"},
  }));
  workspace files;
  files.save<double>(random_systems(1, 2, 2));
  files.folder.put("b.npy", text);
  CHECK_THAT(files.refusal(), ContainsSubstring(files.b + ": ") && ContainsSubstring(cause));
}

TEST_CASE("x is a column of exact values where its name says text or Matrix Market, and reads back") {
  const std::string name = GENERATE("x.csv", "x.TXT", "x.mtx");
  workspace files;
  const systems given = random_systems(2, 3, 2);
  GENERATE(true, false) ? files.save<float>(given) : files.save<double>(given);
  REQUIRE(files.run().status == 0);
  const std::vector<double> expected = files.solution();

  const std::string npy = std::exchange(files.x, files.folder / name);
  REQUIRE(files.run().status == 0);
  const std::string header = name == "x.mtx" ? "%%MatrixMarket matrix array real general\n12 1\n" : "";
  const std::string written = contents_of(files.x);
  REQUIRE(written.starts_with(header));
  std::istringstream column(written.substr(header.size()));
  CHECK(std::ranges::count(column.str(), '\n') == 12);
  CHECK(std::vector<double>(std::istream_iterator<double>(column), {}) == expected);

  const std::string text = std::exchange(files.x, npy);
  REQUIRE(files.run({"--guess", text, "--tol", "0", "--max-iters", "0"}).status != 2);
  CHECK(files.solution() == expected);
}

TEST_CASE("an x that is named for another format is refused before S is opened") {
  workspace files;
  files.x = files.folder / GENERATE("x.npz", "x.Mat", "x.h5", "x.json", "x.npy.gz");
  CHECK_THAT(files.refusal(), ContainsSubstring("end its name in .npy, .mtx, .csv or .txt"));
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
