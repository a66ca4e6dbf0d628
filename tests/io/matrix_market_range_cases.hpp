// A range of the rows of a Matrix Market file.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstddef>
#include <string>
#include <vector>

#include <residua/io.hpp>

#include "io/matrix_market_text.hpp"

namespace matrix_market_range_cases {

using Catch::Matchers::ContainsSubstring;

inline std::vector<double> read_rows(const std::string& text, std::size_t first, std::size_t count,
                                     residua::io::matrix_market_limits limits = {}) {
  scratch_folder folder;
  return dense(
      residua::io::matrix_market_reader(folder.put("A.mtx", text)).read_rows<double>(first, count, limits));
}

TEST_CASE("every range of rows is that part of the whole matrix") {
  const std::string repeats_on_both_sides = "3 3 5\n3 1 1\n1 2 2\n3 1 4\n3 2 8\n2 2 0\n";
  const auto check = [](const std::string& text, const std::vector<double>& whole) {
    for (std::size_t first = 0; first <= 3; ++first) {
      for (std::size_t end = first; end <= 3; ++end) {
        CAPTURE(text, first, end);
        CHECK(read_rows(text, first, end - first) ==
              std::vector(whole.data() + 3 * first, whole.data() + 3 * end));
      }
    }
  };
  check(banner() + repeats_on_both_sides, {0, 2, 0, 0, 0, 0, 5, 8, 0});
  check(banner("coordinate real symmetric") + repeats_on_both_sides, {0, 2, 5, 2, 0, 8, 5, 8, 0});
  check(banner("coordinate real skew-symmetric") + repeats_on_both_sides, {0, 2, -5, -2, 0, -8, 5, 8, 0});
  check(banner("array real symmetric") + "3 3\n1\n2\n3\n4\n5\n6\n", {1, 2, 3, 2, 4, 5, 3, 5, 6});
}

TEST_CASE("a range of rows is refused with the file's own positions") {
  CHECK_THROWS_WITH(read_rows(banner() + "3 3 2\n3 1 1e308\n3 1 1e308\n", 2, 1),
                    ContainsSubstring("(3, 1) overflows"));
  CHECK_THROWS_WITH(read_rows(banner("coordinate real symmetric") + "3 3 2\n3 1 1\n1 3 1\n", 2, 1),
                    ContainsSubstring("line 4: entry (1, 3) and its mirror (3, 1)"));
  CHECK_THROWS_WITH(read_rows(banner() + "3 3 1\n1 1 x\n", 2, 1), ContainsSubstring("line 3"));
  CHECK_THROWS_AS(read_rows(banner() + "3 3 0\n", 2, 2), residua::usage_error);

  // The limit holds an even share of the entries, but the last row has them all.
  const std::string crowded = banner() + "3 3 3\n3 1 1\n3 2 1\n3 3 1\n";
  CHECK(read_rows(crowded, 0, 1, {.max_bytes = 70}) == std::vector<double>(3));
  CHECK_THROWS_WITH(read_rows(crowded, 2, 1, {.max_bytes = 70}),
                    ContainsSubstring("rows 3 to 3 have more than the 2 entries"));
}

}  // namespace matrix_market_range_cases
