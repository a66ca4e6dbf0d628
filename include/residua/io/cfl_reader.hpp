// Reads BART's .cfl and .hdr pairs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <new>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/io/cfl_paths.hpp>
#include <residua/io/detail/cfl_header.hpp>
#include <residua/io/detail/describe_content.hpp>
#include <residua/io/detail/npy_elements.hpp>
#include <residua/io/file_error.hpp>
#include <residua/io/input_file.hpp>
#include <residua/io/max_bytes.hpp>
#include <residua/io/shape.hpp>

namespace residua::io {

/// A BART array in memory.
template <complex_number T>
struct cfl_array {
  std::vector<std::size_t> dimensions;  ///< Without the trailing ones that pad a header.
  std::vector<T> values;                ///< The first axis varies fastest.

  /// The size of any axis: 1 beyond `dimensions`.
  [[nodiscard]] std::size_t extent(std::size_t axis) const {
    return axis < dimensions.size() ? dimensions[axis] : 1;
  }
};

/// An open pair, for an array that is read in parts. Throws `file_error` for whatever is wrong with the
/// files.
///
/// Sections of the header other than Dimensions are passed over. The values are always read from NAME.cfl, so
/// a Data section that names another file is refused.
class cfl_reader {
 public:
  /// Reads the header of the pair that `stem` names, as `cfl_paths` takes it, and refuses data of another
  /// size than the header's.
  explicit cfl_reader(const std::filesystem::path& stem)
      : paths_(stem), dimensions_(read_dimensions(stem)), size_(counted()), data_(paths_.data) {
    // The data have no signature, and a pointer to 128 bytes is itself 128 bytes long.
    if (data_.start().starts_with(detail::git_lfs_signature))
      detail::refuse_content(data_, "complex numbers");
    if (const auto held = data_.remaining(); held && *held != bytes()) refuse_length(std::to_string(*held));
  }

  /// Without the trailing ones that pad a header.
  [[nodiscard]] const std::vector<std::size_t>& dimensions() const { return dimensions_; }
  /// The number of values.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Whether parts can be read in any order, and again. Those of a pipe cannot.
  [[nodiscard]] bool seekable() const { return data_.remaining().has_value(); }

  /// `count` values from the offset `first`, where the first axis varies fastest. Refuses a result over
  /// `max_bytes`, and throws `usage_error` if the array has no such values.
  template <complex_number T>
  [[nodiscard]] std::vector<T> read(std::size_t first, std::size_t count,
                                    std::size_t max_bytes = default_max_bytes) {
    detail::check_part("cfl_reader", first, count, size_);
    const std::string subject = (count == size_ ? "" : std::to_string(count) + " values of ") + described();
    if (count > max_bytes / sizeof(T))
      data_.fail(subject + " are over the limit of " + std::to_string(max_bytes) + " bytes");
    if (seekable() || first != next_) data_.seek(first * detail::cfl_element_bytes);

    std::vector<T> values;
    try {
      if (seekable()) values.reserve(count);  // The array of a pipe grows as its data arrive.
      for (next_ = first; values.size() < count; next_ = first + values.size())
        append(values, std::min(detail::chunk_bytes / detail::cfl_element_bytes, count - values.size()));
    } catch (const std::bad_alloc&) {
      data_.fail("not enough memory for " + subject);
    }
    if (next_ == size_ && !data_.read(1).empty()) refuse_length("more than " + std::to_string(bytes()));
    return values;
  }

 private:
  [[nodiscard]] std::vector<std::size_t> read_dimensions(const std::filesystem::path& stem) const {
    if (std::error_code absent;
        !exists(paths_.header, absent) && stem != paths_.data && is_regular_file(stem, absent)) {
      detail::refuse_content(input_file(stem), "the stem of a .cfl and a .hdr file");
    }
    return detail::read_cfl_header(input_file(paths_.header), paths_.data);
  }

  [[nodiscard]] std::size_t counted() const {
    const std::optional<std::size_t> count = detail::element_count(dimensions_);
    if (!count || *count > PTRDIFF_MAX / detail::cfl_element_bytes)
      throw file_error(paths_.header, described() + " are too large for any file");
    return *count;
  }

  template <class T>
  void append(std::vector<T>& values, std::size_t count) {
    const std::string chunk = data_.read(count * detail::cfl_element_bytes);
    if (chunk.size() < count * detail::cfl_element_bytes)
      refuse_length(std::to_string(next_ * detail::cfl_element_bytes + chunk.size()));
    for (std::size_t at = 0; at < chunk.size(); at += detail::cfl_element_bytes) {
      values.emplace_back(detail::load<float>(&chunk[at], false),
                          detail::load<float>(&chunk[at + sizeof(float)], false));
    }
  }

  [[noreturn]] void refuse_length(const std::string& held) const {
    const std::optional<std::string> format = detail::recognise_format(data_.start());
    data_.fail("holds " + held + " bytes, but the " + described() + " of " +
               paths_.header.filename().string() + " take " + std::to_string(bytes()) +
               (format ? "; it begins like " + *format : ""));
  }

  [[nodiscard]] std::size_t bytes() const { return size_ * detail::cfl_element_bytes; }
  [[nodiscard]] std::string described() const { return "dimensions " + format_shape(dimensions_); }

  cfl_paths paths_;
  std::vector<std::size_t> dimensions_;
  std::size_t size_;
  input_file data_;
  std::size_t next_ = 0;  // The offset of the value that the file is at.
};

/// Reads a whole array, as `cfl_reader` does.
template <complex_number T>
[[nodiscard]] cfl_array<T> read_cfl(const std::filesystem::path& stem,
                                    std::size_t max_bytes = default_max_bytes) {
  cfl_reader reader(stem);
  return {reader.dimensions(), reader.read<T>(0, reader.size(), max_bytes)};
}

}  // namespace residua::io
