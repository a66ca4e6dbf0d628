// Reads BART's .cfl and .hdr pairs.
#pragma once

#include <algorithm>
#include <cstddef>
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

/// Reads the pair that `stem` names, as `cfl_paths` takes it. Throws `file_error` for whatever is wrong with
/// the files, for data of another size than the header's, and for a result over `max_bytes`.
///
/// Sections of the header other than Dimensions are passed over. The values are always read from NAME.cfl, so
/// a Data section that names another file is refused.
template <complex_number T>
[[nodiscard]] cfl_array<T> read_cfl(const std::filesystem::path& stem,
                                    std::size_t max_bytes = default_max_bytes) {
  const cfl_paths paths(stem);
  if (std::error_code absent;
      !exists(paths.header, absent) && stem != paths.data && is_regular_file(stem, absent)) {
    detail::refuse_content(input_file(stem), "the stem of a .cfl and a .hdr file");
  }
  cfl_array<T> array{detail::read_cfl_header(input_file(paths.header), paths.data), {}};
  const std::string dimensions = "dimensions " + format_shape(array.dimensions);
  const std::optional<std::size_t> count = detail::element_count(array.dimensions);
  if (!count || *count > array.values.max_size()) {
    throw file_error(paths.header, dimensions + " are too large for any file");
  }

  input_file data(paths.data);
  // The data have no signature, and a pointer to 128 bytes is itself 128 bytes long.
  if (data.start().starts_with(detail::git_lfs_signature)) detail::refuse_content(data, "complex numbers");
  const std::size_t bytes = *count * detail::cfl_element_bytes;
  const auto refuse_length = [&](const std::string& held) {
    const std::optional<std::string> format = detail::recognise_format(data.start());
    data.fail("holds " + held + " bytes, but the " + dimensions + " of " + paths.header.filename().string() +
              " take " + std::to_string(bytes) + (format ? "; it begins like " + *format : ""));
  };
  if (const auto held = data.remaining(); held && *held != bytes) refuse_length(std::to_string(*held));
  if (*count > max_bytes / sizeof(T)) {
    data.fail(dimensions + " are over the limit of " + std::to_string(max_bytes) + " bytes");
  }

  try {
    if (data.remaining()) array.values.reserve(*count);  // The array of a pipe grows as its data arrive.
    for (std::size_t done = 0; done < bytes; done += detail::chunk_bytes) {
      const std::size_t wanted = std::min(detail::chunk_bytes, bytes - done);
      const std::string chunk = data.read(wanted);
      if (chunk.size() < wanted) refuse_length(std::to_string(done + chunk.size()));
      for (std::size_t at = 0; at < wanted; at += detail::cfl_element_bytes) {
        array.values.emplace_back(detail::load<float>(&chunk[at], false),
                                  detail::load<float>(&chunk[at + sizeof(float)], false));
      }
    }
  } catch (const std::bad_alloc&) {
    data.fail("not enough memory for " + dimensions);
  }
  if (!data.read(1).empty()) refuse_length("more than " + std::to_string(bytes));
  return array;
}

}  // namespace residua::io
