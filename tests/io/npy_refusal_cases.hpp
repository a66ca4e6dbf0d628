// Files that the reader must refuse, each with its cause.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <complex>
#include <cstdint>
#include <limits>
#include <random>
#include <string>

#include <residua/io.hpp>

#include "io/conditions.hpp"
#include "io/npy_bytes.hpp"

namespace npy_refusal_cases {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using residua::io::file_error;
using residua::io::read_npy;

TEST_CASE("another kind of file is named, with its path") {
  const auto [bytes, found] = GENERATE(table<std::string, std::string>({
      {"", "an empty file"},
      {"PK\x03\x04 archive", ".npz"},
      {"\x1f\x8b\x08", "gzip"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"},
      {"%%MatrixMarket matrix coordinate real general\n", "Matrix Market"},
      {"MATLAB 5.0 MAT-file", "MATLAB"},
      {"1.0,2.0\r\n3.0,4.0\r\n", "text that begins \"1.0,2.0\""},
      {"\x01\x02\x1b[2J", "binary data"},
  }));
  scratch_folder folder;
  const auto path = folder.put("é b.npy", bytes);
  CHECK_THROWS_AS(read_npy<float>(path), file_error);
  CHECK_THROWS_WITH(read_npy<float>(path), StartsWith(path.string() + ": ") && ContainsSubstring(found));
}

TEST_CASE("an absent file and a directory are named") {
  const scratch_folder folder;
  CHECK_THROWS_WITH(read_npy<float>(folder / "absent.npy"),
                    ContainsSubstring("absent.npy: cannot open: No such file"));
  CHECK_THROWS_WITH(read_npy<float>(folder.path()),
                    StartsWith(folder.path().string()) && ContainsSubstring("directory"));
}

TEST_CASE("a header that is damaged or describes no numbers is refused") {
  const auto [header, cause] = GENERATE(table<std::string, std::string>({
      {dictionary("|O", "(1,)"), "Python objects"},
      {dictionary("<U1", "(1,)"), "strings"},
      {dictionary("<M8[ns]", "(1,)"), "dtype \"<M8[ns]\""},
      {dictionary("<f16", "(1,)"), "dtype \"<f16\""},
      {dictionary("<i3", "(1,)"), "dtype \"<i3\""},
      {dictionary("", "(1,)"), "dtype \"\""},
      {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,)}", "structured"},
      {dictionary("<f4", "(-1,)"), "expected an extent"},
      {dictionary("<f4", "(18446744073709551617,)"), "expected an extent"},
      {dictionary("<f4", "(1.5,)"), "expected \")\""},
      {dictionary("<f4", "(1,)") + "x", "expected the end"},
      {"{'descr': '<f4', 'shape': (1,)}", "lacks"},
      {"{'descr': '<f4', 'descr': '<i4', 'fortran_order': False, 'shape': (1,)}", "repeated key \"descr\""},
      {"{'descr': '<f4', 'fortran_order': 0, 'shape': (1,)}", "True or False"},
      {"{'descr", "expected a string"},
  }));
  CHECK_THROWS_WITH(read_bytes<float>(npy_bytes(header, "1234")), ContainsSubstring(cause));
}

TEST_CASE("an unknown format version is refused") {
  CHECK_THROWS_WITH(read_bytes<float>(npy_bytes(dictionary("<f4", "()"), "1234", 4)),
                    ContainsSubstring("format 4.0"));
}

TEST_CASE("a file or pipe that is cut anywhere, or runs on, is refused") {
  const std::string whole = npy_bytes(dictionary("<f4", "(3,)"), bytes_of<float>({1, 2, 3}));
  for (std::size_t length = 1; length < whole.size(); ++length) {
    CHECK_THROWS_WITH(read_bytes<float>(whole.substr(0, length)), ContainsSubstring("truncated"));
    CHECK_THROWS_WITH(read_npy<float>(filled_pipe(whole.substr(0, length)).path()),
                      ContainsSubstring("truncated"));
  }
  CHECK_THROWS_WITH(read_bytes<float>(whole + whole), ContainsSubstring("several arrays"));
  CHECK_THROWS_WITH(read_npy<float>(filled_pipe(whole + "\n").path()), ContainsSubstring("more follow"));
}

// Any of these would abort under AddressSanitizer if its size were allocated.
TEST_CASE("a header's claims are checked before memory is spent on them") {
  const std::string petabytes = npy_bytes(dictionary("<f8", "(1000000000000000,)"), "12345678");
  CHECK_THROWS_WITH(read_bytes<float>(petabytes),
                    ContainsSubstring("8000000000000000 bytes, but only 8 follow"));
  CHECK_THROWS_WITH(read_npy<float>(filled_pipe(petabytes).path()), ContainsSubstring("over the limit"));
  CHECK_THROWS_WITH(read_npy<float>(filled_pipe(petabytes).path(), SIZE_MAX), ContainsSubstring("truncated"));
  for (const char* wrapping_shape : {"(4294967296, 4294967296)", "(2305843009213693952,)"}) {
    CHECK_THROWS_WITH(read_bytes<float>(npy_bytes(dictionary("<f8", wrapping_shape), "")),
                      ContainsSubstring("too large"));
  }
  CHECK_THROWS_WITH(read_bytes<float>("\x93NUMPY" + std::string{2, 0} + "\xff\xff\xff\xff{"),
                    ContainsSubstring("header of 4294967295 bytes"));
}

TEST_CASE("the caller's limit counts the bytes in memory") {
  scratch_folder folder;
  const auto path = folder.put("a.npy", npy_bytes(dictionary("|u1", "(3,)"), "123"));
  CHECK(read_npy<double>(path, 24).values.size() == 3);
  CHECK_THROWS_WITH(read_npy<double>(path, 23), ContainsSubstring("over the limit of 23 bytes"));
}

TEST_CASE("a value that does not fit is refused by its index") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS_WITH((read_stored<float, double>("<f8", {1, 1e60})),
                    ContainsSubstring("element (1,) holds 1e+60, which does not fit in float32"));
  CHECK_THROWS_WITH((read_stored<std::int32_t, std::int64_t>("<i8", {3'000'000'000})),
                    ContainsSubstring("3000000000"));
  CHECK_THROWS_WITH((read_stored<std::uint64_t, std::int8_t>("|i1", {-1})), ContainsSubstring("holds -1"));
  CHECK_THROWS_WITH((read_stored<std::complex<float>, double>("<c16", {0, -1e60})),
                    ContainsSubstring("-1e+60"));
  for (const double value : {0.5, nan, 0x1p63, -0x1p64, std::numeric_limits<double>::infinity()}) {
    CHECK_THROWS_WITH((read_stored<std::int64_t, double>("<f8", {value})),
                      ContainsSubstring("does not fit in int64"));
  }
  const std::string by_columns = npy_bytes(dictionary("|i1", "(2, 3)", true), "\1\xff\1\1\1\1");
  CHECK_THROWS_WITH(read_bytes<unsigned>(by_columns), ContainsSubstring("element (1, 0)"));
}

TEST_CASE("complex data is never read as real") {
  CHECK_THROWS_WITH((read_stored<double, float>("<c8", {1, 0})), ContainsSubstring("found complex64"));
}

TEST_CASE("a file with random damage gives a consistent array or a file_error") {
  const std::string whole =
      npy_bytes(dictionary("<i2", "(2, 3)", true), bytes_of<std::int16_t>({1, 2, 3, 4, 5, 6}));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  int refused = 0;
  constexpr int trials = 5000;
  for (int trial = 0; trial < trials; ++trial) {
    std::string damaged = whole;
    damaged[random() % whole.size()] =
        trial % 2 == 0 ? static_cast<char>(random()) : whole[random() % whole.size()];
    try {
      const auto array = read_npy<float>(filled_pipe(damaged).path());
      std::size_t count = 1;
      for (const std::size_t extent : array.shape) count *= extent;
      REQUIRE(array.values.size() == count);
    } catch (const file_error&) {
      ++refused;
    }
  }
  CHECK(refused > trials / 2);
  CHECK(refused < trials);
}

}  // namespace npy_refusal_cases
