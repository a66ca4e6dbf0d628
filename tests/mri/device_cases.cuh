// What only the device has: gates, graphs and the fused kernels.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cstdint>
#include <vector>

#include "mri/contract_cases.hpp"
#include "mri/harness.hpp"

namespace mri_test {

/// Work that was captured on a stream of its own.
class recording {
 public:
  template <class Enqueue>
  explicit recording(const Enqueue& enqueue) {
    cudaStream_t stream = residua::cuda_memory::create_stream();
    residua::check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal),
                        "starting a capture");
    enqueue(cuda::stream_ref{stream});
    residua::check_cuda(cudaStreamEndCapture(stream, &graph_), "ending a capture");
    residua::cuda_memory::destroy_stream(stream);
    residua::check_cuda(cudaGraphInstantiate(&replay_, graph_), "instantiating a graph");
  }
  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;
  ~recording() {
    cudaGraphExecDestroy(replay_);
    cudaGraphDestroy(graph_);
  }

  void replay() const {
    residua::check_cuda(cudaGraphLaunch(replay_, start_side().get()), "launching a graph");
  }

  [[nodiscard]] bool holds_only_kernels() const {
    std::size_t count = 0;
    residua::check_cuda(cudaGraphGetNodes(graph_, nullptr, &count), "counting nodes");
    std::vector<cudaGraphNode_t> nodes(count);
    residua::check_cuda(cudaGraphGetNodes(graph_, nodes.data(), &count), "listing nodes");
    return std::ranges::all_of(nodes, [](cudaGraphNode_t node) {
      cudaGraphNodeType type{};
      residua::check_cuda(cudaGraphNodeGetType(node, &type), "inspecting a node");
      return type == cudaGraphNodeTypeKernel;
    });
  }

 private:
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t replay_ = nullptr;
};

TEST_CASE("Products are captured as kernels, which write nothing while their gate is closed") {
  const extents image = GENERATE(extents{9, 23, 1}, extents{64, 64, 1});
  const bool cartesian = GENERATE(false, true);
  CAPTURE(image, cartesian);
  operator_set set{mri_oracle::scattered(image, 30, 3)};
  if (cartesian) {
    const acquisition scan = mri_oracle::cartesian(image, 3);
    set.A = make_sense(make_cartesian<float>(scan), scan);
    set.normal = make_normal(set.A, scan);
    set.y = random_vector(set.A.rows(), 2);
  }
  const resident<float> x(set.x), y(set.y), Ax(set.y), adjoint_y(set.x), normal_x(set.x), Mx(set.x);
  const auto outputs = [&] { return std::vector{Ax.read(), adjoint_y.read(), normal_x.read(), Mx.read()}; };
  const auto untouched = outputs();
  const auto position = residua::detail::uploaded(std::vector<std::uint32_t>{1}, start_side());
  const residua::gate entry{position.data(), 7};
  const recording products([&](cuda::stream_ref stream) {
    set.A.apply(x.span(), Ax.span(), stream, entry);
    set.A.apply_adjoint(y.span(), adjoint_y.span(), stream, entry);
    set.normal.apply(x.span(), normal_x.span(), stream, entry);
    set.M.apply(x.span(), Mx.span(), stream, entry);
  });
  CHECK(products.holds_only_kernels());

  products.replay();
  CHECK((outputs() == untouched));
  residua::detail::copy_and_wait(position.data(), &entry.open_at, 1, start_side());
  products.replay();
  CHECK((outputs() == set.results()));
}

TEST_CASE("A captured set-up reads the trajectory at each replay") {
  const acquisition next = mri_oracle::radial({16, 16, 1}, 200, 2);
  acquisition earlier = mri_oracle::scattered(next.image, next.samples(), 2);
  earlier.maps = next.maps;
  operator_set set{earlier};
  const auto trajectory = residua::detail::uploaded(rounded<float>(earlier.trajectory), start_side());
  const recording set_up([&](cuda::stream_ref stream) {
    set.F.set_trajectory_async(trajectory.span(), stream);
    set.normal.set_weights_async({}, stream);
    set.M.update_async(stream);
  });
  set_up.replay();
  residua::detail::copy_and_wait(trajectory.data(), rounded<float>(next.trajectory).data(), trajectory.size(),
                                 start_side());
  set_up.replay();
  CHECK((set.results() == operator_set{next}.results()));
}

inline void check_fused_product(extents image, std::size_t coils, bool cartesian) {
  CAPTURE(image, coils, cartesian);
  const acquisition scan =
      cartesian ? mri_oracle::cartesian(image, coils) : mri_oracle::scattered(image, 2000, coils);
  const auto A =
      cartesian ? make_sense(make_cartesian<float>(scan), scan) : make_sense(make_nufft<float>(scan), scan);
  const auto x = random_vector(A.columns(), 1);
  const auto with_cufft = make_normal(A, scan, {.allow_fused = false});
  CHECK(mentions(with_cufft.explain(), "cuFFT"));
  const auto expected = applied(with_cufft, x);
  CHECK(distance(expected, adjoint_applied(A, scan.weighted(applied(A, x)))) <= default_accuracy);
  for (const std::size_t budget : {residua::default_coil_budget, std::size_t{0}}) {
    const auto fused = make_normal(A, scan, {.memory_budget = budget});
    CHECK_FALSE(mentions(fused.explain(), "cuFFT"));
    CHECK(distance(applied(fused, x), expected) <= rounding<float>);
  }
}

TEST_CASE("The fused kernels agree with cuFFT") {
  check_fused_product({45, 70, 1}, 3, false);
  check_fused_product({34, 35, 1}, 17, false);
  check_fused_product({64, 128, 1}, 2, true);
}

TEST_CASE("The fused kernels agree with cuFFT on a volume", "[slow]") {
  check_fused_product({41, 42, 43}, 1, false);
}

TEST_CASE("The fused kernels agree with cuFFT at every length along every axis", "[slow]") {
  check_fused_product({256, 256, 1}, 8, false);
  check_fused_product({130, 511, 1}, 19, false);
  check_fused_product({400, 33, 1}, 5, false);
  check_fused_product({512, 256, 1}, 9, true);
  check_fused_product({64, 64, 64}, 2, true);
  check_fused_product({100, 50, 129}, 2, false);
  check_fused_product({40, 100, 300}, 1, false);
  check_fused_product({40, 200, 100}, 1, false);
  check_fused_product({50, 300, 40}, 1, false);
}

}  // namespace mri_test
