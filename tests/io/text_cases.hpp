// Tables of numbers in plain text: what is read, what is refused, and what is written.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include <residua/io.hpp>

#include "io/conditions.hpp"
#include "io/matrix_market_writing_cases.hpp"
#include "io/raw_bytes.hpp"
#include "io/scratch_folder.hpp"

namespace text_cases {

using Catch::Matchers::ContainsSubstring;
using complex = std::complex<double>;
using std::vector;
namespace io = residua::io;

template <class T = double>
io::text_table<T> read_table(const std::string& text, std::size_t max_bytes = io::default_max_bytes) {
  return io::read_text_table<T>(scratch_folder().put("b.csv", text), max_bytes);
}

inline void check_table(const std::string& text, std::size_t columns, const vector<double>& values) {
  CAPTURE(text);
  const io::text_table<double> table = read_table(text);
  CHECK(table.values == values);
  CHECK((table.columns == columns && table.rows * columns == values.size()));
}

template <class T = double>
void check_refused(const std::string& text, const std::string& cause) {
  CAPTURE(text);
  CHECK_THROWS_WITH(read_table<T>(text), ContainsSubstring("/b.csv: ") && ContainsSubstring(cause));
}

TEST_CASE("a column of text reads the same as NumPy, Octave, R, Fortran or a spreadsheet saves it") {
  const german_numbers locale;
  for (const char* text : {
           "1.500000000000000000e+00\n-2.000000000000000000e+00\n",
           "# b\n1.5\n-2\n# the end\n",
           "# name: b\n# rows: 2\n 1.5\n -2\n\n\n",
           "\"x\"\n1.5\n-2\n",
           "   0.15D+01\n  -0.20D+01\n",
           "\xef\xbb\xbfLoad (N)\r\n+1.5\r\n-2",
           "b 1;;\r\"1.5\";;\r;;\r-2;;\r;;\r",
           "1.5,\n-2,\n,\n",
           "1.5\t\n-2 \n",
       }) {
    check_table(text, 1, {1.5, -2});
  }
  CHECK(io::read_text_table<float>(filled_pipe("1.5\n-2\n").path()).values == vector<float>{1.5, -2});
}

TEST_CASE("spaces, tabs, commas or semicolons part the cells of a row") {
  for (const char* text :
       {"1 2 3\n 4   5 6\n", "1\t2\t3\n4\t 5\t6\n", "a,b,c\n1,2,3\n4, 5 ,\"6\"\n", "1;2;3\n4;5;6"})
    check_table(text, 3, {1, 2, 3, 4, 5, 6});
}

TEST_CASE("only a name is taken as a heading") {
  CHECK(read_table("inflow\n1\n").has_heading);
  CHECK_FALSE(read_table("0\n1\n").has_heading);
  CHECK(read_table("load, N\n2,5\n-4,25E-03\n").fits_decimal_commas);
  for (const char* text : {"2,5\n4,0.5\n", "2,5\n4,-1\n", "2 5\n", "2;5\n", "2, 5\n", "2.0,5\n", "2,5,1\n"})
    CHECK_FALSE(read_table(text).fits_decimal_commas);
  check_table("Inf\n1\n", 1, {std::numeric_limits<double>::infinity(), 1});
  CHECK(std::isnan(read_table("NaN\n1\n").values.at(0)));
  CHECK(read_table<complex>("nan+1j\n1\n").rows == 2);
  check_refused("NA\n1\n", "line 1: expected a number, found \"NA\"");
  check_refused("\u22121\n1\n", "line 1: expected a number");
  check_refused("Loads\nb\n1\n", "line 2: expected a number, found \"b\"");
  check_refused("1\nb\n1\n", "line 2: expected a number, found \"b\"");
}

TEST_CASE("a complex number is written as in Python or MATLAB") {
  CHECK(read_table<complex>(" (1.0e+00-2.5e-01j)\n-1+2i\n-3e+1j\n4\n").values ==
        vector<complex>{{1, -0.25}, {-1, 2}, {0, -30}, 4});
  check_refused("1+2j\n", "line 1: expected a real number, found \"1+2j\"");
  for (const char* text : {"1+j", "1+2+3j", "1j+2", "(j)", "1 + 2j,"})
    check_refused<complex>(text, "line 1: expected a number");
}

TEST_CASE("a cell that could be misread is refused with its line") {
  check_refused("1\n2,5\n", "line 2: a row of length 2 follows rows of length 1 (a comma parts two numbers");
  for (const char* text : {"\"1,5\"\n", "1,5;2\n", "1,5\t2\n", "\"1,234.5\"\n"})
    check_refused(text, "line 1: expected a number with a decimal point and no comma, found \"1,");
  for (const char* text : {"1\n\"\"\n3\n", "1,2,3\n4,,6\n", "1,2\n,4\n"})
    check_refused(text, "line 2: expected a number, found an empty cell");
  for (const std::string cell : {"#N/A", "#DIV/0!", "#NAME?", "(5)", "5%", "5-", "1 234", "1.2.3", "\"1"})
    check_refused("1;\n" + cell + ";\n", "line 2: expected a number");
  check_refused<float>("1\n1e60\n", "line 2: \"1e60\" does not fit in float");
}

TEST_CASE("a file that holds no table is named for what it is") {
  check_refused("", "expected an array of numbers, found an empty file");
  check_refused("b\n# none\n", "found text that begins \"b\"");
  check_refused(
      "\xff\xfe"
      "1",
      "UTF-16");
  check_refused("PK\x03\x04", "a zip archive");
  check_refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
  check_refused(bytes_of<double>({1, 2}), "binary data");
  CHECK(read_table("1\n2\n", 16).rows == 2);
  CHECK_THROWS_WITH(read_table("1\n2\n3\n", 16),
                    ContainsSubstring("line 3: the numbers are over the limit of 16"));
}

template <class T>
void check_round_trip() {
  const scratch_folder folder;
  std::mt19937 random(sizeof(T));  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  const vector<T> values = matrix_market_writing_cases::random_numbers<T>(5000, random);
  io::write_text_column(folder / "x.txt", values);
  CHECK((bytes_of(io::read_text_table<T>(folder / "x.txt").values) == bytes_of(values)));
}

TEST_CASE("a column is written with the digits that give its bits back, whatever the locale") {
  const german_numbers locale;
  const scratch_folder folder;
  io::write_text_column(folder / "x.csv", vector<float>{1234.5, 0.1F});
  CHECK(contents_of(folder / "x.csv") == "1234.5\n0.10000000149011612\n");
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const vector<complex> values{{1.5, -2}, {-0.0, 1e-30}, {infinity, -infinity}};
  io::write_text_column(folder / "x.csv", values);
  CHECK(contents_of(folder / "x.csv") == "1.5-2j\n-0+1e-30j\ninf-infj\n");
  CHECK(io::read_text_table<complex>(folder / "x.csv").values == values);
  check_round_trip<double>();
  check_round_trip<std::complex<float>>();
}

}  // namespace text_cases
