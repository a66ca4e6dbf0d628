// The list of a member's limited values, with their compliances.
#pragma once

#include <cmath>

#include <residua/control/detail/lqr/scales.hpp>
#include <residua/control/detail/lqr/variances.hpp>
#include <residua/control/detail/member_limits.hpp>
#include <residua/control/detail/qp/limit_row.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

class limit_list {
 public:
  template <class Workspace, class Visit>
  RESIDUA_HOST_DEVICE void for_each(const Workspace& ws, Visit visit) const {
    ws.group.for_each_record(rows(ws), count_, visit);
  }

  // Checks the limits and lists them, in the order of their places. A warm start takes the multipliers too.
  template <class Workspace, class T>
  RESIDUA_HOST_DEVICE fault load(const Workspace& ws, const member_limits<T>& given, bool warm_start) {
    const layout s = ws.size();
    const knot_vector rank = ws[vector_name::spare];  // Among the knot's rows, from 1; or 0.
    int* const first = reinterpret_cast<int*>(ws.limit_memory());
    fault found;
    ws.group.for_each(s.knots, s.values(), [&](int k, int place) {
      const bounds limit = given.at(k, place);
      found.note(std::isnan(limit.lower) || std::isnan(limit.upper) || std::isnan(limit.l1 + limit.l2),
                 solve_status::non_finite, k);
      found.note(limit.lower > limit.upper || limit.lower == infinity || limit.upper == -infinity,
                 solve_status::infeasible, k);
      found.note(limit.l1 < 0 || limit.l2 < 0, solve_status::not_convex, k);
      rank.z(k)[place] =
          (limit.lower > -unlimited || limit.upper < unlimited) && limit.l1 + limit.l2 > 0 ? 1 : 0;
    });
    ws.group.for_each(s.knots, [&](int k) {
      int count = 0;
      for (int place = 0; place < s.values(); ++place) rank.z(k)[place] = rank.z(k)[place] > 0 ? ++count : 0;
      first[k + 1] = count;
    });
    ws.group.for_each(1, [&](int /*only*/) {
      first[0] = 0;
      for (int k = 0; k < s.knots; ++k) first[k + 1] += first[k];
    });
    count_ = first[s.knots];
    ws.group.for_each(s.knots, s.values(), [&](int k, int place) {
      if (const auto own = static_cast<int>(rank.z(k)[place]); own > 0)
        ws.group.put_record(
            rows(ws), first[k] + own - 1,
            row_of(given.at(k, place), s, k, place, warm_start ? given.multiplier(k, place) : 0));
    });
    return ws.group.combine(found);
  }

  // The compliance of a row is its variance. Also lowers each reach to what the inputs can bring about.
  template <class Workspace>
  RESIDUA_HOST_DEVICE void find_compliances(const Workspace& ws) const {
    const layout s = ws.size();
    find_variances(ws);
    mark_rounding_errors(ws);
    const knot_vector variance = ws[vector_name::kept];
    const scales<Workspace> scale(ws);
    // A state whose terms cancel carries their rounding errors, so it has their reach.
    ws.group.sum_columns(
        s.knots, s.w(),
        [&](int k, int i) { return largest{max_of(variance.z(k)[i], -1e32 * variance.z(k)[i])}; },
        [&](int i, largest widest) { scale.reach(i) = min_of(scale.reach(i), std::sqrt(widest.value)); });
    for_each(ws, [&](limit_row& row) {
      const bool is_fixed = row.place >= s.w() && is_rounding_error(ws, row.knot, row.place);
      row.compliance = variance[row.at] > 0 && !is_fixed ? variance[row.at] : 0;
    });
  }

 private:
  template <class Workspace>
  static RESIDUA_HOST_DEVICE limit_row* rows(const Workspace& ws) {
    return reinterpret_cast<limit_row*>(ws.limit_memory() + ws.knots() * ws.size().grain);
  }

  static RESIDUA_HOST_DEVICE limit_row row_of(const bounds& limit, const layout& size, int k, int place,
                                              double guess) {
    const bool is_equality = limit.is_hard() && limit.lower == limit.upper;
    if (!is_finite(guess)) guess = 0;
    limit_row row{k,
                  place,
                  k * size.record() + place,
                  is_equality ? row_kind::equality : row_kind::inequality,
                  0,
                  limit.l1,
                  limit.l2,
                  {}};
    row.sides[0].bound = limit.upper < unlimited ? limit.upper : infinity;
    row.sides[1].bound = limit.lower > -unlimited && !is_equality ? -limit.lower : infinity;
    RESIDUA_UNROLL
    for (side& own : row.sides) own.given_bound = own.bound;
    row.for_each_side(
        [&](side& own, double sign) { own.multiplier = is_equality ? guess : max_of(sign * guess, 0.0); });
    return row;
  }

  int count_ = 0;
};

}  // namespace residua::control::detail
