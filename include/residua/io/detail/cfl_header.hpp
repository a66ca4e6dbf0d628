// BART's pair of files. NAME.cfl holds little-endian float pairs, and NAME.hdr sections such as
//   # Dimensions
//   256 256 1 8
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <residua/io/detail/line_parser.hpp>
#include <residua/io/detail/line_reader.hpp>
#include <residua/io/file_error.hpp>

namespace residua::io::detail {

static_assert(std::endian::native == std::endian::little,
              "floats are copied to and from .cfl files as bytes");

inline constexpr std::size_t cfl_element_bytes = 2 * sizeof(float);
inline constexpr std::size_t cfl_max_axes = 64;

// One file of the pair that `stem` names. Any other extension is part of the stem, as in "scan.v2".
inline std::filesystem::path cfl_member(std::filesystem::path stem, std::string_view extension) {
  if (!stem.has_filename()) throw file_error(stem, "expected the stem of a .cfl and a .hdr file");
  if (stem.extension() == ".cfl" || stem.extension() == ".hdr") stem.replace_extension();
  return stem += extension;
}

inline bool opens_dimensions(std::string_view line, const line_reader& lines) {
  if (!line.starts_with('#')) return false;
  line_parser title(line.substr(1), lines);
  return lower_case(title.word()) == "dimensions" && title.at_end();
}

inline std::vector<std::size_t> parse_dimensions(line_reader& lines) {
  const std::optional<std::string_view> text = lines.next();
  if (!text) lines.fail("truncated: the file ends before its dimensions");
  std::vector<std::size_t> dimensions;
  for (line_parser line(*text, lines); !line.at_end();) {
    if (dimensions.size() == cfl_max_axes) lines.fail("more than " + std::to_string(cfl_max_axes) + " axes");
    dimensions.push_back(line.count("a dimension"));
  }
  while (!dimensions.empty() && dimensions.back() == 1) dimensions.pop_back();
  return dimensions;
}

// The dimensions without their trailing ones. Other sections, before or after, are passed over.
inline std::vector<std::size_t> read_cfl_header(const std::filesystem::path& path) {
  line_reader lines(path);
  std::optional<std::vector<std::size_t>> dimensions;
  bool in_dimensions = false;
  while (const std::optional<std::string_view> line = lines.next()) {
    if (in_dimensions && !line->starts_with('#')) lines.fail("the dimensions must be on one line");
    in_dimensions = opens_dimensions(*line, lines);
    if (!in_dimensions) continue;
    if (dimensions) lines.fail("a second \"# Dimensions\" section");
    dimensions = parse_dimensions(lines);
  }
  if (!dimensions) lines.fail_as_other_format("a BART header with a line \"# Dimensions\"");
  return *dimensions;
}

// Padded with ones to the 16 axes that BART itself writes.
inline std::string format_cfl_header(std::vector<std::size_t> dimensions) {
  dimensions.resize(std::max<std::size_t>(dimensions.size(), 16), 1);
  std::string text = "# Dimensions\n";
  for (const std::size_t extent : dimensions) text += std::to_string(extent) + ' ';
  text.back() = '\n';
  return text;
}

}  // namespace residua::io::detail
