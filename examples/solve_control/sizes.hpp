// Works out a problem's sizes from the shapes of its files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <residua/control.hpp>
#include <residua/io.hpp>

#include "solve_control/format.hpp"

namespace solve_control {

using extents = std::vector<std::size_t>;

// The number of a file's axes alone says whether the first is the batch. No other axis may be left out, so no
// shape has two readings, even where the batch, N and n are equal.
class sizes {
 public:
  // Takes the lengths that are new from the file, and throws unless the others agree with it.
  void fit(const array_format& format, const std::string& path, const extents& shape) {
    const auto refuse = [&](const std::string& reason) {
      std::string axes;
      for (const axis each : format.axes) axes += (axes.empty() ? "" : ", ") + symbols.at(each);
      throw residua::io::file_error(path, format.name + " has shape " + residua::io::format_shape(shape) +
                                              ", but must be (" + axes + ") or (batch, " + axes + ")" +
                                              reason);
    };
    const std::size_t rank = format.axes.size();
    if (shape.size() + 1 == rank && rank > 1) refuse("; repeat what holds at every knot, as with numpy.tile");
    if (shape.size() != rank && shape.size() != rank + 1) refuse("");
    for (std::size_t i = 0; i < rank; ++i) {
      if (const auto conflict = take(format.axes[i], {shape[shape.size() - rank + i], path}))
        refuse("; " + *conflict);
    }
    if (shape.size() == rank) return;
    has_batch_axis_ = true;
    if (shape[0] == 1) return;
    if (shape[0] > residua::control::shape::max_batch)
      refuse("; a batch is limited to " + std::to_string(residua::control::shape::max_batch));
    if (!batch_) batch_ = {shape[0], path};
    if (batch_->value != shape[0]) refuse("; " + batch_->describe("the batch"));
  }

  // After the problem's last file. A guess must then fit, and has no say.
  void settle(const std::string& folder) {
    lengths_.try_emplace(axis::rows, length{0, folder});
    lengths_.try_emplace(axis::row_knots, length{of(axis::steps), folder});
    if (!batch_) batch_ = {1, folder};
    const std::size_t most_steps =
        residua::control::shape::max_values / (of(axis::states) + of(axis::inputs) + of(axis::rows) + 32) - 1;
    if (of(axis::steps) > most_steps) {
      throw residua::io::file_error(folder, lengths_.at(axis::steps).describe("N") +
                                                ", but at these sizes it is limited to " +
                                                std::to_string(most_steps));
    }
  }

  [[nodiscard]] std::size_t of(axis which) const { return lengths_.at(which).value; }
  [[nodiscard]] std::size_t batch() const { return batch_ ? batch_->value : 1; }
  [[nodiscard]] bool has_batch_axis() const { return has_batch_axis_; }
  [[nodiscard]] bool has_terminal_rows() const { return of(axis::row_knots) == of(axis::knots); }

  // Of one member.
  [[nodiscard]] extents of(const array_format& format) const {
    extents shape;
    for (const axis each : format.axes) shape.push_back(of(each));
    return shape;
  }

  [[nodiscard]] residua::control::shape for_solver() const {
    const auto narrow = [&](axis which) { return static_cast<std::uint32_t>(of(which)); };
    return {narrow(axis::states), narrow(axis::inputs), narrow(axis::rows), narrow(axis::knots), batch()};
  }

 private:
  struct length {
    std::size_t value;
    std::string source;

    [[nodiscard]] std::string describe(const std::string& what) const {
      return source + " sets " + what + " to " + std::to_string(value);
    }
  };

  // Returns what speaks against the length, if anything does.
  std::optional<std::string> take(axis which, const length& found) {
    if (const auto earlier = lengths_.find(which); earlier != lengths_.end()) {
      if (earlier->second.value == found.value) return std::nullopt;
      return earlier->second.describe(which == axis::row_knots ? "the knots of the rows" : symbols.at(which));
    }
    if (which == axis::row_knots) {
      if (found.value != of(axis::steps) && found.value != of(axis::knots))
        return lengths_.at(axis::steps).describe("N");
    } else if (which == axis::steps) {
      if (found.value == 0) return "a problem needs at least one step";
    } else {
      const std::size_t least = which == axis::rows ? 0 : 1;
      const std::size_t most = which == axis::rows ? residua::control::max_rows : residua::control::max_size;
      if (found.value < least || found.value > most)
        return symbols.at(which) + " may be from " + std::to_string(least) + " to " + std::to_string(most);
    }
    lengths_.emplace(which, found);
    if (which == axis::steps) lengths_.emplace(axis::knots, length{found.value + 1, found.source});
    return std::nullopt;
  }

  static inline const std::map<axis, std::string> symbols{
      {axis::steps, "N"},  {axis::knots, "N + 1"}, {axis::row_knots, "N or N + 1"},
      {axis::states, "n"}, {axis::inputs, "m"},    {axis::rows, "rows"},
  };

  std::map<axis, length> lengths_;
  std::optional<length> batch_;
  bool has_batch_axis_ = false;
};

}  // namespace solve_control
