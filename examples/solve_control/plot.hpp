// One member's trajectories against their limits, as an SVG page with a chart for each.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "solve_control/course.hpp"
#include "solve_control/solve.hpp"
#include "support/chart.hpp"
#include "support/svg.hpp"

namespace solve_control {

inline const support::pen value_pen{.colour = "#0969da", .width = 1.5};
inline const support::pen hard_pen{.colour = "#cf222e", .width = 4, .opacity = 0.45};
inline const support::pen soft_pen{.colour = "#d4a72c", .width = 4, .opacity = 0.6};

// Spans the values and the limits near them. A far one, such as 1e20 for "none", would flatten the curve.
inline support::axis range_of(const std::vector<sample>& course) {
  constexpr double largest = 1e300;  // So that no width overflows or vanishes.
  double least = largest;
  double most = -largest;
  const auto include = [&](double value) {
    least = std::min(least, std::clamp(value, -largest, largest));
    most = std::max(most, std::clamp(value, -largest, largest));
  };
  for (const sample& each : course) include(std::isnan(each.value) ? 0 : each.value);
  const double size = std::max(-least, most);
  const double near = size == 0 ? 1e6 : 10 * size;
  for (const auto& [value, lower, upper, is_soft] : course) {
    if (std::abs(lower) <= near || lower > value) include(lower);
    if (std::abs(upper) <= near || upper < value) include(upper);
  }
  const double margin = std::max((most - least) / 12, size / 1e3);
  return margin > 1 / largest ? support::axis::covering(least - margin, most + margin)
                              : support::axis::covering(-1, 1);
}

// Of the points in one column of pixels, the ends and the extremes stand for all.
inline std::vector<support::point> thinned(const std::vector<support::point>& points) {
  std::vector<support::point> kept;
  for (auto first = points.begin(); first != points.end();) {
    const auto end =
        std::find_if(first, points.end(), [&](const auto& each) { return each.x > first->x + 1; });
    if (end - first <= 4) {
      kept.insert(kept.end(), first, end);
    } else {
      const auto [low, high] = std::ranges::minmax_element(first, end, {}, &support::point::y);
      kept.insert(kept.end(), {*first, *std::min(low, high), *std::max(low, high), *(end - 1)});
    }
    first = end;
  }
  return kept;
}

// A knot's limit is a level stroke that starts `lead` knots before it. Neighbours of one kind are joined.
inline void draw_limit(support::svg& page, const support::chart& plot, const std::vector<sample>& course,
                       double sample::* side, double lead) {
  std::vector<support::point> run;
  for (std::size_t k = 0; k < course.size(); ++k) {
    const auto is_shown = [&](const sample& each) {
      return each.*side >= plot.y.least && each.*side <= plot.y.most;
    };
    if (!is_shown(course[k])) continue;
    const double start = static_cast<double>(k) - lead;
    run.insert(run.end(), {plot.at(start, course[k].*side), plot.at(start + 1, course[k].*side)});
    const bool is_soft = course[k].is_soft;
    if (k + 1 < course.size() && is_shown(course[k + 1]) && course[k + 1].is_soft == is_soft) continue;
    page.polyline(thinned(run), is_soft ? soft_pen : hard_pen, is_soft ? "soft" : "hard");
    run.clear();
  }
}

// An input is held from its knot to the next.
inline void draw_course(support::svg& page, const support::chart& plot, const std::vector<sample>& course,
                        bool is_held) {
  for (const auto side : {&sample::lower, &sample::upper})
    draw_limit(page, plot, course, side, is_held ? 0 : 0.5);
  std::vector<support::point> points;
  for (std::size_t k = 0; k < course.size(); ++k) {
    points.push_back(plot.at(static_cast<double>(k), course[k].value));
    if (is_held) points.push_back(plot.at(static_cast<double>(k + 1), course[k].value));
  }
  if (points.size() == 1) points.push_back(points.front());  // Its round caps then make a dot.
  page.polyline(thinned(points), value_pen, "value");
}

inline std::string plot_member(const problem& given, const solution& solved, std::size_t member,
                               const std::string& folder) {
  constexpr std::size_t columns = 4;
  constexpr support::point corner{80, 110};
  constexpr support::point pitch{300, 195};
  const auto lines_for = [&](std::size_t charts) { return (charts + columns - 1) / columns; };
  const std::size_t lines = lines_for(given.size.of(axis::inputs)) + lines_for(given.size.of(axis::states)) +
                            lines_for(given.size.of(axis::rows));
  support::svg page(static_cast<int>(pitch.x * columns + 30),
                    static_cast<int>(corner.y + pitch.y * static_cast<double>(lines) - 20));
  page.text({corner.x, 32},
            "Member " + std::to_string(member) + ", " + residua::to_string(solved.results[member].status) +
                ": " + folder,
            {.size = 16, .colour = support::ink});
  page.key({corner.x, 56}, value_pen, "input u, state x, or row g = C x + D u");
  page.key({corner.x + 300, 56}, hard_pen, "hard limit");
  page.key({corner.x + 420, 56}, soft_pen, "soft limit");
  page.text({corner.x + 600, 60}, "A limit that is far from its curve is not shown.");

  support::axis knots = support::axis::covering(0, static_cast<double>(given.size.of(axis::steps)));
  knots.tick = std::max(knots.tick, 1.0);
  std::size_t first_line = 0;
  for (const std::string& kind : limited_values) {
    const courses all(given, solved.arrays, kind, member);
    for (std::size_t entry = 0; entry < all.count(); ++entry) {
      const std::vector<sample> course = all.of(entry);
      const std::size_t line = first_line + entry / columns;
      const support::point place{corner.x + pitch.x * static_cast<double>(entry % columns),
                                 corner.y + pitch.y * static_cast<double>(line)};
      const support::chart plot{place, 220, 115, knots, range_of(course)};
      plot.draw_frame(page, kind + "[" + std::to_string(entry) + "]", "knot");
      draw_course(page, plot, course, kind == "u");
    }
    first_line += lines_for(all.count());
  }
  return page.document();
}

}  // namespace solve_control
