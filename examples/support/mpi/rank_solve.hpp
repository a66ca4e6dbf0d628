// CG over ranks with every choice made at run time, behind an interface that needs no nvcc. It is compiled
// once, for all programs that link residua_distributed_solvers.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <residua/distributed.hpp>

#include "support/cuda_handles.hpp"
#include "support/precompiled/sparse_plan.hpp"

namespace support {

/// One rank's part of a system, in host memory. Several vectors lie one after another.
template <class T>
struct rank_request {
  residua::csr_view<T> rows;  ///< With the columns of the whole matrix.
  sparse_preconditioner preconditioner = sparse_preconditioner::jacobi;
  unsigned block_size = 1;
  std::vector<T> near_null{};
  std::optional<residua::null_space_options> null_options{};  ///< Empty for no null space.
  bool constants_are_null = false;
  std::vector<T> null_vectors{};
  std::size_t columns = 1;
  std::vector<T> b{};
  bool has_guess = false;
  std::vector<T> guess{};
  residua::stop_rule<residua::real_t<T>> stop{};
  std::size_t history = 0;
  int runs = 1;
};

template <class T>
struct rank_answer {
  std::vector<T> x;
  std::vector<residua::projected_result<residua::real_t<T>>> results;  ///< For each column, like the next.
  std::vector<std::vector<double>> histories;
  std::string explanation;
  std::string warning;           ///< Of this rank's multigrid.
  std::vector<double> setup_us;  ///< For each run, like the next.
  std::vector<double> solve_us;
};

/// `Side` is `on_host` or `on_device`.
template <class T, class Side>
rank_answer<T> solve_on_side(const residua::communicator& ranks, const Side& side,
                             const rank_request<T>& asked);

/// Collective. Builds the preconditioner `runs` times, and solves as often, a column at a time.
template <class T>
rank_answer<T> solve_over_ranks(const residua::communicator& ranks, residua::backend backend,
                                const rank_request<T>& asked) {
  if (backend == residua::backend::cpu) return solve_on_side(ranks, residua::on_host{}, asked);
#ifdef RESIDUA_SPARES_GPU_PROGRAMS
  throw residua::error("this quick build was made where there is no GPU, and left out the kernels");
#else
  const owned_stream stream = make_stream(backend);
  return solve_on_side(ranks, residua::on_device{stream.get()}, asked);
#endif
}

}  // namespace support
