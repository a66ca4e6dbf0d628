// One input, state or general row of a solution along the horizon, beside its limits.
#pragma once

#include <cmath>
#include <cstddef>
#include <numeric>
#include <string>
#include <vector>

#include "solve_control/problem.hpp"

namespace solve_control {

struct sample {
  double value;
  double lower;
  double upper;
  bool is_soft;
};

// The courses of one member. `kind` is one of `limited_values`.
class courses {
 public:
  courses(const problem& given, const array_set& solved, const std::string& kind, std::size_t member)
      : shape_(solved.at(kind + "_multipliers").shape),
        member_(member),
        own_(solved.get(kind)),
        x_(&solved.at("x")),
        u_(&solved.at("u")),
        C_(given.arrays.get("C")),
        D_(given.arrays.get("D")),
        lower_(given.arrays.get(kind + "_min")),
        upper_(given.arrays.get(kind + "_max")),
        l1_(given.arrays.get(kind + "_l1")),
        l2_(given.arrays.get(kind + "_l2")) {}

  [[nodiscard]] std::size_t count() const { return shape_[1]; }

  // A sample for each knot.
  [[nodiscard]] std::vector<sample> of(std::size_t entry) const {
    std::vector<sample> course;
    for (std::size_t k = 0; k < shape_[0]; ++k) {
      const auto read = [&](const array* from, double absent) {
        return from == nullptr ? absent : from->at(member_, k, entry);
      };
      const double value =
          own_ == nullptr ? term(C_, *x_, k, entry) + term(D_, *u_, k, entry) : read(own_, 0);
      const bool is_soft = (l1_ != nullptr || l2_ != nullptr) && read(l1_, 0) + read(l2_, 0) != HUGE_VAL;
      course.push_back({value, read(lower_, -HUGE_VAL), read(upper_, HUGE_VAL), is_soft});
    }
    return course;
  }

 private:
  // A row of C x or of D u. The terminal rows have no D.
  [[nodiscard]] double term(const array* matrix, const array& vector, std::size_t k, std::size_t row) const {
    if (matrix == nullptr || k >= matrix->shape[0]) return 0;
    const double* const first = &matrix->at(member_, k, row);
    return std::inner_product(first, first + matrix->shape[2], &vector.at(member_, k, 0), 0.0);
  }

  extents shape_;
  std::size_t member_;
  const array* own_;  // Null for the general rows.
  const array* x_;
  const array* u_;
  const array* C_;
  const array* D_;
  const array* lower_;
  const array* upper_;
  const array* l1_;
  const array* l2_;
};

}  // namespace solve_control
