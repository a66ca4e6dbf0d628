// The limit on memory that every reader shares.
#pragma once

#include <cstddef>

namespace residua::io {

/// The most memory that a reader gives to one array or matrix unless it is told otherwise: 16 GiB.
inline constexpr std::size_t default_max_bytes = std::size_t{16} << 30;

}  // namespace residua::io
