// The factorisation of block_cholesky.hpp, for a system in each lane. One small system leaves the processor
// waiting for each pivot, and pads its rows. Each system's factor is written as `substitute` takes it.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/batched/detail/cpu/block_cholesky.hpp>
#include <residua/batched/detail/cpu/dense/partial_cholesky.hpp>
#include <residua/batched/detail/cpu/dense/system_lanes.hpp>
#include <residua/block/detail/system.hpp>

namespace residua::batched::detail {

inline constexpr int max_lanes = max_simd_bytes / sizeof(float);

// Beyond these states, a system fills the registers well enough, and the lanes' factors crowd the cache.
template <class T>
inline constexpr int max_states_in_lanes = sizeof(T) == 4 ? 12 : 8;

// A smaller batch gains more from a core for each system. The choice changes the last bits of x, so it must
// not depend on the number of cores.
inline constexpr std::size_t min_batch_in_lanes = 256;

// Lanes may repeat a system.
template <class T>
struct lane_systems {
  const T* S[max_lanes];
  T* factor[max_lanes];
  T sign[max_lanes];
  T nan_if_failed[max_lanes];  // Set to NaN if a pivot failed, and otherwise to zero.
};

// In registers: a knot's strip, G, two W, and the scratch of `partial_cholesky`.
template <class T>
constexpr int lane_scratch_registers(const factor_layout<T>& layout) {
  const int rows = round_up(layout.n, panel_rows);
  return rows * 3 * layout.n + (3 * rows + cholesky_scratch_rows(layout.n)) * layout.pitch;
}

// Whether a strip and a block of the factor each fill a register, as `factor_in_lanes` needs.
template <class T>
constexpr bool blocks_fill_lanes(const factor_layout<T>& layout, int lanes) {
  return layout.n * std::min(3 * layout.n, layout.pitch) >= lanes;
}

template <class Set, class T>
RESIDUA_SIMD_INLINE void factor_in_lanes(lane_systems<T>* systems, factor_layout<T> layout, T* scratch) {
  using V = simd<T, Set::bytes>;
  static_assert(max_states_in_lanes<T> <= segment_rows, "all of G' must give way to its inverse");
  const int n = layout.n;
  const int rows = round_up(n, panel_rows);
  const matrix_view<V> strip{reinterpret_cast<V*>(scratch), 3 * n};
  const matrix_view<V> G{strip.at(rows), layout.pitch};
  const matrix_view<V> for_cholesky = G.from(3 * rows, 0);
  std::fill_n(scratch, lane_scratch_registers(layout) * V::lanes, T(0));
  for_cholesky.at(1)->value += 1;
  const V sign = V::load(systems->sign);
  V nan_if_failed{};
  for (int knot = 0; knot < layout.knots; ++knot) {
    const bool is_last = knot == layout.knots - 1;
    gather_lanes(strip.data, systems->S, knot * n * strip.pitch, 3 * n * n);
    dense_update<V> D{G, strip.from(0, n).as_const(), sign, n, {}};
    dense_update<V> R{G.from((1 + knot % 2) * rows, 0), strip.from(0, 2 * n).as_const(), sign, n, {}};
    if (knot > 0) {
      const V* const W = G.at((2 - knot % 2) * rows);
      D.add_term(W, W, n);
    }
    partial_cholesky<Set>(D, is_last ? nullptr : &R, for_cholesky);
    for (int i = 0; i < n; ++i) {
      nan_if_failed.value += 0 * (G.at(i, i)->value + 1 / G.at(i, i)->value);
      for (int j = i + 1; j < n; ++j) *G.at(i, j) = V{};
    }
    T* const first = systems->factor[0];
    for (int block = 0; block < (is_last ? 1 : 2); ++block) {
      const T* const to = (block == 0 ? layout.diagonal(first, knot) : layout.coupling(first, knot)).data;
      scatter_lanes(systems->factor, to - first, block == 0 ? G.data : R.to.data, n * layout.pitch);
    }
  }
  nan_if_failed.store(systems->nan_if_failed);
}

}  // namespace residua::batched::detail
