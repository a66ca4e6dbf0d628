// What a caller tells the batched solver: the sizes, the options and the memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cuda/std/span>

#include <residua/runtime/backend.hpp>
#include <residua/stop/solve_result.hpp>
#include <residua/stop/stop_rule.hpp>

namespace residua::batched {

/// The `StateSize` of a solver that takes any state size at run time.
inline constexpr std::uint32_t dynamic_size = 0;

/// The sizes that all systems of a batch share.
struct shape {
  static constexpr std::uint32_t max_state_size = 1024;          ///< The most states that a knot may have.
  static constexpr std::size_t max_matrix_elements = INT32_MAX;  ///< Of one system.
  static constexpr std::size_t max_batch = INT32_MAX;            ///< The most systems.
  static constexpr std::size_t max_batch_elements = std::size_t{1} << 48;  ///< Of all matrices together.

  std::uint32_t state_size = 0;  ///< n: the rows of a knot.
  std::uint32_t knots = 0;       ///< The block-rows of a system.
  std::size_t batch = 1;         ///< The systems.
  bool shares_matrix = false;    ///< They have one S, and differ only in b. It is factored once.

  /// The matrices in S, and in Pinv.
  [[nodiscard]] constexpr std::size_t matrices() const { return shares_matrix ? 1 : batch; }
  /// Elements in one system's vector.
  [[nodiscard]] constexpr std::size_t unknowns() const { return std::size_t{knots} * state_size; }
  /// Elements in one system's strips.
  [[nodiscard]] constexpr std::size_t matrix_elements() const { return unknowns() * 3 * state_size; }
};

/// With S = L + D + R in blocks, the Pinv in z = Pinv r.
enum class preconditioner : std::uint8_t {
  stair,   ///< D^-1 - D^-1 (L + R) D^-1, which takes about half of Jacobi's iterations.
  jacobi,  ///< D^-1.
  none,    ///< The identity.
  given,   ///< The caller's own strips, in `systems::Pinv`.
};

/// The algorithm. `cholesky` needs no guess: it keeps one that already meets a given tolerance, and else
/// replaces it. One with NaN or Inf, or whose product overflows, gives `non_finite` with either method.
enum class method : std::uint8_t {
  automatic,  ///< The library chooses. A `preconditioner` other than the default asks for `pcg`.
  pcg,        ///< Preconditioned CG: for a preconditioner of one's own, or a few steps from a good guess.
  cholesky,   ///< Block Cholesky and CG-based iterative refinement. An iteration is a step of that CG.
};

/// How a GPU solve holds a system. Size changes the path, never whether the call works.
enum class path : std::uint8_t {
  automatic,  ///< The library chooses, from the shape and the device.
  resident,   ///< One block. PCG's matrices, or the factor, stay on chip.
  streamed,   ///< One block, for PCG. Each iteration reads the matrices again; vectors are in shared memory.
  spilled,    ///< One block, with the vectors and any factor in a workspace in global memory.
  cluster,    ///< Several blocks with the matrices or the factor on chip, on sm_90 and later.
  grid,       ///< As many blocks as help, which meet at barriers in global memory.
  two_ended,  ///< One small block, for Cholesky up to 16 states. It works from both ends, with the factor on
              ///< chip.
};

/// The choices that are fixed when a solver is planned.
struct options {
  residua::backend backend = residua::backend::gpu;     ///< Where the arrays lie, and the solve runs.
  batched::method method = batched::method::automatic;  ///< The algorithm.
  batched::preconditioner preconditioner = batched::preconditioner::stair;  ///< For `pcg`.
  batched::path path = batched::path::automatic;  ///< A path that does not fit is refused. The CPU has one.
  bool keep_factors = false;       ///< For `cholesky`: allows `factor`, and the solves that use it.
  bool borrows_workspace = false;  ///< It works in the bytes that `use_workspace` is given.
};

/// The memory of one call, which stays the caller's. Arrays are in C order and vectors are not padded.
/// An empty span leaves an optional array out.
template <class T>
struct systems {
  cuda::std::span<const T> S{};                ///< (batch, knots, n, 3n): the strips [L|D|R]; or one matrix.
  cuda::std::span<const T> b{};                ///< (batch, knots, n).
  cuda::std::span<T> x{};                      ///< (batch, knots, n): receives the solutions. May be b.
  cuda::std::span<solve_result<T>> results{};  ///< (batch).

  cuda::std::span<const T> guess{};                  ///< Optional, as b: the start, else zero. May be x.
  cuda::std::span<const T> Pinv{};                   ///< As S. With `preconditioner::given`, and only then.
  cuda::std::span<const stop_rule<T>> stop_rules{};  ///< Optional, (batch): replaces the call's rule.
  cuda::std::span<const std::uint8_t> skip{};        ///< Optional, (batch): nonzero leaves a system out.
};

}  // namespace residua::batched
