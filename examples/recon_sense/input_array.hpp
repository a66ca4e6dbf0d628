// One BART array, read a part at a time, and the faults that it can have by itself.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <residua/core.hpp>
#include <residua/io.hpp>

#include "recon_sense/layout.hpp"

namespace recon_sense {

// A part is all that has one index along the outer axes. It lies in one piece.
class input_array {
 public:
  // Refuses an array that is empty, or whose parts extend beyond their first `axes` axes.
  input_array(const std::string& stem, std::size_t axes)
      : path_(residua::io::cfl_paths(stem).data),
        file_(std::in_place, stem),
        dimensions_(file_->dimensions()) {
    dimensions_.resize(std::max(dimensions_.size(), std::min(axes, set_axis)), 1);
    if (file_->size() == 0) refuse("is empty: its dimensions are " + dimensions());
    for (std::size_t axis = axes; axis < first_outer_axis; ++axis) {
      if (extent(axis) == 1) continue;
      refuse("has " + std::to_string(extent(axis)) + (axis == coil_axis ? " coils" : " sets of maps") +
             " along axis " + std::to_string(axis) + " of " + dimensions() + ", where it must have one");
    }
    if (!file_->seekable()) {
      held_ = file_->read<sample>(0, file_->size());
      file_.reset();
    }
  }

  // An array that is in memory.
  input_array(std::string name, std::vector<std::size_t> dimensions, std::vector<sample> values)
      : path_(std::move(name)), dimensions_(std::move(dimensions)), held_(std::move(values)) {}

  [[nodiscard]] std::size_t axes() const { return dimensions_.size(); }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return axis < axes() ? dimensions_[axis] : 1; }
  [[nodiscard]] std::string dimensions() const { return residua::io::format_shape(dimensions_); }
  // Such as "sens.cfl (64, 48, 1, 8)".
  [[nodiscard]] std::string description() const { return path_ + " " + dimensions(); }

  // The part for the image at `index` along the outer axes. An axis of extent 1 is repeated.
  [[nodiscard]] std::size_t part_at(const std::vector<std::size_t>& index) const {
    std::size_t part = 0;
    for (std::size_t i = index.size(); i-- > 0;) {
      const std::size_t parts = extent(first_outer_axis + i);
      part = part * parts + index[i] % parts;
    }
    return part;
  }

  // Refuses a value that is not finite.
  [[nodiscard]] std::vector<sample> read(std::size_t part) {
    const std::size_t first = part * part_size();
    std::vector<sample> values = file_
                                     ? file_->read<sample>(first, part_size())
                                     : std::vector(held_.data() + first, held_.data() + first + part_size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (const float number : {values[i].real(), values[i].imag()}) {
        if (std::isnan(number)) refuse(element(first + i) + " is NaN");
        if (std::isinf(number)) refuse(element(first + i) + (number > 0 ? " is Inf" : " is -Inf"));
      }
    }
    return values;
  }

  // Also refuses an imaginary part.
  [[nodiscard]] std::vector<float> read_reals(std::size_t part) {
    const std::vector<sample> values = read(part);
    std::vector<float> reals;
    reals.reserve(values.size());
    for (const sample value : values) {
      if (value.imag() != 0) {
        std::ostringstream cause;
        cause << element(part * part_size() + reals.size()) << " has the imaginary part " << value.imag()
              << ", but must be real";
        refuse(cause.str());
      }
      reals.push_back(value.real());
    }
    return reals;
  }

  // Runs one of the library's checks of a part, whose complaint gains the file's name and the part's place.
  template <class Check>
  void check(std::size_t part, const Check& run) const {
    try {
      run();
    } catch (const residua::usage_error& error) {
      const bool one_part = axes() <= first_outer_axis;
      refuse((one_part ? "" : "counting from " + element(part * part_size()) + ", ") + error.what());
    }
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    throw residua::io::file_error(path_, problem);
  }

 private:
  [[nodiscard]] std::size_t part_size() const {
    return extent(0) * extent(1) * extent(2) * extent(coil_axis) * extent(set_axis);
  }

  [[nodiscard]] std::string element(std::size_t offset) const {
    return "element " + residua::io::format_shape(residua::io::unravel_fortran_index(offset, dimensions_));
  }

  std::string path_;
  std::optional<residua::io::cfl_reader> file_;
  std::vector<std::size_t> dimensions_;
  std::vector<sample> held_;  // All values, where there is no file that can be read again.
};

}  // namespace recon_sense
