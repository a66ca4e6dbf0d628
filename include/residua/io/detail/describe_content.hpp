// Names what a file holds, for the message that refuses it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace residua::io::detail {

inline constexpr std::size_t bytes_to_describe = 256;

// The start of `text` in quotation marks, safe to print on a terminal.
inline std::string quote(std::string_view text) {
  constexpr std::size_t longest = 40;
  std::string shown(text.substr(0, longest));
  std::ranges::replace(shown, '\t', ' ');
  std::ranges::replace_if(shown, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return '"' + shown + (text.size() > longest ? "...\"" : "\"");
}

// The format has no signature, but its third line begins with a type code such as "RSA", padded with spaces.
inline bool is_harwell_boeing(std::string_view text) {
  for (int line = 0; line < 2; ++line) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return false;
    text.remove_prefix(end + 1);
  }
  return text.find_first_of("RCIPrcip") == 0 && text.find_first_of("SUHZRsuhzr", 1) == 1 &&
         text.find_first_of("AEae", 2) == 2 && text.substr(3).starts_with("   ");
}

// A noun phrase for a file that begins with these bytes.
inline std::string describe_content(std::string_view start) {
  struct format {
    std::string_view signature, description;
  };
  constexpr std::array<format, 15> formats{{
      {"PK\x03\x04", "a zip archive, such as an .npz (unzip it, or save each array with numpy.save)"},
      {"PK\x05\x06", "an empty zip archive"},
      {"\x1f\x8b", "gzip data (unpack it with gunzip)"},
      {"BZh", "bzip2 data (unpack it with bunzip2)"},
      {"\xfd\x37zXZ", "xz data (unpack it with unxz)"},
      {"\x28\xb5\x2f\xfd", "zstd data (unpack it with unzstd)"},
      {"version https://git-lfs", "a Git LFS pointer (fetch the data with git lfs pull)"},
      {"%%MatrixMarket", "a Matrix Market file"},
      {"\x93NUMPY", "a NumPy .npy file"},
      {"\xff\xfe", "UTF-16 text (save it as UTF-8)"},
      {"\xfe\xff", "UTF-16 text (save it as UTF-8)"},
      {"MATLAB", "a MATLAB .mat file"},
      {"\x89HDF", "an HDF5 file"},
      {"\x80\x04\x95", "a Python pickle"},
      {"\x80\x05\x95", "a Python pickle"},
  }};
  if (start.empty()) return "an empty file";
  for (const auto& [signature, description] : formats) {
    if (start.starts_with(signature)) return std::string(description);
  }
  const auto is_text = [](unsigned char byte) { return byte >= ' ' || (byte >= '\t' && byte <= '\r'); };
  if (!std::ranges::all_of(start, is_text)) return "binary data of an unknown format";
  if (is_harwell_boeing(start)) return "a Harwell-Boeing file (convert it to Matrix Market)";
  return "text that begins " + quote(start.substr(0, start.find_first_of("\r\n", 1)));
}

}  // namespace residua::io::detail
