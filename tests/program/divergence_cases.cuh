// The divergence finder.
#pragma once

#include <cmath>
#include <span>

#include "program/operators.cuh"

namespace programs {

TEST_CASE("a difference is measured against the largest value so far", "") {
  detail::comparer outputs(1e-3);
  const auto compare = [&](const values& on_host, const values& on_device) {
    outputs.start_pass("r, r.r");
    outputs.compare<double>("r", on_host, on_device);
  };
  compare({1, 100}, {1.05, 100});
  compare({0, 1e-9}, {0.05, 0});
  CHECK_THROWS_WITH(
      compare({0, 0}, {0.05, 0.5}),
      "divergence at pass 3, \"r, r.r\": \"r\" differs by 0.5, where its values reach 100 (element 1)");
  CHECK_THROWS_WITH(compare({0, 0}, {0, NAN}), ContainsSubstring("not finite on the device (element 1)"));
  CHECK_THROWS_WITH(compare({INFINITY}, {0}), ContainsSubstring("not finite on the host"));
  CHECK_THROWS_WITH(compare({NAN}, {NAN}), ContainsSubstring("not finite on either side"));
}

TEST_CASE("the first stage that diverges is named", "") {
  REQUIRE_GPU();
  const auto run = [](double host_factor, double device_factor) {
    values memory{1, 2, 3};
    residua::compile(repeated_product(), residua::side_by_side({}, A = gated_shift{{3, 3, device_factor}}),
                     A = shift{3, 3, host_factor})
        .launch(x = memory, limit = 4);
    return memory;
  };
  CHECK(run(2, 2) == values{32, 48, 16});
  CHECK(run(2, 2.0001) == values{32, 48, 16});  // The drift that this would add up to is not counted.
  CHECK_THROWS_WITH(run(2, 2.01), ContainsSubstring("pass 2, \"w = A v\": \"w\" differs"));
  CHECK_THROWS_WITH(run(1e200, 1e200),
                    ContainsSubstring("pass 4, \"w = A v\": \"w\" is not finite on either side"));
}

}  // namespace programs
