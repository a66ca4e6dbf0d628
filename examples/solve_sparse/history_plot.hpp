// The residual history of a solve, as an SVG page.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iomanip>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "solve_sparse/outcome.hpp"
#include "support/chart.hpp"
#include "support/svg.hpp"

namespace solve_sparse {

// Whole decades around 1 and every value that has a logarithm. A residual of 0 rests on the lower end.
inline support::axis decades_around(const column_outcome& ended, double tolerance) {
  double least = -1;
  double most = 0;
  const auto include = [&](double value) {
    if (!std::isfinite(value) || value <= 0) return;
    least = std::min(least, std::ceil(std::log10(value)) - 1);
    most = std::max(most, std::ceil(std::log10(value) - 1e-4));  // The start is 1 but for rounding.
  };
  std::ranges::for_each(ended.history, include);
  include(ended.result.relative_residual);
  include(tolerance);
  return {least, most, std::max(1.0, support::axis::covering(least, most).tick), "1e"};
}

// Where many iterations share a pixel, their least and greatest stand for them, so that no spike is lost.
inline std::vector<support::point> trace(std::span<const double> history, const support::chart& plot) {
  history = {history.begin(), std::ranges::find_if(history, [](double value) { return std::isnan(value); })};
  const std::size_t stride = history.size() / static_cast<std::size_t>(plot.width) + 1;
  std::vector<support::point> points;
  const auto add = [&](auto value) {
    points.push_back(plot.at(static_cast<double>(value - history.begin()), std::log10(*value)));
  };
  for (std::size_t first = 0; first < history.size(); first += stride) {
    const auto [low, high] =
        std::ranges::minmax_element(history.subspan(first, std::min(stride, history.size() - first)));
    add(std::min(low, high));
    if (low != high) add(std::max(low, high));
  }
  return points;
}

// A tolerance of 0 has no line.
inline std::string plot_history(const column_outcome& ended, double tolerance, const std::string& title) {
  const support::pen curve_pen{.colour = "#0969da", .width = 1.5};
  const support::pen tolerance_pen{.colour = "#d1570f", .width = 1.5};
  const auto labelled = [](const char* label, double value) {
    std::ostringstream text;
    text << label << ' ' << std::setprecision(3) << value;
    return text.str();
  };
  const residua::solve_result<double>& result = ended.result;
  support::axis iterations = support::axis::covering(0, std::max(result.iterations, 1U));
  iterations.tick = std::max(iterations.tick, 1.0);
  const support::chart plot{{70, 70}, 690, 350, iterations, decades_around(ended, tolerance)};

  support::svg page(800, 510);
  page.text({plot.corner.x, 30}, title, {.size = 16, .colour = support::ink});
  plot.draw_frame(page,
                  "|b - A x| / |b|: " + std::string(residua::to_string(result.status)) + " at iteration " +
                      std::to_string(result.iterations),
                  "iteration");
  if (tolerance > 0) {
    const support::point ends[] = {plot.at(0, std::log10(tolerance)),
                                   plot.at(iterations.most, std::log10(tolerance))};
    page.polyline(ends, tolerance_pen, "tolerance");
    page.key({600, 486}, tolerance_pen, labelled("tolerance", tolerance));
  }
  page.polyline(trace(ended.history, plot), curve_pen, "residual");
  const bool whole = ended.history.size() > result.iterations;
  page.key({plot.corner.x, 486}, curve_pen,
           whole ? "as CG updates it" : "as CG updates it, first " + std::to_string(ended.history.size()));
  if (std::isfinite(result.relative_residual))
    page.dot(plot.at(result.iterations, std::log10(result.relative_residual)), 4, support::ink);
  page.dot({330, 486}, 4, support::ink);
  page.text({342, 490}, labelled("recomputed from x:", result.relative_residual));
  return page.document();
}

}  // namespace solve_sparse
