// Multigrid on the CPU.
#include "multigrid/emulated_cases.hpp"

namespace multigrid_test {
namespace {
residua::on_host tested_side() { return {}; }
}  // namespace
}  // namespace multigrid_test

#include "multigrid/cases.hpp"

TEST_CASE("a cycle refuses vectors that overlap, and the other side") {
  const multigrid_test::real_cycle system(bench::poisson(4, 2), {});
  std::vector<double> x(17);
  CHECK_REFUSED(system.M.apply({x.data(), 16}, {x.data() + 1, 16}, residua::host), "b and x overlap");
  CHECK_REFUSED(system.M.apply({}, {}, cuda::stream_ref{cudaStream_t{}}), "was built for the host");
}
