// One system to solve, and the conditions that it shares with the others of its job.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <residua/stop/stop_rule.hpp>

namespace soak {

/// Numbers of either type are held as doubles.
using values = std::vector<double>;
using rule = residua::stop_rule<double>;

inline bool has_no_tolerance(const rule& stop) {
  return stop.relative == rule::no_tolerance && stop.absolute == 0;
}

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

enum class ailment : std::uint8_t {
  none,
  rescaled,   ///< Healthy in other units.
  penalised,  ///< Healthy, with a heavy weight on some rows or on a clique.
  tied,       ///< Healthy, with a heavy weight on the differences of some pairs of unknowns.
  ill_conditioned,
  badly_scaled,
  singular,
  floating,  ///< Singular but for rounding, with a load out of balance.
  indefinite,
  non_finite,
};
inline constexpr std::array ailment_names{"healthy",         "rescaled",     "penalised", "tied",
                                          "ill-conditioned", "badly scaled", "singular",  "floating",
                                          "indefinite",      "non-finite"};

/// What the array x is besides.
enum class alias : std::uint8_t { nothing, b, guess };

/// What a solver is given of an earlier matrix.
enum class inheritance : std::uint8_t { nothing, factor, preconditioner };

struct conditions {
  precision type;
  std::size_t count = 1;
  bool direct = false;
  bool scales_rows = true;  ///< The method is direct, or has a preconditioner.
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
  values x{};         ///< Before the solve.
  values units{};     ///< x is these times the solution of the system as it was drawn.
  values solution{};  ///< What b was made from, if there is a bound on the error.
  values null{};      ///< A vector that A takes to zero but for rounding, if one is known.
  std::vector<int> tied_rows{};
  double least_eigenvalue = 0;  ///< Of a tied A as drawn: a lower bound, before it is rounded.
  rule stop{};
  bool skip = false;
  bool must_converge = false;  ///< Unless it uses up a limit that `stop` names.
};

template <class T>
residua::stop_rule<T> narrowed(const rule& stop) {
  return {static_cast<T>(stop.relative), static_cast<T>(stop.absolute), stop.max_iterations};
}

}  // namespace soak
