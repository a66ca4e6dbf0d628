// Power iteration as a program: the dominant eigenvalue of a symmetric operator, and its eigenvector.
#pragma once

#include <cstdint>

#include <residua/program.hpp>

namespace power {

using namespace residua::program;

inline constexpr linear_operator<"A", double> A;
inline constexpr inout<"x", double> x;  // Any start but zero, and then the eigenvector.
inline constexpr parameter<"tolerance", double> tolerance;
inline constexpr parameter<"limit", std::uint32_t> limit;
inline constexpr scalar<"eigenvalue", double> eigenvalue;
inline constexpr scalar<"error", double> error;  // |A v - eigenvalue v|, for a v of length 1.
inline constexpr scalar<"steps", std::uint32_t> steps;

inline auto iteration() {
  constexpr scratch<"v", double> v;
  constexpr scratch<"w", double> w;
  constexpr scalar<"squares", double> squares;

  const auto multiply =
      sequence(map(v = w / sqrt(squares)), apply(w, A, v, eigenvalue = dot(v, w), squares = dot(w, w)),
               map(error = sum(squared(w - eigenvalue * v))).then(error = sqrt(error)));

  return sequence(map(w = x, squares = dot(x, x)), multiply,
                  loop(steps, limit, error > tolerance * abs(eigenvalue), multiply), map(x = v));
}

}  // namespace power
