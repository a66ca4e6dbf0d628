// File arguments, and what they lead to.
#pragma once

#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>
#include <locale>
#include <stdexcept>
#include <string>

namespace support {

/// Transforms a file argument: "-" becomes `standard_stream`, and a missing name is refused.
inline CLI::Validator file_or_dash(const std::string& standard_stream) {
  const auto transform = [standard_stream](std::string& path) -> std::string {
    if (path == "-") path = standard_stream;
    if (path.starts_with("--")) return "expected a file name, found " + path + "; for a file write ./" + path;
    return path.empty() ? "the file name is empty" : "";
  };
  return {transform, ""};
}

/// Declares a file to read, where "-" is standard input.
inline CLI::Option* add_input(CLI::App& app, const char* name, std::string& path, const char* help) {
  return app.add_option(name, path, help)->type_name("FILE")->transform(file_or_dash("/dev/stdin"));
}

/// Declares a file to write, where "-" is standard output.
inline CLI::Option* add_output(CLI::App& app, const char* name, std::string& path, const char* help) {
  return app.add_option(name, path, help)->type_name("FILE")->transform(file_or_dash("/dev/stdout"));
}

/// In lower case, with its dot.
inline std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension().string();
  for (char& letter : extension) letter = std::tolower(letter, std::locale::classic());
  return extension;
}

/// Whether both paths lead to one existing file. Unlike `std::filesystem::equivalent`, it can compare pipes.
inline bool same_file(const std::string& first, const std::string& second) {
  struct stat a{};
  struct stat b{};
  return ::stat(first.c_str(), &a) == 0 && ::stat(second.c_str(), &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

/// Where the report goes: standard output, unless the output file goes there. JSON cannot move, and throws.
inline std::ostream& report_stream(const std::string& output, bool json, const std::string& flag = "-o") {
  if (!same_file(output, "/dev/stdout") || same_file(output, "/dev/null")) return std::cout;
  if (json)
    throw std::runtime_error("--json and " + flag + " " + output + " would both write to standard output");
  return std::cerr;
}

}  // namespace support
