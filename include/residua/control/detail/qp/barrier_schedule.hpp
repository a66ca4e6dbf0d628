// The interior-point method's rules of thumb. They decide how soon it ends, but never what it claims. The
// constants were chosen on the real and the planted problems of tests/control.
#pragma once

#include <residua/control/detail/arrays.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

class barrier_schedule {
 public:
  RESIDUA_HOST_DEVICE explicit barrier_schedule(double mu) : first_mu_(mu) {}

  [[nodiscard]] RESIDUA_HOST_DEVICE float top_give() const { return top_give_; }
  [[nodiscard]] RESIDUA_HOST_DEVICE double first_mu() const { return first_mu_; }

  // Limits that work against each other need far larger multipliers than each would alone. A short first step
  // shows it, and a start that is too high costs fewer iterations than one that is too low.
  RESIDUA_HOST_DEVICE bool starts_again(double length) {
    starts_left_ = length < 0.4 ? starts_left_ - 1 : 0;
    if (starts_left_ > 0) first_mu_ *= 1000;
    return starts_left_ > 0;
  }

  // The springs stiffen as mu falls. Stiff from the start, they would let the multipliers of limits that
  // leave no interior grow without bound. A run of short steps suggests that there is no solution, and with
  // softer springs the steps settle on the proof of that.
  RESIDUA_HOST_DEVICE float next_give(float give, double mu, double length) {
    short_steps_ = length < 0.1 ? short_steps_ + 1 : 0;
    if (short_steps_ == 6 && top_give_ == first_give) {
      first_mu_ = mu;
      return top_give_ = 1e-5F;
    }
    return static_cast<float>(
        min_of<double>(give, max_of(mu > 0 ? agreed(top_give_ * mu / first_mu_) : 0, 1e-11)));
  }

  // Whether the error has stopped falling. Short steps count for little, as they lead up to such a proof.
  RESIDUA_HOST_DEVICE bool has_stalled(double error, double length) {
    waited_ += least_error_ < 1e-5 ? 4 : length;
    if (error < 0.9 * least_error_) waited_ = 0;
    least_error_ = min_of(least_error_, error);
    return waited_ > 40;
  }

 private:
  static constexpr float first_give = 1e-8F;

  double first_mu_;
  float top_give_ = first_give;
  double least_error_ = infinity;
  double waited_ = 0;
  int starts_left_ = 3;
  int short_steps_ = 0;
};

}  // namespace residua::control::detail
