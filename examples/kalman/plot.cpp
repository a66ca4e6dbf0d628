#include "kalman/plot.hpp"

#include <algorithm>
#include <cstddef>
#include <sstream>
#include <vector>

#include "support/chart.hpp"
#include "support/svg.hpp"

namespace kalman {
namespace {

using support::axis, support::chart, support::ink, support::pen, support::point, support::svg;

constexpr const char* fix_colour = "#8c959f";
constexpr const char* track_colour = "#0969da";
constexpr const char* outage_colour = "#d1570f";

// The steps from `first` up to, but without, `end`.
struct stretch {
  std::size_t first = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t size() const { return end - first; }
  [[nodiscard]] stretch widened(std::size_t margin, const stretch& within) const {
    return {first - std::min(margin, first - within.first), std::min(end + margin, within.end)};
  }
};

std::vector<stretch> outages_in(const stretch& steps, std::span<const fix> fixes) {
  std::vector<stretch> outages;
  for (std::size_t k = steps.first; k < steps.end; ++k) {
    if (fixes[k]) continue;
    if (outages.empty() || outages.back().end != k) outages.push_back({k, k});
    ++outages.back().end;
  }
  return outages;
}

std::vector<point> trace(const stretch& steps, const auto& point_of) {
  std::vector<point> points;
  points.reserve(steps.size());
  for (std::size_t k = steps.first; k < steps.end; ++k) points.push_back(point_of(k));
  return points;
}

// A chart around a stretch of the true track, with one scale for both axes.
chart map_around(const stretch& steps, const drive& driven, point corner, double width, double height) {
  constexpr double margin = 30;  // m
  place least = driven.truth[steps.first], most = least;
  for (const place& each : std::span(driven.truth).subspan(steps.first, steps.size())) {
    least = {std::min(least[0], each[0]), std::min(least[1], each[1])};
    most = {std::max(most[0], each[0]), std::max(most[1], each[1])};
  }
  const double metres_per_pixel =
      1.05 * std::max((most[0] - least[0] + 2 * margin) / width, (most[1] - least[1] + 2 * margin) / height);
  const auto centred = [&](int index, double pixels) {
    const double middle = (least[index] + most[index]) / 2, reach = metres_per_pixel * pixels / 2;
    return axis::covering(middle - reach, middle + reach);
  };
  return {corner, width, height, centred(0, width), centred(1, height)};
}

// A curve over the steps, in another colour where there were no fixes.
void draw_smoothed(svg& page, const stretch& steps, const drive& driven, const auto& point_of) {
  page.polyline(trace(steps, point_of), {.colour = track_colour, .width = 1.5}, "smoothed");
  for (const stretch& outage : outages_in(steps, driven.fixes)) {
    page.polyline(trace(outage.widened(1, steps), point_of), {.colour = outage_colour, .width = 2.5},
                  "outage");
  }
}

void draw_fixes(svg& page, const stretch& steps, const drive& driven, const auto& point_of) {
  for (std::size_t k = steps.first; k < steps.end; ++k) {
    if (const fix& measured = driven.fixes[k]) page.dot(point_of(k, *measured), 2, fix_colour);
  }
}

void draw_errors(svg& page, const stretch& steps, const drive& driven, std::span<const state> smoothed) {
  const auto error = [&](std::size_t k, const place& found) { return distance(found, driven.truth[k]); };
  double largest = 1;
  for (std::size_t k = steps.first; k < steps.end; ++k) {
    largest = std::max(
        {largest, error(k, place_of(smoothed[k])), error(k, driven.fixes[k].value_or(driven.truth[k]))});
  }
  const chart errors{
      .corner = {690, 500},
      .width = 400,
      .height = 135,
      .x = axis::covering(static_cast<double>(steps.first), static_cast<double>(steps.end) + 5),
      .y = axis::covering(0, 1.1 * largest)};
  errors.draw_frame(page, "Distance from the truth there, in metres", "step");
  const auto point_of = [&](std::size_t k, const place& found) {
    return errors.at(static_cast<double>(k), error(k, found));
  };
  draw_fixes(page, steps, driven, point_of);
  draw_smoothed(page, steps, driven, [&](std::size_t k) { return point_of(k, place_of(smoothed[k])); });
}

void draw_legend(svg& page) {
  page.dot({49, 710}, 2.5, fix_colour);
  page.text({60, 714}, "fix");
  page.key({110, 710}, {.colour = ink, .width = 0.8}, "truth");
  page.key({200, 710}, {.colour = track_colour, .width = 1.5}, "smoothed");
  page.key({315, 710}, {.colour = outage_colour, .width = 2.5}, "smoothed, in an outage");
}

}  // namespace

std::string draw(const drive& driven, std::span<const state> smoothed) {
  constexpr std::size_t most_drawn = 10'000;  // The drive repeats itself after that.
  const stretch drawn{0, std::min(smoothed.size(), most_drawn)};
  const std::vector<stretch> outages = outages_in(drawn, driven.fixes);
  const stretch close =
      (outages.empty() ? stretch{} : std::ranges::max(outages, {}, &stretch::size)).widened(45, drawn);

  svg page(1130, 735);
  page.text({40, 46}, "A long drive, smoothed in one solve", {.size = 22, .colour = ink});
  std::ostringstream caption;
  caption << smoothed.size() << " steps of " << state_size << " states, from noisy fixes with outages.";
  if (drawn.size() < smoothed.size()) caption << " The first " << drawn.size() << " are drawn.";
  page.text({40, 70}, caption.str(), {.size = 13});

  const chart whole = map_around(drawn, driven, {85, 125}, 510, 510);
  const chart detail = map_around(close, driven, {690, 125}, 400, 280);
  const auto on = [](const chart& map, const place& at) { return map.at(at[0], at[1]); };

  whole.draw_frame(page, "The track, in metres north", "metres east");
  draw_smoothed(page, drawn, driven, [&](std::size_t k) { return on(whole, place_of(smoothed[k])); });
  page.box(whole.at(detail.x.least, detail.y.least), whole.at(detail.x.most, detail.y.most), {.colour = ink});

  detail.draw_frame(page, outages.empty() ? "The box: the start" : "The box: the longest outage",
                    "metres east");
  draw_fixes(page, close, driven, [&](std::size_t /*k*/, const place& at) { return on(detail, at); });
  draw_smoothed(page, close, driven, [&](std::size_t k) { return on(detail, place_of(smoothed[k])); });
  page.polyline(trace(close, [&](std::size_t k) { return on(detail, driven.truth[k]); }),
                pen{.colour = ink, .width = 0.8});

  draw_errors(page, close, driven, smoothed);
  draw_legend(page);
  return page.document();
}

}  // namespace kalman
