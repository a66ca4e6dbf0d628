// Draws a plan.
#pragma once

#include <string>

#include "trajectory/planner.hpp"

namespace trajectory {

/// An SVG document with the shown flights in space, their tilt over time and the fall of their defects.
std::string draw(const plan& result);

}  // namespace trajectory
