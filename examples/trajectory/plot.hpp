// Draws the runs.
#pragma once

#include <span>
#include <string>

#include "trajectory/controller.hpp"

namespace trajectory {

/// An SVG document with the last run's flights, thrusts and tracking errors, and the iterations of every run.
std::string draw(std::span<const run> runs);

}  // namespace trajectory
