// Times the batched solver on every path that fits, across sizes, and prints the times as CSV for
// bench/sweep.py.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <residua/dual_vector.hpp>

#include "support/tridiag_case.cuh"

namespace {

namespace batched = residua::batched;

constexpr std::size_t most_entries = std::size_t{1} << 27;  // Of a batch's matrices.
constexpr std::uint32_t pcg_iterations = 12;

/// Device memory for the largest batch, which each shape fills with copies of one synthetic system.
template <class T>
class arena {
 public:
  batched::systems<T> fill(const batched::shape& sizes) {
    const bench::tridiag_case source{"synthetic", static_cast<int>(sizes.state_size),
                                     static_cast<int>(sizes.knots)};
    const auto [strips, rhs] = bench::host_case<T>(source, 1, 0);
    const auto S = repeat(S_, strips, sizes.batch);
    const auto b = repeat(b_, rhs, sizes.batch);
    const auto Pinv = span_of(Pinv_, S.size());
    batched::solver<T>(sizes, {.preconditioner = batched::preconditioner::given})
        .build_preconditioner(batched::preconditioner::jacobi, Pinv, S);
    return {
        .S = S, .b = b, .x = span_of(x_, b.size()), .results = span_of(results_, sizes.batch), .Pinv = Pinv};
  }

 private:
  template <class Element>
  static cuda::std::span<Element> span_of(residua::dual_vector<Element>& memory, std::size_t count) {
    return memory.overwrite(cuda::stream_ref{cudaStream_t{}}).span().first(count);
  }

  static cuda::std::span<T> repeat(residua::dual_vector<T>& memory, const std::vector<T>& one,
                                   std::size_t copies) {
    const auto all = span_of(memory, one.size() * copies);
    const auto copy = [&](std::size_t to, const T* from, std::size_t count) {
      residua::check_cuda(cudaMemcpy(all.data() + to, from, count * sizeof(T), cudaMemcpyDefault),
                          "filling a batch");
    };
    copy(0, one.data(), one.size());
    for (std::size_t done = one.size(); done < all.size(); done *= 2)
      copy(done, all.data(), std::min(done, all.size() - done));
    return all;
  }

  residua::dual_vector<T> S_ = residua::dual_vector<T>(most_entries);
  residua::dual_vector<T> Pinv_ = residua::dual_vector<T>(most_entries);
  residua::dual_vector<T> b_ = residua::dual_vector<T>(most_entries / 3);
  residua::dual_vector<T> x_ = residua::dual_vector<T>(most_entries / 3);
  residua::dual_vector<residua::solve_result<T>> results_ =
      residua::dual_vector<residua::solve_result<T>>(4096);
};

/// A Cholesky solve is one pass, and a PCG solve has a fixed budget. Prints nothing for a path that does not
/// fit.
template <class T>
void time_path(const batched::shape& sizes, batched::systems<T> memory, batched::method method,
               batched::path path) {
  const bool direct = method == batched::method::cholesky;
  batched::options options{.method = method, .path = path};
  if (direct) {
    memory.Pinv = {};
  } else {
    options.preconditioner = batched::preconditioner::given;
  }
  std::optional<batched::solver<T>> solver;
  try {
    solver.emplace(sizes, options);
  } catch (const residua::usage_error&) {
    return;
  }
  const residua::stop_rule<T> stop{.relative = 0, .max_iterations = direct ? 0 : pcg_iterations};
  const bench::graph_timer timer([&](cuda::stream_ref stream) { solver->solve(memory, stop, stream); },
                                 sizes.batch * sizes.matrix_elements() < 100'000 ? 4 : 1);
  const double seconds = timer.replay_seconds();
  residua::solve_result<T> last{};
  residua::check_cuda(cudaMemcpy(&last, &memory.results.back(), sizeof last, cudaMemcpyDefault),
                      "reading a result");
  if (last.status != residua::solve_status::iteration_limit && !last.converged())
    throw residua::usage_error("a solve ended as " + std::string(to_string(last.status)) + ": " +
                               solver->explain());
  std::cout << (direct ? "cholesky," : "pcg,") << (std::is_same_v<T, float> ? "float," : "double,")
            << sizes.state_size << ',' << sizes.knots << ',' << sizes.batch << ',' << solver->path_name()
            << ',' << int{path == batched::path::automatic} << ',' << 1e6 * seconds << '\n';
}

template <class T>
void time_shape(arena<T>& memory, const batched::shape& sizes) {
  using enum batched::path;
  const std::size_t entries = sizes.batch * sizes.matrix_elements();
  if (entries > most_entries) return;
  const batched::systems<T> systems = memory.fill(sizes);
  // One block would take tens of milliseconds over a large system, where the grid takes under one.
  const bool suits_one_block = sizes.matrix_elements() < 500'000 || sizes.batch > 16;
  for (const auto method : {batched::method::cholesky, batched::method::pcg}) {
    for (const auto path : {automatic, resident, two_ended, cluster, grid, streamed, spilled}) {
      if (suits_one_block || (path != streamed && path != spilled)) time_path(sizes, systems, method, path);
    }
  }
}

template <class T>
void sweep() {
  arena<T> memory;
  for (const std::uint32_t n : {2, 3, 6, 7, 12, 13, 14, 16, 17, 24, 31, 36, 47, 64}) {
    for (const std::uint32_t knots : {8, 15, 32, 33, 64, 127, 256, 1024}) {
      for (const std::size_t batch : {1, 7, 63, 133, 1024, 4096}) time_shape(memory, {n, knots, batch});
    }
  }
}

}  // namespace

int main() try {
  std::cout << "method,type,n,knots,batch,path,automatic,microseconds\n";
  sweep<float>();
  sweep<double>();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "sweep: " << error.what() << '\n';
  return 1;
}
