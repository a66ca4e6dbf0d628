// What the tools that run under mpirun have in common. Rank 0 alone speaks, and writes the outputs.
#pragma once

#include <mpi.h>

#ifdef _OPENMP
#include <omp.h>
#endif

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <functional>
#include <iostream>
#include <string>
#include <thread>

#include <residua/distributed.hpp>

#include "support/exit_status.hpp"

namespace support {

/// Collective. The GPU, if `choose()` gives that on every rank. Each rank then has its own made current.
inline residua::backend agree_on_backend(const residua::communicator& ranks,
                                         const std::function<residua::backend()>& choose) {
  const auto all = all_gather(ranks, ranks.together(choose));
  const auto without = std::ranges::find(all, residua::backend::cpu);
  if (without == all.end()) {
    select_local_gpu(ranks);
    return residua::backend::gpu;
  }
  if (without != all.begin())
    std::cerr << "Rank " << without - all.begin() << " has no GPU: using the CPU.\n";
  return residua::backend::cpu;
}

namespace internal {

// OpenMP would give each rank a thread for every core that it may run on.
inline void share_out_cores([[maybe_unused]] const residua::communicator& ranks) {
#ifdef _OPENMP
  const int share = static_cast<int>(std::thread::hardware_concurrency()) / place_on_machine(ranks).size;
  if (std::getenv("OMP_NUM_THREADS") == nullptr)
    omp_set_num_threads(std::clamp(share, 1, omp_get_num_procs()));
#endif
}

inline bool share_command_line(const residua::communicator& ranks, int argc, char** argv) {
  std::string line;
  for (int word = 1; word < argc; ++word) line.append(argv[word]).push_back('\0');
  const auto all = all_gather(ranks, std::hash<std::string>{}(line));
  return std::ranges::count(all, all.front()) == ranks.size();
}

}  // namespace internal

/// As `run_tool`, between MPI's start and end. An exception on any rank gives one message, and every rank
/// ends with rank 0's exit status.
template <class Options, int (*Run)(const residua::communicator&, const Options&)>
int run_tool_on_ranks(int argc, char** argv, const char* name, const char* description,
                      void (*add_options)(CLI::App&, Options&)) try {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const residua::communicator ranks(MPI_COMM_WORLD);
  std::ofstream nowhere("/dev/null");
  std::streambuf* const out = std::cout.rdbuf(ranks.rank() == 0 ? std::cout.rdbuf() : nowhere.rdbuf());
  std::streambuf* const errors = std::cerr.rdbuf(ranks.rank() == 0 ? std::cerr.rdbuf() : nowhere.rdbuf());
  internal::share_out_cores(ranks);

  int status = exit_refused;
  if (internal::share_command_line(ranks, argc, argv)) {
    status = run_tool<Options>(argc, argv, name, description, add_options, [](const Options& chosen) {
      const residua::communicator world(MPI_COMM_WORLD);
      return world.together([&] { return Run(world, chosen); });
    });
  } else {
    std::cerr << name << ": every rank must be given the same arguments\n";
  }
  status = all_gather(ranks, status).front();
  std::cout.rdbuf(out);
  std::cerr.rdbuf(errors);
  MPI_Finalize();
  return status;
} catch (const std::exception& failure) {  // Only MPI itself, or a lack of memory, fails outside the run.
  std::clog << name << ": " << failure.what() << '\n';
  MPI_Abort(MPI_COMM_WORLD, exit_refused);
  return exit_refused;
}

}  // namespace support
