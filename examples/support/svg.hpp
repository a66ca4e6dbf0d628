// The few SVG elements that the plots need.
#pragma once

#include <iomanip>
#include <span>
#include <sstream>
#include <string>
#include <string_view>

#include "support/xml_text.hpp"

namespace support {

inline constexpr const char* ink = "#1f2328";
inline constexpr const char* faint = "#d8dee4";

/// In pixels, with y pointing down.
struct point {
  double x = 0;
  double y = 0;
};

/// How a line is stroked, and its inside filled.
struct pen {
  std::string colour;
  double width = 1;
  double opacity = 1;
  std::string fill = "none";
};

/// How text is set.
struct font {
  int size = 12;
  std::string_view anchor = "start";  ///< "start", "middle" or "end".
  std::string_view colour = "#57606a";
};

/// A drawing on a white page. Later elements cover earlier ones.
class svg {
 public:
  svg(int width, int height) {
    out_ << std::fixed << std::setprecision(2) << R"(<svg xmlns="http://www.w3.org/2000/svg" width=")"
         << width << R"(" height=")" << height << R"(" viewBox="0 0 )" << width << ' ' << height
         << R"(" font-family="Helvetica, Arial, sans-serif" stroke-linecap="round" stroke-linejoin="round">)"
         << "\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n";
  }

  /// `role` becomes the element's class.
  void polyline(std::span<const point> points, const pen& style, std::string_view role = "") {
    out_ << "<polyline ";
    if (!role.empty()) out_ << "class=\"" << role << "\" ";
    out_ << "points=\"";
    for (const point& each : points) out_ << each.x << ',' << each.y << ' ';
    out_ << "\" fill=\"" << style.fill << "\" stroke=\"" << style.colour << "\" stroke-width=\""
         << style.width << "\" opacity=\"" << style.opacity << "\"/>\n";
  }

  void line(point from, point to, const pen& style) {
    const point ends[] = {from, to};
    polyline(ends, style);
  }

  /// The upright rectangle between two opposite corners.
  void box(point from, point to, const pen& style) {
    const point corners[] = {from, {to.x, from.y}, to, {from.x, to.y}, from};
    polyline(corners, style);
  }

  void dot(point centre, double radius, std::string_view colour) {
    out_ << "<circle cx=\"" << centre.x << "\" cy=\"" << centre.y << "\" r=\"" << radius << "\" fill=\""
         << colour << "\"/>\n";
  }

  /// One entry of a legend: a stroke of the pen, then its meaning.
  void key(point left, const pen& style, std::string_view meaning) {
    line(left, {left.x + 18, left.y}, style);
    text({left.x + 26, left.y + 4}, meaning);
  }

  void text(point baseline, std::string_view words, const font& style = {}) {
    out_ << "<text x=\"" << baseline.x << "\" y=\"" << baseline.y << "\" font-size=\"" << style.size
         << "\" text-anchor=\"" << style.anchor << "\" fill=\"" << style.colour << "\">" << xml_text(words)
         << "</text>\n";
  }

  [[nodiscard]] std::string document() const { return out_.str() + "</svg>\n"; }

 private:
  std::ostringstream out_;
};

}  // namespace support
