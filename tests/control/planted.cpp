#include "control/planted.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <string>

namespace control_test {
namespace {

class dice {
 public:
  explicit dice(unsigned seed) : engine_(seed) {}

  int between(int least, int most) { return least + static_cast<int>(engine_() % (most - least + 1)); }
  bool one_in(int count) { return between(1, count) == 1; }
  double on_grid(int most, double spacing) { return between(-most, most) * spacing; }
  double power_of_two(int least, int most) { return std::ldexp(1.0, between(least, most)); }
  array on_grid(int count, int most, double spacing) {
    array values(count);
    for (double& value : values) value = on_grid(most, spacing);
    return values;
  }

 private:
  std::mt19937 engine_;
};

// A limited value: entry `index` of the arrays that begin with u, x or g.
struct place {
  std::string name;
  int index;
};

class planter {
 public:
  planter(kind which, sizes size, unsigned seed) : kind_(which), dice_(seed), n_(size.n), m_(size.m) {
    p_ = {size.n, size.m, size.rows, size.knots, size.rows > 0 && dice_.one_in(2), {}, {}};
    value_["x"] = dice_.on_grid(p_.knots * n_, 8, 0.25);
    value_["u"] = dice_.on_grid(p_.steps() * m_, 8, 0.25);
    for (int i = 0; i < n_; ++i) value_["x"][i] = dice_.one_in(2) ? 1 : -2;  // No state is zero throughout.
    for (int i = 0; i < m_ && p_.steps() > 0; ++i) value_["u"][i] = dice_.one_in(2) ? 1 : -2;
  }

  instance finish() {
    draw_dynamics();
    draw_cost();
    draw_rows();
    if (kind_ != kind::no_limits) draw_limits();
    if (kind_ == kind::barely_feasible || kind_ == kind::infeasible) draw_certificate();
    fit_terms();
    p_.reference = {{"x", value_["x"]}, {"u", value_["u"]}};
    return p_;
  }

 private:
  array& at(const std::string& name) { return p_.given[name]; }
  double z(int k, int j) {
    if (j >= m_) return value_["x"][k * n_ + j - m_];
    return k < p_.steps() ? value_["u"][k * m_ + j] : 0;
  }
  double& W(int k, int i, int j) {
    return j < m_ ? at("B")[(k * n_ + i) * m_ + j] : at("A")[(k * n_ + i) * n_ + j - m_];
  }
  double E(int row, int j) {
    if (j >= m_) return at("C")[row * n_ + j - m_];
    return row < p_.steps() * p_.rows ? at("D")[row * m_ + j] : 0;
  }

  // Dense and perhaps unstable, or chains of integrators, whose first states no input reaches at first.
  void draw_dynamics() {
    const bool integrates = dice_.one_in(3);
    const double diagonal = integrates ? 1 : dice_.between(12, 17) / 16.0;
    at("A") = dice_.on_grid(p_.steps() * n_ * n_, integrates ? 0 : 1, n_ > 16 ? 1 / 32.0 : 1 / 8.0);
    at("B") = dice_.on_grid(p_.steps() * n_ * m_, 4, 0.25);
    const int driven = std::min(n_, std::max(m_, (n_ + 2) / 3));
    for (int k = 0; k < p_.steps(); ++k) {
      for (int i = 0; i < n_; ++i) {
        W(k, i, m_ + i) += diagonal;
        if (!integrates || i + driven >= n_) continue;
        W(k, i, m_ + i + driven) = 0.125;
        for (int j = 0; j < m_; ++j) W(k, i, j) = 0;
      }
    }
  }

  // A Gram matrix of any rank, plus a multiple of I in R.
  void draw_cost() {
    const int w = m_ + n_, rank = dice_.between(0, std::min(w, 12));
    const double least_R = dice_.power_of_two(-8, 0);
    const bool crosses = dice_.one_in(2);
    for (int k = 0; k < p_.knots; ++k) {
      const array root = dice_.on_grid(w * rank, 2, 0.5);
      const auto H = [&](int i, int j) {
        double sum = i == j && i < m_ ? least_R : 0;
        for (int c = 0; c < rank; ++c) sum += root[i * rank + c] * root[j * rank + c];
        return sum;
      };
      for (int i = 0; i < n_ * n_; ++i) at("Q").push_back(H(m_ + i / n_, m_ + i % n_));
      if (k == p_.steps()) break;
      for (int i = 0; i < m_ * m_; ++i) at("R").push_back(H(i / m_, i % m_));
      for (int i = 0; i < m_ * n_; ++i) at("M").push_back(crosses ? H(i / n_, m_ + i % n_) : 0);
    }
  }

  void draw_rows() {
    at("C") = dice_.on_grid(p_.row_knots() * p_.rows * n_, dice_.one_in(3) ? 0 : 2, 0.5);
    at("D") = dice_.on_grid(p_.steps() * p_.rows * m_, dice_.one_in(4) ? 0 : 2, 0.5);
    for (int k = 0; kind_ == kind::degenerate && p_.rows > 1 && k < p_.steps(); k += 2) {
      std::copy_n(&at("C")[k * p_.rows * n_], n_, &at("C")[(k * p_.rows + 1) * n_]);
      std::copy_n(&at("D")[k * p_.rows * m_], m_, &at("D")[(k * p_.rows + 1) * m_]);
    }
    value_["g"].assign(p_.row_knots() * p_.rows, 0);
    for (int row = 0; row < p_.row_knots() * p_.rows; ++row) {
      for (int j = 0; j < m_ + n_; ++j) value_["g"][row] += E(row, j) * z(row / p_.rows, j);
    }
    for (const auto& [name, values] : value_) force_[name].assign(values.size(), 0);
  }

  // Puts a side on the optimum, or `beyond` it by that much.
  void hold(const place& own, double sign, double force, double beyond = 0) {
    const double bound = value_[own.name][own.index] - sign * beyond;
    at(own.name + (sign > 0 ? "_max" : "_min"))[own.index] = bound;
    double& other = at(own.name + (sign > 0 ? "_min" : "_max"))[own.index];
    if (sign * other > sign * bound) other = bound;
    force_[own.name][own.index] = sign * force;
  }

  void draw_limit(const place& own, int one_active_in) {
    const double value = value_[own.name][own.index], sign = dice_.one_in(2) ? 1 : -1;
    if (!dice_.one_in(4)) at(own.name + "_min")[own.index] = value - dice_.power_of_two(-6, 1);
    if (!dice_.one_in(4)) at(own.name + "_max")[own.index] = value + dice_.power_of_two(-6, 1);
    if (kind_ == kind::soft && own.name != "u" && !dice_.one_in(4)) {
      const double l1 = at(own.name + "_l1")[own.index] = dice_.one_in(3) ? 0 : dice_.power_of_two(-3, 7);
      const double l2 = at(own.name + "_l2")[own.index] = dice_.one_in(3) ? 0 : dice_.power_of_two(-3, 7);
      const double beyond = dice_.one_in(3) ? 0 : dice_.power_of_two(-4, 0);
      if (dice_.one_in(3))
        hold(own, sign, beyond > 0 ? l1 + l2 * beyond : l1 * dice_.between(0, 4) / 4, beyond);
    } else if (dice_.one_in(one_active_in)) {
      const bool is_degenerate = kind_ == kind::degenerate && dice_.one_in(3);
      if (kind_ == kind::degenerate && dice_.one_in(4)) hold(own, -sign, 0);
      hold(own, sign, is_degenerate ? 0 : dice_.power_of_two(-4, 3));
    }
  }

  void draw_limits() {
    for (const auto& [name, values] : value_) {
      at(name + "_min").assign(values.size(), -infinity);
      at(name + "_max").assign(values.size(), infinity);
      if (kind_ == kind::soft && name != "u")
        at(name + "_l1") = at(name + "_l2") = array(values.size(), infinity);
      if (dice_.one_in(5)) continue;
      // As a rule, fewer sides are active than there are inputs to meet them.
      const int width = name == "x" ? n_ : p_.rows;
      const int rarity = name == "u" ? dice_.between(2, 6)
                                     : 1 + dice_.between(kind_ == kind::degenerate ? 1 : 4, 12) * width / m_;
      for (int index = name == "x" ? n_ : 0; index < static_cast<int>(values.size()); ++index)
        draw_limit({name, index}, rarity);
    }
    for (int i = 0; kind_ == kind::terminal_equality && p_.steps() > 0 && i < n_; ++i) {
      hold({"x", p_.steps() * n_ + i}, -1, 0);
      hold({"x", p_.steps() * n_ + i}, 1, dice_.on_grid(8, 0.5));
    }
  }

  // One state is as low as the limits before it allow: those of the inputs, or a general row at each knot.
  void draw_certificate() {
    const bool by_rows = p_.rows > 0 && dice_.one_in(2);
    const int last = dice_.between(1, by_rows ? std::min(p_.steps(), 3) : p_.steps());
    const place state{"x", last * n_ + dice_.between(0, n_ - 1)};
    array adjoint(m_ + n_);
    adjoint[m_ + state.index % n_] = 1;
    for (int k = last - 1; k >= 0; --k) {
      array earlier(m_ + n_);
      for (int j = 0; j < m_ + n_; ++j) {
        for (int i = 0; i < n_; ++i) earlier[j] += W(k, i, j) * adjoint[m_ + i];
      }
      adjoint = earlier;
      for (int j = 0; j < m_ && !by_rows; ++j) {
        if (adjoint[j] != 0) hold({"u", k * m_ + j}, adjoint[j] > 0 ? -1 : 1, dice_.between(0, 2));
      }
      if (by_rows) replace_first_row(k, adjoint);
    }
    p_.is_infeasible = kind_ == kind::infeasible;
    at("x_min")[state.index] = -infinity;
    if (p_.is_infeasible) {
      hold(state, 1, 0, dice_.power_of_two(-10, 0));
    } else {
      hold(state, 1, 0, dice_.one_in(3) ? 0 : -dice_.power_of_two(-20, -8));
    }
  }

  void replace_first_row(int k, const array& normal) {
    const place row{"g", k * p_.rows};
    std::fill_n(&at("C")[row.index * n_], n_, 0);
    std::copy_n(normal.begin(), m_, &at("D")[row.index * m_]);
    value_["g"][row.index] = 0;
    for (int j = 0; j < m_; ++j) value_["g"][row.index] += normal[j] * z(k, j);
    at("g_max")[row.index] = infinity;
    hold(row, -1, dice_.between(0, 2));
  }

  double gradient_of_cost(int k, int j) {
    double sum = 0;
    for (int i = k < p_.steps() ? 0 : m_; i < m_ + n_; ++i) {
      const int low = std::min(i, j), high = std::max(i, j);
      if (high < m_) {
        sum += at("R")[(k * m_ + i) * m_ + j] * z(k, i);
      } else {
        sum +=
            (low < m_ ? at("M")[(k * m_ + low) * n_ + high - m_] : at("Q")[(k * n_ + i - m_) * n_ + j - m_]) *
            z(k, i);
      }
    }
    return sum;
  }

  void fit_terms() {
    const array costate = dice_.on_grid(p_.knots * n_, 4, 0.25);
    at("x0").assign(value_["x"].begin(), value_["x"].begin() + n_);
    for (int k = 0; k < p_.knots; ++k) {
      const bool has_step = k < p_.steps();
      for (int j = has_step ? 0 : m_; j < m_ + n_; ++j) {
        double sum =
            gradient_of_cost(k, j) +
            (j < m_ ? force_["u"][k * m_ + j] : force_["x"][k * n_ + j - m_] - costate[k * n_ + j - m_]);
        for (int i = 0; has_step && i < n_; ++i) sum += W(k, i, j) * costate[(k + 1) * n_ + i];
        for (int row = k * p_.rows; k < p_.row_knots() && row < (k + 1) * p_.rows; ++row)
          sum += E(row, j) * force_["g"][row];
        at(j < m_ ? "r" : "q").push_back(-sum);
      }
      for (int i = 0; has_step && i < n_; ++i) {
        double rest = z(k + 1, m_ + i);
        for (int j = 0; j < m_ + n_; ++j) rest -= W(k, i, j) * z(k, j);
        at("c").push_back(rest);
      }
    }
  }

  kind kind_;
  dice dice_;
  int n_;
  int m_;
  instance p_;
  arrays value_;  // Of x, u and g at the optimum.
  arrays force_;  // Their multipliers.
};

}  // namespace

const char* name_of(kind which) {
  constexpr const char* names[] = {"no limits", "plain",           "degenerate", "terminal equality",
                                   "soft",      "barely feasible", "infeasible"};
  return names[static_cast<int>(which)];
}

instance planted(kind which, sizes size, unsigned seed) { return planter(which, size, seed).finish(); }

instance planted(kind which, unsigned seed) {
  dice draw(~seed);
  return planted(
      which, {draw.between(1, 12), draw.between(1, 6), std::max(draw.between(-2, 4), 0), draw.between(2, 40)},
      seed);
}

instance rescaled(instance problem, int octaves, unsigned seed) {
  dice draw(seed);
  const auto units = [&](int count) {
    array factors(count);
    for (double& factor : factors) factor = draw.power_of_two(-octaves, octaves);
    return factors;
  };
  const auto power = [](array factors, int exponent) {
    for (double& factor : factors) factor = std::pow(factor, exponent);
    return factors;
  };
  const array x = units(problem.n), u = units(problem.m), g = units(problem.rows), one{1};
  const array per_x = power(x, -1), per_u = power(u, -1);
  const double cost = units(1)[0];
  const auto scale = [](arrays& all, const char* name, const array& by_row, const array& by_column,
                        double factor = 1) {
    if (!all.contains(name)) return;
    for (std::size_t i = 0; i < all[name].size(); ++i)
      all[name][i] *= factor * by_row[i / by_column.size() % by_row.size()] * by_column[i % by_column.size()];
  };
  arrays& given = problem.given;
  scale(given, "A", x, per_x);
  scale(given, "B", x, per_u);
  scale(given, "C", g, per_x);
  scale(given, "D", g, per_u);
  scale(given, "Q", per_x, per_x, cost);
  scale(given, "R", per_u, per_u, cost);
  scale(given, "M", per_u, per_x, cost);
  scale(given, "r", per_u, one, cost);
  scale(given, "x_l2", power(x, -2), one, cost);
  scale(given, "g_l1", power(g, -1), one, cost);
  scale(given, "g_l2", power(g, -2), one, cost);
  for (const char* name : {"q", "x_l1"}) scale(given, name, per_x, one, cost);
  for (const char* name : {"c", "x0", "x_min", "x_max"}) scale(given, name, x, one);
  for (const char* name : {"u_min", "u_max"}) scale(given, name, u, one);
  for (const char* name : {"g_min", "g_max"}) scale(given, name, g, one);
  scale(problem.reference, "x", x, one);
  scale(problem.reference, "u", u, one);
  return problem;
}

}  // namespace control_test
