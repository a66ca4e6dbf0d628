#include "trajectory/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numbers>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "support/chart.hpp"
#include "support/svg.hpp"
#include "trajectory/summary.hpp"

namespace trajectory {
namespace {

using std::numbers::pi;
using support::axis, support::chart, support::faint, support::ink, support::pen, support::point, support::svg;
using place = std::array<double, 3>;

// All flights of a small batch, and an even sample of a large one.
std::vector<std::size_t> shown_problems(const run& flown) {
  constexpr std::size_t most_shown = 16;
  std::vector<std::size_t> shown(std::min(flown.flights.size(), most_shown));
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = i * flown.flights.size() / shown.size();
  return shown;
}

// Hues around the colour wheel, as the quadrotors stand around their ring.
std::string colour_of(std::size_t problem, const run& flown) {
  const double hue = 2 * pi * static_cast<double>(problem) / static_cast<double>(flown.flights.size());
  const auto channel = [&](int third) { return std::lround(125 + 100 * std::cos(hue - 2 * pi * third / 3)); };
  std::ostringstream colour;
  colour << "rgb(" << channel(0) << ',' << channel(1) * 5 / 6 << ',' << channel(2) << ')';
  return colour.str();
}

// A parallel projection, seen from above and to the side.
point project(const place& at) {
  constexpr point origin{380, 495};
  constexpr double pixels_per_metre = 65, azimuth = 0.3, elevation = 0.48;
  const double across = at[0] * std::cos(azimuth) - at[1] * std::sin(azimuth);
  const double away = at[0] * std::sin(azimuth) + at[1] * std::cos(azimuth);
  const double up = at[2] * std::cos(elevation) + away * std::sin(elevation);
  return {origin.x + pixels_per_metre * across, origin.y - pixels_per_metre * up};
}

place place_of(const state<>& x) { return {x[position], x[position + 1], x[position + 2]}; }

place below(const place& at) { return {at[0], at[1], 0}; }

// The point at `radius` and `angle` in the plane of the first two `axes` through `centre`.
place polar(place centre, const auto& axes, double radius, double angle) {
  for (int i = 0; i < 3; ++i)
    centre[i] += radius * (std::cos(angle) * axes[0][i] + std::sin(angle) * axes[1][i]);
  return centre;
}

void draw_ring(svg& page, const place& centre, const auto& axes, double radius, const pen& style) {
  const int segments = radius < 1 ? 16 : 96;
  std::vector<point> outline;
  for (int i = 0; i <= segments; ++i)
    outline.push_back(project(polar(centre, axes, radius, 2 * pi * i / segments)));
  page.polyline(outline, style);
}

void draw_ground(svg& page) {
  constexpr int radius = 5;
  constexpr std::array<place, 2> level{{{1, 0, 0}, {0, 1, 0}}};
  draw_ring(page, {}, level, radius, {.colour = faint, .fill = "#f6f8fa"});
  for (int metres = 1; metres < radius; ++metres) draw_ring(page, {}, level, metres, {.colour = faint});
}

void draw_quadrotor(svg& page, const state<>& x, const std::string& colour) {
  constexpr double arm = 0.2, rotor = 0.1;
  const auto axes = quadrotor::body_axes(x);
  for (int quarter = 0; quarter < 4; ++quarter) {
    const place hub = polar(place_of(x), axes, arm, quarter * pi / 2);
    page.line(project(place_of(x)), project(hub), {.colour = ink, .width = 1.4});
    draw_ring(page, hub, axes, rotor, {.colour = "white", .width = 0.6, .opacity = 0.85, .fill = colour});
  }
}

// A flight that is lost ends where it leaves the scene.
std::span<const sample> in_scene(const flight& one) {
  const auto is_inside = [](const sample& now) {
    const place at = place_of(now.x);
    return std::hypot(at[0], at[1]) < 5.7 && at[2] > 0 && at[2] < 5.5;
  };
  return {one.samples.begin(), std::find_if_not(one.samples.begin() + 1, one.samples.end(), is_inside)};
}

// One point for each step.
std::vector<point> trace(std::span<const sample> samples, const auto& point_of) {
  std::vector<point> points;
  points.reserve(samples.size());
  for (const sample& each : samples) points.push_back(point_of(each));
  return points;
}

void draw_scene(svg& page, const run& flown) {
  draw_ground(page);
  const std::vector<std::size_t> shown = shown_problems(flown);
  for (const std::size_t problem : shown) {
    const flight& one = flown.flights[problem];
    const pen shadow{.colour = colour_of(problem, flown), .width = 1.5, .opacity = 0.15};
    const place start = place_of(one.task.start);
    page.polyline(trace(in_scene(one), [](const sample& now) { return project(below(place_of(now.x))); }),
                  shadow);
    page.line(project(start), project(below(start)), shadow);
    page.polyline(trace(one.samples, [](const sample& now) { return project(place_of(now.target)); }),
                  {.colour = ink, .width = 0.7, .opacity = 0.45});
  }
  for (const std::size_t problem : shown) {
    const auto path =
        trace(in_scene(flown.flights[problem]), [](const sample& now) { return project(place_of(now.x)); });
    page.polyline(path, {.colour = colour_of(problem, flown), .width = 2, .opacity = 0.9}, "flight");
  }
  for (const std::size_t problem : shown) {
    const std::span<const sample> samples = in_scene(flown.flights[problem]);
    draw_quadrotor(page, samples.front().x, colour_of(problem, flown));
    draw_quadrotor(page, samples.back().x, colour_of(problem, flown));
  }
}

chart chart_over_time(double top, double height, const run& flown, const axis& values) {
  const double seconds = static_cast<double>(flown.solve_us.size()) * control_period;
  return {.corner = {790, top},
          .width = 300,
          .height = height,
          .x = axis::covering(0, 1.001 * seconds),
          .y = values};
}

// One value for each step.
std::vector<point> curve(const chart& frame, const auto& steps, const auto& value_of) {
  std::vector<point> points;
  points.reserve(steps.size());
  for (const auto& each : steps)
    points.push_back(frame.at(static_cast<double>(points.size()) * control_period, value_of(each)));
  return points;
}

void draw_thrusts(svg& page, const run& flown) {
  using quadrotor::least_thrust, quadrotor::most_thrust;
  const chart frame = chart_over_time(125, 160, flown, {least_thrust - 0.5, most_thrust + 0.5, 1});
  frame.draw_frame(page, "One quadrotor's four thrusts, in newtons", "");
  constexpr const char* red = "#cf222e";
  for (const auto& [limit, edge] : {std::pair{least_thrust, frame.y.least}, {most_thrust, frame.y.most}}) {
    const point left = frame.at(0, limit), right = frame.at(frame.x.most, limit);
    const point corner = frame.at(frame.x.most, edge);
    page.box(left, corner, {.colour = "none", .opacity = 0.08, .fill = red});
    page.polyline(std::array{left, right}, {.colour = red}, "limit");
    page.text({right.x - 6, (right.y + corner.y) / 2 + 4}, "limit", {.anchor = "end", .colour = red});
  }
  constexpr std::array<const char*, rotors> colours{"#0969da", "#1a7f37", "#bf8700", "#8250df"};
  for (int rotor = 0; rotor < rotors; ++rotor) {
    const auto thrust = [&](const sample& now) { return now.u[rotor]; };
    page.polyline(curve(frame, flown.flights[0].samples, thrust), {colours[rotor], 1.5, 0.9}, "thrust");
  }
}

void draw_errors(svg& page, const run& flown) {
  const chart frame = chart_over_time(355, 85, flown, {0, 2.2, 1});
  frame.draw_frame(page, "Distance from the track, in metres", "");
  for (const std::size_t problem : shown_problems(flown)) {
    page.polyline(curve(frame, flown.flights[problem].samples, tracking_error),
                  {colour_of(problem, flown), 1.2, 0.8});
  }
}

void draw_iterations(svg& page, std::span<const run> runs) {
  const chart frame = chart_over_time(510, 100, runs.front(), {0, 10, 5});
  frame.draw_frame(page, "Mean iterations of a solve", "seconds");
  constexpr std::array colours{"#8c959f", "#d1570f", "#0969da"};
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const pen style{.colour = colours[index % colours.size()], .width = 1.5};
    page.polyline(curve(frame, iterations_by_step(runs[index]), std::identity{}), style);
    page.key({frame.corner.x + 180, frame.corner.y + 11 + 14 * static_cast<double>(index)}, style,
             to_string(runs[index].strategy));
  }
}

}  // namespace

std::string draw(std::span<const run> runs) {
  const run& shown = runs.back();
  svg page(1130, 680);
  page.text({40, 46}, "Thrown quadrotors join a rising spiral, with little thrust to spare",
            {.size = 22, .colour = ink});
  page.text({40, 70},
            "Model-predictive control of a batch of " + std::to_string(shown.flights.size()) +
                ", in gusts. Thin lines are the tracks to follow. Rings on the ground are 1 m apart.",
            {.size = 13});

  draw_scene(page, shown);
  draw_thrusts(page, shown);
  draw_errors(page, shown);
  draw_iterations(page, runs);
  return page.document();
}

}  // namespace trajectory
