// The size against which each error is judged. Nothing here changes with the units of a state, an input, a
// row or the cost.
//
// The *scale* of a state or an input is its largest size along the horizon. Far from zero, as in a map's
// coordinates, it is instead the range that it covers, plus a share of that size. One that is zero throughout
// still carries the rounding errors of the others, so a scale has a floor: the size at which it would cost
// 1e-8 of what the dearest entry of the trajectory costs. The scale of a general row is the sum of its terms'
// scales.
#pragma once

#include <cmath>

#include <residua/control/detail/out_of_line.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// What one entry of z covers along the horizon, before the step and after it. A tally.
struct entry_range {
  double low = infinity;
  double high = -infinity;
  double moves = 0;

  RESIDUA_HOST_DEVICE entry_range operator+(const entry_range& other) const {
    return {min_of(low, other.low), max_of(high, other.high), worst_of(moves, other.moves)};
  }
};

// The scales of z are those of knot 0, and each knot has its rows'. The record after the last knot has the
// *reach* of each entry of z: the size at which it costs 1.
template <class Workspace>
class scales {
 public:
  RESIDUA_HOST_DEVICE explicit scales(const Workspace& ws) : ws_(ws), memory_(ws[vector_name::scale]) {}

  [[nodiscard]] RESIDUA_HOST_DEVICE double& reach(int i) const { return memory_.z(ws_.knots())[i]; }
  [[nodiscard]] RESIDUA_HOST_DEVICE double of(int k, int place) const {
    return memory_.z(place < memory_.size.w() ? 0 : k)[place];
  }

  // After a factorisation without weights. A state that costs nothing has an infinite reach.
  RESIDUA_HOST_DEVICE void find_reaches() const {
    const layout s = ws_.size();
    ws_.copy(vector_name::curvature, vector_name::diagonal);
    const knot_vector curvature = ws_[vector_name::curvature];
    ws_.group.sum_columns(
        s.knots, s.w(),
        [&](int k, int i) { return largest{i < s.m && k + 1 == s.knots ? 0 : curvature.z(k)[i]}; },
        [&](int i, largest steepest) { reach(i) = 1 / std::sqrt(steepest.value); });
  }

  // The square root of the cost of the iterate's dearest entry.
  [[nodiscard]] RESIDUA_HOST_DEVICE double level() const {
    const knot_vector z = ws_[vector_name::iterate], curvature = ws_[vector_name::curvature];
    largest dearest;
    ws_.group.for_each(ws_.knots(), ws_.size().w(),
                       [&](int k, int i) { dearest.note(z.z(k)[i] * curvature.z(k)[i] * z.z(k)[i]); });
    return std::sqrt(ws_.group.combine(dearest).value);
  }

  // Finds the scales of the iterate, and returns the largest share of its scale by which the step moves an
  // entry.
  [[nodiscard]] RESIDUA_HOST_DEVICE double measure_step(double offset_share, double least_level = 0) const {
    const layout s = ws_.size();
    const knot_vector z = ws_[vector_name::iterate], step = ws_[vector_name::step];
    const double floor = 1e-4 * max_of(level(), least_level);
    largest share;
    const auto range_at = [&](int k, int i) {
      const double now = z.z(k)[i], next = now + step.z(k)[i];
      return entry_range{min_of(now, next), max_of(now, next), std::fabs(step.z(k)[i])};
    };
    ws_.group.sum_columns(s.knots, s.w(), range_at, [&](int i, const entry_range& range) {
      const auto [low, high, moves] = range;
      const double farthest = max_of(high, -low);
      // The floor is NaN for an infinite reach at a level of zero, and is then passed over.
      const double size = max_of(min_of(farthest, high - low + offset_share * farthest), floor * reach(i));
      memory_.z(0)[i] = size;
      if (moves != 0) share.note(moves / size);
    });
    return ws_.group.combine(share).value;
  }

  RESIDUA_HOST_DEVICE void find_rows() const {
    const layout s = ws_.size();
    if (s.rows == 0) return;
    ws_.group.for_each(s.knots, ws_.given().rows, [&](int k, int row) {
      const auto Et = ws_.stage_at(k).Et;
      double sum = 0;
      RESIDUA_UNROLL_BY(8)
      for (int i = 0; i < s.w(); ++i) sum += std::fabs(Et(i, row)) * memory_.z(0)[i];
      memory_.rows(k)[row] = sum;
    });
  }

 private:
  const Workspace& ws_;
  knot_vector memory_;
};

template <class Workspace>
RESIDUA_CONTROL_OUT_OF_LINE double measure_step(const Workspace ws, double offset_share,
                                                double least_level = 0) {
  return scales<Workspace>(ws).measure_step(offset_share, least_level);
}

}  // namespace residua::control::detail
