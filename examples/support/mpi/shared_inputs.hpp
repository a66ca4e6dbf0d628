// The guards on an input file that every rank reads.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <residua/distributed.hpp>

namespace support {

/// A pipe would give each rank a part, and mpirun gives only one its input.
inline void require_file_for_all(const residua::communicator& ranks, const std::string& path) {
  if (ranks.size() > 1 && (path == "/dev/stdin" || std::filesystem::is_fifo(path)))
    throw std::runtime_error(path + ": every rank reads it, so it must be a file and not a pipe");
}

/// Collective. Whether `path` is known to lead every rank to one and the same file. A device and an inode
/// name a file only within a machine.
inline bool is_one_file(const residua::communicator& ranks, const std::string& path) {
  if (ranks.size() == 1) return true;
  if (place_on_machine(ranks).size < ranks.size()) return false;
  struct stat found{};
  const bool exists = stat(path.c_str(), &found) == 0;
  const auto all =
      all_gather(ranks, std::array<std::uint64_t, 3>{exists ? 1U : 0U, found.st_dev, found.st_ino});
  return exists && std::ranges::count(all, all.front()) == ranks.size();
}

/// Collective. Where ranks have copies, one may be stale. Only then is the file read, to compare its hash.
inline void require_same_file(const residua::communicator& ranks, const std::string& path) {
  if (is_one_file(ranks, path)) return;
  std::ifstream file(path, std::ios::binary);
  std::string piece(std::size_t{1} << 20, '\0');
  std::size_t hash = 0;
  while (file.read(piece.data(), std::ssize(piece)).gcount() > 0)
    hash = 31 * hash + std::hash<std::string_view>{}({piece.data(), static_cast<std::size_t>(file.gcount())});
  if (all_gather(ranks, hash).front() != hash)
    throw std::runtime_error(path + ": it is not the file that rank 0 has by that name");
}

}  // namespace support
