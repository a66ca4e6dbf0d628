// Dynamic shared memory is chosen at run time, so ptxas cannot check it. tests/batched includes these cases,
// as it compiles the same kernels anyway.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstddef>
#include <cstdint>

#include <residua/batched.cuh>

#include "batched/made_up_device.cuh"

namespace portability {

TEST_CASE("every batched launch fits the shared memory of sm_75, sm_87, sm_90 and sm_120", "[slow]") {
  namespace batched = residua::batched;
  struct architecture {
    std::size_t shared_kib;
    bool has_clusters;
  };
  const architecture limits =
      GENERATE(values<architecture>({{64, false}, {163, false}, {227, true}, {99, true}}));
  const auto device = batch_tests::made_up_device(limits.shared_kib, 40, limits.has_clusters);
  constexpr std::uint32_t n = 41;
  for (const std::size_t batch : {1, 40}) {
    for (std::uint32_t knots = 1; knots <= 512; ++knots) {
      CAPTURE(limits.shared_kib, batch, knots);
      const batched::shape sizes{n, knots, batch};
      for (const auto& choice :
           {batched::detail::choose_pcg<float, n>(sizes, batched::path::automatic, device),
            batched::detail::choose_cholesky<float, n>(sizes, {}, device).usual,
            batched::detail::choose_cholesky<float, 14>({14, knots, batch}, {}, device).usual}) {
        REQUIRE(choice.shared_bytes <= device.shared_limit);
        REQUIRE((limits.has_clusters || choice.path != batched::path::cluster));
      }
    }
  }
}

}  // namespace portability
