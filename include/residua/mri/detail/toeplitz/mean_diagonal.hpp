// The diagonal of A^H W A, which at an unknown is t[0] sum_c |s_c|^2, with or without a field.
#pragma once

#include <cstddef>

#include <residua/core/annotations.hpp>
#include <residua/core/number.hpp>
#include <residua/mri/detail/embedding.hpp>
#include <residua/runtime/detail/buffer.hpp>
#include <residua/runtime/detail/for_each_index.hpp>

namespace residua::detail {

struct diagonal_sums {
  double spectrum;  ///< Which sums to t[0].
  double power;
  double seen;  ///< The unknowns whose power is not 0.
};

/// For each of `shares` shares of the cells and the pixels.
template <class Real>
struct sum_diagonal {
  const Real* spectrum;
  std::size_t cells;
  coil_range<Real> coils;
  std::size_t pixels;
  std::size_t shares;
  diagonal_sums* sums;

  RESIDUA_HOST_DEVICE void operator()(std::size_t share) const {
    diagonal_sums sum{};
    for (std::size_t cell = share; cell < cells; cell += shares) sum.spectrum += spectrum[cell];
    for (std::size_t set = 0; set < coils.sets; ++set) {
      for (std::size_t pixel = share; pixel < pixels; pixel += shares) {
        const double power = coils.of_set(set).power(pixel);
        sum.power += power;
        sum.seen += power == 0 ? 0 : 1;
      }
    }
    sums[share] = sum;
  }
};

/// Its mean over the unknowns that a coil sees, or 0 if there is none. Waits.
template <class Real, class Side>
double mean_diagonal(const Real* spectrum, std::size_t cells, coil_range<Real> coils, std::size_t pixels,
                     const buffer<diagonal_sums>& sums, Side side) {
  for_each_index(side, sums.size(),
                 sum_diagonal<Real>{spectrum, cells, coils, pixels, sums.size(), sums.data()});
  diagonal_sums total{};
  for (const diagonal_sums& share : downloaded(sums.span(), side))
    total = {total.spectrum + share.spectrum, total.power + share.power, total.seen + share.seen};
  return total.seen == 0 ? 0 : total.spectrum * total.power / total.seen;
}

}  // namespace residua::detail
