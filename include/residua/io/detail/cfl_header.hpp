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
#include <utility>
#include <vector>

#include <residua/io/detail/line_parser.hpp>
#include <residua/io/detail/line_reader.hpp>
#include <residua/io/input_file.hpp>
#include <residua/io/shape.hpp>
#include <residua/runtime/error.hpp>

namespace residua::io::detail {

static_assert(std::endian::native == std::endian::little,
              "floats are copied to and from .cfl files as bytes");

inline constexpr std::size_t cfl_element_bytes = 2 * sizeof(float);

// Throws unless an array of `size` values has `count` of them from the offset `first`.
inline void check_part(const std::string& caller, std::size_t first, std::size_t count, std::size_t size) {
  if (first <= size && count <= size - first) return;
  throw usage_error(caller + ": " + std::to_string(count) + " values from offset " + std::to_string(first) +
                    " do not lie within an array of " + std::to_string(size));
}

inline bool opens_section(std::string_view name, std::string_view line, const line_reader& lines) {
  if (!line.starts_with('#')) return false;
  line_parser title(line.substr(1), lines);
  return lower_case(title.word()) == name && title.at_end();
}

// A "# Data" section names the file of the values, from the header's folder.
inline void require_own_data(std::string_view line, const std::filesystem::path& data,
                             const line_reader& lines) {
  const std::filesystem::path own = absolute(data).lexically_normal();
  const std::string_view named = line.substr(0, line.find_last_not_of(" \t") + 1);
  if ((own.parent_path() / named).lexically_normal() != own)
    lines.fail("\"# Data\" names another file, but values are read only from " + data.filename().string());
}

inline std::vector<std::size_t> parse_dimensions(line_reader& lines) {
  const std::optional<std::string_view> text = lines.next();
  if (!text) lines.fail("truncated: the file ends before its dimensions");
  std::vector<std::size_t> dimensions;
  for (line_parser line(*text, lines); !line.at_end();) {
    if (dimensions.size() == max_axes) lines.fail("more than " + std::to_string(max_axes) + " axes");
    dimensions.push_back(line.count("a dimension"));
  }
  while (!dimensions.empty() && dimensions.back() == 1) dimensions.pop_back();
  return dimensions;
}

// The dimensions without their trailing ones. "# Data" must name `data`; other sections are passed over.
inline std::vector<std::size_t> read_cfl_header(input_file file, const std::filesystem::path& data) {
  line_reader lines(std::move(file));
  std::optional<std::vector<std::size_t>> dimensions;
  bool in_dimensions = false;
  bool in_data = false;
  while (const std::optional<std::string_view> line = lines.next()) {
    if (in_dimensions && !line->starts_with('#')) lines.fail("the dimensions must be on one line");
    if (in_data && !line->starts_with('#')) require_own_data(*line, data, lines);
    in_data = opens_section("data", *line, lines);
    in_dimensions = opens_section("dimensions", *line, lines);
    if (!in_dimensions) continue;
    if (dimensions) lines.fail("a second \"# Dimensions\" section");
    dimensions = parse_dimensions(lines);
  }
  if (!dimensions) refuse_content(lines.file(), "a BART header with a line \"# Dimensions\"");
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
