// CG on a CSR matrix with every choice made at run time, behind an interface that needs no nvcc. It is
// compiled once, for all programs that link residua_sparse_plans.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cuda/std/span>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <residua/sparse.hpp>

namespace support {

enum class sparse_preconditioner : std::uint8_t { jacobi, none, block_jacobi, amg };

/// As the tool and Python spell them, in that order.
inline constexpr std::array<const char*, 4> sparse_preconditioner_names{"jacobi", "none", "block-jacobi",
                                                                        "amg"};

inline sparse_preconditioner sparse_preconditioner_named(std::string_view name) {
  const auto* const found = std::ranges::find(sparse_preconditioner_names, name);
  if (found == sparse_preconditioner_names.end()) {
    throw residua::usage_error("no preconditioner is named \"" + std::string(name) +
                               "\"; the names are jacobi, none, block-jacobi and amg");
  }
  return static_cast<sparse_preconditioner>(found - sparse_preconditioner_names.begin());
}

/// The vectors lie one after another, on the plan's side.
template <class T>
struct sparse_choices {
  sparse_preconditioner preconditioner = sparse_preconditioner::jacobi;
  unsigned block_size = 1;
  cuda::std::span<const T> near_null{};  ///< Read whenever the preconditioner is built.
  bool constants_are_null = false;
  cuda::std::span<const T> null_vectors{};
  residua::null_space_options null_options{};
  std::size_t history = 0;
};

/// What a compiled plan says of itself.
struct sparse_summary {
  residua::lowering lowering;
  std::uint32_t capacity;
  std::string explanation;
  std::string warning;  ///< Of multigrid.
};

/// Jacobi, or none, with no null space has a solver of its own, with every lowering. All else shares a second
/// one, whose preconditioner is an `any_preconditioner`.
template <class T>
class sparse_plan {
 public:
  using real = residua::real_t<T>;

  /// Checks the matrix, which stays the caller's, and the null space. `Side` is `on_host` or `on_device`.
  template <class Side>
  static std::unique_ptr<sparse_plan> on(const Side& side, const residua::csr_view<T>& matrix,
                                         const sparse_choices<T>& choices);

  sparse_plan() = default;
  sparse_plan(const sparse_plan&) = delete;
  sparse_plan& operator=(const sparse_plan&) = delete;
  virtual ~sparse_plan() = default;

  /// For all that follows. It means nothing on the host.
  virtual void use_stream(residua::optional_stream stream) = 0;
  /// Builds the preconditioner anew, and waits. The plan must then be compiled again.
  virtual void build_preconditioner() = 0;
  /// Does whatever is missing for solves of that many columns.
  virtual void compile(std::size_t columns) = 0;

  // The rest is for a plan that is compiled, and only enqueues or fetches.

  [[nodiscard]] virtual sparse_summary summary() const = 0;
  virtual void refresh_preconditioner() = 0;
  /// `balances` is written only if there is a null space.
  virtual void start(cuda::std::span<const T> b, cuda::std::span<T> x, const residua::stop_rule<real>& stop,
                     const residua::solve_options<real>& options,
                     cuda::std::span<residua::load_balance<real>> balances) = 0;
  /// Of the last `start`.
  virtual std::vector<residua::projected_result<real>> results() = 0;
  virtual std::vector<double> history(std::size_t column) = 0;
};

}  // namespace support
