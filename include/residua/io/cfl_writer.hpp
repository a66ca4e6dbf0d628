// Writes BART's .cfl and .hdr pairs.
#pragma once

#include <cstddef>
#include <filesystem>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/io/cfl_paths.hpp>
#include <residua/io/detail/cfl_header.hpp>
#include <residua/io/detail/conversions.hpp>
#include <residua/io/file_error.hpp>
#include <residua/io/output_file.hpp>
#include <residua/io/shape.hpp>

namespace residua::io {

/// Writes an array in parts, to two files that outlive it and that the caller commits together.
class cfl_writer {
 public:
  /// Writes the header. Throws `usage_error` if the dimensions are too many or too large.
  cfl_writer(output_file& data, output_file& header, std::vector<std::size_t> dimensions)
      : data_(&data),
        dimensions_(std::move(dimensions)),
        size_(detail::element_count(dimensions_).value_or(0)) {
    detail::check_shape("cfl_writer", dimensions_, size_);
    header.write(detail::format_cfl_header(dimensions_));
  }

  /// Writes `values`, rounded to float, from the offset `first`, where the first axis varies fastest. The
  /// parts must fill the array, in any order unless the file is a pipe. Throws `usage_error` if they lie
  /// outside it, and `file_error` if one overflows or writing fails.
  template <std::ranges::contiguous_range Values>
    requires complex_number<std::ranges::range_value_t<Values>>
  void write(std::size_t first, const Values& values) {
    detail::check_part("cfl_writer", first, std::ranges::size(values), size_);
    std::size_t end = first;
    for (const auto& value : values) {
      for (const auto part : {value.real(), value.imag()}) {
        if (detail::checked_cast<float>(part)) continue;
        throw file_error(data_->path(),
                         "cannot write: element " + format_shape(unravel_fortran_index(end, dimensions_)) +
                             " holds " + detail::format_number(part) + ", which does not fit in float");
      }
      ++end;
    }

    if (first != next_) data_->seek(first * detail::cfl_element_bytes);
    std::vector<float> parts;
    const auto write_parts = [&] {
      data_->write({reinterpret_cast<const char*>(parts.data()), parts.size() * sizeof(float)});
      parts.clear();
    };
    for (const auto& value : values) {
      parts.push_back(static_cast<float>(value.real()));
      parts.push_back(static_cast<float>(value.imag()));
      if (parts.size() * sizeof(float) == detail::chunk_bytes) write_parts();
    }
    write_parts();
    next_ = end;
  }

 private:
  output_file* data_;
  std::vector<std::size_t> dimensions_;
  std::size_t size_;
  std::size_t next_ = 0;  // The offset of the value that the file is at.
};

/// Writes `values`, whose first axis varies fastest, rounded to float. The caller commits the two files
/// together. Throws `usage_error` unless the values fill `dimensions`, and `file_error` if one overflows or
/// writing fails.
template <std::ranges::contiguous_range Values>
  requires complex_number<std::ranges::range_value_t<Values>>
void write_cfl(output_file& data, output_file& header, const std::vector<std::size_t>& dimensions,
               const Values& values) {
  detail::check_shape("write_cfl", dimensions, std::ranges::size(values));
  cfl_writer(data, header, dimensions).write(0, values);
}

/// As above, to the pair that `stem` names, which it commits with `commit_together`.
template <std::ranges::contiguous_range Values>
  requires complex_number<std::ranges::range_value_t<Values>>
void write_cfl(const std::filesystem::path& stem, const std::vector<std::size_t>& dimensions,
               const Values& values) {
  const cfl_paths paths(stem);
  output_file data(paths.data);
  output_file header(paths.header);
  write_cfl(data, header, dimensions, values);
  commit_together({&data, &header});
}

}  // namespace residua::io
