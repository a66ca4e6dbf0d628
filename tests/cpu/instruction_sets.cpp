// The CPU back end, with each instruction set that this processor has.
#include <catch2/catch_template_test_macros.hpp>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "cpu/checks.hpp"

namespace {

namespace batched = residua::batched;
using cpu_checks::instruction_set;
using cpu_checks::span_of;

void check_set(instruction_set set) {
  if (set > batched::detail::widest_instruction_set()) SKIP("needs a processor with " << name_of(set));
  const batched::detail::cpu_backend<float, batched::method::automatic> planned({16, 2}, cpu_checks::direct,
                                                                                {}, set);
  CHECK(planned.reason().find(name_of(set)) != std::string::npos);
  CHECK(cpu_checks::all_of_them<float>(set) == "");  // NOLINT(readability-container-size-empty): it is shown.
  CHECK(cpu_checks::all_of_them<double>(set) == "");  // NOLINT(readability-container-size-empty)
}

TEST_CASE("the baseline kernels agree with the oracle") { check_set(instruction_set::baseline); }
TEST_CASE("the AVX2 kernels agree with the oracle") { check_set(instruction_set::avx2); }
TEST_CASE("the AVX-512 kernels agree with the oracle") { check_set(instruction_set::avx512); }

TEST_CASE("factors that were made in lanes are kept, but for those of skipped systems") {
  constexpr batched::shape sizes{3, 4, batched::detail::min_batch_in_lanes};
  const auto copies = [](unsigned seed, tridiag::values tridiag::problem::* array) {
    const tridiag::values one = tridiag::random_problem(3, 4, seed).*array;
    tridiag::values all;
    for (std::size_t i = 0; i < sizes.batch; ++i) all.insert(all.end(), one.begin(), one.end());
    return all;
  };
  const tridiag::values first = copies(1, &tridiag::problem::S);
  const tridiag::values second = copies(2, &tridiag::problem::S);
  const tridiag::values b = copies(1, &tridiag::problem::b);
  tridiag::values x(b.size());
  std::vector<residua::solve_result<double>> results(sizes.batch);
  std::vector<std::uint8_t> skip(sizes.batch);
  skip[5] = 1;

  batched::cpu_solver<double> solver(sizes, {.backend = residua::backend::cpu, .keep_factors = true});
  const batched::systems<double> memory{
      .S = span_of(first), .b = span_of(b), .x = span_of(x), .results = span_of(results)};
  batched::systems<double> other = memory;
  other.S = span_of(second);
  other.skip = span_of(skip);
  solver.solve(memory);
  solver.solve(other);
  solver.solve_with_kept_factors(memory, {.relative = 0, .max_iterations = 1});
  for (std::size_t i = 0; i < sizes.batch; ++i) CHECK((results[i].relative_residual < 1e-12) == (i == 5));
}

// Planning runs no kernel, so any processor can plan for any set.
TEMPLATE_TEST_CASE("a worker's workspace is within twice S, but for vectors and a few kB of padding", "",
                   float, double) {
  for (const auto set : batched::detail::instruction_sets) {
    for (std::uint32_t n = 1; n <= 130; n += n < 20 ? 1 : 11) {
      for (const std::uint32_t knots : {1, 2, 3, 24}) {
        const batched::shape sizes{n, knots};
        const std::size_t allowed = 2 * sizes.matrix_elements() + 16 * (sizes.unknowns() + 128);
        for (const batched::options& choices : {cpu_checks::direct, cpu_checks::iterative}) {
          CAPTURE(name_of(set), n, knots);
          const batched::detail::cpu_backend<TestType, batched::method::automatic> planned(sizes, choices, {},
                                                                                           set);
          CHECK(planned.workspace_bytes() <= allowed * sizeof(TestType));
        }
      }
    }
  }
}

}  // namespace
