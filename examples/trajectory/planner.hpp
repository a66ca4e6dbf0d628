// Optimises a batch of trajectories on the GPU or the CPU.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <residua/core/backend.hpp>

#include "trajectory/problem.hpp"
#include "trajectory/sqp.hpp"

namespace trajectory {

struct planner_options {
  residua::backend backend = residua::backend::cpu;
  trajectory::horizon horizon{};
  int max_steps = 50;
};

/// The answer to one task.
struct flight {
  trajectory::task task;
  trajectory::outcome outcome{};
  std::vector<stage_vector> stages{};  ///< The state and control at each knot.
  std::vector<real> defects{};         ///< Of the first guess, then after each step.
};

struct plan {
  trajectory::horizon horizon;
  std::string solver_path;  ///< How the linear systems were solved.
  std::vector<flight> flights{};
};

/// A problem that does not converge says so in its outcome, and harms no other.
plan make_plan(std::span<const task> tasks, const planner_options& options);

}  // namespace trajectory
