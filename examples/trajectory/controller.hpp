// Flies a batch of quadrotors under model-predictive control, on the GPU or the CPU.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <residua/core.hpp>

#include "trajectory/problem.hpp"
#include "trajectory/sample.hpp"

namespace trajectory {

/// What each step's solve starts from.
enum class strategy : std::uint8_t {
  cold,     ///< Nothing.
  warm,     ///< The last step's multipliers, where they are.
  shifted,  ///< The same, moved on by one knot as the plan is.
};

inline const char* to_string(strategy chosen) {
  if (chosen == strategy::cold) return "cold";
  return chosen == strategy::warm ? "warm" : "warm, shifted";
}

struct controller_options {
  residua::backend backend = residua::backend::cpu;
  trajectory::strategy strategy = strategy::shifted;
  int knots = 32;
  int steps = 150;
  std::uint32_t max_iterations = 100;
};

struct flight {
  trajectory::task task;
  std::vector<sample> samples;  ///< One for each step.
};

struct run {
  trajectory::strategy strategy;
  std::string explanation;  ///< The solver's own.
  std::vector<flight> flights{};
  std::vector<double> solve_us{};  ///< For each step, the time of the solver's call on the whole batch.
};

/// A quadrotor whose solves fail says so in its samples, and harms no other.
run fly(std::span<const task> tasks, const controller_options& options);

}  // namespace trajectory
