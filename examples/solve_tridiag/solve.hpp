// The timed solve: the one part of the tool that needs nvcc.
#pragma once

#include <string>
#include <vector>

#include <residua/batched/problem.hpp>
#include <residua/core/backend.hpp>
#include <residua/core/solve_result.hpp>
#include <residua/core/stop_rule.hpp>

#include "solve_tridiag/problem.hpp"

namespace solve_tridiag {

// Widened to double, which is exact, so that the rest of the tool need not be a template.
struct solution {
  std::vector<double> x;
  std::vector<residua::solve_result<double>> results;
  std::string path;
  std::string explanation;
  double setup_us = 0;
  double solve_us = 0;
};

// Builds the preconditioners and solves, each at least `runs` times, in float or double.
template <class T>
solution solve(const problem& systems, residua::backend backend,
               residua::batched::preconditioner preconditioner, const residua::stop_rule<T>& stop, int runs);

}  // namespace solve_tridiag
