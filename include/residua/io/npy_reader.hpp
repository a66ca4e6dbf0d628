// Reads NumPy's .npy files: formats 1.0 to 3.0, in either byte order and either axis order.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <new>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <residua/core/number.hpp>
#include <residua/io/detail/conversions.hpp>
#include <residua/io/detail/npy_elements.hpp>
#include <residua/io/detail/npy_header.hpp>
#include <residua/io/input_file.hpp>
#include <residua/io/max_bytes.hpp>
#include <residua/io/npy_type.hpp>
#include <residua/io/shape.hpp>
#include <residua/runtime/error.hpp>

namespace residua::io {

/// An array in memory.
template <npy_element T>
struct npy_array {
  std::vector<std::size_t> shape;  ///< Empty for a scalar.
  std::vector<T> values;           ///< In C order: the last axis varies fastest.
};

/// Whether the file begins as a .npy file does.
[[nodiscard]] inline bool is_npy(const input_file& file) {
  return file.start().starts_with(detail::npy_signature);
}

/// Reads a .npy file in two steps, so that the caller can choose a type after seeing the file's. It reads
/// each byte once, so a pipe serves as well as a file. Whatever is wrong with the file throws `file_error`.
///
/// The file may have format 1.0, 2.0 or 3.0, either byte order, and C or Fortran order. It may hold `bool`,
/// integers of 8 to 64 bits, `float16` to `float64`, `complex64` or `complex128`. Objects, strings, dates,
/// structured arrays and `longdouble` are refused. So is a file that is shorter or longer than its header
/// claims. NumPy accepts a longer one, but it is damaged or holds several arrays.
class npy_reader {
 public:
  /// Reads the header, and checks it against the length of the file where that is known.
  explicit npy_reader(std::filesystem::path path) : npy_reader(input_file(std::move(path))) {}

  /// As above, for a file of which nothing has been read.
  explicit npy_reader(input_file file) : file_(std::move(file)), header_(detail::read_npy_header(file_)) {
    const std::optional<std::size_t> count = detail::element_count(shape());
    if (!count || !detail::element_count({*count, type().bytes})) {
      file_.fail(describe(type()) + " is too large for any file");
    }
    count_ = *count;
    if (const auto held = file_.remaining()) check_length(*held);
  }

  /// The type of the elements in the file.
  [[nodiscard]] npy_type type() const { return header_.type; }
  /// The extents, as NumPy shows them.
  [[nodiscard]] const std::vector<std::size_t>& shape() const { return header_.shape; }

  /// Reads the elements as T; call it once. Values are rounded to a floating-point T. It refuses a value that
  /// would overflow, wrap or lose a fraction, complex data for a real T, and a result of over `max_bytes`.
  /// Tiny values become zero, and NaN and Inf stay.
  template <npy_element T>
  [[nodiscard]] npy_array<T> read(std::size_t max_bytes = default_max_bytes) {
    if (consumed_) throw usage_error("npy_reader::read may be called only once");
    if (type().kind == npy_kind::complex && !complex_number<T>) {
      file_.fail("expected real numbers, found " + to_string(type()));
    }
    if (count_ > std::min(max_bytes / sizeof(T), std::vector<T>().max_size())) {
      file_.fail(describe(npy_type_of<T>) + " is over the limit of " + std::to_string(max_bytes) + " bytes");
    }
    consumed_ = true;
    try {
      std::vector<T> values = read_in_file_order<T>();
      if (header_.fortran_order) values = fortran_to_c_order(values, shape());
      return {shape(), std::move(values)};
    } catch (const std::bad_alloc&) {
      file_.fail("not enough memory for " + describe(npy_type_of<T>));
    }
  }

 private:
  template <class T>
  std::vector<T> read_in_file_order() {
    std::vector<T> values;
    // Nothing vouches for the header of a pipe, so there the array grows only as its data arrive.
    if (file_.remaining()) values.reserve(count_);
    while (values.size() < count_) {
      const std::size_t bytes_read = values.size() * type().bytes;
      const std::size_t wanted = std::min(detail::chunk_bytes, data_bytes() - bytes_read);
      const std::string chunk = file_.read(wanted);
      if (chunk.size() < wanted) check_length(bytes_read + chunk.size());
      detail::visit_stored_type(type(), [&]<class Stored>(Stored) {
        for (std::size_t at = 0; at < chunk.size(); at += type().bytes) {
          values.push_back(load_element<T, Stored>(&chunk[at], values.size()));
        }
      });
    }
    check_length(data_bytes() + file_.read(1).size());
    return values;
  }

  template <class T, class Stored>
  T load_element(const char* source, std::size_t position) const {
    if constexpr (complex_number<T>) {
      using part = typename T::value_type;
      const part real = load_element<part, Stored>(source, position);
      if (type().kind != npy_kind::complex) return T(real, 0);
      return T(real, load_element<part, Stored>(source + sizeof(Stored), position));
    } else {
      const auto value = detail::load<Stored>(source, header_.swap_bytes);
      if (const std::optional<T> converted = detail::checked_cast<T>(value)) return *converted;
      file_.fail("element " + format_shape(index_of(position)) + " holds " + detail::format_number(value) +
                 ", which does not fit in " + to_string(npy_type_of<T>));
    }
  }

  [[nodiscard]] std::vector<std::size_t> index_of(std::size_t position) const {
    return header_.fortran_order ? unravel_fortran_index(position, shape())
                                 : unravel_index(position, shape());
  }

  // NumPy ignores extra bytes, but they are also the only sign of a transfer that rewrote line ends.
  void check_length(std::size_t held) const {
    if (held == data_bytes()) return;
    const std::string need = describe(type()) + " takes " + std::to_string(data_bytes()) + " bytes";
    if (held < data_bytes())
      file_.fail("truncated: " + need + ", but only " + std::to_string(held) + " follow");
    file_.fail(need + ", but more follow: the file holds several arrays, or is damaged");
  }

  [[nodiscard]] std::size_t data_bytes() const { return count_ * type().bytes; }
  [[nodiscard]] std::string describe(npy_type as) const {
    return "shape " + format_shape(shape()) + " of " + to_string(as);
  }

  input_file file_;
  detail::npy_header header_;
  std::size_t count_ = 0;
  bool consumed_ = false;
};

/// Reads a whole .npy file as T, with the checks of `npy_reader::read`.
template <npy_element T>
[[nodiscard]] npy_array<T> read_npy(const std::filesystem::path& path,
                                    std::size_t max_bytes = default_max_bytes) {
  return npy_reader(path).read<T>(max_bytes);
}

}  // namespace residua::io
