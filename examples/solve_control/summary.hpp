// The report of a run: one JSON object, or a summary.
#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include <residua/control.hpp>

#include "solve_control/options.hpp"
#include "solve_control/problem.hpp"
#include "solve_control/solve.hpp"
#include "support/report.hpp"
#include "support/text.hpp"

namespace solve_control {

// Here the residual is absolute.
inline support::report summarise(const problem& given, const solution& solved, residua::backend backend) {
  support::report report{
      .backend = backend, .path = given.has_limits() ? "qp" : "lqr", .solve_us = solved.solve_us};
  for (const auto& each : solved.results)
    report.include<double>({each.status, each.iterations, each.residual, each.residual, each.failed_knot});
  return report;
}

// None is worse than NaN.
inline double worst_violation(const solution& solved) {
  double worst = 0;
  for (const auto& each : solved.results) {
    if (std::isnan(each.violation) || each.violation > worst) worst = each.violation;
  }
  return worst;
}

inline void print_json(std::ostream& out, const solution& solved, const support::report& report) {
  using json = nlohmann::ordered_json;
  json members = json::array();
  for (const auto& [status, iterations, knot, cost, residual, violation] : solved.results) {
    members.push_back({{"status", residua::to_string(status)},
                       {"iterations", iterations},
                       {"failed_knot", knot == residua::no_knot ? json() : json(knot)},
                       {"cost", cost},
                       {"residual", residual},
                       {"violation", violation}});
  }
  json whole = support::as_json(report);
  whole["violation"] = worst_violation(solved);
  whole["members"] = std::move(members);
  out << whole.dump() << '\n';
}

// Such as "c, M", or nothing.
inline std::string names_among(const std::vector<std::vector<array_format>>& tables, const auto& is_wanted) {
  std::string names;
  for (const std::vector<array_format>& table : tables) {
    for (const array_format& format : table) {
      if (is_wanted(format.name)) names += (names.empty() ? "" : ", ") + format.name;
    }
  }
  return names;
}

// How the folder was read.
inline void print_problem(std::ostream& out, const problem& given, bool in_float) {
  using support::print_row;
  const auto [n, m, rows, knots, batch] = given.size.for_solver();
  print_row(out, "problems", "batch ", batch, ", knots ", knots, ", n ", n, ", m ", m, ", rows ", rows,
            given.size.has_terminal_rows() ? " (terminal too)" : "", in_float ? ", float" : ", double");
  const auto is_given = [&](const std::string& name) { return given.arrays.contains(name); };
  const std::string zero = names_among({optional_arrays}, [&](const auto& name) { return !is_given(name); });
  const std::string shared =
      names_among({required_arrays, optional_arrays, limit_arrays},
                  [&](const auto& name) { return is_given(name) && given.arrays.at(name).is_shared; });
  if (!zero.empty()) print_row(out, "zero", zero);
  if (!shared.empty() && batch > 1) print_row(out, "shared", shared);
  print_row(out, "limits", given.has_limits() ? names_among({limit_arrays}, is_given) : "none");
}

inline void print_summary(std::ostream& out, const options& chosen, const solution& solved,
                          const support::report& report) {
  using support::print_row;
  print_row(out, "method", solved.explanation);
  print_row(out, "device", support::device_name(report.backend));
  print_row(out, "status", residua::to_string(report.status));
  if (solved.results.size() == 1) {
    print_row(out, "cost", std::setprecision(7), solved.results.front().cost);
  } else if (!solved.results.empty()) {
    const auto [least, most] =
        std::ranges::minmax(solved.results, {}, &residua::control::result<double>::cost);
    print_row(out, "cost", std::setprecision(7), least.cost, " to ", most.cost);
  }
  print_row(out, "residual", report.residual);
  print_row(out, "violation", worst_violation(solved));
  print_row(out, "iterations", report.iterations);
  print_row(out, "solve", support::format_duration(report.solve_us));
  print_row(out, "output", chosen.output_folder, ": x, u, costate, K and the multipliers");
}

}  // namespace solve_control
