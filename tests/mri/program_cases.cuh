// The MRI operators inside a compiled program.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <vector>

#include <residua/program.cuh>

#include "support/gpu.hpp"

namespace in_programs {

namespace program = residua::program;
using Catch::Matchers::ContainsSubstring;
using pixel = residua::complex<float>;

inline constexpr program::linear_operator<"N", pixel> N;
inline constexpr program::linear_operator<"M", pixel> M;
inline constexpr program::inout<"x", pixel> x;

inline auto preconditioned_product() {
  constexpr program::scratch<"p", pixel> p;
  constexpr program::scratch<"q", pixel> q;
  return program::sequence(program::map(p = x), program::apply(q, N, p), program::apply(p, M, q, x = p));
}

template <class Side>
struct operators {
  Side side;
  std::vector<float> trajectory;
  residua::nufft<float, Side> F{residua::image_shape(4, 4), trajectory, side};
  residua::normal_operator<float, Side> normal{F, {}, side, {}};
  residua::circulant_preconditioner<float, Side> inverse{normal, {.tikhonov = 0.1}, side};
};

inline const std::vector<float> first_trajectory{0, 0, 0, 0.75, 0.5, 0, -1.5, 1.25, 0};
inline const std::vector<float> second_trajectory{0, 0, 0, 0.25, -0.5, 0, 1.5, 0.75, 0};

TEST_CASE("A compiled graph follows a new trajectory, and refuses operators that lag behind it", "[while]") {
  REQUIRE_GPU();
  const cuda::stream_ref stream{cudaStreamPerThread};
  const auto compiled = [&](const operators<cuda::stream_ref>& given) {
    return residua::compile(preconditioned_product(), residua::on_device{stream}, N = given.normal,
                            M = given.inverse);
  };
  const auto result_of = [](auto& run) {
    residua::dual_vector<pixel> image(16, pixel(1, 2));
    run.launch(x = image);
    return image.to_vector();
  };
  operators<cuda::stream_ref> reused{stream, first_trajectory};
  auto run = compiled(reused);
  const auto before = result_of(run);
  reused.F.set_trajectory(second_trajectory, stream);
  CHECK_THROWS_WITH(result_of(run), ContainsSubstring("\"N\": normal_operator: the trajectory has changed"));
  reused.normal.set_weights({}, stream);
  CHECK_THROWS_WITH(result_of(run), ContainsSubstring("\"M\": circulant_preconditioner: it lags"));
  reused.inverse.update_async(stream);
  auto fresh = compiled({stream, second_trajectory});
  CHECK(result_of(run) == result_of(fresh));
  CHECK(result_of(run) != before);
}

#ifdef RESIDUA_WITH_FFTW
TEST_CASE("The divergence finder passes the two sides' operators, and names one with another trajectory") {
  REQUIRE_GPU();
  const operators<residua::host_t> on_host{residua::host, first_trajectory};
  const auto compare_with = [&](const std::vector<float>& trajectory) {
    const operators<cuda::stream_ref> twin{cudaStreamPerThread, trajectory};
    std::vector<pixel> image(16, pixel(1, 2));
    residua::compile(preconditioned_product(),
                     residua::side_by_side({twin.side}, N = twin.normal, M = twin.inverse),
                     N = on_host.normal, M = on_host.inverse)
        .launch(x = image);
  };
  CHECK_NOTHROW(compare_with(first_trajectory));
  CHECK_THROWS_WITH(compare_with(second_trajectory), ContainsSubstring("\"q = N p\": \"q\" differs"));
}
#endif

}  // namespace in_programs
