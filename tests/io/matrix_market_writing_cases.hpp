// What the Matrix Market writers produce, and that the reader gets it back.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <residua/io.hpp>

#include "io/conditions.hpp"
#include "io/matrix_market_text.hpp"
#include "io/raw_bytes.hpp"

namespace matrix_market_writing_cases {

using Catch::Matchers::ContainsSubstring;
using std::vector;
namespace io = residua::io;

// Any bits but those of a NaN, whose payload text does not keep.
template <class T>
vector<T> random_numbers(std::size_t count, std::mt19937& random) {
  vector<T> values = random_bits<T>(count, random);
  for (T& value : values) {
    if (value != value) value = -T{};  // NOLINT(misc-redundant-expression): true of either part's NaN.
  }
  return values;
}

template <class T, class Index>
void check_round_trips() {
  const scratch_folder folder;
  std::mt19937 random(sizeof(T));  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (int trial = 0; trial < 20; ++trial) {
    // The first file is longer than the chunks in which files are read.
    const std::size_t rows = trial == 0 ? 300 : random() % 9, columns = trial == 0 ? 100 : random() % 9;
    vector<Index> offsets{0}, indices;
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column) {
        if (random() % 3 == 0) indices.push_back(static_cast<Index>(column));
      }
      offsets.push_back(static_cast<Index>(indices.size()));
    }
    const vector<T> values = random_numbers<T>(indices.size(), random);

    io::write_matrix_market(folder / "A.mtx",
                            residua::csr_view<T, Index>{rows, columns, offsets, indices, values});
    io::write_matrix_market_vector(folder / "b.mtx", values);
    const auto matrix = io::read_matrix_market<T, Index>(folder / "A.mtx");
    CAPTURE(trial);
    CHECK((matrix.rows() == rows && matrix.columns() == columns));
    CHECK((matrix.offsets().to_vector() == offsets && matrix.indices().to_vector() == indices));
    CHECK((bytes_of(matrix.values().to_vector()) == bytes_of(values)));
    CHECK((bytes_of(io::read_matrix_market_vector<T>(folder / "b.mtx")) == bytes_of(values)));
  }
}

TEST_CASE("random matrices and vectors come back bit for bit") {
  check_round_trips<double, std::int32_t>();
  check_round_trips<float, std::int64_t>();
  check_round_trips<std::complex<float>, std::int32_t>();
  check_round_trips<residua::complex<double>, std::int64_t>();
}

TEST_CASE("Matrix Market text has the shortest exact digits, whatever the locale") {
  const german_numbers locale;
  const scratch_folder folder;
  const std::string text = banner() + "2621 401 2\n1 401 0.1\n2621 1 0.3333333333333333\n";
  const auto matrix = read_text(text);
  CHECK(matrix.values().to_vector() == vector{0.1, 1.0 / 3});
  io::write_matrix_market(folder / "A.mtx", matrix);
  CHECK(contents_of(folder / "A.mtx") == text);

  io::write_matrix_market_vector(folder / "b.mtx", vector<std::complex<float>>{{0.1F, -0.0F}, {1234.5, 2}});
  CHECK(contents_of(folder / "b.mtx") ==
        banner("array complex general") + "2 1\n0.10000000149011612 -0\n1234.5 2\n");
}

TEST_CASE("arrays that make no matrix, and a full disk, leave the earlier matrix") {
  scratch_folder folder;
  const auto path = folder.put("A.mtx", "earlier");
  const auto check_refused = [&](const vector<int>& offsets, const vector<int>& indices, const char* cause) {
    const vector<double> values{1, 2};
    CHECK_THROWS_WITH(
        io::write_matrix_market(path, residua::csr_view<double>{2, 2, offsets, indices, values}),
        ContainsSubstring(cause));
  };
  check_refused({0, 2}, {0, 1}, "an offset more than rows");
  check_refused({0, 1, 2}, {0}, "an index for each value");
  check_refused({1, 1, 2}, {0, 1}, "must ascend");
  check_refused({0, 3, 2}, {0, 1}, "must ascend");
  check_refused({0, 1, 3}, {0, 1}, "must ascend");
  check_refused({0, 1, 2}, {0, 2}, "column index 2");
  check_refused({0, 1, 2}, {-1, 0}, "column index -1");

  const auto fill_the_disk = [&] {
    const small_disk disk;
    io::write_matrix_market_vector(path, vector<double>(100));
  };
  CHECK_THROWS_WITH(fill_the_disk(), ContainsSubstring("A.mtx: cannot write"));
  CHECK(contents_of(path) == "earlier");
  CHECK(folder.names() == std::set<std::string>{"A.mtx"});
}

}  // namespace matrix_market_writing_cases
