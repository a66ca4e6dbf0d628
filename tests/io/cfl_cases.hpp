// BART's .cfl and .hdr pairs: read, refused and written.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <complex>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <residua/io.hpp>

#include "io/conditions.hpp"
#include "io/raw_bytes.hpp"
#include "io/scratch_folder.hpp"
#include "support/data.hpp"

namespace cfl_cases {

using Catch::Matchers::ContainsSubstring;
using residua::io::read_cfl;
using residua::io::write_cfl;
using std::vector;
using single = std::complex<float>;
using wide = std::complex<double>;

inline std::string two_values() { return bytes_of<float>({1, 2, 3, -4}); }

inline residua::io::cfl_array<single> read_pair(const std::string& header, const std::string& data) {
  scratch_folder folder;
  folder.put("k.hdr", header);
  return read_cfl<single>(folder.put("k.cfl", data));
}

TEST_CASE("an untidy BART header reads like the tidy one") {
  for (const std::string header : {
           "# Dimensions\n1 2 1 1 1 1 1 1 1 1 1 1 1 1 1 1 \n",
           "# Dimensions\n1 2\n# Command\nphantom -x 256 k\n# Files\n >k\n# Creator\nBART v0.8.00\n",
           "# Dimensions\n1 2\n# Data\nk.cfl\n",
           "# Data\r\n./k.cfl \r\n# Dimensions\r\n1 2\r\n# Data\r\n# Files\r\n >other\r\n",
           "# Creator\n7 7\n# Dimensions\n1 2",
           "\xef\xbb\xbf# Dimensions\r\n1 2 1\r\n",
           "\n #DIMENSIONS \n\n\t1\t2\n\n",
       }) {
    CAPTURE(header);
    const auto array = read_pair(header, two_values());
    CHECK(array.dimensions == extents{1, 2});
    CHECK((array.extent(1) == 2 && array.extent(2) == 1));
    CHECK(array.values == vector<single>{{1, 2}, {3, -4}});
  }
}

TEST_CASE("a stem may have the extension of either file, or a dot of its own") {
  const scratch_folder folder;
  for (const char* stem : {"côté 1.5", "côté 1.5.", "côté 1.5.cfl", "côté 1.5.hdr"}) {
    write_cfl(folder / stem, {}, vector<single>{{1, 2}});
    CHECK(folder.names() == std::set<std::string>{"côté 1.5.cfl", "côté 1.5.hdr"});
    CHECK(read_cfl<residua::complex<double>>(folder / stem).values.at(0) == residua::complex<double>(1, 2));
  }
  for (const char* no_name : {"", ".", ".."})
    CHECK_THROWS_WITH(read_cfl<single>(folder / no_name), ContainsSubstring("expected the stem"));
}

TEST_CASE("an extension in capitals names a pair in capitals") {
  scratch_folder folder;
  const auto header = folder.put("K.HDR", "# Dimensions\n2\n");
  const auto data = folder.put("K.CFL", two_values());
  for (const auto& stem : {header, data})
    CHECK(read_cfl<single>(stem).values == vector<single>{{1, 2}, {3, -4}});
}

TEST_CASE("a damaged pair is refused by the name of the file at fault") {
  const auto check_refused = [](const std::string& header, const std::string& cause) {
    CHECK_THROWS_WITH(read_pair(header, two_values()), ContainsSubstring(cause));
  };
  check_refused("", "k.hdr: expected a BART header with a line \"# Dimensions\", found an empty file");
  check_refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
  check_refused("# Dimensions\n", "k.hdr: line 1: truncated");
  check_refused("# Dimensions\n2 -1\n", "k.hdr: line 2: expected a dimension, found \"-1\"");
  check_refused("# Dimensions\n2,1\n", "k.hdr: line 2: expected a dimension");
  check_refused("# Dimensions\n2\n1\n", "k.hdr: line 3: the dimensions must be on one line");
  check_refused("# Dimensions\n2\n# Dimensions\n1 2\n", "k.hdr: line 3: a second");
  for (const std::string other : {"k2.cfl", "elsewhere/k.cfl", "/k.cfl"})
    check_refused("# Dimensions\n2\n# Data\n" + other, "k.hdr: line 4: \"# Data\" names another file");
  check_refused("# Dimensions\n4294967296 4294967296\n", "too large for any file");
  check_refused("# Dimensions\n2305843009213693954\n", "too large for any file");  // Its bytes wrap to 16.
  check_refused("# Dimensions\n1\n", "k.cfl: holds 16 bytes, but the dimensions () of k.hdr take 8");
  check_refused("# Dimensions\n5000000000 1000\n",
                "k.cfl: holds 16 bytes, but the dimensions (5000000000, 1000) of k.hdr take 40000000000000");

  scratch_folder folder;
  CHECK_THROWS_WITH(read_cfl<single>(folder / "k"), ContainsSubstring("k.hdr: cannot open"));
  folder.put("k.hdr", "# Dimensions\n2\n");
  CHECK_THROWS_WITH(read_cfl<single>(folder / "k"), ContainsSubstring("k.cfl: cannot open"));
  folder.put("k.cfl", two_values());
  CHECK(read_cfl<wide>(folder / "k", 32).values.size() == 2);
  CHECK_THROWS_WITH(read_cfl<wide>(folder / "k", 31), ContainsSubstring("over the limit of 31 bytes"));
}

TEST_CASE("another kind of file in the place of a pair, or of its data, is named") {
  const std::string pointer =
      "version https://git-lfs.github.com/spec/v1\noid sha256:" + std::string(64, '0') + "\nsize 128\n";
  REQUIRE(pointer.size() == 16 * sizeof(single));
  CHECK_THROWS_WITH(read_pair("# Dimensions\n4 4\n", pointer),
                    ContainsSubstring("k.cfl: expected complex numbers, found a Git LFS pointer"));
  CHECK_THROWS_WITH(read_pair("# Dimensions\n1\n", "\x1f\x8b\x08"),
                    ContainsSubstring("take 8; it begins like gzip"));
  CHECK(read_pair("# Dimensions\n1\n", "\x1f\x8b\x08 like").values.size() == 1);

  scratch_folder folder;
  const auto other = folder.put("k.mat", "MATLAB 5.0");
  CHECK_THROWS_WITH(read_cfl<single>(other),
                    ContainsSubstring("k.mat: expected the stem of a .cfl and a .hdr file, found a MATLAB"));
  CHECK_THROWS_WITH(read_cfl<single>(folder.put("k.cfl", two_values())),
                    ContainsSubstring("k.hdr: cannot open"));
  write_cfl(other, {1}, vector<single>{7});
  CHECK(read_cfl<single>(other).values == vector<single>{7});
}

TEST_CASE("the data of a pair may come through a pipe, whose length is checked as it ends") {
  const auto read_piped = [](const std::string& data) {
    scratch_folder folder;
    const filled_pipe pipe(data);
    std::filesystem::create_symlink(pipe.path(), folder / "k.cfl");
    return read_cfl<single>(folder.put("k.hdr", "# Dimensions\n2\n")).values;
  };
  CHECK(read_piped(two_values()) == vector<single>{{1, 2}, {3, -4}});
  CHECK_THROWS_WITH(read_piped("short"), ContainsSubstring("holds 5 bytes"));
  CHECK_THROWS_WITH(read_piped(two_values() + "!"), ContainsSubstring("holds more than 16 bytes"));
}

TEST_CASE("an array is written and read in parts, in any order") {
  const scratch_folder folder;
  vector<single> values;
  values.reserve(100);
  for (int i = 0; i < 100; ++i) values.emplace_back(static_cast<float>(i), -1.0F);
  const auto part = [&](std::size_t first) { return vector<single>(&values[first], &values[first] + 20); };
  const extents order{60, 20, 80, 0, 40};  // One part spans the end of the bytes that are read on opening.

  residua::io::output_file data(folder / "x.cfl"), header(folder / "x.hdr");
  residua::io::cfl_writer writer(data, header, {20, 5});
  for (const std::size_t first : order) writer.write(first, part(first));
  CHECK_THROWS_AS(writer.write(81, part(0)), residua::usage_error);
  CHECK_THROWS_WITH(writer.write(41, vector<wide>{1e60}), ContainsSubstring("element (1, 2) holds 1e+60"));
  residua::io::commit_together({&data, &header});
  CHECK((contents_of(folder / "x.cfl") == bytes_of(values)));

  residua::io::cfl_reader reader(folder / "x");
  CHECK(reader.dimensions() == extents{20, 5});
  for (const std::size_t first : order) CHECK((reader.read<single>(first, 20) == part(first)));
  CHECK_THROWS_AS(reader.read<single>(81, 20), residua::usage_error);
  CHECK_THROWS_WITH(reader.read<single>(0, 20, 159),
                    ContainsSubstring("20 values of dimensions (20, 5) are over"));
}

TEST_CASE("the parts of a pipe can be read only in order") {
  scratch_folder folder;
  const filled_pipe pipe(two_values());
  std::filesystem::create_symlink(pipe.path(), folder / "k.cfl");
  residua::io::cfl_reader reader(folder.put("k.hdr", "# Dimensions\n2\n"));
  CHECK(!reader.seekable());
  CHECK(reader.read<single>(0, 1) == vector<single>{{1, 2}});
  CHECK(reader.read<single>(1, 1) == vector<single>{{3, -4}});
  CHECK_THROWS_WITH(reader.read<single>(0, 1), ContainsSubstring("cannot read out of order"));
}

TEST_CASE("a pair is written as BART writes it, whatever the locale") {
  const german_numbers locale;
  const scratch_folder folder;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  write_cfl(folder / "x", {1, 2621}, vector<wide>(2621, {0.1, -std::numeric_limits<double>::infinity()}));
  CHECK(contents_of(folder / "x.hdr") == "# Dimensions\n1 2621 1 1 1 1 1 1 1 1 1 1 1 1 1 1\n");
  CHECK((contents_of(folder / "x.cfl") == bytes_of(vector<single>(2621, {0.1F, -infinity}))));
}

TEST_CASE("a failed write leaves the earlier pair") {
  scratch_folder folder;
  folder.put("x.hdr", "earlier header");
  const auto stem = folder.put("x.cfl", "earlier data");
  CHECK_THROWS_WITH(write_cfl(stem, {2, 2}, vector<wide>{0, {0, -1e60}, 0, 0}),
                    ContainsSubstring("x.cfl: cannot write: element (1, 0) holds -1e+60"));
  CHECK_THROWS_AS(write_cfl(stem, {3}, vector<single>(2)), residua::usage_error);
  const auto fill_the_disk = [&](const extents& dimensions) {
    const small_disk disk;
    write_cfl(stem, dimensions, vector<single>(dimensions.front()));
  };
  CHECK_THROWS_WITH(fill_the_disk({100}), ContainsSubstring("x.cfl: cannot write"));
  CHECK_THROWS_WITH(fill_the_disk(extents(64, 1)), ContainsSubstring("x.hdr: cannot write"));
  CHECK(contents_of(folder / "x.hdr") == "earlier header");
  CHECK(contents_of(folder / "x.cfl") == "earlier data");
  CHECK(folder.names() == std::set<std::string>{"x.cfl", "x.hdr"});
}

TEST_CASE("random pairs come back bit for bit") {
  const scratch_folder folder;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (int trial = 0; trial < 30; ++trial) {
    // The first array is longer than the chunks in which files are read and written.
    extents dimensions =
        trial == 0 ? extents{3, 7001} : extents{random() % 5, random() % 5, 1, 2 + random() % 3};
    std::size_t count = 1;
    for (const std::size_t extent : dimensions) count *= extent;
    const vector<single> values = random_bits<single>(count, random);
    write_cfl(folder / "x", dimensions, values);
    const auto array = read_cfl<single>(folder / "x");
    CHECK(array.dimensions == dimensions);
    CHECK((bytes_of(array.values) == bytes_of(values)));
  }
}

TEST_CASE("a reference image is the same in its .cfl as in its .npy") {
  const auto image = read_cfl<single>(require_data("mri/tiny3d/ref_quad.cfl"));
  CHECK(image.dimensions == extents{7, 10, 5});
  const auto reference = residua::io::read_npy<single>(require_data("mri/tiny3d/ref_quad.npy"));
  CHECK((residua::io::fortran_to_c_order(image.values, image.dimensions) == reference.values));
}

TEST_CASE("fortran_to_c_order transposes, and refuses a shape that the values do not make") {
  const std::vector<int> columns{1, 4, 2, 5, 3, 6};
  CHECK(residua::io::fortran_to_c_order(columns, {2, 3}) == std::vector<int>{1, 2, 3, 4, 5, 6});
  CHECK_THROWS_AS(residua::io::fortran_to_c_order(columns, {4, 3}), residua::usage_error);
}

}  // namespace cfl_cases
