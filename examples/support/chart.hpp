// A chart with two linear axes, on an SVG page.
#pragma once

#include <algorithm>
#include <cmath>
#include <sstream>
#include <string>
#include <string_view>

#include "support/svg.hpp"

namespace support {

/// The range that a chart shows in one direction.
struct axis {
  double least;
  double most;
  double tick;                     ///< Every multiple of this is labelled.
  std::string_view tick_prefix{};  ///< "1e" labels an axis of logarithms.

  /// An axis over [least, most] with a handful of round ticks.
  static axis covering(double least, double most) {
    const double rough = (most - least) / 6;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    for (const double factor : {1, 2, 5}) {
      if (factor * decade >= rough) return {least, most, factor * decade};
    }
    return {least, most, 10 * decade};
  }

  /// From 0 to 1. A value beyond the axis rests on its end, and NaN on the upper one.
  [[nodiscard]] double share(double value) const {
    return std::isnan(value) ? 1 : std::clamp((value - least) / (most - least), 0.0, 1.0);
  }

  /// Calls `visit(value, label)`.
  void for_each_tick(const auto& visit) const {
    for (long i = std::lround(std::ceil(least / tick)); static_cast<double>(i) * tick <= most; ++i) {
      const double value = static_cast<double>(i) * tick;
      std::ostringstream label;
      label << tick_prefix << value;
      visit(value, label.str());
    }
  }
};

/// A rectangle of the page, in pixels, and the values that it spans.
struct chart {
  point corner;  ///< The upper left one.
  double width;
  double height;
  axis x;
  axis y;

  /// Where a pair of values lies on the page.
  [[nodiscard]] point at(double x_value, double y_value) const {
    return {corner.x + width * x.share(x_value), corner.y + height * (1 - y.share(y_value))};
  }

  /// Draws the grid and its labels.
  void draw_frame(svg& page, std::string_view title, std::string_view x_label) const {
    const double bottom = corner.y + height;
    page.text({corner.x, corner.y - 16}, title, {.size = 14, .colour = ink});
    page.text({corner.x + width / 2, bottom + 38}, x_label, {.anchor = "middle"});
    y.for_each_tick([&](double value, const std::string& label) {
      page.line(at(x.least, value), at(x.most, value), {.colour = faint});
      page.text({corner.x - 8, at(x.least, value).y + 4}, label, {.anchor = "end"});
    });
    x.for_each_tick([&](double value, const std::string& label) {
      page.line(at(value, y.least), at(value, y.most), {.colour = faint, .opacity = 0.5});
      page.text({at(value, y.least).x, bottom + 18}, label, {.anchor = "middle"});
    });
  }
};

}  // namespace support
