// The kernels of a fused convolution, in order.
#pragma once

#include <cstddef>

#include <residua/mri/detail/toeplitz/fused_columns.cuh>
#include <residua/mri/detail/toeplitz/fused_plan.hpp>
#include <residua/mri/detail/toeplitz/fused_rows.cuh>

namespace residua::detail {

/// Calls `run(Step<length>(arguments...))`.
template <template <int> class Step, int Length = shortest_fused_line, class Run, class... Arguments>
void run_fused_step(const Run& run, std::size_t length, const Arguments&... arguments) {
  if (length == Length) {
    run(Step<Length>(arguments...));
  } else if constexpr (Length < longest_fused_line) {
    run_fused_step<Step, 2 * Length>(run, length, arguments...);
  }
}

/// `run(step)` must call `step(shared memory)` in `step.blocks()` blocks of `step.threads` threads.
template <class Run>
void run_fused_product(const fused_product& product, const Run& run) {
  const box& lines = product.plan.lines;
  fused_product rows = product;
  if (product.coils.sets > 1) rows.coils.maps = product.coil_images;
  run_fused_step<transform_rows>(run, lines.extent[0], rows);
  if (product.plan.flat()) {
    run_fused_step<filter_columns>(run, lines.extent[1], product, 1);
  } else {
    run_fused_step<transform_columns>(run, lines.extent[1], product, 1);
    run_fused_step<filter_columns>(run, lines.extent[2], product, 2);
    run_fused_step<restore_columns>(run, lines.extent[1], product, 1);
  }
  for (std::size_t set = 0; set < product.coils.sets; ++set) {
    rows.coils = product.coils.of_set(set);
    rows.y = product.y + set * product.plan.image.size();
    run_fused_step<combine_rows>(run, lines.extent[0], rows);
  }
}

}  // namespace residua::detail
