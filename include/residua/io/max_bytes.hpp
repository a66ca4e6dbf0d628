// The limit on memory that every reader shares.
#pragma once

#include <cstddef>

namespace residua::io {

/// The most memory that a reader gives to one array or matrix unless it is told otherwise: 16 GiB.
///
/// It is checked, with the length of the file, before the result is allocated. A pipe has no length, so there
/// memory grows as data arrive. An array from a pipe or in Fortran order briefly takes more than its own
/// size.
inline constexpr std::size_t default_max_bytes = std::size_t{16} << 30;

}  // namespace residua::io
