// The kernels of one instruction set, as a table. CG and refinement call through it, so they compile once.
#pragma once

#include <algorithm>
#include <cstddef>

#include <residua/batched/detail/cpu/block_cholesky.hpp>
#include <residua/batched/detail/cpu/dense/instruction_set.hpp>
#include <residua/batched/detail/cpu/form_preconditioner.hpp>
#include <residua/batched/detail/cpu/lane_cholesky.hpp>
#include <residua/batched/detail/cpu/strip_product.hpp>
#include <residua/batched/detail/cpu/vector_algebra.hpp>
#include <residua/batched/problem.hpp>
#include <residua/block/detail/system.hpp>

namespace residua::batched::detail {

// The widest set up to `widest` of whose registers a row of n states fills more than half.
template <class T>
constexpr instruction_set instruction_set_for(int n, instruction_set widest) {
  const int row_bytes = std::max(n, panel_rows) * static_cast<int>(sizeof(T));
  for (const instruction_set set : instruction_sets) {
    if (set < widest && simd_bytes(set) >= row_bytes) return set;
  }
  return widest;
}

template <class T>
struct cpu_kernels {
  using extent = block::detail::extent;
  int lanes = 0;

  void (*add_multiple)(T*, const T*, T, const T*, int) = nullptr;
  void (*scale)(T*, T, const T*, int) = nullptr;
  void (*add_absolute)(T*, const T*, const T*, int) = nullptr;
  double (*dot)(const T*, const T*, int) = nullptr;
  void (*residual)(const T*, extent, const T*, wide_output<T>) = nullptr;

  // For Cholesky.
  int (*factor)(const T*, extent, T, T*, T*) = nullptr;
  void (*substitute)(const T*, extent, T, const T*, T*, T*) = nullptr;
  void (*multiply_widely)(const T*, extent, const T*, wide_output<T>) = nullptr;

  // For PCG.
  void (*form_preconditioner)(preconditioner, T*, const T*, extent, T*) = nullptr;
  void (*multiply)(const T*, extent, const T*, T*) = nullptr;
};

// Compiles only what `Method` needs.
template <class T, method Method, class Set>
cpu_kernels<T> kernels_of(Set set, block::detail::extent size) {
  cpu_kernels<T> kernels{simd<T, Set::bytes>::lanes};
  bind_kernel<add_multiple<Set, T>>(set, kernels.add_multiple);
  bind_kernel<scale<Set, T>>(set, kernels.scale);
  bind_kernel<add_absolute<Set, T>>(set, kernels.add_absolute);
  bind_kernel<dot<Set, T>>(set, kernels.dot);
  bind_kernel<multiply_strips<wide_product<Set, T, true>, T>>(set, kernels.residual);
  const bool has_short_rows = !rows_fill_registers(size, kernels.lanes);
  if (has_short_rows) kernels.residual = multiply_by_rows_widely<T>;
  if constexpr (Method != method::pcg) {
    bind_kernel<factor_strips<Set, T>>(set, kernels.factor);
    bind_kernel<substitute<Set, T>>(set, kernels.substitute);
    bind_kernel<multiply_strips<wide_product<Set, T, false>, T>>(set, kernels.multiply_widely);
    if (has_short_rows) kernels.multiply_widely = multiply_by_rows_widely<T>;
  }
  if constexpr (Method != method::cholesky) {
    bind_kernel<form_preconditioner<Set, T>>(set, kernels.form_preconditioner);
    bind_kernel<multiply_strips<plain_product<Set, T>, T>>(set, kernels.multiply);
    if (has_short_rows) kernels.multiply = multiply_by_rows<T>;
  }
  return kernels;
}

// The factorisation of a system in each lane. With one lane there is none.
template <class T>
struct lane_kernel {
  int lanes = 1;
  void (*factor)(lane_systems<T>*, factor_layout<T>, T*) = nullptr;
};

// With the widest registers that the blocks fill.
template <class T>
lane_kernel<T> lane_kernel_for(const factor_layout<T>& layout, std::size_t batch, instruction_set widest) {
  lane_kernel<T> kernel;
  if (layout.n > max_states_in_lanes<T> || batch < min_batch_in_lanes) return kernel;
  for (const instruction_set candidate : instruction_sets) {
    const int lanes = simd_bytes(candidate) / int{sizeof(T)};
    if (candidate > widest || !blocks_fill_lanes(layout, lanes)) break;
    kernel.lanes = lanes;
    with_instruction_set(
        candidate, [&]<class Set>(Set set) { bind_kernel<factor_in_lanes<Set, T>>(set, kernel.factor); });
  }
  return kernel;
}

}  // namespace residua::batched::detail
