// A validated call, as the plain pointers that a kernel takes.
#pragma once

#include <cstddef>
#include <cstdint>

#include <residua/batched/problem.hpp>
#include <residua/block/detail/arithmetic.hpp>
#include <residua/block/detail/system.hpp>
#include <residua/core/annotations.hpp>
#include <residua/stop/detail/result_padding.hpp>

namespace residua::batched::detail {

using block::detail::ceil_div;
using block::detail::extent;
using block::detail::system_view;

inline extent extent_of(const shape& sizes) {
  return {static_cast<int>(sizes.state_size), static_cast<int>(sizes.knots)};
}

template <class T>
T* data_or_null(cuda::std::span<T> array) {
  return array.empty() ? nullptr : array.data();
}

// What a call asks of Cholesky.
enum class job : std::uint8_t { solve, solve_with_kept_factors, factor, solve_factored };

// Optional arrays that were left out are null.
template <class T>
struct batch_view {
  system_view<T> first;
  solve_result<T>* results;
  const stop_rule<T>* stop_rules;
  const std::uint8_t* skip;
  stop_rule<T> common_rule;
  unsigned matrix_step;  // From one system to the next: 0 where they share their matrix.
  detail::job job = job::solve;

  batch_view(const shape& sizes, const systems<T>& memory, const stop_rule<T>& stop)
      : first{extent_of(sizes),           memory.S.data(), data_or_null(memory.Pinv), memory.b.data(),
              data_or_null(memory.guess), memory.x.data()},
        results(memory.results.data()),
        stop_rules(data_or_null(memory.stop_rules)),
        skip(data_or_null(memory.skip)),
        common_rule(stop),
        matrix_step(sizes.shares_matrix ? 0 : 1) {}

  [[nodiscard]] RESIDUA_HOST_DEVICE bool uses_kept_factors() const {
    return job == job::solve_with_kept_factors || job == job::solve_factored;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE std::size_t matrix_of(std::size_t system) const {
    return system * matrix_step;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE system_view<T> system(std::size_t index) const {
    const std::size_t vector = index * first.size.unknowns();
    const std::size_t matrix = vector * (matrix_step * first.size.strip_width());
    return {first.size,
            first.S + matrix,
            first.Pinv != nullptr ? first.Pinv + matrix : nullptr,
            first.b + vector,
            first.guess != nullptr ? first.guess + vector : nullptr,
            first.x + vector};
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE stop_rule<T> rule(std::size_t index) const {
    stop_rule<T> chosen = common_rule;
    if (stop_rules != nullptr) chosen = stop_rules[index];
    return chosen;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_skipped(std::size_t index) const {
    return skip != nullptr && skip[index] != 0;
  }

  static RESIDUA_HOST_DEVICE solve_result<T> skipped_result() {
    return {solve_status::skipped, 0, block::detail::limits<T>::nan, block::detail::limits<T>::nan, no_knot};
  }

  RESIDUA_HOST_DEVICE void store_result(std::size_t index, const solve_result<T>& result) const {
    results[index] = result;
    residua::detail::clear_result_padding(results + index);
  }
};

}  // namespace residua::batched::detail
