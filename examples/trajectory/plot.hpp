// Draws the runs.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "trajectory/controller.hpp"

namespace trajectory {

/// An SVG document with the last run's flights and tracking errors, and the solve times of every run.
std::string draw(std::span<const run> runs, std::string_view device);

}  // namespace trajectory
