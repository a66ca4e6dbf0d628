// What the set-up found, and its account in words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace residua {

/// The matrix of one level of a `multigrid`.
struct multigrid_level {
  std::size_t rows;     ///< Its order.
  std::size_t entries;  ///< Those that are stored.
};

namespace detail::amg {

/// All levels together have at most so many times the entries of the finest.
inline constexpr std::size_t max_complexity = 2;
/// The hierarchy takes at most so many times the bytes of the finest matrix, or a mebibyte if that is more.
inline constexpr std::size_t max_memory = 4;
inline constexpr std::size_t least_memory_cap = 1 << 20;

/// Why the last level is the last.
enum class ending : std::uint8_t { inverted, dominant, no_smaller, too_dense, non_finite };

struct summary {
  std::vector<multigrid_level> levels;
  std::vector<bool> smoothed;  ///< For each prolongator.
  ending end = ending::inverted;
  std::size_t first_fused = SIZE_MAX;
  std::size_t bytes = 0;

  [[nodiscard]] double complexity() const {
    double entries = 0;
    for (const multigrid_level& level : levels) entries += static_cast<double>(level.entries);
    return levels.size() < 2 ? 1 : entries / static_cast<double>(levels.front().entries);
  }

  [[nodiscard]] std::string warning() const {
    if (end == ending::inverted || end == ending::dominant) return "";
    const char* cause = "its matrix holds a NaN or an infinity";
    if (end == ending::no_smaller) cause = "the next would be hardly smaller";
    if (end == ending::too_dense) cause = "the next would pass the cap on complexity or on memory";
    return "Coarsening failed at level " + std::to_string(levels.size() - 1) + ", of " +
           std::to_string(levels.back().rows) + " rows, as " + cause +
           ". That level is only smoothed, which may cost iterations.";
  }

  [[nodiscard]] std::string explain() const {
    const auto column = [](std::size_t value, std::size_t width) {
      const std::string digits = std::to_string(value);
      return std::string(width > digits.size() ? width - digits.size() : 1, ' ') + digits;
    };
    std::string text = "Smoothed-aggregation multigrid, of operator complexity " +
                       std::to_string(complexity() + 0.005).substr(0, 4) +
                       ".\n  level       rows     entries";
    for (std::size_t l = 0; l < levels.size(); ++l) {
      text += "\n" + column(l, 7) + column(levels[l].rows, 11) + column(levels[l].entries, 12);
      if (l > 0 && !smoothed[l - 1]) text += "  from an unsmoothed prolongator, to stay sparse";
      if (l + 1 == levels.size() && end == ending::inverted) text += "  solved directly";
      if (l + 1 == levels.size() && end == ending::dominant)
        text += "  only smoothed, as its diagonal dominates";
    }
    if (first_fused < levels.size())
      text += "\n  One kernel runs the levels from " + std::to_string(first_fused) + " on.";
    return warning().empty() ? text : text + "\n  " + warning();
  }
};

}  // namespace detail::amg
}  // namespace residua
