// A file or pipe that is read once, from start to end.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include <residua/io/detail/c_file.hpp>
#include <residua/io/file_error.hpp>

namespace residua::io::detail {

class input_file {
 public:
  explicit input_file(std::filesystem::path path)
      : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rbe")) {
    struct stat status{};
    if (!file_ || ::fstat(::fileno(file_.get()), &status) != 0) fail("cannot open: " + last_system_error());
    if (S_ISDIR(status.st_mode)) fail("expected a file, found a directory");
    if (S_ISREG(status.st_mode)) remaining_ = static_cast<std::size_t>(status.st_size);
  }

  // The bytes not yet read. A pipe cannot tell.
  [[nodiscard]] std::optional<std::size_t> remaining() const { return remaining_; }

  // Returns the number of bytes read, which falls short of the buffer only at the end of the file.
  std::size_t read(std::span<char> buffer) {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file_.get());
    if (std::ferror(file_.get()) != 0) fail("cannot read: " + last_system_error());
    if (remaining_) *remaining_ -= std::min(count, *remaining_);
    return count;
  }

  std::string read_at_most(std::size_t count) {
    std::string bytes(count, '\0');
    bytes.resize(read(bytes));
    return bytes;
  }

  [[noreturn]] void fail(const std::string& problem) const { throw file_error(path_, problem); }

 private:
  std::filesystem::path path_;
  c_file file_;
  std::optional<std::size_t> remaining_;
};

}  // namespace residua::io::detail
