// The exception of every reader and writer.
#pragma once

#include <filesystem>
#include <string>

#include <residua/runtime/error.hpp>

namespace residua::io {

/// A file cannot be read or written, or holds the wrong thing. The message is "path: problem".
///
/// For text, the problem begins with the line. A byte that is not ASCII is spelled out in hexadecimal. A file
/// of the wrong kind is named for what it is: `.npz`, gzip and other compressed data, a Git LFS pointer,
/// Harwell-Boeing, MATLAB, HDF5, a pickle, UTF-16, an empty file or a directory.
class file_error : public error {
 public:
  /// An empty path is shown as "".
  file_error(const std::filesystem::path& path, const std::string& problem)
      : error((path.empty() ? "\"\"" : path.string()) + ": " + problem) {}
};

}  // namespace residua::io
