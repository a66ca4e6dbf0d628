// Times the batched solver on every path that fits, across sizes, and prints the times as CSV for
// bench/sweep.py. With --quick it times only the default solve in float, over a wider range, with its
// workspace.
#include <cuda_runtime.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "support/device_batch.cuh"
#include "support/graph_timer.cuh"
#include "support/precompiled/batched.cuh"

namespace {

namespace batched = residua::batched;

constexpr std::size_t most_entries = std::size_t{1} << 27;  // Of a batch's matrices.
constexpr std::uint32_t pcg_iterations = 12;

constexpr std::array<std::size_t, 6> batches{1, 7, 63, 133, 1024, 4096};

/// Calls `visit(sizes, memory)` for each batch of synthetic systems whose matrices have at most `entries`.
template <class T, class Visit>
void for_each_batch(int n, int knots, std::size_t entries, const Visit& visit) {
  const bench::tridiag_case source{"synthetic", n, knots};
  const std::size_t most = std::min(batches.back(), entries / source.shape(1).matrix_elements());
  bench::device_batch<T> copies(source, source.shape(most));
  for (const std::size_t batch : batches) {
    if (batch <= most) visit(source.shape(batch), copies.memory(source.shape(batch)));
  }
}

template <class T>
double microseconds(batched::solver<T>& solver, const batched::systems<T>& memory,
                    const residua::stop_rule<T>& stop) {
  const bench::graph_timer timer([&](cuda::stream_ref stream) { solver.solve(memory, stop, stream); },
                                 memory.S.size() < 100'000 ? 4 : 1);
  return 1e6 * timer.replay_seconds();
}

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
  const double time = microseconds(*solver, memory, stop);
  const auto last = residua::detail::downloaded(memory.results.last(1), residua::on_device{}).front();
  if (last.status != residua::solve_status::iteration_limit && !last.converged())
    throw residua::usage_error("a solve ended as " + std::string(to_string(last.status)) + ": " +
                               solver->explain());
  std::cout << (direct ? "cholesky," : "pcg,") << (std::is_same_v<T, float> ? "float," : "double,")
            << sizes.state_size << ',' << sizes.knots << ',' << sizes.batch << ',' << solver->path_name()
            << ',' << int{path == batched::path::automatic} << ',' << time << '\n';
}

template <class T>
void time_shape(const batched::shape& sizes, batched::systems<T> systems) {
  using enum batched::path;
  residua::detail::buffer<T> storage(systems.S.size(), residua::on_device{});
  const cuda::std::span<T> Pinv(storage.data(), systems.S.size());
  batched::solver<T>(sizes, {.preconditioner = batched::preconditioner::given})
      .build_preconditioner(batched::preconditioner::jacobi, Pinv, systems.S);
  systems.Pinv = Pinv;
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
  for (const int n : {2, 3, 6, 7, 12, 13, 14, 16, 17, 24, 31, 36, 47, 64}) {
    for (const int knots : {8, 15, 32, 33, 64, 127, 256, 1024})
      for_each_batch<T>(n, knots, most_entries, time_shape<T>);
  }
}

/// The last column is the workspace over the size of S in the factor's precision. Returns whether every solve
/// converged; one that did not is named, and has no row.
bool sweep_defaults() {
  constexpr std::size_t gigabyte = 1'000'000'000;
  bool all_converged = true;
  const auto time_default = [&](const batched::shape& sizes, const batched::systems<float>& memory) {
    batched::solver<float> solver(sizes);
    const double time = microseconds(solver, memory, residua::stop_rule<float>{});
    const auto last = residua::detail::downloaded(memory.results.last(1), residua::on_device{}).front();
    if (!last.converged()) {
      std::cerr << "sweep: " << batched::detail::describe(sizes) << " ended as " << to_string(last.status)
                << '\n';
      all_converged = false;
      return;
    }
    const bool is_wide = solver.explain().find("tiles in double") != std::string::npos;
    const std::size_t S_bytes = memory.S.size() * (is_wide ? sizeof(double) : sizeof(float));
    std::cout << "cholesky,float," << sizes.state_size << ',' << sizes.knots << ',' << sizes.batch << ','
              << solver.path_name() << ",1," << time << ','
              << static_cast<double>(solver.workspace_bytes()) / static_cast<double>(S_bytes) << '\n'
              << std::flush;
  };
  for (const int n : {2, 3, 7, 8, 9, 14, 16, 17, 24, 25, 36, 47, 64, 70, 97, 128}) {
    for (const int knots : {4, 9, 32, 33, 127, 1024})
      for_each_batch<float>(n, knots, gigabyte / sizeof(float), time_default);
  }
  return all_converged;
}

}  // namespace

int main(int argc, char** argv) try {
  const bool quick = argc == 2 && std::string_view(argv[1]) == "--quick";
  if (argc > 1 && !quick) {
    std::cerr << "usage: batched_sweep [--quick]\n";
    return 2;
  }
  std::cout << "method,type,n,knots,batch,path,automatic,microseconds" << (quick ? ",workspace\n" : "\n");
  if (quick) return sweep_defaults() ? 0 : 1;
  sweep<float>();
  sweep<double>();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "sweep: " << error.what() << '\n';
  return 1;
}
