// The arrays of a problem's folder and of a solution's: their names and their axes.
#pragma once

#include <string>
#include <vector>

namespace solve_control {

// `row_knots` is N, or N + 1 with terminal rows.
enum class axis { steps, knots, row_knots, states, inputs, rows };

struct array_format {
  std::string name;
  std::vector<axis> axes;  // Of one member.

  [[nodiscard]] std::string file_name() const { return name + ".npy"; }
};

inline const std::vector<axis> like_x{axis::knots, axis::states};
inline const std::vector<axis> like_u{axis::steps, axis::inputs};
inline const std::vector<axis> like_g{axis::row_knots, axis::rows};

// The first file that has an axis sets its length.
inline const std::vector<array_format> required_arrays{
    {"A", {axis::steps, axis::states, axis::states}},
    {"B", {axis::steps, axis::states, axis::inputs}},
    {"Q", {axis::knots, axis::states, axis::states}},
    {"R", {axis::steps, axis::inputs, axis::inputs}},
    {"x0", {axis::states}},
};

// Zero where they are absent.
inline const std::vector<array_format> optional_arrays{
    {"c", {axis::steps, axis::states}},
    {"M", {axis::steps, axis::inputs, axis::states}},
    {"q", like_x},
    {"r", like_u},
};

// In the folder `limits`.
inline const std::vector<array_format> limit_arrays{
    {"u_min", like_u},
    {"u_max", like_u},
    {"x_min", like_x},
    {"x_max", like_x},
    {"x_l1", like_x},
    {"x_l2", like_x},
    {"C", {axis::row_knots, axis::rows, axis::states}},
    {"D", {axis::steps, axis::rows, axis::inputs}},
    {"g_min", like_g},
    {"g_max", like_g},
    {"g_l1", like_g},
    {"g_l2", like_g},
};

// Every run writes all of them, so none is ever left from an earlier one. The multipliers come last.
inline const std::vector<array_format> output_arrays{
    {"x", like_x},
    {"u", like_u},
    {"costate", like_x},
    {"K", {axis::steps, axis::inputs, axis::states}},
    {"u_multipliers", like_u},
    {"x_multipliers", like_x},
    {"g_multipliers", like_g},
};

inline bool is_multiplier(const array_format& format) { return format.name.ends_with("_multipliers"); }

// What may have limits. Their files are named after it, as in x_min and x_l1.
inline const std::vector<std::string> limited_values{"u", "x", "g"};

}  // namespace solve_control
