// The problems and the guess, as their files give them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <residua/io.hpp>

#include "solve_control/folder.hpp"
#include "solve_control/format.hpp"
#include "solve_control/sizes.hpp"

namespace solve_control {

inline std::size_t product(const extents& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

// Held as double, which is exact, so that only the solve need be a template.
struct array {
  std::string path;
  extents shape;           // Of one member.
  bool is_shared = false;  // It holds one member, which serves them all.
  std::vector<double> values;

  [[nodiscard]] std::size_t first_of(std::size_t member) const {
    return is_shared ? 0 : member * product(shape);
  }

  // A vector's entry, or the start of a matrix's row.
  [[nodiscard]] const double& at(std::size_t member, std::size_t knot, std::size_t row) const {
    const std::size_t columns = shape.size() == 3 ? shape[2] : 1;
    return values[(((is_shared ? 0 : member) * shape[0] + knot) * shape[1] + row) * columns];
  }

  // Such as "Q.npy: member 2, knot 3, entry (0, 1)".
  [[nodiscard]] std::string name_entry(std::size_t offset) const {
    const extents index = residua::io::unravel_index(offset % product(shape), shape);
    std::string name = path + ": ";
    if (!is_shared) name += "member " + std::to_string(offset / product(shape)) + ", ";
    if (index.size() > 1) name += "knot " + std::to_string(index[0]) + ", ";
    return name + "entry " +
           (index.size() == 3 ? residua::io::format_shape({index[1], index[2]})
                              : std::to_string(index.back()));
  }
};

// By the names of format.hpp.
struct array_set : std::map<std::string, array> {
  // Null for one that is absent.
  [[nodiscard]] const array* get(const std::string& name) const {
    return contains(name) ? &at(name) : nullptr;
  }
};

struct problem {
  sizes size;
  array_set arrays;
  bool is_float32_or_narrower = true;  // In every file.

  [[nodiscard]] bool has_limits() const {
    return std::ranges::any_of(limit_arrays,
                               [&](const auto& format) { return arrays.contains(format.name); });
  }
};

inline array read_array(const found_file& file, residua::io::npy_reader& reader, const sizes& size) {
  const bool is_shared = reader.shape().size() == file.format->axes.size() || reader.shape()[0] == 1;
  return {file.path, size.of(*file.format), is_shared, reader.read<double>().values};
}

// Small files can ask for large outputs, where they share their matrices.
inline void require_room_for_outputs(const std::string& folder, const sizes& size) {
  for (const array_format& format : output_arrays) {
    const std::size_t most =
        residua::io::default_max_bytes / sizeof(double) / std::max<std::size_t>(product(size.of(format)), 1);
    if (size.batch() <= most) continue;
    throw residua::io::file_error(folder, "the batch has " + std::to_string(size.batch()) + " members, but " +
                                              format.name + " has room for " + std::to_string(most) +
                                              "; solve it in parts");
  }
}

// Checks every shape before it reads any values.
inline problem read_problem(const std::string& folder, bool with_limits) {
  const std::vector<found_file> files = find_files(folder, with_limits);
  problem given;
  std::deque<residua::io::npy_reader> readers;
  for (const found_file& file : files) {
    const residua::io::npy_reader& reader = readers.emplace_back(file.path);
    given.size.fit(*file.format, file.path, reader.shape());
    if (reader.type().kind != residua::io::npy_kind::floating_point || reader.type().bytes > sizeof(float))
      given.is_float32_or_narrower = false;
  }
  given.size.settle(folder);
  require_room_for_outputs(folder, given.size);
  for (std::size_t i = 0; i < files.size(); ++i)
    given.arrays.emplace(files[i].format->name, read_array(files[i], readers[i], given.size));
  return given;
}

// The multipliers of an earlier output. Those that it lacks start from zero.
inline array_set read_guess(const std::string& path, sizes size) {
  const listing folder(path);
  array_set guess;
  bool has_any = false;
  for (const array_format& format : output_arrays) {
    if (!is_multiplier(format) || !folder.has(format.file_name())) continue;
    has_any = true;
    const found_file file{&format, folder.path(format.file_name())};
    residua::io::npy_reader reader(file.path);
    // One of the two runs had no general rows.
    if (format.axes == like_g && (product(size.of(format)) == 0 || product(reader.shape()) == 0)) continue;
    size.fit(format, file.path, reader.shape());
    guess.emplace(format.name, read_array(file, reader, size));
  }
  if (!has_any) {
    throw residua::io::file_error(
        path,
        "a guess is an earlier output, but this has no u_multipliers.npy, x_multipliers.npy or "
        "g_multipliers.npy");
  }
  return guess;
}

}  // namespace solve_control
