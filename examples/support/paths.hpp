// File arguments, and the ways in which an output can collide with something else.
#pragma once

#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>
#include <system_error>

namespace support {

/// Transforms a file argument: "-" becomes `standard_stream`, and an empty name is refused.
inline CLI::Validator file_or_dash(const std::string& standard_stream) {
  const auto transform = [standard_stream](std::string& path) -> std::string {
    if (path == "-") path = standard_stream;
    return path.empty() ? "the file name is empty" : "";
  };
  return {transform, ""};
}

/// Whether both paths lead to one existing file. Unlike `std::filesystem::equivalent`, it can compare pipes.
inline bool same_file(const std::string& first, const std::string& second) {
  struct stat a{};
  struct stat b{};
  return ::stat(first.c_str(), &a) == 0 && ::stat(second.c_str(), &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

/// Throws where writing `output` would destroy `input`.
inline void refuse_overwriting(const std::string& input, const std::string& output) {
  if (same_file(input, output)) {
    throw std::runtime_error("the output " + output + " would replace the input " + input);
  }
}

/// Throws where two outputs, which need not exist yet, are one file.
inline void refuse_sharing(const std::string& first, const std::string& second) {
  const auto place = [](const std::string& path) {
    std::error_code unresolved;  // Whatever opens the path names the cause.
    const auto resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(path), unresolved);
    return unresolved ? std::filesystem::path(path) : resolved;
  };
  if (same_file(first, "/dev/null")) return;
  if (same_file(first, second) || place(first) == place(second))
    throw std::runtime_error("the outputs " + first + " and " + second + " are the same file");
}

/// Where the report goes: standard output, unless the output file goes there. JSON cannot move, and throws.
inline std::ostream& report_stream(const std::string& output, bool json, const std::string& flag = "-o") {
  if (!same_file(output, "/dev/stdout") || same_file(output, "/dev/null")) return std::cout;
  if (json)
    throw std::runtime_error("--json and " + flag + " " + output + " would both write to standard output");
  return std::cerr;
}

}  // namespace support
