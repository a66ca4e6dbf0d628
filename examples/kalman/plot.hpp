// Draws a smoothed drive.
#pragma once

#include <span>
#include <string>

#include "kalman/model.hpp"
#include "kalman/simulation.hpp"

namespace kalman {

/// An SVG document with the whole track, and a close view of its longest outage with the errors there.
std::string draw(const drive& driven, std::span<const state> smoothed);

}  // namespace kalman
