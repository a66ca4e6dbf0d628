// The sizes of everything that a solve keeps, in doubles. All grow linearly with the knots.
#pragma once

#include <cstddef>

#include <residua/control/detail/arrays.hpp>
#include <residua/core/annotations.hpp>

namespace residua::control::detail {

// The doubles that the header of a member's storage, and one `limit_row`, may take.
inline constexpr int header_elements = 8;
inline constexpr int limit_row_elements = 29;
// A group may interleave this many `limit_row`s, so their list has room for as many more.
inline constexpr int records_interleaved = 32;

// Each has a record for each knot: [u; x; the general rows; a costate]. One more follows, which is zero in
// all but `scale`.
enum class vector_name : int {
  // These belong to the factor.
  weight,     // What each row adds to the Hessian, along its own normal.
  curvature,  // `diagonal` in the factorisation without weights.
  scale,      // The size of each state, input and row; see scales.hpp.
  diagonal,   // Those of R + B'PB and of P, in the last factorisation.

  // These last only for a call, and may be in shared memory.
  iterate,   // z and the costate.
  step,      // Its Newton step.
  terms,     // [r; q], and in the costate's place what x(k) is offset by: x0, or c(k - 1).
  residual,  // The gradient of the Lagrangian without the limits, and the defect of the dynamics.
  gradient,  // The gradient that a step is solved for.
  force,     // What each row adds to the gradient, along its own normal.
  spare,
  kept,  // The variances, and later an iterate to return to. Only limits need it.
  count,
};
inline constexpr int lasting_vectors = static_cast<int>(vector_name::iterate);
inline constexpr int passing_vectors = static_cast<int>(vector_name::count) - lasting_vectors;

// Sizes are padded to multiples of the grain. A padded input has a weight of 1, and all else there is zero.
// The last knot is like the others, with such inputs and with A = 0.
struct layout {
  int grain;
  int n;
  int m;
  int rows;
  int knots;
  int segments;  // See lqr/partition.hpp.

  static RESIDUA_HOST_DEVICE constexpr layout of(dimensions size, int grain, int segments = 1) {
    return {grain,
            ceil_div(size.n, grain) * grain,
            ceil_div(size.m, grain) * grain,
            ceil_div(size.rows, grain) * grain,
            size.knots,
            segments};
  }

  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int w() const { return m + n; }
  // What a limit can be set on: each input, state and general row.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int values() const { return w() + rows; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int record() const { return values() + n; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int vector() const { return (knots + 1) * record(); }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int vectors() const {
    return (lasting_vectors + passing_vectors) * vector();
  }

  // P, (A + B K)', K' and G^-T; and [B A]', B, the Hessian and [D C]'.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int factor() const { return 2 * n * n + n * m + m * m; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int stage() const { return w() * n + n * m + w() * values(); }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int knot() const { return factor() + stage(); }
  // With a P of zero after the last knot.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t matrices() const {
    return static_cast<std::size_t>(knots) * knot() + n * n;
  }

  // Of a team, for one step of the recursion.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int scratch() const {
    return w() * w() + max_of(w() * (n + rows), n * m + 2 * m * m + grain * grain);
  }

  // H, [B A]', P with Y, G^-1 and G, for lqr/staged_sweep.cuh.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int staging() const { return w() * (w() + 2 * n) + 2 * m * m; }

  // A segment is joined to the next as if it were one knot with n inputs.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr layout of_join() const { return {grain, n, n, 0, 1, 1}; }
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr int segment() const {
    return segments == 1 ? 0 : 10 * n * n + of_join().factor() + 2 * n + of_join().scratch();
  }

  // The list has room for every value, and is preceded by a count for each knot.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t limit_list() const {
    return static_cast<std::size_t>(knots) * (grain + values() * limit_row_elements) +
           records_interleaved * limit_row_elements;
  }

  // A member's storage, with or without room for limits. The teams' scratch is apart.
  [[nodiscard]] RESIDUA_HOST_DEVICE constexpr std::size_t storage(bool with_limits) const {
    return header_elements + vectors() + matrices() + static_cast<std::size_t>(segments) * segment() +
           (with_limits ? limit_list() : 0);
  }
};

// A member's sizes, and where its memory lies.
struct placement {
  dimensions given;
  layout size;
  double* storage;
  double* scratch;
  double* passing;  // The vectors that last only for a call.
  double* knots;    // Their matrices.

  // The passing vectors lie in the storage too.
  static RESIDUA_HOST_DEVICE placement of(dimensions given, const layout& size, double* storage,
                                          double* scratch) {
    double* const vectors = storage + header_elements;
    return {
        given, size, storage, scratch, vectors + lasting_vectors * size.vector(), vectors + size.vectors()};
  }
};

}  // namespace residua::control::detail
