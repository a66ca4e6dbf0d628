// One control problem in double, with its arrays under the names of the library's views, and what a solve
// gave.
#pragma once

#include <filesystem>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include <residua/control/problem.hpp>

namespace control_test {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

using array = std::vector<double>;
using arrays = std::map<std::string, array>;

struct instance {
  int n = 0;
  int m = 0;
  int rows = 0;
  int knots = 0;
  bool has_terminal_rows = false;
  arrays given;      // One that is missing is left out.
  arrays reference;  // The optimum's x and u, where it is known, and perhaps its costate and K0.
  bool is_infeasible = false;

  [[nodiscard]] int steps() const { return knots - 1; }
  [[nodiscard]] int row_knots() const { return has_terminal_rows ? knots : steps(); }
  /// The elements of each array of the solution.
  [[nodiscard]] std::map<std::string, int> solution_sizes() const;
};

struct outcome {
  residua::control::result<double> result{};
  arrays solved;

  [[nodiscard]] const array& at(const std::string& name) const { return solved.at(name); }
};

/// Sets arrays that are the same at that many knots.
void repeat(instance& problem, int knots, const arrays& knot);
instance without_limits(instance problem);

/// The members of a case of the data sets.
std::vector<instance> read_case(const std::filesystem::path& folder, bool with_limits);

/// The largest difference in a vector of `width` entries a knot, as a share of that entry's largest size in
/// `expected`. No size counts as under `floor` times the largest of all.
double error_by_entry(const array& found, const array& expected, int width, double floor = 0);
/// That of x and u together.
double error_of(const instance& problem, const outcome& found, double floor = 0);

/// The figures of a result, worked out in long double from the definitions.
struct figures {
  double cost;
  double stationarity;  // With the defect of the dynamics.
  double violation;
  double relative_violation;  // As a share of the sizes of its row's terms along the horizon.
  double outside_box;         // Of u alone.
};
figures figures_of(const instance& problem, const outcome& found);

}  // namespace control_test
