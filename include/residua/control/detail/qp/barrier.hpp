// The interior-point method's equations for one side, with its own variables eliminated. For a target mu:
//
//   excess - v + s = 0        s lambda = mu
//   l1 + l2 v = lambda + nu   v nu = mu
//
// Newton's method leaves  d lambda = weight * (the step of the excess) + push,  and the rest follows from
// that.
#pragma once

#include <cmath>

#include <residua/control/detail/qp/limit_row.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// What a step aims at: mu, perhaps less the products of the last step, which Newton's method leaves out.
struct barrier_target {
  double mu = 0;
  bool corrects = false;
};

class barrier_side {
 public:
  RESIDUA_HOST_DEVICE barrier_side(const limit_row& row, const side& own, double give, double excess = 0,
                                   barrier_target target = {})
      : at_(own.at), is_equality_(row.is_equality()) {
    const side_variables last = target.corrects ? own.step : side_variables{};
    double open = excess;
    if (!row.is_hard()) {
      // dv = softness * (d lambda + lag)
      softness_ = 1 / (row.l2 + (row.has_kink() ? at_.nu / at_.v : 0));
      if (row.has_kink()) of_v_ = (target.mu - last.v * last.nu) / at_.v - at_.nu;
      lag_ = at_.lambda + (at_.nu - row.l1) - row.l2 * at_.v + of_v_;
      open -= at_.v + softness_ * lag_;
    }
    if (is_equality_) {
      weight_ = 1 / (give * row.compliance);
      push_ = weight_ * open;
      return;
    }
    of_s_ = target.mu - last.s * last.lambda;
    const double inverse = 1 / (at_.s + at_.lambda * (softness_ + give * row.compliance));
    weight_ = at_.lambda * inverse;
    push_ = (at_.lambda * open + of_s_) * inverse;
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE double weight() const { return weight_; }
  [[nodiscard]] RESIDUA_HOST_DEVICE double force() const { return at_.lambda + push_; }

  [[nodiscard]] RESIDUA_HOST_DEVICE side_variables step(double of_excess) const {
    const double lambda = weight_ * of_excess + push_;
    const double v = softness_ * (lambda + lag_);
    return {is_equality_ ? 0 : (of_s_ - at_.s * (at_.lambda + lambda)) / at_.lambda, lambda, v,
            at_.nu > 0 ? of_v_ - at_.nu * v / at_.v : 0};
  }

 private:
  side_variables at_;
  bool is_equality_;
  double softness_ = 0;
  double lag_ = 0;
  double of_v_ = 0;
  double of_s_ = 0;
  double weight_ = 0;
  double push_ = 0;
};

// The a > 0 of the pair with a - b = difference and a b = product.
RESIDUA_HOST_DEVICE double centred(double difference, double product) {
  const double larger = (std::fabs(difference) + std::sqrt(difference * difference + 4 * product)) / 2;
  return difference >= 0 ? larger : product / larger;
}

// Variables on the central path for mu, near to those that the side would settle on by itself.
RESIDUA_HOST_DEVICE side_variables starting_point(const limit_row& row, double excess, double mu) {
  const double c = row.compliance;
  const double alone = row.settle(0, excess).multiplier;
  if (row.is_equality()) return {0, 0, 0, 0};
  const double left = excess - c * alone;  // v - s
  side_variables start{};
  start.s = centred(max_of(-left, 0.0) - c * alone, c * mu);
  start.lambda = mu / start.s;
  if (row.has_kink()) {
    const double v = max_of(left, 0.0);
    start.v = centred(v - c * max_of(row.l1 + row.l2 * v - alone, 0.0), c * mu);
    start.nu = mu / start.v;
  } else if (!row.is_hard()) {
    start.v = start.lambda / row.l2;
  }
  return start;
}

// The piece that a side is heading for: of each pair, the one that the step shrinks the more goes to zero.
// El-Bakry, Tapia and Zhang, "A study of indicators for identifying zero variables in interior-point
// methods", SIAM Review 36 (1994).
RESIDUA_HOST_DEVICE piece predicted_piece(const limit_row& row, const side& own) {
  const side_variables &at = own.at, &step = own.step;
  if (row.is_equality()) return piece::on_bound;
  if (step.lambda * at.s < step.s * at.lambda) return piece::inside;
  if (row.is_hard()) return piece::on_bound;
  return row.has_kink() && step.v * at.nu < step.nu * at.v ? piece::on_bound : piece::beyond;
}

}  // namespace residua::control::detail
