// One system to solve, and the conditions that it shares with the others of its job.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <residua/core/stop_rule.hpp>

namespace soak {

/// Numbers of either type are held as doubles.
using values = std::vector<double>;
using rule = residua::stop_rule<double>;

struct precision {
  bool single;
  double epsilon;
  double smallest;
  double default_relative;
  double wider_rounding;  ///< The unit roundoff of the next wider type.
  int safe_octaves;       ///< Scaling A and b by this many powers of two must do no harm.
  int extreme_octaves;    ///< By this many, squares leave the type's range, and so may x.

  [[nodiscard]] double rounded(double value) const { return single ? static_cast<float>(value) : value; }
};

inline constexpr precision in_float{true, 0x1p-23, 0x1p-149, 1e-5F, 0x1p-53, 30, 70};
inline constexpr precision in_double{
    false, 0x1p-52, 0x1p-1074, 1e-10, std::numeric_limits<long double>::epsilon() / 2, 200, 560};

enum class ailment : std::uint8_t { none, ill_conditioned, badly_scaled, singular, indefinite, non_finite };
inline constexpr std::array ailment_names{"healthy",  "ill-conditioned", "badly scaled",
                                          "singular", "indefinite",      "non-finite"};

/// What the array x is besides.
enum class alias : std::uint8_t { nothing, b, guess };

/// What a solver is given of an earlier matrix.
enum class inheritance : std::uint8_t { nothing, factor, preconditioner };

struct conditions {
  precision type;
  std::size_t count = 1;
  bool direct = false;
  bool warm = false;
  bool shares_rule = false;
  bool masks = false;
  alias x_is = alias::nothing;
  inheritance inherits = inheritance::nothing;
  std::uint32_t capacity = rule::automatic_limit;  ///< The most iterations that the solver can make.
  std::uint32_t patience = rule::automatic_limit;  ///< The most that a solve gets unless it must converge.
};

struct trial {
  ailment kind = ailment::none;
  values A{};
  values earlier_A{};
  values b{};
  values guess{};
  values x{};  ///< Before the solve.
  rule stop{};
  bool skip = false;
  bool must_converge = false;  ///< Unless it uses up a limit that `stop` names.
};

template <class T>
residua::stop_rule<T> narrowed(const rule& stop) {
  return {static_cast<T>(stop.relative), static_cast<T>(stop.absolute), stop.max_iterations};
}

}  // namespace soak
