// Files that the reader must understand.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cuda/std/complex>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include <residua/io.hpp>

#include "io/conditions.hpp"
#include "io/npy_bytes.hpp"

namespace npy_reading_cases {

using residua::io::npy_kind;
using residua::io::npy_reader;
using std::vector;

TEST_CASE("every format version and header length gives the same values") {
  const auto [version, padding] =
      GENERATE(table<char, std::size_t>({{1, 0}, {1, 300}, {2, 0}, {2, 70'000}, {3, 300}}));
  const std::string header = dictionary("<f4", "(3,)") + std::string(padding, ' ');
  const auto array = read_bytes<float>(npy_bytes(header, bytes_of<float>({1.5, -2, 3}), version));
  CHECK(array.shape == extents{3});
  CHECK(array.values == vector<float>{1.5, -2, 3});
}

TEST_CASE("the header may be any Python spelling of its dictionary") {
  const std::string header =
      GENERATE(R"({"shape":(1,2),"fortran_order":False,"descr":"<i2"})",
               "{ 'descr' : '<i2' ,\t'fortran_order' : False ,\r\n'shape' : ( 1 , 2 , ) , }  \n",
               "{'descr': '<i2', 'fortran_order': False, 'shape': (1L, 2L)}");
  const auto array = read_bytes<int>(npy_bytes(header, "\x01\x02\xff\xff"));
  CHECK(array.shape == extents{1, 2});
  CHECK(array.values == vector{0x0201, -1});
}

TEST_CASE("scalars and empty arrays keep their shapes") {
  const auto check = [](const std::string& text, const extents& shape, const vector<double>& values) {
    for (const bool fortran_order : {false, true}) {
      const auto array =
          read_bytes<double>(npy_bytes(dictionary("<f8", text, fortran_order), bytes_of(values)));
      CHECK(array.shape == shape);
      CHECK(array.values == values);
      CHECK(residua::io::format_shape(shape) == text);
    }
  };
  check("()", {}, {7});
  check("(0,)", {0}, {});
  check("(3,)", {3}, {1, 2, 3});
  check("(3, 1)", {3, 1}, {1, 2, 3});
  check("(4294967296, 4294967296, 0)", {1ULL << 32, 1ULL << 32, 0}, {});
}

TEST_CASE("Fortran order is turned into C order") {
  const auto matrix = read_bytes<int>(npy_bytes(dictionary("|i1", "(2, 3)", true), "\1\4\2\5\3\6"));
  CHECK(matrix.values == vector{1, 2, 3, 4, 5, 6});

  vector<std::int32_t> first_axis_fastest;
  vector<std::int32_t> last_axis_fastest;
  for (int n = 0; n < 24; ++n) {
    first_axis_fastest.push_back(100 * (n % 2) + 10 * (n / 2 % 3) + n / 6);
    last_axis_fastest.push_back(100 * (n / 12) + 10 * (n / 4 % 3) + n % 4);
  }
  const auto cube =
      read_bytes<int>(npy_bytes(dictionary("<i4", "(2, 3, 4)", true), bytes_of(first_axis_fastest)));
  CHECK(cube.shape == extents{2, 3, 4});
  CHECK(cube.values == last_axis_fastest);
}

TEST_CASE("every dtype is converted, in either byte order") {
  const std::string order = GENERATE("<", ">");
  CHECK(read_stored<double, std::int8_t>("|i1", {-128, 127}) == vector<double>{-128, 127});
  CHECK(read_stored<double, std::int16_t>(order + "i2", {-300, 2}) == vector<double>{-300, 2});
  CHECK(read_stored<double, std::int32_t>(order + "i4", {-70'000, 2}) == vector<double>{-70'000, 2});
  CHECK(read_stored<double, std::int64_t>(order + "i8", {-(1LL << 40), 2}) == vector<double>{-0x1p40, 2});
  CHECK(read_stored<double, std::uint8_t>("|u1", {255, 2}) == vector<double>{255, 2});
  CHECK(read_stored<double, std::uint16_t>(order + "u2", {65'534, 2}) == vector<double>{65'534, 2});
  CHECK(read_stored<double, std::uint32_t>(order + "u4", {1U << 31, 2}) == vector<double>{0x1p31, 2});
  CHECK(read_stored<double, std::uint64_t>(order + "u8", {1ULL << 63, 2}) == vector<double>{0x1p63, 2});
  CHECK(read_stored<double, std::uint8_t>("|b1", {0, 1, 255}) == vector<double>{0, 1, 1});
  CHECK(read_stored<double, float>(order + "f4", {0.1F, -2}) == vector<double>{0.1F, -2});
  CHECK(read_stored<float, double>(order + "f8", {0.1, 1e-60}) == vector<float>{0.1F, 0});

  using complex = std::complex<float>;
  CHECK(read_stored<complex, float>(order + "c8", {1, 2, 3, -4}) == vector<complex>{{1, 2}, {3, -4}});
  CHECK(read_stored<complex, double>(order + "c16", {1, 0.1}) == vector<complex>{{1, 0.1F}});
  CHECK(read_stored<complex, std::int16_t>(order + "i2", {5, 6}) == vector<complex>{{5, 0}, {6, 0}});
  CHECK(read_stored<cuda::std::complex<double>, float>(order + "c8", {1, 2}).at(0) ==
        cuda::std::complex<double>(1, 2));
}

TEST_CASE("float16 is decoded exactly") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::string descr = GENERATE("<f2", ">f2");
  CHECK(read_stored<float, std::uint16_t>(descr, {0x3c00, 0xc100, 0x7bff, 0x0400, 0x03ff, 0x0001, 0xfc00}) ==
        vector<float>{1, -2.5, 65504, 0x1p-14, 0x3ffp-24, 0x1p-24, -infinity});
  CHECK(std::signbit(read_stored<float, std::uint16_t>(descr, {0x8000}).at(0)));
  CHECK(std::isnan(read_stored<float, std::uint16_t>(descr, {0x7e00}).at(0)));
}

TEST_CASE("values at the very ends of a narrower type are kept") {
  using single = std::numeric_limits<float>;
  const vector<std::int32_t> ends{INT32_MIN, INT32_MAX};
  CHECK(read_stored<std::int32_t, std::int64_t>("<i8", {INT32_MIN, INT32_MAX}) == ends);
  CHECK(read_stored<std::int32_t, double>("<f8", {INT32_MIN, INT32_MAX}) == ends);
  CHECK(read_stored<float, double>("<f8", {single::max(), -single::infinity()}) ==
        vector{single::max(), -single::infinity()});
  CHECK(std::isnan(read_stored<float, double>("<f8", {single::quiet_NaN()}).at(0)));
}

TEST_CASE("a reader tells the type and shape first, even of a pipe") {
  const filled_pipe pipe(npy_bytes(dictionary(">f4", "(2, 1)"), bytes_of<float>({3, 4}, std::endian::big)));
  npy_reader reader(pipe.path());
  CHECK(reader.type() == residua::io::npy_type{npy_kind::floating_point, 4});
  CHECK(to_string(reader.type()) == "float32");
  CHECK(reader.shape() == extents{2, 1});
  CHECK(reader.read<double>().values == vector<double>{3, 4});
  CHECK_THROWS_AS(reader.read<double>(), residua::usage_error);
}

TEST_CASE("a pipe may be looked at before its reader is chosen") {
  const vector<std::int32_t> values(GENERATE(1U, 1000U), 7);  // Within the start of the file, and beyond it.
  const filled_pipe binary(
      npy_bytes(dictionary("<i4", "(" + std::to_string(values.size()) + ",)"), bytes_of(values)));
  residua::io::input_file file(binary.path());
  CHECK(is_npy(file));
  npy_reader array(std::move(file));
  CHECK(array.read<std::int32_t>().values == values);

  residua::io::input_file text(filled_pipe("%%MatrixMarket matrix array real general\n1 1\n7\n").path());
  CHECK_FALSE(is_npy(text));
  residua::io::matrix_market_reader column(std::move(text));
  CHECK(column.read_vector<double>() == vector<double>{7});
}

}  // namespace npy_reading_cases
