// A text file, one numbered line at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <residua/io/detail/describe_content.hpp>
#include <residua/io/input_file.hpp>

namespace residua::io::detail {

inline constexpr std::size_t max_line_bytes = std::size_t{1} << 20;

inline bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

inline void skip_blanks(std::string_view& text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
}

// Lines end in LF, CRLF or CR, and the last may have no end. A UTF-8 byte-order mark is passed over.
class line_reader {
 public:
  explicit line_reader(input_file file) : file_(std::move(file)) {
    read_chunk();
    if (buffer_.starts_with(byte_order_mark)) position_ = byte_order_mark.size();
  }

  // The next line that is not blank, without its indentation. It is valid until the next call.
  std::optional<std::string_view> next() {
    while (std::optional<std::string_view> line = next_as_written()) {
      skip_blanks(*line);
      if (!line->empty()) return line;
    }
    return std::nullopt;
  }

  // Of the line read last, counted from 1.
  [[nodiscard]] std::size_t line_number() const { return line_number_; }

  // The bytes after the line read last. A pipe cannot tell.
  [[nodiscard]] std::optional<std::size_t> remaining() const {
    const std::optional<std::size_t> unread = file_.remaining();
    return unread ? std::optional(*unread + buffer_.size() - position_) : std::nullopt;
  }

  [[nodiscard]] const input_file& file() const { return file_; }

  [[noreturn]] void fail_at(std::size_t line, const std::string& problem) const {
    file_.fail("line " + std::to_string(line) + ": " + problem);
  }
  [[noreturn]] void fail(const std::string& problem) const { fail_at(line_number_, problem); }

 private:
  std::optional<std::string_view> next_as_written() {
    // A line's end counts only with a byte after it, or a CRLF that spans two chunks would end two lines.
    std::size_t length = line_length();
    while (position_ + length + 1 >= buffer_.size() && length <= max_line_bytes && read_chunk()) {
      length = line_length();
    }
    const std::string_view rest = std::string_view(buffer_).substr(position_);
    if (rest.empty()) return std::nullopt;
    ++line_number_;
    if (length > max_line_bytes) {
      fail("longer than the limit of " + std::to_string(max_line_bytes) + " bytes, in " +
           describe_content(file_.start()));
    }
    position_ += std::min(rest.size(), length + (rest.substr(length).starts_with("\r\n") ? 2 : 1));
    return rest.substr(0, length);
  }

  [[nodiscard]] std::size_t line_length() const {
    std::size_t end = position_;
    while (end < buffer_.size() && buffer_[end] != '\n' && buffer_[end] != '\r') ++end;
    return end - position_;
  }

  // Drops the lines already read. Returns false at the end of the file.
  bool read_chunk() {
    const std::string chunk = file_.read(chunk_bytes);
    buffer_.erase(0, std::exchange(position_, 0)).append(chunk);
    return !chunk.empty();
  }

  input_file file_;
  std::string buffer_;
  std::size_t position_ = 0;  // Of the next line in the buffer.
  std::size_t line_number_ = 0;
};

}  // namespace residua::io::detail
