// Ownership of a C stream, which unlike a C++ one says why it failed.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <system_error>

namespace residua::io::detail {

// How much is read or written at a time: a multiple of every element's size.
inline constexpr std::size_t chunk_bytes = std::size_t{1} << 16;

struct file_closer {
  void operator()(std::FILE* file) const noexcept { static_cast<void>(std::fclose(file)); }
};
using c_file = std::unique_ptr<std::FILE, file_closer>;

// Takes over a descriptor. Null if it is negative or not open for writing.
inline c_file adopt_for_writing(int descriptor) {
  if (descriptor < 0) return nullptr;
  c_file file(::fdopen(descriptor, "wb"));
  if (!file) ::close(descriptor);
  return file;
}

inline std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace residua::io::detail
