// The header of a .npy file: a signature, a version, a length, and a Python dictionary such as
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <residua/io/detail/describe_content.hpp>
#include <residua/io/input_file.hpp>
#include <residua/io/npy_type.hpp>
#include <residua/io/shape.hpp>

namespace residua::io::detail {

inline constexpr std::string_view npy_signature = "\x93NUMPY";
inline constexpr std::size_t npy_max_header_bytes = std::size_t{1} << 20;
inline constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct npy_header {
  npy_type type;
  bool swap_bytes = false;
  bool fortran_order = false;
  std::vector<std::size_t> shape;
};

inline bool is_supported(npy_type type) {
  const auto is_power_of_two_in = [&](std::size_t least, std::size_t most) {
    return std::has_single_bit(type.bytes) && least <= type.bytes && type.bytes <= most;
  };
  switch (type.kind) {
    case npy_kind::boolean:
      return type.bytes == 1;
    case npy_kind::signed_integer:
    case npy_kind::unsigned_integer:
      return is_power_of_two_in(1, 8);
    case npy_kind::floating_point:
      return is_power_of_two_in(2, 8);
    case npy_kind::complex:
      return is_power_of_two_in(8, 16);
  }
  return false;
}

// Takes the keys in any order, either kind of quote, any spacing and trailing commas, as Python does.
class npy_dictionary_parser {
 public:
  npy_dictionary_parser(std::string_view text, const input_file& file) : rest_(text), file_(&file) {}

  npy_header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortran_order;
    std::optional<std::vector<std::size_t>> shape;
    expect("{");
    parse_items("}", [&] {
      const std::string_view key = parse_string();
      expect(":");
      if (key == "descr" && !descr) {
        if (accept("[")) file_->fail("expected an array of numbers, found a structured array");
        descr = parse_string();
      } else if (key == "fortran_order" && !fortran_order) {
        fortran_order = parse_boolean();
      } else if (key == "shape" && !shape) {
        shape = parse_shape();
      } else {
        file_->fail("damaged .npy header: unknown or repeated key " + quote(key));
      }
    });
    skip_spaces();
    if (!rest_.empty()) fail_expecting("the end");
    if (!descr || !fortran_order || !shape) {
      file_->fail("damaged .npy header: it lacks 'descr', 'fortran_order' or 'shape'");
    }
    const bool names_an_order = descr->starts_with('<') || descr->starts_with('>');
    return {parse_type(*descr), names_an_order && descr->front() != native_order, *fortran_order, *shape};
  }

 private:
  [[nodiscard]] npy_type parse_type(std::string_view descr) const {
    const std::string_view code = descr.substr(descr.find_first_of("<>=|") == 0 ? 1 : 0);
    if (code.starts_with('O')) file_->fail("expected an array of numbers, found pickled Python objects");
    if (code.starts_with('U') || code.starts_with('S')) {
      file_->fail("expected an array of numbers, found strings");
    }
    if (code.size() >= 2) {
      npy_type type{static_cast<npy_kind>(code.front()), 0};
      const char* const end = code.data() + code.size();
      if (std::from_chars(code.data() + 1, end, type.bytes).ptr == end && is_supported(type)) return type;
    }
    file_->fail("unsupported dtype " + quote(descr) + "; convert the array with astype(numpy.float64)");
  }

  std::vector<std::size_t> parse_shape() {
    std::vector<std::size_t> shape;
    expect("(");
    parse_items(")", [&] {
      if (shape.size() == max_axes) file_->fail("more than " + std::to_string(max_axes) + " axes");
      const auto [end, code] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      if (code != std::errc{}) fail_expecting("an extent from 0 to 2^64 - 1");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // Python 2 marked long integers so.
    });
    return shape;
  }

  bool parse_boolean() {
    if (accept("True")) return true;
    if (accept("False")) return false;
    fail_expecting("True or False");
  }

  std::string_view parse_string() {
    skip_spaces();
    const bool is_quoted = rest_.starts_with('\'') || rest_.starts_with('"');
    const std::size_t end = is_quoted ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos) fail_expecting("a string");
    const std::string_view content = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return content;
  }

  template <class ParseItem>
  void parse_items(std::string_view closer, ParseItem parse_item) {
    while (!accept(closer)) {
      parse_item();
      if (accept(",")) continue;
      expect(closer);
      break;
    }
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_expecting(quote(token));
  }

  [[noreturn]] void fail_expecting(const std::string& wanted) const {
    file_->fail("damaged .npy header: expected " + wanted + " at " + quote(rest_));
  }

  std::string_view rest_;
  const input_file* file_;
};

// Leaves the file at its first element.
inline npy_header read_npy_header(input_file& file) {
  const std::string start = file.read(npy_signature.size());
  if (start.empty() || !npy_signature.starts_with(start)) refuse_content(file, "a .npy file");
  const auto read_exactly = [&](std::size_t count) {
    std::string bytes = file.read(count);
    if (bytes.size() < count) file.fail("truncated: the file ends inside its .npy header");
    return bytes;
  };
  const auto read_little_endian = [&](std::size_t bytes) {
    std::size_t value = 0;
    for (std::size_t place = 0; place < bytes; ++place) {
      value |= std::size_t{static_cast<unsigned char>(read_exactly(1).front())} << (8 * place);
    }
    return value;
  };

  const std::size_t major_version = read_little_endian(1);
  const std::size_t minor_version = read_little_endian(1);
  if (major_version < 1 || major_version > 3 || minor_version != 0) {
    file.fail("unsupported .npy format " + std::to_string(major_version) + "." +
              std::to_string(minor_version) + "; formats 1.0, 2.0 and 3.0 can be read");
  }
  const std::size_t length = read_little_endian(major_version == 1 ? 2 : 4);
  if (length > npy_max_header_bytes) {
    file.fail("a .npy header of " + std::to_string(length) + " bytes is over the limit of " +
              std::to_string(npy_max_header_bytes));
  }
  const std::string dictionary = read_exactly(length);
  return npy_dictionary_parser(dictionary, file).parse();
}

// Format 1.0, whose 16-bit length holds any shape of up to `max_axes`. Numbers are formatted without a
// stream, so that no locale can group their digits.
inline std::string format_npy_header(npy_type type, const std::vector<std::size_t>& shape,
                                     bool fortran_order = false) {
  constexpr std::size_t alignment = 64;  // Of the first element, for readers that map the file.
  constexpr std::size_t prefix_bytes = npy_signature.size() + 4;
  const std::string descr = std::string{type.bytes == 1 ? '|' : native_order, static_cast<char>(type.kind)} +
                            std::to_string(type.bytes);
  std::string text = "{'descr': '" + descr + "', 'fortran_order': " + (fortran_order ? "True" : "False") +
                     ", 'shape': " + format_shape(shape) + ", }";
  text.append(alignment - 1 - ((prefix_bytes + text.size()) % alignment), ' ').push_back('\n');
  const std::string version_and_length{1, 0, static_cast<char>(text.size()),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(npy_signature) + version_and_length + text;
}

}  // namespace residua::io::detail
