// Conjugate gradients over ranks: the program of `cg`, with every sum taken over all of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <residua/distributed/collectives.hpp>
#include <residua/distributed/detail/host_passes.hpp>
#include <residua/distributed/detail/projected_over_ranks.hpp>
#include <residua/distributed/distributed_csr.hpp>
#include <residua/runtime/detail/validate_rule.hpp>
#include <residua/solvers/cg.hpp>

namespace residua {
namespace detail {

/// What `cg` returns, what is compiled of it, and the solver of one process that runs that.
template <class T, class Preconditioner, class NullSpace>
struct cg_over_ranks {
  using method = projected_cg_method<distributed_csr<T>, Preconditioner, NullSpace>;
  using solver = projected_cg_solver<projected_over_ranks<T, Preconditioner, NullSpace>>;
  using result = projected_result<real_t<T>>;

  template <class Side>
  static projected_over_ranks<T, Preconditioner, NullSpace> prepared(const method& given, const Side& side) {
    return {given, side};
  }
};

template <class T, class Preconditioner>
struct cg_over_ranks<T, Preconditioner, void> {
  using method = cg_method<distributed_csr<T>, Preconditioner>;
  using solver = cg_solver<distributed_csr<T>, Preconditioner>;
  using result = solve_result<real_t<T>>;

  template <class Side>
  static method prepared(const method& given, const Side& /*side*/) {
    return given;
  }
};

}  // namespace detail

/// CG over ranks with no preconditioner.
template <number T>
auto cg(const distributed_csr<T>& A, cg_options options = {}) {
  return cg(A, no_preconditioner<T>{A.own_range().count}, options);
}

/// The same with a null space, which was built on A.
template <number T, class U, unsigned Capacity>
auto cg(const distributed_csr<T>& A, const null_space<U, Capacity>& N, cg_options options = {}) {
  return cg(A, no_preconditioner<T>{A.own_range().count}, N, options);
}

/// A compiled `cg` on a `distributed_csr`. The preconditioner works on this rank's part of a vector alone.
/// Every rank gets the same result to the last bit, and a solve on as many ranks repeats bit for bit. The
/// norms, the tests and the default limit of iterations are those of the whole system. With a `NullSpace`, a
/// solve is judged as by a `projected_cg_solver`, and returns a `projected_result`.
///
/// MPI needs the host between passes. So a solve on the GPU returns only when it has ended, and cannot be
/// captured.
template <number T, class Preconditioner = no_preconditioner<T>, class NullSpace = void>
class distributed_cg_solver {
  using real = real_t<T>;
  using kind = detail::cg_over_ranks<T, Preconditioner, NullSpace>;
  using method_type = typename kind::method;
  using solver_type = typename kind::solver;

 public:
  /// The type of the elements of b and x.
  using value_type = detail::native_t<T>;

  /// Collective. `target` is `on_host` or `on_device`, as the matrix was built, and names no lowering. As
  /// with `cg_solver`, `extern template` confines the compiler's work to one file.
  template <class Target>
  distributed_cg_solver(const method_type& method, const Target& target);

  /// Collective. Solves A x = b, where b and x are this rank's parts: dual vectors, or spans on the solver's
  /// side. All ranks must give the same rule and start. Throws `rank_error` on every rank if any fails, and
  /// the solver can then be used again. A refusal leaves every x as it was.
  template <class B, class X>
  [[nodiscard]] typename kind::result solve(const B& b, X&& x, const stop_rule<real>& stop = {},
                                            const solve_options<real>& options = {}) {
    return ranks_.together([&] {
      require_agreement(stop, options.start);
      return last_.emplace(solver_.solve_async(b, x, stop, options)).get();
    });
  }

  /// What `cg_options::history` asked to keep of the last solve. It is the same on every rank.
  [[nodiscard]] std::vector<double> history() { return last_ ? last_->history() : std::vector<double>{}; }

  /// How this rank runs, and what it exchanges.
  [[nodiscard]] std::string explain() const { return solver_.explain(); }
  /// The memory that compiling allocated on this rank's side.
  [[nodiscard]] std::size_t workspace_bytes() const { return solver_.workspace_bytes(); }

 private:
  struct request {
    real relative;
    real absolute;
    std::uint32_t max_iterations;
    start from;
    bool operator==(const request&) const = default;
  };

  // Ranks that stopped at different times would wait for each other for ever.
  void require_agreement(const stop_rule<real>& stop, start from) const {
    detail::validate_rule(stop, "solver");
    const std::vector<request> all =
        all_gather(ranks_, request{stop.relative, stop.absolute, stop.max_iterations, from});
    for (std::size_t rank = 1; rank < all.size(); ++rank) {
      if (all[rank] == all.front()) continue;
      throw usage_error("solver: ranks 0 and " + std::to_string(rank) +
                        " give different stop rules or starts");
    }
  }

  communicator ranks_;
  solver_type solver_;
  std::optional<typename solver_type::pending> last_;
};

template <number T, class Preconditioner, class NullSpace>
template <class Target>
distributed_cg_solver<T, Preconditioner, NullSpace>::distributed_cg_solver(const method_type& method,
                                                                           const Target& target)
    : ranks_(method.A.ranks()), solver_(ranks_.together([&] {
        static_assert(
            !requires { method.M.rank_operator(); },
            "a preconditioner works on one rank's part alone; build it with on_own_block");
        return solver_type(kind::prepared(method, target), detail::over_ranks<Target, value_type>{
                                                               target, method.A.rank_operator().part.get()});
      })) {}

/// Collective. Compiles CG over ranks, for `on_host` or, under nvcc, for `on_device`.
template <number T, class Preconditioner, class Target>
distributed_cg_solver<T, Preconditioner> compile(const cg_method<distributed_csr<T>, Preconditioner>& method,
                                                 const Target& target) {
  return {method, target};
}

/// The same with a null space.
template <number T, class Preconditioner, class NullSpace, class Target>
distributed_cg_solver<T, Preconditioner, NullSpace> compile(
    const projected_cg_method<distributed_csr<T>, Preconditioner, NullSpace>& method, const Target& target) {
  return {method, target};
}

/// Names a misuse, like the next.
template <number T, class Preconditioner, class Target>
void compile(const cg_method<distributed_csr<T>, Preconditioner>& /*method*/,
             const in_columns<Target>& /*target*/) {
  static_assert(sizeof(T) == 0, "a distributed matrix takes one right-hand side at a time");
}
template <number T, class Preconditioner, class NullSpace, class Target>
void compile(const projected_cg_method<distributed_csr<T>, Preconditioner, NullSpace>& method,
             const in_columns<Target>& target) {
  compile(cg(method.A, method.M), target);
}

}  // namespace residua
