// What the writer produces, and that the reader gets it back.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <complex>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <residua/io.hpp>

#include "io/conditions.hpp"
#include "io/npy_bytes.hpp"
#include "io/raw_bytes.hpp"

namespace npy_writing_cases {

using residua::io::write_npy;

// NumPy pads the header with spaces, so that the data start at a multiple of 64 bytes.
inline std::string as_numpy_saves(std::string header, const std::string& data) {
  header.insert(header.size() - 1, 128 - 10 - header.size(), ' ');
  return npy_bytes(header, data);
}

TEST_CASE("the bytes are those that NumPy saves") {
  const scratch_folder folder;
  const std::vector<double> values{0.1, 1.0 / 3};
  write_npy(folder / "a.npy", {2}, values);
  CHECK(contents_of(folder / "a.npy") == as_numpy_saves(dictionary("<f8", "(2,)"), bytes_of(values)));
  write_npy(folder / "a.npy", {}, std::vector<std::complex<float>>{{1, 2}});
  CHECK(contents_of(folder / "a.npy") == as_numpy_saves(dictionary("<c8", "()"), bytes_of<float>({1, 2})));
}

TEST_CASE("a locale that groups digits does not reach the header") {
  const scratch_folder folder;
  const german_numbers locale;
  write_npy(folder / "a.npy", {2621, 401}, std::vector<std::uint8_t>(2621 * 401));
  const extents shape = residua::io::npy_reader(folder / "a.npy").shape();
  CHECK(contents_of(folder / "a.npy").substr(0, 128) == as_numpy_saves(dictionary("|u1", "(2621, 401)"), ""));
  CHECK(shape == extents{2621, 401});
}

TEST_CASE("values that do not fill the shape are refused, and the earlier file stays") {
  scratch_folder folder;
  const auto path = folder.put("a.npy", "earlier");
  CHECK_THROWS_WITH(write_npy(path, {2, 3}, std::vector<float>(5)),
                    Catch::Matchers::ContainsSubstring("5 values do not make shape (2, 3)"));
  CHECK_THROWS_AS(write_npy(path, {1ULL << 32, 1ULL << 32}, std::vector<float>()), residua::usage_error);
  CHECK_THROWS_AS(write_npy(path, extents(65, 1), std::vector<float>(1)), residua::usage_error);
  CHECK(contents_of(path) == "earlier");
}

TEST_CASE("an array that is written to an output_file appears at its commit") {
  scratch_folder folder;
  residua::io::output_file file(folder.put("a.npy", "earlier"));
  write_npy(file, {1}, std::vector<double>{0.1});
  CHECK(contents_of(file.path()) == "earlier");
  file.commit();
  CHECK(residua::io::read_npy<double>(file.path()).values == std::vector{0.1});
}

TEMPLATE_TEST_CASE("random arrays come back bit for bit", "", float, double, std::complex<float>,
                   std::complex<double>, std::int8_t, std::uint16_t, std::int32_t, std::uint64_t) {
  const scratch_folder folder;
  std::mt19937 random(sizeof(TestType));  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (int trial = 0; trial < 30; ++trial) {
    // The first array is longer than the chunks in which files are read.
    extents shape = trial == 0 ? extents{70'001} : extents(random() % 5);
    std::size_t count = 1;
    for (std::size_t& extent : shape) {
      if (trial != 0) extent = random() % 7;
      count *= extent;
    }
    const std::vector<TestType> values = random_bits<TestType>(count, random);
    write_npy(folder / "a.npy", shape, values);
    residua::io::npy_reader reader(folder / "a.npy");
    CHECK(reader.type() == residua::io::npy_type_of<TestType>);
    const auto array = reader.read<TestType>();
    CHECK(array.shape == shape);
    CHECK((bytes_of(array.values) == bytes_of(values)));
  }
}

}  // namespace npy_writing_cases
