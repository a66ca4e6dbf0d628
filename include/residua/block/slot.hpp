// The three blocks of a strip.
#pragma once

#include <cstdint>

namespace residua::block {

/// A block of knot k's strip. It multiplies the vector's knot k - 1, k or k + 1.
enum class slot : std::uint8_t {
  left,      ///< L.
  diagonal,  ///< D.
  right,     ///< R.
};

}  // namespace residua::block
