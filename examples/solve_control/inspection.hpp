// Finds the entries that make a problem unfit for the solver.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

#include "solve_control/format.hpp"
#include "solve_control/problem.hpp"
#include "support/rounding.hpp"

namespace solve_control {

// With the fewest digits that tell it from its neighbours.
inline std::string format_value(double value) {
  std::array<char, 32> text{};
  char* const last = text.data() + text.size();
  return {text.data(), support::changes_in_float(value)
                           ? std::to_chars(text.data(), last, value).ptr
                           : std::to_chars(text.data(), last, static_cast<float>(value)).ptr};
}

[[noreturn]] inline void refuse_entry(const array& file, std::size_t offset, const std::string& cause) {
  throw std::runtime_error(file.name_entry(offset) + " is " + format_value(file.values[offset]) + ", " +
                           cause);
}

// x(0) is given, so the solver reads no limit or weight there. Clearing them spares every check here from
// skipping them.
inline void clear_unused_limits(problem& given) {
  for (auto& [name, file] : given.arrays) {
    if (!name.starts_with("x_")) continue;
    const double unused = name == "x_min" ? -HUGE_VAL : HUGE_VAL;
    for (std::size_t first = 0; first < file.values.size(); first += product(file.shape))
      std::fill_n(&file.values[first], file.shape[1], unused);
  }
}

// By the solver's own rule, which no choice of units changes. NaN and Inf are left to the solver.
inline void require_symmetric(const array& file, const std::string& name) {
  constexpr double tolerance = residua::control::max_asymmetry;
  const std::size_t n = file.shape[1];
  for (std::size_t first = 0; first < file.values.size(); first += n * n) {
    const auto entry = [&](std::size_t i, std::size_t j) { return file.values[first + i * n + j]; };
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = i + 1; j < n; ++j) {
        const double gap = std::abs(entry(i, j) - entry(j, i));
        if (gap == 0 || !std::isfinite(gap)) continue;
        if (!(gap > tolerance * std::sqrt(std::abs(entry(i, i))) * std::sqrt(std::abs(entry(j, j)))))
          continue;
        refuse_entry(file, first + i * n + j,
                     "but its mirror is " + format_value(entry(j, i)) + ", so " + name + " is not symmetric");
      }
    }
  }
}

// Throws at the first value that `is_wrong`.
inline void refuse_any(const array* file, bool (*is_wrong)(double), const std::string& cause) {
  if (file == nullptr) return;
  const auto found = std::ranges::find_if(file->values, is_wrong);
  if (found != file->values.end())
    refuse_entry(*file, static_cast<std::size_t>(found - file->values.begin()), cause);
}

inline void require_ordered(const array& lower, const array& upper, std::size_t batch) {
  const std::size_t members = lower.is_shared && upper.is_shared ? 1 : batch;
  const std::size_t count = product(lower.shape);
  for (std::size_t member = 0; member < members; ++member) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t low = lower.first_of(member) + i;
      const std::size_t high = upper.first_of(member) + i;
      if (lower.values[low] > upper.values[high]) {
        refuse_entry(lower, low,
                     "above its upper limit of " + format_value(upper.values[high]) + " (" +
                         upper.name_entry(high) + ")");
      }
    }
  }
}

inline void require_valid(const problem& given) {
  for (const char* name : {"Q", "R"}) require_symmetric(given.arrays.at(name), name);
  for (const std::string& value : limited_values) {
    const array* const lower = given.arrays.get(value + "_min");
    const array* const upper = given.arrays.get(value + "_max");
    refuse_any(
        lower, [](double limit) { return limit == HUGE_VAL; }, "which nothing meets; no limit is -inf");
    refuse_any(
        upper, [](double limit) { return limit == -HUGE_VAL; }, "which nothing meets; no limit is inf");
    if (lower != nullptr && upper != nullptr) require_ordered(*lower, *upper, given.size.batch());
    for (const char* suffix : {"_l1", "_l2"}) {
      refuse_any(
          given.arrays.get(value + suffix), [](double weight) { return weight < 0; },
          "but a weight may not be negative");
    }
  }
}

// Returns whether any value changed.
inline bool round_to_float(problem& given) {
  bool changed = false;
  for (auto& [name, file] : given.arrays) {
    refuse_any(&file, support::overflows_float, "which does not fit in float; use --precision double");
    for (double& value : file.values) {
      changed = changed || support::changes_in_float(value);
      value = static_cast<float>(value);
    }
  }
  return changed;
}

// Names the first NaN among the inputs of one member, or the first Inf that is not a limit or a weight.
inline std::optional<std::string> find_non_finite(const problem& given, std::size_t member) {
  for (const auto& [name, file] : given.arrays) {
    const bool may_be_infinite = name.find('_') != std::string::npos;
    const std::size_t first = file.first_of(member);
    const std::size_t end = first + product(file.shape);
    for (std::size_t offset = first; offset < end; ++offset) {
      if (std::isnan(file.values[offset])) return file.name_entry(offset) + " is NaN";
      if (std::isinf(file.values[offset]) && !may_be_infinite)
        return file.name_entry(offset) + " is infinite";
    }
  }
  return std::nullopt;
}

}  // namespace solve_control
