// Finds an entry that a file with symmetry lists on both sides of the diagonal. Some writers mean the sum by
// that and some mean one value twice, so no reading of it is safe.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <residua/io/detail/line_reader.hpp>
#include <residua/io/detail/matrix_market_entries.hpp>

namespace residua::io::detail {

// Remembers only the strays: entries outside the triangle in which the file began. Most files have none.
class mirror_check {
 public:
  void note(matrix_position at, std::size_t line) {
    if (at.row == at.column) return;
    const bool is_lower = at.row > at.column;
    if (!began_lower_) began_lower_ = is_lower;
    if (is_lower != *began_lower_) strays_.push_back({{at.row, at.column}, line});
  }

  // Refuses the file if a stray is the mirror of one of `entries`.
  template <class Entries>
  void finish(const Entries& entries, const line_reader& lines) && {
    std::vector<stray> strays = std::move(strays_);
    std::ranges::sort(strays, {}, &stray::at);
    for (const auto& entry : entries) {
      const matrix_position at = entry.position();
      const std::pair mirror(at.column, at.row);
      const auto found = std::ranges::lower_bound(strays, mirror, {}, &stray::at);
      if (found == strays.end() || found->at != mirror) continue;
      lines.fail_at(found->line, "entry " + format_position({at.column, at.row}) + " and its mirror " +
                                     format_position(at) +
                                     " are both listed; list one of them, or declare the matrix general");
    }
  }

 private:
  struct stray {
    std::pair<std::size_t, std::size_t> at;
    std::size_t line;
  };

  std::optional<bool> began_lower_;
  std::vector<stray> strays_;
};

}  // namespace residua::io::detail
