// Writes NumPy's .npy files: format 1.0, in C order and this machine's byte order.
#pragma once

#include <cstddef>
#include <filesystem>
#include <ranges>
#include <string>
#include <vector>

#include <residua/io/detail/npy_header.hpp>
#include <residua/io/npy_type.hpp>
#include <residua/io/output_file.hpp>
#include <residua/io/shape.hpp>

namespace residua::io {

/// What comes before the values of a file whose first axis varies fastest, for a caller that writes them in
/// pieces.
template <npy_element T>
[[nodiscard]] std::string fortran_npy_header(const std::vector<std::size_t>& shape) {
  return detail::format_npy_header(npy_type_of<T>, shape, true);
}

/// Writes `values`, which are in C order, as the whole of `file`, which the caller commits.
/// Throws `usage_error` unless they fill `shape` exactly, and `file_error` where writing fails. The format is
/// 1.0.
template <std::ranges::contiguous_range Values>
  requires npy_element<std::ranges::range_value_t<Values>>
void write_npy(output_file& file, const std::vector<std::size_t>& shape, const Values& values) {
  constexpr npy_type type = npy_type_of<std::ranges::range_value_t<Values>>;
  const std::size_t count = std::ranges::size(values);
  detail::check_shape("write_npy", shape, count);
  file.write(detail::format_npy_header(type, shape));
  file.write({reinterpret_cast<const char*>(std::ranges::data(values)), count * type.bytes});
}

/// As above, to a file at `path` that appears whole or not at all.
template <std::ranges::contiguous_range Values>
  requires npy_element<std::ranges::range_value_t<Values>>
void write_npy(const std::filesystem::path& path, const std::vector<std::size_t>& shape,
               const Values& values) {
  output_file file(path);
  write_npy(file, shape, values);
  file.commit();
}

}  // namespace residua::io
