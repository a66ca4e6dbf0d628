// Writes BART's .cfl and .hdr pairs.
#pragma once

#include <cstddef>
#include <filesystem>
#include <ranges>
#include <string>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/io/detail/cfl_header.hpp>
#include <residua/io/detail/conversions.hpp>
#include <residua/io/file_error.hpp>
#include <residua/io/output_file.hpp>
#include <residua/io/shape.hpp>

namespace residua::io {

/// The two files of an array that is yet to be written. An earlier pair stays intact until both new files are
/// on the disk. Only a failure between the two renames that follow leaves new data beside the earlier header.
class cfl_output {
 public:
  /// Checks that both files can be written, and leaves nothing on disk. Construct it before long work.
  /// `stem` may have the extension of either file.
  explicit cfl_output(const std::filesystem::path& stem)
      : data_path_(detail::cfl_member(stem, ".cfl")),
        data_(data_path_),
        header_(detail::cfl_member(stem, ".hdr")) {}

  /// Writes `values`, whose first axis varies fastest, rounded to float, and commits both files. Throws
  /// `usage_error` unless they fill `dimensions`, and `file_error` if one overflows or writing fails.
  template <std::ranges::contiguous_range Values>
    requires complex_number<std::ranges::range_value_t<Values>>
  void write(const std::vector<std::size_t>& dimensions, const Values& values) {
    detail::check_shape("write_cfl", dimensions, std::ranges::size(values), detail::cfl_max_axes);
    std::size_t offset = 0;
    for (const auto& value : values) {
      for (const auto part : {value.real(), value.imag()}) {
        if (!detail::checked_cast<float>(part)) refuse_overflow(part, offset, dimensions);
      }
      ++offset;
    }

    std::vector<float> parts;
    const auto write_parts = [&] {
      data_.write({reinterpret_cast<const char*>(parts.data()), parts.size() * sizeof(float)});
      parts.clear();
    };
    for (const auto& value : values) {
      parts.push_back(static_cast<float>(value.real()));
      parts.push_back(static_cast<float>(value.imag()));
      if (parts.size() * sizeof(float) == detail::chunk_bytes) write_parts();
    }
    write_parts();
    header_.write(detail::format_cfl_header(dimensions));
    header_.flush();
    data_.commit();
    header_.commit();
  }

 private:
  [[noreturn]] void refuse_overflow(double part, std::size_t offset,
                                    const std::vector<std::size_t>& dimensions) const {
    throw file_error(data_path_, "cannot write: element " +
                                     format_shape(detail::unravel_fortran_index(offset, dimensions)) +
                                     " holds " + detail::format_number(part) +
                                     ", which does not fit in float");
  }

  std::filesystem::path data_path_;
  output_file data_;
  output_file header_;
};

/// Writes a whole pair, as `cfl_output::write` does.
template <std::ranges::contiguous_range Values>
  requires complex_number<std::ranges::range_value_t<Values>>
void write_cfl(const std::filesystem::path& stem, const std::vector<std::size_t>& dimensions,
               const Values& values) {
  cfl_output(stem).write(dimensions, values);
}

}  // namespace residua::io
