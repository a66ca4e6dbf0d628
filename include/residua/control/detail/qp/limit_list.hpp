// The list of a member's limited values, with their compliances.
#pragma once

#include <cmath>
#include <cstdint>

#include <residua/control/detail/lqr/scales.hpp>
#include <residua/control/detail/lqr/substitution.hpp>
#include <residua/control/detail/member_limits.hpp>
#include <residua/control/detail/qp/limit_row.hpp>
#include <residua/control/detail/workspace.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

template <class Workspace>
class limit_list {
 public:
  RESIDUA_HOST_DEVICE explicit limit_list(const Workspace& ws) : ws_(ws) {}

  template <class Visit>
  RESIDUA_HOST_DEVICE void for_each(Visit visit) const {
    ws_.group.for_each_record(rows(), count_, visit);
  }

  // Checks the limits and lists them, in the order of their places. A warm start takes the multipliers too.
  template <class T>
  RESIDUA_HOST_DEVICE fault load(const member_limits<T>& given, bool warm_start) {
    const layout s = ws_.size();
    const knot_vector rank = ws_[vector_name::spare];  // Among the knot's rows, from 1; or 0.
    int* const first = reinterpret_cast<int*>(ws_.limit_memory());
    fault found;
    ws_.group.for_each(s.knots, s.values(), [&](int k, int place) {
      const bounds limit = given.at(k, place);
      found.note(std::isnan(limit.lower) || std::isnan(limit.upper) || std::isnan(limit.l1 + limit.l2),
                 solve_status::non_finite, k);
      found.note(limit.lower > limit.upper || limit.lower == infinity || limit.upper == -infinity,
                 solve_status::infeasible, k);
      found.note(limit.l1 < 0 || limit.l2 < 0, solve_status::not_convex, k);
      rank.z(k)[place] =
          (limit.lower > -unlimited || limit.upper < unlimited) && limit.l1 + limit.l2 > 0 ? 1 : 0;
    });
    ws_.group.for_each(s.knots, [&](int k) {
      int count = 0;
      for (int place = 0; place < s.values(); ++place) rank.z(k)[place] = rank.z(k)[place] > 0 ? ++count : 0;
      first[k + 1] = count;
    });
    ws_.group.for_each(1, [&](int /*only*/) {
      first[0] = 0;
      for (int k = 0; k < s.knots; ++k) first[k + 1] += first[k];
    });
    count_ = first[s.knots];
    ws_.group.for_each(s.knots, s.values(), [&](int k, int place) {
      if (const auto own = static_cast<int>(rank.z(k)[place]); own > 0)
        ws_.group.put_record(
            rows(), first[k] + own - 1,
            row_of(given.at(k, place), k, place, warm_start ? given.multiplier(k, place) : 0));
    });
    return ws_.group.combine(found);
  }

  // The compliance of a row is its variance when each input is disturbed by G^-T times noise of unit
  // variance, for the factor without weights. A few such disturbances give it to within a small factor, which
  // is enough. Also lowers each reach to what the inputs can bring about.
  RESIDUA_HOST_DEVICE void find_compliances() const {
    constexpr int probes = 4;
    const layout s = ws_.size();
    const dimensions given = ws_.given();
    const knot_vector probe = ws_[vector_name::step], variance = ws_[vector_name::kept];
    ws_.clear(vector_name::kept);
    RESIDUA_UNROLL_BY(1)
    for (int p = 0; p < probes; ++p) {
      const knot_vector noise = ws_[vector_name::spare];
      ws_.group.for_each(s.knots, s.m, [&](int k, int i) {
        noise.u(k)[i] = k < given.steps() && i < given.m ? fixed_noise((k * given.m + i) * probes + p) : 0;
      });
      ws_.with_fixed_sizes([&](const auto& ws) {
        ws.group.for_each_knot(s.knots, [&](const auto& team, int k) {
          team.multiply(probe.u(k), nullptr, 1, ws.factor_at(k).Z, noise.u(k));
        });
      });
      roll_out(ws_, vector_name::step, nullptr);
      ws_.for_each_entry([&](int at) { variance[at] += probe[at] * probe[at] / probes; });
    }
    const scales<Workspace> scale(ws_);
    ws_.group.sum_columns(
        s.knots, s.w(), [&](int k, int i) { return largest{variance.z(k)[i]}; },
        [&](int i, largest widest) { scale.reach(i) = min_of(scale.reach(i), std::sqrt(widest.value)); });
    for_each([&](limit_row& row) {
      // A general row whose terms cancel to rounding errors cannot be moved at all.
      double terms = 0;
      for (int i = 0; row.place >= s.w() && i < s.w(); ++i) {
        const double entry = ws_.stage_at(row.knot).Et(i, row.place - s.w());
        terms += entry * variance.z(row.knot)[i] * entry;
      }
      row.compliance = variance[row.at] > 1e-26 * terms ? variance[row.at] : 0;
    });
  }

 private:
  [[nodiscard]] RESIDUA_HOST_DEVICE limit_row* rows() const {
    return reinterpret_cast<limit_row*>(ws_.limit_memory() + ws_.knots() * ws_.size().grain);
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE limit_row row_of(const bounds& limit, int k, int place,
                                                     double guess) const {
    const bool is_equality = limit.is_hard() && limit.lower == limit.upper;
    if (!is_finite(guess)) guess = 0;
    limit_row row{k,
                  place,
                  k * ws_.size().record() + place,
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

  // Between 1/2 and 3/2 in size, with either sign, by a multiplicative hash. No symmetry of a robot cancels
  // it.
  static RESIDUA_HOST_DEVICE double fixed_noise(int index) {
    auto bits = static_cast<std::uint32_t>(index + 1);
    for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 15)) * 0x9e3779b1U;
    return ((bits >> 31) == 0 ? 1 : -1) * (0.5 + 0x1p-31 * (bits & 0x7fffffffU));
  }

  const Workspace& ws_;
  int count_ = 0;
};

}  // namespace residua::control::detail
