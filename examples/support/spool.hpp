// Lets a pipe be opened twice, so that its content can decide how it is read.
#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <system_error>

#include <residua/io/detail/c_file.hpp>
#include <residua/io/detail/input_file.hpp>
#include <residua/io/file_error.hpp>
#include <residua/io/max_bytes.hpp>

namespace support {

/// A nameless temporary file with all that `path` yields.
inline residua::io::detail::c_file spool(const std::string& path) {
  constexpr std::size_t chunk_bytes = 1 << 16;
  residua::io::detail::input_file source(path);
  residua::io::detail::c_file copy(std::tmpfile());
  const auto require = [&](bool done) {
    if (!done) source.fail("cannot copy it to a temporary file: " + residua::io::detail::last_system_error());
  };
  require(copy != nullptr);
  for (std::size_t total = 0; total <= residua::io::default_max_bytes; total += chunk_bytes) {
    const std::string chunk = source.read_at_most(chunk_bytes);
    require(std::fwrite(chunk.data(), 1, chunk.size(), copy.get()) == chunk.size());
    require(std::fflush(copy.get()) == 0);
    if (chunk.size() < chunk_bytes) return copy;
  }
  source.fail("over the limit of " + std::to_string(residua::io::default_max_bytes) + " bytes");
}

/// Returns `read(path)`. For a pipe, `read` is given the path of a copy, but errors still name the pipe.
template <class Read>
auto read_rewindable(const std::string& path, const Read& read) {
  if (std::error_code absent; !std::filesystem::is_fifo(path, absent)) return read(path);
  const residua::io::detail::c_file copy = spool(path);
  const std::string copy_path = "/dev/fd/" + std::to_string(::fileno(copy.get()));
  try {
    return read(copy_path);
  } catch (const residua::io::file_error& error) {
    const std::string message = error.what();
    throw residua::io::file_error(path, message.substr(message.find(": ") + 2));
  }
}

}  // namespace support
