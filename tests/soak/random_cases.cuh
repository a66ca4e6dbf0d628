// Random systems: briefly in the suite, and a million on request.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "soak/batched_job.cuh"
#include "soak/campaign.hpp"
#include "soak/sparse_job.cuh"
#include "support/backends.hpp"
#include "support/clusters.cuh"

namespace soak {

/// Small enough for compute-sanitizer.
inline constexpr job_limits brief{.entries = 12'000, .systems = 12, .patience = 48};
inline constexpr job_limits thorough{.entries = 600'000, .systems = 3000, .patience = rule::automatic_limit};

inline void check_ailments_show(const campaign& done) {
  if (!done.is_full()) return;
  CHECK(done.by_ailment().count("healthy", solve_status::converged) > 0);
  CHECK(done.by_ailment().count("tied", solve_status::converged) > 0);
  CHECK(done.by_ailment().count("non-finite", solve_status::non_finite) > 0);
}

inline campaign run_a_million(backend side) {
  constexpr std::uint64_t jobs_a_sparse_one = 7;
  return {1'000'000, [side](std::uint64_t seed) {
            return (seed % jobs_a_sparse_one == 0 ? sparse_job : batched_job)(seed, side, thorough);
          }};
}

inline void check_coverage(const campaign& done, const std::vector<std::string>& paths) {
  if (!done.is_full()) return;
  for (const std::string& path : paths) {
    for (const char* type : {" float", " double"}) {
      for (const solve_status status : {solve_status::converged, solve_status::iteration_limit,
                                        solve_status::stalled, solve_status::non_finite}) {
        INFO(path << type << " never ended as " << to_string(status));
        CHECK(done.by_path().count(path + type, status) > 0);
      }
    }
  }
  CHECK(done.by_ailment().count("indefinite", solve_status::breakdown) > 0);
  CHECK(done.by_ailment().count("ill-conditioned", solve_status::needs_double) > 0);
  CHECK(done.by_ailment().count("healthy", solve_status::skipped) > 0);
  CHECK(done.by_ailment().count("healthy", solve_status::converged) > 180'000);
  CHECK(done.by_ailment().count("rescaled", solve_status::converged) > 30'000);
  CHECK(done.by_ailment().count("penalised", solve_status::converged) > 60'000);
  CHECK(done.by_ailment().count("tied", solve_status::converged) > 10'000);
  CHECK(done.by_ailment().count("floating", solve_status::breakdown) > 10'000);
}

TEMPLATE_TEST_CASE("random batches end truthfully", "", on_cpu, on_gpu) {
  const backend side = TestType::backend();
  check_ailments_show({side == backend::gpu ? 400U : 2000U,
                       [side](std::uint64_t seed) { return batched_job(seed, side, brief); }});
}

TEMPLATE_TEST_CASE("random sparse systems end truthfully", "[while]", on_cpu, on_gpu) {
  const backend side = TestType::backend();
  check_ailments_show({side == backend::gpu ? 120U : 600U,
                       [side](std::uint64_t seed) { return sparse_job(seed, side, brief); }});
}

TEST_CASE("a million random systems on the GPU", "[.soak]") {
  std::vector<std::string> paths{"cholesky resident", "cholesky spilled",
                                 "cholesky grid",     "cholesky two_ended",
                                 "pcg resident",      "pcg streamed",
                                 "pcg spilled",       "pcg grid",
                                 "cg graph_loop",     "cg gated",
                                 "cg persistent",     "complex cg graph_loop",
                                 "complex cg gated",  "complex cg persistent"};
  const backend side = on_gpu::backend();
  if (support::runs_clusters()) paths.insert(paths.end(), {"pcg cluster", "cholesky cluster"});
  check_coverage(run_a_million(side), paths);
}

TEST_CASE("a million random systems on the CPU", "[.cpu-soak]") {
  check_coverage(run_a_million(backend::cpu), {"cholesky cpu", "pcg cpu", "cg host", "complex cg host"});
}

}  // namespace soak
