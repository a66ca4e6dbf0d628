// A file or pipe that is open for reading.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <residua/io/detail/c_file.hpp>
#include <residua/io/file_error.hpp>

namespace residua::io {

/// What the readers read from. A pipe cannot be opened twice, so to choose a reader by content, open the file
/// as this, look at its start, and hand it over unread. Failures throw `file_error`.
class input_file {
 public:
  /// Opens the file, and waits for its first bytes.
  explicit input_file(std::filesystem::path path)
      : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rbe")) {
    struct stat status{};
    if (!file_ || ::fstat(::fileno(file_.get()), &status) != 0)
      fail("cannot open: " + detail::last_system_error());
    if (S_ISDIR(status.st_mode)) fail("expected a file, found a directory");
    if (S_ISREG(status.st_mode)) length_ = static_cast<std::size_t>(status.st_size);
    extend(start_, 256);
  }

  /// The first 256 bytes, or all of a shorter file, whatever has been read.
  [[nodiscard]] std::string_view start() const { return start_; }

  /// The number of bytes not yet read. A pipe cannot tell.
  [[nodiscard]] std::optional<std::size_t> remaining() const {
    return length_ ? std::optional(*length_ - std::min(position_, *length_)) : std::nullopt;
  }

  /// The next `count` bytes, or fewer at the end of the file.
  [[nodiscard]] std::string read(std::size_t count) {
    std::string bytes = start_.substr(std::min(position_, start_.size()), count);
    extend(bytes, count);
    position_ += bytes.size();
    return bytes;
  }

  /// Makes `position` the next byte to read. A pipe cannot do that.
  void seek(std::size_t position) {
    if (::fseeko(file_.get(), static_cast<off_t>(std::max(position, start_.size())), SEEK_SET) != 0)
      fail("cannot read out of order: " + detail::last_system_error());
    position_ = position;
  }

  /// Throws a `file_error` for this file.
  [[noreturn]] void fail(const std::string& problem) const { throw file_error(path_, problem); }

 private:
  void extend(std::string& bytes, std::size_t size) {
    const std::size_t held = bytes.size();
    bytes.resize(size);
    bytes.resize(held + std::fread(bytes.data() + held, 1, size - held, file_.get()));
    if (std::ferror(file_.get()) != 0) fail("cannot read: " + detail::last_system_error());
  }

  std::filesystem::path path_;
  detail::c_file file_;
  std::optional<std::size_t> length_;
  std::string start_;  // The stream is never within these bytes, so `read` serves them from here.
  std::size_t position_ = 0;
};

}  // namespace residua::io
