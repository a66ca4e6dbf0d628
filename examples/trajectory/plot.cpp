#include "trajectory/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "trajectory/summary.hpp"
#include "trajectory/svg.hpp"

namespace trajectory {
namespace {

using std::numbers::pi;
using place = std::array<double, 3>;

constexpr std::string_view ink = "#1f2328";
constexpr const char* faint = "#d8dee4";

// Hues around the colour wheel, as the quadrotors stand around their ring.
std::string colour_of(std::size_t problem, const plan& result) {
  const double hue = 2 * pi * static_cast<double>(problem) / static_cast<double>(result.flights.size());
  const auto channel = [&](int third) { return std::lround(125 + 100 * std::cos(hue - 2 * pi * third / 3)); };
  std::ostringstream colour;
  colour << "rgb(" << channel(0) << ',' << channel(1) * 5 / 6 << ',' << channel(2) << ')';
  return colour.str();
}

// A parallel projection, seen from above and to the side.
point project(const place& at) {
  constexpr point origin{370, 470};
  constexpr double pixels_per_metre = 66, azimuth = 0.3, elevation = 0.48;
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
    page.line(project(place_of(x)), project(hub), {.colour = std::string(ink), .width = 1.4});
    draw_ring(page, hub, axes, rotor, {.colour = "white", .width = 0.6, .opacity = 0.85, .fill = colour});
  }
}

// One point for each knot of a flight.
std::vector<point> trace(const flight& flown, const auto& point_of) {
  std::vector<point> points;
  points.reserve(flown.stages.size());
  for (const stage_vector& stage : flown.stages) points.push_back(point_of(stage.x));
  return points;
}

void draw_scene(svg& page, const plan& result) {
  draw_ground(page);
  const std::vector<std::size_t> shown = shown_problems(result);
  for (const std::size_t problem : shown) {
    const flight& flown = result.flights[problem];
    const pen shadow{.colour = colour_of(problem, result), .width = 1.5, .opacity = 0.2};
    const place start = place_of(flown.task.start);
    page.polyline(trace(flown, [](const state<>& x) { return project(below(place_of(x))); }), shadow);
    page.line(project(start), project(below(start)), shadow);
  }
  for (const std::size_t problem : shown) {
    const std::string colour = colour_of(problem, result);
    const auto path = trace(result.flights[problem], [](const state<>& x) { return project(place_of(x)); });
    page.polyline(path, {.colour = colour, .width = 2, .opacity = 0.9}, "flight");
  }
  for (const std::size_t problem : shown) {
    const std::vector<stage_vector>& stages = result.flights[problem].stages;
    draw_quadrotor(page, stages.front().x, colour_of(problem, result));
    draw_quadrotor(page, stages.back().x, colour_of(problem, result));
  }
}

struct axis {
  double least;
  double most;
  double tick;
  std::string_view tick_prefix{};

  [[nodiscard]] double share(double value) const {
    return std::clamp((value - least) / (most - least), 0.0, 1.0);
  }

  void for_each_tick(const auto& visit) const {
    for (int i = 0; least + i * tick <= most; ++i) {
      std::ostringstream label;
      label << tick_prefix << least + i * tick;
      visit(least + i * tick, label.str());
    }
  }
};

struct chart {
  static constexpr double left = 790, width = 300, height = 190;
  double top;
  axis x;
  axis y;

  [[nodiscard]] point at(double x_value, double y_value) const {
    return {left + width * x.share(x_value), top + height * (1 - y.share(y_value))};
  }

  void draw_frame(svg& page, std::string_view title, std::string_view x_label) const {
    page.text({left, top - 16}, title, {.size = 14, .colour = ink});
    page.text({left + width / 2, top + height + 38}, x_label, {.anchor = "middle"});
    y.for_each_tick([&](double value, const std::string& label) {
      page.line(at(x.least, value), at(x.most, value), {.colour = faint});
      page.text({left - 8, at(x.least, value).y + 4}, label, {.anchor = "end"});
    });
    x.for_each_tick([&](double value, const std::string& label) {
      page.text({at(value, y.least).x, top + height + 18}, label, {.anchor = "middle"});
    });
  }
};

void draw_tilts(svg& page, const plan& result) {
  const double seconds = result.horizon.seconds;
  const chart tilts{.top = 125, .x = {0, seconds, seconds / 3}, .y = {0, 60, 15}};
  tilts.draw_frame(page, "Tilt from upright, in degrees", "seconds");
  for (const std::size_t problem : shown_problems(result)) {
    int k = 0;
    const auto tilt_point = [&](const state<>& x) {
      return tilts.at(k++ * double{result.horizon.dt()}, std::acos(quadrotor::body_axes(x)[2][2]) * 180 / pi);
    };
    page.polyline(trace(result.flights[problem], tilt_point), {colour_of(problem, result), 1.5, 0.8});
  }
}

void draw_defects(svg& page, const plan& result) {
  int most_steps = 1;
  for (const flight& flown : result.flights) most_steps = std::max(most_steps, flown.outcome.steps);
  const double tick = std::ceil(most_steps / 5.0);
  const chart defects{.top = 420, .x = {0, tick * std::ceil(most_steps / tick), tick}, .y = {-7, 1, 2, "1e"}};
  defects.draw_frame(page, "Largest defect in the dynamics", "SQP steps");
  for (const std::size_t problem : shown_problems(result)) {
    std::vector<point> curve;
    for (const real defect : result.flights[problem].defects) {
      if (std::isfinite(defect))
        curve.push_back(defects.at(static_cast<double>(curve.size()), std::log10(defect)));
    }
    page.polyline(curve, {colour_of(problem, result), 1.5, 0.8});
  }
}

}  // namespace

std::string draw(const plan& result) {
  svg page(1130, 680);
  page.text({40, 46}, "Thrown quadrotors recover into a ring", {.size = 22, .colour = ink});
  std::ostringstream caption;
  caption << count_converged(result) << " of " << result.flights.size() << " problems converged, each with "
          << result.horizon.knots << " knots of " << state_size
          << " states. Rings on the ground are 1 m apart.";
  page.text({40, 70}, caption.str(), {.size = 13});

  draw_scene(page, result);
  draw_tilts(page, result);
  draw_defects(page, result);
  return page.document();
}

}  // namespace trajectory
