// A product in two parts, for the CPU and the GPU alike. While the halo travels, every row is multiplied by
// the block. An inner row is then complete, and goes on to the statements that are fused with the product. A
// boundary row keeps its sum until the ghosts have come, and then adds its coupling.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/std/bit>
#include <vector>

#include <residua/core/annotations.hpp>
#include <residua/core/detail/vec.hpp>
#include <residua/distributed/detail/row_split.hpp>
#include <residua/program/operator.hpp>

namespace residua::detail {

/// Which of 32 rows are boundary rows. That is a sixteenth of the traffic of an index for each row.
struct boundary_marks {
  static constexpr unsigned rows = 32;
  std::uint32_t bits = 0;
  std::uint32_t before = 0;  ///< The boundary rows before these.
};

inline std::vector<boundary_marks> mark_boundary(std::size_t rows, const std::vector<local_index>& boundary) {
  std::vector<boundary_marks> marks(ceil_div<std::size_t>(rows, boundary_marks::rows));
  for (std::uint32_t k = 0; k < boundary.size(); ++k) {
    const auto row = static_cast<std::size_t>(boundary[k]);
    boundary_marks& run = marks[row / boundary_marks::rows];
    if (run.bits == 0) run.before = k;
    run.bits |= 1U << (row % boundary_marks::rows);
  }
  return marks;
}

/// `Rows` is a `csr_rows`, and `Work` the `element_work` of the pass.
template <class T, class Rows>
struct boundary_rows {
  Rows coupling;
  array_vector<T> ghosts;
  const boundary_marks* marks;
  const local_index* rows;
  std::byte* kept_sums;

  [[nodiscard]] std::size_t count() const { return coupling.matrix.rows; }

  /// Row i's place among the boundary rows, or `inner`.
  static constexpr std::uint32_t inner = UINT32_MAX;
  [[nodiscard]] RESIDUA_HOST_DEVICE std::uint32_t place_of(std::size_t i) const {
    const boundary_marks run = marks[i / boundary_marks::rows];
    const std::uint32_t bit = 1U << (i % boundary_marks::rows);
    if ((run.bits & bit) == 0) return inner;
    return run.before + static_cast<std::uint32_t>(cuda::std::popcount(run.bits & (bit - 1)));
  }

  /// Given the product of row i with the block.
  template <class Work, class Sum>
  RESIDUA_HOST_DEVICE void finish_or_keep(const Work& work, std::size_t i, const Sum& sum) const {
    if (const std::uint32_t k = place_of(i); k == inner) {
      work.store(i, work.compute(i, sum));
    } else {
      reinterpret_cast<Sum*>(kept_sums)[k] = sum;
    }
  }

  /// Given the product of boundary row k with the ghosts.
  template <class Work, class Sum>
  RESIDUA_HOST_DEVICE void finish(const Work& work, std::size_t k, const Sum& sum) const {
    const auto i = static_cast<std::size_t>(rows[k]);
    work.store(i, work.compute(i, reinterpret_cast<const Sum*>(kept_sums)[k] + sum));
  }
};

template <class T>
struct pack_element {
  const T* x;
  const local_index* rows;
  T* packed;

  RESIDUA_HOST_DEVICE void operator()(std::size_t k) const { store_one(packed + k, load_one(x + rows[k])); }
};

}  // namespace residua::detail
