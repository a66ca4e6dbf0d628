// The file that holds an output until it is whole.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <random>
#include <string>

#include <residua/io/detail/c_file.hpp>

namespace residua::io::detail {

inline std::filesystem::path new_draft_name(const std::filesystem::path& folder) {
  std::random_device random;
  return folder / (".residua-" + std::to_string(random()) + std::to_string(random()));
}

inline std::string path_through_proc(const c_file& file) {
  return "/proc/self/fd/" + std::to_string(::fileno(file.get()));
}

// A file in `folder` that has no name, and so vanishes however the process ends. Null where the system or the
// file system has no such files, or could not name it later.
inline c_file open_nameless([[maybe_unused]] const std::filesystem::path& folder) {
#ifdef O_TMPFILE
  c_file file = adopt_for_writing(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
  if (file && ::access(path_through_proc(file).c_str(), F_OK) == 0) return file;
#endif
  return nullptr;
}

// Returns false, with the cause in errno, on failure.
inline bool give_name(const c_file& nameless, const std::filesystem::path& name) {
  return ::linkat(AT_FDCWD, path_through_proc(nameless).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) ==
         0;
}

}  // namespace residua::io::detail
