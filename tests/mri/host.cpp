// The MRI operators on the host.
#include <algorithm>
#include <thread>
#include <vector>

#include <residua/mri.hpp>
#include <residua/pwls.hpp>

namespace {

using test_side = residua::host_t;
test_side start_side() { return residua::host; }
residua::on_host test_target() { return {}; }

}  // namespace

#include "mri/accuracy_cases.hpp"
#include "mri/contract_cases.hpp"
#include "mri/preconditioner_cases.hpp"
#include "mri/singular_cases.hpp"
#include "mri/whole_scan_cases.hpp"

namespace mri_test {

TEST_CASE("A trajectory in other units is recognised, yet can be used") {
  const residua::image_shape shape(64, 48);
  const auto check_reach = [&](float reach) {
    residua::check_trajectory_units<float>(shape, reals{0, -reach, 0});
  };
  CHECK_REFUSED(check_reach(0.5F), "cycles per pixel");
  CHECK_REFUSED(check_reach(0.52F), "cycles per pixel");
  CHECK_REFUSED(check_reach(3.3F), "radians per pixel");
  CHECK_REFUSED(check_reach(0.99F), "fractions of the highest frequency");
  CHECK_REFUSED(check_reach(3.1415927F), "radians per pixel");
  CHECK_NOTHROW(check_reach(4));
  CHECK_NOTHROW(residua::check_trajectory_units<float>(residua::image_shape(6, 6), reals{3, 0, 0}));
  CHECK_NOTHROW(float_nufft(shape, reals{0, -0.5F, 0}, residua::host));
}

TEST_CASE("A trajectory may pass N / 2 by a tenth and one cycle") {
  const auto check = [](const reals& k) {
    residua::check_trajectory<float>(residua::image_shape(128, 20), k);
  };
  CHECK_NOTHROW(check({64.5F, -10.5F, 0}));
  CHECK_NOTHROW(check({-71.4F, 12, 0.5F}));
  CHECK_REFUSED(check({71.5F, 0, 0}),
                "reaches only +-64 cycles per field of view, and samples are taken up to +-71.4");
  CHECK_REFUSED(check({0, -12.1F, 0}), "ky is -12.1");
  CHECK_REFUSED(check({0, 0, 0.6F}), "kz is 0.6");
}

TEST_CASE("Threads may make and destroy plans at the same time") {
  const operator_set expected{mri_oracle::scattered({11, 13, 1}, 20, 2)};
  std::vector<std::vector<mri_oracle::vector>> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (auto& result : results)
      threads.emplace_back([&] { result = operator_set{expected.scan}.results(); });
  }
  CHECK(std::ranges::count(results, expected.results()) == 4);
}

TEST_CASE("One sample at k = 0 measures the mean of each coil's image") {
  using pixel = residua::complex<float>;
  const std::vector<float> trajectory{0, 0, 0};
  const std::vector<float> weights{3};
  const std::vector<pixel> maps{1, 1, 1, 1, 2, 0, 0, 2};
  const std::vector<pixel> x{1, 2, 3, 4};
  std::vector<pixel> y(2), product(4);

  const residua::nufft<float, residua::host_t> F(residua::image_shape(2, 2), trajectory, residua::host);
  const residua::sense A(F, maps, residua::host);
  const residua::normal_operator normal(A, weights, residua::host);
  A.apply(x, y, residua::host);
  normal.apply(x, product, residua::host);

  CHECK(abs(y[0] - 5.0F) + abs(y[1] - 5.0F) <= 10 * default_accuracy);
  CHECK(abs(product[0] - 22.5F) + abs(product[1] - 7.5F) <= 30 * default_accuracy);
}

}  // namespace mri_test
