// A batch of problems of one shape, in T, where the solver under test can reach it.
#pragma once

#include <cmath>
#include <cuda/std/span>
#include <map>
#include <string>
#include <vector>

#include <residua/control/options.hpp>
#include <residua/control/problem.hpp>

#include "control/instance.hpp"
#include "support/device_array.hpp"

namespace control_test {

namespace control = residua::control;

template <class T>
class placed {
 public:
  /// The solution starts as the guesses, or else as NaN.
  explicit placed(const std::vector<instance>& members, const std::vector<outcome>& guesses = {})
      : first_(members.at(0)), results_(members.size()) {
    for (const auto& entry : first_.given) {
      array all;
      for (const instance& member : members) append(all, member.given.at(entry.first));
      arrays_.try_emplace(entry.first, all);
    }
    for (const auto& [name, size] : first_.solution_sizes()) {
      array all;
      for (const outcome& guess : guesses) append(all, guess.at(name));
      all.resize(members.size() * size, NAN);
      arrays_.try_emplace(name, all);
    }
  }

  [[nodiscard]] control::view<T> operator[](const std::string& name) const {
    const auto found = arrays_.find(name);
    return found == arrays_.end() ? control::view<T>{} : control::view<T>(found->second);
  }

  [[nodiscard]] control::shape shape() const {
    return {static_cast<unsigned>(first_.n), static_cast<unsigned>(first_.m),
            static_cast<unsigned>(first_.rows), static_cast<unsigned>(first_.knots), results_.size()};
  }
  [[nodiscard]] control::problem<T> problem() const {
    const placed& a = *this;
    return {a["A"], a["B"], a["c"], a["Q"], a["R"], a["M"], a["q"], a["r"], a["x0"]};
  }
  [[nodiscard]] control::linear_terms<T> terms() const {
    const placed& a = *this;
    return {a["c"], a["q"], a["r"], a["x0"]};
  }
  [[nodiscard]] control::limits<T> limits() const {
    const placed& a = *this;
    return {a["u_min"],
            a["u_max"],
            a["x_min"],
            a["x_max"],
            a["C"],
            a["D"],
            a["g_min"],
            a["g_max"],
            a["x_l1"],
            a["x_l2"],
            a["g_l1"],
            a["g_l2"],
            first_.has_terminal_rows};
  }
  [[nodiscard]] control::solution<T> solution() const {
    const placed& a = *this;
    return {a["x"], a["u"], a["costate"], a["K"], a["u_multipliers"], a["x_multipliers"], a["g_multipliers"]};
  }
  [[nodiscard]] cuda::std::span<control::result<T>> result_span() const {
    return {results_.data(), results_.size()};
  }

  std::vector<outcome> read() {
    std::vector<outcome> found;
    for (const control::result<T>& r : results_.read())
      found.push_back({{r.status, r.iterations, r.failed_knot, r.cost, r.residual, r.violation}, {}});
    for (const auto& [name, size] : first_.solution_sizes()) {
      const T* next = arrays_.at(name).read().data();
      for (outcome& member : found) {
        member.solved[name].assign(next, next + size);
        next += size;
      }
    }
    return found;
  }

 private:
  static void append(array& to, const array& more) { to.insert(to.end(), more.begin(), more.end()); }

  instance first_;
  std::map<std::string, device_array<T>> arrays_;
  device_array<control::result<T>> results_;
};

}  // namespace control_test
