// Ownership of a C stream, which unlike a C++ one says why it failed.
#pragma once

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>
#include <system_error>

namespace residua::io::detail {

struct file_closer {
  void operator()(std::FILE* file) const noexcept { static_cast<void>(std::fclose(file)); }
};
using c_file = std::unique_ptr<std::FILE, file_closer>;

inline std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace residua::io::detail
