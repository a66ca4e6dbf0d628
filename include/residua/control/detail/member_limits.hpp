// The limits and the multipliers of one member, in the caller's arrays.
#pragma once

#include <residua/control/detail/arrays.hpp>
#include <residua/control/detail/layout.hpp>
#include <residua/control/problem.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

template <class T>
RESIDUA_HOST_DEVICE bool has_any(const limits<T>& given) {
  return !(given.u_min.empty() && given.u_max.empty() && given.x_min.empty() && given.x_max.empty() &&
           given.g_min.empty() && given.g_max.empty());
}

// A limit from here on counts as infinite, so that its square cannot overflow.
inline constexpr double unlimited = 1e150;

// The limit on one value.
struct bounds {
  double lower = -infinity;
  double upper = infinity;
  double l1 = infinity;  // Infinite for a hard limit.
  double l2 = 0;

  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_hard() const { return l1 == infinity; }
};

// By knot and by place in a `knot_vector`'s record.
template <class T>
class member_limits {
 public:
  // `given` is null where no limits count.
  RESIDUA_HOST_DEVICE member_limits(const limits<T>* given, bool has_terminal_rows, const solution<T>& solved,
                                    member own, const layout& size)
      : given_(given),
        solved_(solved),
        own_(own),
        m_(size.m),
        w_(size.w()),
        row_knots_(own.size.row_knots(has_terminal_rows)) {}

  [[nodiscard]] RESIDUA_HOST_DEVICE bool any() const { return given_ != nullptr; }

  [[nodiscard]] RESIDUA_HOST_DEVICE bounds at(int k, int place) const {
    const extents shape = extents_at(place);
    const int i = entry_at(place);
    if (k >= shape.knots || i >= shape.rows || (k == 0 && is_state(place))) return {};
    const auto read = [&](const view<const T>* array, double absent) {
      return array->empty() ? absent : own_.of(*array, shape).at(k, i);
    };
    bounds found{read(choose(place, &given_->u_min, &given_->x_min, &given_->g_min), -infinity),
                 read(choose(place, &given_->u_max, &given_->x_max, &given_->g_max), infinity)};
    const view<const T>* const of_l1 = is_state(place) ? &given_->x_l1 : &given_->g_l1;
    const view<const T>* const of_l2 = is_state(place) ? &given_->x_l2 : &given_->g_l2;
    if (place < m_ || (of_l1->empty() && of_l2->empty())) return found;
    const double l1 = read(of_l1, 0), l2 = read(of_l2, 0);
    if (l1 + l2 == infinity) return found;
    found.l1 = l1;
    found.l2 = l2;
    return found;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE double multiplier(int k, int place) const {
    return multipliers_at(place)(k, entry_at(place));
  }
  RESIDUA_HOST_DEVICE void write_multiplier(int k, int place, double value) const {
    multipliers_at(place).write(k, entry_at(place), value);
  }

 private:
  template <class Value>
  [[nodiscard]] RESIDUA_HOST_DEVICE Value choose(int place, Value of_u, Value of_x, Value of_g) const {
    if (place < m_) return of_u;
    return place < w_ ? of_x : of_g;
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE bool is_state(int place) const { return place >= m_ && place < w_; }
  [[nodiscard]] RESIDUA_HOST_DEVICE int entry_at(int place) const { return place - choose(place, 0, m_, w_); }
  [[nodiscard]] RESIDUA_HOST_DEVICE extents extents_at(int place) const {
    const dimensions d = own_.size;
    return choose<extents>(place, {d.steps(), d.m}, {d.knots, d.n}, {row_knots_, d.rows});
  }
  [[nodiscard]] RESIDUA_HOST_DEVICE member_array<T> multipliers_at(int place) const {
    return own_.of(*choose(place, &solved_.u_multipliers, &solved_.x_multipliers, &solved_.g_multipliers),
                   extents_at(place));
  }

  const limits<T>* given_;
  const solution<T>& solved_;
  member own_;
  int m_;
  int w_;
  int row_knots_;
};

}  // namespace residua::control::detail
